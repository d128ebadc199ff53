import type { Store } from '../../core/model/ports/store.ts';
import type { Signals } from '../../core/model/result.ts';
import { isWholeStatus, type WatchStatus } from '../../core/model/watch-status.ts';
import { SENDERS, STATUSES, SWEEPS } from '../store/partitions.ts';

/** The stored statuses, in the order of their keys. */
export async function listStatuses(store: Store, keyPrefix?: string): Promise<WatchStatus[]> {
  return [...(await store.list(STATUSES, keyPrefix)).values()].filter(isWholeStatus);
}

export async function readSignals(store: Store): Promise<Signals> {
  const [sweeps, senders] = await Promise.all([store.list(SWEEPS), store.list(SENDERS)]);
  return { sweeps: Object.fromEntries(sweeps), senders: Object.fromEntries(senders) };
}
