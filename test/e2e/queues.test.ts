import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { SYSTEM_CLOCK } from '../../lib/runtime/platform.ts';
import { folderFleet } from '../support/folder-fleet.ts';
import { startGateway } from '../support/gateway.ts';
import { isPush, startGitServer } from '../support/git-server.ts';
import { testClock } from '../support/platform.ts';
import { eventually } from '../support/processes.ts';
import { isFetch, queuedStack } from '../support/queued-stack.ts';
import { startRegistry } from '../support/registry.ts';
import { startStandIn } from '../support/stand-in.ts';
import { journalIn } from '../support/stored.ts';
import { lacks } from '../support/tools.ts';
import { inProcess } from '../support/world.ts';

/** A gate that holds requests until the test opens it. */
function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open };
}

describe.skipIf(lacks('docker-registry', 'git'))('work that goes through the queues', () => {
  let registry, gateway, git, repository, fleet, settings;
  let count = 0;
  beforeAll(async () => {
    [registry, git] = await Promise.all([startRegistry(), startGitServer()]);
    gateway = await startGateway(registry.url);
    for (const name of ['shop', 'cart']) await registry.pushEach(name, '1.0.0', '1.1.0');
  });
  beforeEach(async () => {
    gateway.intercept = git.intercept = undefined;
    gateway.forget();
    repository = await git.createRepository(`deploy-${++count}.git`);
    fleet = folderFleet();
    for (const name of ['shop', 'cart'])
      fleet.add(name, `registry.test/${name}:1.0.0`, { repoURL: repository.url });
    settings = { argocd: fleet.argocd, registries: [{ prefix: 'registry.test', api_url: gateway.url }] };
  });
  const written = async (name) =>
    /:(\d[\d.]+)/.exec((await repository.read(`${name}/.argocd-source-${name}.yaml`)) ?? '')?.[1];
  const failing = (name, answer) =>
    (gateway.intercept = ({ url }) => (url.pathname.includes(`/${name}/`) ? answer : undefined));
  async function afterPushes(stack, ...names) {
    for (const name of names) stack.push(`registry.test/${name}:1.1.0`);
    await stack.idle();
    return stack;
  }

  it('retries a retryable fault with growing delays, announces it once, and ends in the dead-letter queue', async () => {
    failing('shop', { status: 503 });
    const slack = await startStandIn(() => ({}));
    const notifications = [{ type: 'slack', url: 'env:SLACK', events: ['failed'] }];
    const stack = await afterPushes(
      queuedStack({ ...settings, notifications }, { pace: 0.001, env: { SLACK: slack.url } }),
      'shop',
      'cart',
    );

    const delays = stack.sent.map(({ delayMs }) => delayMs).filter(Boolean);
    expect(delays).toHaveLength(5);
    expect(delays).toEqual(delays.toSorted((a, b) => a - b));
    expect(stack.dead).toMatchObject([{ applications: ['argocd/shop'], attempt: 0 }]);
    expect(slack.requests).toHaveLength(1);
    expect([await written('shop'), await written('cart')]).toEqual([undefined, '1.1.0']);
  });

  it('acts on a push before it lists the Applications, and still finds one made since the sweep', async () => {
    const listing = gate();

    const stack = queuedStack(settings, {
      adapt: (context) => ({
        ...context,
        openInstances: () =>
          context.openInstances().map(({ argocd, ...instance }) => {
            const listMetadata = () => listing.opened.then(() => argocd.listMetadata());
            return { ...instance, argocd: { ...argocd, listMetadata } };
          }),
      }),
    });
    await registry.push('late', '1.0.0');
    fleet.add('known', 'registry.test/late:1.0.0');
    await stack.sweep();
    fleet.add('new', 'registry.test/late:1.0.0');
    await registry.push('late', '1.1.0');

    stack.push('registry.test/late:1.1.0');
    await eventually(() => fleet.version('known') === '1.1.0', 'the known Application');
    expect(fleet.version('new')).toBe('1.0.0');
    listing.open();
    await stack.idle();
    expect(fleet.version('new')).toBe('1.1.0');
  });

  it('waits in the queue for a long Retry-After', async () => {
    gateway.intercept = () =>
      gateway.count() === 1 ? { status: 503, headers: { 'retry-after': '120' } } : undefined;
    const stack = await afterPushes(queuedStack(settings, { pace: 0.001 }), 'shop');
    expect(stack.sent.map(({ delayMs }) => delayMs)).toContain(120_000);
    expect(await written('shop')).toBe('1.1.0');
  });

  it('reports a permanent fault, and does not retry it', async () => {
    failing('shop', { status: 403 });
    const stack = await afterPushes(queuedStack(settings), 'shop', 'cart');
    expect(await stack.results()).toMatchObject({
      'argocd/shop': { reason: 'registry-refused' },
      'argocd/cart': { outcome: 'updated' },
    });
    expect([...stack.sent.filter(({ delayMs }) => delayMs), ...stack.dead]).toEqual([]);
  });

  it("leaves a sweep's retryable fault to the next sweep, not to the dead-letter queue", async () => {
    failing('shop', { status: 503 });
    const stack = queuedStack(settings, { pace: 0.001 });
    await stack.sweep();
    expect(stack.dead).toEqual([]);
    expect((await stack.results())['argocd/shop']).toMatchObject({ outcome: 'failed' });
    const events = await journalIn({ store: stack.store, clock: SYSTEM_CLOCK });
    expect(events.map(({ event, application }) => `${event} ${application}`).sort()).toEqual([
      'failed argocd/shop',
      'updated argocd/cart',
    ]);
  });

  it('commits the others while one registry hangs, and piles no second sweep on it', async () => {
    const { opened, open } = gate();
    const slow = await startGateway(registry.url);
    slow.intercept = () => opened;
    fleet.add('shop', 'slow.test/shop:1.0.0', { repoURL: repository.url });
    const stack = queuedStack({
      ...settings,
      registries: [...settings.registries, { prefix: 'slow.test', api_url: slow.url }],
    });
    await stack.beginSweep();
    await eventually(async () => (await written('cart')) === '1.1.0', 'the commit for cart');

    stack.forget();
    await stack.beginSweep();
    const swept = stack.sent.flatMap(({ body }) => body.subjects ?? []).map(({ watch }) => watch.repository);
    expect(swept).toEqual(['registry.test/cart']);
    open();
    await stack.idle();
    expect(await written('shop')).toBe('1.1.0');
  });

  it('does not wait for a registry that hangs in a command either', async () => {
    const { opened, open } = gate();
    failing('shop', opened);
    const sweeping = inProcess(settings).sweep();
    await eventually(async () => (await written('cart')) === '1.1.0', 'the commit for cart');
    open();
    expect(await sweeping).toMatchObject([{ outcome: 'updated' }, { outcome: 'updated' }]);
  });

  it('hands the work back near its deadline, and pushes nothing half-way', async () => {
    const clock = testClock();
    let fetches = 0;
    git.intercept = ({ body }) => {
      if (body.includes('command=fetch') && fetches++ === 0) clock.advance(54_000);
    };
    const stack = await afterPushes(queuedStack(settings, { clock, pace: 0.001 }), 'shop');
    expect(stack.sent.filter(({ body }) => body.attempt === 1)).toHaveLength(1);
    expect(await repository.commits()).toHaveLength(2);
    expect((await stack.results())['argocd/shop'].outcome).toBe('updated');
  });

  it('wakes its lane again for what it could not finish in time', async () => {
    const clock = testClock();
    git.intercept = async (request) => {
      if (!isPush(request)) return;
      git.intercept = undefined;
      await repository.commit({ 'note.md': 'First\n' });
      clock.advance(45_000);
    };
    const stack = await afterPushes(queuedStack(settings, { clock }), 'shop');
    expect(stack.sent.map(({ queue }) => queue)).toEqual(['checks', 'writes', 'writes']);
    expect(await written('shop')).toBe('1.1.0');
  });

  it('starts over when another writer pushes first, and reads the registry again', async () => {
    await registry.pushEach('race', '1.1.0');
    fleet.add('shop', 'registry.test/race:1.0.0', { repoURL: repository.url });
    git.intercept = async (request) => {
      if (!isPush(request)) return;
      git.intercept = undefined;
      await Promise.all([repository.commit({ 'note.md': 'First\n' }), registry.push('race', '1.2.0')]);
    };
    await afterPushes(queuedStack(settings), 'race');
    expect([await written('shop'), await repository.read('note.md')]).toEqual(['1.2.0', 'First\n']);
    expect(await repository.commits()).toHaveLength(3);
  });

  it('ends a lane that loses a race in every invocation as a dead letter', async () => {
    const clock = testClock();
    let rivals = 0;
    // The update would be tried anew a quarter of an hour later.
    const adapt = (context) => ({ ...context, pace: { ...context.pace, requeues: false } });
    git.intercept = async (request) => {
      if (!isPush(request)) return;
      clock.advance(45_000);
      await repository.commit({ 'note.md': `${++rivals}\n` });
    };
    const stack = await afterPushes(queuedStack(settings, { clock, pace: 0.0001, adapt }), 'shop');
    expect(stack.dead).toMatchObject([{ applications: ['argocd/shop'] }]);
    expect(rivals, 'four invocations for each of six tries').toBe(4 * 6);
  });

  it('collapses a burst for one repository, yet never drops a tag that is pushed again', async () => {
    fleet.add('shop', 'registry.test/burst:main', {
      constraint: 'main',
      settings: { 'update-strategy': 'digest' },
    });
    const stack = queuedStack(settings);
    for (const _ of [1, 2]) {
      const digest = await registry.push('burst', 'main');
      gateway.forget();
      for (let copy = 0; copy < 40; copy++) stack.push('registry.test/burst:main');
      await stack.idle();
      expect(fleet.version('shop')).toBe(`main@${digest}`);
      expect(gateway.count()).toBeLessThan(20);
    }
  });

  it('looks again for a tag that is not listed yet, a few times and no more', async () => {
    gateway.intercept = () => (gateway.count() <= 2 ? { json: { tags: ['1.0.0'] } } : undefined);
    const stack = await afterPushes(queuedStack(settings, { pace: 0.02 }), 'shop');
    expect(await written('shop')).toBe('1.1.0');

    stack.forget();
    stack.push('registry.test/shop:never');
    await stack.idle();
    expect(stack.sent.map(({ body }) => body.attempt)).toEqual([0, 1, 2, 3]);
    expect(stack.dead).toEqual([]);
  });

  it('fetches nothing after a commit of its own for another Application, and again after a commit by a person', async () => {
    await registry.pushEach('own', '1.1.0');
    fleet.add('shop', 'registry.test/own:1.0.0', { repoURL: repository.url });
    const stack = queuedStack(settings);
    const fetchesOfSweep = async () => {
      stack.forget();
      await stack.sweep();
      return stack.requests.filter(isFetch).length;
    };
    await stack.sweep();
    await registry.push('own', '1.2.0');
    await afterPushes(stack, 'own');
    expect(await fetchesOfSweep()).toBe(0);

    await registry.push('cart', '9.0.0');
    await repository.commit({
      'cart/.argocd-source-cart.yaml': 'kustomize:\n  images: [registry.test/cart:9.0.0]\n',
    });
    expect(await fetchesOfSweep()).toBeGreaterThan(0);
    expect((await stack.results())['argocd/cart']).toMatchObject({ from: '9.0.0', reason: 'up-to-date' });
    expect(await fetchesOfSweep()).toBe(0);
  });

  it('finds the rival that a push does not name, fails both, and keeps saying so', async () => {
    await registry.pushEach('shared', '1.0.0');
    await repository.commit({ 'values.yaml': 'image:\n  name: registry.test/shared\n  tag: 1.0.0\n' });
    const options = {
      repoURL: repository.url,
      helm: true,
      settings: { 'write-back-target': 'helmvalues:/values.yaml' },
    };
    fleet.add('shop', 'registry.test/shared:1.0.0', { ...options, constraint: '1.x' });
    fleet.add('cart', 'registry.test/shared:1.0.0', { ...options, constraint: '1.0.x' });
    const stack = queuedStack(settings);
    await stack.sweep();
    await registry.push('shared', '1.1.0');
    await afterPushes(stack, 'shared');
    await stack.sweep();

    const conflictWith = (other) => ({ reason: 'target-conflict', message: expect.stringContaining(other) });
    expect(await stack.results()).toMatchObject({
      'argocd/shop': conflictWith('argocd/cart'),
      'argocd/cart': conflictWith('argocd/shop'),
    });
    expect((await journalIn({ store: stack.store, clock: SYSTEM_CLOCK })).map(({ event }) => event)).toEqual([
      'failed',
      'failed',
    ]);
    expect(await repository.read('values.yaml')).toContain('tag: 1.0.0');
  });

  it('lets no tenant block a file that it may not write', async () => {
    await repository.commit({ 'values.yaml': 'image:\n  name: registry.test/shop\n  tag: 1.0.0\n' });
    const options = {
      repoURL: repository.url,
      helm: true,
      settings: { 'write-back-target': 'helmvalues:/values.yaml' },
    };
    const spec = { sourceRepos: ['*'], destinations: [{ server: '*', namespace: 'cart' }] };
    const project = {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AppProject',
      metadata: { name: 'tenant', namespace: 'argocd' },
      spec,
    };
    writeFileSync(join(fleet.argocd[0].directory, 'project.yaml'), JSON.stringify(project));
    fleet.add('shop', 'registry.test/shop:1.0.0', options);
    fleet.add('cart', 'registry.test/shop:1.0.0', { ...options, project: 'tenant', constraint: '1.0.x' });
    const stack = queuedStack(
      { ...settings, git: { credentials: [{ url: git.url, secret: 'env:GIT' }] } },
      { env: { GIT: 'bot:git-password' } },
    );
    await stack.sweep();
    await stack.sweep();
    expect(await stack.results()).toMatchObject({
      'argocd/shop': { outcome: 'updated' },
      'argocd/cart': { reason: 'not-permitted' },
    });
    expect(await repository.read('values.yaml')).toContain('tag: 1.1.0');
  });

  it('takes the removal of a digest that it pinned for a revert', async () => {
    fleet.add('shop', 'registry.test/shop:1.1.0', {
      repoURL: repository.url,
      settings: { 'pin-digest': 'true' },
    });
    const stack = await afterPushes(queuedStack(settings), 'shop');
    await repository.commit({
      'shop/.argocd-source-shop.yaml': 'kustomize:\n  images: [registry.test/shop:1.1.0]\n',
    });
    await afterPushes(stack, 'shop');
    expect((await stack.results())['argocd/shop'].reason).toBe('reverted');
  });

  it('fails a sweep whose instance cannot be listed, and sweeps the others', async () => {
    const argocd = [{ name: 'gone', directory: '/no/such/folder' }, ...fleet.argocd];
    const stack = queuedStack({ ...settings, argocd });
    await expect(stack.beginSweep()).rejects.toThrow('Cannot sweep the instance "gone"');
    await stack.idle();
    expect(await written('shop')).toBe('1.1.0');
  });
});
