import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { startNotifications } from '../support/argocd-notifications.ts';
import { it } from '../support/argocd.ts';
import { createSigner } from '../support/cosign.ts';
import { eventually } from '../support/processes.ts';
import { lacks } from '../support/tools.ts';

const BY_GIT = { 'write-back-method': 'git' };

describe.concurrent('whoever is on call', () => {
  it('rolls back, pins, pauses and goes on, and Argo CD deploys each step', async ({ argo }) => {
    const app = await argo.deploy('shop', { settings: BY_GIT });
    const tagwire = argo.tagwire({}, { TAGWIRE_ACTOR: 'sre' });
    const order = async (action, ...args) =>
      (await tagwire.json(action, app.name, ...args)).results[0].reason;
    await argo.push('shop:1.1.0');
    await tagwire.run('sweep');
    await app.deploys('shop:1.1.0');

    expect(await order('rollback', '--reason', 'checkout fails')).toBe('rolled-back');
    await app.deploys('shop:1.0.0');
    expect(await order('pin', 'app=1.1.0')).toBe('pin-written');
    await app.deploys('shop:1.1.0');

    await argo.push('shop:1.2.0');
    expect([await order('pause'), await order('unpin'), await order('resume')]).toEqual([
      'pinned',
      'paused',
      'newer-version',
    ]);
    await app.deploys('shop:1.2.0');

    const orders = (await tagwire.json('status')).history.filter(({ actor }) => actor === 'sre');
    expect(orders.map(({ reason }) => reason)).toEqual([
      'resumed',
      'unpinned',
      'paused',
      'pinned',
      'rollback-requested',
    ]);
    expect((await tagwire.run('status')).stdout).toMatch(/RUNS[^]*1.1.0 → 1.0.0 .* by sre: checkout fails/);
    expect((await argo.repository.commits()).map(({ message }) => message)).toContainEqual(
      expect.stringMatching(/by sre[^]*checkout fails/),
    );
  });

  it('pins past the approvals until a newer version, and the commit says so and why', async ({ argo }) => {
    const app = await argo.deploy('shop', { settings: { ...BY_GIT, approval: 'always' } });
    const tagwire = argo.tagwire({}, { TAGWIRE_ACTOR: 'sre' });
    await argo.push('shop:1.1.0');
    await tagwire.json('pin', app.name, '1.1.0', '--override', '--until-newer', '--reason', 'INC-7');
    await app.deploys('shop:1.1.0');
    const [{ message }] = await argo.repository.commits();
    expect(message).toContain('INC-7');
    expect(message).toContain('past the approvals by "override"');

    await argo.push('shop:1.2.0');
    await tagwire.json('approve', app.name, '1.2.0');
    await app.deploys('shop:1.2.0');
  });

  it.skipIf(lacks('cosign'))('cannot pin an unsigned version under cosign-key', async ({ argo }) => {
    await argo.cluster.secret(`argocd/${argo.id}-cosign`, { key: (await createSigner()).publicKey });
    const app = await argo.create('shop', {
      settings: { 'cosign-key': `secret:argocd/${argo.id}-cosign#key` },
    });
    await Promise.all([argo.push('shop:1.1.0'), app.deploys('shop:1.0.0')]);
    const tagwire = argo.tagwire();
    expect(await tagwire.run('pin', app.name, '1.1.0')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('has no signature'),
    });
    expect((await tagwire.json('explain', app.name)).results[0].gates).not.toHaveProperty('pin');
  });
});

describe.concurrent('wait, on a machine with an empty store', () => {
  it('ends when a deployment elsewhere has made the version healthy, and lists what a gate holds', async ({
    argo,
  }) => {
    const app = await argo.deploy('shop', { settings: BY_GIT });
    const gated = await argo.deploy('later', { settings: { 'min-age': '1h' } });
    await argo.push('shop:1.1.0');
    const [ci, image] = [argo.tagwire(), argo.image('shop:1.1.0')];
    const fails = (words) => ({ code: 1, stdout: expect.stringContaining(words) });
    expect(await ci.run('wait', argo.image('shpo:1.1.0'))).toMatchObject(fails('No Application watches'));
    expect(await ci.run('wait', argo.image('shop:1.1.1'))).toMatchObject(fails('has no tag 1.1.1'));
    expect(await ci.json('wait', image, '--app', gated.name, '--timeout', '1s')).toMatchObject({
      code: 1,
      outcome: 'timeout',
    });

    const waiting = ci.json('wait', image);
    await argo.tagwire().run('sweep');
    expect(await waiting).toMatchObject({
      code: 0,
      results: [
        { application: gated.key, wait: { state: 'gated' } },
        { application: app.key, wait: { state: 'done' }, live: { state: 'healthy' } },
      ],
    });
    expect(await app.running()).toEqual([image]);
    expect(existsSync(join(ci.folder, '.tagwire'))).toBe(false);
  });

  it('fails when the rollout does, although the deployment rolls back to a healthy version', async ({
    argo,
  }) => {
    const app = await argo.deploy('shop', { settings: { rollback: '10m' } });
    await argo.stall('shop:1.1.0');
    await argo.tagwire().serve();
    await argo.push('shop:1.1.0');
    const waiting = argo.tagwire().start('wait', argo.image('shop:1.1.0'));
    await eventually(() => waiting.output.stderr.includes('Deployment'), 'wait to see the rollout');

    await argo.crash('shop:1.1.0');
    await eventually(() => waiting.child.exitCode !== null, 'wait to end');
    expect(waiting.child.exitCode).toBe(1);
    expect(waiting.output.stdout).toMatch(/progress deadline|replaced by 1.0.0/);
    await app.deploys('shop:1.0.0');
  });
});

it.concurrent("hears of a change of health from Argo CD Notifications, with the manual's settings", async ({
  argo,
}) => {
  const app = await argo.deploy('shop');
  const tagwire = argo.tagwire({ webhooks: { argocd: { secret: 'env:WEBHOOK_SECRET' } } });
  const server = await tagwire.serve();
  const controller = await startNotifications(argo, `${server.url}/webhook/argocd`);
  const shows = (state) =>
    eventually(
      async () => (await tagwire.json('status')).results[0]?.live.state === state,
      `the state ${state}`,
    );
  await shows('healthy');

  // No sweep runs and no write of tagwire is being followed, so only an event can tell of this.
  await argo.crash('shop:1.1.0');
  await app.patch({ spec: { source: { kustomize: { images: [argo.image('shop:1.1.0')] } } } });
  await shows('failed');
  await controller.stop();
  expect((await tagwire.json('status')).history).toContainEqual(
    expect.objectContaining({ reason: 'changed-by-others', to: '1.1.0' }),
  );
});
