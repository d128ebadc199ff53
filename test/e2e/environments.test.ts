import { beforeAll, describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../lib/core/model/duration.ts';
import { createSigner } from '../support/cosign.ts';
import { startGitServer } from '../support/git-server.ts';
import { sceneWithPeople, webOverScene } from '../support/ordering.ts';
import { startRegistry } from '../support/registry.ts';
import { sceneOn } from '../support/scene.ts';
import { journalIn } from '../support/stored.ts';
import { scriptedClock, scriptedFleet, timeline } from '../support/timeline.ts';
import { lacks } from '../support/tools.ts';
import { bearer } from '../support/web.ts';
import { commandLine, watching } from '../support/world.ts';

const STAGING = { name: 'staging', match: { labels: { env: 'staging' } } };
const production = (more = {}) => ({
  name: 'production',
  match: { destinations: ['prod-*'] },
  after: 'staging',
  ...more,
});
const IN_STAGING = { labels: { env: 'staging' } };
const IN_PRODUCTION = { destination: { name: 'prod-eu', namespace: 'shop' } };

describe.skipIf(lacks('docker-registry')).concurrent('environments', () => {
  let registry;
  beforeAll(async () => void (registry = await startRegistry()));

  async function stages(
    more = {},
    own = {},
    { staging = STAGING, settings = {}, open = sceneOn, ...options }: any = {},
  ) {
    const all = { environments: [staging, production(more)], ...settings };
    const scene: any = await open(registry, { ...options, settings: open === sceneOn ? () => all : all });
    await scene.add('staging', 'shop:1.0.0', {}, IN_STAGING);
    await scene.add('production', 'shop:1.0.0', own, IN_PRODUCTION);
    return scene;
  }

  it('promote with no annotation but the list, and name the environment in results, events and notices', async () => {
    const scene = await stages({ require: { soak: '2m' } });
    await scene.add('cart', 'cart:1.0.0', {}, IN_STAGING);
    await scene.add('of-others', 'shop:1.0.0', { pause: 'true' }, { ...IN_STAGING, project: 'others' });
    await scene.release('shop:1.1.0');
    await scene.run(MINUTE);
    expect(await scene.result('production')).toMatchObject({
      environment: 'production',
      waits: [{ gate: 'promotion', upstream: 'argocd/staging' }],
    });
    await scene.run(2 * MINUTE);
    expect(scene.version('production')).toBe('1.1.0');
    expect(scene.notices().map(({ environment }) => environment)).toEqual(['staging', 'production']);
    expect((await journalIn(scene)).filter(({ event }) => event === 'updated')).toHaveLength(2);
  });

  it.each(['push', 'sweep'])(
    'wait, at a %s, for every paired Application, watched or not, and for promote-from',
    async (way) => {
      const scene = await stages({}, { 'promote-from': 'canary' });
      await scene.add('unwatched', 'shop:1.0.0', null, IN_STAGING);
      await scene.add('canary', 'shop:1.0.0', { pause: 'true' });
      await (way === 'push' ? scene.release('shop:1.1.0') : scene.publish('shop:1.1.0').then(scene.sweep));
      await scene.run(MINUTE);
      const { waits } = await scene.result('production');
      expect(waits.map(({ upstream }) => upstream).sort()).toEqual(['argocd/canary', 'argocd/unwatched']);
    },
  );

  it.each([
    ['project', { project: 'other' }, 'project (other)'],
    ['namespace', {}, 'destination namespace (shop)'],
    ['label:app', {}, 'label app (this Application has none)'],
  ])(
    'write nothing if pairing by %s finds no upstream, whatever promote-from names',
    async (pairBy, spec, words) => {
      const scene = await stages({ pairBy });
      await scene.add('dev', 'shop:1.0.0', {}, spec);
      await scene.add('production', 'shop:1.0.0', { 'promote-from': 'dev' }, { ...IN_PRODUCTION, ...spec });
      await scene.release('shop:1.1.0');
      await scene.run(MINUTE);
      await scene.sweep();
      const { reason, message } = await scene.result('production');
      expect([scene.version('production'), reason]).toEqual(['1.0.0', 'invalid-settings']);
      expect(message).toContain(words);
      expect(message).toContain('"pairBy"');
    },
  );

  it('find upstreams in another instance, by the name of their project', async () => {
    const other = scriptedFleet(scriptedClock(Date.now() - 30 * MINUTE));
    const scene = await sceneOn(registry, {
      settings: (fleet) => ({
        argocd: [{ directory: fleet.directory }, { name: 'test', directory: other.directory }],
        environments: [{ name: 'staging', match: { instances: ['test'] } }, production()],
      }),
    });
    await scene.add('production', 'shop:1.0.0', {}, IN_PRODUCTION);
    other.add('shop', scene.image('shop:1.1.0'), { settings: null });
    await Promise.all(['shop:1.1.0', 'shop:1.2.0'].map((short) => scene.publish(short)));
    await scene.sweep();
    expect(scene.version('production')).toBe('1.1.0');
  });

  describe("pass over a tenant's Application that has taken the labels", () => {
    async function withTenant(settings, own, allow = []) {
      const scene = await sceneOn(registry, { settings: () => ({ ...settings, allow }) });
      const spec = { sourceRepos: ['*'], destinations: [{ server: '*', namespace: 'tenant' }] };
      scene.fleet.save({
        apiVersion: 'argoproj.io/v1alpha1',
        kind: 'AppProject',
        metadata: { name: 'tenant', namespace: 'argocd' },
        spec,
        status: {},
      });
      const labels = { env: 'staging', app: 'shop' };
      await scene.add('staging', 'shop:1.0.0', {}, { labels });
      await scene.add('intruder', 'shop:1.0.0', { pause: 'true' }, { labels, project: 'tenant' });
      await scene.add('production', 'shop:1.0.0', own, { ...IN_PRODUCTION, labels: { app: 'shop' } });
      await scene.release('shop:1.1.0');
      await scene.run(MINUTE);
      return scene;
    }

    it.each([
      ['a selector', {}, { 'promote-from-selector': 'env=staging' }],
      ['after', { environments: [STAGING, production({ pairBy: 'label:app' })] }, {}],
    ])('for %s, unless allow names it', async (_, settings, own) => {
      const scene = await withTenant(settings, own);
      expect(scene.version('production')).toBe('1.1.0');
      scene.fleet.remove('staging');
      scene.fleet.set('intruder', scene.image('shop:1.2.0'));
      await scene.release('shop:1.2.0');
      await scene.run(MINUTE);
      expect(scene.version('production')).toBe('1.1.0');
      expect((await scene.result('production')).message).toContain(
        '{projects: ["default"], upstreams: ["argocd/intruder"]}',
      );
      const allowed = await withTenant(settings, own, [
        { projects: ['default'], upstreams: ['argocd/intruder'] },
      ] as any);
      expect((await allowed.result('production')).waits).toMatchObject([{ upstream: 'argocd/intruder' }]);
    });
  });

  it('keep an Application at its gates whatever it writes, and explain says what has no effect', async () => {
    const evasions = {
      approval: 'none',
      'app.soak': '0s',
      'promote-from': 'none',
      'second.approval': 'major',
    };
    const environments = [
      STAGING,
      production({ require: { soak: '1m', approval: 'minor' }, defaults: { rollback: '15m' } }),
      { name: 'preview', match: { labels: { preview: 'yes' } } },
    ];
    const scene = await stages({}, {}, { settings: { environments } });
    const list = `app=${scene.image('shop')}, second=${scene.image('shop')}`;
    await scene.add(
      'production',
      'shop:1.0.0',
      { ...evasions, 'image-list': list },
      { ...IN_PRODUCTION, labels: { preview: 'yes', env: 'staging' } },
    );
    await scene.release('shop:1.1.0');
    await scene.run(3 * MINUTE);
    expect(scene.version('production')).toBe('1.0.0');
    for (const alias of ['app', 'second'])
      expect((await scene.result('production', alias)).reason).toBe('awaiting-approval');

    const { results } = await commandLine({ ...scene.config, notifications: [] }).json(
      'explain',
      'production',
    );
    expect(results[0]).toMatchObject({
      environment: 'production',
      origins: {
        approval: 'require.approval of the environment production',
        rollback: 'defaults.rollback of the environment production',
      },
    });
    expect(results[0].warnings.map((warning) => warning.split(':')[0])).toEqual([
      'tagwire/approval has no effect',
      'tagwire/app.soak has no effect',
      'tagwire/second.approval has no effect',
    ]);
  });

  it('are missed by an Application on another cluster, and explain says so', async () => {
    const scene = await stages();
    await scene.add('stray', 'shop:1.0.0', {}, { destination: { name: 'prd-eu', namespace: 'shop' } });
    const { results } = await commandLine({ ...scene.config, notifications: [] }).json('explain', 'stray');
    expect(results[0].warnings).toEqual([expect.stringContaining('no environment')]);
  });

  it.skipIf(lacks('git')).each([
    ['a chart', 'git', true, 'helmvalues:values.yaml'],
    ['a chart', 'argocd', true, 'helmvalues:values.yaml'],
    ['a base', 'git', false, 'kustomization:/base'],
  ])(
    'let no update of %s reach a required Application that writes by %s, until that sets its own version',
    async (_, method, helm, target) => {
      const scene: any = await sceneOn(registry, {
        settings: () => ({
          environments: [production({ after: undefined, require: { approval: 'always' } })],
        }),
      });
      const image = scene.image('shop');
      const repository = await (
        await startGitServer()
      ).createRepository('shared.git', {
        'chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
        'chart/values.yaml': `image:\n  repository: ${image}\n  tag: 1.0.0\n`,
        'base/kustomization.yaml': `images:\n  - {name: ${image}, newTag: 1.0.0}\n`,
        'dev/kustomization.yaml': 'resources: [../base]\n',
        'production/kustomization.yaml': 'resources: [../base]\n',
      });
      function add(name, settings, spec = {}, source = {}) {
        const app = watching(`argocd/${name}`, `${image}:1.0.0`, {
          repoURL: repository.url,
          helm,
          settings,
          ...spec,
        });
        Object.assign(app.spec.source, helm && { path: 'chart' }, source);
        scene.fleet.save(app);
      }
      add('dev', { 'write-back-target': target });
      add('production', { 'write-back-method': method }, IN_PRODUCTION);
      await Promise.all(['shop:1.0.0', 'shop:1.1.0'].map((short) => scene.publish(short)));
      await scene.sweep();
      expect(await scene.result('dev')).toMatchObject({
        reason: 'target-conflict',
        message: expect.stringContaining('argocd/production takes its version from'),
      });
      expect(await repository.commits()).toHaveLength(1);

      const own = helm
        ? { helm: { parameters: [{ name: 'image.tag', value: '1.0.0' }] } }
        : { kustomize: { images: [`${image}:1.0.0`] } };
      add('production', { 'write-back-method': method }, IN_PRODUCTION, own);
      await scene.sweep();
      expect(await scene.result('dev')).toMatchObject({ outcome: 'updated', to: '1.1.0' });
    },
  );

  it('tell doctor of one that has no Application, and a deployment tells where each setting came from', async () => {
    const scene = await stages(
      { require: { approval: 'always' } },
      { approval: 'none' },
      { open: sceneWithPeople },
    );
    await scene.sweep();
    expect((await scene.get('ada', 'explain?application=production')).results).toMatchObject([
      {
        origins: { approval: 'require.approval of the environment production' },
        warnings: [expect.stringContaining('has no effect')],
      },
    ]);
    scene.fleet.remove('production');
    const { argocd, registries, environments } = scene.config;
    const { checks } = await commandLine({ argocd, registries, environments }).json('doctor');
    expect(checks.filter(({ area }) => area === 'environment')).toMatchObject([
      { status: 'ok' },
      { subject: 'production', status: 'warning' },
    ]);
  });

  it('have doctor name an Application that a slip in "match" leaves without the required gates', async () => {
    const scene = await stages({ require: { soak: '2m' } });
    await scene.add(
      'missed',
      'shop:1.0.0',
      {},
      { destination: { name: 'production-eu', namespace: 'shop' } },
    );
    await scene.add('unrelated', 'cart:1.0.0');
    const { argocd, registries } = scene.config;
    const warnings = async (...first) => {
      const environments = [...first, STAGING, production({ require: { soak: '2m' } })];
      const { checks } = await commandLine({ argocd, registries, environments }).json('doctor');
      return checks.filter(({ area, status }) => area === 'environment' && status !== 'ok');
    };
    expect(await warnings()).toMatchObject([{ subject: 'none', applications: ['argocd/missed'] }]);
    expect(await warnings({ name: 'rest', match: {} })).toEqual([]);
  });

  it('stop an Application whose cluster may be a required one under a name that cannot be read', async () => {
    const scene = await stages({ require: { approval: 'always' } });
    await scene.add(
      'by-server',
      'shop:1.0.0',
      {},
      { destination: { server: 'https://10.0.0.1', namespace: 'shop' } },
    );
    await scene.release('shop:1.1.0');
    expect(scene.version('by-server')).toBe('1.0.0');
    expect(await scene.result('by-server', '')).toMatchObject({ reason: 'cluster-unknown' });
  });

  it.skipIf(lacks('cosign'))(
    "need the required key's signature beside the Application's own, and no allow entry for it",
    async () => {
      const [ours, theirs] = await Promise.all([createSigner(), createSigner()]);
      const scene = await stages(
        { after: undefined, require: { 'cosign-key': 'env:OURS' } },
        { 'cosign-key': 'env:THEIRS' },
        {
          env: { OURS: ours.publicKey, THEIRS: theirs.publicKey },
          settings: { allow: [{ projects: ['default'], references: ['env:THEIRS'] }] },
        },
      );
      for (const [tag, signers] of Object.entries({
        '1.1.0': [ours, theirs],
        '1.2.0': [ours],
        '1.3.0': [theirs],
      })) {
        const reference = `${scene.image('shop').replace('registry.test', registry.host)}@${await scene.publish(`shop:${tag}`)}`;
        for (const signer of signers) await signer.sign(reference, 'tag');
      }
      await scene.sweep();
      expect(scene.version('production')).toMatch(/^1\.1\.0@sha256:/);
    },
  );

  it.each([
    ['window', { window: '10:00-11:00 UTC' }, '2030-01-07T10:00:00Z'],
    ['freeze', { freeze: '2030-01-07' }, '2030-01-08T00:00:00Z'],
  ])('have a %s of their own, which ends with no sweep', async (gate, more, end) => {
    const scene = await stages(more, { window: 'none' }, { start: Date.parse('2030-01-07T09:30:00Z') });
    await scene.release('shop:1.1.0');
    await scene.run(MINUTE);
    expect(scene.version('staging')).toBe('1.1.0');
    expect((await scene.result('production')).waits).toMatchObject([{ gate, until: Date.parse(end) }]);
    await scene.run(Date.parse(end) - scene.clock.now() + 5 * SECOND);
    expect(scene.version('production')).toBe('1.1.0');
  });

  it('are paused one by one, with Applications that join later, and under a new name', async () => {
    const scene = await stages({}, {}, { open: sceneWithPeople });
    await scene.sweep();
    expect(await scene.post('ada', 'pause', { environment: 'prodution' })).toMatchObject({
      status: 400,
      said: expect.stringContaining('Did you mean "production"?'),
    });
    expect((await scene.post('tina', 'pause', { environment: 'production' })).status).toBe(403);
    expect((await scene.post('ada', 'pause', { environment: 'production' })).status).toBe(202);
    await scene.add('later', 'shop:1.0.0', {}, IN_PRODUCTION);
    await scene.deploy('shop:1.1.0');
    expect(['staging', 'production', 'later'].map(scene.version)).toEqual(['1.1.0', '1.0.0', '1.0.0']);
    expect(await scene.post('ada', 'resume production')).toMatchObject({
      status: 409,
      said: expect.stringContaining('tagwire resume --environment production'),
    });
    const paused = async (name) =>
      (await scene.get('ada', `audit?application=argocd/${name}`)).events.some(
        ({ event }) => event === 'paused',
      );
    expect([await paused('production'), await paused('staging')]).toEqual([true, false]);

    await scene.publish('shop:1.2.0');
    const renamed = timeline(
      { ...scene.config, environments: [STAGING, production({ name: 'live' })], notifications: [] },
      { clock: scene.clock, store: scene.store, between: () => scene.fleet.reconcile() },
    );
    await renamed.sweep();
    await renamed.run(MINUTE);
    expect(['staging', 'production'].map(scene.version)).toEqual(['1.2.0', '1.0.0']);
    await scene.post('ada', 'resume', { environment: 'production' });
    await renamed.sweep();
    expect(scene.version('production')).toBe('1.2.0');
  });

  it('limit grants, the blocks that those give, and notifications', async () => {
    const env = { DEV: 'token-of-a-developer-for-tests' };
    const access = {
      tokens: { dev: 'env:DEV' },
      grants: [{ who: 'token:dev', can: ['operate', 'approve'], environments: 'staging' }],
    };
    const notifications = [{ type: 'webhook', url: 'env:HOOK', environments: ['production'] }];
    const scene = await stages({}, {}, { env, settings: { access, notifications } });
    await scene.sweep();
    await scene.release('shop:1.1.0');
    await scene.run(MINUTE);
    expect(scene.announced()).toEqual(['updated production 1.1.0']);

    const web = webOverScene(scene, env);
    const post = async (path, body = {}) =>
      (await web.ask(`/api/${path}`, bearer(env.DEV), 'POST', JSON.stringify(body))).status;
    const { results } = (await web.ask('/api/status', bearer(env.DEV))).json;
    expect(results.map(({ application }) => application)).toEqual(['argocd/staging']);
    expect([
      await post('applications/argocd/production/pause'),
      await post('pause'),
      await post('pause', { environment: 'production' }),
      await post('applications/argocd/staging/pause'),
      await post('pause', { environment: 'staging' }),
      await post('block', { image: scene.image('shop'), version: '1.1.0' }),
    ]).toEqual([404, 403, 403, 202, 202, 202]);
    await scene.sweep();
    expect(['staging', 'production'].map(scene.version)).toEqual(['1.0.0', '1.1.0']);
  });
});
