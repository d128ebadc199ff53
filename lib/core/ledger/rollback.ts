import { decided, type Decision } from '../model/decision.ts';
import { formatVersion, sameVersion, type Version } from '../model/image.ts';
import type { LiveState } from '../model/live.ts';
import type { RollbackOrder, VersionRecord, WatchRecord } from '../model/record.ts';
import type { Rollout } from '../model/watch.ts';
import { RETRY_ADVICE } from './holds.ts';
import { deployedEntries, wasPassedGoingBack, wasTakenBack } from './taken-back.ts';
import { failedRunOf } from './verifications.ts';
import { currentEntry, setsVersion } from './versions.ts';

/**
 * The last version before the current one that was healthy. Where none is known to have been, it is the one
 * that ran before our updates began. It is never one that was gone back from or past, even if its hold or block has ended.
 */
export function rollbackTarget(
  record: WatchRecord,
  isOut: (version: Version) => boolean = () => false,
): Version | undefined {
  const current = currentEntry(record);
  if (!current) return undefined;
  const earlier = deployedEntries(record);
  function wasUndone(version: Version): boolean {
    const last = earlier.findLastIndex((entry) => sameVersion(entry.version, version));
    return last >= 0 && (wasTakenBack(earlier, last) || wasPassedGoingBack(earlier, last));
  }
  function hasFailedVerification(version: Version): boolean {
    const last = earlier.findLast((entry) => sameVersion(entry.version, version));
    return !!last && !!failedRunOf(last);
  }
  const isUsable = (version: Version | undefined): version is Version =>
    !!version &&
    !sameVersion(version, current.version) &&
    !isOut(version) &&
    !wasUndone(version) &&
    !hasFailedVerification(version) &&
    !record.holds.some((hold) => !hold.isRevert && sameVersion(hold.version, version));

  const healthy = earlier.findLast(
    ({ version, firstHealthyAt, failure }) =>
      firstHealthyAt !== undefined && !failure?.blamed && isUsable(version),
  );
  if (healthy) return healthy.version;
  const sinceOthers = earlier.slice(earlier.findLastIndex(({ write }) => !write) + 1);
  return [...sinceOthers, current].map(({ replaces }) => replaces).find(isUsable);
}

/** The period runs from when Argo CD applied the version, and lasts at least until its `deadline` and the end of its verifications. */
export function rollbackPeriodEnd(entry: VersionRecord, { rollbackMs, deadlineMs = 0 }: Rollout): number {
  if (!rollbackMs) return 0;
  const length = entry.firstHealthyAt === undefined ? Math.max(rollbackMs, deadlineMs) : rollbackMs;
  const runs = entry.verifications?.filter(({ isLate }) => !isLate) ?? [];
  return Math.max((entry.appliedAt ?? entry.at) + length, ...runs.map(({ until }) => until));
}

function isDue(entry: VersionRecord, rollout: Rollout): boolean {
  const { failure, write } = entry;
  if (!rollout.rollbackMs || !failure?.blamed || failure.cause === 'stuck') return false;
  if (write?.reason === 'pin-written') return false;
  const neverCameUp = failure.cause === 'deadline' && entry.firstHealthyAt === undefined;
  return neverCameUp || failure.at <= rollbackPeriodEnd(entry, rollout);
}

/** Why the `rollback` annotation calls for a rollback now, if it does. It completes a sentence that starts with the version. */
export function whyRollbackIsDue(
  record: WatchRecord,
  rollout: Rollout,
  state: LiveState,
): string | undefined {
  const entry = currentEntry(record);
  const stillFails = state === 'failed' || state === 'no-effect';
  return entry && stillFails && isDue(entry, rollout) ? `failed: ${entry.failure?.detail}` : undefined;
}

/** `cause` completes a sentence that starts with the current version. */
export function rollbackBecause(
  record: WatchRecord,
  cause: string,
  to: Version | undefined,
): Decision | undefined {
  const from = currentEntry(record)?.version;
  if (!from || !to) return undefined;
  const message = `${formatVersion(from)} ${cause}. It goes back to ${formatVersion(to)}. ${RETRY_ADVICE}.`;
  return decided('rolled-back', message, from, to);
}

/** Whether the target has a version that the person wanted gone. */
export const isTakenBackBy = (
  { from, overtaken = [] }: RollbackOrder,
  inForce: readonly Version[],
): boolean => [from, ...overtaken].some((version) => setsVersion(inForce, version));

/** Has a person's rollback also take back these versions, which were being written when it came. */
export function withOvertaken(record: WatchRecord, versions: readonly Version[]): WatchRecord {
  const { rollback } = record;
  const more = versions.filter(
    (one) => rollback && !sameVersion(one, rollback.to) && !isTakenBackBy(rollback, [one]),
  );
  if (!rollback || more.length === 0) return record;
  return { ...record, rollback: { ...rollback, overtaken: [...(rollback.overtaken ?? []), ...more] } };
}
