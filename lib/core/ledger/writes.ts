import { sameVersion } from '../model/image.ts';
import type { SideBranchState, VersionRecord, WatchRecord } from '../model/record.ts';
import { addHold, failureHold, holdsAfterUpdate } from './holds.ts';
import {
  amendEntry,
  appendEntry,
  currentEntry,
  hasReachedTarget,
  isRollback,
  moveEntry,
  removeEntries,
} from './versions.ts';

/** The life of a write of ours: intended, perhaps proposed, then written. */

// A request that timed out may still be carried out, so its intent outlives the next few.
const MAX_INTENTS = 3;

/** Stored before the write. It is evidence for later reads, never an order. */
export function addIntent(record: WatchRecord, intent: VersionRecord): WatchRecord {
  const others = record.versions.filter(
    ({ state, version }) => state === 'intended' && !sameVersion(version, intent.version),
  );
  const kept = others.slice(1 - MAX_INTENTS);
  return appendEntry(
    removeEntries(record, (entry) => entry.state === 'intended' && !kept.includes(entry)),
    intent,
  );
}

export const dropIntent = (record: WatchRecord, id: string): WatchRecord =>
  removeEntries(record, (entry) => entry.id === id && entry.state === 'intended');

export const dropProposal = (record: WatchRecord): WatchRecord =>
  removeEntries(record, ({ state }) => state === 'proposed');

/** The version waits on a side branch, in place of any that waited before. */
export function markProposed(
  record: WatchRecord,
  id: string,
  waiting: Omit<SideBranchState, 'branch'>,
): WatchRecord {
  const entry = record.versions.find((candidate) => candidate.id === id);
  if (!entry || hasReachedTarget(entry)) return record;
  const alone = removeEntries(record, (other) => other.state === 'proposed' && other.id !== id);
  return moveEntry(alone, entry, 'proposed', { proposal: { ...entry.proposal, ...waiting } });
}

function endReplaced(record: WatchRecord, successor: VersionRecord, now: number): WatchRecord {
  const replaced = currentEntry(record);
  if (!replaced) return record;
  if (!isRollback(successor)) {
    const ended = amendEntry(record, replaced, { endedAt: now });
    return replaced.failure?.blamed ? addHold(ended, failureHold(replaced, 'failed')) : ended;
  }
  const ended = moveEntry(record, replaced, 'rolled-back', { endedAt: now });
  const actor = record.rollback?.actor;
  const hold = failureHold(replaced, actor ? `was rolled back by ${actor}` : 'was rolled back');
  return { ...addHold(ended, { ...hold, release: successor.write?.release }), rollback: undefined };
}

/** The intended or proposed version is in the target now. */
export function markWritten(
  record: WatchRecord,
  id: string,
  { at, commit }: Pick<VersionRecord, 'at' | 'commit'>,
): WatchRecord {
  const entry = record.versions.find((candidate) => candidate.id === id);
  if (!entry || hasReachedTarget(entry)) return record;
  const ended = endReplaced(record, entry, at);
  const holds = entry.write?.reason === 'newer-version' ? holdsAfterUpdate(ended, entry) : ended.holds;
  const isOvertaken = (other: VersionRecord): boolean => other.state === 'intended' && other.at <= entry.at;
  const written = moveEntry({ ...ended, holds }, entry, 'written', { proposal: undefined, at, commit });
  return appendEntry(
    removeEntries(written, isOvertaken),
    written.versions.find((one) => one.id === id) ?? entry,
  );
}

/** Forgets the current version's failure, so that it is judged anew together with a fix for another image. */
export function restartRollout(record: WatchRecord, release: string, now: number): WatchRecord {
  const entry = currentEntry(record);
  if (!entry?.write) return record;
  return moveEntry({ ...record, seen: undefined }, entry, 'written', {
    at: now,
    write: { ...entry.write, release },
    failure: undefined,
    appliedAt: undefined,
    firstHealthyAt: undefined,
    unwellSince: undefined,
    crashingSince: undefined,
  });
}
