import { beforeAll, describe, expect, it } from 'vitest';
import { MINUTE } from '../../lib/core/model/duration.ts';
import { sceneWithPeople } from '../support/ordering.ts';
import { startRegistry } from '../support/registry.ts';
import { lacks } from '../support/tools.ts';

describe.skipIf(lacks('docker-registry')).concurrent('in an incident', () => {
  let registry;
  beforeAll(async () => void (registry = await startRegistry()));

  /** These Applications, with these settings, were healthy on 1.0.0 when 1.1.0 came. */
  async function fleetOf(applications: Record<string, object>) {
    const scene = await sceneWithPeople(registry, { events: ['ordered'] });
    for (const [name, settings] of Object.entries(applications))
      await scene.add(name, 'shop:1.0.0', settings);
    await scene.sweep();
    await scene.deploy('shop:1.1.0');
    const versions = () => Object.keys(applications).map(scene.version).join(' ');
    const block = (who, action = 'block', more = {}) =>
      scene.post(who, action, { image: scene.image('shop'), version: '1.1.0', ...more });
    return { ...scene, versions, block };
  }

  it('a block takes a version out of all, past pauses and pins, and keeps it from those that lack it', async () => {
    const scene = await fleetOf({ plain: {}, paused: {}, pinned: {}, gated: { approval: 'always' } });
    await scene.post('ada', 'pause paused');
    await scene.post('ada', 'pin pinned', { version: '1.1.0' });
    expect((await scene.block('ada', 'block', { dryRun: true })).said).toContain('3 run it');
    expect(scene.versions()).toBe('1.1.0 1.1.0 1.1.0 1.0.0');

    expect((await scene.block('ada', 'block', { reason: 'corrupts orders' })).said).toContain(
      'argocd/paused (app) runs 1.1.0, and goes back to 1.0.0',
    );
    await scene.post('ada', 'approve gated', { version: '1.1.0' });
    await scene.post('ada', 'retry plain');
    await scene.add('new', 'shop:1.0.0');
    await scene.sweep();
    expect([scene.versions(), scene.version('new')]).toEqual(['1.0.0 1.0.0 1.0.0 1.0.0', '1.0.0']);
    expect(await scene.result('new')).toMatchObject({
      reason: 'blocked',
      message: expect.stringContaining('(corrupts orders)'),
      waits: [{ gate: 'block' }],
    });
    expect((await scene.post('root', 'pin plain', { version: '1.1.0' })).status).toBe(409);
    expect((await scene.get('ada', 'orders')).blocks).toMatchObject([
      { version: '1.1.0', actor: 'token:ada' },
    ]);

    for (const dryRun of [true, false])
      expect((await scene.block('bob', 'unblock', { dryRun })).said).toContain(
        'take it again now, also under a pause: argocd/pinned (app).',
      );
    await scene.post('ada', 'resume paused');
    expect(scene.versions()).toBe('1.1.0 1.1.0 1.1.0 1.1.0');
  });

  it("a team's block covers its own Applications, and withdraws their proof", async () => {
    const scene = await fleetOf({
      'team-dev': {},
      other: {},
      downstream: { 'promote-from': 'team-dev', pause: 'true' },
    });
    await scene.deploy('shop:1.2.0');
    await scene.block('tina', 'block', { version: '1.2.0' });
    await scene.block('tina');
    scene.fleet.annotate('downstream', { pause: undefined });
    await scene.sweep();
    expect(scene.versions()).toBe('1.0.0 1.2.0 1.0.0');
    expect((await scene.result('downstream')).message).toContain('is blocked in argocd/team-dev');

    await scene.block('ada', 'block', { version: '1.2.0' });
    expect((await scene.block('tina', 'unblock', { version: '1.2.0' })).said).toContain(
      'stays blocked by token:ada',
    );
    expect((await scene.block('tina', 'unblock', { version: '1.2.0' })).status).toBe(409);
  });

  it('a block by digest finds the image under its tag, and a mistyped one says so', async () => {
    const scene = await fleetOf({ shop: {} });
    const digest = await scene.release('shop:1.2.0');
    await scene.run(MINUTE);
    expect((await scene.block('ada', 'block', { version: '1.2.O' })).said).toContain('check its spelling');
    expect(await scene.block('ada', 'block', { image: scene.image('shpo') })).toMatchObject({
      status: 404,
      said: expect.stringContaining('Did you mean'),
    });
    await scene.block('ada', 'block', { version: digest });
    await scene.sweep();
    expect(scene.versions()).toBe('1.1.0');
  });

  it('two people who roll back at once go back one version', async () => {
    const scene = await fleetOf({ shop: {} });
    await scene.deploy('shop:1.2.0');
    await scene.post('ada', 'rollback shop');
    expect(await scene.post('bob', 'rollback shop')).toMatchObject({
      changed: false,
      said: expect.stringContaining('--from 1.1.0'),
    });
    expect(scene.versions()).toBe('1.1.0');
    await scene.post('bob', 'rollback shop', { version: '1.1.0' });
    expect(scene.versions()).toBe('1.0.0');
  });

  it('withdraw takes back an own approval, and a rollback until it is deployed', async () => {
    const scene = await fleetOf({ shop: {}, gated: { approval: 'always', 'approval-count': '2' } });
    await scene.post('ada', 'approve gated', { version: '1.1.0' });
    expect((await scene.post('bob', 'withdraw gated')).status).toBe(409);
    await scene.post('ada', 'withdraw gated');
    await scene.post('bob', 'approve gated', { version: '1.1.0' });

    await scene.post('ada', 'rollback shop');
    expect((await scene.post('bob', 'withdraw shop')).said).toContain('1.1.0 is no longer held');
    expect(scene.versions()).toBe('1.1.0 1.0.0');
    await scene.run(MINUTE);
    await scene.post('ada', 'rollback shop');
    await scene.run(MINUTE);
    expect([(await scene.post('bob', 'withdraw shop')).status, scene.versions()]).toEqual([
      409,
      '1.0.0 1.0.0',
    ]);
  });

  it.each([
    ['by their build times', (day) => ({ created: `2026-01-0${day}T00:00:00Z` })],
    ['by their pushes, if they have no build time', () => ({ created: '1970-01-01T00:00:00Z' })],
  ])('a pin until a newer version outlasts those that are older %s', async (_, builtOn) => {
    const scene = await sceneWithPeople(registry);
    await scene.add('shop', 'shop:1.0.0', { approval: 'major' });
    await scene.release('shop:1.2.0', builtOn(2));
    await scene.publish('shop:1.3.0', builtOn(3));
    await scene.publish('shop:1.1.1', builtOn(4));
    await scene.post('ada', 'pin shop', { version: '1.1.1', untilNewer: true });
    await scene.release('shop:2.0.0', builtOn(5));
    expect(await scene.result('shop')).toMatchObject({ reason: 'pinned', from: '1.1.1' });

    await scene.post('bob', 'approve shop', { version: '2.0.0' });
    await scene.release('shop:2.0.1', builtOn(1));
    expect([scene.version('shop'), await scene.orders()]).toEqual([
      '2.0.1',
      ['pinned ada', 'approved bob', 'unpinned ada'],
    ]);
  });

  it('a pin back until a newer version does not end with the version that it left', async () => {
    const scene = await sceneWithPeople(registry);
    await scene.add('shop', 'shop:1.0.0');
    await scene.publish('shop:1.1.0', { created: '2026-01-01T00:00:00Z' });
    await scene.release('shop:1.2.0', { created: '2026-01-02T00:00:00Z' });
    for (const body of [
      { version: '1.1.0', untilNewer: true },
      { version: '1.1.0', untilNewer: true },
      { version: '1.0.0' },
      { version: '1.1.0', untilNewer: true },
    ]) {
      expect((await scene.post('ada', 'pin shop', body)).status).toBe(202);
      await scene.sweep();
      expect(scene.version('shop')).toBe(body.version);
    }
  });

  it('a pin that waits for approval says so to the channel and the approver, and a preview tells of an override', async () => {
    const scene = await sceneWithPeople(registry, { events: ['ordered', 'approval-needed'] });
    await scene.add('shop', 'shop:1.0.0', { approval: 'always', 'ignore-tags': '1.1.0' });
    await scene.release('shop:1.1.0');
    expect((await scene.post('root', 'pin shop', { version: '1.1.0', dryRun: true })).effects).toEqual([
      expect.stringContaining('past the approvals by "override"'),
    ]);
    await scene.post('olga', 'pin shop', { version: '1.1.0', reason: 'hotfix' });
    const asked = expect.stringMatching(/A pin to 1\.1\.0 was asked for by token:olga .*\(hotfix\)/);
    expect(scene.notices()).toMatchObject([
      { event: 'approval-needed', message: asked },
      { event: 'ordered', action: 'pin' },
    ]);
    expect([
      (await scene.result('shop')).message,
      (await scene.form('ada', 'action=approve&name=argocd/shop&version=1.1.0')).text,
    ]).toEqual([asked, asked]);
  });

  it('a resume names everybody whose pause it ends, and a mistyped unblock is refused', async () => {
    const scene = await fleetOf({ shop: {} });
    await Promise.all(['ada', 'bob'].map((who) => scene.post(who, 'pause shop', { reason: `INC-${who}` })));
    const { said } = await scene.post('bob', 'resume shop');
    expect([said.includes('INC-ada'), said.includes('INC-bob')]).toEqual([true, true]);
    await scene.block('ada');
    expect(await scene.block('ada', 'unblock', { image: scene.image('shpo') })).toMatchObject({
      status: 404,
      said: expect.stringContaining(scene.image('shop')),
    });
  });

  it('a channel hears of each order once, and of none that changed nothing', async () => {
    const scene = await fleetOf({ shop: {} });
    await scene.post('ada', 'pause', { reason: 'INC-7' });
    await scene.post('bob', 'pin shop', { version: '1.0.0' });
    await scene.post('bob', 'retry shop');
    await scene.sweep();
    expect(scene.notices().filter(({ event }) => event === 'ordered')).toMatchObject([
      { action: 'pause', application: '*', actor: 'token:ada', note: 'INC-7' },
      { action: 'pin', application: 'argocd/shop', actor: 'token:bob', to: '1.0.0' },
    ]);
  });
});
