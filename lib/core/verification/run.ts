import { HOUR, MINUTE } from '../model/duration.ts';
import type { Measurement, NamedVerification, Timing, VerificationRun } from '../model/verification.ts';
import { formatDuration, formatTime } from '../model/words.ts';
import { isExternal, verificationKindOf } from './index.ts';

/** The life of one verification of one version. */

const MISSING_UNTIL_STUCK = 3;
const VALUES_KEPT = 20;
// After this long without data, it is measured only when its watch is checked anyway.
const PATIENCE_MS = HOUR;
// Most alerting rules fire within this time.
const MAX_WATCH_AFTER_GAP_MS = 15 * MINUTE;
const NO_COUNTS = { measured: 0, bad: 0, missing: 0 };

/** On a grid, so that Applications with the same query ask it together. */
const onGrid = (time: number, { intervalMs }: Timing): number => Math.ceil(time / intervalMs) * intervalMs;

export const isOpenRun = ({ state }: VerificationRun): boolean => state === 'pending' || state === 'no-data';

export function beginRun(verification: NamedVerification, since: number): VerificationRun {
  const { name, delayMs, forMs } = verification;
  const run = { name, state: 'pending', since, until: since + delayMs + forMs } as const;
  if (isExternal(verification)) return { ...run, nextAt: run.until, detail: 'it waits for a verdict' };
  const nextAt = onGrid(since + delayMs, verification);
  return { ...run, nextAt, detail: `it is first measured at ${formatTime(nextAt)}` };
}

/** The time of the measurement to take now, if one is due. */
export function measurementDue(
  run: VerificationRun,
  verification: NamedVerification,
  now: number,
): number | undefined {
  const { nextAt, state } = run;
  if (!isOpenRun(run) || isExternal(verification) || now < (nextAt ?? 0)) return undefined;
  const latest = onGrid(now + 1, verification) - verification.intervalMs;
  return nextAt !== undefined && state === 'pending' && verificationKindOf(verification).hasHistory
    ? nextAt
    : latest;
}

/** An external one that got no answer in time needs a person. A later verdict still counts. */
export function withTimeout(
  run: VerificationRun,
  verification: NamedVerification,
  now: number,
): VerificationRun {
  if (!isExternal(verification) || run.state !== 'pending' || now < run.until) return run;
  return {
    ...run,
    state: 'no-data',
    isStuck: true,
    nextAt: undefined,
    detail: `no verdict came within ${formatDuration(verification.forMs)}`,
  };
}

/** A measurement that the run has had already changes nothing. One with no data counts neither way. */
export function withMeasurement(
  run: VerificationRun,
  verification: NamedVerification,
  measurement: Measurement,
): VerificationRun {
  const { at, outcome, detail, value, query = run.query, earlier = run.earlier } = measurement;
  if (!isOpenRun(run) || measurement.since !== run.since || at < (run.nextAt ?? 0)) return run;
  const [{ badInARow, hasHistory }, { delayMs, forMs, intervalMs }] = [
    verificationKindOf(verification),
    verification,
  ];
  const [before, end, isGivenUp] = [
    run.counts ?? NO_COUNTS,
    run.since + delayMs + forMs,
    run.nextAt === undefined,
  ];
  const values =
    value === undefined ? run.values : [...(run.values ?? []), { at, value }].slice(-VALUES_KEPT);
  const next = {
    ...run,
    detail,
    query,
    earlier,
    values,
    nextAt: at + intervalMs,
    until: Math.max(run.until, at + intervalMs),
  };
  if (outcome === 'none') {
    if (isGivenUp) return run;
    const counts = { ...before, missing: before.missing + 1 };
    const isStuck = counts.missing >= MISSING_UNTIL_STUCK || undefined;
    return {
      ...next,
      state: 'no-data',
      counts,
      isStuck,
      nextAt: at < end + PATIENCE_MS ? next.nextAt : undefined,
    };
  }
  const counts = { measured: before.measured + 1, bad: outcome === 'bad' ? before.bad + 1 : 0, missing: 0 };
  // After an outage, an alert needs its own time again before it fires.
  const isAfterGap = !hasHistory && before.missing > 0;
  const extendedTo = isAfterGap ? at + Math.min(forMs, MAX_WATCH_AFTER_GAP_MS) : run.extendedTo;
  const isWhole =
    at >= Math.max(end, extendedTo ?? 0) && (!hasHistory || counts.measured * intervalMs >= forMs);
  const state = counts.bad >= badInARow ? 'failed' : outcome === 'good' && isWhole ? 'passed' : 'pending';
  const measured = {
    ...next,
    counts,
    extendedTo,
    isStuck: undefined,
    isLate: run.isLate ?? (isGivenUp || undefined),
  };
  return state === 'pending'
    ? { ...measured, state }
    : { ...measured, state, nextAt: undefined, until: at, earlier: undefined };
}
