import { kindOf } from '../../core/artifacts/index.ts';
import { currentEntry, moveEntry, proposedEntry } from '../../core/ledger/versions.ts';
import { dropProposal } from '../../core/ledger/writes.ts';
import { formatVersion, sameVersion, type Version } from '../../core/model/image.ts';
import type { VersionRecord, WatchRecord } from '../../core/model/record.ts';
import { recordIdOfStatus, type WatchStatus } from '../../core/model/watch-status.ts';
import { outcomeOf, versionInTarget } from '../../core/status/outcome.ts';
import { discardDamagedSightings } from '../decide/catalog/sightings.ts';
import { discardDamagedRecord } from '../store/ledger.ts';
import {
  alreadySo,
  changedAll,
  changeWatch,
  describeWatch,
  recordsOf,
  type Action,
  type ActionChange,
  type ActionContext,
} from './action.ts';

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

/** The damage may be in its record, or in the first-seen times of its repository. */
async function discardDamaged(context: ActionContext, watch: WatchStatus): Promise<void> {
  const [id, { artifact }] = [recordIdOfStatus(watch), watch];
  if (!id || !artifact) return;
  await discardDamagedRecord(context, id);
  await discardDamagedSightings(context.store, kindOf(artifact).display.addressOf(artifact));
}

/** Ends the holds of these watches. A watch whose record is damaged starts afresh. */
export const retryAction: Action = {
  takes: ['alias'],
  async run(context, { watches, application, by }) {
    const damaged = watches.filter(({ fault }) => fault?.reason === 'record-damaged');
    for (const watch of damaged) await discardDamaged(context, watch);

    const recordOf = await recordsOf(context, watches);
    const changes = watches.flatMap((watch): ActionChange[] => {
      const version = heldVersion(recordOf(watch), watch);
      const lifted = damaged.includes(watch) ? EVERY_VERSION : version && formatVersion(version);
      return lifted
        ? [{ watch, message: `Lifted the hold on ${lifted} of ${describeWatch(watch)}.`, version }]
        : [];
    });
    if (changes.length === 0) return alreadySo(`${application?.application} has no hold.`);
    await Promise.all(
      changes.map(({ watch }) => changeWatch(context, watch, (record) => lift(record, watch, by.at))),
    );
    return changedAll(changes);
  },
};
