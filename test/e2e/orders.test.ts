import { beforeAll, describe, expect, it } from 'vitest';
import { once } from '../../lib/core/model/collections.ts';
import { DAY, MINUTE } from '../../lib/core/model/duration.ts';
import { startMoto } from '../support/moto.ts';
import { sceneWithPeople } from '../support/ordering.ts';
import { startRegistry } from '../support/registry.ts';
import { bothStores } from '../support/scene.ts';
import { giveOrderTo, journalIn } from '../support/stored.ts';
import { timeline } from '../support/timeline.ts';
import { lacks } from '../support/tools.ts';

describe.skipIf(lacks('docker-registry', 'moto_server'))('what a person ordered', () => {
  let registry, moto;
  beforeAll(async () => void ([registry, moto] = await Promise.all([startRegistry(), startMoto()])));

  describe.concurrent.each(bothStores(() => moto))('on %s', (_, storeOf) => {
    /** `shop` was healthy on 1.0.0, and then took these versions. */
    async function shopAfter(versions: string[], settings = {}, options = {}) {
      const scene = await sceneWithPeople(registry, { storeOf, ...options });
      await scene.add('shop', 'shop:1.0.0', settings);
      await scene.sweep();
      await scene.deploy(...versions.map((version) => `shop:${version}`));
      return scene;
    }
    const orderNow = (scene, action, request) =>
      giveOrderTo(scene.begin(), action, { application: 'argocd/shop', actor: 'ada', ...request });

    it.each([
      ['pause', {}, '1.1.0'],
      ['pause', { application: '*' }, '1.1.0'],
      ['pin', { version: '1.1.0' }, '1.1.0'],
      ['rollback', {}, '1.0.0'],
      ['block', { application: '*', version: '1.2.0' }, '1.1.0'],
    ])('wins over a write that waits for the registry: %s %j', async (action, request, version) => {
      const scene = await shopAfter(['1.1.0']);
      await scene.publish('shop:1.2.0');
      const image = action === 'block' ? scene.image('shop') : undefined;
      const answer = once(() => orderNow(scene, action, { ...request, image }));
      await scene.writeOf('shop', {
        before: () => (scene.gateway.intercept = () => answer().then(() => undefined)),
      });
      expect((await answer()).message).not.toContain('under way');
      expect(scene.version('shop')).toBe(version);
      await scene.sweep();
      expect([scene.version('shop'), scene.announced().includes('updated shop 1.2.0')]).toEqual([
        version,
        false,
      ]);
    });

    it.each([
      ['pause', {}, '1.2.0'],
      ['pin', { version: '1.1.0' }, '1.1.0'],
      ['rollback', {}, '1.0.0'],
    ])(
      'is told of a write that has begun, and applies right after it: %s',
      async (action, request, version) => {
        const scene = await shopAfter(['1.1.0']);
        await scene.publish('shop:1.2.0');
        let answer;
        await scene.writeOf('shop', {
          patch: async (send) => ((answer ??= await orderNow(scene, action, request)), send()),
        });
        expect(answer.message).toContain('A write of 1.2.0 to argocd/shop (app) is already under way');
        await scene.run();
        expect(scene.version('shop')).toBe(version);
        await scene.sweep();
        expect(scene.version('shop')).toBe(version);
      },
    );

    it('carries out a rollback that comes after a write was killed, and holds both versions', async () => {
      const scene = await shopAfter(['1.1.0']);
      await scene.publish('shop:1.2.0');
      await new Promise(
        (killed) =>
          void scene.writeOf('shop', { patch: (send) => send().then(() => new Promise(() => killed(true))) }),
      );
      scene.clock.advance(DAY);
      expect(await scene.post('ada', 'rollback shop')).toMatchObject({
        status: 202,
        said: expect.stringContaining('goes back to 1.0.0'),
      });
      await scene.sweep();
      expect(scene.version('shop')).toBe('1.0.0');
      expect((await scene.get('ada', 'explain')).results[0].held).toEqual(['1.1.0', '1.2.0']);
    });

    it('outlasts a typo of any length, is named meanwhile, and ends with forget', async () => {
      const scene = await shopAfter(['1.1.0']);
      await scene.post('ada', 'rollback shop');
      await scene.post('ada', 'pause shop');
      const listed = (name) =>
        scene.fleet.annotate('shop', { 'image-list': name && `app=${scene.image(name)}` });
      const orphans = async (who = 'ada') =>
        (await scene.get(who, 'orders')).orphans.map(({ message }) => message);
      listed('shpo');
      await scene.sweep();
      expect(await orphans()).toEqual([
        expect.stringMatching(/no longer watches \S+shop, which has a hold on 1\.1\.0/),
      ]);
      listed(undefined);
      await scene.sweep();
      scene.clock.advance(90 * DAY);
      expect([(await orphans()).length, await orphans('tina')]).toEqual([2, []]);

      listed('shop');
      await scene.sweep();
      expect([await orphans(), (await scene.result('shop')).reason]).toEqual([[], 'paused']);
      await scene.post('ada', 'resume shop');
      expect((await scene.result('shop')).reason).toBe('reverted');

      scene.fleet.remove('shop');
      await scene.sweep();
      expect([(await scene.post('ada', 'forget shop')).changed, await orphans()]).toEqual([true, []]);
    });

    it('keeps a rollback through more than twenty rejections', async () => {
      const scene = await shopAfter(['1.1.0']);
      await scene.post('ada', 'rollback shop');
      scene.fleet.annotate('shop', { approval: 'major' });
      for (let round = 0; round < 7; round++) {
        const tags = [0, 1, 2].map((patch) => `2.${round}.${patch}`);
        await Promise.all(tags.map((tag) => scene.publish(`shop:${tag}`)));
        await scene.push(scene.image(`shop:${tags[0]}`));
        for (const version of tags) await orderNow(scene, 'reject', { version });
      }
      await scene.sweep();
      const { held } = (await scene.get('ada', 'explain')).results[0];
      expect([scene.version('shop'), held.length, held[0]]).toEqual(['1.0.0', 22, '1.1.0']);
    });

    it('can be approved after ten more versions upstream, unless it was taken back there', async () => {
      const scene = await shopAfter([]);
      for (const name of ['early', 'late'])
        await scene.add(name, 'shop:1.0.0', { 'promote-from': 'shop', approval: 'always' });
      await scene.sweep();
      await scene.deploy('shop:1.1.0', 'shop:1.2.0');
      scene.fleet.annotate('early', { window: 'Mon 00:00-00:01' });
      await scene.post('ada', 'approve early', { version: '1.1.0' });
      // Paused, it does not learn of the rollback before the upstream has forgotten the version.
      await scene.post('ada', 'pause late');
      await scene.post('ada', 'approve late', { version: '1.2.0' });
      await scene.post('ada', 'pause early');
      await scene.post('ada', 'rollback shop');
      for (let minor = 3; minor < 13; minor++) {
        await scene.release(`shop:1.${minor}.0`);
        await scene.run(minor * 6000);
      }
      scene.fleet.annotate('early', { window: undefined });
      for (const name of ['early', 'late']) await scene.post('ada', `resume ${name}`);
      expect(['early', 'late'].map(scene.version)).toEqual(['1.1.0', '1.0.0']);
    });

    it('refuses a pin that the registry lacks, and leaves all as it was', async () => {
      const scene = await shopAfter(['1.1.0', '1.2.0']);
      await scene.post('ada', 'pin shop', { version: '1.1.0' });
      const nearest = 'has no tag 1.1.O. The nearest are 1.1.0';
      expect(await scene.post('bob', 'pin shop', { version: '1.1.O' })).toMatchObject({
        status: 400,
        said: expect.stringContaining(nearest),
      });
      const form = await scene.form('bob', 'action=pin&name=argocd/shop&alias=app');
      expect(await form.submit({ other: '1.1.O' })).toMatchObject({
        status: 400,
        text: expect.stringContaining(nearest),
      });
      expect(await scene.result('shop')).toMatchObject({ reason: 'pinned', from: '1.1.0' });
      expect(await scene.orders()).toEqual(['pinned ada', 'order-refused bob', 'order-refused bob']);
    });

    it('holds updates while the registry cannot confirm a pin, and settles it with no sweep', async () => {
      const scene = await shopAfter([], {}, { events: ['ordered'] });
      await scene.publish('shop:1.1.0');
      scene.outage.isOn = true;
      expect(await scene.post('ada', 'pin shop', { version: '0.9.9' })).toMatchObject({
        status: 202,
        said: expect.stringContaining('counts once the registry has confirmed'),
      });
      await scene.run(2 * MINUTE);
      scene.outage.isOn = false;
      await scene.run(2 * MINUTE);
      expect([scene.version('shop'), await scene.orders()]).toEqual([
        '1.1.0',
        ['pin-requested ada', 'order-refused ada'],
      ]);
      expect(scene.notices().filter(({ event }) => event === 'ordered')).toMatchObject([
        { action: 'pin', actor: 'token:ada', reason: 'pin-requested' },
        { action: 'pin', actor: 'token:ada', reason: 'order-refused' },
      ]);
    });

    it('is refused on a form that stayed open while somebody else acted', async () => {
      const scene = await shopAfter(['1.1.0', '1.2.0']);
      const open = (action) => scene.form('ada', `action=${action}&name=argocd/shop&alias=app`);
      const refusal = async (form, words) =>
        expect(await form.submit()).toMatchObject({ status: 409, text: expect.stringMatching(words) });

      await scene.post('bob', 'rollback shop');
      const rollback = await open('rollback');
      expect(rollback.text).toMatch(/Roll back to 1\.0\.0\?.*then gets 1\.0\.0 in place of 1\.1\.0/);
      await scene.post('bob', 'retry shop', { reason: 'it was fine' });
      await refusal(
        rollback,
        /is on 1\.2\.0 now\. The last order was .*retry.*, by token:bob at \S+ \(it was fine\)/,
      );

      await scene.post('ada', 'pin shop', { version: '1.0.0' });
      const unpin = await open('unpin');
      expect(unpin.text).toContain('then gets 1.2.0 in place of 1.0.0');
      const { said } = await scene.post('bob', 'pin shop', { version: '1.1.0' });
      expect(said).toMatch(/It replaces the pin to 1\.0\.0 by token:ada/);
      await refusal(unpin, /pin 1\.1\.0.*by token:bob/);
      expect(scene.version('shop')).toBe('1.1.0');
    });

    it('refuses an answer after a patch, a pause, a push again, the deploy or a rollback upstream', async () => {
      const scene = await shopAfter([]);
      await scene.add('live', 'shop:1.0.0', { 'promote-from': 'shop', approval: 'minor' });
      await scene.sweep();
      await scene.deploy('shop:1.1.0');
      async function answerAfter(action, version, change) {
        const { seen } = await scene.result('live');
        await change();
        await scene.run(5000);
        return (await scene.post('ada', `${action} live`, { version, seen })).status;
      }
      expect(await answerAfter('approve', '1.1.0', () => scene.post('bob', 'pause live'))).toBe(409);
      await scene.post('bob', 'resume live');
      expect(
        await answerAfter('approve', '1.1.0', () => scene.post('root', 'pin live', { version: '1.1.0' })),
      ).toBe(409);
      await scene.post('bob', 'unpin live');
      await scene.deploy('shop:1.2.0');
      expect(await answerAfter('approve', '1.2.0', () => scene.post('bob', 'rollback shop'))).toBe(409);
      await scene.deploy('shop:1.3.0');
      expect(await answerAfter('approve', '1.3.0', () => scene.deploy('shop:1.4.0'))).toBe(202);
      await scene.run(MINUTE / 4);
      expect(
        await answerAfter('reject', '1.4.0', () => scene.post('bob', 'approve live', { version: '1.4.0' })),
      ).toBe(409);

      scene.fleet.annotate('live', { 'promote-from': undefined });
      await scene.release('shop:1.5.0');
      expect(await answerAfter('approve', '1.5.0', () => scene.release('shop:1.5.0'))).toBe(409);
      expect(await answerAfter('approve', '1.5.0', () => scene.release('shop:1.4.1'))).toBe(409);
      expect(scene.version('live')).toBe('1.4.1');
    });

    it('needs the approvals for a pin that has not run, or override', async () => {
      const scene = await shopAfter(['1.1.0', '1.2.0'], { approval: 'always', 'approval-count': '2' });
      expect((await scene.post('olga', 'pin shop', { version: '1.1.0' })).said).toContain(
        'needs the approvals that an update would',
      );
      expect((await scene.post('olga', 'pin shop', { version: '1.1.0', override: true })).status).toBe(403);
      await scene.post('ada', 'approve shop', { version: '1.1.0' });
      expect(scene.version('shop')).toBe('1.0.0');
      await scene.post('bob', 'approve shop', { version: '1.1.0' });
      expect(scene.version('shop')).toBe('1.1.0');

      await scene.post('olga', 'pin shop', { version: '1.0.0' });
      await scene.post('olga', 'pin shop', { version: '1.2.0' });
      await scene.post('ada', 'reject shop', { version: '1.2.0' });
      expect(await scene.result('shop')).toMatchObject({ reason: 'pinned', from: '1.0.0' });

      await scene.post('root', 'pin shop', { version: '1.2.0', reason: 'INC-7' });
      const told = (await journalIn(scene)).filter(({ message }) =>
        message.includes('past the approvals by "override"'),
      );
      expect([scene.version('shop'), told.map(({ event }) => event)]).toEqual([
        '1.2.0',
        ['pinned', 'updated'],
      ]);
      expect(told[1].message).toMatch(/by token:root at \S+ \(INC-7\)/);
    });

    it('asks again after an approval was used, and after its giver has lost the grant', async () => {
      const scene = await shopAfter(
        ['1.1.0'],
        { approval: 'always', 'approval-count': '2' },
        { events: ['approval-needed'] },
      );
      for (const who of ['ada', 'bob']) await scene.post(who, 'approve shop', { version: '1.1.0' });
      await scene.run(MINUTE / 4);
      await scene.post('ada', 'rollback shop');
      await scene.post('ada', 'retry shop');
      expect([scene.version('shop'), (await scene.result('shop')).reason]).toEqual([
        '1.0.0',
        'awaiting-approval',
      ]);

      await scene.post('bob', 'approve shop', { version: '1.1.0' });
      const { access } = scene.config as any;
      const grants = access.grants.filter(({ who }) => who !== 'token:bob');
      await timeline(
        { ...scene.config, access: { ...access, grants } },
        { clock: scene.clock, store: scene.store, env: scene.platform.env },
      ).sweep();
      expect((await scene.post('ada', 'approve shop', { version: '1.1.0' })).said).toContain(
        'needs 1 more approval',
      );
      expect([scene.version('shop'), (await scene.orders()).at(-2)]).toEqual(['1.0.0', 'order-dropped bob']);
      expect(scene.announced().filter((one) => one.startsWith('approval-needed'))).toHaveLength(3);
    });

    it('goes back to the last healthy version that the registry still has', async () => {
      const scene = await shopAfter(['1.1.0', '1.2.0'], { rollback: '1m' });
      await scene.unpublish('shop:1.1.0');
      expect((await scene.form('ada', 'action=rollback&name=argocd/shop')).text).toContain(
        'Roll back to 1.0.0?',
      );
      expect((await scene.post('ada', 'rollback shop')).said).toContain('goes back to 1.0.0');

      await scene.deploy('shop:1.3.0');
      await scene.unpublish('shop:1.0.0');
      expect(await scene.post('ada', 'rollback shop')).toMatchObject({
        status: 409,
        said: expect.stringContaining('(version-gone)'),
      });
      await scene.unpublish('shop:1.3.0');
      scene.behave('shop:1.4.0', 'Degraded');
      await scene.deploy('shop:1.4.0');
      expect([scene.version('shop'), (await scene.result('shop')).reason]).toEqual(['1.4.0', 'version-gone']);
    });

    it('tells the person and the journal of an order that changes nothing, or meets a dry run', async () => {
      const scene = await shopAfter(['1.1.0']);
      const page = await (await scene.form('ada', 'action=unpin&name=argocd/shop')).submit();
      expect(page.body).toMatch(/notice plain[^]{0,200}has no such pin/);
      const dry = timeline({ ...scene.config, dryRun: true }, { clock: scene.clock, store: scene.store });
      await expect(orderNow(dry, 'rollback', {})).rejects.toThrow('dryRun');
      await scene.sweep();
      expect([scene.version('shop'), await scene.orders()]).toEqual([
        '1.1.0',
        ['order-unneeded ada', 'order-refused ada'],
      ]);
    });

    it('never offers a rollback to the version that a pin went back from', async () => {
      const scene = await shopAfter(['1.2.0']);
      await scene.post('ada', 'pin shop', { version: '1.0.0' });
      await scene.run(MINUTE / 4);
      const { headers } = await scene.web.signIn('token-of-ada-for-tests');
      expect((await scene.web.ask('/application?name=argocd/shop', headers)).text).not.toContain(
        'Roll back to',
      );
      expect((await scene.post('ada', 'rollback shop')).status).toBe(409);
    });
  });
});
