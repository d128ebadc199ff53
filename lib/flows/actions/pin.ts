import { PIN_GOES_PAST } from '../../core/decision/pin.ts';
import { setsVersion } from '../../core/ledger/versions.ts';
import { formatVersion } from '../../core/model/image.ts';
import { droppedOrder } from '../../core/status/events.ts';
import { ActionRefused, changedOne, changeWatch, describeWatch, onlyWatch, type Action } from './action.ts';

export const pinAction: Action = {
  takes: ['alias', 'version'],
  async run(context, { watches, version, by }) {
    if (!version) throw new ActionRefused('bad-input', 'Name the version to pin, such as 1.2.3.');
    const watch = onlyWatch(watches);
    // The later order counts, so it ends a rollback that has yet to be written.
    const { before } = await changeWatch(context, watch, (record) => ({
      ...record,
      pin: { ...by, version },
      rollback: undefined,
    }));

    const text = formatVersion(version);
    const isHeld = before.holds.some((hold) => setsVersion([hold.version], version));
    const message = `${describeWatch(watch)} is pinned to ${text}${isHeld ? ', although that version is held' : ''}. ${PIN_GOES_PAST}`;
    const { rollback } = before;
    const detail = `The rollback was dropped, since ${by.actor} pinned ${text} before it was written.`;
    const dropped = rollback && [
      droppedOrder(watch, 'rollback', rollback, { from: rollback.from, to: rollback.to, detail }),
    ];
    return changedOne({ watch, message, version, dropped });
  },
};
