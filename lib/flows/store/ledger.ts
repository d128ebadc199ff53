import {
  isWholeEntry,
  isWholeRecord,
  recordAmong,
  recordIn,
  storedEntry,
  withRecordChanged,
} from '../../core/ledger/entries.ts';
import { groupBy } from '../../core/model/collections.ts';
import type { StoreChange } from '../../core/model/ports/store.ts';
import {
  EMPTY_RECORD,
  type LedgerEntry,
  type RecordChange,
  type WatchRecord,
} from '../../core/model/record.ts';
import type { RecordId } from '../../core/model/watch-id.ts';
import type { StoreContext } from '../context.ts';
import { LEDGER } from './partitions.ts';

/** Changes the ledger's records. The rules are in lib/core/ledger. */

export interface LedgerChange {
  id: RecordId;
  change: RecordChange;
  /** The entry as the store last gave it, which may spare it a read. */
  seen?: LedgerEntry;
}

export interface ChangedRecord {
  before: WatchRecord;
  after: WatchRecord;
  entry: LedgerEntry | undefined;
}

/** By conditional writes, since a command may act beside a function. A change to a damaged entry has no result. */
export async function changeRecords(
  { store, clock }: Pick<StoreContext, 'store' | 'clock'>,
  changes: readonly LedgerChange[],
): Promise<Map<LedgerChange, ChangedRecord>> {
  if (changes.length === 0) return new Map();
  const byKey = groupBy(changes, ({ id }) => id.key);
  const made = new Map<LedgerChange, Omit<ChangedRecord, 'entry'>>();

  function changeEntry(stored: LedgerEntry = { records: [] }, key: string): StoreChange<LedgerEntry> {
    if (!isWholeEntry(stored)) return undefined;
    let entry = stored;
    for (const one of byKey.get(key) ?? []) {
      const before = recordIn(entry, one.id);
      entry = withRecordChanged(entry, one.id, one.change);
      made.set(one, { before, after: recordIn(entry, one.id) });
    }
    return entry === stored ? undefined : storedEntry(entry, clock.now());
  }

  const seen = new Map(changes.flatMap(({ id, seen: entry }) => (entry ? [[id.key, entry]] : [])));
  const entries = await store.update(LEDGER, [...byKey.keys()], changeEntry, seen);
  return new Map([...made].map(([one, records]) => [one, { ...records, entry: entries.get(one.id.key) }]));
}

/** Starts a damaged record afresh. What is whole stays, since the store may have been restored meanwhile. */
export async function discardDamagedRecord({ store }: StoreContext, id: RecordId): Promise<void> {
  const entries = await store.get(LEDGER, [id.key]);
  if (recordAmong(entries, id)) return;
  const stored = entries.get(id.key)?.records;
  const whole = Array.isArray(stored) ? stored.filter(isWholeRecord) : [];
  const own = whole.some(({ alias }) => alias === id.alias) ? [] : [{ ...EMPTY_RECORD, alias: id.alias }];
  await store.put(LEDGER, [{ key: id.key, value: { records: [...whole, ...own] } }]);
}
