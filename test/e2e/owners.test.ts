import { describe, expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { grantApplicationSet } from '../support/application-sets.ts';
import { example } from '../support/manual.ts';
import { it, type ArgoScope } from '../support/argocd.ts';
import { eventually } from '../support/processes.ts';
import { serving } from '../support/releases.ts';

const remedyFor = (text: string) => parse(example('guides/applicationsets.md', text)).spec;
const imageOf = ({ spec }) => spec.source.kustomize?.images?.[0];
const warningsOf = async (tagwire, app) => (await tagwire.json('explain', app.name)).results[0].warnings;

/** The Application `shop`, which the Application `root` applies from apps/shop.yaml. */
async function underParent(argo: ArgoScope, settings = {}) {
  const source = { kustomize: { images: [argo.image('shop:1.0.0')] } };
  const child = await argo.prepare('shop', { source, settings });
  await argo.repository.commit({ 'apps/shop.yaml': stringify(child) });
  const { destination } = child.spec;
  await argo.cluster.create({
    kind: 'Application',
    metadata: { namespace: 'argocd', name: `${argo.id}-root`, labels: argo.labels },
    spec: {
      project: 'default',
      destination: { ...destination, namespace: 'argocd' },
      source: { repoURL: argo.repository.url, targetRevision: 'main', path: 'apps' },
      syncPolicy: { automated: { selfHeal: true } },
    },
  });
  const app = argo.application('shop');
  await app.deploys('shop:1.0.0');
  await argo.push('shop:1.1.0');
  return { app, child, parent: argo.application('root') };
}

/** The Application `shop`, which an ApplicationSet of its name makes from apps/shop.yaml, and which never polls. */
async function underSet(argo: ArgoScope) {
  const settings = {
    'write-back-method': 'git',
    'git-branch': 'main',
    'write-back-target': 'application:/apps/shop.yaml',
  };
  const child = await argo.prepare('shop', {
    settings,
    source: { kustomize: { images: [argo.image('shop:1.0.0')] } },
  });
  const targetRevision = await argo.repository.commit({ 'apps/shop.yaml': stringify(child) });
  const { metadata, spec } = child;
  const git = {
    repoURL: argo.repository.url,
    revision: 'main',
    files: [{ path: 'apps/shop.yaml' }],
    requeueAfterSeconds: 7200,
  };
  // At a commit, so that a refresh of the Application does not read the branch for the set.
  const source = {
    ...spec.source,
    targetRevision,
    kustomize: { images: ['{{index .spec.source.kustomize.images 0}}'] },
  };
  const template = { metadata, spec: { ...spec, source } };
  await argo.cluster.create({
    kind: 'ApplicationSet',
    metadata,
    spec: { goTemplate: true, generators: [{ git }], template },
  });
  const app = argo.application('shop');
  await Promise.all([app.deploys('shop:1.0.0'), argo.push('shop:1.1.0')]);
  return app;
}

describe.concurrent('an Application with an owner', () => {
  it("is warned of, stops after its ApplicationSet's first undo, and goes on with the manual's remedy", async ({
    argo,
  }) => {
    const { metadata, spec } = await argo.prepare('shop');
    const set = `argocd/${metadata.name}`;
    const generators = [{ list: { elements: [{ stage: 'only' }] } }];
    await argo.cluster.create({
      kind: 'ApplicationSet',
      metadata,
      spec: { generators, template: { metadata, spec } },
    });
    const [app, tagwire] = [argo.application('shop'), argo.tagwire()];
    await Promise.all([app.deploys('shop:1.0.0'), argo.push('shop:1.1.0')]);
    const sweep = async () => (await tagwire.json('sweep')).results[0];

    expect(await warningsOf(tagwire, app)).toEqual([
      expect.stringMatching(/would undo a patch of \/spec\/source\/kustomize\/images, unless/),
    ]);
    expect((await tagwire.json('doctor')).checks).toContainEqual(
      expect.objectContaining({
        status: 'warning',
        subject: `ApplicationSet/${metadata.name}`,
        applications: [app.key],
      }),
    );
    expect((await sweep()).outcome).toBe('updated');
    await app.until((now) => !imageOf(now), 'to be reset');
    // Argo CD may have synced the patch before the reset. Until it syncs again, the new version runs.
    const afterReset = await eventually(async () => {
      const result = await sweep();
      return result.reason !== 'up-to-date' && result;
    });
    expect(afterReset).toMatchObject({
      reason: 'reverted',
      message: expect.stringContaining(`ApplicationSet/${metadata.name}`),
    });

    await grantApplicationSet(argo, metadata.name);
    await argo.cluster.patch('ApplicationSet', set, { spec: remedyFor('ignoreApplicationDifferences') });
    await tagwire.run('pause', app.name);
    await tagwire.run('retry', app.name);
    await app.patch({ metadata: { annotations: { 'tagwire/pause': 'true' } } });
    await app.until((now) => !now.metadata.annotations['tagwire/pause'], 'to lose the annotation');
    expect((await sweep()).reason).toBe('paused');
    expect(await warningsOf(tagwire, app)).toEqual([]);

    await tagwire.run('resume', app.name);
    await argo.cluster.patch('ApplicationSet', set, {
      spec: { template: { metadata: { labels: { changed: 'yes' } } } },
    });
    expect(imageOf(await app.until((now) => now.metadata.labels.changed))).toBe(argo.image('shop:1.1.0'));
    await app.deploys('shop:1.1.0');
  });

  it("stops after its parent's first undo, and keeps a patch only with the whole remedy", async ({
    argo,
  }) => {
    const { app, child, parent } = await underParent(argo);
    const [tagwire, { ignoreDifferences, syncPolicy }] = [
      argo.tagwire(),
      remedyFor('RespectIgnoreDifferences'),
    ];
    async function imageAfterChange(changed: string) {
      child.metadata.labels = { ...child.metadata.labels, changed } as any;
      await argo.repository.commit({ 'apps/shop.yaml': stringify(child) });
      await parent.refresh();
      return imageOf(await app.until(({ metadata }) => metadata.labels.changed === changed));
    }

    await parent.patch({ spec: { ignoreDifferences } });
    expect(await warningsOf(tagwire, app)).toEqual([
      expect.stringContaining('RespectIgnoreDifferences=true'),
    ]);
    expect((await tagwire.json('sweep')).results[0].outcome).toBe('updated');
    expect(await imageAfterChange('once')).toBe(argo.image('shop:1.0.0'));
    expect((await tagwire.json('sweep')).results).toMatchObject([
      { reason: 'reverted', message: expect.stringContaining(`Application/${parent.name}`) },
    ]);

    await parent.patch({ spec: { syncPolicy } });
    expect(await warningsOf(tagwire, app)).toEqual([]);
    await tagwire.run('retry', app.name);
    await tagwire.run('sweep');
    expect(await imageAfterChange('twice')).toBe(argo.image('shop:1.1.0'));
    await app.deploys('shop:1.1.0');
  });

  // This Argo CD does not poll git, so only a refresh of the parent brings the commit.
  it.for(['kubernetes', 'api'] as const)(
    'has its parent refreshed after a commit to its manifest, through %s',
    async (way, { argo }) => {
      const { app } = await underParent(argo, {
        'write-back-method': 'git',
        'write-back-target': 'application:/apps/shop.yaml',
      });
      const git = {
        credentials: [{ url: argo.repository.url, secret: 'env:GIT_LOGIN' }],
      };
      const tagwire = argo.tagwire(
        { argocd: [argo.instances[way]], ...(way === 'api' && { git }) },
        { GIT_LOGIN: `${argo.gitea.user}:${argo.gitea.password}` },
      );
      expect(await tagwire.json('sweep')).toMatchObject({ results: [{ outcome: 'updated' }], stderr: '' });
      await app.deploys('shop:1.1.0');
    },
  );

  it('has its ApplicationSet refreshed after a commit to the manifest that it reads', async ({ argo }) => {
    const app = await underSet(argo);
    await grantApplicationSet(argo, app.name);

    expect(await argo.tagwire().json('sweep')).toMatchObject({
      results: [{ outcome: 'updated' }],
      stderr: '',
    });
    await app.deploys('shop:1.1.0');
  });

  it('has its ApplicationSet asked again if the first request had no effect', async ({ argo }) => {
    const app = await underSet(argo);
    const { server } = await serving(argo, { sweep: { interval: '1h' } });
    await eventually(() => server.output.stderr.includes('Could not ask Argo CD to refresh'), 'the refusal');

    await grantApplicationSet(argo, app.name);
    await app.deploys('shop:1.1.0');
  });
});
