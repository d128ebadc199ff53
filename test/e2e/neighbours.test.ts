import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { DAY } from '../../lib/core/model/duration.ts';
import { check } from '../../lib/flows/check/check.ts';
import { write } from '../../lib/flows/write/write.ts';
import { folderFleet } from '../support/folder-fleet.ts';
import { startGateway } from '../support/gateway.ts';
import { startGitServer } from '../support/git-server.ts';
import { queuedStack } from '../support/queued-stack.ts';
import { startRegistry } from '../support/registry.ts';
import { startStandIn } from '../support/stand-in.ts';
import { recordsIn, resultsIn } from '../support/stored.ts';
import { lacks } from '../support/tools.ts';
import { inProcess, watching } from '../support/world.ts';

describe.skipIf(lacks('docker-registry', 'git'))('images that fail, or share a value', () => {
  let registry, gateway, git, repository, fleet, settings, receiver, env;
  let count = 0;
  beforeAll(async () => {
    [registry, git] = await Promise.all([startRegistry(), startGitServer()]);
    gateway = await startGateway(registry.url);
    await registry.pushEach('shop', '1.0.0', '1.1.0');
    await registry.pushEach('cart', '1.0.0');
  });
  beforeEach(async () => {
    gateway.intercept = git.intercept = undefined;
    gateway.forget();
    repository = await git.createRepository(`deploy-${++count}.git`);
    fleet = folderFleet();
    receiver = await startStandIn(() => ({}));
    env = { SLACK: receiver.url };
    settings = {
      argocd: fleet.argocd,
      registries: [{ prefix: 'registry.test', api_url: gateway.url }],
      notifications: [{ type: 'slack', url: 'env:SLACK' }],
    };
  });
  const messages = () => receiver.requests.map(({ body }) => body.toString());

  describe('notifications', () => {
    it('tell once of two images of an Application that cannot agree on a parameter', async () => {
      const both = {
        'image-list': 'app=registry.test/shop,other=registry.test/cart',
        'app.helm.image-name': 'image.shop',
        'other.helm.image-name': 'image.cart',
        'app.helm.image-tag': 'image.tag',
        'other.helm.image-tag': 'image.tag',
        'force-update': 'true',
      };
      fleet.add('shop', 'registry.test/shop:1.0.0', { helm: true, settings: both });
      const stack = queuedStack(settings, { env });
      for (const _ of [1, 2, 3]) await stack.sweep();
      expect(messages()).toEqual([expect.stringContaining('They share')]);
    });

    it('do not tell of a lasting failure again after a retryable one has come between', async () => {
      fleet.add('cart', 'registry.test/cart:1.0.0');
      const tagwire = inProcess(settings, { env });
      for (const status of [403, 503, 403, 503, 403]) {
        gateway.intercept = () => ({ status });
        await tagwire.sweep();
      }
      expect(messages()).toHaveLength(1);
    });

    it('do not call an image recovered because its whole Application now fails', async () => {
      fleet.add('cart', 'registry.test/cart:1.0.0');
      gateway.intercept = () => ({ status: 403 });
      const tagwire = inProcess(settings, { env });
      await tagwire.sweep();
      fleet.add('cart', 'registry.test/cart:1.0.0', {
        settings: { 'image-list': undefined, 'image-lsit': 'app=registry.test/cart' },
      });
      expect(await tagwire.sweep()).toMatchObject([{ alias: null, outcome: 'failed' }]);
      expect(messages().join()).not.toMatch(/recover|works again/i);
    });
  });

  it.each(['patch', 'commit'])('fails in a dry run too, when two images cannot go in one %s', async (way) => {
    await registry.pushEach('twin', '1.0.0', '1.1.0');
    const both = { 'image-list': 'web=registry.test/shop,api=registry.test/twin' };
    const repoURL = way === 'commit' ? repository.url : undefined;
    const app = watching('argocd/shop', 'registry.test/shop:1.0.0', { helm: true, repoURL, settings: both });
    app.status.summary.images.push('registry.test/twin:1.0.0');
    writeFileSync(join(fleet.argocd[0].directory, 'shop.yaml'), JSON.stringify(app));
    for (const dryRun of [true, false]) {
      const results = await inProcess(settings, { env }).sweep({ dryRun });
      expect(results).toMatchObject([{ reason: 'invalid-target' }, { reason: 'invalid-target' }]);
    }
  });

  it('lets a rival keep its say when its settings have just changed', async () => {
    await registry.pushEach('east', '1.0.0');
    await repository.commit({ 'values.yaml': 'tag: 1.0.0\n' });
    const options = (alias, more = {}) => ({
      repoURL: repository.url,
      helm: true,
      settings: {
        'write-back-target': 'helmvalues:/values.yaml',
        'app.helm.image-name': alias,
        'app.helm.image-tag': 'tag',
        ...more,
      },
    });
    fleet.add('east', 'registry.test/east:1.0.0', options('east'));
    fleet.add('cart', 'registry.test/cart:1.0.0', options('cart'));
    const stack = queuedStack(settings, { env });
    await stack.sweep();

    fleet.add('cart', 'registry.test/cart:1.0.0', options('cart', { pause: 'true' }));
    await registry.push('east', '1.1.0');
    stack.push('registry.test/east:1.1.0');
    await stack.idle();
    expect((await stack.results())['argocd/east'].reason).toBe('target-conflict');
    expect(await repository.read('values.yaml')).toBe('tag: 1.0.0\n');
  });

  it('looks again for a followed tag that the registry does not have yet', async () => {
    const digest = await registry.push('late', 'main');
    const options = { constraint: 'main', settings: { 'update-strategy': 'digest' } };
    fleet.add('shop', 'registry.test/late:main', options);
    gateway.intercept = () => (gateway.count() === 1 ? { status: 404 } : undefined);
    const stack = queuedStack(settings, { env, pace: 0.01 });
    stack.push('registry.test/late:main');
    await stack.idle();
    expect(fleet.version('shop')).toBe(`main@${digest}`);
  });

  it('retries a push only for the instance that is down', async () => {
    const down = await startStandIn(() => ({ status: 503 }));
    fleet.add('shop', 'registry.test/shop:1.0.0');
    const argocd = [
      { name: 'up', ...fleet.argocd[0] },
      { name: 'down', api: { url: down.url, token: 'env:TOKEN' } },
    ];
    const stack = queuedStack({ ...settings, argocd }, { env: { ...env, TOKEN: 'api-token' }, pace: 0.0001 });
    stack.push('registry.test/shop:1.1.0');
    await stack.idle();
    expect(fleet.version('shop')).toBe('1.1.0');
    expect(stack.dead).toMatchObject([{ kind: 'push', instances: ['down'] }]);
    // One for the check, and one for the write.
    expect(gateway.count(/tags\/list/)).toBe(2);
  });

  describe('after one sweep with the clock a year ahead', () => {
    async function sweepAhead(tagwire) {
      tagwire.clock.advance(365 * DAY);
      await tagwire.sweep();
      tagwire.clock.advance(-365 * DAY);
    }

    it('newest-push goes on, and the ledger has no time in the future', async () => {
      await registry.push('ahead', 'c');
      fleet.add('shop', 'registry.test/ahead:c', { settings: { 'update-strategy': 'newest-push' } });
      const tagwire = inProcess(settings, { env });
      await tagwire.sweep();
      await registry.push('ahead', 'b');
      await sweepAhead(tagwire);
      await tagwire.sweep();
      const times = JSON.stringify([...(await recordsIn(tagwire.store)).values()]).match(/(?<=:)\d{13}\b/g);
      expect(Math.max(...times.map(Number))).toBeLessThanOrEqual(tagwire.clock.now());
      await registry.push('ahead', 'a');
      expect(await tagwire.sweep()).toMatchObject([{ outcome: 'updated', from: 'b', to: 'a' }]);
    });

    it('min-age counts from when the clock is right again', async () => {
      fleet.add('shop', 'registry.test/shop:1.0.0', { settings: { 'min-age': '1d' } });
      const tagwire = inProcess(settings, { env });
      await sweepAhead(tagwire);
      expect(await tagwire.sweep()).toMatchObject([{ reason: 'too-young' }]);
      tagwire.clock.advance(DAY);
      expect(await tagwire.sweep()).toMatchObject([{ outcome: 'updated' }]);
    });
  });

  it('keeps a long login that the registry repeats out of results, logs, the store and notifications', async () => {
    const password = 'Zq7'.repeat(300);
    gateway.intercept = ({ headers }) =>
      headers.authorization
        ? { status: 403, body: `${password} is wrong` }
        : { status: 401, headers: { 'www-authenticate': 'Basic realm="test"' } };
    settings.registries[0].credentials = 'env:LOGIN';
    fleet.add('shop', 'registry.test/shop:1.0.0');
    const tagwire = inProcess(settings, { env: { ...env, LOGIN: `bot:${password}` } });
    const results = await tagwire.sweep();
    expect([results[0].message, messages()[0]]).toEqual(Array(2).fill(expect.stringContaining('[redacted]')));
    const stored = [...(await resultsIn(tagwire.store)).values()];
    expect(JSON.stringify([results, stored, tagwire.platform.logs, messages()])).not.toContain('Zq7');
  });

  describe('near the deadline', () => {
    const push = { v: 3, id: 'id', at: 0, attempt: 0, kind: 'push', sender: 'test' } as const;
    const shop = { ...push, repository: 'registry.test/shop', tag: '1.1.0' };
    const never = () => new Promise<never>(() => {});

    /** Contexts with one store, whose queues only note what they are given. */
    function invocations() {
      const { services, store, clock } = inProcess(settings, { env });
      const [checks, lanes]: [any[], string[]] = [[], []];
      const queues = {
        check: async (some) => void checks.push(...some),
        wake: async (some) => void lanes.push(...some),
        deadLetter: never,
      };
      const begin = (ms) => services().begin({ store, queues, deadline: clock.now() + ms });
      return { checks, lanes, begin };
    }
    const handedBack = [{ applications: ['argocd/shop'], attempt: 1 }];

    it('check does not wait for a listing that is still running', async () => {
      fleet.add('shop', 'registry.test/shop:1.0.0');
      const { checks, begin } = invocations();
      const context = { ...begin(4000), registries: { open: () => ({ listTags: never }) } as any };
      await check(context, [shop]);
      expect(checks).toMatchObject(handedBack);
    }, 15_000);

    it('check does not wait for an Application that is still being read', async () => {
      fleet.add('shop', 'registry.test/shop:1.0.0');
      const { checks, begin } = invocations();
      const context = begin(4000);
      const instances = context.openInstances();
      instances[0].argocd.getApplication = never;
      await check({ ...context, openInstances: () => instances }, [shop]);
      expect(checks).toMatchObject(handedBack);
    }, 15_000);

    it('write does not wait for a branch that is still being fetched', async () => {
      fleet.add('shop', 'registry.test/shop:1.0.0', { repoURL: repository.url });
      const { checks, lanes, begin } = invocations();
      await check(begin(60_000), [shop]);
      const context = begin(4000);
      await write({ ...context, git: { ...context.git, open: never } }, lanes[0]);
      expect(checks).toMatchObject(handedBack);
    }, 15_000);
  });
});
