import { beforeAll, describe, expect, it } from 'vitest';
import { MINUTE } from '../../lib/core/model/duration.ts';
import { startRegistry } from '../support/registry.ts';
import { sceneOn } from '../support/scene.ts';
import { act } from '../../lib/flows/actions/act.ts';
import { journalIn, resultsIn, statusOf } from '../support/stored.ts';
import { scriptedFleet, timeline } from '../support/timeline.ts';
import { lacks } from '../support/tools.ts';

describe.skipIf(lacks('docker-registry')).concurrent('what people ordered', () => {
  let registry;
  beforeAll(async () => void (registry = await startRegistry()));

  /** Three Applications on 1.0.0 that an order keeps from 1.1.0. */
  async function ordered() {
    const scene = await sceneOn(registry);
    const names = ['held', 'paused', 'pinned'];
    for (const name of names) await scene.add(name, 'shop:1.0.0');
    await scene.sweep();
    await scene.act('pause', 'paused');
    await scene.act('pin', 'pinned', '1.0.0');
    await scene.release('shop:1.1.0');
    await scene.run(MINUTE);
    await scene.act('rollback', 'held');
    return { ...scene, names };
  }
  const reasonsIn = async (store) =>
    [...(await resultsIn(store))].map(([key, { reason }]) => `${key} ${reason}`).sort();

  /** The same store under another configuration, as after a restart. */
  const restarted = ({ config, clock, store, fleet }, argocd) =>
    timeline(
      { ...config, notifications: [], argocd },
      { clock, store: { ...store }, between: () => fleet.reconcile() },
    );

  it.each(['push', 'sweep'])('holds when an alias is renamed, and a %s comes first', async (first) => {
    const scene = await ordered();
    for (const name of scene.names)
      scene.fleet.annotate(name, { 'image-list': `web=${scene.image('shop')}` });
    if (first === 'push') await scene.push(scene.image('shop:1.1.0'));
    else await scene.sweep();
    expect(await reasonsIn(scene.store)).toEqual([
      'main/argocd/held/web reverted',
      'main/argocd/paused/web paused',
      'main/argocd/pinned/web pinned',
    ]);
    expect(scene.names.map(scene.version)).toEqual(['1.0.0', '1.0.0', '1.0.0']);
  });

  it.each(['push', 'sweep'])('holds when the instance is renamed, and a %s comes first', async (first) => {
    const scene = await ordered();
    const after = restarted(scene, [{ name: 'europe', directory: scene.fleet.directory }]);
    await (first === 'push' ? after.push(scene.image('shop:1.1.0')) : after.sweep());
    expect(await reasonsIn(scene.store)).toEqual([
      'europe/argocd/held/app reverted',
      'europe/argocd/paused/app paused',
      'europe/argocd/pinned/app pinned',
    ]);
  });

  it('holds when it was given while an outage hid the first name of a renamed instance', async () => {
    const scene = await sceneOn(registry);
    await scene.add('shop', 'shop:1.0.0');
    await scene.sweep();
    const after = restarted(scene, [{ name: 'europe', directory: scene.fleet.directory }]);
    await after.sweep();
    const pause = (instance) => {
      const status = statusOf('argocd/shop', 'up-to-date 1.0.0', { instance, instanceId: instance });
      const request = { application: 'argocd/shop', actor: 'ada' };
      return act({ ...after.begin(), queues: { check: async () => {} } }, 'pause', request, [status]);
    };
    await expect(pause('asia')).rejects.toThrow('"asia" has not answered yet');
    await pause('europe');
    await scene.publish('shop:1.1.0');
    await after.sweep();
    expect(await reasonsIn(scene.store)).toEqual(['europe/argocd/shop/app paused']);
  });

  it('goes on with timed work, the journal and known failures when the instance is renamed, with no sweep', async () => {
    const scene = await sceneOn(registry);
    await scene.add('young', 'shop:1.0.0', { 'min-age': '10m' });
    await scene.add('broken', 'shop:1.0.0', { 'update-strategy': 'nonsense' });
    await scene.add('deleted', 'shop:1.0.0');
    await scene.release('shop:1.1.0');
    scene.fleet.remove('deleted');
    const after = restarted(scene, [{ name: 'europe', directory: scene.fleet.directory }]);
    after.waiting.push(...scene.waiting);
    await after.run(11 * MINUTE);
    expect(scene.version('young')).toBe('1.1.0');
    const events = (await journalIn(after)).map(
      ({ event, instance, application }) => `${event} ${instance}:${application}`,
    );
    expect(events.sort()).toEqual([
      'deployed europe:argocd/young',
      'failed europe:argocd/broken',
      'removed europe:argocd/deleted',
      'updated europe:argocd/deleted',
      'updated europe:argocd/young',
    ]);
  });

  it('does not pass to another Argo CD that has Applications of the same names', async () => {
    const scene = await ordered();
    const fleet = scriptedFleet(scene.clock);
    for (const name of scene.names) fleet.add(name, scene.image('shop:1.0.0'));
    await restarted({ ...scene, fleet }, [{ name: 'other', directory: fleet.directory }]).sweep();
    expect(scene.names.flatMap(fleet.versions)).toEqual(['1.1.0', '1.1.0', '1.1.0']);
  });

  it('does not pass to another image that takes over the alias', async () => {
    const scene = await ordered();
    for (const tag of ['1.0.0', '1.1.0']) await scene.publish(`cart:${tag}`);
    scene.fleet.set('pinned', scene.image('cart:1.0.0'));
    scene.fleet.annotate('pinned', { 'image-list': `app=${scene.image('cart')}` });
    await scene.sweep();
    expect(scene.version('pinned')).toBe('1.1.0');
  });
});
