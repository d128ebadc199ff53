import { beforeAll, describe, expect, it } from 'vitest';
import { MINUTE } from '../../lib/core/model/duration.ts';
import { startRegistry } from '../support/registry.ts';
import { sceneOn } from '../support/scene.ts';
import { lacks } from '../support/tools.ts';
import { bearer, webOver } from '../support/web.ts';

const TOKENS = { sre: 'token-of-the-operators', team: 'token-of-the-shop-team' };
const ACCESS = {
  tokens: { sre: 'env:sre', team: 'env:team' },
  grants: [
    { who: 'token:sre', can: ['operate', 'approve'] },
    { who: 'token:team', can: 'operate', applications: 'argocd/shop*' },
  ],
};

describe.skipIf(lacks('docker-registry'))('what readers of the console and the API are told', () => {
  let registry;
  beforeAll(async () => void (registry = await startRegistry()));

  async function opened() {
    const scene = await sceneOn(registry, {
      start: Date.parse('2027-03-27T10:00Z'),
      settings: () => ({ access: ACCESS }),
    });
    const options = { env: TOKENS, clock: scene.clock, queues: scene.begin().queues };
    const { ask } = webOver(scene.store, scene.config, options);
    const get = (who, url) => ask(url, bearer(TOKENS[who]));
    return {
      ...scene,
      get,
      order: (who, path, body = {}) =>
        ask(`/api/applications/argocd/${path}`, bearer(TOKENS[who]), 'POST', JSON.stringify(body)),
      /** Every page and answer that tells of an Application. */
      async everythingOn(who, name) {
        const urls = [
          '/',
          `/application?name=argocd/${name}`,
          '/activity',
          '/api/status',
          '/api/explain',
          '/api/audit',
        ];
        const answers = await Promise.all(urls.map((url) => get(who, url)));
        expect(answers.map(({ status }) => status)).toEqual(urls.map(() => 200));
        return answers.map(({ body }) => body).join('\n');
      },
    };
  }

  it.concurrent.each([
    ['a smaller update waits for its window', { window: 'Sun 09:00-10:00' }, false],
    ['a smaller update has just gone', {}, false],
    ['the registry is down', {}, true],
  ])('a request for approval is listed and can be answered while %s', async (_, annotations, isDown) => {
    const scene = await opened();
    await scene.add('shop', 'shop:1.0.0', { approval: 'minor', ...annotations });
    await scene.publish('shop:1.0.1');
    await scene.release('shop:1.1.0');
    scene.outage.isOn = isDown;
    if (isDown) await scene.sweep();

    const { text, body } = await scene.get('sre', '/approvals');
    expect(text).toMatch(/Waiting for you argocd\/shop .*→ 1\.1\.0/);
    const [, link] = /href="\.(\/act\?action=approve[^"]+)"/.exec(body)!;
    expect((await scene.get('sre', link.replaceAll('&amp;', '&'))).text).toContain('Approve 1.1.0?');
    expect((await scene.order('sre', 'shop/approve', { version: '1.1.0' })).status).toBe(202);
    scene.outage.isOn = false;
    await scene.run(24 * 60 * MINUTE);
    expect(scene.version('shop')).toBe('1.1.0');
  });

  it.concurrent("a person's reason stands as it was typed, whichever names it has", async () => {
    const scene = await opened();
    const reason = 'bug in argocd/cart, cart/checkout, 3 more to fix';
    for (const name of ['shop', 'cart']) await scene.add(name, 'shop:1.0.0');
    await scene.sweep();
    await scene.order('sre', 'shop/pause', { reason });
    await scene.run();
    const { results, history } = (await scene.get('team', '/api/status')).json;
    expect([results[0].message, history[0].note]).toEqual([expect.stringContaining(reason), reason]);
    expect((await scene.get('team', '/activity')).text).toContain(reason);
  });

  it.concurrent.each(['payroll', 'x.json'])(
    'a team learns nothing of the upstream %s, which it may not view',
    async (name) => {
      const scene = await opened();
      await scene.add(name, 'shop:1.0.0');
      await scene.add('shop', 'shop:1.0.0');
      await scene.sweep();
      scene.fleet.annotate('shop', { 'promote-from': name, soak: '2m' });
      await scene.release('shop:1.1.0');
      for (const version of ['1.0.0', '1.1.0']) {
        await scene.run(MINUTE + 20_000);
        expect(scene.version('shop')).toBe(version);
        expect(await scene.everythingOn('team', 'shop')).not.toContain(name);
        expect((await scene.get('sre', '/api/status?application=argocd/shop')).body).toContain(name);
      }
    },
  );

  it.concurrent('a team cannot tell an upstream that is missing from one that its project may not use', async () => {
    const scene = await opened();
    const spec = { destinations: [{ server: '*', namespace: 'shop-*' }] };
    scene.fleet.save({ kind: 'AppProject', metadata: { name: 'tenant' }, spec });
    await scene.add('payroll', 'shop:1.0.0');
    await scene.add('shop-a', 'shop:1.0.0', { 'promote-from': 'nowhere' }, { project: 'tenant' });
    await scene.add('shop-b', 'shop:1.0.0', { 'promote-from': 'payroll' }, { project: 'tenant' });
    await scene.publish('shop:1.1.0');
    await scene.sweep();
    const said = async (who) =>
      (await scene.get(who, '/api/status')).json.results
        .filter(({ application }) => application.includes('shop-'))
        .map(({ reason, message }) => `${reason} ${message}`);
    expect([new Set(await said('team')).size, new Set(await said('sre')).size]).toEqual([1, 2]);
  });

  it.concurrent('the journal has an order that was refused, with who gave it and why', async () => {
    const scene = await opened();
    for (const name of ['shop', 'cart']) await scene.add(name, 'shop:1.0.0');
    await scene.sweep();
    const refused = [
      await scene.order('team', 'shop/approve', { version: '1.1.0' }),
      await scene.order('team', 'cart/pause'),
      await scene.order('sre', 'shop/rollback', { reason: 'slow' }),
    ];
    expect(refused.map(({ status }) => status)).toEqual([403, 404, 409]);
    const eventsFor = async (who) =>
      (await scene.get(who, '/api/audit')).json.events.map(
        ({ event, action, application, actor }) => `${event} ${action} ${application} ${actor}`,
      );
    expect(await eventsFor('sre')).toEqual([
      'order-refused rollback argocd/shop token:sre',
      'order-refused pause argocd/cart token:team',
      'order-refused approve argocd/shop token:team',
    ]);
    expect(await eventsFor('team')).toHaveLength(2);
  });

  it.concurrent('a team still reads the journal of an Application of its own that was deleted, and of no other', async () => {
    const scene = await opened();
    for (const name of ['shop', 'cart']) await scene.add(name, 'shop:1.0.0');
    await scene.release('shop:1.1.0');
    for (const name of ['shop', 'cart']) scene.fleet.remove(name);
    await scene.sweep();
    const { events } = (await scene.get('team', '/api/audit')).json;
    expect(events.map(({ event, application }) => `${event} ${application}`)).toEqual([
      'removed argocd/shop',
      'updated argocd/shop',
    ]);
    const [hidden, missing] = await Promise.all(
      ['cart', 'none'].map((name) => scene.get('team', `/api/audit?application=argocd/${name}`)),
    );
    expect([hidden.status, hidden.body.replace('cart', 'none')]).toEqual([404, missing.body]);
  });
});
