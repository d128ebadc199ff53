import { isRecord } from '../model/collections.ts';
import { DAY } from '../model/duration.ts';
import type { Entries, StoreChange } from '../model/ports/store.ts';
import { EMPTY_RECORD, type LedgerEntry, type WatchRecord } from '../model/record.ts';
import type { RecordId } from '../model/watch-id.ts';
import { isOrderedHold } from './holds.ts';

/** Finds a watch's record in its entry of the ledger, and puts it back. */

const KEPT_WHEN_GONE_MS = 30 * DAY;

export const isWholeRecord = (record: WatchRecord): boolean =>
  isRecord(record) && Array.isArray(record.versions) && Array.isArray(record.holds);

export const isWholeEntry = (entry: LedgerEntry): boolean =>
  isRecord(entry) && Array.isArray(entry.records) && entry.records.every(isWholeRecord);

/** An alias that has no record takes one whose alias is no longer listed, since that is what a rename looks like. */
export function recordIn(entry: LedgerEntry | undefined, { alias, twins = [alias] }: RecordId): WatchRecord {
  const records = entry?.records ?? [];
  const own = records.find((record) => record.alias === alias);
  if (own) return own;
  const newcomers = twins.filter((twin) => !records.some((record) => record.alias === twin));
  const left = records.filter((record) => !twins.includes(record.alias ?? ''));
  // Those that a sweep has not missed yet come first, and then those that it missed last.
  left.sort((a, b) => (b.goneAt ?? Number.MAX_VALUE) - (a.goneAt ?? Number.MAX_VALUE));
  return left[newcomers.indexOf(alias)] ?? EMPTY_RECORD;
}

/** Gives the same entry if the change alters nothing. */
export function withRecordChanged(
  entry: LedgerEntry,
  id: RecordId,
  change: (record: WatchRecord) => WatchRecord,
): LedgerEntry {
  const before = recordIn(entry, id);
  const after = change(before);
  if (after === before) return entry;
  const at = entry.records.indexOf(before);
  return {
    records: entry.records.toSpliced(at < 0 ? entry.records.length : at, 1, { ...after, alias: id.alias }),
  };
}

export const hasOrders = ({ pin, askedPin, rollback, holds }: WatchRecord): boolean =>
  !!(pin ?? askedPin ?? rollback) || holds.some(isOrderedHold);

/** Undefined while its Application has it, and for as long as it has orders. */
const expiryOf = (record: WatchRecord): number | undefined =>
  record.goneAt && !hasOrders(record) ? record.goneAt + KEPT_WHEN_GONE_MS : undefined;

/** The entry as it is stored: without the records that have expired, and until the last one does. */
export function storedEntry({ records }: LedgerEntry, now: number): StoreChange<LedgerEntry> {
  const kept = records.filter((record) => (expiryOf(record) ?? Infinity) > now);
  const expiresAt = Math.max(...kept.map((record) => expiryOf(record) ?? Infinity));
  return kept.length > 0
    ? { value: { records: kept }, expiresAt: expiresAt < Infinity ? expiresAt : undefined }
    : 'delete';
}

/** Undefined if the entry is damaged. */
export function recordAmong(entries: Entries<LedgerEntry>, id: RecordId): WatchRecord | undefined {
  const entry = entries.get(id.key);
  const isDamaged = entry === undefined ? entries.damaged.includes(id.key) : !isWholeEntry(entry);
  return isDamaged ? undefined : recordIn(entry, id);
}
