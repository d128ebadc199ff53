import { beforeAll, describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../lib/core/model/duration.ts';
import { sweep } from '../../lib/flows/sweep/sweep.ts';
import { range } from '../support/fleet.ts';
import { startRegistry } from '../support/registry.ts';
import { sceneOn } from '../support/scene.ts';
import { recordsIn } from '../support/stored.ts';
import { lacks } from '../support/tools.ts';

describe.skipIf(lacks('docker-registry'))('following rollouts over time', () => {
  let registry;
  beforeAll(async () => void (registry = await startRegistry()));
  const steps = (scene) => scene.sent.filter(({ message }) => message?.kind === 'due');

  async function rollingOut(settings = {}) {
    const scene = await sceneOn(registry, { events: ['deployed'] });
    await scene.add('shop', 'shop:1.0.0', settings);
    scene.behave('shop:1.1.0', 'Progressing');
    await scene.release('shop:1.1.0');
    return scene;
  }

  it.each([
    [20 * SECOND, 15 * SECOND],
    [104 * SECOND, 15 * SECOND],
    [10 * MINUTE, MINUTE],
  ])(
    'notices an end that comes after %i ms within %i ms, asks no registry, and then stops',
    async (after, within) => {
      const scene = await rollingOut();
      scene.requests.splice(0);
      await scene.run(after);
      expect((await scene.result('shop')).live.state).toBe('progressing');
      scene.fleet.setHealth('shop', 'Healthy');
      await scene.run(within);
      expect(scene.announced()).toEqual(['updated shop 1.1.0', 'deployed shop 1.1.0']);
      expect(scene.waiting).toEqual([]);
      expect(scene.requests.filter(({ service }) => service === 'registry')).toEqual([]);
    },
  );

  it('follows many Applications with one message a step, to which sweeps add none', async () => {
    const scene = await sceneOn(registry);
    await scene.add('shop', 'shop:1.0.0');
    for (const index of range(0, 30)) scene.fleet.add(`shop-${index}`, scene.image('shop:1.0.0'));
    scene.behave('shop:1.1.0', 'Progressing');
    await scene.release('shop:1.1.0');
    for (const _ of [1, 2]) await scene.sweep();
    expect(scene.waiting.map(({ message }) => message.watches.length)).toEqual([31]);
  });

  it('keeps a healthy rollout when a sweep that listed just after the write is checked later', async () => {
    const scene = await rollingOut();
    await sweep(scene.begin());
    const shards = scene.waiting.filter(({ message }) => message?.kind === 'shard');
    for (const shard of shards) shard.dueAt += MINUTE;
    scene.fleet.setHealth('shop', 'Healthy');
    await scene.run(2 * MINUTE);
    expect([shards.length, scene.waiting]).toEqual([1, []]);
    expect(await scene.result('shop')).toMatchObject({ outcome: 'updated', live: { state: 'healthy' } });
  });

  it('keeps a pin that comes between the listing of a large fleet and its check', async () => {
    const scene = await sceneOn(registry);
    await scene.add('shop', 'shop:1.0.0');
    await scene.publish('other:1.0.0');
    for (const index of range(0, 300)) scene.fleet.add(`other-${index}`, scene.image('other:1.0.0'));
    await scene.sweep();
    await sweep(scene.begin());
    const shards = scene.waiting.splice(0);
    expect(shards.flatMap(({ message }) => message.subjects).filter(({ listed }) => !listed)).toEqual([]);

    await scene.act('pin', 'shop', '1.0.0');
    await scene.publish('shop:1.1.0');
    scene.waiting.push(...shards);
    await scene.run();
    expect([scene.version('shop'), (await scene.result('shop')).reason]).toEqual(['1.0.0', 'pinned']);
  });

  it('does not double a chain whose step is delivered twice', async () => {
    const scene = await rollingOut();
    scene.waiting.push(structuredClone(scene.waiting[0]));
    await scene.run(MINUTE);
    expect(scene.waiting).toHaveLength(1);
  });

  it('has a sweep repair a chain that was lost', async () => {
    const scene = await rollingOut();
    scene.waiting.splice(0);
    await scene.run(5 * MINUTE);
    await scene.sweep();
    scene.fleet.setHealth('shop', 'Degraded');
    await scene.run(MINUTE);
    expect((await scene.result('shop')).reason).toBe('rollout-failed');
  });

  it('reports a slow rollout as stuck after 30 minutes, once, and does not roll it back', async () => {
    const scene = await rollingOut({ rollback: '1h' });
    await scene.run(29 * MINUTE);
    expect((await scene.result('shop')).outcome).toBe('updated');
    await scene.run(2 * HOUR);
    expect(await scene.result('shop')).toMatchObject({
      reason: 'rollout-stuck',
      live: { state: 'progressing' },
    });
    expect([scene.version('shop'), scene.waiting]).toEqual(['1.1.0', []]);
    scene.fleet.setHealth('shop', 'Healthy');
    await scene.run(MINUTE);
    await scene.sweep();
    expect(scene.notices().map(({ event }) => event)).toEqual(['updated', 'failed', 'deployed', 'recovered']);
  });

  it('rolls a slow rollout back at its deadline, also when the period is shorter', async () => {
    const scene = await rollingOut({ rollback: '2m', deadline: '10m' });
    await scene.run(9 * MINUTE);
    expect(scene.version('shop')).toBe('1.1.0');
    await scene.run(2 * MINUTE);
    expect(scene.version('shop')).toBe('1.0.0');
  });

  it("keeps a login that Argo CD's error quotes out of the ledger", async () => {
    const scene = await rollingOut();
    scene.platform.redactor.conceal('hunter2-token');
    const app = scene.fleet.read('shop');
    const operationState = {
      ...app.status.operationState,
      phase: 'Failed',
      message: 'hook said hunter2-token',
    };
    scene.fleet.save({ ...app, status: { ...app.status, operationState } });
    await scene.run(MINUTE);
    expect(JSON.stringify([...(await recordsIn(scene.store))])).toContain('hook said [redacted]');
  });

  it('takes a paused canary for no failure, however long it waits', async () => {
    const scene = await rollingOut({ rollback: '15m', deadline: '10m' });
    scene.fleet.setHealth('shop', 'Suspended');
    await scene.run(HOUR);
    expect(await scene.result('shop')).toMatchObject({ outcome: 'updated', live: { state: 'progressing' } });
  });

  it.each([
    ['within the period', 10 * MINUTE, '1.0.0'],
    ['after the period', 20 * MINUTE, '1.1.0'],
  ])('judges a version that was healthy and turns Degraded %s', async (_, after, version) => {
    const scene = await sceneOn(registry);
    await scene.add('shop', 'shop:1.0.0', { rollback: '15m' });
    await scene.release('shop:1.1.0');
    await scene.run(after);
    expect(steps(scene).length).toBeGreaterThan(10);
    scene.fleet.setHealth('shop', 'Degraded');
    await (scene.waiting.length > 0 ? scene.run(MINUTE) : scene.sweep());
    expect(scene.version('shop')).toBe(version);
  });

  it('does not roll back an Application that was Degraded before the update', async () => {
    const scene = await sceneOn(registry);
    await scene.add('shop', 'shop:1.0.0', { rollback: '15m' });
    scene.fleet.setHealth('shop', 'Degraded');
    scene.behave('shop:1.1.0', 'Degraded');
    await scene.release('shop:1.1.0');
    await scene.run(5 * MINUTE);
    expect(await scene.result('shop')).toMatchObject({
      from: '1.1.0',
      message: expect.stringContaining('not the likely cause'),
    });
  });

  it('rolls back only the image whose update broke an Application that was healthy on the other', async () => {
    const scene = await sceneOn(registry);
    await scene.add('shop', ['web:1.0.0', 'api:1.0.0'], { rollback: '15m' });
    await scene.release('web:1.1.0');
    await scene.run(MINUTE);
    scene.behave('api:1.1.0', 'Degraded');
    await scene.release('api:1.1.0');
    await scene.run(5 * MINUTE);
    expect(scene.version('shop')).toBe('1.1.0 1.0.0');
    expect((await scene.result('shop', 'web')).outcome).not.toBe('failed');
  });

  it('keeps an image that went out with a broken one, if the fix of that one is there', async () => {
    const scene = await sceneOn(registry);
    await scene.add('shop', ['web:1.0.0', 'api:1.0.0'], { rollback: '15m' });
    scene.behave('api:1.1.0', 'Degraded');
    await Promise.all([scene.publish('web:1.1.0'), scene.publish('api:1.1.0')]);
    await scene.sweep();
    await scene.publish('api:1.1.1');
    await scene.run(5 * MINUTE);
    expect(scene.version('shop')).toBe('1.1.0 1.1.1');
    expect(scene.announced().filter((text) => text.startsWith('rolled-back'))).toEqual([]);
  });

  it('never writes a failed version again, even after a newer one has come and gone', async () => {
    const scene = await sceneOn(registry);
    await scene.add('shop', 'shop:1.0.0');
    scene.behave('shop:1.1.0', 'Degraded');
    await scene.release('shop:1.1.0');
    await scene.run(MINUTE);
    await scene.release('shop:2.0.0');
    await scene.run(MINUTE);
    const app = scene.fleet.read('shop');
    app.metadata.annotations['tagwire/image-list'] += ':1.x';
    app.metadata.annotations['tagwire/allow-downgrade'] = 'true';
    scene.fleet.save(app);
    await scene.sweep();
    expect(await scene.result('shop')).toMatchObject({
      reason: 'downgraded',
      to: '1.0.0',
      message: expect.stringMatching(/since 2\.0\.0 is gone or no longer fits the policy\. 1\.1\.0 failed/),
    });
  });
});
