import { failedBy, type Judgement } from '../live/judgement.ts';
import { sameVersion } from '../model/image.ts';
import type { VersionRecord, WatchRecord } from '../model/record.ts';
import type { NamedVerification, VerificationRun, VerificationStatus } from '../model/verification.ts';
import type { Rollout } from '../model/watch.ts';
import { isExternal } from '../verification/index.ts';
import { beginRun, isOpenRun, withMeasurement, withTimeout } from '../verification/run.ts';
import type { Observation } from './observe-target.ts';
import { amendEntry, currentEntry, isRollback, moveEntry, type Transition } from './versions.ts';

/** The verifications of the versions in a record. */

export const failedRunOf = ({ verifications }: VersionRecord): VerificationRun | undefined =>
  verifications?.find(({ state }) => state === 'failed');

export const runOf = ({ verifications }: VersionRecord, name: string): VerificationRun | undefined =>
  verifications?.find((run) => run.name === name);

/** The names of those that it has yet to pass. */
export const unpassedOf = (entry: VersionRecord, { verify = [] }: Pick<Rollout, 'verify'>): string[] =>
  verify.map(({ name }) => name).filter((name) => runOf(entry, name)?.state !== 'passed');

/** A version that tagwire goes back to keeps what it has passed before. */
function passedBefore(record: WatchRecord, entry: VersionRecord, name: string): VerificationRun | undefined {
  const earlier = isRollback(entry)
    ? record.versions.filter((one) => one !== entry && sameVersion(one.version, entry.version))
    : [];
  return earlier.map((one) => runOf(one, name)).findLast((run) => run?.state === 'passed');
}

/** A version that ran before a verification was named begins it only if somebody needs that, and is judged by its last minutes. */
function firstRun(
  record: WatchRecord,
  entry: VersionRecord,
  verification: NamedVerification,
  { now, verifiesAny }: Observation,
): VerificationRun | undefined {
  const { healthySince, retriedAt, write, replaces, isWanted } = entry;
  if (healthySince === undefined || failedRunOf(entry)) return undefined;
  if (retriedAt) return beginRun(verification, Math.max(retriedAt, healthySince));
  const lastMinutes = now - verification.delayMs - verification.forMs - verification.intervalMs;
  const isNew = !!(write ?? replaces) && healthySince >= Math.min(record.gates?.readAt ?? 0, lastMinutes);
  if (!isNew && !isWanted && !verifiesAny) return undefined;
  const since = isExternal(verification) ? now : isNew ? healthySince : Math.max(healthySince, lastMinutes);
  return (
    passedBefore(record, entry, verification.name) ?? {
      ...beginRun(verification, since),
      isLate: !isNew || undefined,
    }
  );
}

/** Begins the verifications of a version that is healthy, and enters what was measured. A failure stays, named or not. */
export function withVerifications(record: WatchRecord, seen: Observation): WatchRecord {
  const [entry, { measurements = [], now }, { verify = [] }] = [
    currentEntry(record),
    seen,
    seen.subject.watch.rollout,
  ];
  if (!entry || (verify.length === 0 && !entry.verifications)) return record;
  const runs = verify.flatMap((verification) => {
    const run = runOf(entry, verification.name) ?? firstRun(record, entry, verification, seen);
    const own = measurements.filter(({ name }) => name === verification.name);
    return run
      ? own.reduce(
          (one, measurement) => withMeasurement(one, verification, measurement),
          withTimeout(run, verification, now),
        )
      : [];
  });
  const dropped = (entry.verifications ?? []).filter(
    ({ name, state }) => state === 'failed' && !runs.some((run) => run.name === name),
  );
  const all = [...runs, ...dropped];
  const measured = amendEntry(record, entry, { verifications: all.length > 0 ? all : undefined });
  // A verdict may have come for a version that has been replaced.
  return measured.versions
    .filter((one) => one.verifications && verify.length > 0 && unpassedOf(one, { verify }).length === 0)
    .reduce((marked, one) => amendEntry(marked, one, { isVerified: true }), measured);
}

/** A version whose verification has failed has failed, however well its pods are. */
export function underVerifications(judged: Judgement, entry: VersionRecord | undefined): Judgement {
  const run = entry && failedRunOf(entry);
  if (!run) return judged;
  const detail = `the verification "${run.name}" failed: ${run.detail}${run.url ? ` (${run.url})` : ''}`;
  return { ...judged, since: undefined, ...failedBy('verification', run.until, detail) };
}

export function verificationStatuses(
  entry: VersionRecord | undefined,
  { verify = [] }: Rollout,
): VerificationStatus[] | undefined {
  // Nobody waits for those that a healthy version has not begun, but a verdict may come unasked.
  const isIdle = entry?.healthySince !== undefined;
  const shown = verify.filter((one) => !isIdle || isExternal(one) || runOf(entry, one.name));
  const statuses = shown.map((verification): VerificationStatus => {
    const { name } = verification;
    const {
      state = 'pending',
      detail = isIdle
        ? 'it starts if a downstream needs this version'
        : 'it starts when the version is healthy',
      isStuck,
      query,
      values,
      url,
    } = (entry && runOf(entry, name)) ?? {};
    return {
      name,
      state,
      detail,
      isStuck,
      query,
      values,
      url,
      external: isExternal(verification) || undefined,
    };
  });
  return statuses.length > 0 ? statuses : undefined;
}

export function nextVerificationAt(entry: VersionRecord | undefined): number | undefined {
  const times =
    entry && !failedRunOf(entry) ? (entry.verifications ?? []).flatMap(({ nextAt }) => nextAt ?? []) : [];
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** Whether a verification has passed, failed, or come to need a person or no longer, which downstreams must hear of. */
export function hasVerificationNews({ before, after }: Transition): boolean {
  const summaryOf = (entry?: VersionRecord): string =>
    String(
      entry?.verifications?.flatMap((run) => (isOpenRun(run) && !run.isStuck ? [] : run.name + run.state)) ??
        '',
    );
  return summaryOf(before) !== summaryOf(after) || before?.isVerified !== after.isVerified;
}

export const mayRunAgain = ({ state }: VerificationRun): boolean => state === 'failed' || state === 'no-data';

/** Has those that have not passed start again, and with them the judgement of a version that one has failed. */
export function withVerificationsRetried(record: WatchRecord, now: number): WatchRecord {
  const entry = currentEntry(record);
  if (!entry?.verifications?.some(mayRunAgain)) return record;
  const fields = {
    retriedAt: now,
    isVerified: undefined,
    verifications: entry.verifications.filter(({ state }) => state === 'passed'),
  };
  return entry.failure?.cause === 'verification'
    ? moveEntry({ ...record, seen: undefined }, entry, 'written', { ...fields, failure: undefined })
    : amendEntry(record, entry, fields);
}
