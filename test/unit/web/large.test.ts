import { describe, expect, it, vi } from 'vitest';
import { createMemoryStore } from '../../../lib/adapters/store/memory.ts';
import { DAY, HOUR, MINUTE } from '../../../lib/core/model/duration.ts';
import { migrate } from '../../../lib/flows/migrate/migrate.ts';
import { positionOf, putEvents } from '../../../lib/flows/store/journal.ts';
import { overHttpApi } from '../../../lib/runtime/aws/http-api.ts';
import { API_ROUTES } from '../../../lib/web/api/routes.ts';
import { largeFleet, longTag } from '../../support/large-fleet.ts';
import { testClock } from '../../support/platform.ts';
import { httpApiEvent } from '../../support/stack-lambda.ts';
import { putStatuses, statusOf, storeContextOf } from '../../support/stored.ts';
import { bearer, linkIn, webOver } from '../../support/web.ts';

const TOKEN = 'token-of-sre-for-tests';
const NOW = Date.parse('2027-03-31T12:00Z');
const range = (length: number) => Array.from({ length }, (_, index) => index);

async function open(statuses, events: any[] = []) {
  const clock = testClock(NOW);
  const store = createMemoryStore(clock);
  const context = storeContextOf(store, clock);
  const record = (some) =>
    putEvents(
      context,
      some.map((event) => ({ event, position: positionOf(event) })),
    );
  await migrate(context);
  await Promise.all([putStatuses(store, statuses), record(events)]);
  const read = { events: 0 };
  const last = async (...args) => {
    const entries = await (store as any).last(...args);
    read.events += entries.length;
    return entries;
  };
  const access = { tokens: { sre: 'env:TOKEN' }, grants: [{ who: 'token:sre', can: 'operate' }] };
  const { ask } = webOver({ ...store, last }, { access }, { env: { TOKEN }, clock });
  return {
    read,
    record,
    get: (url) => ask(url, bearer(TOKEN)),
    post: (url) => ask(url, bearer(TOKEN), 'POST'),
  };
}

const eventAt = (at: number, event: string, environment: string, { status, ...more }: any = {}) => ({
  id: `${at} ${event} ${environment}`,
  at,
  event,
  status: statusOf(`argocd/shop-${environment}`, 'up-to-date 1.0.0 1.1.0', { environment, ...status }),
  ...more,
});
const orderAt = (at: number, actor: string, note = 'why not', environment = 'production') =>
  eventAt(at, 'paused', environment, { order: { name: 'pause', actor, note } });

describe('300 Applications in 12 clusters', () => {
  it('have three columns, and the one failure leads its cell, its row and the page', async () => {
    const { text } = await (await open(largeFleet(NOW))).get('/');
    expect(text).toMatch(/Image or chart dev staging production service-25 \S+ \S+ \S+ Failed /);
    expect(text).toMatch(/is not healthy argocd\/service-25-prod-us-2 9 healthy, 1 failed /);
  });

  it('have short tags, which are found as they are shown, and are whole on their own page', async () => {
    const [{ get }, tag] = [await open(largeFleet(NOW)), longTag('service-7')];
    const { text, body } = await get(`/?q=${tag.slice(0, 8)}…`);
    expect([text.includes(tag), text.includes('All 1 ')]).toEqual([false, true]);
    expect((await get(/href="\.(\/version[^"]+)"/.exec(body)![1].replace('&amp;', '&'))).text).toContain(tag);
  });
});

describe('Activity', () => {
  const EVENTS = [
    ...range(120).map((index) =>
      orderAt(
        NOW - index * 6 * HOUR - MINUTE,
        index % 2 ? 'ada@example.com' : 'bob@example.com',
        `note-${index}`,
        index % 3 ? 'staging' : 'production',
      ),
    ),
    orderAt(NOW - 200 * DAY, 'eve@example.com', '=HYPERLINK("x")'),
  ];
  const notesOn = ({ text }) => text.match(/note-\d+/g) ?? [];

  it('pages through the whole journal under its dates', async () => {
    const { get } = await open([], EVENTS);
    const pages = [await get('/activity')];
    while (pages.at(-1)!.text.includes('Older')) pages.push(await get(linkIn(pages.at(-1)!.body, 'Older')));
    expect(pages.flatMap(notesOn)).toEqual(range(120).map((index) => `note-${index}`));
    expect(pages[0].text).toMatch(
      /Wednesday,? 31 March 2027 bob@example.com paused .* 11:59 UTC .* Tuesday,? 30 March/,
    );
    expect(pages.at(-1)!.text).toMatch(/September 2026 eve@/);
  });

  it.each([
    ['from=2027-03-30&to=2027-03-30', [2, 3, 4, 5]],
    ['from=2027-03-30&person=ADA', [1, 3, 5]],
    ['from=2027-03-30&environment=production', [0, 3]],
    ['to=2027-03-01', [118, 119]],
  ])('filters by %s, on the page and in its CSV', async (query, indexes) => {
    const { get } = await open([], EVENTS);
    const page = await get(`/activity?${query}`);
    const expected = indexes.map((index) => `note-${index}`);
    expect([notesOn(page), notesOn(await get(linkIn(page.body, 'CSV')))]).toEqual([expected, expected]);
  });

  it('gives a CSV in which a reason is no formula, and refuses a date that is none', async () => {
    const { get } = await open([], EVENTS);
    const { body, headers } = await get('/activity.csv?person=eve');
    expect([headers['content-type'], body]).toEqual([
      'text/csv; charset=utf-8',
      expect.stringMatching(/^at,application.*\n.*"'=HYPERLINK/),
    ]);
    for (const query of ['from=2027-02-30', 'to=yesterday', 'from=2027-03-02&to=2027-03-01'])
      expect((await get(`/activity?${query}`)).status, query).toBe(400);
  });

  it("counts each environment's deployments, failures and lead time over 30 days, and then reads only what is new", async () => {
    const failed = {
      rollout: { state: 'failed', versions: [], failure: { cause: 'degraded', detail: '', version: {} } },
    };
    const { get, record, read } = await open(
      [],
      [
        ...range(600).map((index) => eventAt(NOW - HOUR - index * 2 * HOUR, 'deployed', 'staging')),
        eventAt(NOW - DAY, 'failed', 'production', { status: failed }),
        eventAt(NOW - 2 * DAY, 'failed', 'production', {
          status: { fault: { reason: 'registry-error', message: '' } },
        }),
        eventAt(NOW - DAY, 'commits-arrived', 'production', {
          commits: [1, 2, 90].map((hours) => ({ leadTimeMs: hours * HOUR })),
        }),
      ],
    );
    expect((await get('/activity')).text).toMatch(
      /last 30 days.* staging Deployments 360 Failures 0 Lead time – production Deployments 0 Failures 1 Lead time 2h /,
    );
    await record([eventAt(NOW, 'deployed', 'staging')]);
    read.events = 0;
    expect((await get('/activity')).text).toContain('staging Deployments 361');
    expect(read.events).toBeLessThan(200);
  });
});

describe('the work of one request', () => {
  it('does not grow with the journal', async () => {
    const counts = [200, 4000].map(async (length) => {
      const { get, read } = await open(
        [],
        range(length).map((index) => orderAt(NOW - index - 1, 'ada')),
      );
      for (const route of ['activity', 'audit'])
        expect((await get(`/api/${route}?limit=1`)).json.next).toBeDefined();
      return read.events;
    });
    expect(await Promise.all(counts)).toEqual([20, 20]);
  });

  it('does not include making the description of the API, after the first', async () => {
    const { get } = await open([]);
    const first = await get('/api/openapi.json');
    const walked = vi.spyOn(API_ROUTES[0], 'summary', 'get');
    const [second, walks] = [await get('/api/openapi.json'), walked.mock.calls.length];
    walked.mockRestore();
    expect([second.body, walks]).toEqual([first.body, 0]);
  });
});

describe("no answer passes Lambda's 6 MB", () => {
  const WORDY = { reason: 'registry-refused', message: '"é"'.repeat(8000) };
  async function payloadOf(answer) {
    const result = await overHttpApi(async () => answer)(httpApiEvent('GET', '/') as any);
    return Buffer.byteLength(JSON.stringify(result));
  }

  it.each([
    ['status', 'results'],
    ['explain', 'results'],
    ['audit', 'events'],
  ])('/api/%s gives shorter pages, and loses nothing', async (route, list) => {
    const statuses = range(130).map((index) =>
      statusOf(`argocd/app-${index}`, 'up-to-date 1.0.0', { fault: WORDY }),
    );
    const { get } = await open(
      statuses,
      statuses.map((status, index) => ({ id: `${index}`, at: NOW - index - 1, event: 'failed', status })),
    );
    const pages = [await get(`/api/${route}?limit=200`)];
    while (pages.at(-1)!.json.next)
      pages.push(await get(`/api/${route}?limit=200&cursor=${pages.at(-1)!.json.next}`));
    expect(pages.length).toBeGreaterThan(1);
    expect(pages.flatMap(({ json }) => json[list])).toHaveLength(130);
    for (const page of pages) expect(await payloadOf(page)).toBeLessThan(6_000_000);
  });

  it('a download that cannot be whole is refused, with what to do', async () => {
    const { get } = await open(
      [],
      range(200).map((index) => eventAt(NOW - index - 1, 'failed', 'dev', { status: { fault: WORDY } })),
    );
    expect(await get('/activity.csv')).toMatchObject({
      status: 413,
      text: expect.stringContaining('Choose fewer days'),
    });
  });

  it('an order on everything, and the pages of one image in 2,500 Applications, list only the first', async () => {
    const { get, post } = await open(
      range(2500).map((index) => statusOf(`argocd/app-${index}`, 'up-to-date 1.0.0')),
    );
    expect((await post('/api/pause')).json).toMatchObject({
      changed: true,
      changes: { length: 2000 },
      unlisted: 500,
    });
    for (const url of ['/', '/?image=registry.test/shop', '/version?image=registry.test/shop&version=1.0.0'])
      expect(await get(url)).toMatchObject({
        status: 200,
        text: expect.stringMatching(/Show all 2500|the other 999|Page 1 of 13/),
      });
  });

  it('whatever else would is refused as too large', async () => {
    const fault = { ...WORDY, message: '"'.repeat(280_000) };
    const { get } = await open(
      range(20).map((index) => statusOf('argocd/shop', 'up-to-date 1.0.0', { alias: `a${index}`, fault })),
    );
    expect(await get('/application?name=argocd/shop')).toMatchObject({
      status: 413,
      text: expect.stringContaining('larger than 5 MB'),
    });
  });
});
