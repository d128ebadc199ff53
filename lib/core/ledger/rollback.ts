import { describeAttribution } from '../model/attribution.ts';
import { decided, type Decision } from '../model/decision.ts';
import { formatVersion, sameVersion, type Version } from '../model/image.ts';
import type { LiveState } from '../model/live.ts';
import type { VersionRecord, WatchRecord } from '../model/record.ts';
import type { Rollout } from '../model/watch.ts';
import { RETRY_ADVICE } from './holds.ts';
import { deployedEntries, wasTakenBack } from './taken-back.ts';
import { currentEntry, setsVersion } from './versions.ts';

/**
 * The last version before the current one that was healthy. Where none is known to have been, it is the one
 * that ran before our updates began. It is never one that somebody has undone by hand.
 */
export function rollbackTarget(record: WatchRecord): Version | undefined {
  const current = currentEntry(record);
  if (!current) return undefined;
  const earlier = deployedEntries(record);
  function wasUndone(version: Version): boolean {
    const last = earlier.findLastIndex((entry) => sameVersion(entry.version, version));
    return last >= 0 && !earlier[last + 1]?.write && wasTakenBack(earlier, last);
  }
  const isUsable = (version: Version | undefined): version is Version =>
    !!version &&
    !sameVersion(version, current.version) &&
    !wasUndone(version) &&
    !record.holds.some((hold) => !hold.isRevert && sameVersion(hold.version, version));

  const healthy = earlier.findLast(
    ({ version, firstHealthyAt, failure }) =>
      firstHealthyAt !== undefined && !failure?.blamed && isUsable(version),
  );
  if (healthy) return healthy.version;
  const sinceOthers = earlier.slice(earlier.findLastIndex(({ write }) => !write) + 1);
  return [...sinceOthers, current].map(({ replaces }) => replaces).find(isUsable);
}

/** The period runs from when Argo CD applied the version, and lasts at least until its `deadline`. */
export function rollbackPeriodEnd(entry: VersionRecord, { rollbackMs, deadlineMs = 0 }: Rollout): number {
  if (!rollbackMs) return 0;
  const length = entry.firstHealthyAt === undefined ? Math.max(rollbackMs, deadlineMs) : rollbackMs;
  return (entry.appliedAt ?? entry.at) + length;
}

function isDue(entry: VersionRecord, rollout: Rollout): boolean {
  const { failure, write } = entry;
  if (!rollout.rollbackMs || !failure?.blamed || failure.cause === 'stuck') return false;
  if (write?.reason === 'pin-written') return false;
  const neverCameUp = failure.cause === 'deadline' && entry.firstHealthyAt === undefined;
  return neverCameUp || failure.at <= rollbackPeriodEnd(entry, rollout);
}

/** The rollback that the `rollback` annotation calls for now, if it does. */
export function automaticRollback(
  record: WatchRecord,
  rollout: Rollout,
  state: LiveState,
): Decision | undefined {
  const entry = currentEntry(record);
  const stillFails = state === 'failed' || state === 'no-effect';
  if (!entry || !stillFails || !isDue(entry, rollout)) return undefined;
  return rollbackBecause(record, `failed: ${entry.failure?.detail}`);
}

/** `cause` completes a sentence that starts with the current version. */
export function rollbackBecause(record: WatchRecord, cause: string): Decision | undefined {
  const [from, to] = [currentEntry(record)?.version, rollbackTarget(record)];
  if (!from || !to) return undefined;
  const message = `${formatVersion(from)} ${cause}. It goes back to ${formatVersion(to)}. ${RETRY_ADVICE}.`;
  return decided('rolled-back', message, from, to);
}

/** The rollback that a person asked for, while the target still has the version that they meant. */
export function requestedRollback(
  { rollback }: WatchRecord,
  inForce: readonly Version[],
): Decision | undefined {
  if (!rollback || !setsVersion(inForce, rollback.from)) return undefined;
  const { from, to } = rollback;
  const message = `${formatVersion(from)} is rolled back to ${formatVersion(to)} ${describeAttribution(rollback)}.`;
  return decided('rolled-back', message, from, to);
}
