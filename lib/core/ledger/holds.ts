import type { ApplicationSummary } from '../model/application.ts';
import { HOUR } from '../model/duration.ts';
import { sameVersion, type Version } from '../model/image.ts';
import { ownerRemedy } from '../model/owner.ts';
import type { Hold, Place, VersionRecord, WatchRecord } from '../model/record.ts';
import { hasReachedTarget, isRollback, samePlace } from './versions.ts';

const UNDOINGS = 3;
const UNDOINGS_WITHIN_MS = HOUR;
// Of those that tagwire made. Such a version is far behind by then. What a person ordered is never dropped.
const MAX_OWN_HOLDS = 50;

export const RETRY_ADVICE = 'Push a newer version, or run "tagwire retry"';

/** A hold that a person ordered on this watch. */
export const isOrderedHold = ({ madeBy, isRevert }: Hold): boolean => !madeBy && !isRevert;

export function addHold(record: WatchRecord, hold: Hold): WatchRecord {
  const earlier = record.holds.find(({ version }) => sameVersion(version, hold.version));
  const outlasts =
    earlier && (isOrderedHold(earlier) ? !isOrderedHold(hold) : hold.madeBy === 'block' && !earlier.isRevert);
  const holds = [
    ...record.holds.filter((other) => other !== earlier),
    outlasts ? { ...earlier, isFloor: hold.isFloor } : hold,
  ];
  const dropped = holds.filter((one) => !isOrderedHold(one)).slice(0, -MAX_OWN_HOLDS);
  return { ...record, holds: holds.filter((one) => !dropped.includes(one)) };
}

export const holdsAt = ({ holds }: WatchRecord, place: Place): Hold[] =>
  holds.filter((hold) => !hold.place || samePlace(hold.place, place));

/** A version that had no effect is sound, and may be written once its place is corrected. */
export function failureHold(entry: VersionRecord, fate: string): Hold {
  const { version, at, failure, place } = entry;
  return {
    version,
    why: `${fate}${failure ? `: ${failure.detail}` : ''}. ${RETRY_ADVICE}`,
    writtenAt: at,
    isRevert: false,
    // Going further back must not free the versions between this one and the one that failed first.
    isFloor: !isRollback(entry),
    place: failure?.cause === 'no-effect' ? place : undefined,
    madeBy: 'tagwire',
  };
}

/** Ends a rollback that a person ordered. All that they wanted gone is held, and a pin moves along, or it would bring it back. */
export function withRollbackDone(record: WatchRecord, now: number): WatchRecord {
  const { rollback, pin, versions } = record;
  if (!rollback) return record;
  const holdOn = (version: Version): Hold => {
    const entry = versions.findLast((one) => hasReachedTarget(one) && sameVersion(one.version, version));
    const fate = entry
      ? `was rolled back by ${rollback.actor}`
      : `was about to be written when ${rollback.actor} rolled back`;
    const unwritten = {
      version,
      why: `${fate}. ${RETRY_ADVICE}`,
      writtenAt: now,
      isRevert: false,
      isFloor: true,
    };
    return entry ? { ...failureHold(entry, fate), madeBy: undefined } : unwritten;
  };
  const { actor, at, note, from, to, overtaken = [] } = rollback;
  return {
    ...[from, ...overtaken].map(holdOn).reduce(addHold, record),
    rollback: undefined,
    pin: pin && {
      actor,
      at,
      note,
      version: to,
      untilNewer: pin.untilNewer && { left: [...(pin.untilNewer.left ?? []), from] },
    },
  };
}

export function revertHold({ version, at, place }: VersionRecord, why: string): Hold {
  return { version, why, writtenAt: at, isRevert: true, isFloor: true, place };
}

function isUndoneOften({ versions, retriedAt = 0 }: WatchRecord, entry: VersionRecord): boolean {
  const since = Math.max(entry.at - UNDOINGS_WITHIN_MS, retriedAt);
  const undone = versions.filter(
    ({ state, version, at }) => state === 'undone' && at >= since && sameVersion(version, entry.version),
  );
  return undone.length >= UNDOINGS;
}

/** Why an undone patch is not made again, or undefined if it gets another try. `record` has it as undone. */
export function whyPatchIsHeld(
  record: WatchRecord,
  entry: VersionRecord,
  { owner }: ApplicationSummary,
): string | undefined {
  const then = 'Then run "tagwire retry"';
  // An owner would undo it every time, and each try rolls the pods there and back.
  if (owner)
    return `was undone, and ${owner} owns the Application. ${ownerRemedy(owner.split('/')[0] ?? '')}. ${then}`;
  if (!isUndoneOften(record, entry)) return undefined;
  return `was undone ${UNDOINGS} times in an hour, by a person or a program. Stop that, or set write-back-method to "git". ${then}`;
}

/** After an update, only the versions that failed stay held, each by itself. */
export function holdsAfterUpdate({ holds }: WatchRecord, { version }: VersionRecord): Hold[] {
  return holds
    .filter((hold) => !hold.isRevert && !sameVersion(hold.version, version))
    .map((hold) => ({ ...hold, isFloor: false, release: undefined }));
}

export const newHolds = (before: WatchRecord, after: WatchRecord): Hold[] =>
  after.holds.filter(({ version }) => !before.holds.some((old) => sameVersion(old.version, version)));
