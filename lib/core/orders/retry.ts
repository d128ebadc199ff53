import { mayRunAgain, withVerificationsRetried } from '../ledger/verifications.ts';
import { currentEntry, moveEntry, proposedEntry } from '../ledger/versions.ts';
import { dropProposal } from '../ledger/writes.ts';
import { blockOf, describeBlock } from '../model/block.ts';
import { formatVersion, sameVersion, type Version } from '../model/image.ts';
import type { VersionRecord, WatchRecord } from '../model/record.ts';
import type { WatchStatus } from '../model/watch-status.ts';
import { excerpt } from '../model/words.ts';
import { describeWatch } from '../status/order-events.ts';
import { outcomeOf, versionInTarget } from '../status/outcome.ts';
import type { WatchRule } from './rule.ts';

export const EVERY_VERSION = 'every version';

/** Our last write, if the latest status shows another version in its place and no check has entered that yet. */
function unnoticedRevert(record: WatchRecord, status: WatchStatus): VersionRecord | undefined {
  const [entry, found, { outcome }] = [currentEntry(record), versionInTarget(status), outcomeOf(status)];
  const isElsewhere =
    outcome !== 'updated' && outcome !== 'failed' && !!found && !sameVersion(found, entry?.version);
  return entry?.write && isElsewhere ? entry : undefined;
}

const isReverted = (status: WatchStatus): boolean => outcomeOf(status).reason === 'reverted';

function heldVersion(record: WatchRecord, status: WatchStatus): Version | undefined {
  const revertedAside = isReverted(status) ? proposedEntry(record) : undefined;
  return (record.holds.at(-1) ?? unnoticedRevert(record, status) ?? revertedAside)?.version;
}

function lift(record: WatchRecord, status: WatchStatus, now: number): WatchRecord {
  const entry = unnoticedRevert(record, status);
  const noticed = entry ? moveEntry(record, entry, 'undone', { endedAt: now }) : record;
  return { ...(isReverted(status) ? dropProposal(noticed) : noticed), holds: [], retriedAt: now };
}

const isDamaged = ({ fault }: WatchStatus): boolean => fault?.reason === 'record-damaged';

function unverifiedVersion(record: WatchRecord): Version | undefined {
  const entry = currentEntry(record);
  return entry?.verifications?.some(mayRunAgain) ? entry.version : undefined;
}

const keptVersion = ({ waits }: WatchStatus): Version | undefined =>
  waits.flatMap((wait) => (wait.gate === 'kept-for-soak' ? wait.kept : []))[0];

/** Ends the holds of these watches, and like any order their stay for a soak. A watch whose record was damaged starts afresh. */
export const retryRule: WatchRule = {
  restsOn: ['holds'],

  select(watches, { application }) {
    const held = watches.filter(
      ({ status, record }) =>
        isDamaged(status) ||
        (heldVersion(record, status) ?? keptVersion(status) ?? unverifiedVersion(record)),
    );
    return held.length > 0 ? held : `${application?.application} has no hold.`;
  },

  apply({ status, record, blocked }, { by }) {
    const version = heldVersion(record, status);
    const [kept, unverified] = [keptVersion(status), unverifiedVersion(record)];
    // The holds on older versions have nothing to do with that, and stay.
    if (unverified)
      return {
        record: withVerificationsRetried(record, by.at),
        version: unverified,
        message: `${formatVersion(unverified)} is verified again in ${describeWatch(status)}.`,
      };
    if (!version && kept)
      return {
        record: { ...record },
        version: kept,
        message: `${describeWatch(status)} no longer keeps ${formatVersion(kept)} for a soak.`,
      };
    const others = record.holds.slice(0, -1).map((hold) => formatVersion(hold.version));
    const lifted = isDamaged(status) || !version ? EVERY_VERSION : formatVersion(version);
    const also =
      others.length > 0
        ? ` ${excerpt(others.join(', '), 300)} ${others.length > 1 ? 'are' : 'is'} no longer held either.`
        : '';
    const block = version && blockOf(blocked, version);
    return {
      record: lift(record, status, by.at),
      version,
      message: `Lifted the hold on ${lifted} of ${describeWatch(status)}.${also}${block ? ` But it ${describeBlock(block)}.` : ''}`,
    };
  },
};
