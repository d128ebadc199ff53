import { expect, it } from 'vitest';
import { createMemoryStore } from '../../../lib/adapters/store/memory.ts';
import { HOUR } from '../../../lib/core/model/duration.ts';
import { SYSTEM_CLOCK } from '../../../lib/runtime/platform.ts';
import { fillStatus } from '../../support/status-sample.ts';
import { putStatuses, statusOf } from '../../support/stored.ts';
import { webOver } from '../../support/web.ts';

const TOKEN = 'status-token-for-tests';
const BEARER = { authorization: `Bearer ${TOKEN}` };

async function status(
  settings: object = { status: { token: 'env:TOKEN' } },
  env: object = { TOKEN },
  extra = 0,
) {
  const store = createMemoryStore(SYSTEM_CLOCK);
  const results = await fillStatus(store, Date.now(), extra);
  return { ...webOver(store, settings, { env }), store, results };
}

it.each(['/', '/api/status'])(
  'answers %s with 200 for the token, 401 without, and 404 when none is set',
  async (path) => {
    const { ask } = await status();
    const answers = [
      await ask(path, BEARER),
      await ask(path),
      await ask(path, { authorization: 'Bearer wrong' }),
    ];
    expect(answers.map((answer) => answer.status)).toEqual([200, 401, 401]);
    expect(answers.map(({ body }) => body.includes('argocd/shop'))).toEqual([true, false, false]);
    expect(answers[0].headers!['content-security-policy']).toMatch(/^default-src 'none'; style-src 'sha256-/);
    expect((await (await status({})).ask(path, BEARER)).status).toBe(404);
  },
);

it('stays shut when the token cannot be read', async () => {
  const { ask } = await status(undefined, { TOKEN: '' });
  expect((await ask('/api/status', { authorization: 'Bearer ' })).status).toBe(503);
});

it('gives results, history, sweeps and senders as JSON, filtered', async () => {
  const { body } = await (await status()).ask('/api/status?q=shop', BEARER);
  expect(JSON.parse(body.toString())).toMatchObject({
    results: [{ application: 'argocd/shop' }],
    history: [{ to: '1.9.0' }, { to: '1.8.2' }],
    sweeps: { main: { applications: 5 } },
    senders: { harbor: { tag: '1.9.0' } },
  });
});

it('gives a session that ends after twelve hours and cannot be prolonged', async () => {
  const { ask, clock } = await status();
  const { headers } = await ask('/', { 'x-forwarded-proto': 'https' }, 'POST', `token=${TOKEN}`);
  expect(headers!['set-cookie']).toContain('; Secure');
  const [cookie] = headers!['set-cookie'].split(';');
  expect((await ask('/', { cookie: `other=1; ${cookie}` })).status).toBe(200);
  clock.advance(12 * HOUR);
  for (const sent of [cookie, cookie.replace('=1', '=2')])
    expect((await ask('/', { cookie: sent })).status).toBe(401);
});

it('is read-only', async () => {
  expect((await (await status()).ask('/api/status', BEARER, 'DELETE')).status).toBe(405);
});

it('gives the results in pages, each once', async () => {
  const { ask } = await status(undefined, undefined, 250);

  const pages = [(await ask('/api/status', BEARER)).json];
  while (pages.at(-1).next) pages.push((await ask(`/api/status?cursor=${pages.at(-1).next}`, BEARER)).json);
  expect(pages.map(({ results }) => results.length)).toEqual([100, 100, 55]);
  expect(new Set(pages.flatMap(({ results }) => results.map(({ application }) => application))).size).toBe(
    255,
  );
  for (const query of ['limit=0', 'limit=many', 'limit=1.5', 'limit=201', 'cursor=nonsense'])
    expect((await ask(`/api/status?${query}`, BEARER)).status, query).toBe(400);
});

it('puts failures first, and shows the last sweep, the last event and links to commits', async () => {
  const { ask } = await status(undefined, undefined, 250);
  const { text } = await ask('/', BEARER);
  expect(text).toMatch(
    /team-a\/billing.*team-b\/mailer.*team-a\/cart.*Page 1 of 11.*Last sweep of main 3 minutes ago.*Last event from harbor/,
  );
  expect((await ask('/?q=TEAM-A&outcome=skipped', BEARER)).text.match(/team-\w\/\w+/g)).toEqual([
    'team-a/cart',
  ]);
  expect((await ask('/application?name=team-a/billing', BEARER)).text).toMatch(
    /answered 401.*give it a login that may pull/,
  );
  expect((await ask('/application?name=argocd/shop', BEARER)).body).toMatch(
    /by sre.*href="https:[^"]*\/commit\/b83e07d5.*hotfix/s,
  );
});

it('shows outside text as text', async () => {
  const { ask, store } = await status();
  const markup = '"><img src=x><script>alert(1)</script>';
  const fault = { reason: 'registry-refused', message: markup };
  const [update, delivery] = [
    { reason: 'up-to-date', from: { tag: markup } },
    { commit: 'abc', url: 'javascript:alert(1)' },
  ];
  await putStatuses(store, [statusOf('a/b', '', { alias: markup, image: markup, fault, update, delivery })]);
  for (const page of [
    '/',
    `/?q=${encodeURIComponent(markup)}`,
    '/application?name=a/b',
    `/activity?person=${encodeURIComponent(markup)}&environment=${encodeURIComponent(markup)}`,
    `/version?image=${encodeURIComponent(markup)}&version=1.0.0`,
    `/application?name=${encodeURIComponent(markup)}`,
  ]) {
    const { body } = await ask(page, BEARER);
    expect(body).toContain('&lt;img');
    expect(body).not.toMatch(/<img|<script>|javascript:/);
  }
});

it('gives a chart a row of its own, beside an image of the same name', async () => {
  const { ask, store } = await status();
  const repositories = { image: 'docker.io/library/redis', chart: 'chart:redis' };
  await putStatuses(
    store,
    Object.entries(repositories).map(([kind, repository]) =>
      statusOf('argocd/redis', 'up-to-date 1.0.0', {
        alias: kind,
        artifact: { kind, name: 'redis', repository },
      }),
    ),
  );
  expect((await ask('/?q=redis', BEARER)).text).toMatch(/All 2 .* redis chart /);
  const kindsOf = async (name) =>
    (await ask(`/api/status?image=${name}`, BEARER)).json.results.map(({ kind }) => kind);
  expect([await kindsOf('oci://ghcr.io/charts/redis'), await kindsOf('redis')]).toEqual([
    ['chart'],
    ['chart', 'image'],
  ]);
});

it.each([
  ['/?q=shop', '', './?q=shop'],
  ['/', '&next=./approvals?application=argocd/shop', './approvals?application=argocd/shop'],
  ['/', '&next=https://elsewhere.test/', './'],
  ['/', '&next=.//elsewhere.test/', './'],
])('leads from a sign-in at %s%s to %s', async (url, next, location) => {
  const { headers } = await (await status()).ask(url, {}, 'POST', `token=${TOKEN}${next}`);
  expect(headers.location).toBe(location);
});
