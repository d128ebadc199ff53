import { describe, expect, it } from 'vitest';
import { createMemoryStore } from '../../../lib/adapters/store/memory.ts';
import { addPending, listPending, removePending, watchesIn } from '../../../lib/flows/store/pending.ts';
import { handOver, isStalled } from '../../../lib/flows/write/hand-over.ts';
import { testClock } from '../../support/platform.ts';

describe.each([
  [40, 1],
  [1, 40],
])('with %i entries of %i watches', (entries, length) => {
  it.each([
    ['three invocations in a row finish nothing', [0, 0, 0], true],
    ['each of many finishes something', Array.from({ length: 30 }, () => 1), false],
    ['progress comes between those that finish nothing', [0, 0, 1, 0, 0, 1, 0, 0], false],
  ])('whether a lane is stalled when %s', async (_, finished, stalled) => {
    const work = createMemoryStore(testClock());
    for (let entry = 0; entry < entries; entry++)
      await addPending(
        work,
        'lane',
        Array.from({ length }, () => ({})),
      );
    const list = () => listPending(work, 'lane');
    let wakes = 0;
    for (const count of finished) {
      const found = await list();
      await removePending(work, 'lane', found, new Set(watchesIn(found).slice(0, count)));
      await handOver({ work, queues: { wake: () => wakes++ } }, 'lane', found, await list());
    }
    expect([isStalled(await list()), wakes]).toEqual([stalled, finished.length]);
  });
});
