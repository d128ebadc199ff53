import { DAY, MINUTE } from '../model/duration.ts';
import type { LiveState } from '../model/live.ts';
import type { Subject } from '../model/subject.ts';
import type { WatchRecord } from '../model/record.ts';
import { rollbackPeriodEnd } from './rollback.ts';
import { currentEntry, isRollback } from './versions.ts';

// A version may wait this long for a manual sync. After that, sweeps notice it.
export const FOLLOWED_FOR_MS = DAY;
// An Application that has no pod of the image by then is scaled to zero, or runs it only now and then.
const UNKNOWN_FOR_MS = 10 * MINUTE;

/** Whether a version of ours is still followed: until it is healthy or has failed, and its `rollback` period is over. */
export function isInFlight(
  record: WatchRecord,
  { watch, status }: Subject,
  state: LiveState | undefined,
  now: number,
): boolean {
  const entry = currentEntry(record);
  if (!entry?.write) return false;
  if (!isRollback(entry) && now < rollbackPeriodEnd(entry, watch.rollout)) return true;
  if (!status.comparison || entry.state !== 'written') return false;
  return now < entry.at + (state === 'unknown' ? UNKNOWN_FOR_MS : FOLLOWED_FOR_MS);
}
