import { describe, expect } from 'vitest';
import { stringify } from 'yaml';
import { it } from '../support/argocd.ts';
import { workloadYaml } from '../support/argocd-sources.ts';
import { eventually } from '../support/processes.ts';
import { isHealthyOn, serving } from '../support/releases.ts';

const GIT = { 'write-back-method': 'git' };
const ROLLBACK = { rollback: '10m' };
const hasReason = (reason) => (result) => result.reason === reason;
const lists = (argo, short) => (app) => app.status.summary.images.includes(argo.image(short));
const wasAnnounced = (tagwire, text) => eventually(() => tagwire.announced().includes(text), text);

describe.concurrent('following an update on the running Argo CD, with no sweep', () => {
  it('finds a version healthy on a busy branch, keeps it so through scaling, and announces it once', async ({
    argo,
  }) => {
    const app = await argo.deploy('shop', {
      settings: GIT,
      spec: { syncPolicy: { automated: {}, syncOptions: ['CreateNamespace=true'] } },
    });
    const tagwire = await serving(argo);
    await argo.stall('shop:1.1.0');
    await argo.push('shop:1.1.0');
    const rolling = await tagwire.until(
      app,
      ({ live }) => live.state === 'progressing' && live.versions.length === 2,
    );
    expect(rolling).toMatchObject({ outcome: 'updated', kind: 'image', to: '1.1.0' });
    await argo.repository.commit({ 'README.md': 'Somebody else was here\n' });
    await app.refresh();

    await argo.heal('shop:1.1.0');
    const { live } = await tagwire.until(app, isHealthyOn('1.1.0'));
    await wasAnnounced(tagwire, 'deployed 1.1.0');

    await argo.stall('shop:1.1.0');
    await argo.cluster.patch('Deployment', `${app.name}/app`, { spec: { replicas: 2 } });
    await app.becomes('Progressing');
    const [scaling] = (await tagwire.cli.json('sweep')).results;
    expect(scaling.live).toMatchObject({ state: 'healthy', since: live.since });
    expect(tagwire.announced()).toEqual(['updated 1.1.0', 'deployed 1.1.0']);
  });

  it('goes back past a second broken version to the last healthy one, and says so in the commit', async ({
    argo,
  }) => {
    const app = await argo.deploy('shop', { settings: { ...GIT, ...ROLLBACK } });
    const tagwire = await serving(argo);
    await Promise.all([argo.stall('shop:1.1.0'), argo.crash('shop:1.1.1')]);
    await argo.push('shop:1.1.0');
    await app.until(lists(argo, 'shop:1.1.0'));
    await argo.push('shop:1.1.1');

    await wasAnnounced(tagwire, 'rolled-back 1.0.0');
    await app.deploys('shop:1.0.0');
    const [{ message }] = await argo.repository.commits();
    expect(message).toMatch(
      /^build: roll back \S+-shop\n\n1\.1\.1 failed: the Deployment .*\. It goes back to 1\.0\.0/,
    );
    expect((await tagwire.cli.json('sweep')).results).toMatchObject([{ reason: 'reverted', to: '1.1.1' }]);
    expect(await (await fetch(`${tagwire.server.url}/metrics`)).text()).toContain(
      'tagwire_rollbacks_total 1',
    );
  });

  it('announces a failure once, and holds the version at once when a person undoes it', async ({ argo }) => {
    const app = await argo.deploy('shop');
    const tagwire = await serving(argo);
    await argo.crash('shop:1.1.0');
    await argo.push('shop:1.1.0');
    expect(await tagwire.until(app, hasReason('rollout-failed'))).toMatchObject({
      outcome: 'failed',
      live: { state: 'failed' },
    });
    expect(await tagwire.cli.json('sweep')).toMatchObject({
      code: 1,
      results: [{ reason: 'rollout-failed' }],
    });

    await app.patch({ spec: { source: { kustomize: { images: [argo.image('shop:1.0.0')] } } } });
    expect((await tagwire.cli.json('sweep')).results).toMatchObject([{ reason: 'reverted', from: '1.0.0' }]);
    await app.deploys('shop:1.0.0');
    expect(tagwire.announced().filter((text) => text.startsWith('failed'))).toEqual(['failed 1.1.0']);
    expect((await tagwire.status()).history.map(({ reason }) => reason)).toContain('changed-by-others');
  });

  it('explains the rollback that is due, and takes a fix instead once there is one', async ({ argo }) => {
    const app = await argo.deploy('shop', { settings: ROLLBACK });
    const tagwire = argo.tagwire();
    await argo.crash('shop:1.1.0');
    await argo.push('shop:1.1.0');
    await tagwire.json('sweep');
    await app.becomes('Degraded');
    const { stdout } = await tagwire.run('explain', app.name);
    expect(stdout).toContain('It goes back to 1.0.0');
    expect(stdout).not.toContain('Nothing to do');

    await argo.push('shop:1.1.1');
    expect((await tagwire.json('sweep')).results).toMatchObject([{ reason: 'newer-version', to: '1.1.1' }]);
    await app.deploys('shop:1.1.1');
  });

  it('rolls back a version whose PreSync Job fails', async ({ argo }) => {
    const app = await argo.deploy('shop', { preSync: true, settings: ROLLBACK });
    const tagwire = await serving(argo);
    await argo.crash('shop:1.1.0');
    await argo.push('shop:1.1.0');
    await wasAnnounced(tagwire, 'rolled-back 1.0.0');
    expect(tagwire.notices().at(-1).message).toContain('the sync failed');
    await tagwire.until(app, isHealthyOn('1.0.0'));
  });

  it('rolls back a version that cannot be rendered', async ({ argo }) => {
    const files = {
      'shop/templates/guard.yaml':
        '{{ if eq .Values.image.tag "1.1.0" }}{{ fail "not this one" }}{{ end }}\n',
    };
    const app = await argo.deploy('shop', { kind: 'helm', files, settings: { ...GIT, ...ROLLBACK } });
    const tagwire = await serving(argo);
    await argo.push('shop:1.1.0');
    await wasAnnounced(tagwire, 'rolled-back 1.0.0');
    expect(tagwire.notices().at(-1).message).toContain('cannot render');
    await tagwire.until(app, isHealthyOn('1.0.0'));
  });

  it('fails a StatefulSet that stays Progressing past its deadline', async ({ argo }) => {
    const app = await argo.deploy('shop', { workload: 'StatefulSet', settings: { deadline: '10s' } });
    const tagwire = await serving(argo);
    await argo.crash('shop:1.1.0');
    await argo.push('shop:1.1.0');
    expect(await tagwire.until(app, hasReason('rollout-stuck'))).toMatchObject({
      outcome: 'failed',
      live: { state: 'failed' },
    });
  });

  it('names what runs when the written value has no effect', async ({ argo }) => {
    const files = { 'shop/templates/app.yaml': workloadYaml(argo.image('shop:1.0.0')) };
    const app = await argo.deploy('shop', { kind: 'helm', files, settings: GIT });
    const tagwire = await serving(argo);
    await argo.push('shop:1.1.0');
    expect(await tagwire.until(app, hasReason('no-effect'))).toMatchObject({
      message: expect.stringMatching(/still the Deployment \S+ has 1\.0\.0/),
      live: { state: 'no-effect', versions: ['1.0.0'] },
    });
  });

  it('takes images back together, and lets a fix of one free the other', async ({ argo }) => {
    const api = workloadYaml(argo.image('api:1.0.0')).replaceAll(/(name|app): app/g, '$1: api');
    const files = {
      'shop/api.yaml': api,
      'shop/web.yaml': workloadYaml(argo.image('web:1.0.0')),
      'shop/kustomization.yaml': stringify({ resources: ['api.yaml', 'web.yaml'] }),
    };
    const settings = { ...ROLLBACK, 'image-list': `web=${argo.image('web')},api=${argo.image('api')}` };
    const app = await argo.create('shop', { image: 'web:1.0.0', files, settings });
    await app.deploys('api:1.0.0', 'web:1.0.0');
    await argo.crash('api:1.1.0');
    await Promise.all(['api:1.0.0', 'api:1.1.0', 'web:1.1.0'].map((short) => argo.push(short)));
    const tagwire = await serving(argo, { sweep: { interval: '1h' } });
    await eventually(() => tagwire.announced().filter((text) => text === 'rolled-back 1.0.0').length === 2);
    await app.deploys('api:1.0.0', 'web:1.0.0');

    await argo.push('api:1.1.1');
    await app.deploys('api:1.1.1', 'web:1.1.0');
  });

  it('waits for a manual sync without calling it a failure, with several sources', async ({ argo }) => {
    const source = { repoURL: argo.repository.url, targetRevision: 'main' };
    const sources = [
      { ...source, ref: 'values' },
      { ...source, path: 'shop', helm: { valueFiles: ['$values/prod.yaml'] } },
    ];
    const settings = { ...GIT, ...ROLLBACK, deadline: '5s', 'write-back-target': 'helmvalues:/prod.yaml' };
    const app = await argo.create('shop', {
      kind: 'helm',
      files: { 'prod.yaml': 'image:\n  tag: 1.0.0\n' },
      settings,
      spec: { sources, syncPolicy: {} },
    });
    await app.until(({ status }) => status.sync.status === 'OutOfSync');
    await app.sync();
    await app.deploys('shop:1.0.0');
    const tagwire = await serving(argo);
    await argo.push('shop:1.1.0');
    expect(await tagwire.until(app, ({ live }) => live.detail.includes('waits for a sync'))).toMatchObject({
      outcome: 'updated',
      live: { state: 'pending', versions: ['1.0.0'] },
    });
    await app.patch({ metadata: { annotations: { 'tagwire/deadline': null } } });
    await app.sync();
    await tagwire.until(app, isHealthyOn('1.1.0'));
  });
});
