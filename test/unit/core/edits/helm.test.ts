import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import {
  D1,
  D2,
  application,
  faultOf,
  inGit,
  memoryFiles,
  patchFor,
  read,
  SHOP,
  SYMLINK,
  targetOf,
  write,
} from '../../../support/edits.ts';

const VALUES = 'app/values.yaml';
const NAMED = { 'app.helm.image-name': 'image.repository' };
const values = (options = {}) => inGit('helmvalues', { type: 'Helm', annotations: NAMED, ...options });
const image = (tag, more = '') => `image:\n  repository: ${SHOP}\n  tag: ${tag}\n${more}`;
const withParameters = (parameters, options = {}) =>
  application({ source: { helm: { parameters } }, ...options });
const writes = (patch) => patch.filter(({ op }) => op !== 'test');

describe('parameters', () => {
  test('the tag is added as a string at the default path, with the name only while no pod runs it', () => {
    const added = (options) =>
      writes(patchFor(withParameters([], options), '1.10')).map(({ value }) => value);
    const tag = { name: 'image.tag', value: '1.10', forceString: true };
    expect(added({})).toEqual([tag]);
    expect(added({ live: [] })).toEqual([{ name: 'image.name', value: SHOP, forceString: true }, tag]);
  });

  test('beside the tag of another block, no image.name is invented', () => {
    const app = withParameters([], { annotations: { 'app.helm.image-tag': 'worker.image.tag' } });
    expect(writes(patchFor(app, '2')).map(({ value }) => value.name)).toEqual(['worker.image.tag']);
  });

  test('case 16: a digest goes in the tag', () => {
    expect(writes(patchFor(withParameters([]), `main@${D1}`)).at(-1).value.value).toBe(`main@${D1}`);
  });

  test('case 17: the tag and digest are read from the target, whatever the pods show', async () => {
    const app = withParameters([{ name: 'image.tag', value: `slim@${D1}`, forceString: true }], {
      live: [`${SHOP}@${D1}`],
    });
    expect((await read(app)).versions).toEqual([`slim@${D1}`]);
    expect(patchFor(app, `slim@${D1}`)).toEqual([]);
    expect(writes(patchFor(app, `slim@${D2}`)).at(-1).value).toBe(`slim@${D2}`);
    expect(writes(patchFor(app, D2)).at(-1).value).toBe(`slim@${D2}`);
  });

  test('case 18: of two aliases on one tag, only the one that lags moves', async () => {
    const annotations = {
      'image-list': `a=${SHOP}:latest, b=${SHOP}:latest`,
      'update-strategy': 'digest',
      'a.helm.image-spec': 'a.image',
      'b.helm.image-spec': 'b.image',
    };
    const parameters = [D1, D2].map((digest, n) => ({
      name: `${'ab'[n]}.image`,
      value: `${SHOP}:latest@${digest}`,
      forceString: true,
    }));
    const app = withParameters(parameters, { annotations });
    expect(writes(patchFor(app, { a: `latest@${D2}`, b: `latest@${D2}` }))).toEqual([
      { op: 'replace', path: '/spec/source/helm/parameters/0/value', value: `${SHOP}:latest@${D2}` },
    ]);
    expect((await read(app, {}, 'a')).places).not.toEqual((await read(app, {}, 'b')).places);
  });

  test('the version is read by Argo CD’s precedence', async () => {
    const [text, object] = [image('1.10'), { image: { tag: '2.0.0' } }];
    const versions = async (helm) => (await read(application({ source: { helm } }))).versions;
    expect(await versions({ values: text })).toEqual(['1.10']);
    expect(await versions({ values: text, valuesObject: object })).toEqual(['2.0.0']);
    expect(await versions({ values: text, valuesObject: {} })).toEqual([]);
    expect(await versions({ valuesObject: object, parameters: [{ name: 'image.tag', value: '3' }] })).toEqual(
      ['3'],
    );
    expect(await versions({ values: 'image: {tag: [' })).toEqual([]);
  });

  test('the image is named only where a value says so', async () => {
    const named = async (parameters) => (await read(withParameters(parameters))).named;
    expect(await named([{ name: 'image.tag', value: '1' }])).toBe(false);
    expect(await named([{ name: 'image.name', value: SHOP }])).toBe(true);
    expect(await named([{ name: 'image.repository', value: 'acme/shop' }])).toBe(true);
    expect(await named([{ name: 'image.name', value: `${SHOP}-admin` }])).toBe(false);
  });

  test('a value that holds the whole image is never turned into a mapping', async () => {
    const source = { helm: { values: `image: ${SHOP}:1.0.0\n` } };
    expect(writes(patchFor(application({ source }), '2'))[0].value).toMatchObject([
      { name: 'image', value: `${SHOP}:2` },
    ]);
    const told = application({ source, annotations: { 'app.helm.image-tag': 'image.tag' } });
    expect(await faultOf(() => patchFor(told, '2'))).toMatch(
      /^invalid-target: image contains the image itself.*app.helm.image-spec to "image"/,
    );
  });

  test('two listed images never take one name from each other, even where no pod runs', async () => {
    const list = { 'image-list': `app=${SHOP}, proxy=nginx` };
    const parameters = [{ name: 'image.name', value: 'nginx' }];
    const forced = { live: [], annotations: { ...list, 'force-update': 'true' } };
    const refusal = /^invalid-target: image.name names .*, which is watched beside .*helm.image-name/;
    expect(await faultOf(() => read(withParameters(parameters, forced)))).toMatch(refusal);
    expect(await faultOf(() => patchFor(withParameters([], forced), { app: '2', proxy: '2' }))).toMatch(
      refusal,
    );

    const unused = withParameters(parameters, { live: ['nginx:9'], annotations: list });
    expect(await read(unused)).toMatchObject({ named: false, versions: [] });
  });

  test('another image that runs beside this one is never replaced', async () => {
    const parameters = [
      { name: 'image.name', value: 'nginx' },
      { name: 'image.tag', value: '9' },
    ];
    const beside = withParameters(parameters, { live: ['nginx:9', `${SHOP}:1.0.0`] });
    expect(await faultOf(() => read(beside))).toMatch(
      /^invalid-target: image.name names nginx.*app.helm.image-tag/,
    );

    const moving = withParameters(parameters, { live: ['nginx:9'], annotations: { 'force-update': 'true' } });
    expect((await read(moving)).versions).toEqual([]);
    expect(writes(patchFor(moving, '2')).map(({ value }) => value)).toEqual([SHOP, true, '2', true]);
  });
});

describe('a values file', () => {
  test.each([
    ['case 12: the file’s spelling of the name', 'postgres', 'repository: docker.io/library/postgres'],
    ['a name whose rest stands elsewhere', SHOP, 'repository: shop'],
    ['a templated name', SHOP, 'repository: "{{ .Values.global.registry }}/shop"'],
  ])('keeps %s', async (_, listed, line) => {
    const app = values({ annotations: { ...NAMED, 'image-list': `app=${listed}` } });
    const text = `image:\n  ${line}\n  tag: old\n`;
    expect(await write(app, { [VALUES]: text }, 'new')).toEqual({ [VALUES]: text.replace('old', 'new') });
  });

  test('gets a name without the registry that it holds already', async () => {
    const written = await write(
      values({ live: [] }),
      { [VALUES]: 'image:\n  registry: registry.example.com\n' },
      'v2',
    );
    expect(parse(written[VALUES]).image).toEqual({
      registry: 'registry.example.com',
      repository: 'acme/shop',
      tag: 'v2',
    });
  });

  test('gets no image.name where the tag has stood without one', async () => {
    const app = values({ annotations: {} });
    expect(await write(app, { [VALUES]: image('v1') }, 'v2')).toEqual({ [VALUES]: image('v2') });
    expect(await write(app, { [VALUES]: 'image: {tag: v1}' }, 'v2')).toEqual({
      [VALUES]: 'image: {tag: v2}',
    });
  });

  test('a whole reference keeps its name', async () => {
    const app = values({ annotations: { 'app.helm.image-spec': 'ref' } });
    for (const name of ['acme/shop', SHOP, '${REGISTRY}/shop']) {
      const written = await write(app, { [VALUES]: `ref: '${name}:v1@${D1}'` }, 'v2');
      expect(written).toEqual({ [VALUES]: `ref: '${name}:v2'` });
    }
  });

  test.each([
    ['${REGISTRY}/shop:${TAG}', '${REGISTRY}/shop:v2'],
    ['${REGISTRY}/shop', '${REGISTRY}/shop:v2'],
    ['${IMAGE}', `${SHOP}:v2`],
    ['CHANGE_ME', `${SHOP}:v2`],
  ])('the placeholder %s becomes %s', async (before, after) => {
    const app = values({ annotations: { 'app.helm.image-spec': 'ref' } });
    expect(await write(app, { [VALUES]: `ref: '${before}'` }, 'v2')).toEqual({ [VALUES]: `ref: '${after}'` });
  });

  test('a mirror in a value that no setting names stays, and only its tag moves', async () => {
    const [app, text] = [values({ annotations: {} }), 'image: {repository: mirror.local/shop, tag: v1}'];
    expect(await read(app, { [VALUES]: text })).toMatchObject({ versions: ['v1'], named: false });
    expect(await write(app, { [VALUES]: text }, 'v2')).toEqual({ [VALUES]: text.replace('v1', 'v2') });
  });

  test('a literal key with dots counts, and so does an escaped one', async () => {
    expect(await write(values({ annotations: {} }), { [VALUES]: 'image.tag: v1\n' }, 'v2')).toEqual({
      [VALUES]: 'image.tag: v2\n',
    });
    const app = values({ annotations: { 'app.helm.image-tag': 'tags.shop\\.io' } });
    expect(await write(app, { [VALUES]: 'tags: {shop.io: v1}' }, 'v2')).toEqual({
      [VALUES]: 'tags: {shop.io: v2}',
    });
  });

  test('a digest beside the tag moves with it, and never outlives it', async () => {
    const files = { [VALUES]: image('v1', `  digest: ${D1}\n`) };
    expect((await read(values(), files)).versions).toEqual([`v1@${D1}`]);
    expect(await write(values(), files, `v2@${D2}`)).toEqual({ [VALUES]: image('v2', `  digest: ${D2}\n`) });
    expect(await write(values(), files, 'v2')).toEqual({ [VALUES]: image('v2', '  digest: ""\n') });
  });

  test('a digest in the chart’s own values is emptied in the file above it', async () => {
    const app = inGit('helmvalues:prod.yaml', { source: { helm: { valueFiles: ['prod.yaml'] } } });
    const files = { [VALUES]: image('v0', `  digest: ${D1}\n`), 'app/prod.yaml': 'image:\n  tag: v1\n' };
    expect(await write(app, files, 'v2')).toEqual({ 'app/prod.yaml': 'image:\n  tag: v2\n  digest: ""\n' });
  });

  test.each([
    ['a parameter', { parameters: [{ name: 'image.tag', value: 'v0' }] }, {}, 'spec.source.helm.parameters'],
    ['inline values', { values: 'image: {tag: v0}' }, {}, 'helm.values'],
    ['a later file', { valueFiles: ['prod.yaml'] }, { 'app/prod.yaml': image('v0') }, 'app/prod.yaml'],
    [
      'an override file',
      {},
      { 'app/.argocd-source-shop.yaml': 'helm: {parameters: [{name: image.tag, value: v0}]}' },
      'app/.argocd-source-shop.yaml',
    ],
  ])('is not written in vain when %s overrides it', async (_, helm, others, origin) => {
    const [app, files] = [values({ source: { helm } }), { [VALUES]: image('v1'), ...others }];
    expect((await read(app, files)).versions).toEqual(['v0']);
    expect(await faultOf(() => write(app, files, 'v2'))).toContain(
      `invalid-target: image.tag is also set in ${origin}`,
    );
  });

  test('a default below a file that cannot be seen is not taken for the version', async () => {
    const versions = async (valueFiles) =>
      (
        await read(inGit('helmvalues:prod.yaml', { source: { helm: { valueFiles } } }), {
          [VALUES]: image('v0'),
        })
      ).versions;
    expect(await versions(['prod.yaml'])).toEqual(['v0']);
    expect(await versions(['envs/*.yaml', 'prod.yaml'])).toEqual([]);
  });

  test('a missing file is created, with a note if the source does not list it', async () => {
    const app = inGit('helmvalues:/envs/prod.yaml', { type: 'Helm' });
    expect(await write(app, {}, 'v2')).toEqual({ 'envs/prod.yaml': 'image:\n  tag: v2\n' });
    expect((await read(app)).notes).toContainEqual(expect.stringContaining('does not name envs/prod.yaml'));
  });

  test.each([
    ['a symlink', values(), { [VALUES]: SYMLINK }, /symlink/],
    ['a mapping at the path', values(), { [VALUES]: 'image: {tag: {a: b}}' }, /is a mapping/],
    [
      'an index at the end',
      values({ annotations: { 'app.helm.image-spec': 'l[1]' } }),
      { [VALUES]: 'l: [a]' },
      /l has 1 item/,
    ],
    ['a path into .git', inGit('helmvalues:/.git/config', { type: 'Helm' }), {}, /not a path inside/],
    [
      'an absolute path that climbs out',
      inGit('helmvalues:/../x.yaml', { type: 'Helm' }),
      {},
      /not a path inside/,
    ],
  ])('fails on %s', async (_, app, files, message) => {
    expect(await faultOf(() => write(app, files, 'v2'))).toMatch(message);
  });

  test('Applications share a place exactly when they set the same value', async () => {
    const places = async (target, tag, name) =>
      (await read(inGit(target, { name, type: 'Helm', annotations: { 'app.helm.image-tag': tag } }))).places;
    const first = await places('helmvalues', 'a.tag', 'one');
    expect(await places('helmvalues:/app/./values.yaml', 'a.tag', 'two')).toEqual(first);
    expect(await places('helmvalues', 'b.tag', 'two')).not.toEqual(first);
  });

  test('all the files that decide are asked for together', async () => {
    const files = memoryFiles({});
    await targetOf(values({ source: { helm: { valueFiles: ['a.yaml', 'b.yaml'] } } })).read(files);
    expect(files.rounds).toBe(1);
  });
});
