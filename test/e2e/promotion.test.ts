import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../lib/core/model/duration.ts';
import { outcomeOf } from '../../lib/core/status/outcome.ts';
import { OneShot } from '../../lib/runtime/local/one-shot.ts';
import { startMoto } from '../support/moto.ts';
import { startRegistry } from '../support/registry.ts';
import { bothStores, sceneOn } from '../support/scene.ts';
import { scriptedClock, scriptedFleet } from '../support/timeline.ts';
import { lacks } from '../support/tools.ts';
import { commandLine } from '../support/world.ts';

const FROM_STAGING = { 'promote-from': 'staging' };
const SOAKING = { ...FROM_STAGING, soak: '2m' };

describe.skipIf(lacks('docker-registry', 'moto_server'))('promotion', () => {
  let registry, moto;
  beforeAll(async () => void ([registry, moto] = await Promise.all([startRegistry(), startMoto()])));

  describe.concurrent.each(bothStores(() => moto))('on %s', (_, storeOf) => {
    async function stages(production: object = SOAKING, staging: object | null = {}, options = {}) {
      const scene = await sceneOn(registry, { storeOf, ...options });
      await scene.add('staging', 'shop:1.0.0', staging);
      await scene.add('production', 'shop:1.0.0', production);
      return scene;
    }

    it('waits for the soak, goes within a minute of its end with no sweep, and says where the version ran', async () => {
      const scene = await stages();
      await scene.release('shop:1.1.0');
      await scene.run(110 * SECOND);
      expect(await scene.result('production')).toMatchObject({
        reason: 'not-promoted',
        to: '1.1.0',
        message: expect.stringContaining('is healthy in argocd/staging, and soaks there until'),
      });
      await scene.run(MINUTE);
      expect(scene.version('production')).toBe('1.1.0');
      expect(scene.notices().at(-1).evidence).toMatch(/^It was healthy in argocd\/staging for 2m/);
      expect(scene.waiting).toEqual([]);
    });

    it('starts the soak again after a break, but not after scaling', async () => {
      const scene = await stages();
      await scene.release('shop:1.1.0');
      for (const health of ['Degraded', 'Healthy', 'Progressing', 'Healthy']) {
        await scene.run(30 * SECOND);
        await scene.sweep();
        scene.fleet.setHealth('staging', health);
      }
      await scene.run(55 * SECOND);
      expect(scene.version('production')).toBe('1.0.0');
      await scene.run(15 * SECOND);
      expect(scene.version('production')).toBe('1.1.0');
    });

    it("keeps a verdict when staging moves on, and still asks the watch's own gates", async () => {
      const scene = await stages();
      await scene.sweep();
      await scene.act('pause', 'production');
      await scene.release('shop:1.1.0');
      await scene.run(3 * MINUTE);
      for (const minor of [2, 3]) {
        await scene.release(`shop:1.${minor}.0`);
        await scene.run(10 * SECOND);
      }
      expect(scene.version('production')).toBe('1.0.0');
      await scene.act('resume', 'production');
      expect(scene.version('production')).toBe('1.1.0');
    });

    it.each(['failure', 'rollback'])(
      'withdraws a verdict after a %s upstream, and never goes backwards for it',
      async (kind) => {
        const scene = await stages(FROM_STAGING);
        await scene.add('late', 'shop:1.0.0', { ...FROM_STAGING, pause: 'true' });
        await scene.release('shop:1.1.0');
        await scene.run(30 * SECOND);
        if (kind === 'failure') scene.fleet.setHealth('staging', 'Degraded');
        else await scene.act('rollback', 'staging');
        await scene.add('late', 'shop:1.0.0', FROM_STAGING);
        await scene.sweep();
        expect([scene.version('production'), scene.version('late')]).toEqual(['1.1.0', '1.0.0']);
        expect((await scene.result('late')).message).toContain(
          kind === 'failure' ? 'failed in argocd/staging' : 'was rolled back in',
        );
      },
    );

    it('takes an upstream that tagwire does not watch, and blames its failure on the version that came', async () => {
      const scene = await stages({ ...SOAKING, 'min-age': '10m' }, null);
      await scene.release('shop:1.1.0');
      scene.fleet.set('staging', scene.image('shop:1.1.0'));
      await scene.sweep();
      await scene.run(3 * MINUTE);
      scene.behave('shop:1.2.0', 'Degraded');
      scene.fleet.set('staging', scene.image('shop:1.2.0'));
      await scene.release('shop:1.2.0');
      await scene.run(11 * MINUTE);
      expect(scene.version('production')).toBe('1.1.0');
      expect((await scene.result('production')).message).toContain('1.2.0 failed in argocd/staging');
    });

    it('takes an upstream in another instance, also when a command names only its own', async () => {
      const dev = scriptedFleet(scriptedClock(Date.now() - MINUTE));
      const settings = (fleet) => ({
        argocd: [{ directory: fleet.directory }, { name: 'dev', directory: dev.directory }],
      });
      const scene = await sceneOn(registry, { storeOf, settings });
      await scene.add('production', 'shop:1.0.0', { 'promote-from': 'dev:staging', soak: '1h' });
      await Promise.all([scene.publish('shop:1.1.0'), scene.publish('shop:1.2.0')]);
      dev.add('staging', scene.image('shop:1.1.0'), { settings: null });
      const { results } = await commandLine({ ...scene.config, notifications: [] }).json(
        'sweep',
        '--dry-run',
        '--instance',
        'main',
      );
      expect(results).toMatchObject([{ outcome: 'would-update', to: '1.1.0' }]);
      await scene.sweep();
      expect((await scene.result('production')).message).toMatch(
        /healthy in dev:argocd\/staging for (1d|23h)/,
      );
    });

    it('matches a copied image by alias and digest', async () => {
      const scene = await sceneOn(registry, { storeOf });
      await scene.add('staging', 'shop:1.0.0');
      await scene.add('production', 'copy:1.0.0', FROM_STAGING);
      await scene.release('shop:1.1.0', { build: 'tested' });
      await scene.run(30 * SECOND);
      await scene.release('copy:1.1.0', { build: 'another' });
      expect((await scene.result('production')).reason).toBe('not-promoted');
      await scene.release('copy:1.1.0', { build: 'tested' });
      expect(scene.version('production')).toBe('1.1.0');
    });

    it('holds a tag that has moved since it was healthy, or writes the healthy digest under pin-digest', async () => {
      const scene = await stages();
      await scene.add('pinned', 'shop:1.0.0', { ...SOAKING, 'pin-digest': 'true' });
      const digest = await scene.release('shop:1.1.0');
      await scene.run(30 * SECOND);
      await scene.publish('shop:1.1.0');
      await scene.run(3 * MINUTE);
      expect([scene.version('production'), scene.version('pinned')]).toEqual(['1.0.0', `1.1.0@${digest}`]);
      expect((await scene.result('production')).message).toContain(
        '1.1.0 has moved since it ran in argocd/staging',
      );
      await scene.sweep();
      expect(scene.version('pinned')).toBe(`1.1.0@${digest}`);
    });

    it('moves a followed tag digest by digest', async () => {
      const scene = await sceneOn(registry, { storeOf });
      const follow = { 'update-strategy': 'digest' };
      await scene.add('staging', 'shop:main', follow, { constraint: 'main' });
      await scene.add('production', 'shop:main', { ...follow, ...SOAKING }, { constraint: 'main' });
      const soaked = await scene.release('shop:main');
      await scene.run(3 * MINUTE);
      const fresh = await scene.release('shop:main');
      await scene.run(MINUTE);
      expect([scene.version('staging'), scene.version('production')]).toEqual([
        `main@${fresh}`,
        `main@${soaked}`,
      ]);
    });

    it('goes in waves, of which a failure in one stops the next', async () => {
      const scene = await sceneOn(registry, { storeOf });
      const wave = (number) => ({ labels: { wave: String(number) } });
      await scene.add('canary', 'shop:1.0.0', {}, wave(1));
      for (const name of ['eu', 'us'])
        await scene.add(name, 'shop:1.0.0', { 'promote-from-selector': 'wave=1' }, wave(2));
      await scene.add('rest', 'shop:1.0.0', { 'promote-from-selector': 'wave=2', soak: '1m' });
      const versions = () => ['canary', 'eu', 'us', 'rest'].map((name) => scene.version(name));
      await scene.release('shop:1.1.0');
      await scene.run(2 * MINUTE);
      expect(versions()).toEqual(['1.1.0', '1.1.0', '1.1.0', '1.1.0']);
      await scene.release('shop:1.2.0');
      await scene.run(30 * SECOND);
      scene.fleet.setHealth('us', 'Degraded');
      await scene.run(3 * MINUTE);
      expect(versions()).toEqual(['1.2.0', '1.2.0', '1.2.0', '1.1.0']);
      expect((await scene.result('rest')).message).toContain('1.2.0 failed in argocd/us');
    });

    it.each([
      [{ 'promote-from': 'production' }, {}, 'a cycle: argocd/production from argocd/production'],
      [
        FROM_STAGING,
        { 'promote-from': 'production' },
        'a cycle: argocd/production from argocd/staging from argocd/production',
      ],
      [
        { 'promote-from': 'stagign' },
        {},
        'names argocd/stagign, but the instance main has no such Application',
      ],
      [{ 'promote-from': 'mian:staging' }, {}, 'Did you mean "main"?'],
      [{ 'promote-from-selector': 'wave=0' }, {}, '"wave=0" matches no Application'],
    ])('fails %j by name, in a sweep and after a push', async (production, staging, words) => {
      const scene = await stages(production, staging);
      for (const look of [() => scene.sweep(), () => scene.release('shop:1.1.0')]) {
        await look();
        expect(await scene.result('production')).toMatchObject({
          reason: 'invalid-settings',
          message: expect.stringContaining(words),
        });
      }
    });

    it("lets a tenant name its own project's upstreams, and others only with allow", async () => {
      const scene = await sceneOn(registry, {
        storeOf,
        settings: () => ({ allow: [{ projects: ['shop'], upstreams: ['argocd/shared'] }] }),
      });
      const spec = { sourceRepos: ['*'], destinations: [{ server: '*', namespace: 'shop-*' }] };
      const project = {
        apiVersion: 'argoproj.io/v1alpha1',
        kind: 'AppProject',
        metadata: { name: 'shop', namespace: 'argocd' },
        spec,
      };
      writeFileSync(join(scene.fleet.directory, 'project.yaml'), JSON.stringify(project));
      await scene.add('own', 'shop:1.1.0', null, { project: 'shop', labels: { wave: '1' } });
      await scene.add('shared', 'shop:1.1.0', null);
      await scene.add('foreign', 'shop:1.0.0', null, { labels: { wave: '1' } });
      for (const name of ['own', 'shared', 'foreign'])
        await scene.add(`from-${name}`, 'shop:1.0.0', { 'promote-from': name }, { project: 'shop' });
      await scene.add('by-label', 'shop:1.0.0', { 'promote-from-selector': 'wave=1' }, { project: 'shop' });
      await scene.sweep();
      expect(['from-own', 'from-shared', 'by-label'].map((name) => scene.version(name))).toEqual([
        '1.1.0',
        '1.1.0',
        '1.1.0',
      ]);
      expect(await scene.result('from-foreign')).toMatchObject({
        reason: 'not-permitted',
        message: expect.stringContaining('upstreams: ["argocd/foreign"]'),
      });
    });

    it('promotes in the one command that first sees the upstream healthy, and shows the gate', async () => {
      const scene = await stages(FROM_STAGING);
      const sweep = () => new OneShot(scene.services, scene.store, scene.clock).sweep();
      await scene.publish('shop:1.1.0');
      expect((await sweep()).map(({ status }) => outcomeOf(status).reason)).toEqual([
        'not-promoted',
        'newer-version',
      ]);
      scene.fleet.reconcile();
      scene.clock.advance(MINUTE);
      await sweep();
      expect(scene.version('production')).toBe('1.1.0');
      const { results } = await commandLine({ ...scene.config, notifications: [] }).json(
        'explain',
        'production',
      );
      expect(results[0].gates).toEqual({ promotion: 'a version must have been healthy in argocd/staging' });
    });
  });

  it('needs no sweep for a soak of an hour, and reads no registry meanwhile', async () => {
    const scene = await sceneOn(registry);
    await scene.add('staging', 'shop:1.0.0');
    await scene.add('production', 'shop:1.0.0', { ...FROM_STAGING, soak: '1h' });
    await scene.release('shop:1.1.0');
    await scene.run(MINUTE);
    scene.requests.splice(0);
    await scene.run(58 * MINUTE);
    expect([scene.version('production'), scene.requests]).toEqual(['1.0.0', []]);
    await scene.run(2 * MINUTE);
    expect(scene.version('production')).toBe('1.1.0');
  });
});
