import type { OneApplication } from '../../core/model/application.ts';
import { once } from '../../core/model/collections.ts';
import type { JournalEvent } from '../../core/model/journal.ts';
import type { RecordedResult } from '../../core/model/result.ts';
import { applicationKey, EVERYTHING } from '../../core/model/watch-id.ts';
import type { Viewer, WatchStatus } from '../../core/model/watch-status.ts';
import {
  concernsApplications,
  eventsForHistory,
  historyAmong,
  isInHistory,
  mayViewEvent,
  underPresentName,
} from '../../core/status/history.ts';
import type { StoreContext } from '../context.ts';
import { eventsOfView, timeKey } from '../store/journal.ts';
import { INSTANCES } from '../store/partitions.ts';
import { listStatuses } from './status.ts';

/** History, Activity and the audit export: pages of the journal, as one reader may see them. */

// A page ends after passing over this many events, so that a rare filter costs no more than a common one.
const MAX_PASSED_OVER = 1000;
// Up to this many Applications are read each by itself. For more, the events of all are read and filtered.
const MAX_APPLICATIONS_APART = 200;

export interface JournalQuery {
  viewer: Viewer;
  /** `namespace/name`. Absent: all. A pause of everything counts for each. */
  applications?: readonly string[];
  onlyOrders?: boolean;
  accepts?(event: JournalEvent): boolean;
  since?: number;
  /** Only events before this time. */
  until?: number;
  /** The `next` of the page before. */
  cursor?: string;
  limit: number;
}

export interface JournalPage {
  /** Newest first. It may be short or empty, and still have a `next`. */
  events: JournalEvent[];
  next?: string;
}

/** Those that the Applications are in now. */
async function environmentsOf(
  { config, store }: StoreContext,
  applications: readonly string[],
): Promise<Set<string | undefined>> {
  const prefixes = config.argocd.flatMap(({ name }) =>
    applications.map((application) => applicationKey({ instance: name, application })),
  );
  const statuses = await Promise.all(prefixes.map((prefix) => listStatuses(store, prefix)));
  return new Set(statuses.flat().map(({ environment }) => environment));
}

export async function readJournal(context: StoreContext, query: JournalQuery): Promise<JournalPage> {
  const { viewer, applications, onlyOrders, limit } = query;
  if (applications?.length === 0) return { events: [] };
  const wanted = applications && new Set([...applications, EVERYTHING]);
  const isApart = wanted && wanted.size <= MAX_APPLICATIONS_APART + 1 && !onlyOrders;
  const view = isApart ? { applications: [...wanted] } : onlyOrders ? 'orders' : 'all';

  const events: JournalEvent[] = [];
  const cursor = query.cursor ?? (query.until === undefined ? undefined : timeKey(query.until));
  let [passedOver, last] = [0, query.cursor];
  const instances = await context.store.list(INSTANCES);
  const environments = once(() => environmentsOf(context, applications ?? []));
  const isOfOthers = async ({ status }: JournalEvent): Promise<boolean> =>
    status.application === EVERYTHING &&
    !!status.environment &&
    !(await environments()).has(status.environment);
  for await (const [position, stored] of eventsOfView(context, view, { ...query, cursor, expected: limit })) {
    const event = underPresentName(stored, instances);
    const counts =
      mayViewEvent(viewer, event) &&
      (!wanted ||
        (wanted.has(event.status.application) &&
          concernsApplications(event) &&
          !(isApart && (await isOfOthers(event))))) &&
      (query.accepts?.(event) ?? true);
    if (counts ? events.length === limit : ++passedOver > MAX_PASSED_OVER) return { events, next: last };
    if (counts) events.push(event);
    last = position;
  }
  return { events };
}

/** The Applications that have a status or were removed, as far as the reader may view them. `isWhole` is false if more were removed than are read. */
export async function applicationsInJournal(
  context: StoreContext,
  viewer: Viewer,
  watched: readonly OneApplication[],
): Promise<{ applications: OneApplication[]; isWhole: boolean }> {
  const removed: OneApplication[] = [];
  const instances = await context.store.list(INSTANCES);
  for await (const [, event] of eventsOfView(context, 'removed', { expected: 1 }))
    if (removed.push(underPresentName(event, instances).status) > MAX_PASSED_OVER) break;
  return {
    applications: [...watched, ...removed].filter((one) => viewer.mayView(one)),
    isWhole: removed.length <= MAX_PASSED_OVER,
  };
}

export async function historyOf(
  context: StoreContext,
  viewer: Viewer,
  watches: readonly WatchStatus[],
): Promise<RecordedResult[]> {
  const applications = watches.map(({ application }) => application);
  const { events } = await readJournal(context, {
    viewer,
    applications,
    accepts: isInHistory,
    limit: eventsForHistory(watches),
  });
  return historyAmong(events, watches, viewer);
}

/** Whether the journal has any event of an Application that the reader may view. */
export async function hasEvents(
  context: StoreContext,
  viewer: Viewer,
  application: string,
): Promise<boolean> {
  const accepts = ({ status }: JournalEvent): boolean => status.application === application;
  return (
    (await readJournal(context, { viewer, applications: [application], accepts, limit: 1 })).events.length > 0
  );
}
