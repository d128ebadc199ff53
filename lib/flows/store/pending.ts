import { randomUUID } from 'node:crypto';
import { chunks } from '../../core/model/collections.ts';
import type { Entries, Store, StoreEntry } from '../../core/model/ports/store.ts';
import type { Pending, PendingBatch } from '../../core/model/stored-work.ts';
import { pendingIn } from './partitions.ts';

/** A lane's pending work. `check` only adds entries, and only the lane changes them, so neither loses the other's. */

// With the longest names, this many still fit one entry of the store.
const WATCHES_PER_ENTRY = 100;

/** By the key of its entry. */
export type PendingWork = Map<string, PendingBatch>;

export const watchesIn = (found: PendingWork): Pending[] =>
  [...found.values()].flatMap(({ watches }) => watches);

export function addPending(work: Store, lane: string, all: readonly Pending[]): Promise<void> {
  return work.put(
    pendingIn(lane),
    chunks(all, WATCHES_PER_ENTRY).map((watches) => ({ key: randomUUID(), value: { watches } })),
  );
}

/** Format 1 has an entry for each watch. */
const asBatch = (stored: PendingBatch | Pending): PendingBatch =>
  'watches' in stored ? stored : { watches: [stored] };

export async function listPending(work: Store, lane: string): Promise<Entries<PendingBatch>> {
  const entries = await work.list(pendingIn(lane));
  const batches = new Map([...entries].map(([key, stored]) => [key, asBatch(stored)]));
  return Object.assign(batches, { damaged: entries.damaged });
}

/** `done` are among the watches of `found`. */
export async function removePending(
  work: Store,
  lane: string,
  found: PendingWork,
  done: ReadonlySet<Pending>,
): Promise<void> {
  const [emptied, shortened]: [string[], StoreEntry<PendingBatch>[]] = [[], []];
  for (const [key, batch] of found) {
    const watches = batch.watches.filter((one) => !done.has(one));
    if (watches.length === 0) emptied.push(key);
    else if (watches.length < batch.watches.length) shortened.push({ key, value: { ...batch, watches } });
  }
  if (shortened.length > 0) await work.put(pendingIn(lane), shortened);
  await work.delete(pendingIn(lane), emptied);
}
