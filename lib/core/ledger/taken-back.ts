import { sameVersion, type Version } from '../model/image.ts';
import type { VersionRecord, WatchRecord } from '../model/record.ts';
import { compareVersions, parseTagVersion } from '../selection/version.ts';
import { amendEntry, currentEntry, hasReachedTarget, isRollback } from './versions.ts';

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
  if (entry?.isTakenBack) return true;
  if (!entry || !next || sameVersion(next.version, entry.version)) return false;
  const wasThereBefore = entries.slice(0, index).some(({ version }) => sameVersion(version, next.version));
  const order = compareTags(next.version, entry.version);
  return entry.state === 'rolled-back' || (order ? order < 0 : wasThereBefore);
}

/** Whether somebody later went back from another version to one that came before this one. */
export function wasPassedGoingBack(entries: readonly VersionRecord[], index: number): boolean {
  const { version = {} } = entries[index] ?? {};
  const isEarlier = (other: Version): boolean => {
    const order = compareTags(other, version);
    return order ? order < 0 : entries.slice(0, index).some((entry) => sameVersion(entry.version, other));
  };
  return entries.some((to, at) => at > index && wasTakenBack(entries, at - 1) && isEarlier(to.version));
}

/** Stores it with each such entry, since the neighbour that shows it may be trimmed away. */
export function markTakenBack(record: WatchRecord): WatchRecord {
  const entries = deployedEntries(record);
  return entries
    .filter((_, index) => wasTakenBack(entries, index))
    .reduce((marked, entry) => amendEntry(marked, entry, { isTakenBack: true }), record);
}

/** Whether a rollback or a pin is to take the version in the target back, and has not got there yet. */
export function isBeingTakenBack(record: WatchRecord): boolean {
  const { rollback, pin, versions } = record;
  const [entries, current] = [deployedEntries(record), currentEntry(record)];
  if (!current) return false;
  if (
    rollback &&
    [rollback.from, ...(rollback.overtaken ?? [])].some((one) => sameVersion(one, current.version))
  )
    return true;
  if (
    versions.some((entry) => isRollback(entry) && (entry.state === 'intended' || entry.state === 'proposed'))
  )
    return true;
  const upTo = entries.slice(0, entries.indexOf(current) + 1);
  return !!pin && wasTakenBack([...upTo, { ...current, version: pin.version }], upTo.length - 1);
}
