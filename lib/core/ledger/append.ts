import type { VersionRecord, WatchRecord } from '../model/record.ts';
import { isOpenRun } from '../verification/run.ts';
import { deployedEntries, markTakenBack } from './taken-back.ts';
import { failedRunOf } from './verifications.ts';
import { isFailureOfVersion } from './versions.ts';

/** Adds a version to a record, and keeps the record short. */

const RECENT_VERSIONS = 8;
const MAX_VERSIONS = 20;
const MAX_WITHDRAWN = 100;

// One whose verification never ended proves nothing, however long it lasted.
const timeHealthy = ({ healthySince, endedAt, verifications }: VersionRecord): number =>
  healthySince === undefined || endedAt === undefined || verifications?.some(isOpenRun)
    ? -1
    : endedAt - healthySince;

/** Keeps the recent versions, and each older one that was healthy for longer than all after it. */
function trimmed(versions: VersionRecord[]): VersionRecord[] {
  let longest = -1;
  const newestFirst = versions.toReversed().filter((entry, age) => {
    const outlastsLater = timeHealthy(entry) > longest;
    longest = Math.max(longest, timeHealthy(entry));
    return age < RECENT_VERSIONS || outlastsLater || entry.endedAt === undefined;
  });
  return newestFirst.slice(0, MAX_VERSIONS).toReversed();
}

/** Puts the entry last, in place of any with its id. */
export function appendEntry(record: WatchRecord, entry: VersionRecord): WatchRecord {
  const all = markTakenBack({
    ...record,
    versions: [...record.versions.filter(({ id }) => id !== entry.id), entry],
  });
  const [versions, deployed] = [trimmed(all.versions), deployedEntries(all)];
  // A downstream may still have a proof of such a version.
  const withdrawn = deployed
    .filter(
      (one) =>
        !versions.includes(one) && (isFailureOfVersion(one.failure) || !!failedRunOf(one) || one.isTakenBack),
    )
    .map(({ version, digest }) => ({ digest, ...version }));
  if (withdrawn.length === 0) return { ...record, versions };
  return {
    ...record,
    versions,
    withdrawn: [...(record.withdrawn ?? []), ...withdrawn].slice(-MAX_WITHDRAWN),
  };
}
