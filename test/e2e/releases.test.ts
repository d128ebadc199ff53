import { beforeAll, describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../lib/core/model/duration.ts';
import { startRegistry } from '../support/registry.ts';
import { sceneOn } from '../support/scene.ts';
import { lacks } from '../support/tools.ts';

const SERVICES = ['db', 'api', 'web'];

describe.skipIf(lacks('docker-registry'))('a release of three services', () => {
  let registry;
  beforeAll(async () => void (registry = await startRegistry()));

  /** Each runs 1.0.0 as NAME-staging and NAME. `own` adds settings by name. */
  async function open(settings = {}, own = {}) {
    const scene = await sceneOn(registry, { events: ['approval-needed'] });
    for (const [order, name] of SERVICES.entries()) {
      const member = {
        'promote-from': `${name}-staging`,
        soak: '1m',
        release: 'checkout',
        'release-order': `${order}`,
      };
      await scene.add(`${name}-staging`, `${name}:1.0.0`, own[`${name}-staging`]);
      await scene.add(name, `${name}:1.0.0`, { ...member, ...settings, ...own[name] });
    }
    await scene.sweep();
    /** The version becomes Degraded as soon as that member has it, and not in staging. */
    function failsIn(name: string, tag: string) {
      const reconcile = scene.fleet.reconcile.bind(scene.fleet);
      scene.fleet.reconcile = () => {
        if (scene.version(name) === tag) scene.behave(`${name}:${tag}`, 'Degraded');
        reconcile();
      };
    }
    return {
      ...scene,
      failsIn,
      production: () => SERVICES.map(scene.version).join(' '),
      writes: () => scene.announced().filter((line) => /^(updated|rolled-back) \w+ /.test(line)),
      async releaseAll(tag: string, ms = 2 * MINUTE) {
        for (const name of SERVICES) await scene.release(`${name}:${tag}`);
        await scene.run(ms);
      },
    };
  }

  it('goes in order after one approval, each step once the one before is healthy', async () => {
    const scene = await open({ approval: 'always' });
    await scene.releaseAll('1.1.0');
    const requests = scene.notices().filter(({ event }) => event === 'approval-needed');
    expect(requests).toMatchObject([
      {
        message: expect.stringMatching(
          /db app 1.0.0 → 1.1.0, .*api app 1.0.0 → 1.1.0, .*web app 1.0.0 → 1.1.0/,
        ),
      },
    ]);
    expect(await scene.result('web')).toMatchObject({
      reason: 'awaiting-approval',
      release: { name: 'checkout', state: 'waiting' },
    });

    scene.behave('db:1.1.0', 'Progressing');
    expect(await scene.act('approve', 'api', '1.1.0')).toMatch(
      /release checkout is approved as r-\w+: .*db.*api.*web/,
    );
    await scene.run(MINUTE);
    expect(scene.production()).toBe('1.1.0 1.0.0 1.0.0');
    expect(await scene.result('web')).toMatchObject({
      reason: 'release-incomplete',
      release: { state: 'rolling-out', waitsFor: 'argocd/db' },
    });
    await expect(scene.act('reject', 'api', '1.1.0')).rejects.toThrow('is approved already');
    scene.fleet.setHealth('db', 'Healthy');
    await scene.run(2 * MINUTE);
    expect(scene.writes()).toEqual(SERVICES.map((name) => `updated ${name} 1.1.0`));
    expect((await scene.result('db')).release).toMatchObject({ state: 'done' });
    expect(scene.notices().at(-1).evidence).toMatch(/with the release checkout.*approved by ada/);
  });

  it('takes no versions that were each healthy for the soak, but not at the same time', async () => {
    const scene = await open(
      {},
      {
        'db-staging': { 'max-stay': '0s' },
        'api-staging': { 'max-stay': '0s' },
        api: { 'ignore-tags': '1.2.0' },
      },
    );
    await scene.release('api:1.1.0');
    await scene.run(40 * SECOND);
    await scene.release('db:1.1.0');
    await scene.run(40 * SECOND);
    await scene.release('api:1.2.0');
    await scene.run(5 * MINUTE);
    expect(scene.production()).toBe('1.0.0 1.0.0 1.0.0');
    expect((await scene.result('db')).message).toContain('argocd/api cannot take 1.2.0');
  });

  it('is taken back in reverse order when a member fails, and goes again with a fix', async () => {
    const scene = await open({ rollback: '10m' });
    scene.failsIn('web', '1.1.0');
    await scene.releaseAll('1.1.0', 5 * MINUTE);
    expect(scene.writes().slice(3)).toEqual(['web', 'api', 'db'].map((name) => `rolled-back ${name} 1.0.0`));
    await scene.sweep();
    expect(await scene.result('db')).toMatchObject({
      reason: 'release-incomplete',
      release: { state: 'rolled-back' },
      message: expect.stringContaining('argocd/web cannot take 1.1.0'),
    });
    await scene.release('web:1.1.1');
    await scene.run(4 * MINUTE);
    expect(scene.production()).toBe('1.1.0 1.1.0 1.1.1');
  });

  it('takes the later members back before the first, when that fails late', async () => {
    const scene = await open({ rollback: '10m' });
    await scene.releaseAll('1.1.0', 3 * MINUTE);
    scene.fleet.setHealth('db', 'Degraded');
    await scene.run(3 * MINUTE);
    expect(scene.writes().slice(3)).toEqual(['web', 'api', 'db'].map((name) => `rolled-back ${name} 1.0.0`));
  });

  it('stops at a failure without "rollback", until a fix has run upstream', async () => {
    const scene = await open();
    scene.failsIn('api', '1.1.0');
    await scene.releaseAll('1.1.0', 5 * MINUTE);
    await scene.sweep();
    expect(scene.production()).toBe('1.1.0 1.1.0 1.0.0');
    expect(await scene.result('web')).toMatchObject({
      message: expect.stringContaining('argocd/api has failed'),
      release: { state: 'failed' },
    });
    await scene.release('api:1.1.1');
    await scene.run(4 * MINUTE);
    expect(scene.production()).toBe('1.1.0 1.1.1 1.1.0');
  });

  it.for([
    ['pause', undefined, 'resume', 'is paused'],
    ['pin', '1.0.0', 'unpin', 'is pinned'],
  ])(
    'is held by a %s of a member that has nothing to move, and says which',
    async ([order, version, end, why]) => {
      const scene = await open();
      await scene.act(order, 'web', version);
      await scene.release('db:1.1.0');
      await scene.run(3 * MINUTE);
      expect(await scene.result('db')).toMatchObject({
        reason: 'release-incomplete',
        message: expect.stringContaining(`argocd/web ${why}`),
      });
      await scene.act(end, 'web');
      await scene.run(MINUTE);
      expect(scene.production()).toBe('1.1.0 1.0.0 1.0.0');
    },
  );

  it('is held halfway by a pause or a block, and goes on afterwards', async () => {
    const scene = await open({ approval: 'always' });
    await scene.releaseAll('1.1.0');
    await scene.act('approve', 'db', '1.1.0');
    await scene.act('pause', 'web');
    await scene.run(2 * MINUTE);
    expect([scene.production(), (await scene.result('api')).message]).toEqual([
      '1.1.0 1.0.0 1.0.0',
      expect.stringContaining('argocd/web is paused'),
    ]);
    const web = {
      image: scene.image('web'),
      version: '1.1.0',
      rights: { subjects: [], mayOperate: true, applications: ['argocd/web'] },
    };
    await scene.order('block', web);
    await scene.act('resume', 'web');
    await scene.run(2 * MINUTE);
    expect((await scene.result('api')).message).toContain('argocd/web has 1.1.0 blocked');
    await scene.order('unblock', web);
    await scene.run(2 * MINUTE);
    expect(scene.production()).toBe('1.1.0 1.1.0 1.1.0');
  });

  it('binds an approval or a rejection to its combination, though the upstream has moved on', async () => {
    const scene = await open({ approval: 'always' });
    const ids = () =>
      scene.notices().flatMap(({ message }) => /approve \S+ (r-\w+)/.exec(message)?.[1] ?? []);
    for (const short of ['db:1.1.0', 'api:1.1.0', 'web:1.1.0']) {
      await scene.release(short);
      await scene.run(2 * MINUTE);
    }
    await scene.act('reject', 'db', ids()[2]);
    expect(await scene.result('web')).toMatchObject({ reason: 'rejected' });
    await scene.act('approve', 'web', ids()[0]);
    await scene.run(2 * MINUTE);
    expect(scene.production()).toBe('1.1.0 1.0.0 1.0.0');
    await scene.run(2 * MINUTE);
    expect(await scene.result('web')).toMatchObject({ reason: 'rejected' });
    await scene.act('retry', 'web');
    expect(await scene.result('web')).toMatchObject({ reason: 'awaiting-approval' });
  });

  it('gets through while the upstreams change more often than the soak lasts', async () => {
    const scene = await open({ soak: '2m' });
    for (let push = 1; push <= 24; push++) {
      await scene.release(`${SERVICES[push % 3]}:1.${push}.0`);
      await scene.run(50 * SECOND);
    }
    expect(SERVICES.map(scene.version)).not.toContain('1.0.0');
    await scene.run(15 * MINUTE);
    expect(scene.production()).toBe('1.24.0 1.22.0 1.23.0');
  });

  it('is held by a member with invalid settings, and names what is wrong', async () => {
    const scene = await open({}, { web: { 'release-order': 'last' } });
    await scene.releaseAll('1.1.0');
    expect((await scene.result('web')).message).toContain('"last" is not a place in the order');
    expect((await scene.result('db')).message).toContain('argocd/web cannot be updated');
    scene.fleet.annotate('web', { 'release-order': '2', 'promote-from': 'none', soak: 'none' });
    await scene.sweep();
    expect((await scene.result('web')).message).toContain('this Application has no upstream');
  });

  it('is held by a member that has mistyped the key of the annotation', async () => {
    const scene = await open({}, { api: { release: undefined, relase: 'checkout' } });
    await scene.releaseAll('1.1.0', 5 * MINUTE);
    expect([scene.production(), (await scene.result('db')).message]).toEqual([
      '1.0.0 1.0.0 1.0.0',
      expect.stringContaining('argocd/api cannot be updated'),
    ]);
  });

  it('rolls no member forward to what was taken back, and tells of a later rejection', async () => {
    const scene = await open({ rollback: '10m', approval: 'always' });
    const answer = async (action: string) => {
      await scene.act(action, 'api', (await scene.result('api')).release.id);
      await scene.run(5 * MINUTE);
    };
    await scene.releaseAll('1.1.0');
    await answer('approve');
    scene.failsIn('api', '1.2.0');
    await scene.releaseAll('1.2.0');
    await answer('approve');
    await scene.release('api:1.3.0');
    await scene.run(2 * MINUTE);
    await answer('reject');
    expect([scene.production(), (await scene.result('db')).release.message]).toEqual([
      '1.1.0 1.1.0 1.1.0',
      expect.stringContaining('was rejected by ada'),
    ]);
    expect(await scene.act('rollback', 'db')).toMatch(
      /goes back to 1\.0\.0.*other members of the release checkout stay/,
    );
  });

  it("is neither joined nor held by a tenant's Application of the same release name", async () => {
    const scene = await open();
    scene.fleet.save({
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AppProject',
      metadata: { name: 'tenant', namespace: 'argocd' },
      spec: { sourceRepos: ['*'], destinations: [{ server: '*', namespace: 'tenant' }] },
      status: {},
    });
    const joins = { release: 'checkout', 'promote-from': 'db-staging' };
    await scene.add('paused', 'db:1.0.0', { ...joins, pause: 'true' }, { project: 'tenant' });
    await scene.add('broken', 'db:1.0.0', { ...joins, 'release-order': 'last' }, { project: 'tenant' });
    await scene.releaseAll('1.1.0', 5 * MINUTE);
    expect([scene.production(), scene.version('paused')]).toEqual(['1.1.0 1.1.0 1.1.0', '1.0.0']);
    expect((await scene.result('db')).release.members).toHaveLength(3);
  });

  it('takes 50 members, and says so to 51', async () => {
    const scene = await open();
    const settings = { release: 'checkout', 'promote-from': 'db-staging' };
    for (let copy = 1; copy <= 48; copy++)
      scene.fleet.add(`copy-${copy}`, [scene.image('db:1.0.0')], { settings });
    await scene.release('db:1.1.0');
    await scene.run(2 * MINUTE);
    expect((await scene.result('db')).message).toContain('is one of 51 members, and the limit is 50');
    scene.fleet.remove('copy-48');
    await scene.sweep();
    await scene.run(MINUTE);
    expect([scene.version('db'), scene.version('copy-47')]).toEqual(['1.1.0', '1.1.0']);
  });
});
