import { EMPTY_RECORD, type Hold, type WatchRecord } from '../../core/model/record.ts';
import { isDeployment, transitionsBetween } from '../../core/ledger/versions.ts';
import { keyOf } from '../../core/model/application.ts';
import { isRecord, unique } from '../../core/model/collections.ts';
import { DAY } from '../../core/model/duration.ts';
import { Fault } from '../../core/model/fault.ts';
import { sameVersion } from '../../core/model/image.ts';
import type { Metrics } from '../../core/model/metrics.ts';
import type { Store, StoreChange } from '../../core/model/ports/store.ts';
import { discardDamagedSightings } from '../catalog/sightings.ts';
import type { Context } from '../context.ts';
import { EVERYTHING, LEDGER, PAUSES } from '../partitions.ts';
import { applicationKeyOf, withFault, type WatchCheck } from '../watch-check.ts';

/** Reads and changes the ledger's records. The rules are in lib/core/ledger. */

const KEPT_AFTER_APPLICATION_MS = 30 * DAY;

export type RecordChange = (record: WatchRecord) => WatchRecord;

export const isWholeRecord = (record: WatchRecord | undefined): record is WatchRecord =>
  isRecord(record) && Array.isArray(record.versions) && Array.isArray(record.holds);

function damagedRecord({ app }: WatchCheck): Fault {
  const advice = `Restore the store, or run "tagwire retry ${keyOf(app)}" to start afresh.`;
  return new Fault(
    'record-damaged',
    `Its record in the store is damaged, so its holds are not known. ${advice}`,
  );
}

function damagedPause({ app }: WatchCheck, key: string): Fault {
  const what = key === EVERYTHING ? '--all' : keyOf(app);
  const advice = `Run "tagwire pause ${what}" to stay paused, or "tagwire resume ${what}" to go on.`;
  return new Fault('record-damaged', `Its pause in the store is damaged. ${advice}`);
}

/** A damaged record or pause fails its own watch, and no other. */
export async function loadRecords<Check extends WatchCheck>(
  { store }: Context,
  checks: readonly Check[],
): Promise<Check[]> {
  if (checks.length === 0) return [];
  const [records, pauses] = await Promise.all([
    store.get(
      LEDGER,
      checks.filter(({ listed }) => !listed?.record).map(({ id }) => id),
    ),
    store.list(PAUSES),
  ]);
  const damaged = new Set(records.damaged);
  return checks.map((check) => {
    const stored = records.has(check.id) ? records.get(check.id) : (check.listed?.record ?? EMPTY_RECORD);
    if (damaged.has(check.id) || !isWholeRecord(stored)) return withFault(check, damagedRecord(check));
    const unreadablePause = pauses.damaged.find(
      (key) => key === EVERYTHING || key === applicationKeyOf(check),
    );
    if (unreadablePause) return withFault(check, damagedPause(check, unreadablePause));
    const [all, own] = [pauses.get(EVERYTHING), pauses.get(applicationKeyOf(check))];
    const paused = all ? { ...all, everything: true } : own && { ...own, everything: false };
    return { ...check, stored, record: stored, paused };
  });
}

/**
 * Deletes what is damaged of these watches' records and first-seen times, so that they start afresh. What is whole
 * stays: the fault may have been another entry's, or the store may have been restored since.
 */
export async function discardDamaged(store: Store, keys: readonly string[]): Promise<void> {
  const records = await store.get(LEDGER, keys);
  const misshapen = [...records].filter(([, record]) => !isWholeRecord(record)).map(([key]) => key);
  await store.delete(LEDGER, [...records.damaged, ...misshapen]);
  for (const repository of unique(
    [...records.values()].filter(isWholeRecord).flatMap((record) => record.repository ?? []),
  ))
    await discardDamagedSightings(store, repository);
}

function countChanges(metrics: Metrics, before: WatchRecord, after: WatchRecord): void {
  for (const transition of transitionsBetween(before, after)) {
    const { state, write, failure, firstHealthyAt } = transition.after;
    if (state === 'rolled-back' && transition.before?.state !== state) metrics.rollback();
    if (write && failure && !transition.before?.failure) metrics.rolloutFailed();
    if (isDeployment(transition) && write?.pushedAt)
      metrics.pushToHealthy((firstHealthyAt ?? 0) - write.pushedAt);
  }
  const isNew = ({ version }: Hold): boolean =>
    !before.holds.some((old) => sameVersion(old.version, version));
  after.holds.filter(isNew).forEach(() => metrics.hold());
}

/** For a record or a pause. It expires some time after its Application has gone. */
export const expiringEntry = <T extends { goneAt?: number }>(value: T): StoreChange<T> => ({
  value,
  expiresAt: value.goneAt && value.goneAt + KEPT_AFTER_APPLICATION_MS,
});

/**
 * By conditional writes, since a command may act beside a function. Gives the records afterwards, by watch.
 * `seen` has the records as the store last gave them, which may spare it a read.
 */
export async function changeRecords(
  { store, metrics }: Pick<Context, 'store' | 'metrics'>,
  changes: ReadonlyMap<string, RecordChange>,
  seen?: ReadonlyMap<string, WatchRecord>,
): Promise<Map<string, WatchRecord>> {
  if (changes.size === 0) return new Map();
  const made = new Map<string, [before: WatchRecord, after: WatchRecord]>();
  const change = (stored: WatchRecord = EMPTY_RECORD, key: string): StoreChange<WatchRecord> => {
    if (!isWholeRecord(stored)) return undefined;
    const changed = changes.get(key)?.(stored) ?? stored;
    made.set(key, [stored, changed]);
    return changed === stored ? undefined : expiringEntry(changed);
  };
  const records = await store.update(LEDGER, [...changes.keys()], change, seen);
  for (const [before, after] of made.values()) countChanges(metrics, before, after);
  return records;
}
