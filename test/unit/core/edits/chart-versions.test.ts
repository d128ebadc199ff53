import { describe, expect, it } from 'vitest';
import { lockDigest } from '../../../../lib/core/artifacts/chart/lock-digest.ts';
import { Draft, madeEdits } from '../../../../lib/core/edits/draft.ts';
import { DOCKER_NAMING } from '../../../../lib/core/model/image.ts';
import { patchApplication } from '../../../../lib/core/watches/patch.ts';
import { readSettings } from '../../../../lib/core/watches/settings.ts';
import {
  D1,
  faultOf,
  inGit,
  memoryFiles,
  read,
  REPO,
  SHOP,
  targetOf,
  watchOf,
  write,
} from '../../../support/edits.ts';
import { parse } from 'yaml';

const INDEX = 'https://charts.example.com/stable';

/** An Application that watches the chart `redis` as `db`. `settings` are annotations without their `tagwire/`. */
function charted(sources: object[], settings = {}) {
  const all = Object.entries({ 'chart-list': 'db=redis', ...settings });
  const annotations = Object.fromEntries(all.map(([key, value]) => [`tagwire/${key}`, value]));
  return { metadata: { name: 'shop', namespace: 'argocd', annotations }, spec: { sources } } as any;
}

const packaged = (targetRevision = '1.0.0', more = {}) => ({
  repoURL: INDEX,
  chart: 'redis',
  targetRevision,
  ...more,
});
const FOLDER = { repoURL: REPO, path: 'app', targetRevision: 'main' };
const viaGit = (target?: string, sources: object[] = [FOLDER], more = {}) =>
  charted(sources, { 'write-back-method': 'git', ...(target && { 'write-back-target': target }), ...more });

const patchTo = (app, tag) =>
  patchApplication(app, [{ watch: watchOf(app), version: { tag } }], {
    argocdNamespace: 'argocd',
    naming: DOCKER_NAMING,
  });

describe('chart-list', () => {
  it.each([
    ['redis', { alias: 'redis', name: 'redis' }],
    ['db = redis: >=1.2, <2', { alias: 'db', selection: { constraint: '>=1.2, <2' } }],
    ['bitnami/redis:1.x,\n', { alias: 'redis', name: 'redis', chart: undefined }],
    [`${INDEX}/redis:1.x`, { alias: 'redis', chart: { url: INDEX, name: 'redis' } }],
    ['db=oci://registry.test:5000/redis', { chart: { url: 'oci://registry.test:5000', name: 'redis' } }],
  ])('reads %j', (list, watch) => {
    expect(watchOf(charted([], { 'chart-list': list }))).toMatchObject({ kind: 'chart', ...watch });
  });

  it.each([
    [{ 'chart-list': 'redis nginx' }, /"redis nginx" is not the name of a chart/],
    [{ 'chart-list': 'db=https://me:secret@host/redis' }, /^(?!.*secret).*with no login/],
    [{ 'image-list': `db=${SHOP}` }, /stands for several entries/],
    [{ 'db.platforms': 'linux/arm64' }, /for images, not for charts/],
    [{ 'chart-list': 'db=redis:1', 'update-strategy': 'digest' }, /db.update-strategy to "semver"/],
    [{ 'write-back-target': 'chart' }, /only in git/],
    [{ 'write-back-target': 'kustomization' }, /only in git/],
    [
      { 'write-back-method': 'git', 'write-back-target': '.argocd-source.yaml' },
      /override file cannot.*"chart", "kustomization" or "yaml/,
    ],
    [{ 'write-back-method': 'git', 'write-back-target': 'yaml:a.yaml' }, /needs a file and a key/],
    [{ 'write-back-method': 'git', 'write-back-target': 'yaml:a.yaml#a[' }, /is not a key/],
  ])('refuses %j', async (settings, message) => {
    expect(await faultOf(() => watchOf(charted([], settings)))).toMatch(message);
  });

  it('leaves to the images what the Application sets for them, and shares its gates', () => {
    const settings = {
      'image-list': `app=${SHOP}`,
      'pin-digest': 'true',
      'pull-secret': 'env:A',
      'min-age': '1s',
    };
    expect(watchOf(charted([], settings), 'db')).toMatchObject({
      selection: { pinDigest: false },
      pullSecret: undefined,
      rollout: { minAgeMs: 1000 },
    });
  });

  it.each(['tagwire/charts-list', 'argocd-image-updater.argoproj.io/chart-list'])(
    'is suggested for %s',
    (key) => {
      const metadata = { name: 'shop', namespace: 'argocd', annotations: { [key]: 'redis' } };
      const settings = readSettings(metadata, { updaters: [], legacy: true, naming: DOCKER_NAMING });
      expect(settings?.fault?.message).toContain('Did you mean "tagwire/chart-list"?');
    },
  );
});

describe("a source's targetRevision", () => {
  it('is patched under guards', () => {
    expect(patchTo(charted([FOLDER, packaged()]), '1.1.0+b')).toEqual([
      { op: 'test', path: '/spec/sources/1/repoURL', value: INDEX },
      { op: 'test', path: '/spec/sources/1/chart', value: 'redis' },
      { op: 'test', path: '/spec/sources/1/targetRevision', value: '1.0.0' },
      { op: 'replace', path: '/spec/sources/1/targetRevision', value: '1.1.0+b' },
    ]);
  });

  it('is spelled as a tag in a native OCI source, whose `chart` does not count', async () => {
    const app = charted([packaged('1.0.0_a', { repoURL: 'oci://registry.test/redis', chart: 'other' })]);
    expect((await read(app)).versions).toEqual(['1.0.0+a']);
    expect(patchTo(app, '1.1.0+b').at(-1)?.value).toBe('1.1.0_b');
  });

  it("is that of the source with the watch's alias, among several", () => {
    const app = charted([packaged(), packaged('1.2', { name: 'db' })]);
    expect(patchTo(app, '1.3.0').at(-1)?.path).toBe('/spec/sources/1/targetRevision');
  });

  it('changes alone in the manifest', async () => {
    const manifest = (version) =>
      `kind: Application\r\nmetadata: {name: shop}\r\nspec:\r\n  source:\r\n    repoURL: ${INDEX}\r\n    chart: redis\r\n    targetRevision: ${version} # pinned\r\n`;
    const app = viaGit('application:/apps/shop.yaml', [packaged()], {
      'git-repository': 'https://git.test/a.git',
    });
    expect(await write(app, { 'apps/shop.yaml': manifest('1.0.0') }, '1.10')).toEqual({
      'apps/shop.yaml': manifest('"1.10"'),
    });
  });

  it.each([
    ...['1.*', '1.x', '^1.2.0', '>=1.2.0 <1.3.0'].map((range) => [
      charted([packaged(range)]),
      `is the range "${range}"`,
    ]),
    [charted([packaged('1.x')]), 'move the range to chart-list: "db=redis:1.x"'],
    [charted([packaged('latest')]), 'is not a version of a chart'],
    [charted([packaged(), packaged()]), 'source-ambiguous'],
    [charted([packaged('1.0.0', { chart: 'rediss' })]), 'Did you mean "rediss"?'],
    [charted([FOLDER]), 'tagwire/db.write-back-method to "git"'],
    [viaGit(undefined, [packaged(), FOLDER]), 'which an override file cannot set'],
    [viaGit('application:/a.yaml', [packaged()]), 'Set git-repository to'],
  ])('is refused with the fix (%#)', async (app, message) => {
    expect(await faultOf(() => targetOf(app))).toContain(message);
  });
});

describe('a dependency', () => {
  const manifest = (version, repository = INDEX) =>
    `apiVersion: v2\nname: shop\nversion: 1.0.0\ndependencies:\n  - name: web\n    version: 1.0.0\n    repository: ${INDEX}\n  - name: redis # cache\n    version: ${version}\n    repository: "${repository}"\n`;
  function locked(asked, version, repository = INDEX) {
    const entries = [
      ['web', '1.0.0'],
      ['redis', version],
    ].map(([name, at]) => `- name: ${name}\n  repository: ${INDEX}\n  version: ${at}\n`);
    const list = `dependencies:\n${entries.join('')}`;
    const digest = lockDigest(parse(manifest(asked)).dependencies, parse(list).dependencies);
    return {
      'app/Chart.yaml': manifest(asked, repository),
      'app/Chart.lock': `${list}digest: ${digest}\ngenerated: "2026-01-01T00:00:00Z"\n`,
    };
  }

  it("has the digest of Helm's own test", () => {
    const list = [{ name: 'alpine', version: '0.1.0', repository: 'http://localhost:8879/charts' }];
    expect(lockDigest(list, list)).toBe(
      'sha256:fb239e836325c5fa14b29d1540a13b7d3ba13151b67fe719f820e0ef6d66aaaf',
    );
  });

  it.each([undefined, 'chart', 'chart:/app/', 'chart:Chart.yaml'])(
    'moves with its lock under the target %s',
    async (target) => {
      expect(await write(viaGit(target), locked('1.0.0', '1.0.0'), '1.1.0')).toEqual(
        locked('1.1.0', '1.1.0'),
      );
      expect(await write(viaGit(target), locked('1.1.0', '1.1.0'), '1.1.0')).toEqual({});
    },
  );

  it('moves in the requirements of a chart of apiVersion v1', async () => {
    const old = (version) => {
      const texts = locked(version, version);
      return {
        'app/requirements.yaml': texts['app/Chart.yaml'],
        'app/requirements.lock': texts['app/Chart.lock'],
      };
    };
    expect(await write(viaGit(), { 'app/Chart.yaml': 'apiVersion: v1', ...old('1.0.0') }, '1.1.0')).toEqual(
      old('1.1.0'),
    );
  });

  it('moves alone where there is no lock', async () => {
    expect(await write(viaGit(), { 'app/Chart.yaml': manifest("'1.0.0'") }, '1.1.0')).toEqual({
      'app/Chart.yaml': manifest("'1.1.0'"),
    });
  });

  it('keeps its range, within which the lock moves', async () => {
    const texts = locked('1.x', '1.0.0');
    expect(await read(viaGit(), texts)).toMatchObject({ versions: ['1.0.0'], dependencyRange: '1.x' });
    expect(await write(viaGit(), texts, '1.1.0')).toEqual({
      'app/Chart.lock': locked('1.x', '1.1.0')['app/Chart.lock'],
    });
    expect(await faultOf(() => write(viaGit(), texts, '2.0.0'))).toMatch(/outside the range "1.x"/);
  });

  it("takes the URL of a repository's alias from the lock", async () => {
    const texts = locked('1.0.0', '1.0.0', '@stable');
    expect((await read(viaGit(), texts)).chart).toEqual({ url: INDEX, name: 'redis' });
    expect(await write(viaGit(), texts, '1.1.0')).toEqual(locked('1.1.0', '1.1.0', '@stable'));
  });

  it('is found in the one source that has it', async () => {
    const app = viaGit(undefined, [{ ...FOLDER, path: 'other' }, FOLDER]);
    const texts = { ...locked('1.0.0', '1.0.0'), 'app/charts/redis-ha-1.0.0.tgz': '' };
    expect(await write(app, texts, '1.1.0')).toEqual(locked('1.1.0', '1.1.0'));
  });

  it.each([
    [
      { ...locked('1.0.0', '1.0.0'), 'app/Chart.yaml': manifest('1.0.1') },
      /out of sync.*helm dependency update/,
    ],
    [
      { ...locked('1.0.0', '1.0.0'), 'app/charts/redis-0.9.0.tgz': '' },
      /redis-0.9.0.tgz is a vendored copy.*Remove it/,
    ],
    [{ ...locked('1.0.0', '1.0.0'), 'app/charts/redis/Chart.yaml': '' }, /charts\/redis is a vendored copy/],
    [{ 'app/Chart.yaml': manifest('~1.0') }, /has no lock, so no gate/],
    [{ 'app/Chart.yaml': manifest('1.2') }, /has no lock, so no gate/],
    [{ 'app/Chart.yaml': manifest('1.0.0', 'file://../redis') }, /no chart repository/],
    [{ 'app/Chart.yaml': manifest('1.0.0').replace('redis', 'rediss') }, /Did you mean "rediss"/],
    [{}, /no Chart.yaml at "app"/],
  ])('is refused with the fix (%#)', async (texts, message) => {
    expect(await faultOf(() => read(viaGit('chart'), texts))).toMatch(message);
  });
});

describe('helmCharts', () => {
  const kustomization = (version, more = '') => ({
    'app/kustomization.yaml': `helmCharts:\n- name: redis\n  releaseName: queue\n  repo: ${INDEX}\n  version: 0.9.0\n- {name: redis, releaseName: db, repo: "oci://registry.test/charts", version: ${version}}\n${more}`,
  });

  it.each([undefined, 'kustomization'])(
    "moves the release of the watch's alias under the target %s",
    async (target) => {
      expect((await read(viaGit(target), kustomization('1.0.0'))).chart).toEqual({
        url: 'oci://registry.test/charts',
        name: 'redis',
      });
      expect(await write(viaGit(target), kustomization('1.0.0'), '1.1.0')).toEqual(kustomization('1.1.0'));
    },
  );

  it.each([
    [kustomization('"1.x"'), /is the range "1.x"/],
    [
      { ...kustomization('1.0.0', 'helmGlobals: {chartHome: ../vendor}'), 'vendor/redis/Chart.yaml': '' },
      /vendor\/redis is a vendored copy/,
    ],
    [{ 'app/kustomization.yaml': 'resources: []' }, /no-target: Neither a source/],
  ])('is refused with the fix (%#)', async (texts, message) => {
    expect(await faultOf(() => read(viaGit(), texts))).toMatch(message);
  });
});

describe('the target yaml', () => {
  it.each([
    ['image.tag', 'image:\n  tag: OLD # now\n'],
    ['.image.tag', '\ufeff{\r\n\t"image": {"tag": "OLD"}\r\n}'],
    ['[1].tag', '- tag: 0.1.0\n- tag: OLD\n'],
    ['elements.1.tag', 'elements: [{tag: 0.1.0}, {tag: OLD}]'],
    [
      'elements[env=prod.eu].tag',
      "a: 1\n---\nelements:\n- {env: dev, tag: 0.1.0}\n- {env: prod.eu, tag: 'OLD'}\n",
    ],
    ['image\\.tag', 'image.tag: OLD'],
    ['image', `image: ${SHOP}:OLD\n`],
  ])("sets an image's %s, and no other byte", async (key, text) => {
    const [app, at] = [
      inGit(`yaml:/envs/prod.yaml#${key}`),
      (version) => ({ 'envs/prod.yaml': text.replace('OLD', version) }),
    ];
    expect((await read(app, at('1.0.0'))).versions).toEqual(['1.0.0']);
    expect(await write(app, at('1.0.0'), '1.1.0')).toEqual(at('1.1.0'));
    expect(await write(app, at('1.0.0'), `1.1.0@${D1}`)).toEqual(at(`1.1.0@${D1}`));
  });

  it('quotes a version that would read as a number, and finds a path from the root too', async () => {
    expect(await write(inGit('yaml:a.json#tag'), { 'a.json': '{"tag": 1.9}' }, '1.10')).toEqual({
      'a.json': '{"tag": "1.10"}',
    });
    expect(
      await write(inGit('yaml:a.yaml#tag'), { 'a.yaml': 'tag: 1', 'app/a.yaml': 'tag:\n' }, '2'),
    ).toEqual({ 'app/a.yaml': 'tag: "2"\n' });
  });

  it("takes a chart's repository from a helmfile", async () => {
    const helmfile = (version) =>
      `repositories:\n- {name: stable, url: "${INDEX}"}\n---\nreleases:\n- {name: db, chart: stable/redis, version: ${version}}\n`;
    const target = targetOf(viaGit('yaml:helmfile.yaml#releases[name=db].version'));
    const draft = new Draft(memoryFiles({ 'app/helmfile.yaml': helmfile('1.0.0') }));
    expect((await target.read(draft)).chart).toEqual({ url: INDEX, name: 'redis' });
    expect(await madeEdits(await target.write(draft, { tag: '1.1.0+b' }))).toMatchObject([
      { after: helmfile('1.1.0+b') },
    ]);
  });

  it.each([
    [inGit('yaml:a.yaml#tga'), 'tag: 1.0.0', /has no value at tga/],
    [inGit('yaml:b.yaml#tag'), '', /app\/b.yaml does not exist/],
    [inGit('yaml:../../a.yaml#tag'), '', /not a path inside the repository/],
    [inGit('yaml:a.yaml#tag'), 'tag: 1.0.0\n---\ntag: 1.0.0', /leads to 2 values/],
    [inGit('yaml:a.yaml#image'), 'image: {tag: 1.0.0}', /a list or a mapping/],
    [inGit('yaml:a.yaml#image'), 'image: other/image:1.0.0', /neither a tag nor a reference/],
    [inGit('chart'), '', /"chart" sets a chart's version, and app is an image/],
    [viaGit('yaml:a.yaml#version'), 'version: 1.0.0', /Give its URL in chart-list/],
    [viaGit('yaml:a.yaml#version', [packaged(), FOLDER]), 'version: 1.x', /is the range/],
    [viaGit('yaml:a.yaml#version', [packaged()]), '', /Set tagwire\/db.git-repository/],
  ])('is refused with the fix (%#)', async (app, text, message) => {
    expect(await faultOf(() => read(app, { 'app/a.yaml': text }))).toMatch(message);
  });
});
