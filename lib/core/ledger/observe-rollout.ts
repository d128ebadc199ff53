import type { Judgement } from '../live/judgement.ts';
import { toSecond } from '../live/versions.ts';
import { formatVersion, type Version } from '../model/image.ts';
import type { Live, RolloutStatus } from '../model/live.ts';
import type { OwnWrite, RolloutFailure, VersionRecord, WatchRecord } from '../model/record.ts';
import { lastVerdict, withWorkloadsSeen } from './last-reading.ts';
import { versionsDeployed, type Observation } from './observe-target.ts';
import { isCompared, judgeCurrent, statusSeen } from './rollout-facts.ts';
import { failedRunOf, underVerifications, verificationStatuses, withVerifications } from './verifications.ts';
import {
  amendEntry,
  currentEntry,
  isFailureOfVersion,
  isRollback,
  moveEntry,
  proposedEntry,
} from './versions.ts';

/** Enters in a record what has become of the version in its target. */

export function liveOf({ state, since, detail, workloads }: Judgement, running: readonly Version[]): Live {
  const sentence = detail.charAt(0).toUpperCase() + detail.slice(1);
  return { state, versions: running.map(formatVersion), since, detail: sentence, workloads };
}

export function liveSeen(record: WatchRecord, seen: Observation): Live {
  const entry = currentEntry(record);
  const [judged, { running }] = [
    underVerifications(judgeCurrent(record, seen), entry),
    statusSeen(record, seen),
  ];
  // Pods that pull from a mirror have the image under another name.
  const isMirrored = running.length === 0 && judged.workloads?.some(({ ready }) => ready > 0);
  return {
    ...liveOf(judged, isMirrored ? versionsDeployed(seen) : running),
    verifications: verificationStatuses(entry, seen.subject.watch.rollout),
  };
}

/** Whether the Application has failed in this way since before the write. */
function isOlderTrouble(
  entry: VersionRecord,
  { failure, workloads }: Judgement,
  status: RolloutStatus,
): boolean {
  const { write, firstHealthyAt, at } = entry;
  if (firstHealthyAt !== undefined) return false;
  if (write?.failingBefore)
    return !(write.wasOnlySyncFailing && workloads?.length && failure?.cause !== 'sync');
  // A rollout that fails changes the Application's health on its way, unless another resource is Degraded all along.
  const isByApplication = !!status.hasWorkloads && !workloads && failure?.cause === 'degraded';
  return isByApplication && (status.healthSince ?? Infinity) < toSecond(at);
}

/** Once a version has been healthy, whatever Argo CD synced between then and the failure is the likelier cause. */
function isBlamed(entry: VersionRecord, judged: Judgement, status: RolloutStatus): boolean {
  const { cause, at = 0 } = judged.failure ?? {};
  if (!entry.write || isRollback(entry) || cause === 'missing' || isOlderTrouble(entry, judged, status))
    return false;
  if (cause === 'verification' && failedRunOf(entry)?.isLate) return false;
  const { operation } = status.comparison ?? {};
  if (!operation || operation.isPartial || entry.firstHealthyAt === undefined) return true;
  return operation.startedAt <= entry.firstHealthyAt || operation.startedAt > at;
}

function failureAfter(
  entry: VersionRecord,
  judged: Judgement,
  status: RolloutStatus,
): RolloutFailure | undefined {
  const { state, failure, detail } = judged;
  const known =
    isFailureOfVersion(entry.failure) || entry.failure?.detail === detail ? entry.failure : undefined;
  if (state === 'healthy' || !failure)
    return state !== 'healthy' && isFailureOfVersion(known) ? known : undefined;
  return failure.cause === known?.cause
    ? known
    : { ...failure, detail, blamed: isBlamed(entry, judged, status) };
}

/** Whether the Application is failing for a reason other than an update of ours. */
export function isFailingByItself(record: WatchRecord, { health, comparison }: RolloutStatus): boolean {
  const entry = currentEntry(record);
  const { failure, write, crashingSince, firstHealthyAt } = entry ?? {};
  if (failure && isFailureOfVersion(failure))
    return !failure.blamed && !['no-effect', 'missing'].includes(failure.cause);
  // The health of a version that we have only just written is still that of the one before it.
  if (write && entry?.state === 'written' && firstHealthyAt === undefined && comparison)
    return write.failingBefore;
  const { operation, error } = comparison ?? {};
  const isUnwell = lastVerdict(record) ? !!crashingSince && !write : health === 'Degraded';
  const hasSyncFailed = operation?.phase === 'failed' && operation.isLatest && !operation.isInterrupted;
  return isUnwell || hasSyncFailed || !!error?.isOfRendering;
}

/** What a write notes of the trouble that it finds. */
export function troubleBefore(
  record: WatchRecord,
  status: RolloutStatus,
): Pick<OwnWrite, 'failingBefore' | 'wasOnlySyncFailing'> {
  const [failingBefore, { failure, crashingSince } = {}] = [
    isFailingByItself(record, status),
    currentEntry(record),
  ];
  const havePodsFailed =
    !!crashingSince ||
    (status.health === 'Degraded' && !lastVerdict(record)) ||
    (!!failure && !['sync', 'render'].includes(failure.cause));
  return { failingBefore, wasOnlySyncFailing: (failingBefore && !havePodsFailed) || undefined };
}

/** A merge is only seen afterwards, so the state of the Application is noted while its version waits. */
function noteStateBeforeMerge(record: WatchRecord, status: RolloutStatus): WatchRecord {
  const entry = proposedEntry(record);
  if (!entry?.write) return record;
  return amendEntry(record, entry, {
    write: { ...entry.write, ...troubleBefore(record, status) },
  });
}

function applyJudgement(
  record: WatchRecord,
  entry: VersionRecord,
  seen: Observation,
  judged: Judgement,
): WatchRecord {
  const { status, readAt } = seen.subject;
  const failure = failureAfter(entry, judged, status);
  const [isHealthy, isFailed] = [judged.state === 'healthy', isFailureOfVersion(failure)];
  const isBroken = !isHealthy && (isFailed || !!judged.isBreak || status.health === 'Unknown');
  const afterBreak = isBroken && entry.state === 'healthy' ? 'written' : entry.state;
  return moveEntry(record, entry, isHealthy ? 'healthy' : isFailed ? 'failed' : afterBreak, {
    compared: (!!status.comparison && isCompared(entry, seen)) || undefined,
    appliedAt: entry.appliedAt ?? judged.appliedAt,
    firstHealthyAt: entry.firstHealthyAt ?? judged.since,
    healthySince: isBroken ? undefined : (judged.since ?? entry.healthySince),
    unwellSince: isHealthy
      ? undefined
      : (entry.unwellSince ?? (isBroken && entry.healthySince ? readAt : undefined)),
    crashingSince: judged.crashingSince,
    ranDigests: judged.ranDigests ?? entry.ranDigests,
    failure,
  });
}

/** Health starts the verifications, and what those find may in turn fail the version. */
function judgeAndVerify(record: WatchRecord, seen: Observation, judged: Judgement): WatchRecord {
  function apply(one: WatchRecord): WatchRecord {
    const entry = currentEntry(one);
    return entry ? applyJudgement(one, entry, seen, underVerifications(judged, entry)) : one;
  }
  const applied = apply(record);
  const verified = withVerifications(applied, seen);
  return verified === applied ? applied : apply(verified);
}

/** Enters what has become of the current version. A reading older than the last one that counted changes nothing. */
export function observeRollout(record: WatchRecord, seen: Observation): WatchRecord {
  const entry = currentEntry(record);
  const { readAt, status } = seen.subject;
  const knownAt = Math.max(entry?.judgedAt ?? 0, entry?.at ?? 0);
  if (readAt < knownAt && knownAt <= seen.now) return record;
  const judged = judgeCurrent(record, seen);
  const observed = withWorkloadsSeen(judgeAndVerify(record, seen, judged), seen, judged);
  return noteStateBeforeMerge(
    entry && observed !== record ? amendEntry(observed, entry, { judgedAt: readAt }) : observed,
    status,
  );
}

/** A version that is replaced seconds after it turned Healthy is still one to go back to. */
export function keepAsRollbackTarget(record: WatchRecord, seen: Observation): WatchRecord {
  const entry = currentEntry(record);
  if (!entry || !judgeCurrent(record, seen).isSettling) return record;
  return amendEntry(record, entry, { firstHealthyAt: entry.firstHealthyAt ?? seen.now });
}
