import { isUnwanted } from '../../core/decision/rollback.ts';
import { observeRollout } from '../../core/ledger/observe-rollout.ts';
import { hasVerificationNews } from '../../core/ledger/verifications.ts';
import { currentEntry, setsVersion } from '../../core/ledger/versions.ts';
import { batchAsCompleted } from '../../core/model/batches.ts';
import { blocksOn } from '../../core/model/block.ts';
import { fingerprint, groupBy, remember } from '../../core/model/collections.ts';
import { MINUTE, SECOND } from '../../core/model/duration.ts';
import type { DueMessage, Trace } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { Subject } from '../../core/model/subject.ts';
import { watchKey, type WatchId } from '../../core/model/watch-id.ts';
import { isWholeStatus, type WatchStatus } from '../../core/model/watch-status.ts';
import { stayOf } from '../../core/promotion/stay.ts';
import { recordEvents } from '../../core/status/events.ts';
import { needsDecision } from '../../core/status/next-check.ts';
import { versionInTarget } from '../../core/status/outcome.ts';
import { applicationOf } from '../../core/watches/upstream-match.ts';
import {
  beginCheck,
  watchIdOf,
  watchKeyOf,
  withFault,
  type WatchCheck,
} from '../../core/watches/watch-check.ts';
import { commit } from '../commit/commit.ts';
import { wakeChannels } from '../commit/outbox.ts';
import { refreshApplications, refreshSetsAgain } from '../commit/refresh.ts';
import { rolloutStatusOfCheck } from '../../core/reports/report.ts';
import { ledgerChangeOf, measurementsOf, type WatchChange } from '../commit/reports.ts';
import { requeue, requeueApplications } from '../commit/requeue.ts';
import type { Context } from '../context.ts';
import { Evaluator } from '../decide/evaluator.ts';
import { inspectByName, type InspectedWatch, type Inspection } from '../read/inspect.ts';
import { assumedReading, Observer, verify, withRecord } from '../read/observe.ts';
import { loadRecords } from '../read/records.ts';
import type { RecordChange } from '../../core/model/record.ts';
import { STATUSES } from '../store/partitions.ts';

/**
 * Takes the looks that `requeue` has asked for. Most read only the Application or its upstreams. A watch gets a whole
 * check, which asks the registry, only when a wait has ended or something has gone wrong.
 */

// Argo CD compares again by itself after a sync. If it has not by then, it is asked to.
const STALE_AFTER_MS = 5 * SECOND;
// How long an ApplicationSet is asked again to read a commit. After that its own polling finds it.
const ASKED_AGAIN_FOR_MS = MINUTE;

const watchNamed = ({ watches }: Inspection, { alias }: WatchId): InspectedWatch | undefined =>
  watches.find(({ subject }) => subject.watch.alias === alias);

/** Those whose upstreams say something new. The watches to which they said the same are asked about through the first. */
async function withChangedUpstreams(
  context: Context,
  instance: Instance,
  statuses: readonly WatchStatus[],
  trace: Trace,
): Promise<WatchStatus[]> {
  const { upstreams } = new Evaluator(context);
  const groups = [...groupBy(statuses, ({ basis }) => basis?.upstreamsId)].map(async ([known, alike]) => {
    if (!known) return [];
    const [first] = alike;
    const subject = watchNamed(await inspectByName(context, instance, first.application), first)?.subject;
    const current = [versionInTarget(first) ?? []].flat();
    const found =
      subject &&
      (await upstreams.factsFor(beginCheck(instance, subject, trace), current).catch(() => undefined));
    return fingerprint(found?.facts) === known ? [] : alike;
  });
  const changed = (await Promise.all(groups)).flat();
  await requeueApplications(context, upstreams.outdated.map(applicationOf));
  return changed;
}

/** Takes a git target to be as the ledger has it, so that nothing but the Application is read. */
async function observeLive(observer: Observer, check: WatchCheck): Promise<WatchCheck> {
  const observation = await observer.observationOf(check, { reading: assumedReading(check) });
  return withRecord({ ...check, observation }, observeRollout(check.stored, observation));
}

/** A failure, its end, the end of a verification, a stay that ends sooner and a change of the target are for a whole check, which reads the target and may write. */
function needsWholeCheck(check: WatchCheck): boolean {
  const { stored, record, where, app, watch } = check;
  const [before, after] = [currentEntry(stored), currentEntry(record)];
  const isUndone =
    where.kind === 'spec' && !!before && !setsVersion(assumedReading(check).versions, before.version);
  // A template that has lost the version may mean that git has.
  const hasLeft = !!before?.healthySince && check.live?.state === 'pending';
  // An order may have come while the version was being written.
  const isOrderedAway =
    !!after && isUnwanted(record, blocksOn(check.blocks ?? [], watchIdOf(check)), after.version);
  const isStayShorter =
    (stayOf(record, watch.rollout)?.until ?? 0) < (stayOf(stored, watch.rollout)?.until ?? 0);
  return (
    isUndone ||
    isStayShorter ||
    hasLeft ||
    isOrderedAway ||
    stored.uid !== app.uid ||
    (!!after && hasVerificationNews({ before, after })) ||
    before?.failure?.cause !== after?.failure?.cause
  );
}

function hasStaleHealth({ status: { comparison } }: Subject, now: number): boolean {
  const syncedAt = comparison?.operation?.finishedAt ?? 0;
  return !!comparison && comparison.reconciledAt < syncedAt && now - syncedAt > STALE_AFTER_MS;
}

/** The version was written a while ago, and Argo CD still finds nothing to sync. */
function isCommitUnseen({ record, live, status }: WatchCheck, now: number): boolean {
  const age = now - (currentEntry(record)?.at ?? 0);
  const isIdle = live?.state === 'pending' && !!status.comparison?.isSynced;
  return isIdle && age > STALE_AFTER_MS && age < ASKED_AGAIN_FOR_MS;
}

function progressOf(check: WatchCheck): WatchChange {
  const { stored, record, observation, trace } = check;
  const status = rolloutStatusOfCheck(check);
  const change: RecordChange = (fresh) => (observation ? observeRollout(fresh, observation) : fresh);
  return {
    events: recordEvents(status, stored, record),
    ledger: stored === record ? undefined : ledgerChangeOf(check, change),
    report: { status, trace },
  };
}

/** Stores what has become of these rollouts. Gives the watches that need a whole check. */
async function followRollouts(
  context: Context,
  watches: readonly InspectedWatch[],
  trace: Trace,
): Promise<WatchCheck[]> {
  const observer = new Observer(context);
  const loaded = await loadRecords(
    context,
    watches.map(({ instance, subject }) => beginCheck(instance, subject, trace)),
  );
  const needed = new Set<string>();
  const unseen = new Set<string>();
  const tasks = loaded.map((check) =>
    observeLive(observer, check)
      .then((observed) => verify(context, observed))
      .catch((error: unknown) => withFault(check, error)),
  );
  // As they come, so that a cluster which is down delays no other.
  for await (const checks of batchAsCompleted(tasks, context.pace.checks)) {
    for (const check of checks) {
      if (check.fault || needsWholeCheck(check)) needed.add(check.id);
      if (isCommitUnseen(check, trace.at)) unseen.add(check.id);
    }
    const { hasNotices } = await commit(
      context,
      checks.flatMap((check) => (needed.has(check.id) ? measurementsOf(check) : progressOf(check))),
    );
    if (hasNotices) await wakeChannels(context);
  }
  await refreshSetsAgain(
    context,
    watches.filter(({ instance, subject }) => unseen.has(watchKeyOf(instance, subject))),
  );
  await refreshApplications(
    context,
    watches.filter(({ subject }) => hasStaleHealth(subject, trace.at)),
  );
  return loaded.filter(({ id }) => needed.has(id));
}

/** Gives the watches that need a whole check. All others are requeued here. */
export async function takeDue(
  context: Context,
  instance: Instance,
  messages: readonly DueMessage[],
): Promise<WatchCheck[]> {
  const named = messages.flatMap(({ watches }) => watches).filter(({ alias }) => alias !== null);
  if (named.length === 0) return [];
  const now = context.clock.now();
  const trace: Trace = { id: messages[0]?.id ?? '', at: now, attempt: 0, origin: 'sweep' };
  const stored = await context.store.get(
    STATUSES,
    named.map((watch) => watchKey({ ...watch, instance: instance.name })),
  );
  const statuses = [...stored.values()].filter(isWholeStatus);

  const toDecide = new Set(statuses.filter((status) => needsDecision(status, now)));
  for (const status of await withChangedUpstreams(
    context,
    instance,
    statuses.filter((one) => !toDecide.has(one)),
    trace,
  ))
    toDecide.add(status);

  const inspections = new Map<string, Promise<Inspection>>();
  const [deciding, following, unread]: [WatchCheck[], InspectedWatch[], WatchStatus[]] = [[], [], []];
  await Promise.all(
    statuses.map(async (status) => {
      if (!toDecide.has(status) && !status.rollout.followed && !status.rollout.verifyAt)
        return unread.push(status);
      const inspection = await remember(inspections, status.application, () =>
        inspectByName(context, instance, status.application),
      );
      const watch = watchNamed(inspection, status);
      // A watch that is gone, or whose settings are broken, is left to pushes and sweeps.
      if (!watch) return inspection.refused.some(({ fault }) => fault.retryable) && unread.push(status);
      return toDecide.has(status)
        ? deciding.push(beginCheck(instance, watch.subject, trace))
        : following.push(watch);
    }),
  );
  // A rollback that this leads to is tried as hard as a push.
  const [failing] = await Promise.all([
    followRollouts(context, following, { ...trace, origin: 'push' }),
    requeue(context, unread),
  ]);
  return [...deciding, ...failing];
}
