import type { Judgement } from '../live/judgement.ts';
import { runsVersion } from '../live/versions.ts';
import { fingerprint } from '../model/collections.ts';
import type { RolloutStatus } from '../model/live.ts';
import type { VersionRecord, WatchRecord, WorkloadsSeen } from '../model/record.ts';
import type { Subject } from '../model/subject.ts';
import type { Observation } from './observe-target.ts';
import { rollbackPeriodEnd } from './rollback.ts';
import { currentEntry, isRollback } from './versions.ts';

/** Workloads are read only while they can tell something new. In between, the record has what they showed. */

/** Changes whenever the Application's status shows that something has happened to its workloads. */
function markOf({ health, healthSince, running, comparison }: RolloutStatus): string {
  const { isSynced, operation, error } = comparison ?? {};
  return fingerprint(
    health,
    healthSince,
    running,
    isSynced,
    operation?.startedAt,
    operation?.phase,
    !!error,
  ).slice(0, 12);
}

/** What the last reading showed of the version in the target, if it was of that one. */
export function lastVerdict(record: WatchRecord): WorkloadsSeen['verdict'] {
  return record.seen?.entry === currentEntry(record)?.id ? record.seen?.verdict : undefined;
}

/** A version that has given no cause to look: the Application is Healthy with it, and has been all along. */
function isAboveSuspicion(
  entry: VersionRecord,
  { health, healthSince = 0, running, comparison }: RolloutStatus,
): boolean {
  const isSettled = entry.write
    ? entry.state === 'healthy'
    : !comparison?.kinds.includes('CronJob') && entry.state !== 'failed';
  return (
    isSettled &&
    health === 'Healthy' &&
    runsVersion(running, entry.version) &&
    healthSince <= (entry.healthySince ?? Infinity)
  );
}

/** `record` is in step with the target. A quiet sweep finds no cause. */
export function needsWorkloads(
  record: WatchRecord,
  { status, watch, readAt }: Subject,
  isCompared: boolean,
): boolean {
  const [entry, { seen }] = [currentEntry(record), record];
  if (!status.hasWorkloads) return false;
  const isStale = seen?.mark !== markOf(status) || seen.entry !== entry?.id;
  // Where no pod has the image, a template may: behind a mirror, or scaled to zero.
  if (!entry) return status.running.length === 0 && isStale;
  if (!isCompared) return false;
  const isWatchedClosely =
    !!entry.write && !isRollback(entry) && readAt < rollbackPeriodEnd(entry, watch.rollout);
  if (!seen && !isWatchedClosely && isAboveSuspicion(entry, status)) return false;
  const verdict = lastVerdict(record);
  return isStale || (!!verdict && (isWatchedClosely || !!verdict.isOpen));
}

/** The record with what a reading of the workloads showed, if there was one. */
export function withWorkloadsSeen(
  record: WatchRecord,
  { subject: { status }, workloads: read, inTemplates = [] }: Observation,
  judged: Judgement,
): WatchRecord {
  if (!read) return record;
  const [entry, { state, detail, workloads, isOpen }] = [currentEntry(record), judged];
  const isUnread = 'unreadable' in read;
  // After an outage, a version that is in flight is worth another try.
  const isToRetry = isUnread && read.isPassing && !!entry?.write && entry.state === 'written';
  const seen: WorkloadsSeen = {
    mark: isToRetry ? '' : markOf(status),
    entry: entry?.id,
    versions: inTemplates,
    verdict: workloads && { state, detail, workloads, isOpen },
    unreadable: isUnread && !workloads ? read.unreadable : undefined,
  };
  return JSON.stringify(seen) === JSON.stringify(record.seen) ? record : { ...record, seen };
}
