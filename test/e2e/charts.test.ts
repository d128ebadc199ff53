import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { SOURCE_EXTRACTS } from '../../lib/flows/store/partitions.ts';
import { manifestOf } from '../support/access.ts';
import { chartArchive } from '../support/chart-archive.ts';
import { countSweep } from '../support/fleet.ts';
import { startGitServer } from '../support/git-server.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { tempFolder } from '../support/processes.ts';
import { isFetch, queuedStack } from '../support/queued-stack.ts';
import { startRegistry } from '../support/registry.ts';
import { startStandIn } from '../support/stand-in.ts';
import { recordsIn } from '../support/stored.ts';
import { lacks } from '../support/tools.ts';
import { commandLine } from '../support/world.ts';

/** What reading charts costs, and what happens without it. No Argo CD runs, so the pods stay as they are. */

const chartOf = (image, folder = '') => ({
  [`${folder}Chart.yaml`]: 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
  [`${folder}values.yaml`]: stringify({
    password: 'hunter2',
    server: { image: { repository: image, tag: '1.0.0' } },
  }),
});

function manifest(name, source, { settings = {}, tag = '1.0.0', image = name, ...spec }: any = {}) {
  const all = { 'image-list': `app=registry.test/${image}`, ...settings };
  const annotations = Object.fromEntries(
    Object.entries(all).map(([key, value]) => [`tagwire/${key}`, value]),
  );
  const status = { sourceType: 'Helm', summary: { images: [`registry.test/${image}:${tag}`] } };
  return { ...manifestOf(`argocd/${name}`, { annotations, labels: { image }, source, ...spec }), status };
}

describe.skipIf(lacks('kube-apiserver', 'docker-registry', 'git'))('reading charts', () => {
  let kube, registry, git;
  beforeAll(async () => {
    [kube, registry, git] = await Promise.all([startKubernetes(), startRegistry(), startGitServer()]);
  });

  const registries = () => [{ prefix: 'registry.test', api_url: registry.url }];
  const stackFor = (image, ...listed: string[]) =>
    queuedStack({
      argocd: [{ kubeconfig: `file:${kube.kubeconfig}`, selector: `image=${image}` }],
      registries: [...registries(), ...listed.map((api_url) => ({ api_url }))],
    });
  const parametersOf = async (name) =>
    ((await kube.get('Application', `argocd/${name}`)).spec.source.helm?.parameters ?? []).map(
      (one) => `${one.name}=${one.value}`,
    );
  async function pushed(stack, image, tag) {
    await registry.push(image, tag);
    stack.forget();
    stack.push(`registry.test/${image}:${tag}`);
    await stack.idle();
  }
  async function expectQuiet(stack) {
    await stack.sweep();
    const { gitFetches, storeWrites, shards } = await countSweep(stack);
    expect([gitFetches, storeWrites]).toEqual([0, 1 + 2 * shards]);
    expect(Object.values<any>(await stack.results()).map(({ outcome }) => outcome)).not.toContain('failed');
  }

  it('patches a place that only the chart shows, and keeps to it without a fetch, a cache or the chart', async () => {
    const repository = await git.createRepository('patched.git', chartOf('registry.test/patched', 'web/'));
    await kube.create(manifest('patched', { repoURL: repository.url, path: 'web' }, { tag: '1.0.0-slim' }));
    const stack = stackFor('patched');
    await pushed(stack, 'patched', '1.1.0-slim');
    expect(await parametersOf('patched')).toEqual(['server.image.tag=1.1.0']);

    await pushed(stack, 'patched', '1.2.0-slim');
    expect(await parametersOf('patched')).toEqual(['server.image.tag=1.2.0']);
    expect(stack.requests.filter(isFetch)).toEqual([]);
    const cached = await stack.store.list(SOURCE_EXTRACTS);
    expect(JSON.stringify([...cached.values()])).toMatch(/^(?!.*hunter2).*registry.test\/patched/);

    await stack.store.delete(SOURCE_EXTRACTS, [...cached.keys()]);
    await expectQuiet(stack);
    expect(stack.requests.filter(({ service }) => service === 'git')).toEqual([]);

    git.intercept = () => ({ status: 503 });
    await pushed(stack, 'patched', '1.3.0-slim').finally(() => (git.intercept = undefined));
    expect(await parametersOf('patched')).toEqual(['server.image.tag=1.3.0']);

    await kube.patch('Application', 'argocd/patched', { spec: { source: { helm: null } } });
    await stack.sweep();
    const [record] = (await recordsIn(stack.store)).values();
    expect(record.versions.filter(({ state }) => state === 'undone')).toMatchObject([
      { version: { tag: '1.3.0-slim' } },
    ]);
  });

  it('commits to a place that only a dependency shows, fetched or vendored, and stays quiet after', async () => {
    const archive = await chartArchive(chartOf('registry.test/umbrella'));
    const index = stringify({
      entries: { web: ['1.0.0', '2.0.0'].map((version) => ({ version, urls: [version] })) },
    });
    const charts = await startStandIn(({ url }) => ({
      body: url.pathname === '/index.yaml' ? index : archive,
    }));
    const parent = stringify({
      apiVersion: 'v2',
      name: 'all',
      dependencies: [{ name: 'web', version: '1.x', repository: charts.url }],
    });
    const repository = await git.createRepository('umbrella.git', {
      'fetched/Chart.yaml': parent,
      'vendored/Chart.yaml': parent,
      'vendored/charts/web-1.0.0.tgz': archive,
    });
    const settings = { 'write-back-method': 'git', 'write-back-target': 'helmvalues' };
    for (const path of ['fetched', 'vendored'])
      await kube.create(
        manifest(path, { repoURL: repository.url, path }, { settings, image: 'umbrella', tag: '1.0.0-slim' }),
      );
    const stack = stackFor('umbrella', charts.url);
    await pushed(stack, 'umbrella', '1.1.0-slim');
    const values = () =>
      Promise.all(['fetched', 'vendored'].map((path) => repository.read(`${path}/values.yaml`)));
    const setting = (tag) => stringify({ web: { server: { image: { tag } } } });
    expect(await values()).toEqual([setting('1.1.0'), setting('1.1.0')]);
    expect(charts.requests.map(({ url }) => url.pathname)).toEqual(['/index.yaml', '/1.0.0']);
    await expectQuiet(stack);

    await stack.store.delete(SOURCE_EXTRACTS, [...(await stack.store.list(SOURCE_EXTRACTS)).keys()]);
    charts.stop();
    await pushed(stack, 'umbrella', '1.2.0-slim');
    expect(await values()).toEqual([setting('1.2.0'), setting('1.2.0')]);
  });

  it.each([
    ['fails', { status: 503 }],
    ['hangs', 'hang'],
  ] as const)('goes on after one try for the batch when the repository %s', async (image, answer) => {
    const charts = await startStandIn(() => answer);
    const names = [`${image}-a`, `${image}-b`];
    for (const chart of names)
      await kube.create(manifest(chart, { repoURL: charts.url, chart, targetRevision: '1.0.0' }, { image }));
    await pushed(stackFor(image, charts.url), image, '1.1.0');
    expect(await Promise.all(names.map(parametersOf))).toEqual([['image.tag=1.1.0'], ['image.tag=1.1.0']]);
    expect(charts.requests).toHaveLength(1);
  });

  it('reads nothing that the project does not permit', async () => {
    const charts = await startStandIn(() => ({ status: 404 }));
    const spec = {
      sourceRepos: ['https://charts.example.com'],
      destinations: [{ server: '*', namespace: '*' }],
    };
    await kube.create({ kind: 'AppProject', metadata: { namespace: 'argocd', name: 'narrow' }, spec });
    const options = { project: 'narrow', image: 'narrow' };
    await kube.create(
      manifest('narrow-chart', { repoURL: charts.url, chart: 'web', targetRevision: '1.0.0' }, options),
    );
    await kube.create(manifest('narrow-git', { repoURL: `${charts.url}/web.git`, path: 'web' }, options));
    await pushed(stackFor('narrow', charts.url), 'narrow', '1.1.0');
    expect([charts.requests, await parametersOf('narrow-chart')]).toEqual([[], ['image.tag=1.1.0']]);
  });

  it('explains the place of an image that is up to date, in a chart at an annotated tag', async () => {
    const repository = await git.createRepository('tagged.git', chartOf('registry.test/tagged', 'web/'));
    await repository.git(
      '-c',
      'user.name=Person',
      '-c',
      'user.email=person@example.com',
      'tag',
      '-m',
      'First',
      'v1',
      'main',
    );
    await repository.commit({ 'web/values.yaml': '{}' });
    await registry.push('tagged', '1.0.0');
    const directory = tempFolder('apps');
    const app = manifest('tagged', { repoURL: repository.url, path: 'web', targetRevision: 'v1' });
    writeFileSync(join(directory, 'tagged.yaml'), stringify(app));
    const { stdout } = await commandLine({ argocd: [{ directory }], registries: registries() }).run(
      'explain',
      'tagged',
    );
    expect(stdout).toContain('The version goes in server.image.tag: server.image names the image.');
  });
});
