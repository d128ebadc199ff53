import { beforeAll, describe, expect, it } from 'vitest';
import { fromJSONSchema } from 'zod';
import { createMemoryStore } from '../../../lib/adapters/store/memory.ts';
import { HOUR } from '../../../lib/core/model/duration.ts';
import { APPLICATION_ORDERS } from '../../../lib/core/model/journal.ts';
import { LEDGER, STATUS_CHANGES, STATUSES } from '../../../lib/flows/store/partitions.ts';
import { playShop } from '../../demo/shop.ts';
import { startOidcProvider } from '../../support/oidc-provider.ts';
import { testClock } from '../../support/platform.ts';
import { journalIn } from '../../support/stored.ts';
import { bearer, webOver } from '../../support/web.ts';

const SERVER = 'https://tagwire.test';
const SHOP = 'argocd/shop-production';
const NAMES = ['owner', 'viewer', 'other', 'operator', 'approver', 'production', 'stranger', 'status'];
const tokenOf = (name) => `${name}-token-for-tests`;
const GRANTS = [
  { who: 'token:owner', can: ['operate', 'approve'] },
  { who: 'token:viewer', can: 'view' },
  { who: 'token:other', can: ['view', 'operate', 'approve'], applications: 'argocd/mailer-*' },
  { who: 'token:operator', can: 'operate', applications: 'main:argocd/shop-*' },
  { who: ['token:approver', 'group:shop'], can: 'approve', applications: 'argocd/shop-*' },
  { who: 'token:production', can: 'view', applications: 'argocd/*-production*' },
  { who: 'user:Auditor@example.com', can: 'view' },
];

let shop, provider;
beforeAll(async () => {
  [shop, provider] = await Promise.all([playShop(), startOidcProvider(SERVER)]);
}, 180_000);

/** The shop behind the routes. Unless `store` is given, what a test stores is its own. */
function open({ store = createMemoryStore(shop.clock, shop.store), env = {}, ...more }: any = {}) {
  const tokens = Object.fromEntries(NAMES.slice(0, -1).map((name) => [name, `env:${name}`]));
  const oidc = { ...provider.settings, clientSecret: 'env:oidc' };
  const settings = {
    ...shop.settings,
    server: SERVER,
    status: { token: 'env:status' },
    access: { tokens, oidc, grants: GRANTS },
  };
  const secrets = {
    ...Object.fromEntries(NAMES.map((name) => [name, tokenOf(name)])),
    oidc: provider.clientSecret,
    ...env,
  };
  const web = webOver(store, settings, { env: secrets, clock: testClock(shop.clock.now()), ...more });
  const as = (name) => (name ? bearer(tokenOf(name)) : {});
  return {
    ...web,
    store,
    get: (name, url) => web.ask(url, as(name)),
    post: (name, url, body: unknown = {}) =>
      web.ask(url, as(name), 'POST', typeof body === 'string' ? body : JSON.stringify(body)),
  };
}

const versionFor = (action) => (['pin', 'approve', 'reject'].includes(action) ? { version: '1.4.0' } : {});

describe('with no login, as a viewer, with the status token, as the operator of another team and with no grant', () => {
  const CALLERS = [undefined, 'viewer', 'status', 'other', 'stranger'];

  it.each([
    ['/', 200, 200],
    ['/?q=shop', 200, 200],
    ['/?image=registry.example.com/acme/shop', 200, 200],
    ['/approvals', 200, 200],
    ['/activity', 200, 200],
    ['/account', 200, 200],
    ['/activity.csv', 200, 200],
    [`/application?name=${SHOP}`, 200, 404],
    ...APPLICATION_ORDERS.map((action) => [`/act?action=${action}&name=${SHOP}`, 403, 404] as const),
    ['/api/status', 200, 200],
    [`/api/status?application=${SHOP}`, 200, 200],
    ['/api/explain', 200, 200],
    ['/api/activity', 200, 200],
    ['/api/nothing', 404, 404],
    ['/nothing', 404, 404],
  ])('GET %s', async (url, viewing, outside) => {
    const { get } = open();
    const answers = await Promise.all(CALLERS.map((name) => get(name, url)));
    expect(answers.map(({ status }) => status)).toEqual([401, viewing, viewing, outside, outside]);
    for (const { text } of [answers[0], ...answers.slice(3)]) {
      const unasked = text.replaceAll(/argocd\/shop-production|Only \S+|Give an Application.*/g, '');
      expect(unasked).not.toMatch(/shop|cart|billing|search-|sre@|17 Applications|"applications":17|1\.4\.0/);
    }
  });

  it.each([
    ...APPLICATION_ORDERS.map((action) => [`/api/applications/${SHOP}/${action}`, 404] as const),
    ['/api/pause', 403],
    ['/api/resume', 403],
  ])('POST %s', async (url, outside) => {
    const { post, queued, store } = open();
    const carriedOut = async () =>
      (await journalIn({ store, clock: shop.clock })).filter(
        ({ actor, event }) => actor && event !== 'order-refused',
      );
    const before = await carriedOut();
    const answers = await Promise.all(
      CALLERS.map((name) => post(name, url, versionFor(url.split('/').at(-1)))),
    );
    expect(answers.map(({ status }) => status)).toEqual([401, 403, 403, outside, outside]);
    expect([queued, await carriedOut()]).toEqual([[], before]);
  });

  it("POST /api/sweep, which takes only a team's own Applications", async () => {
    const { post, queued } = open();
    const answers = await Promise.all(CALLERS.map((name) => post(name, '/api/sweep')));
    expect(answers.map(({ status }) => status)).toEqual([401, 403, 403, 202, 403]);
    expect(queued).toMatchObject([
      { applications: ['argocd/mailer-dev', 'argocd/mailer-production', 'argocd/mailer-staging'] },
    ]);
  });

  it.each(APPLICATION_ORDERS)('POST /act?action=%s', async (action) => {
    const { ask, signIn, queued } = open();
    const statuses = CALLERS.map(async (name) => {
      const { headers, csrf } = name ? await signIn(tokenOf(name)) : { headers: {}, csrf: '' };
      const form = new URLSearchParams({ csrf, ...versionFor(action) }).toString();
      return (await ask(`/act?action=${action}&name=${SHOP}`, headers, 'POST', form)).status;
    });
    expect([await Promise.all(statuses), queued]).toEqual([[401, 403, 403, 404, 404], []]);
  });

  it.each([
    ['GET', '/api/openapi.json', [200, 200, 200, 200, 200]],
    ['GET', '/login', [303, 303, 303, 303, 303]],
    ['GET', '/callback?code=a&state=b', [401, 401, 401, 401, 401]],
    ['POST', '/', [401, 401, 401, 401, 401]],
    ['POST', '/logout', [401, 403, 403, 403, 403]],
  ])('%s %s', async (method, url, statuses) => {
    const answers = CALLERS.map((name) => open()[method.toLowerCase()](name, url));
    expect((await Promise.all(answers)).map(({ status }) => status)).toEqual(statuses);
  });
});

describe('grants', () => {
  it.each(APPLICATION_ORDERS)('keep operating and approving apart: %s', async (action) => {
    const answers = ['operator', 'approver'].map((name) =>
      open().post(name, `/api/applications/${SHOP}/${action}`, versionFor(action)),
    );
    const statuses = (await Promise.all(answers)).map(({ status }) => status);
    // Both may withdraw what is theirs, and there is nothing to withdraw.
    expect(statuses).toEqual(
      { approve: [403, 202], reject: [403, 202], withdraw: [409, 409], verdict: [403, 403] }[action] ?? [
        202, 403,
      ],
    );
  });

  it.each([
    '/',
    '/approvals',
    '/activity',
    `/application?name=${SHOP}`,
    '/application?name=argocd/search-production-eu',
    '/version?image=registry.example.com/acme/shop&version=1.4.0',
    '/api/status',
    '/api/explain',
  ])('keep the names of upstreams out of %s', async (url) => {
    const { get } = open();
    expect((await get('viewer', url)).body).toContain('-staging');
    expect((await get('production', url)).body).not.toMatch(/-staging|-dev|>(staging|dev)</);
  });

  it('count only what one may view, and hide an event of another image', async () => {
    const { json } = await open().get('other', '/api/status');
    expect([json.results.length, json.sweeps.main, json.senders]).toEqual([
      3,
      { at: expect.any(Number), applications: 3, images: 3 },
      {},
    ]);
  });

  it('hold for the other tokens while one cannot be read', async () => {
    const { get } = open({ env: { owner: '' } });
    expect([(await get('viewer', '/')).status, (await get('owner', '/')).status]).toEqual([200, 503]);
  });
});

describe('the API', () => {
  it.each([
    [`${SHOP}/approve`, { version: '1.4.0', actor: 'somebody else' }, 400, 'unknown key "actor"'],
    [`${SHOP}/pin`, {}, 400, 'Name the version'],
    [`${SHOP}/pin`, { version: 1.4 }, 400, 'version must be text'],
    [`${SHOP}/pin`, { version: '1.4.0', alias: 'web' }, 400, 'It has: app'],
    [`${SHOP}/pause`, '{"reason":', 400, 'JSON object'],
    [`${SHOP}/pause`, { reason: 'x'.repeat(501) }, 400, 'Shorten'],
    [`${SHOP}/pause`, { instance: 'other' }, 404, 'No Application'],
    [`${SHOP}/delete`, {}, 404, 'no such action'],
    ['argocd/shop/pause', {}, 404, 'No Application'],
    [`${SHOP}/approve`, { version: '1.3.2' }, 409, 'These do: 1.4.0'],
    [`${SHOP}/rollback`, { version: '1.3.2' }, 409, 'is on 1.3.3 now'],
  ])('refuses %s with %j', async (path, body, status, words) => {
    const { post, queued } = open();
    expect(await post('owner', `/api/applications/${path}`, body)).toMatchObject({
      status,
      json: { error: expect.stringContaining(words) },
    });
    expect(queued).toEqual([]);
  });

  it('stores an order, queues its check, and names its actor in the history, the activity and the log', async () => {
    const { post, get, queued, logs } = open();
    expect((await post('operator', `/api/applications/${SHOP}/pause`, { reason: 'hotfix' })).status).toBe(
      202,
    );
    const by = { actor: 'token:operator', note: 'hotfix' };
    expect(queued).toMatchObject([{ kind: 'applications', applications: [SHOP] }]);
    expect((await get('viewer', `/api/status?application=${SHOP}`)).json.history[0]).toMatchObject({
      reason: 'paused',
      ...by,
    });
    const { activity, next } = (await get('viewer', '/api/activity?limit=1')).json;
    expect(activity).toMatchObject([{ action: 'pause', ...by }]);
    expect((await get('viewer', `/api/activity?cursor=${next}`)).json).toMatchObject({
      activity: [{ actor: 'sre@example.com' }],
    });
    expect(logs.map((line) => JSON.parse(line))).toContainEqual(
      expect.objectContaining({ action: 'pause', ...by }),
    );
  });

  it('says so when an order is stored but its check is not queued', async () => {
    const { post } = open({ queues: { check: () => Promise.reject(new Error('down')) } });
    expect(await post('owner', '/api/pause')).toMatchObject({
      status: 503,
      json: { error: expect.stringContaining('is stored') },
    });
  });

  it('answers as its description says', async () => {
    const { get, post } = open();
    const { paths } = (await get(undefined, '/api/openapi.json')).json;
    const answers = [
      ...['/api/status', '/api/explain', '/api/activity', '/api/audit', '/api/wait'].map((path) => [
        paths[path].get,
        get(
          'owner',
          path === '/api/wait' ? `${path}?image=registry.example.com/acme/shop&version=1.4.0` : path,
        ),
      ]),
      [paths['/api/{action}'].post, post('owner', '/api/pause')],
      [
        paths['/api/applications/{namespace}/{name}/{action}'].post,
        post('viewer', `/api/applications/${SHOP}/pause`),
      ],
    ];
    for (const [{ responses }, answer] of answers) {
      const { status, json } = await answer;
      expect(
        fromJSONSchema(responses[status].content['application/json'].schema).safeParse(json).error,
      ).toBeUndefined();
    }
  });
});

describe('a browser', () => {
  it('acts only with the CSRF token of its own session, and not through the API', async () => {
    const { ask, signIn } = open();
    const [own, other] = [await signIn(tokenOf('owner')), await signIn(tokenOf('viewer'))];
    const pause = async (csrf) =>
      (await ask(`/act?action=pause&name=${SHOP}`, own.headers, 'POST', `csrf=${csrf}`)).status;
    expect([await pause(''), await pause(other.csrf), await pause(own.csrf)]).toEqual([403, 403, 303]);
    expect((await ask('/api/pause', own.headers, 'POST')).status).toBe(403);
    expect(
      (await ask('/', { 'sec-fetch-site': 'cross-site' }, 'POST', `token=${tokenOf('owner')}`)).status,
    ).toBe(401);
  });

  it('gets the form back, with what was typed, after a mistake', async () => {
    const { ask, signIn } = open();
    const { headers, csrf } = await signIn(tokenOf('owner'));
    const { status, body } = await ask(
      `/act?action=pin&name=${SHOP}`,
      headers,
      'POST',
      `csrf=${csrf}&other=shop:1&reason=hotfix`,
    );
    expect([status, body]).toEqual([
      400,
      expect.stringMatching(/is not a version.*value="shop:1".*value="hotfix"/s),
    ]);
  });

  async function signInAs(address, { ask } = open(), alter?: (url: URL) => void) {
    const begun = await ask('/login?next=./approvals');
    const back = await provider.signIn(begun.headers.location, address);
    alter?.(back);
    const { status, headers } = await ask(back.href, { cookie: begun.headers['set-cookie'].split(';')[0] });
    return {
      status,
      headers,
      attempt: begun.headers['set-cookie'].split(/[=;]/)[1],
      cookie: headers['set-cookie']?.split(';')[0],
    };
  }

  it.each([
    ['release@example.com', 3],
    ['AUDITOR@example.com', 17],
    ['guest@example.com', 0],
  ])('signs %s in by OIDC, who may then view %i Applications', async (address, count) => {
    const { headers, cookie } = await signInAs(address);
    expect(headers).toMatchObject({
      location: './approvals',
      'set-cookie': expect.stringMatching(/HttpOnly; Secure; SameSite=Lax/),
    });
    expect((await open().ask('/api/status', { cookie })).json.results).toHaveLength(count);
  });

  it('is refused a sign-in that it did not begin, and a session that is altered, foreign or old', async () => {
    expect(
      (await signInAs('release@example.com', open(), (url) => url.searchParams.set('state', 'other'))).status,
    ).toBe(401);
    const web = open();
    const { cookie, attempt } = await signInAs('release@example.com', web);
    const statusWith = async (sent, { ask } = web) => (await ask('/', { cookie: sent })).status;
    const rotated = open({ env: { oidc: 'a-new-client-secret' } });
    expect([
      await statusWith(cookie),
      await statusWith(cookie.replace('..', '..AAAA')),
      await statusWith(`tagwire_session=${attempt}`),
      await statusWith(cookie, rotated),
    ]).toEqual([200, 401, 401, 401]);
    web.clock.advance(12 * HOUR + 1000);
    expect(await statusWith(cookie)).toBe(401);
  });

  it('gives a person a token with which the command line acts as them', async () => {
    const web = open();
    const { cookie } = await signInAs('release@example.com', web);
    const [, token] = /TAGWIRE_TOKEN=(\S+)/.exec((await web.ask('/account', { cookie })).text)!;
    await web.ask(`/api/applications/${SHOP}/approve`, bearer(token), 'POST', '{"version":"1.4.0"}');
    expect((await web.get('viewer', '/api/activity')).json.activity[0].actor).toBe('release@example.com');
  });
});

describe('the releases', () => {
  it('stand in promotion order, with what needs a person first, and say what comes next', async () => {
    const { text } = await open().get('viewer', '/');
    expect(text).toMatch(
      /Image or chart dev staging production cart .* shop .* billing .* mailer .* search /,
    );
    for (const words of [
      'Needs a person 3',
      'Next: 1.4.0 awaits approval',
      'Pinned to 4.1.0 by sre@example.com',
    ])
      expect(text).toContain(words);
    expect(text).toMatch(/Next: 3\.1\.0 is soaking, 3\dm left/);
    expect(text).not.toContain('Next: 2.1.0');
  });

  it.each([
    ['1.3.3', ['shop-production']],
    ['shop:1.4.0', ['shop-dev', 'shop-staging', 'shop-production']],
    ['prod-eu', ['search-production-eu']],
    ['soaking search-production-us', ['search-production-us']],
    ['not yet verified', ['mailer-staging']],
    ['pinned', ['billing-production']],
    ['1.3.2', []],
  ])('find what is on screen by %j, and not what has left it', async (words, names) => {
    const { text } = await open().get('viewer', `/?q=${encodeURIComponent(words)}`);
    expect(text.match(/(?<=argocd\/)\S+/g) ?? []).toEqual(names);
  });

  it("lead to a verification's values, and to a version's way through the environments", async () => {
    const { get } = open();
    const { body } = await get('viewer', '/application?name=argocd/mailer-staging');
    expect(body).toMatch(/<svg class="chart wait"[^>]*The last values: 0\.00\d+, 0\.00.*The limit is 0\.01/);
    const [, link] = /href="\.(\/version[^"]*shop[^"]*1\.4\.0)"/.exec((await get('viewer', '/')).body)!;
    expect((await get('viewer', link.replace('&amp;', '&'))).text).toMatch(
      /shop-dev Healthy Written \S+ \S+ UTC Healthy .* argocd\/shop-staging .* Verified .* argocd\/shop-production It is a minor update/,
    );
  });

  it("keep a version's page and the figures from another team", async () => {
    const { get } = open();
    const named = 'image=registry.example.com/acme/shop&version=1.4.0';
    const urls = [`/version?${named}`, `/block?action=block&${named}`];
    const answers = ['other', 'viewer'].flatMap((name) => urls.map((url) => get(name, url)));
    expect((await Promise.all(answers)).map(({ status }) => status)).toEqual([404, 404, 200, 403]);
    expect((await get('other', '/activity')).text).toMatch(/dev Deployments 1 Failures 0/);
  });

  // These two change the shop itself, so they come last.
  it('cost a quiet sweep no write', async () => {
    // A verification that is under way is measured whenever its time has come.
    const verifying = [...(await shop.store.list(STATUSES)).values()].filter(
      ({ rollout }) => rollout.verifyAt,
    );
    const isQuiet = (key: string) => !verifying.some(({ application }) => key.includes(`/${application}/`));
    const entries = async (partition) =>
      [...(await shop.store.list(partition))].filter(([key]) => isQuiet(key));
    const notes = async () => (await entries(STATUS_CHANGES)).filter(([, keys]) => keys.some(isQuiet));
    const [statuses, records, noted] = [await entries(STATUSES), await entries(LEDGER), await notes()];
    await shop.sweep();
    expect([await entries(STATUSES), await entries(LEDGER)]).toEqual([statuses, records]);
    expect(noted).toEqual(expect.arrayContaining(await notes()));
  });

  it('follow a rollback without listing the results again, and never call the held version next', async () => {
    let listings = 0;
    const list = (partition, prefix) => (
      (listings += Number(partition === STATUSES && !prefix)),
      shop.store.list(partition, prefix)
    );
    const { get, post } = open({
      store: { ...shop.store, list },
      clock: shop.clock,
      queues: shop.begin().queues,
    });
    await post('owner', '/api/applications/argocd/cart-dev/rollback');
    expect((await get('viewer', '/?q=cart-dev')).text).toContain('Going back to 2.0.4, as token:owner asked');
    await shop.run();
    expect((await get('viewer', '/?q=cart-dev')).body).toContain('data-refresh="10"');
    expect((await get('viewer', '/?q=cart-dev&refresh=off')).body).not.toContain('<script');

    shop.fleet.add('new', 'registry.example.com/acme/mailer:0.8.0');
    await post('owner', '/api/sweep');
    await shop.run(60_000);
    const { text, body } = await get('viewer', '/?q=cart');
    expect([
      text.includes('2.1.0 is held'),
      text.includes('Next:'),
      body.includes('data-refresh="10"'),
    ]).toEqual([true, false, false]);
    expect([(await get('viewer', '/api/status?application=new')).json.results.length, listings]).toEqual([
      1, 1,
    ]);
  });
});
