import { groupBy } from '../../core/model/collections.ts';
import { backoffMs, SECOND } from '../../core/model/duration.ts';
import type { Pending } from '../../core/model/stored-work.ts';
import { watchKey } from '../../core/model/watch-id.ts';
import { watchIdOf } from '../../core/watches/watch-check.ts';
import { holdIncompleteMembers } from '../../core/writing/siblings.ts';
import { drainOutbox, wakeChannels } from '../commit/outbox.ts';
import { refreshAfterCommit } from '../commit/refresh.ts';
import { requeueApplications } from '../commit/requeue.ts';
import { allChannels } from '../commit/sources/channels.ts';
import { reportToImageUpdaters } from '../commit/updater-status.ts';
import { bestEffort, timeLeft, timeToMigrate, type Context } from '../context.ts';
import { channelLane } from '../lanes.ts';
import { migrate } from '../migrate/migrate.ts';
import { pendingIn } from '../store/partitions.ts';
import { listPending, removePending, watchesIn, type PendingWork } from '../store/pending.ts';
import { cacheTargets } from './branch-after.ts';
import { decideUpdates } from './decide.ts';
import { holdIncompleteGroups } from '../../core/writing/groups.ts';
import { handOver, isStalled } from './hand-over.ts';
import { storeIntents } from './intents.ts';
import { load } from './load.ts';
import { failReadOnlyCoOwners } from './permissions.ts';
import { isDeclinedRollback } from '../../core/writing/after-write.ts';
import { record } from './record.ts';
import { Round } from './round.ts';
import { resolveSharedValues } from '../../core/writing/shared-values.ts';
import type { WriteResult } from '../../core/writing/update.ts';
import { awaitGuardedReaders } from './guarded-readers.ts';
import { gitWriter } from './writers/git.ts';
import { patchWriter } from './writers/patch.ts';
import { previewWriter } from './writers/preview.ts';
import type { Writer } from './writers/writer.ts';

const WATCHES_PER_ROUND = 1000;
const RACES = 20;
// With less time left than this, or than the last round took, a new invocation takes the next round.
const ROUND_MS = 15 * SECOND;

function writerOf({ context, branch }: Round): Writer {
  if (context.config.dryRun) return previewWriter;
  return branch === undefined ? patchWriter : gitWriter;
}

/** The write path. */
async function writeRound(
  round: Round,
  pending: readonly Pending[],
  mayDefer: boolean,
): Promise<WriteResult[]> {
  const { context } = round;
  const loaded = await load(round, pending);
  const decided = await awaitGuardedReaders(round, await decideUpdates(context, loaded));
  const shared = resolveSharedValues(await failReadOnlyCoOwners(context, decided));
  const agreed = holdIncompleteMembers(holdIncompleteGroups(shared), context.clock.now());
  const { intended, deferred } = context.config.dryRun
    ? { intended: agreed, deferred: [] }
    : await storeIntents(context, agreed);
  return [
    ...(await record(context, writerOf(round)(context, intended), mayDefer)),
    ...(await record(context, [deferred], mayDefer)),
  ];
}

function hasMovedBranch(result: WriteResult, { branch }: Round): boolean {
  const isMerge = result.status === 'written' && !!result.merge;
  return isMerge || (!!result.commit && result.commit.branch === branch);
}

/** What follows the writes without being part of them. */
async function followUp(round: Round, results: readonly WriteResult[]): Promise<void> {
  const { context } = round;
  const updates = results.map(({ update }) => update);
  const onBranch = results.filter((result) => hasMovedBranch(result, round)).map(({ update }) => update);
  await bestEffort(context, 'store what the branch contains', cacheTargets(round, results));
  await Promise.all([
    refreshAfterCommit(context, onBranch),

    wakeChannels(context),
    // What waited behind a rollback that was declined has its turn now.
    requeueApplications(
      context,
      results.filter(isDeclinedRollback).map(({ update }) => watchIdOf(update)),
    ),
    reportToImageUpdaters(context, updates),
  ]);
}

/** Writes as much as one round takes. Gives the number of watches that stay pending, having lost a race or a turn. */
async function takeRound(
  context: Context,
  lane: string,
  found: PendingWork,
  mayDefer: boolean,
): Promise<number> {
  const watches = [...groupBy(watchesIn(found), watchKey)].sort(([a], [b]) => (a < b ? -1 : 1));
  const taken = watches.slice(0, WATCHES_PER_ROUND).flatMap(([, entries]) => entries);
  const round = new Round(context, lane, taken[0]?.git?.branch);
  try {
    const results = await writeRound(round, taken, mayDefer);
    await followUp(round, results);
    const staying = new Set(
      results.filter(({ status }) => mayDefer && status === 'deferred').map(({ update }) => update.id),
    );
    const done = taken.filter((pending) => !staying.has(watchKey(pending)));
    await removePending(context.work, lane, found, new Set(done));
    return staying.size;
  } finally {
    round.close();
  }
}

/**
 * Writes what is pending in a lane. Work that lost a race makes another round, with all that has come meanwhile.
 * It retries its own faults, and fails only if the store or a queue does.
 */
export async function write(context: Context, lane: string): Promise<void> {
  const channel = allChannels(context).find((one) => channelLane(one) === lane);
  if (channel) return drainOutbox(context, channel);
  const [first] = await Promise.all([
    listPending(context.work, lane),
    migrate(context, timeToMigrate(context)),
  ]);
  if (first.damaged.length > 0) {
    context.log.warn('Dropped damaged pending work. The next sweep finds it again.', { lane });
    await context.work.delete(pendingIn(lane), first.damaged);
  }
  let [races, stayedBefore] = [0, Infinity];
  for (let pending = first; pending.size > 0;) {
    const began = context.clock.now();
    const stayed = await takeRound(context, lane, pending, races < RACES && !isStalled(first));
    // A round that got some of its work done lost no race, it only took turns.
    if (stayed >= stayedBefore) await context.clock.sleep(backoffMs(races++, 50, 2 * SECOND));
    stayedBefore = stayed || Infinity;
    // Work that has come meanwhile brings its own wake.
    if (stayed === 0 && watchesIn(pending).length <= WATCHES_PER_ROUND) return;
    pending = await listPending(context.work, lane);
    if (timeLeft(context) < Math.max(ROUND_MS, context.clock.now() - began))
      return handOver(context, lane, first, pending);
  }
}
