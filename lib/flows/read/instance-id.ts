import { isWholeEntry } from '../../core/ledger/entries.ts';
import { keyOf } from '../../core/model/application.ts';
import { remember } from '../../core/model/collections.ts';
import { withInstanceRenamed } from '../../core/model/instance-rename.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { Store } from '../../core/model/ports/store.ts';
import { parseWatchKey, watchKey } from '../../core/model/watch-id.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import type { Context } from '../context.ts';
import { INSTANCES, LEDGER, STATUSES, SWEEPS } from '../store/partitions.ts';
import { deleteStatuses, noteChangedStatuses } from '../store/statuses.ts';

/** Records and pauses go by an instance's id, which is its first name, so that they stay when it is renamed. */

/** Whether the instance has an Application that a record under that id belongs to. */
async function hasRecordsOf(
  { store }: Context,
  { argocd }: Instance,
  id: string,
  isSameFolder: boolean,
): Promise<boolean> {
  const [entries, applications] = await Promise.all([store.list(LEDGER, `${id}/`), argocd.listMetadata()]);
  const uids = new Map(applications.map((metadata) => [keyOf(metadata), metadata.uid]));
  return [...entries].some(([key, entry]) => {
    const { application } = parseWatchKey(key);
    const uid = uids.get(application);
    // An Application in a file may have no uid.
    return (
      uids.has(application) &&
      isWholeEntry(entry) &&
      entry.records.some((record) => record.uid === uid && (!!uid || isSameFolder))
    );
  });
}

async function moveStatuses(context: Context, from: string, to: string): Promise<void> {
  const old = await context.store.list(STATUSES, `${from}/`);
  const moved = new Map(
    [...old.values()].map((one) => withInstanceRenamed(one, from, to)).map((one) => [watchKey(one), one]),
  );
  await context.store.update(STATUSES, [...moved.keys()], (own, key) =>
    own ? undefined : { value: moved.get(key) as WatchStatus },
  );
  await noteChangedStatuses(context, [...moved.keys()]);
  await Promise.all([deleteStatuses(context, [...old.keys()]), context.store.delete(SWEEPS, [from])]);
}

async function findId(context: Context, instance: Instance): Promise<string> {
  const { store, config } = context;
  const configured = [...config.argocd, ...(config.unselected ?? [])];
  const value = {
    name: instance.name,
    directory: configured.find(({ name }) => name === instance.name)?.directory,
  };
  const claim = (key: string): Promise<string> => store.put(INSTANCES, [{ key, value }]).then(() => key);

  const known = await store.list(INSTANCES);
  const own = [...known].find(([, { name }]) => name === instance.name);
  if (own) return own[1].directory === value.directory ? own[0] : claim(own[0]);
  for (const [id, { name, directory = value.directory }] of known) {
    if (configured.some((other) => other.name === name)) continue;
    if (!(await hasRecordsOf(context, instance, id, directory === value.directory))) continue;
    await moveStatuses(context, name, instance.name);
    return claim(id);
  }
  return claim(known.has(instance.name) ? `${instance.name}~${known.size}` : instance.name);
}

const ids = new WeakMap<Store, Map<string, Promise<string>>>();

/** It is looked up once in a process. Fails only if the store does, or a new instance does not answer. */
export function instanceIdOf(context: Context, instance: Instance): Promise<string> {
  const byName = remember(ids, context.store, () => new Map<string, Promise<string>>());
  return remember(byName, instance.name, () =>
    findId(context, instance).catch((error: unknown) => {
      byName.delete(instance.name);
      throw error;
    }),
  );
}
