import { describe, expect, it } from 'vitest';
import { createMemoryStore } from '../../../lib/adapters/store/memory.ts';
import { MINUTE } from '../../../lib/core/model/duration.ts';
import { OPERATOR } from '../../../lib/core/model/watch-status.ts';
import { readJournal } from '../../../lib/flows/queries/journal.ts';
import { appendEvents } from '../../../lib/flows/store/journal.ts';
import { journalPart } from '../../../lib/flows/store/partitions.ts';
import { range } from '../../support/fleet.ts';
import { statusOf, storeContextOf } from '../../support/stored.ts';
import { scriptedClock } from '../../support/timeline.ts';

/** Ten events a minute, over 20 Applications. Every fifth is an order. `reads` counts the entries that pages take. */
async function journalOf(length: number) {
  const clock = scriptedClock();
  const store = createMemoryStore(clock);
  const reads = { entries: 0 };
  const last = async (...args) => {
    const page = await store.last(...args);
    reads.entries += page.length;
    return page;
  };
  const context = storeContextOf({ ...store, last }, clock);
  const eventOf = (index): any => ({
    id: String(index),
    event: index % 5 ? 'updated' : 'paused',
    order: index % 5 ? undefined : { name: 'pause', actor: 'ada' },
    status: statusOf(`argocd/app-${index % 20}`, 'newer-version 1.0.0 1.1.0'),
  });
  for (let index = 0; index < length; index += 10, clock.advance(MINUTE))
    await appendEvents(context, range(index, index + 10).map(eventOf));
  return {
    context,
    reads,
    eventOf,
    page: (query = {}) => readJournal(context, { viewer: OPERATOR, limit: 7, ...query }),
  };
}

const idsOf = ({ events }) => events.map(({ id }) => Number(id));
const ofTeam = { seesAll: false, mayView: ({ application }) => application === 'argocd/app-3' };

describe.each([
  ['everything', {}, () => true],
  ['orders', { onlyOrders: true }, (index) => index % 5 === 0],
  [
    'two Applications',
    { applications: ['argocd/app-1', 'argocd/app-2'] },
    (index) => [1, 2].includes(index % 20),
  ],
  ["a team's reader", { viewer: ofTeam }, (index) => index % 20 === 3],
])('the pages of %s', (_, query, isIn) => {
  it('give each event once, newest first, while more are added', async () => {
    const { context, page, eventOf } = await journalOf(300);
    const ids: number[] = [];
    let cursor;
    do {
      const found = await page({ ...query, cursor });
      ids.push(...idsOf(found));
      cursor = found.next;
      await appendEvents(context, [eventOf(1000 + ids.length)]);
    } while (cursor);
    expect(ids).toEqual(range(0, 300).filter(isIn).reverse());
  });

  it('read no more of a journal that is ten times as long', async () => {
    const [short, long] = [await journalOf(1000), await journalOf(10_000)];
    await Promise.all([short.page(query), long.page(query)]);
    expect(long.reads.entries).toBeGreaterThan(0);
    expect(long.reads.entries).toBeLessThanOrEqual(short.reads.entries * 1.2);
  });
});

it('a page ends, with a next one, when nothing in a long stretch is for its reader', async () => {
  const { page, reads } = await journalOf(10_000);
  const { events, next } = await page({ viewer: { seesAll: false, mayView: () => false } });
  expect([events, typeof next]).toEqual([[], 'string']);
  expect(reads.entries).toBeLessThan(3000);
});

it('an event that is found again after a crash keeps its first time and place', async () => {
  const { context, page, eventOf } = await journalOf(20);
  const before = await page({ limit: 100 });
  await appendEvents(context, [eventOf(3)]);
  expect(await page({ limit: 100 })).toEqual(before);
});

it.each([
  ['a part of them', range(100, 160)],
  ['all of them in another order', range(0, 600).reverse()],
  ['every third', range(0, 200).map((index) => 3 * index)],
])('pages give each of 600 events of one moment once, after %s were found again', async (_, again) => {
  const { context, page, eventOf } = await journalOf(0);
  await appendEvents(context, range(0, 600).map(eventOf));
  context.clock.advance(MINUTE);
  await appendEvents(context, [...again, 600].map(eventOf));
  const ids: number[] = [];
  let cursor;
  do {
    const found = await page({ cursor, limit: 37 });
    ids.push(...idsOf(found));
    cursor = found.next;
  } while (cursor);
  expect(ids).toEqual(range(0, 601).reverse());
});

it('a page reads no more of a moment that has ten times as many events', async () => {
  const counts: number[] = [];
  for (const length of [2000, 20_000]) {
    const { context, page, reads, eventOf } = await journalOf(0);
    await appendEvents(context, range(0, length).map(eventOf));
    await page();
    counts.push(reads.entries);
  }
  expect(counts[1]).toBe(counts[0]);
});

it('events of one moment share entries, which long ones do not overfill', async () => {
  const { context, eventOf } = await journalOf(0);
  const entries = async () =>
    (
      await Promise.all(range(0, 8).map((part) => context.store.list(journalPart(`${part}`), 'all/')))
    ).flatMap((found) => [...found.values()]);
  await appendEvents(context, range(0, 200).map(eventOf));
  expect((await entries()).length).toBeLessThan(20);
  const order = { name: 'pause', actor: 'ada', note: 'ü'.repeat(20_000) };
  await appendEvents(
    context,
    range(200, 400).map((index) => ({ ...eventOf(index), order })),
  );
  const sizes = (await entries()).map((entry) => Buffer.byteLength(JSON.stringify(entry)));
  expect(Math.max(...sizes)).toBeLessThan(50_000);
});

it('a page goes back no further than it is asked to', async () => {
  const { context, page } = await journalOf(50);
  const since = context.clock.now() - 2.5 * MINUTE;
  expect(idsOf(await page({ since, limit: 100 }))).toEqual(range(30, 50).reverse());
});
