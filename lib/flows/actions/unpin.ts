import {
  alreadySo,
  changedOne,
  changeWatch,
  describeWatch,
  onlyWatch,
  recordsOf,
  type Action,
} from './action.ts';

export const unpinAction: Action = {
  takes: ['alias'],
  async run(context, { watches, application }) {
    const recordOf = await recordsOf(context, watches);
    const pinned = watches.filter((watch) => recordOf(watch).pin);
    if (pinned.length === 0) return alreadySo(`${application?.application} has no such pin.`);

    const watch = onlyWatch(pinned);
    await changeWatch(context, watch, (record) => ({ ...record, pin: undefined }));
    return changedOne({
      watch,

      message: `${describeWatch(watch)} follows its policy again.`,
    });
  },
};
