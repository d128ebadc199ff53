import pLimit from 'p-limit';
import { EMPTY_RECORD, type WatchRecord } from '../../core/model/record.ts';
import {
  absorbVersion1,
  type BranchWriteV1,
  type LastWriteV1,
  type ProposedV1,
} from '../../core/ledger/version-1.ts';
import { unique } from '../../core/model/collections.ts';
import { NOT_READ } from '../../core/model/live.ts';
import type { Entries, Partition, Store } from '../../core/model/ports/store.ts';
import type { RecordedResult } from '../../core/model/result.ts';
import { HISTORY, LEDGER, RESULTS, type CachedTarget } from '../partitions.ts';
import { mergeHistory } from './news.ts';

/** Where format version 1 kept the last writes, the results and the history, and how each joins today's data. */

const old = <T>(name: string): Partition<T> => ({ name, version: 1 });

const OLD_WRITES = old<LastWriteV1>('writes');
const OLD_BRANCH_WRITES = old<BranchWriteV1>('branch-writes');
const OLD_RESULTS = old<RecordedResult>('results');
const OLD_HISTORY = old<RecordedResult[]>('history');
const OLD_LANES = old<unknown>('lanes');
const oldTargetsIn = (lane: string): Partition<CachedTarget & { proposed?: ProposedV1 }> =>
  old(`settled#${lane}`);

/** By the name of today's partition: the old ones that are copied to it. */
export const OLD_PARTITIONS: Record<string, Partition<unknown>[]> = {
  [LEDGER.name]: [OLD_WRITES, OLD_BRANCH_WRITES],
  [RESULTS.name]: [OLD_RESULTS],
  [HISTORY.name]: [OLD_HISTORY],
};

/** `copiedAt` is when the old data was last copied, and `finished` says that it is gone. */
export interface MigrationProgress {
  copiedAt: number;
  finished: boolean;
}

const MIGRATIONS: Partition<MigrationProgress> = { name: 'migrations', version: 2 };
const MIGRATION = 'version-1';

export const readMigrationProgress = async (store: Store): Promise<MigrationProgress | undefined> =>
  (await store.get(MIGRATIONS, [MIGRATION])).get(MIGRATION);

export const storeMigrationProgress = (store: Store, value: MigrationProgress): Promise<void> =>
  store.put(MIGRATIONS, [{ key: MIGRATION, value }]);

/** Reads the wanted keys of an old partition. */
export type ReadOld = <T>(partition: Partition<T>) => Promise<Entries<T>>;

/** By key: how to add the old data to a value of today's format. `damaged` names old entries that cannot be read. */
export interface Overlay<T> {
  merges: Map<string, (value: T | undefined) => T>;
  damaged: string[];
}

function overlayOf<Old, T>(entries: Entries<Old>, merge: (value: T | undefined, old: Old) => T): Overlay<T> {
  const merges = [...entries].map(
    ([key, was]) => [key, (value: T | undefined) => merge(value, was)] as const,
  );
  return { merges: new Map(merges), damaged: entries.damaged };
}

const upgradeResult = (result: RecordedResult): RecordedResult => ({
  ...result,
  kind: 'image',
  live: NOT_READ,
});

export async function resultsOverlay(read: ReadOld): Promise<Overlay<RecordedResult>> {
  return overlayOf(await read(OLD_RESULTS), (result, was) =>
    result && result.at >= was.at ? result : upgradeResult(was),
  );
}

export async function historyOverlay(read: ReadOld): Promise<Overlay<RecordedResult[]>> {
  return overlayOf(await read(OLD_HISTORY), (history = [], was) =>
    mergeHistory([...history, ...was.map(upgradeResult)]),
  );
}

/** Of an old cached target only the places count, so that its co-owners know of it. */
export async function targetsOverlay(read: ReadOld, lane: string): Promise<Overlay<CachedTarget>> {
  return overlayOf(
    await read(oldTargetsIn(lane)),
    (cached, { instance, application, alias, fingerprint, places, files }) =>
      cached ?? { instance, application, alias, fingerprint, places, files, reads: [] },
  );
}

/** By watch. They were kept with the cached targets, so finding them takes a read of every lane. */
export async function readOldProposals(store: Store): Promise<Map<string, ProposedV1>> {
  const lanes = await store.list(OLD_LANES);
  const targets = await pLimit(8).map(lanes.keys(), async (lane) => [
    ...(await store.list(oldTargetsIn(lane))),
  ]);
  return new Map(targets.flat().flatMap(([key, { proposed }]) => (proposed ? [[key, proposed]] : [])));
}

export async function ledgerOverlay(
  read: ReadOld,
  proposals: ReadonlyMap<string, ProposedV1>,
  now: number,
): Promise<Overlay<WatchRecord>> {
  const [writes, branchWrites] = await Promise.all([read(OLD_WRITES), read(OLD_BRANCH_WRITES)]);
  const keys = unique([...writes.keys(), ...branchWrites.keys(), ...proposals.keys()]);
  const merges = keys.map((key) => {
    const data = { last: writes.get(key), branchWrite: branchWrites.get(key), proposed: proposals.get(key) };
    return [key, (record = EMPTY_RECORD) => absorbVersion1(record, data, now)] as const;
  });
  return { merges: new Map(merges), damaged: [...writes.damaged, ...branchWrites.damaged] };
}
