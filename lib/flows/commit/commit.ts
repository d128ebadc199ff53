import { newHolds } from '../../core/ledger/holds.ts';
import type { NewEvent } from '../../core/model/journal.ts';
import type { Reason } from '../../core/model/reasons/index.ts';
import { watchKey } from '../../core/model/watch-id.ts';
import { isWholeStatus, type WatchStatus } from '../../core/model/watch-status.ts';
import { progressNotices } from '../../core/status/commit-standings.ts';
import { failureEvents, noticeOf, writeEvents } from '../../core/status/events.ts';
import { isRolloutOnly, mergeStatus } from '../../core/status/merge.ts';
import { redactedStatus } from '../../core/status/redact.ts';
import { waitingNotices } from '../../core/status/waiting-notices.ts';
import type { Context } from '../context.ts';
import { appendEvents } from '../store/journal.ts';
import { changeRecords, type ChangedRecord } from '../store/ledger.ts';
import { countOrder } from '../store/orders.ts';
import { STATUSES } from '../store/partitions.ts';
import { deleteStatuses, noteChangedStatuses } from '../store/statuses.ts';
import { tellUpstreams, hasNewVerdict, registerDownstreams, wakeDownstreams } from './downstreams.ts';
import { countRecordChange, countStatus } from './metrics.ts';
import { addToOutboxes } from './outbox.ts';
import type { Report } from '../../core/reports/report.ts';
import { hasMoved, wakeReleases } from './releases.ts';
import type { WatchChange } from './reports.ts';
import { requeue } from './requeue.ts';
import { retryFaults, willRetry } from './retries.ts';

/** The one step that stores what `sweep`, `check` and `write` have found. */

// The ordinary course of things, as long as another try follows.
const UNREMARKABLE = new Set<Reason | undefined>(['out-of-time', 'write-conflict', 'application-changed']);

/** A report beside the stored status, and what follows from the two. */
interface StatusChange {
  report: Report;
  stored: WatchStatus | undefined;
  next: WatchStatus;
  events: NewEvent[];
}

function statusChangeOf(context: Context, report: Report, stored: WatchStatus | undefined): StatusChange {
  const merged = mergeStatus(stored, report.status, context.clock.now());
  // Only the report that is about to be tried again may keep its failure quiet, and only it ends that quiet.
  const isQuiet = merged.fault?.retryable && (!report.fault || willRetry(context, report));
  const { events, announced } = failureEvents(stored, merged, !!isQuiet);
  const next = announced === merged.announced ? merged : { ...merged, announced };
  return { report, stored, next, events: [...events, ...writeEvents(report.status, report.entry)] };
}

/** Another function may have stored a status since it was read, so each is merged again under a condition. */
async function storeStatuses(context: Context, changes: readonly StatusChange[]): Promise<void> {
  const changed = new Map(
    changes.filter(({ stored, next }) => next !== stored).map((change) => [watchKey(change.next), change]),
  );
  if (changed.size === 0) return;
  const seen = new Map([...changed].map(([key, { stored }]) => [key, stored]));
  await context.store.update(
    STATUSES,
    [...changed.keys()],
    (fresh, key) => {
      const { report, stored, next } = changed.get(key) as StatusChange;
      const { announced } = next.announced === stored?.announced ? (fresh ?? next) : next;
      return { value: { ...mergeStatus(fresh, report.status, context.clock.now()), announced } };
    },
    seen,
  );
  await noteChangedStatuses(context, [...changed.keys()]);
}

async function readStatuses(
  { store }: Context,
  reports: readonly Report[],
): Promise<Map<string, WatchStatus>> {
  const statuses = await store.get(
    STATUSES,
    reports.filter(({ listed }) => !listed).map(({ status }) => watchKey(status)),
  );
  for (const { listed } of reports) if (listed) statuses.set(watchKey(listed), listed);
  // No decision rests on a status, so a damaged one starts afresh.
  const damaged = [
    ...statuses.damaged,
    ...[...statuses].filter(([, status]) => !isWholeStatus(status)).map(([key]) => key),
  ];
  if (damaged.length > 0) await store.delete(STATUSES, damaged);
  for (const key of damaged) statuses.delete(key);
  return statuses;
}

export interface Committed {
  /** For each change, in order: its record as the ledger has it now. */
  records: (ChangedRecord | undefined)[];
  /** If so, the caller wakes the channels once its batch is done, so that each sends one message. */
  hasNotices: boolean;
}

/**
 * Stores the events, then the ledger, then the status, and last queues each watch's next look. After a crash between
 * two of these, the same events are found again, and their ids keep them from counting twice.
 */
export async function commit(context: Context, changes: readonly WatchChange[]): Promise<Committed> {
  const redact = <T extends { status: WatchStatus }>(one: T): T => ({
    ...one,
    status: redactedStatus(context.redactor, one.status),
  });
  const all = changes.flatMap(({ report }) => (report ? redact(report) : []));
  await retryFaults(context, all);
  const reports = all.filter(
    (report) => !UNREMARKABLE.has(report.fault?.reason) || !willRetry(context, report),
  );
  const stored = await readStatuses(context, reports);
  const statuses = reports
    .filter(({ status }) => !isRolloutOnly(status) || stored.has(watchKey(status)))
    .map((report) => statusChangeOf(context, report, stored.get(watchKey(report.status))));

  const events = [
    ...changes.flatMap((change) => change.events?.map(redact) ?? []),
    ...statuses.flatMap((change) => change.events),
  ];
  const notices = [
    ...events.flatMap(noticeOf),
    ...statuses.flatMap(({ stored: before, next }) => progressNotices(before, next)),
    ...statuses.flatMap(({ stored: before, next }) => waitingNotices(before, next)),
  ];
  await Promise.all([appendEvents(context, events), addToOutboxes(context, notices)]);
  const ledger = changes.flatMap((change) => change.ledger ?? []);
  const records = await changeRecords(context, ledger);
  if ([...records.values()].some(({ before, after }) => newHolds(before, after).length > 0))
    await countOrder(context.store);
  await storeStatuses(context, statuses);
  // A record that has passed to a new alias leaves the status of the old one behind.
  await deleteStatuses(
    context,
    ledger.flatMap((change) => {
      const { alias = change.id.alias } = records.get(change)?.before ?? {};
      return alias === change.id.alias ? [] : [watchKey({ ...change.watch, alias })];
    }),
  );

  for (const changed of records.values()) countRecordChange(context.metrics, changed);
  for (const { report, stored: before, next } of statuses.filter(
    ({ report: { status } }) => !isRolloutOnly(status),
  )) {
    countStatus(context, report);
    context.onReport(report, next.since !== before?.since);
  }
  await Promise.all([
    requeue(
      context,
      statuses.map(({ next }) => next),
    ),
    registerDownstreams(context, reports),
    tellUpstreams(context, reports),
    wakeReleases(
      context,
      ledger.filter(
        (change) =>
          change.releaseKey && (hasNewVerdict(records.get(change)) || hasMoved(records.get(change))),
      ),
    ),
    wakeDownstreams(
      context,
      ledger.filter((change) => hasNewVerdict(records.get(change))).map(({ watch }) => watch),
    ),
  ]);
  return {
    records: changes.map((change) => change.ledger && records.get(change.ledger)),
    hasNotices: notices.length > 0,
  };
}
