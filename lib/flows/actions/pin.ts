import { setsVersion } from '../../core/ledger/versions.ts';
import { formatVersion } from '../../core/model/image.ts';
import { PIN_GOES_PAST } from '../../core/decision/pin.ts';
import { ActionRefused, changedOne, changeWatch, describeWatch, onlyWatch, type Action } from './action.ts';

export const pinAction: Action = {
  takes: ['alias', 'version'],
  async run(context, { watches, version, by }) {
    if (!version) throw new ActionRefused('bad-input', 'Name the version to pin, such as 1.2.3.');
    const watch = onlyWatch(watches);
    // The later order counts, so it ends a rollback that has yet to be written.
    const { holds } = await changeWatch(context, watch, (record) => ({
      ...record,
      pin: { ...by, version },
      rollback: undefined,
    }));

    const text = formatVersion(version);
    const isHeld = holds.some((hold) => setsVersion([hold.version], version));
    const message = `${describeWatch(watch)} is pinned to ${text}${isHeld ? ', although that version is held' : ''}. ${PIN_GOES_PAST}`;
    return changedOne({ watch, reason: 'pinned', message, version: text });
  },
};
