import { expect, it } from 'vitest';
import { DAY } from '../../../lib/core/model/duration.ts';
import { registerDownstreams, wakeDownstreams } from '../../../lib/flows/commit/downstreams.ts';
import { digestSighting } from '../../../lib/flows/decide/catalog/sightings.ts';
import { digestsSeenIn, DOWNSTREAMS } from '../../../lib/flows/store/partitions.ts';
import { range } from '../../support/fleet.ts';
import { timeline } from '../../support/timeline.ts';

const SETTINGS = { argocd: [{ directory: '.' }] };

it('keeps 2,000 downstreams with long names in small entries, and wakes them all', async () => {
  const { begin, store, sent } = timeline(SETTINGS);
  const upstream = { instance: 'main', application: 'argocd/staging' };
  const names = range(0, 2000).map((index) => `argocd/${String(index).padStart(250, 'x')}`);
  const reports: any = names.map((application) => ({
    status: { instance: 'main', application },
    awaitedUpstreams: [upstream],
  }));
  await registerDownstreams(begin(), reports.slice(0, 900));
  await registerDownstreams(begin(), reports);

  const pages = [...(await store.list(DOWNSTREAMS)).values()];
  expect(Math.max(...pages.map((page) => JSON.stringify(page).length))).toBeLessThan(300_000);
  expect(
    pages
      .flat()
      .map(({ application }: any): string => application)
      .sort(),
  ).toEqual(names.toSorted());
  await wakeDownstreams(begin(), [upstream]);
  expect(JSON.stringify(sent).match(/argocd\/x/g)).toHaveLength(2000);
});

it('keeps a first-seen time for as long as it is asked for, and forgets the others', async () => {
  const { begin, store, clock } = timeline(SETTINGS);
  const seen = (digest: string) => digestSighting(begin(), 'shop', digest, clock.now());
  await store.put(digestsSeenIn('shop'), [{ key: 'stored-without-an-end', value: clock.now() }]);
  const first = await seen('waiting');
  for (const month of range(0, 60)) {
    clock.advance(30 * DAY);
    expect(await seen('waiting')).toBe(first);
    await seen(`pushed-${month}`);
  }
  const keys = [...(await store.list(digestsSeenIn('shop'))).keys()];
  expect(keys).not.toContain('stored-without-an-end');
  expect(keys.length).toBeLessThan(20);
});
