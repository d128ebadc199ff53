import { EMPTY_RECORD, type VersionRecord, type WatchRecord } from '../../core/model/record.ts';
import { amendEntry, currentEntry, proposedEntry } from '../../core/ledger/versions.ts';
import { dropProposal } from '../../core/ledger/writes.ts';
import { formatVersion, type Version } from '../../core/model/image.ts';
import type { Result } from '../../core/model/result.ts';
import { changeRecords, discardDamaged } from '../ledger/records.ts';
import { LEDGER } from '../partitions.ts';
import { watchKey } from '../watch-check.ts';
import { alreadySo, changedAll, describeWatch, type Action, type ActionChange } from './action.ts';

export const EVERY_VERSION = 'every version';

/** Our last write, if the latest result shows another version in its place and no check has entered that yet. */
function unnoticedRevert(record: WatchRecord, { outcome, from }: Result): VersionRecord | undefined {
  const entry = currentEntry(record);
  const isElsewhere = outcome !== 'updated' && from !== null && from !== formatVersion(entry?.version ?? {});
  return entry?.write && isElsewhere && outcome !== 'failed' ? entry : undefined;
}

function heldVersion(record: WatchRecord, result: Result): Version | undefined {
  const revertedAside = result.reason === 'reverted' ? proposedEntry(record) : undefined;
  return (record.holds.at(-1) ?? unnoticedRevert(record, result) ?? revertedAside)?.version;
}

function lift(record: WatchRecord, result: Result, now: number): WatchRecord {
  const entry = unnoticedRevert(record, result);
  const noticed = entry ? amendEntry(record, entry, { state: 'undone', endedAt: now }) : record;
  return { ...(result.reason === 'reverted' ? dropProposal(noticed) : noticed), holds: [], retriedAt: now };
}

/** Ends the holds of these watches. A damaged record is deleted, so that its watch starts afresh. */
export const retryAction: Action = {
  takes: ['alias'],
  async run(context, { watches, application, by }) {
    const { store } = context;
    const damaged = watches.filter(({ reason }) => reason === 'record-damaged');
    if (damaged.length > 0) await discardDamaged(store, damaged.map(watchKey));

    const records = await store.get(LEDGER, watches.map(watchKey));
    const changes = watches.flatMap((watch): ActionChange[] => {
      const held = heldVersion(records.get(watchKey(watch)) ?? EMPTY_RECORD, watch);
      const version = held && formatVersion(held);
      const lifted = damaged.includes(watch) ? EVERY_VERSION : version;
      const message = `Lifted the hold on ${lifted} of ${describeWatch(watch)}.`;
      return lifted ? [{ watch, reason: 'retried', message, version }] : [];
    });
    if (changes.length === 0) return alreadySo(`${application?.application} has no hold.`);

    await changeRecords(
      context,
      new Map(changes.map(({ watch }) => [watchKey(watch), (record) => lift(record, watch, by.at)])),
    );
    return changedAll(changes);
  },
};
