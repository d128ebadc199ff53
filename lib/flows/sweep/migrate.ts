import { EMPTY_RECORD } from '../../core/model/record.ts';
import { unique } from '../../core/model/collections.ts';
import { HOUR } from '../../core/model/duration.ts';
import type { Store } from '../../core/model/ports/store.ts';
import type { Context } from '../context.ts';
import { HISTORY_LIFETIME_MS } from '../ledger/news.ts';
import { expiringEntry } from '../ledger/records.ts';
import {
  ledgerOverlay,
  OLD_PARTITIONS,
  readMigrationProgress,
  readOldProposals,
  storeMigrationProgress,
} from '../ledger/version-1-data.ts';
import { HISTORY, LEDGER, RESULTS } from '../partitions.ts';

// By then no function of the old release can be running any more.
const OVERLAP_MS = HOUR;

const ALL_OLD_PARTITIONS = Object.values(OLD_PARTITIONS).flat();

/** Version 1 never deleted the last write of an Application that was gone, but it deleted its result. */
function hasResult(results: ReadonlyMap<string, unknown>, key: string): boolean {
  const applicationKey = `${key.split('/', 3).join('/')}/`;
  return results.has(key) || results.has(applicationKey);
}

/** Stores what the view shows of these watches. Gives whether all their old writes could be read. */
async function copy(store: Store, keys: readonly string[], now: number): Promise<boolean> {
  await store.update(RESULTS, keys, (value) => value && { value });
  await store.update(
    HISTORY,
    keys,
    (value) => value && { value, expiresAt: (value[0]?.at ?? now) + HISTORY_LIFETIME_MS },
  );

  // By key, since a listing of the local store does not name the files that were too damaged to import.
  const { merges, damaged } = await ledgerOverlay(
    (old) => store.get(old, keys),
    await readOldProposals(store),
    now,
  );
  const results = await store.list(RESULTS);
  await store.update(LEDGER, [...merges.keys()], (stored, key) => {
    const record = merges.get(key)?.(stored) ?? EMPTY_RECORD;
    const isGone = !record.repository && !hasResult(results, key);
    return expiringEntry(isGone ? { goneAt: now, ...record } : record);
  });
  return damaged.length === 0;
}

/**
 * A sweep copies the data of version 1, and an hour later copies it again and deletes it. Each step can be
 * repeated, so a kill at any point loses nothing. `store` is a view of `withVersion1`.
 */
export async function migrateVersion1({ store, clock }: Pick<Context, 'store' | 'clock'>): Promise<void> {
  const [now, progress] = [clock.now(), await readMigrationProgress(store)];
  if (progress && (progress.finished || now < progress.copiedAt + OVERLAP_MS)) return;

  const listings = await Promise.all(ALL_OLD_PARTITIONS.map((partition) => store.list(partition)));
  const keys = unique(listings.flatMap((entries) => [...entries.keys(), ...entries.damaged]));
  const isWhole = await copy(store, keys, now);
  // A damaged write keeps failing its watch until a person acts, so it must not be deleted unseen.
  const finished = isWhole && (!!progress || keys.length === 0);
  if (finished) await Promise.all(ALL_OLD_PARTITIONS.map((partition) => store.delete(partition, keys)));
  await storeMigrationProgress(store, { copiedAt: now, finished });
}
