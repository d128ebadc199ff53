import { observeRollout } from '../ledger/observe-rollout.ts';
import { observeTarget } from '../ledger/observe-target.ts';
import { compareTags, deployedEntries, wasTakenBack } from '../ledger/taken-back.ts';
import { currentEntry } from '../ledger/versions.ts';
import { runsVersion } from '../live/judge.ts';
import type { Version } from '../model/image.ts';
import type { WatchRecord } from '../model/record.ts';
import type { Upstream, UpstreamVersion } from '../model/upstream.ts';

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

/** Brings an upstream's record in step with its Application alone. Git is not read, so the pods speak for it. */
export function observeUpstream(
  record: WatchRecord,
  { subject, isWatched }: Upstream,
  now: number,
): WatchRecord {
  const { where, status } = subject;
  const entry = currentEntry(record);
  const isOnItsWay = isWatched && entry?.state !== 'healthy' && (!!entry?.write || where.kind === 'git');
  const version =
    (isOnItsWay ? entry?.version : undefined) ?? versionOfPods(record, status.running) ?? entry?.version;
  const isSet = where.kind === 'spec' && where.reading.versions.length > 0;
  const reading = isSet ? where.reading : { versions: version ? [version] : [], places: [] };
  const seen = { subject, reading, now };
  return observeRollout(observeTarget(record, seen), seen);
}

/** `digests` are by entry, for those whose digest the record does not have. */
export function upstreamVersions(
  record: WatchRecord,
  digests: ReadonlyMap<string, string>,
): UpstreamVersion[] {
  const entries = deployedEntries(record);
  return entries.map(({ id, version, digest, write, state, at, healthySince, endedAt, failure }, index) => ({
    tag: version.tag,
    digest: version.digest ?? digest ?? (digests.get(id) || undefined),
    rollingOutSince: !write && state === 'written' && endedAt === undefined ? at : undefined,
    healthySince,
    leftAt: endedAt,
    withdrawn: failure ? 'failed' : wasTakenBack(entries, index) ? 'rolled-back' : undefined,
  }));
}
