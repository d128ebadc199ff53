import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { applyPatchToYaml } from '../../../../lib/core/edits/yaml-patch.ts';
import {
  D1,
  application,
  faultOf,
  inGit,
  patchFor,
  read,
  SHOP,
  sourceWithOverrides,
  targetOf,
  write,
} from '../../../support/edits.ts';
import { run, tempFolder } from '../../../support/processes.ts';

const PARTS = { 'tagwire/app.plugin.image-name': 'NAME', 'tagwire/app.plugin.image-tag': 'TAG' };

test('a name and a tag are set, and other variables stay', () => {
  const env = [
    { name: 'URL', value: '${ARGOCD_APP_NAME}.example.com' },
    { name: 'TAG', value: '1.0.0' },
  ];
  expect(
    patchFor(application({ source: { plugin: { env } }, annotations: PARTS }), '1.1.0').slice(-2),
  ).toEqual([
    { op: 'add', path: '/spec/source/plugin/env/-', value: { name: 'NAME', value: SHOP } },
    { op: 'replace', path: '/spec/source/plugin/env/1/value', value: '1.1.0' },
  ]);
});

test('a name that is a variable stays one', async () => {
  const env = [
    { name: 'NAME', value: '${REGISTRY}/shop' },
    { name: 'TAG', value: '1.0.0' },
  ];
  const app = application({ source: { plugin: { env } }, annotations: PARTS });
  expect((await read(app)).versions).toEqual(['1.0.0']);
  expect(patchFor(app, '1.1.0').filter(({ op }) => op !== 'test')).toHaveLength(1);
});

test.each([{}, { 'write-back-method': 'git' }, { 'tagwire/app.plugin.image-name': 'NAME' }])(
  'with %j there is no target, and the message says what to add',
  async (annotations) => {
    expect(await faultOf(() => targetOf(application({ type: 'Plugin', annotations })))).toMatch(
      /^no-target: .*tagwire\/app.plugin.image-spec/,
    );
  },
);

test('helmvalues writes a Plugin source as Helm', async () => {
  const written = await write(
    inGit('helmvalues', { source: { plugin: {} } }),
    { 'app/values.yaml': 'image: {tag: v1}' },
    'v2',
  );
  expect(written).toEqual({ 'app/values.yaml': 'image: {tag: v2}' });
});

describe('the plugin in the manual', () => {
  const [plugin, pod, manifest] = [
    ...readFileSync('docs/plugins.md', 'utf8').matchAll(/```yaml\n(.*?)```/gs),
  ].map(([, text]) => text);

  /** Runs it as Argo CD's sidecar does, in the source's directory. */
  async function render({ plugin: { env = [], parameters = [] } }: any) {
    const cwd = tempFolder('plugin');
    writeFileSync(join(cwd, 'pod.yaml'), pod);
    writeFileSync(join(cwd, '.argocd-source-shop.yaml'), 'plugin: {}');
    const variables = Object.fromEntries([
      ['ARGOCD_APP_NAME', 'shop'],
      ['ARGOCD_APP_PARAMETERS', JSON.stringify(parameters)],
      ...env.map(({ name, value }) => [`ARGOCD_ENV_${name}`, value]),
      ...parameters.map(({ name, string }) => [`PARAM_${name.toUpperCase()}`, string]),
    ]);
    const { command, args } = parse(plugin).spec.generate;
    const { code, stdout, stderr } = await run(command[0], [...command.slice(1), ...args], {
      cwd,
      env: variables,
    });
    return code === 0 ? parseAllDocuments(stdout).map((document) => document.toJS()) : stderr;
  }

  const podWith = (version) => [parse(pod.replace('@IMAGE@', `${SHOP}:${version}`))];

  describe.each(['env', 'parameters'])('with plugin.as: %s', (as) => {
    const annotated = (more = {}) => {
      const app = parse(manifest);
      Object.assign(app.metadata.annotations, { 'tagwire/plugin.as': as, ...more });
      return app;
    };

    test('renders the version that was set on the Application', async () => {
      const app = annotated();
      expect(await render(app.spec.source)).toEqual(podWith('1.0.0'));
      const patched = parse(applyPatchToYaml(manifest, app.metadata, patchFor(app, `1.1.0@${D1}`)));
      expect(await render(patched.spec.source)).toEqual(podWith(`1.1.0@${D1}`));
    });

    test('renders the version in the override file', async () => {
      const app = annotated({ 'tagwire/write-back-method': 'git' });
      expect(await render(sourceWithOverrides(app, await write(app, {}, '1.1.0')))).toEqual(podWith('1.1.0'));
    });
  });

  test('refuses a missing image, and one that is none', async () => {
    expect(await render({ plugin: {} })).toContain('set IMAGE on the Application');
    expect(await render({ plugin: { env: [{ name: 'IMAGE', value: 'a|b' }] } })).toContain(
      'not an image reference',
    );
  });
});
