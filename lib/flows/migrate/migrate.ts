import { HOUR } from '../../core/model/duration.ts';
import type { Partition, Store } from '../../core/model/ports/store.ts';
import type { StoreContext } from '../context.ts';
import { PAUSES } from '../store/partitions.ts';
import { COPIED_HISTORY, copyHistory, copyRecords, copyWatches, type RecordPlace } from './copy.ts';
import { OLD, readOldRecords, readOldResults, stopVersion2 } from './old-data.ts';

/**
 * Brings a store from format version 1 or 2 to 3. The old data is copied before the store's first use, and stays for
 * as long as a function of the old release may change it. Every step can be repeated, so a kill loses nothing.
 */

// Old functions have ended when the old data has not changed for this long.
const QUIET_FOR_MS = HOUR;

interface Progress {
  /** Absent from the store before the first copy. */
  phase: 'copying-history' | 'copied' | 'deleting' | 'done';
  /** When a copy last found something new. */
  changedAt: number;
  /** An old status lacks its waits, and nothing requeues it. */
  isSweepOwed?: boolean;
}

const FORMAT: Partition<Progress> = { name: 'format', version: 3 };
const finished = new WeakSet<Store>();

async function readProgress(store: Store): Promise<Progress | undefined> {
  if (finished.has(store)) return { phase: 'done', changedAt: 0 };
  const progress = (await store.get(FORMAT, ['3'])).get('3');
  if (progress?.phase === 'done') finished.add(store);
  return progress;
}

const isOldDataLive = (progress: Progress | undefined): boolean =>
  progress?.phase !== 'deleting' && progress?.phase !== 'done';

/** A slower process never takes the migration back to a phase that reads the old data. */
async function storeProgress(store: Store, value: Progress): Promise<void> {
  await store.update(FORMAT, ['3'], (stored) =>
    isOldDataLive(stored) || value.phase === 'done' ? { value } : undefined,
  );
}

export const isMigrated = async (store: Store): Promise<boolean> => !!(await readProgress(store));

export const isSweepOwed = async (store: Store): Promise<boolean> =>
  !!(await readProgress(store))?.isSweepOwed;

/** Whether an earlier release has stored results or records here. */
export async function hasOldData(store: Store): Promise<boolean> {
  return (await readOldResults(store)).size > 0;
}

async function deleteOldData({ store, clock }: StoreContext): Promise<void> {
  await stopVersion2(store);
  await storeProgress(store, { phase: 'deleting', changedAt: clock.now() });
  // An entry that cannot be decoded stays, since a person may still make something of it.
  await Promise.all(
    [...Object.values(OLD), COPIED_HISTORY].map(async (partition: Partition<unknown>) =>
      store.delete(partition, [...(await store.list(partition)).keys()]),
    ),
  );
  await storeProgress(store, { phase: 'done', changedAt: clock.now() });
}

/** Call it before a store is used. A long history is copied for `historyMs`, and `continueMigration` copies the rest. */
export async function migrate(context: StoreContext, historyMs = Infinity): Promise<void> {
  const { store, clock } = context;
  if (await isMigrated(store)) return;
  // Version 2 let the pause of an Application that is gone expire.
  await store.update(PAUSES, [...(await store.list(PAUSES)).keys()], (value) => value && { value });
  const { watches } = await copyWatches(context, true);
  const { isNew, isDone } = await copyHistory(context, clock.now() + historyMs);
  if (watches === 0 && !isNew) await deleteOldData(context);
  else
    await storeProgress(store, {
      phase: isDone ? 'copied' : 'copying-history',
      changedAt: clock.now(),
      isSweepOwed: true,
    });
}

/** Copies what old functions have stored of these watches since the first copy, so that no decision misses it. */
export async function copyLateChanges(context: StoreContext, places: readonly RecordPlace[]): Promise<void> {
  if (!isOldDataLive(await readProgress(context.store))) return;
  await copyRecords(
    context,
    places,
    await readOldRecords(
      context.store,
      places.map(({ oldKey }) => oldKey),
    ),
  );
}

/** For the end of a sweep, which always looks for late history, and of a check, which only does what is overdue. */
export async function continueMigration(
  context: StoreContext,
  historyMs: number,
  after: 'sweep' | 'check',
): Promise<void> {
  const { store, clock } = context;
  const progress = await readProgress(store);
  if (!progress || progress.phase === 'done') return;
  if (progress.phase === 'deleting') return deleteOldData(context);
  const isQuiet = clock.now() >= progress.changedAt + QUIET_FOR_MS;
  if (after === 'check' && progress.phase === 'copied' && !isQuiet) return;

  const { isNew, isDone } = await copyHistory(context, clock.now() + historyMs);
  const { isWhole } = isDone ? await copyWatches(context, false) : { isWhole: false };
  if (isQuiet && isWhole && !isNew) return deleteOldData(context);
  if (isNew || isQuiet || progress.phase !== 'copied' || progress.isSweepOwed)
    await storeProgress(store, { phase: isDone ? 'copied' : 'copying-history', changedAt: clock.now() });
}
