import { MINUTE } from '../model/duration.ts';
import { sameVersion, type Version } from '../model/image.ts';
import type { SideBranchState, VersionRecord, WatchRecord } from '../model/record.ts';
import { appendEntry } from './append.ts';
import { withApprovalUsed } from './approvals.ts';
import { addHold, failureHold, holdsAfterUpdate, withRollbackDone } from './holds.ts';
import {
  amendEntry,
  currentEntry,
  hasReachedTarget,
  isRollback,
  moveEntry,
  proposedEntry,
  removeEntries,
} from './versions.ts';

/** The life of a write of ours: intended, perhaps proposed, then written. */

// A request that timed out may still be carried out, so its intent outlives the next few.
const MAX_INTENTS = 3;
// No invocation lasts longer.
const UNDER_WAY_FOR_MS = 15 * MINUTE;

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
  return moveEntry(alone, entry, 'proposed', {
    proposal: { ...entry.proposal, mergingAt: undefined, ...waiting },
  });
}

/** Notes that the pull request of the proposed version is about to be merged, or with no time that it is not. */
export function markMerging(record: WatchRecord, mergingAt: number | undefined): WatchRecord {
  const entry = proposedEntry(record);
  return entry ? amendEntry(record, entry, { proposal: { ...entry.proposal, mergingAt } }) : record;
}

/** The versions whose write or merge has begun, and may land with nothing more being asked. */
export function writesUnderWay({ versions }: WatchRecord, now: number): Version[] {
  const beganAt = ({ state, proposal, at }: VersionRecord): number =>
    (state === 'intended' && !proposal ? at : proposal?.mergingAt) ?? -Infinity;
  return versions.filter((entry) => now - beganAt(entry) < UNDER_WAY_FOR_MS).map(({ version }) => version);
}

function endReplaced(record: WatchRecord, successor: VersionRecord, now: number): WatchRecord {
  const replaced = currentEntry(record);
  if (!replaced) return record;
  if (!isRollback(successor)) {
    const ended = amendEntry(record, replaced, { endedAt: now });
    return replaced.failure?.blamed ? addHold(ended, failureHold(replaced, 'failed')) : ended;
  }
  const ended = moveEntry(record, replaced, 'rolled-back', { endedAt: now });
  if (record.rollback) return withRollbackDone(ended, now);
  // It has not failed itself, and may go out again beside a fix.
  const { cause } = successor.write ?? {};
  if ((cause === 'release' || cause === 'sibling') && !replaced.failure?.blamed) return ended;
  const isForBlock = successor.write?.cause === 'block' && !replaced.failure?.blamed;
  return addHold(ended, {
    ...failureHold(replaced, 'was rolled back'),
    ...(isForBlock ? { madeBy: 'block' } : { release: successor.write?.release }),
  });
}

/** The intended or proposed version is in the target now. */
export function markWritten(
  record: WatchRecord,
  id: string,
  { at, commit }: Pick<VersionRecord, 'at' | 'commit'>,
): WatchRecord {
  const entry = record.versions.find((candidate) => candidate.id === id);
  if (!entry || hasReachedTarget(entry)) return record;
  const isPinEnded = entry.write?.cause === 'ends-pin' && (record.pin?.at ?? 0) <= entry.at;
  const unpinned = isPinEnded ? { ...record, pin: undefined } : record;
  const ended = endReplaced(withApprovalUsed(unpinned, entry.version), entry, at);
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
    verifications: undefined,
    isVerified: undefined,
  });
}
