import { expect, it } from 'vitest';
import { createMemoryStore } from '../../../lib/adapters/store/memory.ts';
import { pendingIn } from '../../../lib/flows/store/partitions.ts';
import { addPending, listPending, removePending, watchesIn } from '../../../lib/flows/store/pending.ts';
import { range } from '../../support/fleet.ts';
import { testClock } from '../../support/platform.ts';

const pendingOf = (index): any => ({ instance: 'main', application: `argocd/app-${index}`, alias: 'app' });
const numberOf = ({ application }) => Number(application.split('-')[1]);
const numbersIn = async (work) =>
  watchesIn(await listPending(work, 'lane'))
    .map(numberOf)
    .sort((a, b) => a - b);

it('keeps what a round has not done, and what was added again during it', async () => {
  const work = createMemoryStore(testClock());
  await addPending(work, 'lane', range(0, 250).map(pendingOf));
  const found = await listPending(work, 'lane');
  expect(found.size).toBe(3);
  await addPending(work, 'lane', [pendingOf(7)]);
  await removePending(work, 'lane', found, new Set(watchesIn(found).filter((one) => numberOf(one) < 150)));
  expect(await numbersIn(work)).toEqual([7, ...range(150, 250)]);
  expect((await listPending(work, 'lane')).size).toBe(3);
});

it('takes up the entries of format 1 beside its own', async () => {
  const work = createMemoryStore(testClock());
  await work.put({ ...pendingIn('lane'), version: 1 }, [{ key: 'old', value: pendingOf(1) }]);
  await addPending(work, 'lane', [pendingOf(2)]);
  expect(await numbersIn(work)).toEqual([1, 2]);
  const found = await listPending(work, 'lane');
  await removePending(work, 'lane', found, new Set(watchesIn(found)));
  expect(await numbersIn(work)).toEqual([]);
});
