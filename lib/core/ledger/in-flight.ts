import { DAY, HOUR, MINUTE } from '../model/duration.ts';
import type { LiveState } from '../model/live.ts';
import type { WatchRecord } from '../model/record.ts';
import type { Subject } from '../model/subject.ts';
import type { RolloutProgress } from '../model/watch-status.ts';
import { lastVerdict } from './last-reading.ts';
import { rollbackPeriodEnd } from './rollback.ts';
import { currentEntry, isRollback } from './versions.ts';

// A version may wait this long for a manual sync. After that, sweeps notice it.
const FOLLOWED_FOR_MS = DAY;
// An Application that has no pod of the image by then is scaled to zero, or runs it only now and then.
const UNKNOWN_FOR_MS = 10 * MINUTE;

// After a break in its health, that long is enough to tell a crash from a recovery.
const UNWELL_FOR_MS = HOUR;

/** A version of ours is followed until it is healthy or has failed, and its `rollback` period is over. */
export function followingOf(
  record: WatchRecord,
  { watch, status, readAt }: Subject,
  state: LiveState | undefined,
): RolloutProgress['followed'] {
  const entry = currentEntry(record);
  if (!entry?.write) return undefined;
  const isRollingOut = !!status.comparison && entry.state === 'written';
  const isIdle = state === 'unknown' && !lastVerdict(record)?.isOpen;
  const rolloutEnd = entry.unwellSince
    ? entry.unwellSince + UNWELL_FOR_MS
    : entry.at + (isIdle ? UNKNOWN_FOR_MS : FOLLOWED_FOR_MS);
  // These wait for a person, as to delete a pod, and then go on by themselves.
  const { failure } = entry;
  const mayBeFreed = !!failure && !!status.hasWorkloads && (failure.cause === 'stuck' || isRollback(entry));
  const until = Math.max(
    isRollback(entry) ? 0 : rollbackPeriodEnd(entry, watch.rollout),
    isRollingOut ? rolloutEnd : 0,
    mayBeFreed ? failure.at + UNWELL_FOR_MS : 0,
  );
  return until > readAt
    ? { since: Math.max(entry.at, entry.appliedAt ?? 0, entry.unwellSince ?? 0), until }
    : undefined;
}
