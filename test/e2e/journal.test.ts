import { beforeAll, describe, expect, it } from 'vitest';
import { DAY, MINUTE } from '../../lib/core/model/duration.ts';
import { startMoto } from '../support/moto.ts';
import { startRegistry } from '../support/registry.ts';
import { bothStores, sceneOn } from '../support/scene.ts';
import { journalIn } from '../support/stored.ts';
import { lacks } from '../support/tools.ts';

const told = async (scene) =>
  (await journalIn(scene)).map(({ event, to, actor }) => [event, to, actor].filter(Boolean).join(' '));

describe.skipIf(lacks('docker-registry', 'moto_server'))('the journal', () => {
  let registry, moto;
  beforeAll(async () => void ([registry, moto] = await Promise.all([startRegistry(), startMoto()])));

  describe.concurrent.each(bothStores(() => moto))('on %s', (_, storeOf) => {
    async function shop(annotations = {}, settings = {}) {
      const scene = await sceneOn(registry, {
        storeOf,
        settings: () => settings,
        start: Date.parse('2027-03-27T10:00Z'),
      });
      await scene.add('shop', 'shop:1.0.0', annotations);
      await scene.sweep();
      return scene;
    }

    it('has each thing that happened once, in order, however often it is checked', async () => {
      const scene = await shop({ approval: 'minor', rollback: '10m' });
      scene.behave('shop:1.1.1', 'Degraded');
      const steps = [
        () => scene.release('shop:1.1.0'),
        () => scene.act('approve', 'shop', '1.1.0', 'bo'),
        () => scene.release('shop:1.1.1'),
        () => scene.act('pause', 'shop'),
        async () => scene.fleet.set('shop', scene.image('shop:1.2.0')),
      ];
      for (const step of steps) {
        await step();
        await scene.run(MINUTE);
        await Promise.all([scene.sweep(), scene.push(scene.image('shop:1.1.0'))]);
      }
      expect(await told(scene)).toEqual([
        'approval-needed 1.1.0',
        'approved 1.1.0 bo',
        'updated 1.1.0',
        'deployed 1.1.0',
        'updated 1.1.1',
        'rolled-back 1.1.0',
        'deployed 1.1.0',
        'paused ada',
        'changed-by-others 1.2.0',
      ]);
    });

    it('tells of no order twice when the registry is down for a sweep', async () => {
      const scene = await shop({ approval: 'minor' });
      await scene.release('shop:1.1.0');
      await scene.act('reject', 'shop', '1.1.0');
      const before = await told(scene);
      scene.outage.isOn = true;
      await scene.sweep();
      scene.outage.isOn = false;
      await scene.run(5 * MINUTE);
      await scene.sweep();
      expect([before, await told(scene)]).toEqual([['approval-needed 1.1.0', 'rejected 1.1.0 ada'], before]);
    });

    it('tells of one approval when a person gives it twice, and of gates as they are written', async () => {
      const scene = await shop();
      scene.fleet.annotate('shop', { approval: 'always', 'approval-count': '2' });
      await scene.release('shop:1.0.1');
      for (const _ of [1, 2]) await scene.act('approve', 'shop', '1.0.1');
      scene.fleet.annotate('shop', { 'approval-count': '1' });
      await scene.sweep();
      const messages = (await journalIn(scene)).filter(({ event }) =>
        ['gates-changed', 'approved'].includes(event),
      );
      expect(messages.map(({ message }) => message)).toEqual([
        'approval was set to "always". approval-count was set to "2".',
        expect.stringContaining('1.0.1 is approved'),
        'approval-count was changed from "2" to "1".',
      ]);
    });

    it('takes a gate that keeps a failed write from being tried for no recovery', async () => {
      const scene = await shop();
      scene.fleet.annotate('shop', {
        'image-list': `app=${scene.image('shop')},old=${scene.image('shop')}:1.1.x`,
      });
      await scene.publish('shop:1.1.0');
      await scene.release('shop:1.2.0');
      for (const window of ['Mon', undefined]) {
        scene.fleet.annotate('shop', { window });
        await scene.sweep();
      }
      expect((await told(scene)).filter((event) => !event.startsWith('gates')).sort()).toEqual([
        'failed 1.1.0',
        'failed 1.2.0',
      ]);
    });

    it('takes a pause for no recovery', async () => {
      const scene = await shop({ 'promote-from': 'nowhere' });
      for (const order of ['pause', 'resume']) await scene.act(order, 'shop');
      scene.fleet.annotate('shop', { 'promote-from': undefined });
      await scene.sweep();
      expect(await told(scene)).toEqual([
        'failed',
        'paused ada',
        'resumed ada',
        'gates-changed',
        'recovered',
      ]);
    });

    it('tells when a gate is set, changed or taken away, also for the second time', async () => {
      const scene = await shop({ approval: 'minor' });
      for (const change of [
        { approval: 'major', 'min-age': '1h' },
        { approval: undefined },
        { approval: 'major' },
        { approval: undefined },
      ]) {
        scene.fleet.annotate('shop', change);
        for (const _ of [1, 2]) await scene.sweep();
      }
      expect((await journalIn(scene)).map(({ event, message }) => `${event}: ${message}`)).toEqual([
        'gates-changed: approval was changed from "minor" to "major". min-age was set to "1h".',
        'gates-changed: approval was removed, and had been "major".',
        'gates-changed: approval was set to "major".',
        'gates-changed: approval was removed, and had been "major".',
      ]);
    });

    it('tells of an approval that no longer counts, because the tag was pushed again', async () => {
      const scene = await shop({ approval: 'minor' });
      await scene.release('shop:1.1.0', { build: 'first' });
      await scene.act('pause', 'shop');
      await scene.act('approve', 'shop', '1.1.0', 'bo');
      await scene.release('shop:1.1.0', { build: 'second' });
      await scene.act('resume', 'shop');
      expect(scene.version('shop')).toBe('1.0.0');
      expect((await journalIn(scene)).filter(({ event }) => event === 'order-dropped')).toMatchObject([
        { action: 'approve', actor: 'bo', to: '1.1.0' },
      ]);
    });

    it('outlives its Application and its record, until the retention ends', async () => {
      const scene = await shop({}, { journal: { retention: '60d' } });
      await scene.release('shop:1.1.0');
      await scene.run(MINUTE);
      scene.fleet.remove('shop');
      for (const days of [0, 59]) {
        await scene.run(days * DAY);
        await scene.sweep();
        expect(await told(scene)).toEqual(['updated 1.1.0', 'deployed 1.1.0', 'removed']);
      }
      await scene.run(2 * DAY);
      expect(await told(scene)).toEqual([]);
    });
  });
});
