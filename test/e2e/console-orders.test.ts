import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { createLocalStore } from '../../lib/adapters/store/local.ts';
import { StateFolder } from '../../lib/adapters/store/state-folder.ts';
import { MINUTE } from '../../lib/core/model/duration.ts';
import { startGitServer } from '../support/git-server.ts';
import { sceneWithPeople } from '../support/ordering.ts';
import { startRegistry } from '../support/registry.ts';
import { giveOrderTo, journalIn } from '../support/stored.ts';
import { scriptedClock, scriptedFleet } from '../support/timeline.ts';
import { lacks } from '../support/tools.ts';
import { formIn, linkIn } from '../support/web.ts';
import { commandLine, watching } from '../support/world.ts';

const ASKING = { approval: 'always' };

describe.concurrent.skipIf(lacks('docker-registry'))('what the console offers and promises', () => {
  let registry;
  beforeAll(async () => void (registry = await startRegistry()));

  async function opened(options = {}) {
    const scene = await sceneWithPeople(registry, { start: Date.parse('2027-03-27T10:00Z'), ...options });
    async function see(url: string, who = 'ada') {
      const { headers } = await scene.web.signIn(`token-of-${who}-for-tests`);
      const page = await scene.web.ask(url, headers);
      const send = (form) => scene.web.ask(url, headers, 'POST', form.toString());
      return {
        ...page,
        send,
        click: (words: string) => see(linkIn(page.body, words), who),
        confirm: (reason = 'release day') => send(formIn(page.body, { reason })),
      };
    }
    return { ...scene, see };
  }
  const cardsOn = ({ body }) => body.match(/<article/g)?.length ?? 0;

  it('shows a release as one request with every member, and follows it after one answer', async () => {
    const scene = await opened();
    for (const [order, name] of ['db', 'web'].entries()) {
      await scene.add(`${name}-staging`, `${name}:1.0.0`);
      await scene.add(name, `${name}:1.0.0`, {
        ...ASKING,
        'promote-from': `${name}-staging`,
        soak: '1m',
        release: 'shop',
        'release-order': `${order}`,
      });
    }
    await scene.sweep();
    for (const name of ['db', 'web']) await scene.release(`${name}:1.1.0`);
    await scene.run(3 * MINUTE);
    const approvals = await scene.see('/approvals');
    expect([cardsOn(approvals), approvals.text]).toEqual([
      1,
      expect.stringMatching(
        /Approvals 1 .*Release shop.*0 argocd\/db app 1\.0\.0 → 1\.1\.0 .*1 argocd\/web app 1\.0\.0 → 1\.1\.0/,
      ),
    ]);
    expect((await scene.see('/approvals', 'olga')).text).toContain('Somebody with a grant to approve');
    expect((await scene.see('/')).text).toContain('awaits approval with the release shop');

    await (await approvals.click('Reject')).confirm();
    const rejected = await scene.see('/application?name=argocd/web');
    await (await rejected.click('Ask for it again')).confirm();
    // No check has seen this answer yet, so the statuses still ask for one.
    scene.clock.advance(MINUTE);
    const request = { application: 'argocd/web', version: '1.1.0', actor: 'ada' };
    await giveOrderTo(scene.begin(), 'reject', request);
    expect((await scene.see('/application?name=argocd/web')).text).not.toContain('Approve the release');
    await scene.run();
    await (await (await scene.see('/application?name=argocd/web')).click('Ask for it again')).confirm();
    const form = await (await scene.see('/application?name=argocd/web')).click('Approve the release');
    expect(form.text).toMatch(
      /Approve the release shop\?.*If you confirm The release shop is approved as r-\w+: [^]*other gates allow\. Reason/,
    );
    expect((await form.confirm()).status).toBe(303);
    await scene.run(3 * MINUTE);
    expect([scene.version('db'), scene.version('web')]).toEqual(['1.1.0', '1.1.0']);
    const answers = (await journalIn(scene)).filter(({ event }) => ['approved', 'rejected'].includes(event));
    expect(answers.map(({ to }) => to.split('@')[0])).toEqual(['1.1.0', '1.1.0', '1.1.0']);
    const page = await scene.see('/application?name=argocd/web');
    expect(page.text).toContain('The release shop is out');
    expect(JSON.stringify(await journalIn(scene))).not.toMatch(/approved as[^"]*argocd\/db/);
    expect((await page.click('Roll back')).text).toContain(
      'The other members of the release shop stay as they are',
    );
  });

  it('blocks only as it has shown, and offers no way back to what was blocked', async () => {
    const scene = await opened();
    await scene.add('eu', 'shop:1.0.0');
    await scene.add('us', 'shop:1.0.0', ASKING);
    await scene.release('shop:1.1.0');
    await scene.run(MINUTE);
    const link = (action: string) => `/block?action=${action}&image=${scene.image('shop')}&version=1.1.0`;
    const stale = await scene.see(link('block'));
    await scene.act('approve', 'us', '1.1.0');
    await scene.run(MINUTE);
    expect(await stale.confirm()).toMatchObject({
      status: 409,
      text: expect.stringMatching(/has moved since you looked.*2 run it/),
    });
    for (const action of ['block', 'unblock']) {
      await (await scene.see(link(action))).confirm();
      await scene.run(MINUTE);
    }
    expect(scene.version('us')).toBe('1.0.0');
    expect((await scene.see('/application?name=argocd/us')).text).not.toContain('Roll back to 1.1.0');
  });

  it('counts a failed version once, whether or not it was rolled back', async () => {
    const scene = await opened();
    await scene.add('eu', 'shop:1.0.0');
    await scene.add('us', 'shop:1.0.0', { rollback: '10m' });
    await scene.sweep();
    scene.behave('shop:1.1.0', 'Degraded');
    await scene.release('shop:1.1.0');
    await scene.run(5 * MINUTE);
    const failures = [...(await scene.see('/activity')).text.matchAll(/Failures (\d+)/g)];
    expect(failures.reduce((sum, [, count]) => sum + Number(count), 0)).toBe(2);
  });

  it('answers one version for several regions in one form, but only as it was shown', async () => {
    const [scene, regions] = [await opened(), ['ap', 'eu', 'sa', 'us']];
    for (const name of regions) await scene.add(name, 'shop:1.0.0', ASKING);
    await scene.release('shop:1.1.0');
    const approvals = await scene.see('/approvals');
    expect([cardsOn(approvals), approvals.text]).toEqual([
      1,
      expect.stringMatching(/Approvals 1 .*shop in 4 Applications/),
    ]);
    expect((await scene.see(linkIn(approvals.body, 'Approve in 4'), 'olga')).status).toBe(403);

    const form = await approvals.click('Approve in 4');
    expect(form.text.match(/then gets 1\.1\.0/g)).toHaveLength(4);
    expect(await form.confirm('  ')).toMatchObject({
      status: 400,
      text: expect.stringContaining('reason is blank'),
    });
    await scene.post('bob', 'pause sa');
    const fields = formIn(form.body, { reason: 'release day' });
    fields.delete('request', fields.getAll('request').at(-1));
    expect((await form.send(fields)).text).toMatch(
      /Approved in 2 of 3 Applications argocd\/sa Nothing was done/,
    );
    await scene.run(MINUTE);
    expect(regions.map(scene.version)).toEqual(['1.1.0', '1.1.0', '1.0.0', '1.0.0']);
  });

  it('names the instance and the cluster of each Application of one name', async () => {
    const clock = scriptedClock();
    const fleets = Object.entries({ east: scriptedFleet(clock), west: scriptedFleet(clock) });
    const scene = await opened({
      settings: { argocd: fleets.map(([name, { directory }]) => ({ name, directory })) },
    });
    await scene.publish('shop:1.0.0');
    for (const [name, fleet] of fleets) {
      fleet.add('shop', scene.image('shop:1.0.0'), { settings: ASKING });
      const app = fleet.read('shop');
      fleet.save({ ...app, spec: { ...app.spec, destination: { name: `${name}-1`, namespace: 'shop' } } });
    }
    await scene.release('shop:1.1.0');
    const form = await (await scene.see('/approvals')).click('Approve in 2');
    expect(form.text).toMatch(/argocd\/shop east-1, instance east .* argocd\/shop west-1, instance west /);
    await form.confirm();
    expect(fleets.map(([, fleet]) => fleet.versions('shop'))).toEqual([['1.1.0'], ['1.1.0']]);
  });

  it('has one card for a group, and tells of each image that it moves, forward and back', async () => {
    const scene = await opened();
    await scene.add('shop', ['api:1.0.0', 'web:1.0.0', 'cache:1.0.0'], { ...ASKING, together: 'api, web' });
    await scene.sweep();
    for (const name of ['api', 'web', 'cache']) await scene.publish(`${name}:1.1.0`, { build: name });
    await scene.sweep();
    const approvals = await scene.see('/approvals');
    expect([cardsOn(approvals), approvals.text]).toEqual([
      2,
      expect.stringContaining('One answer counts for api and web'),
    ]);
    const form = await approvals.click('Approve…');
    expect(form.text).toMatch(/\(api\) then gets 1\.1\.0.*\(web\) then gets 1\.1\.0/);
    await form.confirm();
    await scene.run(MINUTE);
    expect(scene.version('shop')).toBe('1.1.0 1.1.0 1.0.0');

    const back = await scene.see('/act?action=rollback&name=argocd/shop&alias=web');
    expect(back.text).toMatch(/\(web\) then gets 1\.0\.0.*\(api\) then gets 1\.0\.0/);
    await back.confirm();
    await scene.run(MINUTE);
    expect(scene.version('shop')).toBe('1.0.0 1.0.0 1.0.0');
    expect((await scene.see('/?q=rolled back')).text).toMatch(/Needs a person 2 /);
  });

  it('promises no deployment under a window, a pause or a side branch', async () => {
    const [scene, git] = await Promise.all([opened(), startGitServer()]);
    const { url } = await git.createRepository('deploy.git', {
      'proposed/kustomization.yaml': `images:\n  - name: ${scene.image('shop')}\n    newTag: 1.0.0\n`,
    });
    await scene.add('windowed', 'shop:1.0.0', { ...ASKING, window: 'Tue 09:00-10:00' });
    await scene.add('paused', 'shop:1.0.0', ASKING);
    const settings = { ...ASKING, 'write-back-target': 'kustomization', 'git-branch': 'main:next' };
    scene.fleet.save(watching('argocd/proposed', scene.image('shop:1.0.0'), { repoURL: url, settings }));
    await scene.release('shop:1.1.0');
    await scene.order('pause', { application: 'argocd/paused' });
    const effectOn = async (name, action = 'approve', version = '1.1.0') =>
      (await scene.post('ada', `${action} ${name}`, { version, dryRun: true })).effects.join();
    expect(await effectOn('windowed')).toMatch(/then stays on 1\.0\.0.*opens at 2027-03-30T09:00/);
    expect(await effectOn('paused')).toMatch(/then stays on 1\.0\.0.*was paused by ada/);
    expect(await effectOn('proposed')).toMatch(/another branch, so nothing is deployed until it is merged/);
  });

  it.each([
    ['was rolled back upstream', (scene) => scene.post('ada', 'rollback staging')],
    ['was deleted', (scene) => scene.unpublish('shop:1.1.0').then(() => scene.sweep())],
  ])('has no card for a version that %s', async (_, spoil) => {
    const scene = await opened();
    await scene.add('staging', 'shop:1.0.0');
    await scene.add('production', 'shop:1.0.0', { ...ASKING, 'promote-from': 'staging' });
    await scene.sweep();
    await scene.deploy('shop:1.1.0');
    await scene.run(MINUTE);
    expect(cardsOn(await scene.see('/approvals'))).toBe(1);
    await spoil(scene);
    await scene.run(MINUTE / 4);
    expect((await scene.see('/approvals')).text).toMatch(/Approvals Activity.*Nothing waits for approval/);
  });

  it('tells a repeat approver that another person is needed', async () => {
    const scene = await opened();
    await scene.add('shop', 'shop:1.0.0', { ...ASKING, 'approval-count': '2' });
    await scene.release('shop:1.1.0');
    const first = await (await scene.see('/approvals')).click('Approve…');
    expect(first.text).toMatch(/1 more approval, by somebody else.*then stays on 1\.0\.0/);
    await first.confirm();
    expect((await scene.see('/approvals')).text).toMatch(
      /Approvals Activity.*Waiting for others.*It needs another person/,
    );
    expect((await scene.see('/act?action=approve&name=argocd/shop&version=1.1.0')).text).toMatch(
      /approved it already.*by somebody else/,
    );
    expect((await scene.see('/approvals', 'bob')).text).toMatch(/Approvals 1 .*Waiting for you/);
  });

  it('blocks a version from its page, and shows where it was rolled back', async () => {
    const scene = await opened();
    await scene.add('shop', 'shop:1.0.0');
    await scene.sweep();
    await scene.deploy('shop:1.1.0');
    const url = `/version?image=${scene.image('shop')}&version=1.1.0`;
    const form = await (await scene.see(url)).click('Block…');
    expect(form.text).toContain('runs 1.1.0, and goes back to 1.0.0');
    await form.confirm('leaks memory');
    await scene.run(MINUTE);
    const page = await scene.see(url);
    expect(page.text).toMatch(
      /blocked by token:ada .*leaks memory.* argocd\/shop Rolled back Written .* Left /,
    );
    await (await page.click('Unblock…')).confirm();
    await scene.run(MINUTE);
    expect(scene.version('shop')).toBe('1.1.0');
  });

  it('shows as needing a person a failure that somebody else deployed, a mistyped image, and a constraint that is outrun', async () => {
    const scene = await opened();
    await scene.add('theirs', 'cart:1.0.0');
    await scene.add('mistyped', 'mail:1.0.0', { 'image-list': `app=${scene.image('mial')}` });
    await scene.add('staging', 'shop:1.0.0');
    await scene.add('production', 'shop:1.0.0', { 'promote-from': 'staging' }, { constraint: '1.x' });
    await scene.sweep();
    await scene.publish('cart:1.1.0');
    scene.behave('cart:1.1.0', 'Degraded');
    scene.fleet.set('theirs', scene.image('cart:1.1.0'));
    await scene.deploy('shop:2.0.0');
    await scene.run(2 * MINUTE);
    await scene.sweep();
    expect((await scene.see('/')).text).toMatch(
      /Needs a person 3 .*does not use this name.*Its own rules leave out 2\.0\.0/,
    );
    const { text, body } = await scene.see('/application?name=argocd/theirs');
    expect([text.includes('is Degraded'), text.includes('No allowed version is better')]).toEqual([
      true,
      false,
    ]);
    expect(body).toMatch(/button primary[^>]*>Roll back to 1\.0\.0/);
  });

  it('refuses a blank reason, disarms one that turns text around, and shows no banner for a link alone', async () => {
    const scene = await opened();
    await scene.add('shop', 'shop:1.0.0');
    await scene.sweep();
    const form = await scene.see('/act?action=pause&name=argocd/shop');
    for (const reason of ['   ', '\u200B\u202E']) expect((await form.confirm(reason)).status).toBe(400);
    expect((await scene.post('ada', 'pause shop', { reason: ' ' })).status).toBe(400);
    const { location } = (await form.confirm('load\u202Etset')).headers;
    expect((await journalIn(scene)).at(-1)).toMatchObject({ event: 'paused', note: 'load tset' });

    const hasBanner = async (url, who?) => (await scene.see(url, who)).body.includes('class="notice good"');
    const link = '/application?name=argocd/shop&done=';
    expect([await hasBanner(location), await hasBanner(location, 'bob')]).toEqual([true, false]);
    for (const forged of ['rollback', `rollback&at=${scene.clock.now()}`, 'pause', 'pause&at=x'])
      expect(await hasBanner(link + forged), forged).toBe(false);
  });

  it('approves by a glob on the command line, only where the version waits', async () => {
    const cli = commandLine({});
    const storeOf = (clock) => createLocalStore(new StateFolder(join(cli.folder, '.tagwire')), clock);
    const [scene, names] = [
      await opened({ storeOf, start: Date.now() - 5 * MINUTE }),
      ['prod-eu', 'prod-us', 'test', 'prod-old'],
    ];
    for (const name of names)
      await scene.add(name, 'shop:1.0.0', ASKING, name === 'prod-old' ? { constraint: '1.0.x' } : {});
    await scene.release('shop:1.1.0');
    cli.configure({ ...scene.config, access: undefined, notifications: [] });
    const { code, answers } = await cli.json('approve', 'prod-*', '1.1.0');
    expect([code, answers.map(({ application }) => application)]).toEqual([
      0,
      ['argocd/prod-eu', 'argocd/prod-us'],
    ]);
    expect(names.map(scene.version)).toEqual(['1.1.0', '1.1.0', '1.0.0', '1.0.0']);
    expect(await cli.run('approve', 'prod-*', '1.1.0')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('in no Application that fits'),
    });
  });
});
