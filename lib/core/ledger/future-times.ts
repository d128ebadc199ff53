import { HOUR, MINUTE } from '../model/duration.ts';
import type { VersionRecord, WatchRecord } from '../model/record.ts';
import { amendEntry } from './versions.ts';

// Clocks of functions and clusters differ by far less.
export const CLOCK_TOLERANCE_MS = HOUR;

const TIMES = [
  'at',
  'appliedAt',
  'firstHealthyAt',
  'healthySince',
  'unwellSince',
  'crashingSince',
  'judgedAt',
  'endedAt',
] as const;

/** Sets back what a clock that ran ahead has dated. It would hold up deadlines and `newest-push` until that day came. */
export function withoutFutureTimes(record: WatchRecord, now: number): WatchRecord {
  const isAhead = (time: number | undefined): boolean => (time ?? 0) > now + CLOCK_TOLERANCE_MS;
  const mended = record.versions.reduce((sofar, entry) => {
    const fields: Partial<VersionRecord> = {};
    for (const name of TIMES) if (isAhead(entry[name])) fields[name] = now;
    if (entry.failure && isAhead(entry.failure.at)) fields.failure = { ...entry.failure, at: now };
    return amendEntry(sofar, entry, fields);
  }, record);
  return isAhead(mended.retriedAt) ? { ...mended, retriedAt: now } : mended;
}

/** Whether a reading is older than a stored one. A time from a clock that ran ahead does not count. */
export const isOlderReading = (readAt: number, storedAt: number, now: number): boolean =>
  readAt < storedAt && storedAt <= now + MINUTE;
