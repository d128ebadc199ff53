import { sameVersion, type Version } from '../model/image.ts';
import type { Place, RolloutFailure, VersionRecord, VersionState, WatchRecord } from '../model/record.ts';
import { mayBecome, VERSION_STATES } from './states.ts';

/** Reading and changing a record's versions. A change that alters nothing gives the same record back. */

/** A target must have all that was written: a revert may leave the tag alone, or the digest under its old tag. */
export function setsVersion(inTarget: readonly Version[], { tag, digest }: Version): boolean {
  return inTarget.some((other) =>
    digest ? other.digest === digest && (!other.tag || !tag || other.tag === tag) : other.tag === tag,
  );
}

/** A target that names no value any more, as after a revert, is still the same place. */
export function samePlace(a: Place, b: Place): boolean {
  if (a.target && b.target && a.target !== b.target) return false;
  return a.values.length === 0 || b.values.length === 0 || a.values.some((one) => b.values.includes(one));
}

export const hasReachedTarget = ({ state }: VersionRecord): boolean => VERSION_STATES[state].hasReachedTarget;

/** The version that the target holds. */
export const currentEntry = ({ versions }: WatchRecord): VersionRecord | undefined =>
  versions.findLast((entry) => hasReachedTarget(entry) && entry.endedAt === undefined);

/** The version that waits on a side branch or in a pull request. */
export const proposedEntry = ({ versions }: WatchRecord): VersionRecord | undefined =>
  versions.findLast(({ state }) => state === 'proposed');

/** A rollback that cannot land says nothing of the version that it goes to. */
export const isFailureOfVersion = (failure: RolloutFailure | undefined): boolean =>
  !!failure && failure.cause !== 'blocked';

export const isRollback = ({ write }: VersionRecord): boolean => write?.reason === 'rolled-back';

type EntryFields = Partial<Omit<VersionRecord, 'state'>>;

function setFields(record: WatchRecord, entry: VersionRecord, fields: Partial<VersionRecord>): WatchRecord {
  const differs = Object.entries(fields).some(
    ([name, value]) => JSON.stringify(value) !== JSON.stringify(entry[name as keyof VersionRecord]),
  );
  if (!differs) return record;
  const versions = record.versions.map((other) => (other.id === entry.id ? { ...other, ...fields } : other));
  return { ...record, versions };
}

export const amendEntry = (record: WatchRecord, entry: VersionRecord, fields: EntryFields): WatchRecord =>
  setFields(record, entry, fields);

/** Changes nothing unless the version is in that state already, or `VERSION_STATES` lets it go there. */
export function moveEntry(
  record: WatchRecord,
  entry: VersionRecord,
  state: VersionState,
  fields: EntryFields,
): WatchRecord {
  return state === entry.state || mayBecome(entry, state)
    ? setFields(record, entry, { ...fields, state })
    : record;
}

export function removeEntries(record: WatchRecord, goes: (entry: VersionRecord) => boolean): WatchRecord {
  if (!record.versions.some(goes)) return record;
  return { ...record, versions: record.versions.filter((entry) => !goes(entry)) };
}

export interface Transition {
  before: VersionRecord | undefined;
  after: VersionRecord;
}

/** The entries that are new or have changed. */
export function transitionsBetween(before: WatchRecord, after: WatchRecord): Transition[] {
  if (before === after) return [];
  return after.versions
    .map((entry) => ({ before: before.versions.find(({ id }) => id === entry.id), after: entry }))
    .filter((transition) => transition.before !== transition.after);
}

/** A version of ours has turned healthy for the first time. */
export const isDeployment = ({ before, after }: Transition): boolean =>
  !!after.write && after.state === 'healthy' && before?.firstHealthyAt === undefined;

/** With the digest that its tag had when it was last written, if the version itself names none. */
export function withKnownDigest({ versions }: WatchRecord, version: Version): Version {
  const entry = versions.findLast((one) => hasReachedTarget(one) && sameVersion(one.version, version));
  return { tag: version.tag, digest: version.digest ?? entry?.digest };
}
