import { appendEntry } from '../ledger/append.ts';
import { addHold, failureHold } from '../ledger/holds.ts';
import { currentEntry, moveEntry } from '../ledger/versions.ts';
import { dropProposal } from '../ledger/writes.ts';
import { fingerprint } from '../model/collections.ts';
import { DAY } from '../model/duration.ts';
import type { Verdict } from '../model/fault.ts';
import { formatVersion, sameVersion, type Version } from '../model/image.ts';
import type { OwnWrite, WatchRecord } from '../model/record.ts';

/** Turns what format version 1 stored of a watch into versions and holds. */

export interface LastWriteV1 {
  place: string;
  from?: Version;
  to: Version;
  /** When `to` was written: the last few times, oldest first. */
  times: number[];
  wasDegraded: boolean;
  rolledBack: boolean;
}

export interface BranchWriteV1 {
  branch: string;
  to: Version;
}

export interface ProposedV1 {
  from?: Version;
  to: Version;
  isRollback: boolean;
  wasDegraded?: boolean;
  verdict: Verdict;
}

export interface WatchDataV1 {
  last?: LastWriteV1;
  branchWrite?: BranchWriteV1;
  proposed?: ProposedV1;
}

const IDS_KEPT = 8;
// A version that has stood this long is taken to have come up, and is not announced as deployed now.
const LONG_AGO_MS = DAY;

const idOfOldData = (...values: unknown[]): string => fingerprint(...values).slice(0, 16);

function ownWrite(id: string, version: Version, failingBefore: boolean, isRollback = false): OwnWrite {
  const detail = `${formatVersion(version)} is the version before the one that failed.`;
  return {
    ...(isRollback ? { reason: 'rolled-back', detail } : { reason: 'newer-version' }),
    release: id,
    failingBefore,
  };
}

function endCurrent(record: WatchRecord, endedAt: number, isUndone: boolean): WatchRecord {
  const entry = currentEntry(record);
  return entry ? moveEntry(record, entry, isUndone ? 'undone' : entry.state, { endedAt }) : record;
}

function absorbWrite(record: WatchRecord, last: LastWriteV1, at: number, now: number): WatchRecord {
  const id = idOfOldData(last.place, last.to, at);
  const current = currentEntry(record);
  if (record.versions.some((entry) => entry.id === id) || (current?.write && current.at > at)) return record;
  const isAgain = !!current?.write && sameVersion(current.version, last.to);
  return appendEntry(endCurrent(record, at, isAgain), {
    id,
    version: last.to,
    replaces: last.from,
    place: { target: last.place, values: [] },
    state: 'written',
    at,
    write: ownWrite(id, last.to, last.wasDegraded),
    appliedAt: at,
    ...(now - at > LONG_AGO_MS && { compared: true, firstHealthyAt: at + LONG_AGO_MS }),
  });
}

function absorbRollback(record: WatchRecord, { from, to }: LastWriteV1): WatchRecord {
  const entry = currentEntry(record);
  if (!entry?.write || !sameVersion(entry.version, to)) return record;
  const { id, at, place } = entry;
  const failure = { cause: 'degraded', detail: 'the Application was Degraded', at, blamed: true } as const;
  const hold = { ...failureHold({ ...entry, failure }, 'was rolled back'), place };
  const ended = addHold(moveEntry(record, entry, 'rolled-back', { failure, endedAt: at }), hold);
  return from
    ? appendEntry(ended, { id: idOfOldData(id), version: from, place, state: 'written', at })
    : ended;
}

function absorbLastWrite(record: WatchRecord, last: LastWriteV1, now: number): WatchRecord {
  const written = last.times.reduce((earlier, at) => absorbWrite(earlier, last, at, now), record);
  return last.rolledBack ? absorbRollback(written, last) : written;
}

function absorbProposal(
  record: WatchRecord,
  { branchWrite, proposed }: WatchDataV1,
  now: number,
): WatchRecord {
  const version = proposed?.to ?? branchWrite?.to;
  if (!version || record.versions.some((entry) => entry.write && sameVersion(entry.version, version)))
    return record;
  const id = idOfOldData(version, 'proposed');
  return appendEntry(dropProposal(record), {
    id,
    version,
    replaces: proposed?.from,
    place: { values: [] },
    state: 'proposed',
    at: now,
    write: ownWrite(id, version, !!proposed?.wasDegraded, proposed?.isRollback),
    proposal: {
      branch: sameVersion(branchWrite?.to, version) ? branchWrite?.branch : undefined,
      verdict: proposed?.verdict,
    },
  });
}

function markMigrated(record: WatchRecord, piece: unknown): WatchRecord {
  return { ...record, migrated: [...(record.migrated ?? []), idOfOldData(piece)].slice(-IDS_KEPT) };
}

/** Each piece counts once, so that a hold which was lifted does not come back. */
export function absorbVersion1(record: WatchRecord, data: WatchDataV1, now: number): WatchRecord {
  const { last, proposed, branchWrite } = data;
  let absorbed = record;
  const isNew = (piece: unknown): boolean => !absorbed.migrated?.includes(idOfOldData(piece));
  if (last && isNew(last)) absorbed = markMigrated(absorbLastWrite(absorbed, last, now), last);
  if (proposed && isNew(proposed.to))
    absorbed = markMigrated(absorbProposal(absorbed, data, now), proposed.to);
  if (branchWrite && isNew(branchWrite))
    absorbed = markMigrated(proposed ? absorbed : absorbProposal(absorbed, data, now), branchWrite);
  return absorbed;
}
