import { predatesRecord } from '../../core/ledger/observe-target.ts';
import { isWaiting } from '../../core/ledger/side-branch.ts';
import { hasReachedTarget, proposedEntry, transitionsBetween } from '../../core/ledger/versions.ts';
import { writesUnderWay } from '../../core/ledger/writes.ts';
import { batchAsCompleted } from '../../core/model/batches.ts';
import { groupBy } from '../../core/model/collections.ts';
import { Fault, type Verdict } from '../../core/model/fault.ts';
import { sameVersion } from '../../core/model/image.ts';
import type { Pending } from '../../core/model/stored-work.ts';
import { commit } from '../commit/commit.ts';
import { wakeChannels } from '../commit/outbox.ts';
import { reportOf } from '../../core/reports/report.ts';
import { findingsOf, measurementsOf } from '../commit/reports.ts';
import { inTime, type Context } from '../context.ts';
import { Evaluator } from '../decide/evaluator.ts';
import { watchesInTurn } from '../decide/turns.ts';
import { applicationLane } from '../lanes.ts';
import { assumedReading, Observer, verify } from '../read/observe.ts';
import { loadRecords } from '../read/records.ts';
import { createCacheReader, type GitState } from '../read/target-cache.ts';
import { addPending } from '../store/pending.ts';
import {
  mergeAwaitedSince,
  wantedVersion,
  watchIdOf,
  withFault,
  type WatchCheck,
} from '../../core/watches/watch-check.ts';
import { advanceReleases } from './releases/advance.ts';

/** A watch either goes to a lane, or is reported on now. */
interface Sorted {
  check: WatchCheck;
  lane?: { id: string; git?: Pending['git'] };
  /** What to report in place of its decision. */
  verdict?: Verdict;
}

/** Only a lane may enter that a write of ours came or went, since only its reads are never older than its writes. */
function needsFreshRead({ stored, record, observation, reading, live }: WatchCheck): boolean {
  // A write that is under way may yet land, and the lane takes this up after it.
  if (observation && writesUnderWay(stored, observation.now).length > 0) return true;
  // The chart may be readable by now, and show a better place.
  if (reading?.isGuess && live?.state === 'no-effect') return true;
  if (observation && predatesRecord(stored, observation)) return true;
  return transitionsBetween(stored, record).some(
    ({ before, after }) =>
      !!before?.write &&
      (hasReachedTarget(before) !== hasReachedTarget(after) || before.endedAt !== after.endedAt),
  );
}

/** A dry run asks no forge, so it tells what the last check of the pull request found. */
function isRecent({ config, pace, clock }: Context, check: WatchCheck, until: number): boolean {
  if (mergeAwaitedSince(check) === undefined) return clock.now() < until;
  return config.dryRun || (pace.requeues && clock.now() < until);
}

/** The verdict on what waits on a side branch, if that is still what the decision asks for. */
function standingVerdict(
  context: Context,
  check: WatchCheck,
  { cached, head }: GitState,
): Verdict | undefined {
  const [entry, trusted] = [proposedEntry(check.record), cached?.sideBranch];
  // A rollback must end as soon as its pull request is closed.
  const isTrusted =
    (!check.record.rollback || context.config.dryRun) &&
    !!trusted &&
    // One that waits for its merge keeps its commit when the base moves, and so its pace too.
    (trusted.head === head.commit || (context.pace.requeues && mergeAwaitedSince(check) !== undefined)) &&
    isRecent(context, check, trusted.until);
  return isTrusted && sameVersion(entry?.version, wantedVersion(check))
    ? entry?.proposal?.verdict
    : undefined;
}

class Triage {
  readonly #context: Context;
  readonly #evaluator: Evaluator;
  readonly #observer: Observer;
  readonly #gitStateOf: ReturnType<typeof createCacheReader>;

  constructor(context: Context, evaluator: Evaluator, batch: readonly WatchCheck[]) {
    this.#context = context;
    this.#evaluator = evaluator;
    this.#observer = new Observer(context);
    this.#gitStateOf = createCacheReader(context, batch);
  }

  async sort(check: WatchCheck): Promise<Sorted> {
    const { where } = check;
    if (check.fault) return { check };
    if (where.kind === 'git')
      return this.#sortGit(check, await this.#gitStateOf(check, where.url, where.branch));
    const lane = { id: applicationLane(check) };
    const observed = await this.#observer.observe(check, { reading: assumedReading(check) });
    if (needsFreshRead(observed)) return { check, lane };
    // A sweep reads the manifest here, or a tag that is passed over would wake the lane each time.
    const isPreliminary = check.trace.origin === 'push' || undefined;
    const decided = await this.#evaluator.evaluate({
      ...(await verify(this.#context, observed)),
      isPreliminary,
    });
    return { check: decided, lane: wantedVersion(decided) && lane };
  }

  async #sortGit(check: WatchCheck, state: GitState): Promise<Sorted> {
    const { head, cached } = state;
    const lane = { id: state.lane, git: { branch: head.branch, fingerprint: check.fingerprint } };
    if (cached?.unreadable)
      return { check: withFault(check, new Fault(cached.unreadable.reason, cached.unreadable.message)) };
    if (!cached?.reading) return this.#sortUnread(check, lane);
    const observed = await this.#observer.observe(check, { reading: cached.reading, head: head.commit });
    if (needsFreshRead(observed)) return { check, lane };
    const decided = await this.#evaluator.evaluate(await verify(this.#context, observed));
    if (!decided.decision) return { check: decided };
    const verdict = standingVerdict(this.#context, decided, state);
    if (verdict) return { check: decided, verdict };
    const isWithdrawn = proposedEntry(decided.record) && !isWaiting(decided.decision);
    return { check: decided, lane: wantedVersion(decided) || isWithdrawn ? lane : undefined };
  }

  /** Only `write` can tell. Asking the registry first keeps a slow one, or a long first scan, out of the lane. */
  async #sortUnread(check: WatchCheck, lane: Sorted['lane']): Promise<Sorted> {
    const assumed = await this.#observer.observe(check, { reading: assumedReading(check) });
    const hasIntent = check.record.versions.some(({ state }) => state === 'intended');
    const { fault } = await this.#evaluator.evaluate(assumed);
    return fault?.retryable && !hasIntent ? { check: withFault(check, fault) } : { check, lane };
  }
}

async function enqueueWrites({ work, queues }: Context, sorted: readonly Sorted[]): Promise<void> {
  const handed = sorted.flatMap(({ check, lane }) =>
    lane ? [{ lane: lane.id, pending: { ...watchIdOf(check), trace: check.trace, git: lane.git } }] : [],
  );
  const lanes = groupBy(handed, ({ lane }) => lane);
  await Promise.all(
    [...lanes].map(([lane, some]) =>
      addPending(
        work,
        lane,
        some.map(({ pending }) => pending),
      ),
    ),
  );
  if (lanes.size > 0) await queues.wake([...lanes.keys()]);
}

async function reportOn(context: Context, sorted: readonly Sorted[]): Promise<void> {
  const { hasNotices } = await commit(
    context,
    sorted.map(({ check, verdict }) => ({
      ...findingsOf(context, check),
      report: reportOf(check, verdict && { ...verdict, mergeAwaitedSince: mergeAwaitedSince(check) }),
    })),
  );
  if (hasNotices) await wakeChannels(context);
}

/** Marks the watches that may need a change as pending and wakes their lanes; reports on the others. */
export async function triage(
  context: Context,
  evaluator: Evaluator,
  batch: readonly WatchCheck[],
): Promise<void> {
  const checks = await loadRecords(context, batch);
  const sorter = new Triage(context, evaluator, checks);
  const inTurn = watchesInTurn();
  const tasks = checks.map((check) =>
    inTurn(check, () => inTime(context, () => sorter.sort(check))).catch((error: unknown): Sorted => ({
      check: withFault(check, error),
    })),
  );
  const members: WatchCheck[] = [];
  for await (const sorted of batchAsCompleted(tasks, context.pace.checks)) {
    members.push(...sorted.flatMap(({ check }) => (check.releaseKey ? check : [])));
    // `write` asks no Prometheus, so that none delays a lane.
    const measured = sorted.filter(({ lane }) => lane).flatMap(({ check }) => measurementsOf(check));
    if (measured.length > 0) await commit(context, measured);
    await enqueueWrites(context, sorted);
    await reportOn(
      context,
      sorted.filter(({ lane }) => !lane),
    );
  }
  await advanceReleases(context, members);
}
