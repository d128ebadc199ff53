import { expect, it } from 'vitest';
import { createMemoryStore } from '../../../lib/adapters/store/memory.ts';
import { pendingIn } from '../../../lib/flows/store/partitions.ts';
import { handOver, isStalled } from '../../../lib/flows/write/hand-over.ts';
import { testClock } from '../../support/platform.ts';

it.each([
  ['three invocations in a row finish nothing', [0, 0, 0], true],
  ['each of many finishes something', Array.from({ length: 30 }, () => 1), false],
  ['progress comes between those that finish nothing', [0, 0, 1, 0, 0, 1, 0, 0], false],
])('whether a lane is stalled when %s', async (_, finished, stalled) => {
  const [work, lane] = [createMemoryStore(testClock()), pendingIn('lane')];
  await work.put(
    lane,
    Array.from({ length: 40 }, (_one, index) => ({ key: `entry-${index}`, value: {} })),
  );
  let wakes = 0;
  for (const count of finished) {
    const found = await work.list(lane);
    await work.delete(lane, [...found.keys()].toReversed().slice(0, count));
    await handOver({ work, queues: { wake: () => wakes++ } }, 'lane', found, await work.list(lane));
  }
  expect([isStalled(await work.list(lane)), wakes]).toEqual([stalled, finished.length]);
});
