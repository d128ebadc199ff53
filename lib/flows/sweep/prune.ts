import { isWholeEntry, recordAmong } from '../../core/ledger/entries.ts';
import { keyOf } from '../../core/model/application.ts';
import { groupBy } from '../../core/model/collections.ts';
import { decided } from '../../core/model/decision.ts';
import type { NewEvent } from '../../core/model/journal.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { WatchRecord } from '../../core/model/record.ts';
import { parseWatchKey, watchKey, type WatchId } from '../../core/model/watch-id.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { recoveryOf, removalOf, telling } from '../../core/status/events.ts';
import { commit } from '../commit/commit.ts';
import type { Context } from '../context.ts';
import { instanceIdOf } from '../read/instance-id.ts';
import { changeRecords } from '../store/ledger.ts';
import { LEDGER } from '../store/partitions.ts';
import { deleteStatuses } from '../store/statuses.ts';
import { recordIdOfSubject, watchKeyOf } from '../../core/watches/watch-check.ts';
import type { Survey } from './survey.ts';

/** Lets the records of watches that are gone expire. One that comes back in time keeps its record, and orders stay. */
async function expireRecords(
  context: Context,
  instanceId: string,
  found: Survey,
  isInDoubt: (application: string) => boolean,
): Promise<void> {
  const [entries, goneAt] = [await context.store.list(LEDGER, `${instanceId}/`), context.clock.now()];
  const inUse = new Set(found.subjects.map((subject) => recordAmong(entries, recordIdOfSubject(subject))));
  // The records of an Application with a broken setting wait for it to be mended.
  const broken = new Set(found.refused.map(({ app }) => keyOf(app)));
  const changes = [...entries].flatMap(([key, entry]) => {
    const { application } = parseWatchKey(key);
    const records =
      isWholeEntry(entry) && !broken.has(application) && !isInDoubt(application) ? entry.records : [];
    return records
      .filter((record) => !record.goneAt && !inUse.has(record))
      .map(({ alias = '' }) => ({
        id: { key, alias, twins: records.map((twin) => twin.alias ?? '') },
        change: (record: WatchRecord) => ({ ...record, goneAt }),
      }));
  });
  await changeRecords(context, changes);
}

/** A failure that was announced ends when its watch is taken off an Application that is otherwise sound. */
function eventsOfRemoval(found: Survey, gone: readonly WatchStatus[]): NewEvent[] {
  const broken = new Set(found.refused.filter(({ alias }) => alias === null).map(({ app }) => keyOf(app)));
  return [...groupBy(gone, ({ application }) => application)].flatMap(([application, statuses]) => {
    if (!found.applications.has(application))
      return statuses.some(({ artifact }) => artifact) ? [removalOf(statuses[0], statuses[0].since)] : [];
    return statuses.flatMap((status) => {
      const cleared = telling(status, decided('up-to-date', 'The settings have changed.', status.current));
      return status.announced && !broken.has(application) ? [recoveryOf(cleared, status.announced.id)] : [];
    });
  });
}

/** Drops the statuses of watches that are gone, and gives those that stay. */
export async function prune(
  context: Context,
  instance: Instance,
  found: Survey,
  statuses: WatchStatus[],
  sweptAt: number,
): Promise<WatchStatus[]> {
  const present = new Set([
    ...found.subjects.map((subject) => watchKeyOf(instance, subject)),
    ...found.refused.map(({ app, alias }) =>
      watchKey({ instance: instance.name, application: keyOf(app), alias }),
    ),
  ]);
  // An Application that could not be read or judged just now keeps what is known of its watches.
  const unjudged = new Set(found.refused.filter(({ fault }) => fault.retryable).map(({ app }) => keyOf(app)));
  // A file that cannot be read may hold any Application.
  const isPartial = instance.argocd.unreadable().length > 0;
  const isInDoubt = (application: string): boolean => isPartial && !found.applications.has(application);
  const stays = (id: WatchId): boolean =>
    present.has(watchKey(id)) ||
    unjudged.has(id.application) ||
    (id.alias !== null && isInDoubt(id.application));
  const instanceId = await instanceIdOf(context, instance);

  const gone = new Set(statuses.filter((status) => !stays(status) && status.since <= sweptAt));
  if (gone.size === 0) return statuses;

  const kept = statuses.filter((status) => !gone.has(status));
  const unlisted = new Set(
    kept.map(({ application }) => application).filter((application) => !found.applications.has(application)),
  );
  await expireRecords(
    context,
    instanceId,
    found,
    (application) => isInDoubt(application) || unlisted.has(application),
  );
  await commit(context, [{ events: eventsOfRemoval(found, [...gone]) }]);
  await deleteStatuses(context, [...gone].map(watchKey));
  return kept;
}
