import { FOLLOWED_FOR_MS, isInFlight } from '../../core/ledger/in-flight.ts';
import { observeRollout } from '../../core/ledger/observe-rollout.ts';
import { currentEntry, setsVersion } from '../../core/ledger/versions.ts';
import { keyOf } from '../../core/model/application.ts';
import { groupBy, unique } from '../../core/model/collections.ts';
import { SECOND } from '../../core/model/duration.ts';
import type { FollowMessage } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import { isRepeatedStep } from '../chains.ts';
import type { Context } from '../context.ts';
import { inspectByName, type Refused } from '../inspect.ts';
import { storeNews } from '../ledger/news.ts';
import { assumedReading, hasChanged, observedNews, Observer, withRecord } from '../ledger/observe.ts';
import { wakeChannels } from '../ledger/outbox.ts';
import { changeRecords, loadRecords, type RecordChange } from '../ledger/records.ts';
import { RESULTS } from '../partitions.ts';
import { hasNewVerdict, wakeDownstreams } from '../promotion/downstreams.ts';
import { refreshApplications } from '../refresh.ts';
import { redactLive } from '../reports.ts';
import { noteChangedResults } from '../result-cache.ts';
import { sameLive } from '../results.ts';
import { applicationKeyOf, beginCheck, watchIdOf, type Trace, type WatchCheck } from '../watch-check.ts';
import { continueChain, followMarkKey, isFollowed, writtenAt } from './schedule.ts';

// Argo CD compares again by itself after a sync. If it has not by then, it is asked to.
const STALE_AFTER_MS = 5 * SECOND;

/** Takes a git target to be as the ledger has it, so that nothing but the Application is read. */
async function observeLive(observer: Observer, check: WatchCheck): Promise<WatchCheck> {
  const observation = await observer.observationOf(check, { reading: assumedReading(check) });
  return withRecord({ ...check, observation }, observeRollout(check.stored, observation));
}

/** A failure, its end and a change of the target are for a whole check, which reads the target and may write. */
function needsWholeCheck(check: WatchCheck): boolean {
  const { stored, record, where, app } = check;
  const [before, after] = [currentEntry(stored), currentEntry(record)];
  const isUndone =
    where.kind === 'spec' && !!before && !setsVersion(assumedReading(check).versions, before.version);
  return isUndone || stored.uid !== app.uid || before?.failure?.cause !== after?.failure?.cause;
}

function hasStaleHealth({ status: { comparison } }: WatchCheck, now: number): boolean {
  const syncedAt = comparison?.operation?.finishedAt ?? 0;
  return !!comparison && comparison.reconciledAt < syncedAt && now - syncedAt > STALE_AFTER_MS;
}

async function storeProgress(context: Context, checks: readonly WatchCheck[]): Promise<void> {
  const news = observedNews(context, checks);
  await storeNews(context, news);
  const changes = checks
    .filter(hasChanged)
    .map(({ id, observation }): [string, RecordChange] => [
      id,
      (record) => (observation ? observeRollout(record, observation) : record),
    ]);
  await changeRecords(context, new Map(changes));
  const lives = new Map(checks.map(({ id, live }) => [id, live && redactLive(context.redactor, live)]));
  const changed = new Set<string>();
  await context.store.update(RESULTS, [...lives.keys()], (result, key) => {
    const live = lives.get(key);
    if (!result || !live || sameLive(result.live, live)) return undefined;
    changed.add(key);
    return { value: { ...result, live } };
  });
  await noteChangedResults(context, [...changed]);
  if (news.length > 0) await wakeChannels(context);
  await wakeDownstreams(context, checks.filter(hasNewVerdict).map(watchIdOf));
}

/** The watches that have a version of ours, but for Applications whose later write has a chain of its own. */
function ownRollouts(checks: readonly WatchCheck[], chainBeganAt: number): WatchCheck[] {
  const written = checks.filter(({ record }) => currentEntry(record)?.write);
  const takenOver = new Set(written.filter((check) => writtenAt(check) > chainBeganAt).map(applicationKeyOf));
  return written.filter((check) => !takenOver.has(applicationKeyOf(check)));
}

/** One that goes to a whole check stays in the chain until that has stored what became of it. */
function goesOn(check: WatchCheck, now: number): boolean {
  return (
    isFollowed(check, now) || (needsWholeCheck(check) && isInFlight(check.stored, check, undefined, now))
  );
}

const beganAt = (check: WatchCheck): number =>
  Math.max(writtenAt(check), currentEntry(check.record)?.appliedAt ?? 0);

/** An Application that could not be read stays in the chain. */
function queueNext(
  context: Context,
  message: FollowMessage,
  checks: readonly WatchCheck[],
  refused: readonly Refused[],
): Promise<void> {
  const now = context.clock.now();
  const going = checks.filter((check) => goesOn(check, now));
  const unread = now < message.at + FOLLOWED_FOR_MS ? refused.filter(({ fault }) => fault.retryable) : [];
  const applications = unique([...going, ...unread].map(({ app }) => keyOf(app)));
  return continueChain(context, { ...message, applications }, Math.max(message.at, ...going.map(beganAt)));
}

async function followOneStep(
  context: Context,
  instance: Instance,
  message: FollowMessage,
): Promise<WatchCheck[]> {
  if (await isRepeatedStep(context, followMarkKey(message), message)) return [];
  const inspections = await Promise.all(
    message.applications.map((key) => inspectByName(context, instance, key)),
  );
  const watches = inspections.flatMap((inspection) => inspection.watches);
  const trace: Trace = { id: message.id, at: context.clock.now(), attempt: 0, origin: 'push' };
  const loaded = await loadRecords(
    context,
    watches.map(({ subject }) => beginCheck(instance, subject, trace)),
  );
  const observer = new Observer(context);
  const checks = await Promise.all(
    ownRollouts(loaded, message.at).map((check) => observeLive(observer, check)),
  );
  await storeProgress(
    context,
    checks.filter((check) => !needsWholeCheck(check)),
  );

  const stale = new Set(
    checks.filter((check) => hasStaleHealth(check, trace.at)).map(({ app }) => keyOf(app)),
  );
  await refreshApplications(
    context,
    watches.filter(({ subject }) => stale.has(keyOf(subject.app))),
  );
  await queueNext(
    context,
    message,
    checks,
    inspections.flatMap(({ refused }) => refused),
  );

  const needed = new Set(checks.filter(needsWholeCheck).map(({ id }) => id));
  return loaded.filter(({ id }) => needed.has(id));
}

/**
 * One step of each chain: reads its Applications, and stores what has become of their rollouts.
 * Gives the watches that need a whole check.
 */
export async function follow(
  context: Context,
  instance: Instance,
  messages: readonly FollowMessage[],
): Promise<WatchCheck[]> {
  const chains = [...groupBy(messages, ({ chain }) => chain).values()];
  return (await Promise.all(chains.map(([message]) => followOneStep(context, instance, message)))).flat();
}
