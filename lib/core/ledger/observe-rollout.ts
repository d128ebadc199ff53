import { followsWrite, judgeRollout, nothingRuns, runsVersion, type Judgement } from '../live/judge.ts';
import { formatVersion } from '../model/image.ts';
import type { Live, RolloutStatus } from '../model/live.ts';
import type { RolloutFailure, VersionRecord, WatchRecord } from '../model/record.ts';
import type { Observation } from './observe-target.ts';
import { amendEntry, currentEntry, isRollback, moveEntry, proposedEntry, setsVersion } from './versions.ts';

/** Whether Argo CD's last comparison had the version. On a busy branch its revision moves past our commit. */
export function isCompared(entry: VersionRecord, seen: Observation): boolean {
  const { where, status } = seen.subject;
  const { coversSpec, revision, specVersions, mayBypassSpec, operation } = status.comparison ?? {};
  if (entry.compared) return true;
  if (where.kind === 'spec') return !!coversSpec;
  if (specVersions && coversSpec && setsVersion(specVersions, entry.version)) return true;
  if (specVersions && !mayBypassSpec) return false;
  if (revision && (revision === entry.commit || revision === seen.head || seen.revisionHasCommit))
    return true;
  // After a rollback the pods of that version may never have left, so they prove it only with a later sync.
  const syncedSince = !entry.write || followsWrite(entry, operation?.startedAt ?? 0);
  return syncedSince && runsVersion(status.running, entry.version);
}

/** No status names a chart that is set in git. Its version runs once Argo CD has applied a commit that has it. */
export function statusSeen(record: WatchRecord, seen: Observation): RolloutStatus {
  const { status } = seen.subject;
  const { comparison } = status;
  if (status.shownBy !== 'commit' || !comparison) return status;
  const entry = currentEntry(record);
  const wasApplied = ({ firstHealthyAt, failure }: VersionRecord): boolean =>
    firstHealthyAt !== undefined || failure?.cause === 'degraded';
  const isSynced = entry && comparison.isSynced && isCompared(entry, seen);
  const running = isSynced ? entry : record.versions.findLast(wasApplied);
  return { ...status, running: running ? [running.version] : [] };
}

export function judgeCurrent(record: WatchRecord, seen: Observation): Judgement {
  const entry = currentEntry(record);
  // A reading says nothing of the time after it, however late it is judged.
  const [{ watch, readAt }, status] = [seen.subject, statusSeen(record, seen)];
  if (!entry) {
    if (status.running.length === 0) return nothingRuns(status);
    return { state: 'progressing', detail: 'The target sets no version, and the pods are changing' };
  }
  const { deadlineMs } = watch.rollout;
  return judgeRollout({ entry, status, isCompared: isCompared(entry, seen), deadlineMs, now: readAt });
}

export function liveOf({ state, since, detail }: Judgement, { running }: RolloutStatus): Live {
  const sentence = detail.charAt(0).toUpperCase() + detail.slice(1);
  return { state, versions: running.map(formatVersion), since, detail: sentence };
}

/** Once a version has been healthy, whatever Argo CD synced after that is the likelier cause. */
function isBlamed(entry: VersionRecord, { comparison }: RolloutStatus): boolean {
  if (!entry.write || entry.write.failingBefore || isRollback(entry)) return false;
  const { operation } = comparison ?? {};
  if (!operation || operation.isPartial || entry.firstHealthyAt === undefined) return true;
  return operation.startedAt <= entry.firstHealthyAt;
}

function failureAfter(
  entry: VersionRecord,
  judged: Judgement,
  status: RolloutStatus,
): RolloutFailure | undefined {
  if (judged.state === 'healthy') return undefined;
  const { failure, detail } = judged;
  if (!failure || failure.cause === entry.failure?.cause) return entry.failure;
  return { ...failure, detail, blamed: isBlamed(entry, status) };
}

/** Whether the Application is failing for a reason other than an update of ours. */
export function isFailingByItself(record: WatchRecord, { health, comparison }: RolloutStatus): boolean {
  const entry = currentEntry(record);
  if (entry?.failure) return !entry.failure.blamed && entry.failure.cause !== 'no-effect';
  // The health of a version that we have only just written is still that of the one before it.
  if (entry?.write && entry.state === 'written' && comparison) return entry.write.failingBefore;
  return health === 'Degraded' || (!!comparison?.error && !comparison.error.isOutage);
}

/** A merge is only seen afterwards, so the state of the Application is noted while its version waits. */
function noteStateBeforeMerge(record: WatchRecord, status: RolloutStatus): WatchRecord {
  const entry = proposedEntry(record);
  if (!entry?.write) return record;
  return amendEntry(record, entry, {
    write: { ...entry.write, failingBefore: isFailingByItself(record, status) },
  });
}

function stateAfter(
  judged: Judgement,
  failure: RolloutFailure | undefined,
  entry: VersionRecord,
): VersionRecord['state'] {
  if (judged.state === 'healthy') return 'healthy';
  return failure ? 'failed' : entry.state;
}

function applyJudgement(record: WatchRecord, entry: VersionRecord, seen: Observation): WatchRecord {
  const { status, readAt } = seen.subject;
  const judged = judgeCurrent(record, seen);
  const failure = failureAfter(entry, judged, status);
  const isBroken = !!failure || status.health === 'Unknown';
  const amended = moveEntry(record, entry, stateAfter(judged, failure, entry), {
    compared: (!!status.comparison && isCompared(entry, seen)) || undefined,
    appliedAt: entry.appliedAt ?? judged.appliedAt,
    firstHealthyAt: entry.firstHealthyAt ?? judged.since,
    healthySince: isBroken ? undefined : (judged.since ?? entry.healthySince),
    failure,
  });
  return amended === record ? record : amendEntry(amended, entry, { judgedAt: readAt });
}

/** Enters what has become of the current version. A reading older than the last one that counted changes nothing. */
export function observeRollout(record: WatchRecord, seen: Observation): WatchRecord {
  const entry = currentEntry(record);
  const { readAt, status } = seen.subject;
  const knownAt = Math.max(entry?.judgedAt ?? 0, entry?.at ?? 0);
  if (readAt < knownAt && knownAt <= seen.now) return record;
  return noteStateBeforeMerge(entry ? applyJudgement(record, entry, seen) : record, status);
}

/** A version that is replaced seconds after it turned Healthy is still one to go back to. */
export function keepAsRollbackTarget(record: WatchRecord, seen: Observation): WatchRecord {
  const entry = currentEntry(record);
  if (!entry || !judgeCurrent(record, seen).isSettling) return record;
  return amendEntry(record, entry, { firstHealthyAt: entry.firstHealthyAt ?? seen.now });
}
