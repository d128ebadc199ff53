import { describeAttribution, type Attribution } from '../model/attribution.ts';
import { noLongerApplies, type Order } from '../model/order.ts';
import type { Entries } from '../model/ports/store.ts';
import { EVERYTHING, parseWatchKey, pauseKey } from '../model/watch-id.ts';
import type { WatchStatus } from '../model/watch-status.ts';
import { alreadySo, type OrderOutcome } from './rule.ts';

// Every check reads them all.
const MAX_PAUSES = 2000;

export const pauseKeyOf = ({ application }: Order): string =>
  application ? pauseKey(application.instanceId, application.application) : EVERYTHING;

/** What is paused besides the one pause that the order names. */
function stillPaused(pauses: Entries<Attribution>, { application }: Order): string[] {
  const all = pauses.get(EVERYTHING);
  if (application)
    return all ? [`Everything was paused ${describeAttribution(all)}, until "tagwire resume --all".`] : [];
  const own = [...pauses.keys()]
    .filter((key) => key !== EVERYTHING)
    .map((key) => parseWatchKey(key).application);
  return own.length > 0 ? [`These keep a pause of their own: ${own.join(', ')}.`] : [];
}

/** The answer to `pause` or `resume`, from the pauses that are stored. */
export function pauseOutcome(
  order: Order,
  pauses: Entries<Attribution>,
  watches: readonly WatchStatus[],
): OrderOutcome {
  const [key, name] = [pauseKeyOf(order), order.application?.application];
  const earlier = pauses.get(key);
  const done = (message: string): OrderOutcome => ({
    changed: true,
    message,
    changes: watches.map((watch) => ({ watch, message })),
  });
  if (order.name === 'pause') {
    if (name && !earlier && pauses.size >= MAX_PAUSES)
      throw noLongerApplies(
        `${MAX_PAUSES} Applications are paused, which is the limit. Resume some, or run "tagwire pause --all".`,
      );
    const replaced = earlier
      ? ` It had been paused ${describeAttribution(earlier)}, and one "resume" ends both.`
      : '';
    return done(
      `${name ?? 'Everything'} is paused. Only "tagwire rollback", "tagwire pin" and "tagwire block" still write.${replaced}`,
    );
  }
  const remaining = stillPaused(pauses, order);
  if (earlier || pauses.damaged.includes(key))
    return done([`The pause of ${name ?? 'everything'} has ended.`, ...remaining].join(' '));
  const none = [`No pause of ${name ?? 'everything'} is stored.`, ...remaining].join(' ');
  if (pauses.has(EVERYTHING)) throw noLongerApplies(none);
  return alreadySo(`${none} A pause in an annotation or in the configuration has to be removed there.`);
}
