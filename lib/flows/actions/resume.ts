import { describeAttribution, type Attribution } from '../../core/model/attribution.ts';
import { EVERYTHING } from '../../core/model/watch-id.ts';
import { PAUSES } from '../store/partitions.ts';
import { ActionRefused, alreadySo, type Action, type ActionChange, type ActionOrder } from './action.ts';
import { pauseKeyOf } from './pause.ts';

const describeFleetPause = (pause: Attribution): string =>
  `Everything was paused ${describeAttribution(pause)}, until "tagwire resume --all".`;

/** What is paused after this one pause has ended. */
function stillPaused(pauses: ReadonlyMap<string, Attribution>, { application }: ActionOrder): string[] {
  const all = pauses.get(EVERYTHING);
  if (application) return all ? [describeFleetPause(all)] : [];
  const own = [...pauses.keys()]
    .filter((key) => key !== EVERYTHING)
    .map((key) => key.split('/').slice(1, 3).join('/'));
  return own.length > 0 ? [`These keep a pause of their own: ${own.join(', ')}.`] : [];
}

export const resumeAction: Action = {
  takes: ['all'],
  async run({ store }, order) {
    const [key, pauses] = [pauseKeyOf(order), await store.list(PAUSES)];
    const paused = order.application?.application ?? 'everything';
    const remaining = stillPaused(pauses, order);
    if (!pauses.has(key) && !pauses.damaged.includes(key)) {
      const none = [`No pause of ${paused} is stored.`, ...remaining].join(' ');
      if (pauses.has(EVERYTHING)) throw new ActionRefused('no-longer-applies', none);
      return alreadySo(`${none} A pause in an annotation or in the configuration has to be removed there.`);
    }

    await store.delete(PAUSES, [key]);
    const ended = `The pause of ${paused} has ended.`;
    const changes = order.watches.map((watch): ActionChange => ({
      watch,

      message: ended,
    }));
    return { changed: true, message: [ended, ...remaining].join(' '), changes };
  },
};
