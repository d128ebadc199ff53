import { groupBy } from '../model/collections.ts';
import { withInstanceRenamed, type KnownInstance } from '../model/instance-rename.ts';
import type { EventName, JournalEvent } from '../model/journal.ts';
import type { RecordedResult } from '../model/result.ts';
import { EVERYTHING } from '../model/watch-id.ts';
import type { Viewer, WatchStatus } from '../model/watch-status.ts';
import { outcomeOf } from './outcome.ts';
import { resultOfEvent } from './result.ts';

/** Which of the journal's events belong to a reader, an instance or a watch. */

const HISTORY_OF_WATCH = 20;

const HISTORY_OF_ALL = 1000;

/** Of the orders on everything, only a pause and its end concern each Application. */
export const concernsApplications = ({ status, event }: JournalEvent): boolean =>
  status.application !== EVERYTHING || event === 'paused' || event === 'resumed';

export const mayViewEvent = (viewer: Viewer, event: JournalEvent): boolean =>
  viewer.seesAll ||
  (event.status.application === EVERYTHING ? concernsApplications(event) : viewer.mayView(event.status));

/** So that filters and grants apply to the events from before a rename. `instances` are by id. */
export function underPresentName(
  event: JournalEvent,
  instances: ReadonlyMap<string, KnownInstance>,
): JournalEvent {
  const { instance, instanceId } = event.status;
  const { name = instance } = instances.get(instanceId) ?? {};
  return name === instance ? event : withInstanceRenamed(event, instance, name);
}

/** Orders on everything count for each instance. */
export const inInstance =
  (instance: string | undefined) =>
  ({ status }: JournalEvent): boolean =>
    !instance || status.application === EVERYTHING || status.instance === instance;

// Programs that read `history` know only updates, failures and orders that were carried out.
const NOT_IN_HISTORY = new Set<EventName>([
  'gates-changed',
  'verified',
  'commits-arrived',
  'verify-needed',
  'order-refused',
  'order-unneeded',
  'pin-requested',
  'adopted',
  'imported',
  'order-dropped',
  'sweep-requested',
  'removed',
]);

/** Whether an event is about this watch, about its whole Application, or about everything. */
export function concernsWatch({ status: about, order }: JournalEvent, watch: WatchStatus): boolean {
  if (about.application === EVERYTHING) return !about.environment || about.environment === watch.environment;
  if (about.application !== watch.application || about.instanceId !== watch.instanceId) return false;
  if (about.alias === null) return !!order || watch.alias === null;
  return (
    about.alias === watch.alias || (!watch.twins && about.artifact?.repository === watch.artifact?.repository)
  );
}

export const isInHistory = ({ event, status }: JournalEvent): boolean =>
  !NOT_IN_HISTORY.has(event) && (event !== 'recovered' || outcomeOf(status).outcome !== 'updated');

/** How many events to read for the history of these watches. One may have far more than another. */
export const eventsForHistory = ({ length }: readonly WatchStatus[]): number =>
  Math.min(2 * HISTORY_OF_WATCH * length, HISTORY_OF_ALL);

/** The last events of each watch as results, newest first. An order on several stands once for each. */
export function historyAmong(
  events: readonly JournalEvent[],
  watches: readonly WatchStatus[],
  viewer: Viewer,
): RecordedResult[] {
  const byApplication = groupBy(watches, ({ application }) => application);
  const counts = new Map<WatchStatus, number>();
  const history: RecordedResult[] = [];
  for (const event of events) {
    const candidates =
      event.status.application === EVERYTHING ? watches : (byApplication.get(event.status.application) ?? []);
    for (const watch of candidates.filter((one) => concernsWatch(event, one))) {
      const count = (counts.get(watch) ?? 0) + 1;
      if (count > HISTORY_OF_WATCH || history.length === HISTORY_OF_ALL) continue;
      counts.set(watch, count);
      const { instance, application, alias, artifact } = watch;
      history.push(
        resultOfEvent(
          {
            ...event,
            status: {
              ...event.status,
              instance,
              application,
              alias,
              artifact: event.status.artifact ?? artifact,
            },
          },
          viewer,
        ),
      );
    }
  }
  return history;
}
