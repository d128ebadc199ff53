import { groupBy } from '../../model/collections.ts';
import type { Entry, Strategy } from './strategy.ts';
import { timesOfDeleted } from './times.ts';

export const newestPush: Strategy = async (field) => {
  const { entries, current, outside, catalog } = field;
  const { times, exact } = await catalog.pushTimes();
  const deleted = await timesOfDeleted(field, (tag) => times.get(tag));
  const pushedAt = ({ tag }: Entry): number => times.get(tag) ?? deleted.get(tag) ?? -1;

  // Tags that were first seen together tie. Their build times decide, unless they are behind the current tag.
  const floor = Math.max(0, ...current.map(pushedAt));
  const tied = [...groupBy(exact ? [] : [...entries, ...outside], pushedAt)]
    .filter(([time, group]) => time >= floor && group.length > 1)
    .flatMap(([, group]) => group.map(({ tag }) => tag));
  const images = await catalog.describe(
    tied,
    current.map(({ tag }) => tag),
  );
  // A deleted tag has lost its build time, so none that was first seen with it is known to be newer.
  const lost = (tag: string): number =>
    !field.isListed(tag) && current.some((one) => one.tag === tag) ? Number.MAX_SAFE_INTEGER : 0;
  const builtAt = ({ tag }: Entry): number => images.get(tag)?.createdAt ?? lost(tag);

  const compare = (a: Entry, b: Entry): number => pushedAt(a) - pushedAt(b) || builtAt(a) - builtAt(b);
  return {
    excludes: (entry) => (pushedAt(entry) >= 0 ? undefined : 'without a push time'),
    compare,
    isOlder: (entry, running) => compare(entry, running) < 0,
  };
};
