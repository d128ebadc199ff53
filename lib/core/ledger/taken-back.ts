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

/** Whether a version comes before the entry at `index`: by semver, or else by having been deployed before it. */
function comesBefore(version: Version, entries: readonly VersionRecord[], index: number): boolean {
  const order = compareTags(version, entries[index]?.version ?? {});
  return order ? order < 0 : entries.slice(0, index).some((entry) => sameVersion(entry.version, version));
}

/** Whether tagwire or anybody else went back from this one of the `deployedEntries` to an earlier version. */
export function wasTakenBack(entries: readonly VersionRecord[], index: number): boolean {
  const [entry, next] = entries.slice(index);
  if (entry?.isTakenBack) return true;
  if (!entry || !next || sameVersion(next.version, entry.version)) return false;
  return entry.state === 'rolled-back' || comesBefore(next.version, entries, index);
}

/** Whether a later step back skipped this entry, as one from 1.3.0 to 1.1.0 skips 1.2.0. */
export const wasPassedGoingBack = (entries: readonly VersionRecord[], index: number): boolean =>
  entries.some(
    (to, at) => at > index && wasTakenBack(entries, at - 1) && comesBefore(to.version, entries, index),
  );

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
