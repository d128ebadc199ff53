import pLimit from 'p-limit';
import type { OldDecision, OldOrder, OldResult } from '../../core/formats/results.ts';
import type { BranchWriteV1, LastWriteV1, ProposedV1, WatchDataV1 } from '../../core/formats/version-1.ts';
import type { RecordV2 } from '../../core/formats/version-2-records.ts';
import { isWholeRecord } from '../../core/ledger/entries.ts';
import { isRecord, unique } from '../../core/model/collections.ts';
import type { Partition, Store } from '../../core/model/ports/store.ts';
import { REASONS } from '../../core/model/reasons/index.ts';
import type { CachedTarget } from '../../core/model/stored-work.ts';
import { watchKey } from '../../core/model/watch-id.ts';

/** Where format versions 1 and 2 kept what version 3 keeps in another shape. All of it goes by `watchKey`. */

const inVersion1 = <T>(name: string): Partition<T> => ({ name, version: 1 });
const inVersion2 = <T>(name: string): Partition<T> => ({ name, version: 2, spread: true });

export const OLD = {
  writes: inVersion1<LastWriteV1>('writes'),
  branchWrites: inVersion1<BranchWriteV1>('branch-writes'),
  resultsV1: inVersion1<OldResult>('results'),
  historyV1: inVersion1<OldResult[]>('history'),
  records: inVersion2<RecordV2>('ledger'),
  results: inVersion2<OldResult>('watch-results'),
  history: inVersion2<OldResult[]>('watch-history'),
  decisions: inVersion2<OldDecision>('watch-decisions'),
  orders: { name: 'activity', version: 2 } as Partition<OldOrder>,
};

/** Version 2 reads this entry before its ledger. In a later format it stops that release, which asks to be upgraded. */
export const stopVersion2 = (store: Store): Promise<void> =>
  store.put({ name: 'migrations', version: 3 }, [{ key: 'version-1', value: { finished: true } }]);

/** What the old ledgers have of one watch. */
export interface OldRecord extends WatchDataV1 {
  record?: RecordV2;
  isDamaged: boolean;
}

export async function readOldRecords(store: Store, keys: readonly string[]): Promise<Map<string, OldRecord>> {
  const read = await Promise.all([
    store.get(OLD.records, keys),
    store.get(OLD.writes, keys),
    store.get(OLD.branchWrites, keys),
  ]);
  const [records, writes, branchWrites] = read;
  const damaged = new Set(read.flatMap((entries) => entries.damaged));
  for (const [key, record] of records) if (!isWholeRecord(record)) damaged.add(key);
  const found = unique([...read.flatMap((entries) => [...entries.keys()]), ...damaged]);
  return new Map(
    found.map((key) => [
      key,
      {
        record: records.get(key),
        last: writes.get(key),
        branchWrite: branchWrites.get(key),
        isDamaged: damaged.has(key),
      },
    ]),
  );
}

type OldTarget = CachedTarget & { proposed?: ProposedV1 };

/** By lane: the cached targets of version 1, which also held what waited in pull requests. */
export async function readOldTargets(
  store: Store,
): Promise<[lane: string, targets: Map<string, OldTarget>][]> {
  const lanes = await store.list(inVersion1('lanes'));
  return pLimit(8).map(lanes.keys(), async (lane) => [
    lane,
    await store.list(inVersion1<OldTarget>(`settled#${lane}`)),
  ]);
}

/** The latest result of each watch, in either version. */
export async function readOldResults(store: Store): Promise<Map<string, OldResult>> {
  const lists = await Promise.all([store.list(OLD.resultsV1), store.list(OLD.results)]);
  const whole = lists
    .flatMap((list) => [...list])
    .filter(([, result]) => isRecord(result) && result.reason in REASONS);
  return new Map(whole.sort(([, a], [, b]) => a.at - b.at));
}

/** Version 2 may have copied an entry of version 1 already. Each counts once. */
export async function readOldHistory(store: Store, keys?: readonly string[]): Promise<OldResult[]> {
  const lists = await Promise.all(
    [OLD.historyV1, OLD.history].map((old) => (keys ? store.get(old, keys) : store.list(old))),
  );
  const entries = lists
    .flatMap((list) => [...list.values()].flat())
    .filter((entry) => isRecord(entry) && entry.reason in REASONS);
  return [
    ...new Map(
      entries.map((entry) => [`${watchKey(entry)} ${entry.id ?? `${entry.at} ${entry.reason}`}`, entry]),
    ).values(),
  ];
}
