import { describe, expect } from 'vitest';
import { stringify } from 'yaml';
import { lockDigest } from '../../lib/core/artifacts/chart/lock-digest.ts';
import { grantApplicationSet } from '../support/application-sets.ts';
import { it, type ArgoScope } from '../support/argocd.ts';
import { createAuthority } from '../support/certificates.ts';
import { startGateway } from '../support/gateway.ts';
import { eventually } from '../support/processes.ts';
import { isHealthyOn, serving } from '../support/releases.ts';

/** Each version of the chart `app` runs the image of the same tag, so the pods show what Argo CD rendered. */

const WATCH = { 'image-list': undefined, 'chart-list': 'app' };

async function published(argo: ArgoScope, kind: 'index' | 'oci') {
  const charts = await argo.charts(kind);
  const publish = (version: string) => charts.publish(version, `shop:${version}`);
  const registries = ['entry' in charts ? charts.entry : { api_url: charts.repoURL }];
  return { publish, source: await publish('1.0.0'), registries };
}

/** Argo CD fetches a dependency over TLS alone. */
async function overTls({ id, cluster }: ArgoScope, plain: string) {
  const { url } = await startGateway(plain, { tls: await (await createAuthority()).issue() });
  await cluster.secret(
    `argocd/${id}-index`,
    { name: id, url, type: 'helm', insecure: 'true' },
    { argo: 'repository' },
  );
  return url;
}

describe.concurrent('Argo CD deploys a new version of a chart', () => {
  it('from an index in staging, and in production only once it is healthy there', async ({ argo }) => {
    const { publish, source, registries } = await published(argo, 'index');
    const [staging, production] = await Promise.all([
      argo.deploy('staging', { settings: WATCH, spec: { source } }),
      argo.deploy('production', {
        settings: { ...WATCH, 'promote-from': `${argo.id}-staging` },
        spec: { source },
      }),
    ]);
    await publish('1.1.0');
    const tagwire = await serving(argo, { registries, sweep: { interval: '1h' } });

    await Promise.all([staging, production].map((app) => app.deploys('shop:1.1.0')));
    await tagwire.until(production, isHealthyOn('1.1.0'));
    expect((await tagwire.result(production)).message).toContain(`It was healthy in ${staging.key}`);
    const waited = await tagwire.cli.json('wait', 'app:1.1.0');
    expect(waited).toMatchObject({ outcome: 'healthy', results: [{ kind: 'chart' }, { kind: 'chart' }] });
  });

  it("from a registry with Argo CD's secret, also as a native source, and a broken one is rolled back", async ({
    argo,
  }) => {
    const { publish, source } = await published(argo, 'oci');
    const repoURL = `oci://${source.repoURL}/app`;
    await argo.cluster.secret(
      `argocd/${argo.id}-native`,
      { url: repoURL, type: 'oci', insecure: 'true' },
      { argo: 'repository' },
    );
    const [app, native] = await Promise.all([
      argo.deploy('shop', { settings: { ...WATCH, rollback: '10m' }, spec: { source } }),
      argo.deploy('native', {
        settings: { ...WATCH, 'chart-list': 'app:~1.1' },
        spec: { source: { repoURL, path: '.', targetRevision: '1.0.0' } },
      }),
    ]);
    // The secret alone vouches for the address, and the notification names the registry behind it.
    const host = source.repoURL.split('/')[0];
    const tagwire = await serving(argo, {
      webhooks: { distribution: { secret: 'env:WEBHOOK_SECRET', host } },
    });

    await publish('1.1.0');
    for (const one of [app, native]) {
      await one.deploys('shop:1.1.0');
      await tagwire.until(one, isHealthyOn('1.1.0'));
    }
    await argo.crash('shop:1.2.0');
    await publish('1.2.0');
    await eventually(() => tagwire.announced().includes('rolled-back 1.1.0'), 'the rollback');
    await app.deploys('shop:1.1.0');
    expect((await app.read()).spec.source.targetRevision).toBe('1.1.0');
  });

  it("as a locked dependency, and through an ApplicationSet's generator file", async ({ argo }) => {
    const { publish, source, registries } = await published(argo, 'index');
    const repository = await overTls(argo, source.repoURL);
    const inGit = { ...WATCH, 'write-back-method': 'git' };
    const dependencies = [{ name: 'app', version: '1.0.0', repository }];
    const files = {
      'umbrella/Chart.yaml': stringify({
        apiVersion: 'v2',
        name: 'umbrella',
        version: '1.0.0',
        dependencies,
      }),
      'umbrella/Chart.lock': stringify({ dependencies, digest: lockDigest(dependencies, dependencies) }),
      'stages/production.json': '{"chartVersion": "1.0.0"}\n',
    };
    const { url: repoURL } = argo.repository;
    const { metadata, spec } = await argo.prepare('generated', {
      files,
      settings: {
        ...inGit,
        'git-repository': repoURL,
        'write-back-target': 'yaml:/stages/production.json#chartVersion',
      },
      spec: { source: { ...source, targetRevision: '{{chartVersion}}' } },
    });
    const generators = [{ git: { repoURL, revision: 'main', files: [{ path: 'stages/*.json' }] } }];
    await argo.cluster.create({
      kind: 'ApplicationSet',
      metadata,
      spec: { generators, template: { metadata, spec } },
    });
    await grantApplicationSet(argo, metadata.name);
    const apps = [
      argo.application('generated'),
      await argo.create('locked', {
        settings: inGit,
        spec: { source: { repoURL, targetRevision: 'main', path: 'umbrella' } },
      }),
    ];
    await Promise.all(apps.map((app) => app.deploys('shop:1.0.0')));
    await publish('1.1.0');
    const tagwire = await serving(argo, { registries, sweep: { interval: '1h' } });

    for (const app of apps) await tagwire.until(app, (result) => result?.outcome === 'updated');
    await Promise.all(apps.map((app) => app.deploys('shop:1.1.0')));
    for (const app of apps) await tagwire.until(app, isHealthyOn('1.1.0'));
    expect(await argo.repository.read('stages/production.json')).toBe('{"chartVersion": "1.1.0"}\n');
  });
});
