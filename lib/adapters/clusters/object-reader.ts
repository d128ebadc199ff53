import DataLoader from 'dataloader';
import type { ApplicationId, ObjectMeta } from '../../core/model/application.ts';
import { remember } from '../../core/model/collections.ts';
import type { KubeClient } from './client.ts';
import type { Resource } from './resources.ts';

// Below this, the request that counts the objects would save too little.
const SMALLEST_WAVE = 20;
// A listing may bring this many objects for each one that is wanted.
const LISTED_PER_READ = 12;
// Encoding more than this many for nothing costs the API server more than the requests that it saves.
const MAX_UNWANTED = 500;

/** Reads objects afresh by name. Many that are asked for at one moment come from one listing, unless their namespace has far more. */
export function objectReader<T extends { metadata: ObjectMeta }>(
  client: KubeClient,
  resource: Resource<T>,
): (id: ApplicationId) => Promise<T | undefined> {
  async function listed(namespace: string, names: readonly string[]): Promise<Map<string, T> | undefined> {
    const count = names.length < SMALLEST_WAVE ? undefined : await client.count(resource, namespace);
    const most = Math.min(LISTED_PER_READ * names.length, names.length + MAX_UNWANTED);
    if (count === undefined || count > most) return undefined;
    const [wanted, found] = [new Set(names), new Map<string, T>()];
    for await (const item of client.items(resource, { namespace }))
      if (wanted.has(item.metadata.name)) found.set(item.metadata.name, item);
    return found;
  }

  const waves = new Map<string, DataLoader<string, Map<string, T> | undefined>>();
  const waveIn = (namespace: string): DataLoader<string, Map<string, T> | undefined> =>
    new DataLoader(
      async (names) => {
        // One object that cannot be parsed fails a listing, and must not fail the others.
        const found = await listed(namespace, names).catch(() => undefined);
        return names.map(() => found);
      },
      { cache: false },
    );

  return async ({ namespace, name }) => {
    const found = await remember(waves, namespace, () => waveIn(namespace)).load(name);
    return found ? found.get(name) : client.get(resource, { namespace, name });
  };
}
