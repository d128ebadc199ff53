import { sameVersion, type Version } from '../model/image.ts';
import type { VersionRecord, WatchRecord } from '../model/record.ts';
import { compareVersions, parseTagVersion } from '../selection/version.ts';
import { hasReachedTarget } from './versions.ts';

/** Undefined unless both are semver. */
export function compareTags(a: Version, b: Version): number | undefined {
  const [first, second] = [a.tag, b.tag].map((tag) => parseTagVersion(tag ?? ''));
  return first && second && compareVersions(first, second);
}

/** The entries that have been in the target, oldest first. */
export const deployedEntries = ({ versions }: WatchRecord): VersionRecord[] =>
  versions.filter((entry) => hasReachedTarget(entry) && !entry.proposal);

/** Whether tagwire or anybody else went back from this one of the `deployedEntries` to an earlier version. */
export function wasTakenBack(entries: readonly VersionRecord[], index: number): boolean {
  const [entry, next] = entries.slice(index);
  if (!entry || !next || sameVersion(next.version, entry.version)) return false;
  const wasThereBefore = entries.slice(0, index).some(({ version }) => sameVersion(version, next.version));
  const order = compareTags(next.version, entry.version);
  return entry.state === 'rolled-back' || (order ? order < 0 : wasThereBefore);
}
