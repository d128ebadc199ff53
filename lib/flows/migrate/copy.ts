import {
  artifactOfResult,
  upgradeHistory,
  upgradeResult,
  type OldResult,
} from '../../core/formats/results.ts';
import { absorbVersion1 } from '../../core/formats/version-1.ts';
import { absorbVersion2 } from '../../core/formats/version-2-records.ts';
import { isWholeEntry } from '../../core/ledger/entries.ts';
import { chunks, fingerprint, groupBy, isRecord, unique } from '../../core/model/collections.ts';
import { DAY } from '../../core/model/duration.ts';
import { EVENT_OF_ORDER } from '../../core/model/journal.ts';
import type { Partition, Store } from '../../core/model/ports/store.ts';
import type { WatchRecord } from '../../core/model/record.ts';
import type { CachedTarget } from '../../core/model/stored-work.ts';
import {
  applicationKey,
  EVERYTHING,
  parseWatchKey,
  recordIdOf,
  watchKey,
  type RecordId,
} from '../../core/model/watch-id.ts';
import { removalOf } from '../../core/status/events.ts';
import type { StoreContext } from '../context.ts';
import { positionOf, putEvents } from '../store/journal.ts';
import { changeRecords } from '../store/ledger.ts';
import { INSTANCES, LEDGER, STATUSES, targetsIn } from '../store/partitions.ts';
import {
  OLD,
  readOldHistory,
  readOldRecords,
  readOldResults,
  readOldTargets,
  type OldRecord,
} from './old-data.ts';

/** Copies old data into today's format. Each copy can be repeated, and then adds only what old functions have stored since. */

/** A watch's record, and the key that the old ledgers had for it. */
export interface RecordPlace {
  id: RecordId;
  oldKey: string;
}

export async function copyRecords(
  context: StoreContext,
  places: readonly RecordPlace[],
  old: ReadonlyMap<string, OldRecord>,
): Promise<void> {
  const now = context.clock.now();
  const found = places.flatMap(({ id, oldKey }) => {
    const data = old.get(oldKey);
    const { instance, application } = parseWatchKey(oldKey);
    // The alias may have been given to another repository since.
    const repository = data?.record?.repository;
    const isOwn = !repository || recordIdOf(instance, application, { ...id, repository }).key === id.key;
    return data && isOwn ? [{ id, data, instance }] : [];
  });
  await changeRecords(
    context,
    found
      .filter(({ data }) => !data.isDamaged)
      .map(({ id, data, instance }) => ({
        id,
        change: (record) =>
          absorbVersion1(data.record ? absorbVersion2(record, data.record, instance) : record, data, now),
      })),
  );

  // What cannot be read stays damaged, so that its watch fails until a person acts.
  const damaged = new Map(found.filter(({ data }) => data.isDamaged).map(({ id }) => [id.key, id.alias]));
  if (damaged.size === 0) return;
  await context.store.update(LEDGER, [...damaged.keys()], (entry = { records: [] }, key) => {
    const isSettled = !isWholeEntry(entry) || entry.records.some(({ alias }) => alias === damaged.get(key));
    return isSettled ? undefined : { value: { records: [...entry.records, {} as WatchRecord] } };
  });
}

async function addMissing<T>(
  store: Store,
  partition: Partition<T>,
  values: ReadonlyMap<string, T>,
  expiresAt?: number,
): Promise<void> {
  await store.update(partition, [...values.keys()], (stored, key) =>
    stored ? undefined : { value: values.get(key) as T, expiresAt },
  );
}

/** Version 1 stored no repository with a write. Its result or its history names one, or else its first check today does. */
async function repositoriesOf(
  { store, naming }: StoreContext,
  old: ReadonlyMap<string, OldRecord>,
  results: ReadonlyMap<string, OldResult>,
): Promise<Map<string, string>> {
  const unnamed = [...old]
    .filter(([key, { record }]) => !record?.repository && !results.has(key))
    .map(([key]) => key);
  const [history, statuses] = await Promise.all([
    readOldHistory(store, unnamed),
    store.get(STATUSES, unnamed),
  ]);
  const named = [
    ...[...statuses].map(([key, { artifact }]) => [key, artifact?.repository]),
    ...[...history.reverse(), ...results.values()].map((result) => [
      watchKey(result),
      artifactOfResult(result, naming)?.repository,
    ]),
    ...[...old].map(([key, { record }]) => [key, record?.repository]),
  ];
  return new Map(
    named.flatMap(([key, repository]) => (key && repository && old.has(key) ? [[key, repository]] : [])),
  );
}

/** All that a decision needs. Gives how many watches the old data has, and whether each that is still there has been placed. */
export async function copyWatches(
  context: StoreContext,
  withStatuses: boolean,
): Promise<{ watches: number; isWhole: boolean }> {
  const { store, clock, naming } = context;
  const [results, targets, ...ledgers] = await Promise.all([
    readOldResults(store),
    readOldTargets(store),
    store.list(OLD.records),
    store.list(OLD.writes),
    store.list(OLD.branchWrites),
  ]);
  // By key, since a listing of a state folder does not name the files that were too damaged to import.
  const old = await readOldRecords(
    store,
    unique([...results.keys(), ...ledgers.flatMap((list) => [...list.keys(), ...list.damaged])]),
  );
  for (const [key, { proposed }] of targets.flatMap(([, byWatch]) => [...byWatch]))
    if (proposed) old.set(key, { isDamaged: false, ...old.get(key), proposed });

  const repositories = await repositoriesOf(context, old, results);
  const placed = [...repositories].map(([oldKey, repository]) => {
    const { instance, application, alias } = parseWatchKey(oldKey);
    return { oldKey, id: recordIdOf(instance, application, { alias: alias ?? '', repository }) };
  });
  const places = [...groupBy(placed, ({ id }) => id.key).values()].flatMap((alike) =>
    alike.map(({ oldKey, id }) => ({ oldKey, id: { ...id, twins: alike.map((twin) => twin.id.alias) } })),
  );
  const names = unique([...results.keys(), ...old.keys()].map((key) => parseWatchKey(key).instance));
  await addMissing(store, INSTANCES, new Map(names.map((name) => [name, { name }])));
  await copyRecords(context, places, old);

  const unplaced = [...old.keys()]
    .filter((key) => !repositories.has(key))
    .map((key) => applicationKey(parseWatchKey(key)));
  const summary = {
    watches: results.size + old.size,
    isWhole: (await store.get(STATUSES, unplaced)).size === 0,
  };
  if (!withStatuses) return summary;

  // Version 1 never deleted the last write of an Application that was gone, but it deleted its result.
  const isGone = ({ oldKey }: RecordPlace): boolean =>
    !old.get(oldKey)?.record && !results.has(oldKey) && !results.has(applicationKey(parseWatchKey(oldKey)));
  await changeRecords(
    context,
    places.filter(isGone).map(({ id }) => ({ id, change: (record) => ({ goneAt: clock.now(), ...record }) })),
  );
  const decisions = await store.list(OLD.decisions);
  const statuses = [...results].map(([key, result]) => {
    const data = old.get(key);
    return [
      key,
      upgradeResult(
        result,
        { decision: decisions.get(key), record: data?.isDamaged ? undefined : data?.record },
        naming,
      ),
    ] as const;
  });
  await addMissing(store, STATUSES, new Map(statuses));
  // Of a cached target only the places count, so that the watches which share its value know of it.
  for (const [lane, byWatch] of targets) {
    const kept = [...byWatch].map(
      ([key, { fingerprint, places: values, files }]) =>
        [key, { ...parseWatchKey(key), fingerprint, places: values, files, reads: [] as string[] }] as const,
    );
    await addMissing<CachedTarget>(store, targetsIn(lane), new Map(kept), clock.now() + 30 * DAY);
  }
  return summary;
}

/** By Application: an id of the events that have been copied. */
export const COPIED_HISTORY: Partition<string> = { name: 'copied-history', version: 3 };
const APPLICATIONS_AT_ONCE = 100;

/** It stops at the time `until`, and a later call goes on. Tells whether anything was new, and whether it got to the end. */
export async function copyHistory(
  context: StoreContext,
  until: number,
): Promise<{ isNew: boolean; isDone: boolean }> {
  const { store, clock, naming } = context;
  const [entries, orders, results, copied] = await Promise.all([
    readOldHistory(store),
    store.list(OLD.orders),
    readOldResults(store),
    store.list(COPIED_HISTORY),
  ]);
  const watched = new Set([EVERYTHING, ...[...results.values()].map(({ application }) => application)]);
  const all = upgradeHistory(
    entries,
    [...orders.values()].filter((order) => isRecord(order) && order.action in EVENT_OF_ORDER),
    naming,
  );
  const due = [...groupBy(all, ({ status }) => status.application)]
    .map(([key, events]) => ({ key, events, value: fingerprint(events) }))
    .filter(({ key, value }) => copied.get(key) !== value);

  for (const some of chunks(due, APPLICATIONS_AT_ONCE)) {
    if (clock.now() > until) return { isNew: true, isDone: false };
    const events = some.flatMap(({ key, events: own }) => {
      const last = own.reduce((a, b) => (b.at > a.at ? b : a));
      // Readers find the events of an Application that is gone by its removal.
      return watched.has(key) ? own : [...own, { ...removalOf(last.status, last.id), at: last.at + 1 }];
    });
    await putEvents(
      context,
      events.map((event) => ({ event, position: positionOf(event, event.event === 'recovered' ? 0 : 1) })),
    );
    await store.put(
      COPIED_HISTORY,
      some.map(({ key, value }) => ({ key, value })),
    );
  }
  return { isNew: due.length > 0, isDone: true };
}
