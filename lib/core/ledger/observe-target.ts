import type { RolloutFacts } from '../live/judgement.ts';
import { fingerprint } from '../model/collections.ts';
import { normaliseGitUrl } from '../model/git-url.ts';
import { sameVersion, type Version } from '../model/image.ts';
import type { SyncOperation } from '../model/live.ts';
import type { Place, VersionRecord, WatchRecord } from '../model/record.ts';
import type { Subject } from '../model/subject.ts';
import type { Reading } from '../model/target.ts';
import type { Measurement } from '../model/verification.ts';
import type { WorkloadsRead } from '../model/workload.ts';
import { appendEntry } from './append.ts';
import { withoutFutureTimes } from './future-times.ts';
import { addHold, failureHold, RETRY_ADVICE, revertHold, whyPatchIsHeld, withRollbackDone } from './holds.ts';
import { isTakenBackBy } from './rollback.ts';
import {
  amendEntry,
  currentEntry,
  isFailureOfVersion,
  moveEntry,
  proposedEntry,
  samePlace,
  setsVersion,
} from './versions.ts';
import { markWritten } from './writes.ts';

/** What one read of a watch found. */
export interface Observation {
  subject: Subject;
  reading: Pick<Reading, 'versions' | 'places'>;
  /** The commit at which a git target was read. */
  head?: string;
  /** Those of Argo CD's revisions that git has found to descend from the current version's commit. */
  revisionsWithCommit?: string[];
  /** The Application's workloads and its earlier syncs, where the version needed them. */
  workloads?: WorkloadsRead;
  failedSyncs?: SyncOperation[];
  /** Those that were due for the current version. */
  measurements?: Measurement[];
  /** A dry run may not know who deployed a version, and so verifies any. */
  verifiesAny?: boolean;
  /** The versions in the workloads' templates, by this reading or the last. */
  inTemplates?: Version[];
  versionsIn?: RolloutFacts['versionsIn'];
  /** What the side branch sets, if it was read. */
  onSideBranch?: Version[];
  now: number;
}

export function placeOf({ subject, reading }: Pick<Observation, 'subject' | 'reading'>): Place {
  const { watch, where } = subject;
  const branch = where.kind === 'git' && [normaliseGitUrl(where.url), where.branch];
  const kind = watch.writeBack.method === 'git' && watch.writeBack.target;
  return { target: fingerprint(watch.repository, branch, kind), values: reading.places };
}

/** A recreated Application starts afresh, but for what people said and what failed. */
function claim(record: WatchRecord, { app: { uid }, watch: { alias } }: Subject): WatchRecord {
  if (record.uid === uid && record.alias === alias && !record.goneAt) return record;
  const claimed = { ...record, uid, alias, goneAt: undefined };
  if (!record.uid || !uid || record.uid === uid) return claimed;
  const failed = record.versions.filter(({ failure, endedAt }) => failure?.blamed && endedAt === undefined);
  const holds = [...record.holds, ...failed.map((entry) => failureHold(entry, 'failed'))];
  return { ...claimed, versions: [], seen: undefined, holds: holds.filter(({ isRevert }) => !isRevert) };
}

/** A write whose answer never came, or a proposal that was merged. */
function confirmWrites(record: WatchRecord, seen: Observation): WatchRecord {
  const found = record.versions.findLast(
    ({ state, place, version }) =>
      (state === 'intended' || state === 'proposed') &&
      samePlace(place, placeOf(seen)) &&
      seen.reading.versions.every((inTarget) => setsVersion([inTarget], version)) &&
      seen.reading.versions.length > 0,
  );
  if (!found) return record;
  const at = found.proposal ? seen.subject.readAt : Math.min(found.at, seen.subject.readAt);
  return markWritten(amendEntry(record, found, { place: placeOf(seen) }), found.id, {
    at,
    commit: seen.head,
  });
}

function noticeSideBranchRevert(record: WatchRecord, { onSideBranch, now }: Observation): WatchRecord {
  const entry = proposedEntry(record);
  if (!entry || !onSideBranch || setsVersion(onSideBranch, entry.version)) return record;
  const why = `was reverted on the branch ${entry.proposal?.branch}, and is not written again. ${RETRY_ADVICE}`;
  return addHold(moveEntry(record, entry, 'undone', { endedAt: now }), revertHold(entry, why));
}

/** Whoever undoes a rollout may be faster than our next read, which then finds only its pods and their health. */
function wasFailing(
  { failure, version, firstHealthyAt, crashingSince }: VersionRecord,
  { status }: Subject,
): boolean {
  if (isFailureOfVersion(failure) || crashingSince) return true;
  const stillRuns = setsVersion(status.running, version);
  return firstHealthyAt === undefined && stillRuns && status.health === 'Degraded';
}

/** It may have been replaced well before this read, and that time must not count as soak. */
function leftAt({ at, judgedAt = at }: VersionRecord, { subject: { status }, now }: Observation): number {
  const changedAt = status.comparison?.operation?.startedAt ?? status.healthSince ?? 0;
  return changedAt > judgedAt ? Math.min(changedAt, now) : now;
}

function markUndone(record: WatchRecord, entry: VersionRecord, seen: Observation): WatchRecord {
  const { subject } = seen;
  const undone = moveEntry(record, entry, 'undone', { endedAt: leftAt(entry, seen) });
  if (wasFailing(entry, subject)) return addHold(undone, failureHold(entry, 'failed, and was undone'));
  const why =
    subject.where.kind === 'git'
      ? `was reverted in git, and is not written again. ${RETRY_ADVICE}`
      : whyPatchIsHeld(undone, entry, subject.app);
  return why ? addHold(undone, revertHold(entry, why)) : undone;
}

/** Where no pod has the image, as behind a mirror or with no replicas, the templates tell. */
export const versionsDeployed = ({
  subject: { status },
  inTemplates = [],
}: Pick<Observation, 'subject' | 'inTemplates'>): Version[] =>
  status.running.length > 0 ? status.running : inTemplates;

/** Where the target sets no version, what is deployed tells which one its default is. */
const versionsInForce = (seen: Observation): Version[] =>
  seen.reading.versions.length > 0 ? seen.reading.versions : versionsDeployed(seen);

/** Version 1 did not store which values it wrote. Without them, a corrected path would pass for a revert. */
function learnPlace(record: WatchRecord, entry: VersionRecord, place: Place): WatchRecord {
  return entry.place.values.length === 0 ? amendEntry(record, entry, { place }) : record;
}

function endCurrent(record: WatchRecord, seen: Observation): WatchRecord {
  const entry = currentEntry(record);
  if (!entry) return record;
  const place = placeOf(seen);
  const isOwnPlace = !!entry.write && samePlace(entry.place, place);
  if (isOwnPlace)
    return setsVersion(seen.reading.versions, entry.version)
      ? learnPlace(record, entry, place)
      : markUndone(record, entry, seen);
  const inForce = versionsInForce(seen);
  const staysInForce = setsVersion(inForce, entry.version) || (inForce.length === 0 && !entry.write);
  if (staysInForce && !entry.write) return record;
  return amendEntry(record, entry, { endedAt: leftAt(entry, seen) });
}

function enterOthersVersion(record: WatchRecord, seen: Observation): WatchRecord {
  const [version, ...more] = versionsInForce(seen);
  if (!version || currentEntry(record)) return record;
  const previous = record.versions.findLast(({ endedAt, proposal }) => endedAt !== undefined && !proposal);
  // Pods are in the middle of a rollout, or have yet to leave the version that the target no longer sets.
  const podsLag = more.length > 0 || sameVersion(previous?.version, version);
  if (seen.reading.versions.length === 0 && podsLag) return record;
  return appendEntry(record, {
    id: fingerprint(seen.subject.app.uid, previous?.id, version).slice(0, 16),
    version,
    replaces: previous?.version,
    place: placeOf(seen),
    state: 'written',
    at: seen.subject.readAt,
    commit: seen.head,
  });
}

/** A request to roll a version back ends with that version's stay. Whoever replaced it, the version is on hold. */
function dropOutdatedRollback(record: WatchRecord, { now }: Observation): WatchRecord {
  const [{ rollback }, current] = [record, currentEntry(record)?.version];
  return !rollback || (current && isTakenBackBy(rollback, [current]))
    ? record
    : withRollbackDone(record, now);
}

/** Whether the Application was read before the ledger's latest version came. A clock that ran ahead does not count. */
export function predatesRecord(
  record: WatchRecord,
  { subject, now }: Pick<Observation, 'subject' | 'now'>,
): boolean {
  const at = currentEntry(record)?.at ?? 0;
  return subject.readAt < at && at <= now;
}

/** Brings the record in step with what the target holds. */
export function observeTarget(stored: WatchRecord, seen: Observation): WatchRecord {
  if (predatesRecord(stored, seen)) return stored;
  const mended = withoutFutureTimes(stored, seen.now);
  const steps = [confirmWrites, noticeSideBranchRevert, endCurrent, enterOthersVersion, dropOutdatedRollback];
  return steps.reduce((record, step) => step(record, seen), claim(mended, seen.subject));
}
