import type { OneApplication } from '../../core/model/application.ts';
import { groupBy } from '../../core/model/collections.ts';
import type { AskForge } from '../../core/model/commits.ts';
import { UsageError } from '../../core/model/fault.ts';
import type { JournalEvent } from '../../core/model/journal.ts';
import { applicationKey } from '../../core/model/watch-id.ts';
import { OPERATOR, type WatchStatus } from '../../core/model/watch-status.ts';
import { excerpt } from '../../core/model/words.ts';
import { changesOf, type Changes, type StatusStep } from '../../core/status/changes.ts';
import { waitingChange } from '../../core/status/commit-standings.ts';
import { concernsWatch } from '../../core/status/history.ts';
import type { StoreContext } from '../context.ts';
import { readJournal } from './journal.ts';

/** `tagwire changes`: what the waiting version changes, or else what the last update changed. */

async function lastUpdate(context: StoreContext, watch: WatchStatus): Promise<StatusStep | undefined> {
  const accepts = (event: JournalEvent): boolean =>
    (event.event === 'updated' || event.event === 'rolled-back' || event.event === 'changed-by-others') &&
    concernsWatch(event, watch);
  const { events } = await readJournal(context, {
    viewer: OPERATOR,
    applications: [watch.application],
    accepts,
    limit: 1,
  });
  const { status } = events[0] ?? {};
  const { from, to } = status?.update ?? {};
  // The event may be older than `sources`.
  return (
    status &&
    to && {
      status: {
        ...status,
        builds: watch.builds && [...(status.builds?.filter(({ build }) => build) ?? []), ...watch.builds],
      },
      from,
      to,
    }
  );
}

const ORDER: Changes['update'][] = ['waiting', 'written', 'none'];

/** One approval covers them all, so the other members that move with it are shown too. */
export function otherMembers(own: readonly WatchStatus[]): OneApplication[] {
  const others = own.flatMap(({ instance, application, release }) =>
    (release?.state === 'waiting' ? release.members : [])
      .filter((member) => member.state === 'due' && member.application !== application)
      .map((member) => ({ instance, application: member.application })),
  );
  return [...groupBy(others, applicationKey).values()].map(([first]) => first);
}

/** For the watches of one Application, those that wait first. Fails with `UsageError` on an alias that it lacks. */
export async function findChanges(
  context: StoreContext,
  statuses: readonly WatchStatus[],
  alias: string | undefined,
  ask: AskForge,
): Promise<Changes[]> {
  const named = statuses.filter((status) => status.alias !== null && (!alias || status.alias === alias));
  if (named.length === 0) {
    const aliases = statuses.flatMap((status) => status.alias ?? []);
    throw new UsageError(
      aliases.length > 0
        ? `${statuses[0]?.application} has no alias "${excerpt(alias ?? '')}". It has ${aliases.join(', ')}.`
        : (statuses[0]?.fault?.message ??
            'That Application is not watched. Give it the annotation tagwire/image-list or tagwire/chart-list.'),
    );
  }
  const all = named.map(async (status) => {
    const waiting = waitingChange(status);
    const change = waiting ? { status, ...waiting } : await lastUpdate(context, status);
    return changesOf(status, waiting ? 'waiting' : change ? 'written' : 'none', change, ask);
  });
  return (await Promise.all(all)).sort((a, b) => ORDER.indexOf(a.update) - ORDER.indexOf(b.update));
}

export function waitingChanges(statuses: readonly WatchStatus[], ask: AskForge): Promise<Changes[]> {
  const waiting = statuses.flatMap((status) => {
    const change = waitingChange(status);
    return change ? [changesOf(status, 'waiting', { status, ...change }, ask)] : [];
  });
  return Promise.all(waiting);
}
