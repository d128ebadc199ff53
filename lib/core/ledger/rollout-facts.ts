import { nothingRuns } from '../live/by-application.ts';
import { templateVersions } from '../live/by-workloads.ts';
import { judgeRollout } from '../live/judge.ts';
import { pending, progressing, type Judgement, type RolloutFacts } from '../live/judgement.ts';
import { followsWrite, runsVersion, toSecond } from '../live/versions.ts';
import { keyOf } from '../model/application.ts';
import { unique } from '../model/collections.ts';
import { SECOND } from '../model/duration.ts';
import type { RolloutStatus, SyncOperation } from '../model/live.ts';
import type { VersionRecord, WatchRecord } from '../model/record.ts';
import type { WorkloadsRead } from '../model/workload.ts';
import { lastVerdict } from './last-reading.ts';
import { versionsDeployed, type Observation } from './observe-target.ts';
import { currentEntry, isRollback, setsVersion } from './versions.ts';

/** Joins what one read found with what the record knows, for `judgeRollout`. */

// Argo CD may start a sync of what it had just before a write, but not much later.
const SYNC_RACE_MS = { spec: 2 * SECOND, git: 30 * SECOND };

const hasCommit = (
  { commit }: VersionRecord,
  { head, revisionsWithCommit = [] }: Observation,
  revision: string | undefined,
): boolean => !!revision && [commit, head, ...revisionsWithCommit].includes(revision);

/** Whether Argo CD's last comparison had the version. On a busy branch its revision moves past our commit. */
export function isCompared(entry: VersionRecord, seen: Observation): boolean {
  const { where, status } = seen.subject;
  const { coversSpec, revision, specVersions, mayBypassSpec, operation } = status.comparison ?? {};
  // Until it is applied, Argo CD may go back to an older commit, from its cache of the branch's head.
  if (entry.compared && (where.kind === 'spec' || entry.appliedAt !== undefined)) return true;
  if (where.kind === 'spec') return !!coversSpec;
  if (specVersions && coversSpec && setsVersion(specVersions, entry.version)) return true;
  if (specVersions && !mayBypassSpec) return false;
  if (hasCommit(entry, seen, revision)) return true;
  // After a rollback the pods of that version may never have left, so they prove it only with a later sync.
  const syncedSince = !entry.write || followsWrite(entry, operation?.startedAt ?? 0);
  return syncedSince && runsVersion(status.running, entry.version);
}

/** Whether a sync had the version. It keeps its own revision while later commits move the comparison on. */
function carries(operation: SyncOperation, entry: VersionRecord, seen: Observation): boolean {
  const { phase, startedAt, revision, isLatest } = operation;
  if (isLatest || (entry.failure?.cause === 'sync' && startedAt <= entry.failure.at)) return true;
  if (!entry.write) return startedAt >= toSecond(entry.at);
  if (!followsWrite(entry, startedAt)) return false;
  if (phase !== 'failed') return true;
  // Once the version is deployed, every sync has it. The pods of a rollback may never have left, though.
  if (
    operation === seen.subject.status.comparison?.operation &&
    !isRollback(entry) &&
    runsVersion(versionsDeployed(seen), entry.version)
  )
    return true;
  const { kind } = seen.subject.where;
  const isByRevision = kind === 'git' && !!revision && !!seen.subject.status.comparison?.revision;
  return isByRevision
    ? hasCommit(entry, seen, revision)
    : startedAt - entry.at >= SYNC_RACE_MS[kind] || (kind === 'spec' && !!operation.coversSpec);
}

/** Whether the last sync may have taken the place of one that had the version and failed. */
export function needsEarlierSyncs(
  entry: VersionRecord,
  { hasWorkloads, comparison }: RolloutStatus,
): boolean {
  const { operation } = comparison ?? {};
  if (!hasWorkloads || !operation || entry.firstHealthyAt !== undefined || entry.failure) return false;
  const isUndecided = operation.phase === 'running' || operation.isPartial;
  return isUndecided && !!entry.write && operation.startedAt - entry.at >= SECOND;
}

/** The commits of which only git can tell whether they have ours. */
export function revisionsInDoubt(entry: VersionRecord, seen: Observation): string[] {
  const { revision, operation } = seen.subject.status.comparison ?? {};
  const failed = [operation ?? [], seen.failedSyncs ?? []]
    .flat()
    .filter(
      ({ phase, isLatest, startedAt }) => phase === 'failed' && !isLatest && followsWrite(entry, startedAt),
    );
  const revisions = [
    isCompared(entry, seen) ? undefined : revision,
    ...(entry.state === 'written' ? failed.map((one) => one.revision) : []),
  ];
  return unique(revisions).filter(
    (one): one is string =>
      /^[\da-f]{40}$/.test(one ?? '') && one !== entry.write?.revisionBefore && !hasCommit(entry, seen, one),
  );
}

export function withWorkloads(seen: Observation, workloads: WorkloadsRead): Observation {
  return {
    ...seen,
    workloads,
    inTemplates: 'readAt' in workloads ? templateVersions(workloads, seen.versionsIn) : seen.inTemplates,
  };
}

/** No status names a chart that is set in git. Its version runs once Argo CD has applied a commit that has it. */
export function statusSeen(record: WatchRecord, seen: Observation): RolloutStatus {
  const { status } = seen.subject;
  const { comparison } = status;
  if (status.shownBy !== 'commit' || !comparison) return status;
  const entry = currentEntry(record);
  const wasApplied = ({ firstHealthyAt, failure }: VersionRecord): boolean =>
    firstHealthyAt !== undefined || failure?.cause === 'degraded';
  const { operation } = comparison;
  const hasSynced = !!entry && operation?.phase === 'succeeded' && carries(operation, entry, seen);
  const isSynced = entry && (comparison.isSynced || hasSynced) && isCompared(entry, seen);
  const running = isSynced ? entry : record.versions.findLast(wasApplied);
  return { ...status, running: running ? [running.version] : [] };
}

function factsOf(record: WatchRecord, entry: VersionRecord, seen: Observation): RolloutFacts {
  const { subject, workloads, failedSyncs = [] } = seen;
  const { operation } = subject.status.comparison ?? {};
  return {
    application: keyOf(subject.app),
    entry,
    status: statusSeen(record, seen),
    isCompared: isCompared(entry, seen),
    sync: operation && carries(operation, entry, seen) ? operation : undefined,
    failedSync: failedSyncs.findLast((one) => !one.isInterrupted && carries(one, entry, seen)),
    workloads: workloads && 'readAt' in workloads ? workloads : undefined,
    versionsIn: seen.versionsIn,
    deadlineMs: subject.watch.rollout.deadlineMs,
    // A reading says nothing of the time after it, however late it is judged.
    now: subject.readAt,
  };
}

export function judgeCurrent(record: WatchRecord, seen: Observation): Judgement {
  const [entry, verdict, { workloads: read }] = [currentEntry(record), lastVerdict(record), seen];
  if (!entry) {
    const { status } = seen.subject;
    return status.running.length === 0
      ? nothingRuns(status)
      : progressing('The target sets no version, and the pods are changing');
  }
  const unread = read && 'unreadable' in read ? read : undefined;
  if (verdict && !read) {
    const { cause, at = 0 } = entry.failure ?? {};
    return {
      ...verdict,
      since: entry.healthySince,
      crashingSince: entry.crashingSince,
      failure: cause && { cause, at },
    };
  }
  if (verdict && unread?.isPassing)
    return {
      ...pending(`Its workloads cannot be read just now: ${unread.unreadable}`),
      workloads: verdict.workloads,
      isOpen: true,
      isBreak: true,
    };
  const judged = judgeRollout(factsOf(record, entry, seen), verdict?.workloads);
  const why = read ? unread?.unreadable : record.seen?.unreadable;
  return why && judged.state !== 'pending'
    ? {
        ...judged,
        detail: `${judged.detail}. That goes by the Application alone, and "tagwire doctor" tells why`,
      }
    : judged;
}
