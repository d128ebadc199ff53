import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { HOUR } from '../../lib/core/model/duration.ts';
import { manifestOf, requiringLogin } from '../support/access.ts';
import { helm, startChartIndex, startChartRegistry } from '../support/chart-repository.ts';
import { createSigner } from '../support/cosign.ts';
import { startGateway } from '../support/gateway.ts';
import { startGitServer } from '../support/git-server.ts';
import { tempFolder } from '../support/processes.ts';
import { queuedStack } from '../support/queued-stack.ts';
import { digestOf, startRegistry } from '../support/registry.ts';
import { chartArchive } from '../support/chart-archive.ts';
import { startStandIn } from '../support/stand-in.ts';
import { giveOrderTo } from '../support/stored.ts';
import { lacks } from '../support/tools.ts';
import { commandLine, inProcess } from '../support/world.ts';

/** Charts through the flows and the commands. No Argo CD runs, so the Applications are files. */

const chartOf = (more = {}) => ({
  'Chart.yaml': stringify({ apiVersion: 'v2', name: 'web', version: '0.0.0', ...more }),
});

function fleet() {
  const directory = tempFolder('apps');
  const fileOf = (name) => join(directory, `${name}.yaml`);
  return {
    argocd: [{ directory }],
    /** `settings` are annotations without their `tagwire/`. */
    add(name: string, source: object, settings = {}, images: string[] = [], status = {}) {
      const annotations = Object.fromEntries(
        Object.entries(settings).map(([key, value]) => [`tagwire/${key}`, value]),
      );
      const manifest = manifestOf(`argocd/${name}`, { annotations, source });
      writeFileSync(fileOf(name), stringify({ ...manifest, status: { summary: { images }, ...status } }));
    },
    revision: (name: string) => parse(readFileSync(fileOf(name), 'utf8')).spec.source.targetRevision,
  };
}

/** An index that is served compressed and conditionally. A version is its text, or its entry. */
async function serveIndex(charts: Record<string, any[]>) {
  const statuses: number[] = [];
  const server = await startStandIn(async ({ url, headers }) => {
    if (url.pathname.endsWith('.tgz')) return { body: await chartArchive(chartOf()) };
    const entryOf = (one) => ({ urls: ['chart.tgz'], ...(one.version ? one : { version: one }) });
    const entries = Object.fromEntries(Object.entries(charts).map(([name, all]) => [name, all.map(entryOf)]));
    const text = stringify({ apiVersion: 'v1', entries });
    const etag = `"${digestOf(text)}"`;
    const status = headers['if-none-match'] === etag ? 304 : 200;
    statuses.push(status);
    if (headers['accept-encoding'] !== 'gzip') return { status: 406 };
    return {
      status,
      headers: { etag, 'content-encoding': 'gzip' },
      body: status === 200 ? gzipSync(text) : undefined,
    };
  });
  const source = (chart = 'web', targetRevision = '1.0.0') => ({
    repoURL: server.url,
    chart,
    targetRevision,
  });
  return { ...server, charts, statuses, source, entry: { api_url: server.url } };
}

describe('a chart of an index', () => {
  it('moves past no deprecated or removed version, and a quiet sweep is one conditional request', async () => {
    const passedOver = [
      { version: '1.2.0', deprecated: true },
      { version: '1.3.0', removed: true },
    ];
    const index = await serveIndex({
      web: ['1.0.0', '1.1.0+build.1', ...passedOver, '2.0.0'],
      db: ['1.0.0'],
    });
    const apps = fleet();
    apps.add('web', index.source(), { 'chart-list': 'web:1.x' });
    apps.add('db', index.source('db'), { 'chart-list': 'db' });
    const stack = queuedStack({ argocd: apps.argocd, registries: [index.entry] });

    await stack.sweep();
    expect((await stack.results())['argocd/web']).toMatchObject({
      kind: 'chart',
      image: 'web',
      outcome: 'updated',
    });
    expect(apps.revision('web')).toBe('1.1.0+build.1');
    // The check of the new version reads the index again, for the addresses of the archives.
    expect(index.statuses.splice(0)).toEqual([200, 200, 304]);

    await stack.sweep();
    expect(index.statuses.splice(0)).toEqual([304]);
    index.charts.db.push('1.0.1');
    await stack.sweep();
    expect(apps.revision('db')).toBe('1.0.1');
    expect(index.statuses).toEqual([200, 200, 304]);
  });

  it('waits for min-age and for approval, and can be pinned', async () => {
    const index = await serveIndex({
      web: ['1.0.0', { version: '1.1.0', created: '2001-01-01T00:00:00Z' }, '0.9.0+a'],
    });
    const apps = fleet();
    apps.add('web', index.source(), { 'chart-list': 'web', 'min-age': '1h', approval: 'minor' });
    const tagwire = inProcess({ argocd: apps.argocd, registries: [index.entry] });
    const order = async (name, version) => {
      await tagwire.sweep();
      return giveOrderTo(tagwire, name, { application: 'argocd/web', version, actor: 'ann' });
    };

    expect(await tagwire.sweep()).toMatchObject([{ reason: 'too-young' }]);
    tagwire.clock.advance(2 * HOUR);
    expect(await tagwire.sweep()).toMatchObject([{ reason: 'awaiting-approval' }]);
    await order('approve', '1.1.0');
    expect(await tagwire.sweep()).toMatchObject([{ reason: 'newer-version', to: '1.1.0' }]);
    await order('pin', '0.9.0+a');
    await order('approve', '0.9.0+a');
    expect(await tagwire.sweep()).toMatchObject([{ reason: 'pin-written' }]);
    expect(apps.revision('web')).toBe('0.9.0+a');
  });

  it('is promoted from an Application that runs it unwatched', async () => {
    const index = await serveIndex({ web: ['1.0.0', '1.1.0', '1.2.0'] });
    const apps = fleet();
    const healthy = {
      sync: { status: 'Synced', revision: '1.1.0' },
      health: { status: 'Healthy', lastTransitionTime: '2020-01-01T00:00:00Z' },
    };
    apps.add('staging', index.source('web', '1.1.x'), {}, [], healthy);
    apps.add('production', index.source(), { 'chart-list': 'web', 'promote-from': 'staging' });
    await inProcess({ argocd: apps.argocd, registries: [index.entry] }).sweep();
    expect(apps.revision('production')).toBe('1.1.0');
  });

  it.each([
    ['a page that is no index', { body: '<html>Sign in</html>' }, /not an index of charts/],
    ['an index with tabs', { body: 'entries:\n\tweb:\n\t- version: 2.0.0\n' }, /uses tabs/],
    ['a failure', { status: 404 }, /answered 404/],
    [
      'an index past the limit',
      { headers: { 'content-encoding': 'gzip' }, body: gzipSync(Buffer.alloc(65 * 2 ** 20, '#')) },
      /limit of 67108864/,
    ],
  ])('stays where it is on %s', async (_, answer, message) => {
    const { url } = await startStandIn(() => answer);
    const apps = fleet();
    apps.add('web', { repoURL: url, chart: 'web', targetRevision: '1.0.0' }, { 'chart-list': 'web' });
    const results = await inProcess({ argocd: apps.argocd, registries: [{ api_url: url }] }).sweep();
    expect(results).toMatchObject([{ outcome: 'failed', message: expect.stringMatching(message) }]);
    expect(apps.revision('web')).toBe('1.0.0');
  });

  it("is not read from a local address that no operator named, and is with its host's credentials", async () => {
    const index = await serveIndex({ web: ['1.0.0', '1.1.0'] });
    const apps = fleet();
    apps.add('web', index.source(), { 'chart-list': 'web' });
    const tagwire = inProcess({ argocd: apps.argocd }, { env: { LOGIN: 'me:password-for-tests' } });
    expect(await tagwire.sweep()).toMatchObject([{ reason: 'unsafe-host' }]);
    expect(index.requests).toEqual([]);
    await tagwire.sweep({ registries: [{ ...index.entry, credentials: 'env:LOGIN' }] });
    expect(index.requests[0].headers.authorization).toBe(`Basic ${btoa('me:password-for-tests')}`);
  });
});

describe.skipIf(lacks('docker-registry', 'helm', 'git', 'openssl'))('charts on real servers', () => {
  let registry, git;
  beforeAll(async () => {
    [registry, git] = await Promise.all([startRegistry(), startGitServer()]);
  });

  it('wake on a push to their registry, as Helm OCI and as native sources', async () => {
    const charts = await startChartRegistry(registry, 'charts');
    await Promise.all([
      charts.publish(chartOf(), '1.1.0+b'),
      charts.publish(chartOf({ deprecated: true }), '1.2.0'),
    ]);
    const gateway = await startGateway(registry.url);
    gateway.intercept = requiringLogin('me:password-for-tests');
    const [apps, index] = [fleet(), await serveIndex({ web: ['1.1.0'] })];
    const watch = { 'chart-list': 'web' };
    apps.add('helm', { repoURL: 'registry.test/charts', chart: 'web', targetRevision: '1.0.0' }, watch);
    apps.add(
      'native',
      { repoURL: 'oci://registry.test/charts/web', path: '.', targetRevision: '1.0.0' },
      watch,
    );
    apps.add('namesake', index.source(), watch);
    const registries = [
      { prefix: 'registry.test', api_url: gateway.url, credentials: 'env:LOGIN' },
      index.entry,
    ];
    const stack = queuedStack(
      { argocd: apps.argocd, registries },
      { env: { LOGIN: 'me:password-for-tests' } },
    );

    stack.push('registry.test/charts/web:1.1.0_b');
    await stack.idle();
    expect(['helm', 'native', 'namesake'].map(apps.revision)).toEqual(['1.1.0+b', '1.1.0_b', '1.0.0']);
    expect(stack.sent.filter(({ body }) => body.kind === 'push')).toHaveLength(1);
  });

  it.skipIf(lacks('cosign'))(
    'must be signed if cosign-key says so, and are written without a digest',
    async () => {
      const signer = await createSigner();
      const charts = await startChartRegistry(registry, 'signed');
      await Promise.all(['1.1.0', '1.2.0'].map((version) => charts.publish(chartOf(), version)));
      const headers = { accept: 'application/vnd.oci.image.manifest.v1+json' };
      const manifest = await fetch(`${registry.url}/v2/signed/web/manifests/1.1.0`, { headers });
      await signer.sign(`${registry.host}/signed/web@${digestOf(await manifest.text())}`, 'tag');
      const [apps, index] = [fleet(), await serveIndex({ web: ['1.1.0'] })];
      const settings = { 'chart-list': 'web', 'cosign-key': 'env:KEY' };
      apps.add('index', index.source(), settings);
      apps.add('oci', { ...index.source(), repoURL: `${registry.host}/signed` }, settings);
      const allow = [{ projects: ['default'], references: ['env:KEY'] }];
      const tagwire = inProcess(
        { argocd: apps.argocd, registries: [registry.entry, index.entry], allow },
        { env: { KEY: signer.publicKey } },
      );
      expect(await tagwire.sweep()).toMatchObject([
        { reason: 'invalid-settings', message: expect.stringContaining('has no cosign signatures') },
        { outcome: 'updated', to: '1.1.0' },
      ]);
    },
  );

  it('get a lock that Helm accepts, in one commit, within the ranges of Chart.yaml', async () => {
    const index = await startChartIndex();
    for (const name of ['web', 'db']) await index.publish(chartOf({ name }), '1.0.0');
    const dependencies = [
      {
        name: 'web',
        version: '1.0.0',
        repository: index.repoURL,
        alias: 'front',
        condition: 'front.enabled',
        tags: ['a&b'],
      },
      {
        name: 'db',
        version: '>=1.0.0 <2.0.0',
        repository: index.repoURL,
        'import-values': ['data', { parent: 'p', child: 'c' }],
      },
    ];
    const folder = tempFolder('umbrella');
    const files = ['Chart.yaml', 'Chart.lock'];
    writeFileSync(join(folder, 'Chart.yaml'), chartOf({ name: 'shop', dependencies })['Chart.yaml']);
    const home = tempFolder('helm');
    await helm(home, 'repo', 'add', 'test', index.repoURL);
    await helm(home, 'dependency', 'update', folder);
    const texts = files.map((name) => [`shop/${name}`, readFileSync(join(folder, name), 'utf8')]);
    const repository = await git.createRepository('umbrella.git', Object.fromEntries(texts));
    for (const [name, version] of [
      ['web', '2.0.0'],
      ['db', '1.1.0'],
      ['db', '2.0.0'],
    ])
      await index.publish(chartOf({ name }), version);
    const apps = fleet();
    apps.add(
      'shop',
      { repoURL: repository.url, path: 'shop', targetRevision: 'main' },
      { 'chart-list': 'web, db', 'write-back-method': 'git' },
    );
    const tagwire = inProcess({ argocd: apps.argocd, registries: [{ api_url: index.repoURL }] });

    expect(await tagwire.sweep()).toMatchObject([
      { alias: 'db', to: '1.1.0' },
      { alias: 'web', to: '2.0.0' },
    ]);
    expect(await tagwire.sweep()).toMatchObject([{ outcome: 'unchanged' }, { outcome: 'unchanged' }]);
    expect(await repository.commits()).toMatchObject([{ files: ['shop/Chart.lock', 'shop/Chart.yaml'] }, {}]);
    for (const name of files) writeFileSync(join(folder, name), await repository.read(`shop/${name}`));
    await helm(home, 'dependency', 'build', folder);
    expect(
      ['web-2.0.0', 'db-1.1.0'].filter((name) => !existsSync(join(folder, `charts/${name}.tgz`))),
    ).toEqual([]);
  });

  it('are listed by outdated beside the images, with annotations that start watching them', async () => {
    const index = await serveIndex({
      web: ['1.0.0', '1.1.0', '2.0.0', { version: '3.0.0', deprecated: true }],
      db: ['1.0.0'],
    });
    await registry.pushEach('shop', '1.0.0-alpine', '1.0.1-alpine', '1.1.0');
    const gateway = await startGateway(registry.url);
    const dependencies = [{ name: 'db', version: '1.0.0', repository: index.url }];
    const repository = await git.createRepository('outdated.git', {
      'b/Chart.yaml': chartOf({ dependencies })['Chart.yaml'],
    });
    const [apps, image] = [fleet(), 'registry.test/shop:1.0.0-alpine'];
    apps.add('a', index.source(), {}, [image, 'registry.test/gone:1.0.0', 'registry.test/tool']);
    apps.add('b', { repoURL: repository.url, path: 'b' }, { 'image-list': 'app=registry.test/shop' }, [
      image,
    ]);
    const tagwire = commandLine({
      argocd: apps.argocd,
      registries: [{ prefix: 'registry.test', api_url: gateway.url }, index.entry],
    });

    const { results, suggestions, code } = await tagwire.json('outdated');
    const shop = {
      kind: 'image',
      image: 'registry.test/shop',
      current: '1.0.0-alpine',
      latest: '1.0.1-alpine',
      size: 'patch',
    };
    expect(results).toMatchObject([
      {
        application: 'argocd/a',
        kind: 'chart',
        image: 'web',
        current: '1.0.0',
        latest: '2.0.0',
        updates: { minor: '1.1.0' },
      },
      { ...shop, watched: false },
      { image: 'registry.test/gone', latest: null, reason: 'registry-refused' },
      { current: 'latest', latest: null },
      { application: 'argocd/b', kind: 'chart', image: 'db', latest: '1.0.0', size: null },
      { ...shop, watched: true },
    ]);
    expect([code, gateway.count(/shop\/tags/), index.requests.length]).toEqual([1, 1, 1]);
    expect(existsSync(join(tagwire.folder, '.tagwire'))).toBe(false);
    expect(suggestions[1].annotations).toEqual({
      'tagwire/chart-list': 'db=db:1.x',
      'tagwire/db.write-back-method': 'git',
    });
    const { stdout } = await tagwire.run('outdated');
    expect(stdout).toMatch(/^argocd\/a +chart +web +1\.0\.0 +2\.0\.0 +major +no +1\.1\.0$/m);
    expect(stdout).toContain('tagwire/chart-list: web=web:1.x');
    apps.add('a', index.source(), { 'chart-list': suggestions[0].annotations['tagwire/chart-list'] });
    expect((await tagwire.json('explain', 'a')).results).toContainEqual(
      expect.objectContaining({ kind: 'chart', outcome: 'would-update', to: '1.1.0' }),
    );
    expect((await tagwire.json('doctor')).checks).toContainEqual(
      expect.objectContaining({ subject: `${index.host}/web`, status: 'ok' }),
    );
    expect(await tagwire.json('test', `${index.url}/web:1.x`)).toMatchObject({ selected: '1.1.0' });
  });
});
