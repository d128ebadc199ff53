import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { imageValues } from '../../../../lib/core/edits/helm/image-values.ts';
import { DOCKER_NAMING } from '../../../../lib/core/model/image.ts';
import {
  D1,
  D2,
  addedParameters,
  application,
  faultOf,
  inGit,
  memoryFiles,
  memoryReader,
  patchWithSource,
  read,
  REPO,
  SHOP,
  targetOf,
  watchOf,
  write,
} from '../../../support/edits.ts';

const [HOST, PATH] = ['registry.example.com', 'acme/shop'];
const block = (tag: unknown = '1.0.0', more = {}) => ({ repository: SHOP, tag, ...more });
const PROXY = { repository: 'envoyproxy/envoy', tag: '9' };
const WITH_PROXY = [`${SHOP}:1.0.0`, 'envoyproxy/envoy:9'];
const hex = (digest) => digest.slice('sha256:'.length);

function chartFiles(values, { folder = 'app/', template = undefined as any, ...manifest } = {}) {
  return {
    [`${folder}Chart.yaml`]: stringify({ apiVersion: 'v2', name: 'app', version: '1.0.0', ...manifest }),
    [`${folder}values.yaml`]: stringify(values),
    ...(template && { [`${folder}templates/app.yaml`]: template }),
  };
}

function patched(values, { chart, files, charts, version = '1.1.0', earlier, ...options }: any = {}) {
  const reader = memoryReader({ ...chartFiles(values, chart), ...files }, charts);
  return patchWithSource(application({ type: 'Helm', ...options }), reader, version, { earlier });
}
const parameters = async (values, options?) => addedParameters((await patched(values, options)).patch);
const paths = async (values, options?) => Object.keys(await parameters(values, options));

describe('the place is found', () => {
  test.each([
    [
      'a registry of its own',
      { a: { image: { registry: HOST, repository: PATH, tag: '1.0.0' } } },
      'a.image.tag',
    ],
    ['repo and version', { a: { image: { repo: SHOP, version: '1.0.0' } } }, 'a.image.version'],
    ['name and tag', { images: { web: { name: SHOP, tag: '1.0.0' } } }, 'images.web.tag'],
    ['registry and image', { a: { image: { registry: HOST, image: PATH, tag: null } } }, 'a.image.tag'],
    [
      'a name in two parts',
      { a: { repository: `${HOST}/acme`, image: 'shop', version: '1.0.0' } },
      'a.version',
    ],
    ['flat keys', { image: SHOP, imageTag: '1.0.0' }, 'imageTag'],
    ['flat keys with a stem', { initImage: SHOP, initImageTag: '1.0.0', image: PROXY }, 'initImageTag'],
    ['a tag that is left out', { a: { image: { repository: SHOP } } }, 'a.image.tag'],
    ['a key with a dot', { 'a.b': { image: block() } }, 'a\\.b.image.tag'],
    [
      'global.imageRegistry',
      { global: { imageRegistry: HOST }, a: { image: { registry: 'docker.io', repository: PATH, tag: '' } } },
      'a.image.tag',
    ],
    [
      'a registry under no usual key',
      { mirror: HOST, a: { image: { repository: PATH, tag: '' } } },
      'a.image.tag',
    ],
    [
      'the whole name before its end',
      { a: { image: block() }, git: { repo: PATH, tag: 'main' } },
      'a.image.tag',
    ],
    [
      'an enabled block',
      { a: { image: block() }, b: { enabled: false, image: block('0.1') } },
      'a.image.tag',
    ],
    ['a global block', { global: { image: block('') }, a: { image: block('') } }, 'global.image.tag'],
    ['a block that another inherits from', { image: block(), worker: { image: block('') } }, 'image.tag'],
    ['a common tag', { global: { tag: '1.0.0' }, a: { image: block('') } }, 'global.tag'],
    [
      'a common tag that others take too',
      { images: { tag: '1.0.0' }, a: { image: block('') }, b: { image: { ...PROXY, tag: '' } } },
      'a.image.tag',
    ],
  ])('with %s', async (_, values, path) => {
    expect(await parameters(values)).toEqual({ [path]: '1.1.0' });
  });

  test('in several places, one of them a string, and never in a look-alike', async () => {
    const values = {
      image: block(),
      job: { image: `${SHOP}:1.0.0` },
      worker: { image: { repository: '', tag: '1.0.0' } },
      admin: { image: { repository: `${SHOP}-admin`, tag: '1.0.0' } },
      service: { name: 'shop', version: '1.0.0', address: 'shop:8080' },
    };
    expect(await parameters(values)).toEqual({
      'image.tag': '1.1.0',
      'job.image': `${SHOP}:1.1.0`,
      'worker.image.tag': '1.1.0',
    });
  });

  test('for a sidecar, whose version is not the one at the default path', async () => {
    const source = { helm: { parameters: [{ name: 'image.tag', value: '9' }] } };
    const { reading, patch } = await patched(
      { image: PROXY, sidecar: { image: block() } },
      { source, live: WITH_PROXY },
    );
    expect(reading).toMatchObject({
      versions: [],
      notes: [expect.stringContaining('sidecar.image names the image')],
    });
    expect(addedParameters(patch)).toEqual({ 'sidecar.image.tag': '1.1.0' });
  });

  test('through the values files and the inline values', async () => {
    const source = {
      helm: { valueFiles: ['prod.yaml'], valuesObject: { b: { image: { repository: SHOP } } } },
    };
    const files = { 'app/prod.yaml': stringify({ a: { image: { repository: SHOP } } }) };
    const values = { a: { image: PROXY }, b: { image: PROXY }, c: { image: PROXY } };
    expect(await paths(values, { source, files })).toEqual(['b.image.tag', 'a.image.tag']);
  });

  test.each([
    [
      'appVersion',
      '{{ .Values.worker.image.tag | default .Chart.AppVersion }}',
      ['image.tag', 'worker.image.tag'],
    ],
    [
      'the other tag',
      '{{ .Values.worker.image.tag | default .Values.image.tag | default .Chart.AppVersion }}',
      ['image.tag'],
    ],
  ])('for an empty tag that falls back to %s', async (_, template, expected) => {
    const chart = { appVersion: '1.0.0', template };
    expect(await paths({ image: block(), worker: { image: block('') } }, { chart })).toEqual(expected);
  });

  test('in a list of the user’s, but not in the chart’s, which Helm would replace', async () => {
    const values = { sidecars: [{ name: 'shop', image: `${SHOP}:1.0.0` }] };
    expect(await paths({}, { source: { helm: { valuesObject: values } } })).toEqual(['sidecars[0].image']);
    expect(await faultOf(() => paths(values))).toMatch(/sidecars\[0].image is in a list of app\/values.yaml/);
  });

  test('beside the name and the tag that another updater left, which nothing reads', async () => {
    const left = [
      { name: 'image.name', value: SHOP },
      { name: 'image.tag', value: '1.1.0' },
    ];
    expect(await paths({ a: { image: block() } }, { source: { helm: { parameters: left } } })).toEqual([
      'a.image.tag',
    ]);
  });
});

describe('subcharts', () => {
  const web = (values: object = { image: block() }, folder = '') =>
    chartFiles(values, { folder, name: 'web' } as any);
  const remote = (more = {}) => ({
    name: 'web',
    version: '2.0.0',
    repository: 'https://charts.example.com',
    ...more,
  });
  const charts = { 'web-2.0.0': web() };

  test('are read in charts/, beside the chart, and from their repository at the locked version', async () => {
    expect(await paths({}, { files: web(undefined, 'app/charts/any/') })).toEqual(['web.image.tag']);
    const beside = { dependencies: [remote({ repository: 'file://../web' })] };
    expect(await paths({}, { chart: beside, files: web(undefined, 'web/') })).toEqual(['web.image.tag']);
    const files = { 'app/Chart.lock': stringify({ dependencies: [remote()] }) };
    const chart = { dependencies: [remote({ version: '2.x' })] };
    expect(await paths({}, { chart, files, charts })).toEqual(['web.image.tag']);
  });

  test('count under each alias, unless a condition or a tag switches them off', async () => {
    const dependencies = [
      remote({ alias: 'east', condition: 'absent.on,east.enabled', tags: ['extra'] }),
      remote({ alias: 'west', condition: 'useWest' }),
      remote({ alias: 'north', tags: ['extra'] }),
      remote({ alias: 'south' }),
    ];
    const values = {
      east: { enabled: true },
      useWest: false,
      west: { image: block() },
      tags: { extra: false },
    };
    expect(await paths(values, { chart: { dependencies }, charts })).toEqual([
      'east.image.tag',
      'south.image.tag',
    ]);
  });

  test('keep their global values to themselves, unless the parent sets them', async () => {
    const options = {
      chart: { dependencies: [remote()] },
      charts: { 'web-2.0.0': web({ global: { image: block() } }) },
    };
    expect(await paths({}, options)).toEqual(['web.global.image.tag']);
    expect(await paths({ global: { image: { tag: '1.0.0' } } }, options)).toEqual(['global.image.tag']);
  });

  test('that cannot be read keep the place that was written before', async () => {
    const chart = { dependencies: [remote()] };
    const source = { helm: { parameters: [{ name: 'web.image.tag', value: '1.0.0' }] } };
    const [seen, unseen] = await Promise.all([
      patched({}, { chart, source, charts }),
      patched({}, { chart, source, earlier: { paths: ['web.image.tag'], tags: [] } }),
    ]);
    expect([unseen.patch, unseen.reading.places]).toEqual([seen.patch, seen.reading.places]);
    expect(unseen.reading.notes).toContain('Could not read the chart web. There is no route.');
  });
});

describe('the form is kept', () => {
  const running = (tag, version, more = {}) => ({ live: [`${SHOP}:${tag}`], version, ...more });

  test.each([
    ['a v before the tag', '1.0.0', undefined, 'v1.0.0', 'v1.1.0', '1.1.0'],
    ['a suffix', '1.0.0', undefined, '1.0.0-alpine', '1.1.0-alpine', '1.1.0'],
    ['a release candidate, which is no suffix', '1.0.0', undefined, '1.0.0-rc1', '1.1.0', '1.1.0'],
    [
      'a v before appVersion alone',
      '',
      ':{{ default (printf "v%s" .Chart.AppVersion) .Values.image.tag }}',
      'v1.0.0',
      'v1.1.0',
      'v1.1.0',
    ],
    [
      'a v before either',
      '',
      ':v{{ .Values.image.tag | default .Chart.AppVersion }}',
      'v1.0.0',
      'v1.1.0',
      '1.1.0',
    ],
    [
      'a suffix after either',
      '',
      ':{{ .Values.image.tag | default .Chart.AppVersion }}-slim',
      '1.0.0-slim',
      '1.1.0-slim',
      '1.1.0',
    ],
    [
      'a suffix after appVersion alone',
      '',
      ':{{ .Values.image.tag | default (printf "%s-slim" .Chart.AppVersion) }}',
      '1.0.0-slim',
      '1.1.0-slim',
      '1.1.0-slim',
    ],
  ])('of %s', async (_, tag, template, live, version, value) => {
    const chart = { appVersion: '1.0.0', template };
    expect(await parameters({ image: block(tag) }, running(live, version, { chart }))).toEqual({
      'image.tag': value,
    });
    const source = { helm: { parameters: [{ name: 'image.tag', value }] } };
    const again = await patched({ image: block(tag) }, running(live, version, { chart, source }));
    expect([again.reading.versions, again.patch]).toEqual([[{ tag: version }], []]);
  });

  test('and a tag that cannot take it is refused', async () => {
    expect(await faultOf(() => parameters({ image: block() }, running('1.0.0-alpine', '1.1.0')))).toMatch(
      /makes "VALUE-alpine" of image.tag.*allow-tags/,
    );
  });

  test.each([
    ['a pinned digest is emptied', { digest: D1 }, '1.1.0', { 'image.tag': '1.1.0', 'image.digest': '' }],
    [
      'an empty digest is filled',
      { digest: '' },
      `1.1.0@${D2}`,
      { 'image.tag': '1.1.0', 'image.digest': D2 },
    ],
    ['digits stay digits', { sha: hex(D1) }, `1.1.0@${D2}`, { 'image.tag': '1.1.0', 'image.sha': hex(D2) }],
    ['an empty sha stays empty', { sha: '' }, `1.1.0@${D2}`, { 'image.tag': `1.1.0@${D2}` }],
    ['a bare digest stays bare', { tag: D1 }, `main@${D2}`, { 'image.tag': D2 }],
  ])('of a digest: %s', async (_, more, version, expected) => {
    expect(await parameters({ image: block('1.0.0', more) }, { version })).toEqual(expected);
  });
});

describe('a name', () => {
  const annotations = { 'app.helm.image-name': 'image.repository', 'force-update': 'true' };

  test('is not written while the pods run it', async () => {
    expect(await paths({ image: { registry: HOST, repository: PATH } }, { annotations })).toEqual([
      'image.tag',
    ]);
  });

  test('that has to change takes its registry along', async () => {
    const values = { image: { registry: 'quay.io', repository: PATH, tag: '1' } };
    expect(await parameters(values, { annotations, live: [`quay.io/${PATH}:1`] })).toEqual({
      'image.registry': HOST,
      'image.repository': PATH,
      'image.tag': '1.1.0',
    });
  });
});

describe('a write is refused', () => {
  test('at a path that the chart lacks, and the right one is named', async () => {
    const annotations = { 'app.helm.image-tag': 'image.tag' };
    expect(await faultOf(() => paths({ a: { image: block() } }, { annotations }))).toMatch(
      /^invalid-target: The chart has no image.tag.*helm.image-tag to "a.image.tag"/,
    );
    expect(await paths({ image: {}, a: { image: block() } }, { annotations })).toEqual(['image.tag']);
  });

  test('where only another image has the default path', async () => {
    expect(await faultOf(() => paths({ image: PROXY }, { live: WITH_PROXY }))).toMatch(
      /names envoyproxy\/envoy, which runs/,
    );
  });

  test('to an unread chart only if the pods give reason to doubt', async () => {
    const unread = (options) =>
      patchWithSource(application({ type: 'Helm', ...options }), undefined, '1.1.0');
    const tagged = (value) => ({
      live: WITH_PROXY,
      source: { helm: { valuesObject: { image: { tag: value } } } },
    });
    expect(addedParameters((await unread({})).patch)).toEqual({ 'image.tag': '1.1.0' });
    expect(addedParameters((await unread(tagged('1.0.0'))).patch)).toEqual({ 'image.tag': '1.1.0' });
    for (const options of [{ live: WITH_PROXY }, tagged('9')])
      expect(await faultOf(() => unread(options))).toMatch(
        /also run envoyproxy\/envoy.*helm.image-tag.*Could not read/,
      );
  });

  test('to a values file that the source does not read, and the likely one is named', async () => {
    const app = (valueFiles) => inGit('helmvalues:envs/dev.yaml', { source: { helm: { valueFiles } } });
    const files = chartFiles({ image: block() });
    expect(await faultOf(() => write(app(['../envs/dev.yaml']), files, '2'))).toContain(
      '"helmvalues:/envs/dev.yaml"',
    );
    expect(Object.keys(await write(app(['envs/*.yaml']), files, '2'))).toEqual(['app/envs/dev.yaml']);
  });

  test('to a base only if an overlay on the way to it sets the version', async () => {
    const images = `images: [{name: ${SHOP}, newTag: 1.0.0}]`;
    const app = inGit('kustomization:/base', { type: 'Kustomize' });
    const files = (middle) => ({
      'app/kustomization.yaml': 'resources: [../middle, ../other]',
      'middle/kustomization.yaml': `resources: [../base]\n${middle}`,
      'other/kustomization.yaml': images,
      'base/kustomization.yaml': images,
    });
    expect(await faultOf(() => write(app, files(images), '2'))).toContain(
      'also set in middle/kustomization.yaml',
    );
    expect(Object.keys(await write(app, files(''), '2'))).toEqual(['base/kustomization.yaml']);
  });
});

test('a values file gets every place, and an alias goes on following its anchor', async () => {
  const text = (tag) =>
    `a:\n  image: {repository: ${SHOP}, tag: &v ${tag}}\nb:\n  image: {repository: ${SHOP}, tag: *v}\nc:\n  image: ${SHOP}:${tag}\n`;
  const app = inGit('helmvalues', { type: 'Helm' });
  expect(await write(app, { 'app/values.yaml': text('1.0.0') }, '1.1.0')).toEqual({
    'app/values.yaml': text('1.1.0'),
  });
  expect((await read(app, { 'app/values.yaml': text('1.0.0') })).origin).toBe(
    'app/values.yaml: a.image.tag, b.image.tag, c.image',
  );
});

test('sources at HEAD and at a branch share it only if that is the default branch', async () => {
  const files = memoryFiles({
    ...chartFiles({ image: block() }),
    ...chartFiles({ image: PROXY }, { folder: 'proxy/' }),
  });
  const filesWith = async (targetRevision) => {
    const sources = [
      { repoURL: REPO, path: 'proxy', targetRevision },
      { repoURL: REPO, path: 'app', targetRevision: 'HEAD' },
    ];
    const app = inGit('helmvalues', { type: ['Helm', 'Helm'], spec: { sources } });
    return (await targetOf(app, undefined, { reader: memoryReader({}) }).read(files)).files;
  };
  expect(await filesWith('main')).toEqual(['app/values.yaml']);
  expect(await faultOf(() => filesWith('release'))).toMatch(/^source-ambiguous/);
});

test('only what tells of images is kept of a chart’s values', () => {
  const app = application();
  const values = {
    image: block(),
    db: {
      password: 'hunter2',
      login: 'admin:hunter2',
      name: 'orders',
      repository: 'https://me:hunter2@example.com',
    },
    env: [{ name: 'TOKEN', value: 'hunter2' }],
  };
  expect(imageValues({ app, watch: watchOf(app), naming: DOCKER_NAMING } as any, values)).toEqual({
    image: block(),
  });
});

describe('a template may name the image', () => {
  const unnamed = (tag) => ({ repository: null, tag });
  const chart = { appVersion: '1.0.0' };

  test.each([
    [{ image: unnamed('1.0.0'), job: { enabled: false, image: block() } }],
    [{ image: unnamed(''), job: { enabled: false, image: block('0.1') } }],
    [{ image: unnamed(''), job: { disabled: true, image: `${SHOP}:1.0.0` } }],
  ])('so a block that is switched off is not set: %j', async (values) => {
    expect(await paths(values, { chart })).toEqual(['image.tag']);
  });

  test.each([
    [{ web: { image: unnamed('') }, job: { enabled: false, image: block() } }],
    [{ image: unnamed('0.9'), job: { enable: false, image: block() } }],
    [{ image: PROXY, job: { enabled: false, image: block() } }],
    [{ image: unnamed(''), tests: { image: block('0.1') } }],
  ])('so without proof the place is refused: %j', async (values) => {
    await expect(patched(values, { chart })).rejects.toThrow('Set tagwire/app.helm.image-tag to');
  });
});
