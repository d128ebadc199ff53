import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { DAY, MINUTE } from '../../lib/core/model/duration.ts';
import { manifestOf } from '../support/access.ts';
import { startChartRegistry } from '../support/chart-repository.ts';
import { tempFolder } from '../support/processes.ts';
import { startRegistry } from '../support/registry.ts';
import { sceneOn } from '../support/scene.ts';
import { timeline } from '../support/timeline.ts';
import { lacks } from '../support/tools.ts';

/** What a listing does not tell: what a tag holds, whether it is served, and that it was there before. */

let registry;
beforeAll(async () => {
  if (!lacks('docker-registry')) registry = await startRegistry();
});

describe.skipIf(lacks('docker-registry', 'helm'))('a repository of charts and images', () => {
  const chartOf = (more = {}) => ({
    'Chart.yaml': stringify({ apiVersion: 'v2', name: 'web', version: '0.0.0', ...more }),
  });

  async function watchingChart(path: string) {
    const [charts, directory] = [await startChartRegistry(registry, path), tempFolder('apps')];
    const source = { repoURL: charts.repoURL, chart: 'web', targetRevision: '1.0.0' };
    const app = manifestOf('argocd/web', { annotations: { 'tagwire/chart-list': 'web' }, source });
    writeFileSync(join(directory, 'web.yaml'), stringify(app));
    return { charts, tagwire: timeline({ argocd: [{ directory }], registries: [charts.entry] }) };
  }

  async function copyTag(path: string, from: string, to: string) {
    const [url, type] = [
      `${registry.url}/v2/${path}/manifests/`,
      'application/vnd.oci.image.manifest.v1+json',
    ];
    const body = await (await fetch(url + from, { headers: { accept: type } })).text();
    expect((await fetch(url + to, { method: 'PUT', body, headers: { 'content-type': type } })).ok).toBe(true);
  }

  it('gives a chart watch no image and no alias', async () => {
    const { charts, tagwire } = await watchingChart('mixed');
    for (const version of ['1.0.0', '1.1.0']) await charts.publish(chartOf(), version);
    await registry.push('mixed/web', '1.4.0');
    await registry.push('mixed/web', '1.5.0', { index: true });
    for (const alias of ['4711', '2', '9.9.9']) await copyTag('mixed/web', '1.1.0', alias);
    await tagwire.sweep();
    expect(await tagwire.result('web', 'web')).toMatchObject({ outcome: 'updated', to: '1.1.0' });

    await tagwire.sweep();
    // The first sweep notes what the tags are.
    await tagwire.sweep();
    tagwire.requests.length = 0;
    await tagwire.sweep();
    expect(tagwire.requests.map(({ url }) => new URL(url).pathname)).toEqual(['/v2/mixed/web/tags/list']);
  });

  it('gives an image watch no chart, also by a pin', async () => {
    const scene = await sceneOn(registry);
    await scene.add('web', 'web:1.0.0');
    const charts = await startChartRegistry(registry, scene.image('web').split('/')[1]);
    await charts.publish(chartOf(), '1.4.0');
    await scene.release('web:1.1.0');
    expect(scene.version('web')).toBe('1.1.0');
    await expect(scene.act('pin', 'web', '1.4.0')).rejects.toThrow('is a chart, not an image');
  });

  it('says that a chart is deprecated, also when that version runs', async () => {
    for (const [path, versions] of Object.entries({ later: ['1.0.0', '1.1.0'], running: ['1.0.0'] })) {
      const { charts, tagwire } = await watchingChart(path);
      for (const version of versions)
        await charts.publish(chartOf({ deprecated: version === versions.at(-1) }), version);
      await tagwire.sweep();
      expect(await tagwire.result('web', 'web')).toMatchObject({
        reason: 'up-to-date',
        message: expect.stringContaining(`The chart is deprecated as of ${versions.at(-1)}`),
      });
    }
  });
});

describe.skipIf(lacks('docker-registry'))('a tag that the registry withholds', () => {
  const withholding =
    (methods: string[]) =>
    ({ method, url }) =>
      methods.includes(method) && url.pathname.endsWith('/manifests/1.2.0') ? { status: 412 } : undefined;

  it.each([[['GET']], [['GET', 'HEAD']]])('on %j is passed over', async (methods) => {
    const scene = await sceneOn(registry);
    await scene.add('shop', 'shop:1.0.0');
    scene.gateway.intercept = withholding(methods);
    await scene.publish('shop:1.1.0');
    await scene.release('shop:1.2.0');
    expect(scene.version('shop')).toBe('1.1.0');
  });

  it('is passed over even if it was served while it waited', async () => {
    const scene = await sceneOn(registry);
    await scene.add('shop', 'shop:1.0.0', { approval: 'patch' });
    await scene.release('shop:1.2.0');
    scene.gateway.intercept = withholding(['GET', 'HEAD']);
    scene.fleet.annotate('shop', { approval: undefined });
    await scene.sweep();
    expect(scene.version('shop')).toBe('1.0.0');
  });
});

describe.skipIf(lacks('docker-registry'))('a version that is gone', () => {
  async function updated(settings = {}) {
    const scene = await sceneOn(registry);
    await scene.add('shop', 'shop:1.0.0', settings);
    await scene.sweep();
    await scene.release('shop:1.1.0');
    await scene.run(20 * MINUTE);
    return scene;
  }

  it('fails the watch once, until a newer one comes', async () => {
    const scene = await updated();
    await scene.unpublish('shop:1.1.0');
    await scene.sweep();
    await scene.sweep();
    expect(await scene.result('shop')).toMatchObject({ outcome: 'failed', reason: 'version-gone' });
    expect([
      scene.version('shop'),
      scene.announced().filter((text) => text.startsWith('failed')).length,
    ]).toEqual(['1.1.0', 1]);
    await scene.release('shop:1.2.0');
    expect(await scene.result('shop')).toMatchObject({ reason: 'newer-version', to: '1.2.0' });
  });

  it('fails it when the last tag has gone too', async () => {
    const scene = await updated();
    for (const tag of ['1.0.0', '1.1.0']) await scene.unpublish(`shop:${tag}`);
    await scene.sweep();
    expect(await scene.result('shop')).toMatchObject({ outcome: 'failed', reason: 'version-gone' });
  });

  it('fails a tag that is followed by its digest', async () => {
    const scene = await sceneOn(registry);
    await scene.add('shop', 'shop:stable', {
      'image-list': `app=${scene.image('shop')}:stable`,
      'update-strategy': 'digest',
    });
    await scene.release('shop:stable');
    await scene.run(20 * MINUTE);
    await scene.publish('shop:other');
    await scene.unpublish('shop:stable');
    await scene.sweep();
    expect(await scene.result('shop')).toMatchObject({ outcome: 'failed', reason: 'version-gone' });
  });

  it('fails it while the next one waits, which can still be approved', async () => {
    const scene = await updated({ approval: 'major' });
    await scene.unpublish('shop:1.1.0');
    await scene.release('shop:2.0.0');
    expect(await scene.result('shop')).toMatchObject({
      reason: 'version-gone',
      waits: [{ gate: 'approval' }],
    });
    await scene.act('approve', 'shop', '2.0.0');
    expect(scene.version('shop')).toBe('2.0.0');
  });

  it.each([
    ['pause', undefined, 'paused'],
    ['pin', '1.1.0', 'pinned'],
  ])('fails it under a %s, which goes on holding', async (order, version, reason) => {
    const scene = await updated();
    await scene.act(order, 'shop', version);
    await scene.unpublish('shop:1.1.0');
    await scene.release('shop:1.2.0');
    await scene.sweep();
    expect(await scene.result('shop')).toMatchObject({
      reason: 'version-gone',
      message: expect.stringContaining(`The ${order} still holds`),
    });
    expect(scene.announced().filter((text) => text.startsWith('failed'))).toHaveLength(1);
    await scene.release('shop:1.1.0');
    expect([scene.version('shop'), (await scene.result('shop')).reason]).toEqual(['1.1.0', reason]);
  });

  it('is not concluded for a pinned watch from a registry that is down', async () => {
    const scene = await updated();
    await scene.act('pin', 'shop', '1.1.0');
    scene.gateway.intercept = () => ({ status: 503 });
    await scene.sweep();
    expect((await scene.result('shop')).reason).toBe('pinned');
  });

  it('is not concluded from a faulty listing', async () => {
    const scene = await updated();
    scene.gateway.intercept = ({ url }) =>
      url.pathname.endsWith('/tags/list') ? { json: { tags: ['1.0.0'] } } : undefined;
    await scene.sweep();
    expect((await scene.result('shop')).outcome).toBe('updated');
  });

  it('is noted for a rollback, from the listing alone', async () => {
    const scene = await updated();
    await scene.unpublish('shop:1.0.0');
    scene.requests.length = 0;
    await scene.sweep();
    expect((await scene.result('shop')).message).toContain(
      'no longer lists 1.0.0, so there is nothing to roll back to',
    );
    expect(scene.requests).toHaveLength(1);
  });

  it.each(['newest-build', 'newest-push'])(
    'stays under %s, until a later build is pushed',
    async (strategy) => {
      const scene = await sceneOn(registry);
      await scene.add('shop', 'shop:main-2', { 'update-strategy': strategy });
      await scene.publish('shop:main-1', { created: '2025-01-01T00:00:00Z' });
      await scene.unpublish('shop:main-2');
      await scene.sweep();
      await scene.run(DAY);
      await scene.sweep();
      expect([scene.version('shop'), (await scene.result('shop')).reason]).toEqual([
        'main-2',
        'version-gone',
      ]);
      await scene.release('shop:main-3');
      expect(scene.version('shop')).toBe('main-3');
    },
  );
});
