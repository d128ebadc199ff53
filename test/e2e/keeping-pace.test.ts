import { beforeAll, describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../lib/core/model/duration.ts';
import { range } from '../support/fleet.ts';
import { startGitServer } from '../support/git-server.ts';
import { startRegistry } from '../support/registry.ts';
import { sceneOn } from '../support/scene.ts';
import { CHART } from '../support/shared-files.ts';
import { lacks } from '../support/tools.ts';
import { watching } from '../support/world.ts';

const SOAKING = { 'promote-from': 'staging', soak: '2m' };

describe.skipIf(lacks('docker-registry', 'git')).concurrent('promotion', () => {
  let registry, git;
  beforeAll(async () => void ([registry, git] = await Promise.all([startRegistry(), startGitServer()])));

  async function stages(production: object = SOAKING, staging: object | null = {}, spec = {}) {
    const scene = await sceneOn(registry);
    await scene.add('staging', 'shop:1.0.0', staging);
    await scene.add('production', 'shop:1.0.0', production, spec);
    let minor = 0;
    /** Gives the versions that production had after each. */
    async function pushes(count: number, everyMs = 30 * SECOND) {
      const had: string[] = [];
      for (const _ of range(0, count)) {
        const short = `shop:1.${++minor}.0`;
        await scene.release(short);
        if (!staging) scene.fleet.set('staging', scene.image(short));
        if (!staging) await scene.sweep();
        await scene.run(everyMs);
        had.push(scene.version('production'));
      }
      return [...new Set(had)];
    }
    return { ...scene, pushes };
  }

  describe('keeps pace', () => {
    it('with pushes that come faster than the soak, and ends on the newest', async () => {
      const scene = await stages();
      await scene.pushes(3);
      expect(await scene.result('staging')).toMatchObject({
        reason: 'kept-for-soak',
        from: '1.2.0',
        to: '1.3.0',
        message: expect.stringContaining('1.2.0 is kept here for the soak of argocd/production'),
        waits: [
          {
            version: '1.3.0',
            gate: 'kept-for-soak',
            until: (await scene.result('production')).waits.find(({ until }) => until).until,
          },
        ],
      });
      expect((await scene.pushes(13)).length).toBeGreaterThanOrEqual(4);
      await scene.run(5 * MINUTE);
      expect(scene.version('production')).toBe('1.16.0');
      expect(scene.announced().filter((one) => !one.startsWith('updated'))).toEqual([]);
      expect(scene.waiting).toEqual([]);
    });

    describe('with pushes that come faster than a rollout', () => {
      /** Each rollout takes 50 s, and a push comes every 30. */
      async function outpaced(staging = {}) {
        const scene = await stages(SOAKING, staging);
        let [minor, running, since] = [0, '1.0.0', 0];
        async function run(ms: number) {
          for (const _ of range(0, ms / (10 * SECOND))) {
            await scene.run(10 * SECOND);
            if (scene.version('staging') !== running) [running, since] = [scene.version('staging'), 0];
            if ((since += 10) !== 50 || running === '1.0.0') continue;
            scene.fleet.healthOf.delete(scene.image(`shop:${running}`));
            const app = scene.fleet.read('staging');
            app.status.summary.images = app.spec.source.kustomize.images;
            scene.fleet.save(app);
            scene.fleet.setHealth('staging', 'Healthy');
          }
        }
        async function pushes(count: number) {
          for (const _ of range(0, count)) {
            scene.behave(`shop:1.${++minor}.0`, 'Progressing');
            await scene.release(`shop:1.${minor}.0`);
            await run(30 * SECOND);
          }
        }
        return { ...scene, run, pushes, wait: scene.run };
      }

      it('by keeping a version that is still rolling out, until its soak is over', async () => {
        const scene = await outpaced();
        await scene.pushes(4);
        expect(scene.version('staging')).toBe('1.4.0');
        await scene.pushes(2);
        expect(await scene.result('staging')).toMatchObject({ reason: 'kept-for-soak', from: '1.5.0' });
        await scene.pushes(5);
        expect(scene.version('production')).toBe('1.5.0');
        await scene.run(6 * MINUTE);
        expect([scene.version('staging'), scene.version('production')]).toEqual(['1.11.0', '1.11.0']);
      });

      it('and lets a fix past one that fails meanwhile', async () => {
        const scene = await outpaced();
        await scene.pushes(5);
        await scene.release('shop:1.6.0');
        expect(scene.version('staging')).toBe('1.5.0');
        scene.fleet.setHealth('staging', 'Degraded');
        await scene.run(20 * SECOND);
        expect(scene.version('staging')).toBe('1.6.0');
      });

      it('and past one that never comes up, after as long as had been lost', async () => {
        const scene = await outpaced();
        await scene.pushes(5);
        await scene.release('shop:1.6.0');
        await scene.wait(MINUTE);
        expect(scene.version('staging')).toBe('1.5.0');
        await scene.wait(MINUTE);
        expect(scene.version('staging')).toBe('1.6.0');
      });

      it('or says that it cannot', async () => {
        const scene = await outpaced({ 'max-stay': '0s' });
        await scene.pushes(8);
        expect(await scene.result('production')).toMatchObject({
          reason: 'promotion-stalled',
          from: '1.0.0',
        });
      });
    });

    it('with sweeps alone', async () => {
      const scene = await stages();
      for (const minor of [1, 2, 3]) {
        await scene.publish(`shop:1.${minor}.0`);
        await scene.sweep();
        scene.waiting.length = 0;
        scene.clock.advance(30 * SECOND);
      }
      expect(await scene.result('staging')).toMatchObject({ reason: 'kept-for-soak', from: '1.2.0' });
    });

    it('and keeps nothing while soaks end in time', async () => {
      const scene = await stages();
      await scene.pushes(2, 3 * MINUTE);
      await scene.pushes(2);
      expect(scene.version('staging')).toBe('1.4.0');
    });

    it('with two upstreams that are out of step', async () => {
      const scene = await stages({ ...SOAKING, 'promote-from': 'staging, late' });
      await scene.add('late', 'shop:1.0.0', { 'ignore-tags': '1.1.0' });
      await scene.pushes(8);
      expect(scene.version('production')).toBe('1.3.0');
    });

    it.each([
      ['a failure', (scene) => (scene.fleet.setHealth('staging', 'Degraded'), scene.sweep())],
      ['retry', (scene) => scene.act('retry', 'staging')],
      ['a pin', (scene) => scene.act('pin', 'staging', '1.3.0')],
      ['a block', (scene) => scene.order('block', { image: scene.image('shop'), version: '1.2.0' })],
      ['a rollback', async (scene) => (await scene.act('rollback', 'staging'), scene.sweep())],
    ])('until %s ends the stay', async (_, end) => {
      const scene = await stages();
      await scene.pushes(3, 15 * SECOND);
      expect(scene.version('staging')).toBe('1.2.0');
      await end(scene);
      await scene.run(10 * SECOND);
      expect(scene.version('staging')).toBe('1.3.0');
    });

    it('for a downstream that is gone once at most', async () => {
      const scene = await stages();
      await scene.pushes(3);
      scene.fleet.remove('production');
      await scene.run(2 * MINUTE);
      for (const minor of [4, 5, 6, 7]) {
        await scene.release(`shop:1.${minor}.0`);
        await scene.run(minor === 5 ? 2 * MINUTE : 20 * SECOND);
      }
      expect(scene.version('staging')).toBe('1.7.0');
    });
  });

  describe('is stalled, and says why once,', () => {
    it.each([
      ['with no stay', { 'max-stay': '0s' }, {}, 'Its max-stay is off. Raise that to 2m'],
      ['with too short a stay', { 'max-stay': '45s' }, {}, 'Its max-stay is only 45s'],
      ['behind an upstream that tagwire does not update', null, {}, 'Give it an image-list'],
      [
        "behind another team's upstream, which it does not slow down",
        {},
        { project: 'other' },
        'It is in another project',
      ],
    ])('%s', async (_, staging, spec, cause) => {
      const scene = await stages(SOAKING, staging, spec);
      expect(await scene.pushes(9)).toEqual(['1.0.0']);
      expect(await scene.result('production')).toMatchObject({
        outcome: 'failed',
        reason: 'promotion-stalled',
        message: expect.stringContaining(cause),
      });
      await scene.run(3 * MINUTE);
      expect(scene.version('production')).toBe('1.9.0');
      const told = scene.notices().filter(({ application }) => application === 'argocd/production');
      expect(told.map(({ event }): string => event).sort()).toEqual(['failed', 'recovered', 'updated']);
    });

    it.each([
      ['watched under the same alias', {}],
      ['not watched', null],
    ])("behind an upstream with another service's image, %s", async (_, settings) => {
      const scene = await stages({ 'promote-from': 'cart' });
      await scene.add('cart', 'cart:1.1.0', settings);
      await scene.release('shop:1.1.0');
      await scene.sweep();
      expect((await scene.result('production')).message).toContain(
        '1.1.0 has not run in argocd/cart, which has no such image',
      );
      await scene.release('cart:1.2.0');
      await scene.release('shop:1.2.0');
      await scene.run(MINUTE);
      await scene.sweep();
      expect((await scene.result('production')).reason).toBe('promotion-stalled');
    });
  });

  describe('trusts no version', () => {
    it('that a person took back upstream, however many follow', async () => {
      const scene = await stages(
        { ...SOAKING, pause: 'true' },
        { 'max-stay': '0s', 'allow-downgrade': 'true' },
      );
      await scene.sweep();
      await scene.pushes(1, 10 * MINUTE);
      scene.fleet.set('staging', scene.image('shop:1.0.0'));
      await scene.sweep();
      await scene.pushes(10, 10 * SECOND);
      scene.fleet.annotate('production', { pause: 'none' });
      await scene.sweep();
      expect(scene.version('production')).toBe('1.0.0');
    });

    it('whose rollback upstream still waits on a branch', async () => {
      const scene = await stages({ ...SOAKING, pause: 'true' });
      await scene.sweep();
      await scene.pushes(1, 3 * MINUTE);
      const repository = await git.createRepository('waiting.git', {
        'staging/kustomization.yaml': 'resources: []\n',
      });
      const app = scene.fleet.read('staging');
      app.spec.source.repoURL = repository.url;
      Object.assign(app.metadata.annotations, {
        'tagwire/write-back-method': 'git',
        'tagwire/git-branch': 'main:review',
      });
      scene.fleet.save({
        ...app,
        status: { ...app.status, sync: { ...app.status.sync, comparedTo: { source: app.spec.source } } },
      });
      await scene.act('rollback', 'staging');
      expect(scene.version('staging')).toBe('1.1.0');
      scene.fleet.annotate('production', { pause: 'none' });
      await scene.sweep();
      expect(await scene.result('production')).toMatchObject({
        from: '1.0.0',
        message: expect.stringContaining('was rolled back in argocd/staging'),
      });
    });

    it('whose tag was pushed again while the downstream was paused', async () => {
      const scene = await stages({ 'promote-from': 'staging', 'pin-digest': 'true' }, null);
      await scene.sweep();
      await scene.act('pause', 'production');
      const ran = await scene.publish('shop:1.1.0');
      scene.fleet.set('staging', scene.image('shop:1.1.0'));
      await scene.sweep();
      await scene.run(MINUTE);
      await scene.release('shop:1.1.0');
      await scene.act('resume', 'production');
      expect(scene.version('production')).toBe(`1.1.0@${ran}`);
    });
  });

  describe('leaves a shared value alone while a reader of it', () => {
    let count = 0;
    it.each([
      ['has got a mistyped key', true, { aproval: 'always' }],
      ['has got a wrong value', true, { soak: 'soon' }],
      ['has lost its list to a typo', true, { 'image-list': undefined, 'image-lst': 'x' }],
      ['names an upstream that is missing', true, { pause: 'none', 'promote-from': 'nobody' }],
      ['has never been valid', false, { aproval: 'always', soak: 'soon' }],
    ])('%s', async (_, wasValid, mistake) => {
      const scene = await sceneOn(registry);
      const values = (tag) => `image:\n  repository: ${scene.image('shop')}\n  tag: ${tag}\n`;
      const repository = await git.createRepository(`shared-${++count}.git`, {
        ...CHART,
        'shared.yaml': values('1.0.0'),
        'own.yaml': values('1.0.0'),
      });
      function add(name, file, more = {}) {
        const settings = { 'write-back-target': `helmvalues:/${file}`, ...more };
        const app = watching(`argocd/${name}`, scene.image('shop:1.0.0'), {
          repoURL: repository.url,
          helm: true,
          settings,
        });
        Object.assign(app.spec.source, { path: 'chart', helm: { valueFiles: [`../${file}`] } });
        scene.fleet.save(app);
      }
      const gates = { pause: 'true', approval: 'always' };
      await scene.publish('shop:1.0.0');
      add('preview', 'shared.yaml');
      add('apart', 'own.yaml');
      add('production', 'shared.yaml', { ...gates, ...(!wasValid && mistake) });
      await scene.sweep();
      add('production', 'shared.yaml', { ...gates, ...mistake });
      await scene.release('shop:1.1.0');
      await scene.sweep();
      expect([await repository.read('shared.yaml'), await repository.read('own.yaml')]).toEqual([
        values('1.0.0'),
        values('1.1.0'),
      ]);
      expect(await scene.result('preview')).toMatchObject({
        reason: 'target-conflict',
        message: expect.stringMatching(/^argocd\/production reads .* cannot be judged/),
      });

      add('production', 'shared.yaml');
      await scene.sweep();
      expect(await repository.read('shared.yaml')).toBe(values('1.1.0'));
    });
  });
});
