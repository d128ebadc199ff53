import { beforeAll, describe, expect, test, vi } from 'vitest';
import { currentEntry } from '../../lib/core/ledger/versions.ts';
import { MINUTE, SECOND } from '../../lib/core/model/duration.ts';
import { outcomeOf } from '../../lib/core/status/outcome.ts';
import { explain } from '../../lib/flows/queries/explain.ts';
import { OneShot } from '../../lib/runtime/local/one-shot.ts';
import { createServices } from '../../lib/runtime/services.ts';
import { it } from '../support/argocd.ts';
import { startForgeStandIn } from '../support/forge-stand-in.ts';
import { startMoto } from '../support/moto.ts';
import { testConfig } from '../support/platform.ts';
import { eventually } from '../support/processes.ts';
import { startRegistry } from '../support/registry.ts';
import { bothStores, sceneOn } from '../support/scene.ts';
import { giveOrderTo, journalIn, recordsIn } from '../support/stored.ts';
import { lacks } from '../support/tools.ts';
import { watching } from '../support/world.ts';

const valuesAt = (tag: string) => `image:\n  tag: "${tag}"\n`;

/** From now on: the partitions that are stored to, apart from a sweep's own marks. */
function partitionsPut(store) {
  const put = vi.spyOn(store, 'put');
  return () =>
    put.mock.calls
      .flatMap(([{ name }, entries]: any[]) => (entries.length > 0 ? [name] : []))
      .filter((name) => !['sweeps', 'running-shards'].includes(name));
}

describe.skipIf(lacks('docker-registry', 'git'))('auto-merge', () => {
  let registry, moto;
  beforeAll(async () => void (registry = await startRegistry()));

  async function setUp(options = {}) {
    const files = Object.fromEntries(['web', 'api'].map((name) => [`${name}.yaml`, valuesAt('1.0.0')]));
    const both = 'web:\n  tag: "1.0.0"\nfiller: 1\napi:\n  tag: "1.0.0"\n';
    const forge = await startForgeStandIn('github', { ...files, 'both.yaml': both });
    const { repository } = forge;
    const scene = await sceneOn(registry, {
      ...options,
      env: { TOKEN: `tagwire:${forge.token}` },
      settings: () => ({ git: { credentials: [{ url: forge.server.url, secret: 'env:TOKEN' }] } }),
    });

    /** A Helm Application that runs 1.0.0 of the image, and is written back by pull requests. */
    async function add(name: string, own = {}, short = 'web') {
      await scene.publish(`${short}:1.0.0`);
      const settings = {
        'write-back-target': `helmvalues:/${short}.yaml`,
        'helm.image-tag': 'image.tag',
        'pull-request': 'github',
        'auto-merge': 'minor',
        ...own,
      };
      const image = scene.image(`${short}:1.0.0`);
      scene.fleet.save(watching(`argocd/${name}`, image, { repoURL: repository.url, helm: true, settings }));
    }
    const report = async (state) =>
      forge.report((await repository.head((await forge.pulls()).at(-1)!.branch))!, 'test', state);
    const states = async () => (await forge.pulls()).map(({ state }) => state);
    const oneShot = (more = {}) =>
      new OneShot(
        createServices(testConfig({ ...scene.config, ...more }), scene.platform),
        scene.store,
        scene.clock,
      );
    const bound = {
      release: scene.release.bind(scene),
      act: scene.act.bind(scene),
      sweep: scene.sweep.bind(scene),
    };
    return { ...scene, ...bound, forge, repository, add, report, states, oneShot };
  }

  const inBoth = (alias: string) => ({
    'write-back-target': 'helmvalues:/both.yaml',
    'helm.image-tag': `${alias}.tag`,
  });

  describe.each(bothStores(() => moto))('on %s', (name, storeOf) => {
    beforeAll(async () => {
      if (name === 'DynamoDB') moto = await startMoto();
    });

    test('merges with no sweep once the checks pass, enters the version and announces it once', async () => {
      const { add, release, run, report, result, repository, store, notices, states } = await setUp({
        storeOf,
      });
      await add('shop');
      await release('web:1.1.0');
      expect(await result('shop')).toMatchObject({
        reason: 'pull-request-opened',
        message: 'The pull request of 1.1.0 is merged once its checks pass.',
      });
      await report('pending');
      await run(50 * SECOND);
      expect(await states()).toEqual(['open']);

      await report('passed');
      await run(15 * SECOND);
      expect(await repository.read('web.yaml')).toBe(valuesAt('1.1.0'));
      const [record] = (await recordsIn(store)).values();
      expect(currentEntry(record)).toMatchObject({
        state: 'written',
        version: { tag: '1.1.0' },
        commit: await repository.head(),
      });
      await run(MINUTE);
      expect(await result('shop')).toMatchObject({ outcome: 'updated', reason: 'pull-request-merged' });
      expect(notices().map(({ reason }) => reason)).toEqual(['pull-request-opened', 'pull-request-merged']);
    });

    test.each([
      ['while the checks are read prevents the merge', /check-runs$/, 'open', false],
      ['during the merge is told of that', /merge$/, 'merged', true],
    ])('a pause %s', async (_, path, state, isTold) => {
      const { add, release, run, report, forge, states, begin } = await setUp({ storeOf });
      await add('shop');
      await release('web:1.1.0');
      await report('passed');
      let answer;
      forge.server.intercept = async (request) => {
        if (path.test(request.url.pathname))
          answer ??= await giveOrderTo(begin(), 'pause', { application: '*', actor: 'ada' });
        return forge.api(request);
      };
      await run(50 * SECOND);
      expect([
        await states(),
        answer.message.includes('1.1.0 to argocd/shop (app) is already under way'),
      ]).toEqual([[state], isTold]);
    });

    test('a rollback ends when its pull request is closed, and the next version is proposed', async () => {
      const scene = await setUp({ storeOf });
      const { add, release, run, report, act, forge, states, result } = scene;
      await add('shop');
      await release('web:1.1.0');
      await report('passed');
      await run(50 * SECOND);
      await act('rollback', 'shop');
      await forge.edit(2, { state: 'closed' });
      await release('web:1.2.0');
      await run(5 * SECOND);
      expect([await states(), (await result('shop')).to]).toEqual([['merged', 'closed', 'open'], '1.2.0']);
      expect((await journalIn(scene)).filter(({ event }) => event === 'order-dropped')).toMatchObject([
        { action: 'rollback', actor: 'ada', message: expect.stringContaining('was closed without merging') },
      ]);
    });
  });

  test('failed checks leave it open and say so, and the looks are bounded and not multiplied by sweeps', async () => {
    const scene = await setUp();
    const { add, release, run, report, result, sweep, waiting, requests, clock, states, announced } = scene;
    await add('shop');
    await sweep();
    await release('web:1.1.0');
    await report('failed');
    await run(50 * SECOND);
    expect(await result('shop')).toMatchObject({
      reason: 'checks-failed',
      message: expect.stringContaining('failed: test.'),
    });

    requests.splice(0);
    const stored = partitionsPut(scene.store);
    await sweep();
    await sweep();
    expect(stored()).toEqual([]);
    expect(waiting).toHaveLength(1);
    expect(requests.filter(({ service }) => service === 'forge')).toEqual([]);
    clock.advance(6 * 60 * MINUTE);
    await run();
    expect(waiting).toEqual([]);
    expect(await states()).toEqual(['open']);
    expect(announced()).toEqual(['updated shop 1.1.0', 'failed shop 1.1.0']);
  });

  test('a request that grows past the size, or that a person touched, is left for review', async () => {
    const { add, release, run, sweep, result, waiting, states, repository, forge } = await setUp();
    await add('shop', { 'auto-merge': 'patch' });
    await add('cart', {}, 'api');
    await release('web:1.0.1');
    await release('web:1.1.0');
    // A small step from the last proposal, but not from the base.
    await release('web:1.1.1');
    await release('api:1.0.1');
    await repository.commit({ 'notes.txt': 'Mine\n' }, { branch: (await forge.pulls())[1].branch });
    await run(3 * MINUTE);

    expect([await states(), waiting]).toEqual([['open', 'open'], []]);
    await sweep();
    expect(await result('shop')).toMatchObject({
      reason: 'needs-review',
      message: expect.stringContaining('it is a minor update of app of argocd/shop, and auto-merge is patch'),
    });
    expect(await result('cart')).toMatchObject({
      reason: 'needs-review',
      message: expect.stringContaining('a person'),
    });
  });

  test('a shared request merges only if all allow it, and only while every gate is open', async () => {
    const { add, release, run, report, result, act, states, sweep } = await setUp();
    await add('shop', inBoth('web'));
    await add('cart', { ...inBoth('api'), 'auto-merge': undefined }, 'api');
    await release('web:1.1.0');
    await release('api:1.1.0');
    await report('passed');
    await run(50 * SECOND);
    expect((await result('shop')).message).toContain('app of argocd/cart is in it, and has no auto-merge');

    await act('pause', 'cart');
    await add('cart', inBoth('api'), 'api');
    await sweep();
    await run(20 * SECOND);
    expect(await states()).toEqual(['open']);
    expect((await result('shop')).message).toContain('app of argocd/cart is waiting (paused)');

    await act('resume', 'cart');
    await run(20 * SECOND);
    expect(await states()).toEqual(['merged']);
  });

  test('a freeze stops the merge, and a command merges what is ready', async () => {
    const { add, publish, report, clock, states, oneShot, store } = await setUp();
    const reasons = async (more?) =>
      (await oneShot(more).sweep()).map(({ status }) => outcomeOf(status).reason);
    await add('shop');
    await publish('web:1.1.0');
    expect(await reasons()).toEqual(['pull-request-opened']);
    await report('pending');
    clock.advance(7 * 60 * MINUTE);
    expect(await reasons()).toEqual(['awaiting-merge']);
    const stored = partitionsPut(store);
    expect([await reasons(), stored()]).toEqual([['awaiting-merge'], []]);
    await report('passed');
    expect(await reasons({ freeze: ['2000-01-01..2999-01-01'] })).toEqual(['outside-window']);
    expect(await reasons({ dryRun: true })).toEqual(['awaiting-merge']);
    expect(await states()).toEqual(['open']);
    expect(await reasons()).toEqual(['pull-request-merged']);
  });

  test('our own commits on the base, even to the same file, do not start its checks again', async () => {
    const { add, release, run, report, states, repository } = await setUp();
    await add('shop', inBoth('web'));
    await add('cart', { ...inBoth('api'), 'pull-request': undefined, 'auto-merge': undefined }, 'api');
    await release('web:1.1.0');
    await report('passed');
    for (const tag of ['1.0.1', '1.0.2', '1.0.3']) {
      await release(`api:${tag}`);
      await run(16 * SECOND);
    }
    expect(await states()).toEqual(['merged']);
    expect(await repository.read('both.yaml')).toMatch(/1\.1\.0[^]*1\.0\.3/);
  });

  test('a merge whose answer is lost is found by the next read, and announced once', async () => {
    const { add, release, run, report, forge, notices, result } = await setUp();
    forge.server.intercept = async (request) => {
      const answer = await forge.api(request);
      return request.url.pathname.endsWith('/merge') ? { status: 502 } : answer;
    };
    await add('shop');
    await release('web:1.1.0');
    await report('passed');
    await run(2 * MINUTE);
    expect(await result('shop')).toMatchObject({
      reason: 'pull-request-merged',
      url: expect.stringMatching(/\/1$/),
    });
    expect(notices().map(({ reason }) => reason)).toEqual(['pull-request-opened', 'pull-request-merged']);
  });

  test('a rollback and a pin are merged whatever their size, ahead of an update that waits for review', async () => {
    const { add, release, publish, run, report, act, repository, result, announced } = await setUp();
    const merged = async () => (
      await report('passed'),
      await run(50 * SECOND),
      (await repository.read('both.yaml'))!.match(/[\d.]{5}/g)
    );
    await add('shop', { ...inBoth('web'), 'auto-merge': 'always' });
    await add('cart', inBoth('api'), 'api');
    await release('web:2.0.0');
    expect(await merged()).toEqual(['2.0.0', '1.0.0']);

    await add('shop', { ...inBoth('web'), 'auto-merge': 'patch' });
    await release('api:2.0.0');
    await act('rollback', 'shop');
    expect((await result('cart')).message).toContain('goes first');
    expect(await merged()).toEqual(['1.0.0', '1.0.0']);
    expect(announced().filter((one) => one.startsWith('rolled-back'))).toEqual(['rolled-back shop 1.0.0']);
    await run(20 * SECOND);
    expect((await result('cart')).message).toContain('left for review');

    await publish('web:0.5.0');
    await act('pin', 'shop', '0.5.0');
    expect(await merged()).toEqual(['0.5.0', '1.0.0']);
  });

  test('a dry run and explain show the rule', async () => {
    const { add, publish, oneShot, states } = await setUp();
    await add('shop');
    await publish('web:2.0.0');
    const dry = oneShot({ dryRun: true });
    const [told] = await explain(
      dry.context,
      dry.context.openInstances()[0],
      'argocd/shop',
      await dry.sweep(),
    );
    expect(told.message).toContain('is left for review, since it is a major update');
    expect(told.gates['auto-merge']).toContain('a patch or minor update');
    expect(await states()).toEqual([]);
  });

  test('the aliases of a group share one pull request across files', async () => {
    const { add, publish, release, image, run, report, repository, states } = await setUp();
    await publish('api:1.0.0');
    await add('shop', {
      'image-list': `web=${image('web')},api=${image('api')}`,
      together: 'web, api',
      'write-back-target': undefined,
      'web.write-back-target': 'helmvalues:/web.yaml',
      'api.write-back-target': 'helmvalues:/api.yaml',
      'force-update': 'true',
    });
    await release('web:1.1.0');
    await release('api:1.1.0');
    expect(await states()).toEqual(['open']);
    await report('passed');
    await run(50 * SECOND);
    expect((await repository.commits())[0].files).toEqual(['api.yaml', 'web.yaml']);
  });

  test('the description says where the version ran and who approved it, and then stays as it is', async () => {
    const scene = await setUp();
    const { add, release, run, act, forge, repository, requests, sweep } = scene;
    scene.fleet.add('staging', scene.image('web:1.0.0'));
    await add('shop', { 'promote-from': 'staging', soak: '1m', approval: 'minor', 'auto-merge': undefined });
    await release('web:1.1.0');
    await run(2 * MINUTE);
    await act('approve', 'shop', '1.1.0');
    const [{ body }] = await forge.pulls();
    expect(body).toMatch(/staging.* \d+m.*approved by ada/);

    await run(10 * MINUTE);
    await repository.commit({ 'notes.txt': 'Later\n' });
    requests.splice(0);
    await sweep();
    expect(requests.filter(({ service }) => service === 'forge').map(({ method }) => method)).toEqual([
      'GET',
    ]);
  });
});

it('a push becomes a pull request, is merged when its check passes, and is deployed', async ({ argo }) => {
  const settings = { 'write-back-method': 'git', 'pull-request': 'gitea', 'auto-merge': 'minor' };
  const app = await argo.deploy('shop', { settings });
  const tagwire = argo.tagwire();
  const server = await tagwire.serve();
  await argo.push('shop:1.1.0');

  const pull = await eventually(
    async () => (await argo.repository.api('GET', '/pulls'))[0],
    'the pull request',
  );
  await argo.repository.report(pull.head.sha, 'test', 'passed');
  const logged = (reason) => () => server.logs().some((line) => line.reason === reason);
  await eventually(logged('pull-request-merged'), 'the merge');
  // This Argo CD does not poll git, so it was refreshed.
  await app.deploys('shop:1.1.0');
  await eventually(
    async () => (await tagwire.run('status', app.name, '--json')).stdout.includes('"deployed"'),
    'the rollout to be followed',
  );
});
