import { expect, it } from 'vitest';
import { createMemoryStore } from '../../../lib/adapters/store/memory.ts';
import { MINUTE, SECOND } from '../../../lib/core/model/duration.ts';
import { STATUSES } from '../../../lib/flows/store/partitions.ts';
import { noteChangedStatuses, StatusCache } from '../../../lib/flows/store/statuses.ts';
import { statusOf } from '../../support/stored.ts';
import { scriptedClock } from '../../support/timeline.ts';

it('follows the notes, also late ones, and makes up for a lost one within ten minutes', async () => {
  const clock = scriptedClock(0);
  const store = createMemoryStore(clock);
  const cache = new StatusCache({ store, clock });
  const put = (key) => store.put(STATUSES, [{ key, value: statusOf(key, 'up-to-date') }]);
  await Promise.all(['b', 'c'].map(put));
  const names = async () => (await cache.statuses()).map(({ application }) => application);
  const first = await cache.statuses();
  clock.advance(3 * MINUTE + 5 * SECOND);
  expect(await cache.statuses()).toBe(first);

  await Promise.all([put('a'), put('lost'), store.delete(STATUSES, ['c'])]);
  await noteChangedStatuses({ store, clock: { ...clock, now: () => clock.now() - 20 * SECOND } }, ['a', 'c']);
  clock.advance(4 * MINUTE);
  expect(await names()).toEqual(['a', 'b']);
  clock.advance(3 * MINUTE);
  expect(await names()).toEqual(['a', 'b', 'lost']);
});
