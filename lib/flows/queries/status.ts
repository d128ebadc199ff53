import type { Store } from '../../core/model/ports/store.ts';
import type { Signals } from '../../core/model/result.ts';
import { isWholeStatus, recordIdOfStatus, type WatchStatus } from '../../core/model/watch-status.ts';
import { orphansAmong, type Orphan } from '../../core/orders/orphans.ts';
import { INSTANCES, LEDGER, PAUSES, SENDERS, STATUSES, SWEEPS } from '../store/partitions.ts';

/** The stored statuses, in the order of their keys. */
export async function listStatuses(store: Store, keyPrefix?: string): Promise<WatchStatus[]> {
  return [...(await store.list(STATUSES, keyPrefix)).values()].filter(isWholeStatus);
}

export async function readSignals(store: Store): Promise<Signals> {
  const [sweeps, senders] = await Promise.all([store.list(SWEEPS), store.list(SENDERS)]);
  return { sweeps: Object.fromEntries(sweeps), senders: Object.fromEntries(senders) };
}

/** The orders that belong to no watch: all, or those of the Application with that `pauseKey`. */
export async function findOrphans(
  store: Store,
  keyPrefix = '',
  known?: readonly WatchStatus[],
): Promise<Orphan[]> {
  const [statuses, entries, pauses, instances] = await Promise.all([
    known ?? listStatuses(store),
    store.list(LEDGER, keyPrefix),
    store.list(PAUSES, keyPrefix),
    store.list(INSTANCES),
  ]);
  const watched = statuses.map((status) => ({ ...status, record: recordIdOfStatus(status) }));
  return orphansAmong(watched, entries, pauses, instances);
}
