import { observeRollout } from '../ledger/observe-rollout.ts';
import { observeTarget, versionsDeployed, type Observation } from '../ledger/observe-target.ts';
import { compareTags, deployedEntries, isBeingTakenBack, wasTakenBack } from '../ledger/taken-back.ts';
import { failedRunOf, runOf } from '../ledger/verifications.ts';
import { currentEntry, isFailureOfVersion } from '../ledger/versions.ts';
import { runsVersion } from '../live/versions.ts';
import type { Version } from '../model/image.ts';
import type { VersionRecord, WatchRecord } from '../model/record.ts';
import type { Upstream, UpstreamVersion } from '../model/upstream.ts';
import { describeRun } from '../model/verification.ts';
import type { Rollout } from '../model/watch.ts';

/** The version that the pods are on, or are moving to. A finished Job's pod may keep an old one in the list. */
function versionOfPods(record: WatchRecord, running: readonly Version[]): Version | undefined {
  const entry = currentEntry(record);
  const staying = entry && runsVersion(running, entry.version) ? entry.version : undefined;
  const isKnown = (version: Version): boolean =>
    record.versions.some((known) => runsVersion([version], known.version));
  const isArrival = (version: Version): boolean =>
    !isKnown(version) && (compareTags(version, staying ?? {}) ?? 1) > 0;
  const [best, next] = running.filter(isArrival).toSorted((a, b) => compareTags(b, a) ?? 0);
  if (best && (!next || compareTags(best, next))) return best;
  return staying ?? (running.length === 1 ? running[0] : undefined);
}

/** What its Application alone shows of an upstream. Git is not read, so what is deployed speaks for it. */
export function upstreamObservation(
  record: WatchRecord,
  { subject, isWatched }: Upstream,
  read: Omit<Observation, 'subject' | 'reading'>,
): Observation {
  const { where } = subject;
  const entry = currentEntry(record);
  const isOnItsWay =
    isWatched && entry?.firstHealthyAt === undefined && (!!entry?.write || where.kind === 'git');
  const version =
    (isOnItsWay ? entry?.version : undefined) ??
    versionOfPods(record, versionsDeployed({ subject, ...read })) ??
    entry?.version;
  const isSet = where.kind === 'spec' && where.reading.versions.length > 0;
  const reading = isSet ? where.reading : { versions: version ? [version] : [], places: [] };
  return { ...read, subject, reading };
}

export function observeUpstream(
  record: WatchRecord,
  upstream: Upstream,
  read: Omit<Observation, 'subject' | 'reading'>,
): WatchRecord {
  const seen = upstreamObservation(record, upstream, read);
  return observeRollout(observeTarget(record, seen), seen);
}

/** A verdict counts only for the image that it was given for. */
function verifiedOf(
  entry: VersionRecord,
  { verify = [] }: Rollout,
  digest: string | undefined,
): Pick<UpstreamVersion, 'verified' | 'unverified'> {
  if (verify.length === 0) return {};
  const runs = verify.flatMap(({ name }) => runOf(entry, name) ?? []);
  const passed = runs.filter(
    (run) => run.state === 'passed' && (!run.digest || !digest || run.digest === digest),
  );
  const stuck = runs.filter(({ isStuck }) => isStuck).map(({ name }) => name);
  if (stuck.length > 0) return { unverified: { names: stuck, isStuck: true } };
  const names = verify.map(({ name }) => name).filter((name) => !passed.some((run) => run.name === name));
  return names.length > 0 ? { unverified: { names } } : { verified: passed.map(describeRun) };
}

/** `digests` are by entry, for those whose digest is in doubt. An empty one could not be found out. */
export function upstreamVersions(
  record: WatchRecord,
  digests: ReadonlyMap<string, string>,
  rollout: Rollout = { pause: false },
): UpstreamVersion[] {
  const entries = deployedEntries(record);
  const known = entries.map((entry, index): UpstreamVersion => {
    const { id, version, write, state, at, healthySince, unwellSince, endedAt, failure } = entry;
    const digest = version.digest ?? ((digests.get(id) ?? entry.digest) || undefined);
    const isTakenBack = wasTakenBack(entries, index) || (endedAt === undefined && isBeingTakenBack(record));
    return {
      tag: version.tag,
      digest,
      rollingOutSince:
        state === 'written' && endedAt === undefined ? (unwellSince ?? (write ? undefined : at)) : undefined,
      healthySince,
      leftAt: endedAt,
      withdrawn:
        isFailureOfVersion(failure) || failedRunOf(entry)
          ? 'failed'
          : isTakenBack
            ? 'rolled-back'
            : undefined,
      ...verifiedOf(entry, rollout, digest),
    };
  });
  const forgotten = (record.withdrawn ?? []).map((version): UpstreamVersion => ({
    ...version,
    leftAt: 0,
    withdrawn: 'rolled-back',
  }));
  return [...forgotten, ...known];
}
