import { asFault } from '../../lib/core/model/fault.ts';
import { formatVersion, type ImageReference } from '../../lib/core/model/image.ts';
import { ServerClient } from '../server/client.ts';
import type { Look, WaitOptions } from './look.ts';

/** Reads the deployment's statuses. Those may be older than the push, so it first has the version looked up. */
export function lookThroughServer(
  server: ServerClient,
  image: ImageReference,
  { app: names = [], instance }: WaitOptions,
): Look {
  const asked = { image: image.name, version: formatVersion(image), instance };
  let named: string[] | undefined;
  let lookup: string | undefined;
  let isFirst = true;

  return async (signal) => {
    named ??= (await Promise.all(names.map((name) => server.watchesOf(name, instance))))
      .flat()
      .map(({ application }) => application);
    const applications = named.length > 0 ? named : undefined;
    // Without a queue, the stored statuses can still tell of a success.
    lookup ??= await server.startLookup({ ...asked, applications }, signal).catch((error: unknown) => {
      if (asFault(error).status !== 503) throw error;
      return undefined;
    });
    const { results: all, missing } = await server.standings({ ...asked, lookup }, signal);
    const results = all.filter(({ application }) => applications?.includes(application) ?? true);
    if (isFirst) {
      const stranger = named.find((name) => !results.some(({ application }) => application === name));
      if (stranger) return `${stranger} does not watch ${image.name}.`;
      if (results.length === 0) return `No Application that your token may view watches ${image.name}.`;
    }
    isFirst = false;
    return missing ?? results.map(({ standing, ...result }) => ({ result, standing }));
  };
}
