import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { applyPatchToYaml } from '../../lib/core/edits/yaml-patch.ts';
import { D1, D2, application, inGit, patchFor, SHOP, sourceWithOverrides, write } from '../support/edits.ts';
import { succeed, tempFolder } from '../support/processes.ts';
import { lacks, tool } from '../support/tools.ts';

/** What the real tools render before and after an edit, called as Argo CD calls them. */

function checkOut(files) {
  const root = tempFolder('render');
  for (const [path, text] of Object.entries<string>(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return { cwd: join(root, 'app'), env: { HOME: root } };
}

function helmTemplate({ helm = {} }: any, files) {
  const inline = helm.valuesObject ? stringify(helm.valuesObject, { version: '1.1' }) : (helm.values ?? '');
  const valueFiles = [...(helm.valueFiles ?? []), '../inline.yaml'].flatMap((file) => ['--values', file]);
  const parameters = (helm.parameters ?? []).flatMap(({ name, value, forceString, forcestring }) => [
    forceString || forcestring ? '--set-string' : '--set',
    `${name}=${value.replaceAll(',', '\\,')}`,
  ]);
  return succeed(
    tool('helm'),
    ['template', 'shop', '.', ...valueFiles, ...parameters],
    checkOut({ ...files, 'inline.yaml': inline }),
  );
}

async function kustomizeBuild({ kustomize }: any, files) {
  const options = checkOut(files);
  if (kustomize?.images)
    await succeed(tool('kustomize'), ['edit', 'set', 'image', ...kustomize.images], options);
  return succeed(tool('kustomize'), ['build', '.'], options);
}

/** The Application and the files once the version is written, by whichever target the Application has. */
async function updated(app, files, version) {
  const manifest = stringify({ kind: 'Application', ...app });
  const target = Object.entries<string>(app.metadata.annotations).find(([key]) =>
    key.endsWith('write-back-method'),
  );
  if (!target) return [parse(applyPatchToYaml(manifest, app.metadata, patchFor(app, version))), files];
  const written = {
    ...files,
    'shop.yaml': manifest,
    ...(await write(app, { ...files, 'shop.yaml': manifest }, version)),
  };
  return [parse(written['shop.yaml'], { version: '1.1' }), written];
}

async function expectOnlyImageChanges(render, app, files, from, to) {
  const before = await render(sourceWithOverrides(app, files), files);
  const [newApp, newFiles] = await updated(app, files, to);
  expect(before).toContain(`${SHOP}:${from}\n`);
  expect(await render(sourceWithOverrides(newApp, newFiles), newFiles)).toBe(
    before.replaceAll(`${SHOP}:${from}\n`, `${SHOP}:${to}\n`),
  );
}

describe.skipIf(lacks('helm'))('helm template differs in the image alone', () => {
  const chart = (image) => ({
    'app/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
    'app/values.yaml': `defaults: &defaults\n  registry: registry.example.com\n  repository: acme/shop\n  tag: v0\nworker: *defaults\nimage:${image}\n`,
    // All other values are rendered with their types, so that any change to one shows.
    'app/templates/pod.yaml': `kind: Pod
rest: {{ omit .Values "image" | toJson }}
{{- with .Values.image }}
image: {{ .registry }}/{{ .repository }}:{{ .tag }}{{ with .digest }}@{{ . }}{{ end }}
{{- end }}
`,
  });
  const PLAIN = chart('\n  registry: registry.example.com\n  repository: acme/shop\n  tag: v1');
  const annotations = { 'app.helm.image-name': 'image.repository' };
  const parameters = [
    { name: 'replicas', value: '3' },
    { name: 'zip', value: '1234', forceString: true },
    { name: 'hosts', value: 'a,b' },
  ];

  test.each(['1.10', '7654321', '0123', '12e3456', '1_000', '0x1F', 'on', '2026-10-03', `main@${D1}`])(
    'with the tag %s in a values file',
    (tag) =>
      expectOnlyImageChanges(
        helmTemplate,
        inGit('helmvalues', { type: 'Helm', annotations }),
        PLAIN,
        'v1',
        tag,
      ),
  );

  test.each([
    ['an alias', ' *defaults', 'v0', 'v2'],
    ['a merge key', '\n  <<: *defaults', 'v0', 'v2'],
    ['a stale digest', `\n  <<: *defaults\n  digest: ${D1}`, `v0@${D1}`, 'v2'],
    ['a digest that moves', `\n  <<: *defaults\n  digest: ${D1}`, `v0@${D1}`, `v0@${D2}`],
  ])('with %s, in a values file and from an override file', async (_, image, from, to) => {
    for (const target of ['helmvalues', undefined]) {
      await expectOnlyImageChanges(
        helmTemplate,
        inGit(target, { type: 'Helm', annotations }),
        chart(image),
        from,
        to,
      );
    }
  });

  test.each([
    ['a new override file', {}],
    [
      'a shared override file',
      { 'app/.argocd-source.yaml': 'helm:\n  parameters:\n  - {name: region, value: eu}\n' },
    ],
    [
      'an old override file',
      { 'app/.argocd-source-shop.yaml': 'helm:\n  parameters:\n  - {name: image.tag, value: v1}\n' },
    ],
  ])('with parameters, and %s', (_, files) => {
    const app = inGit(undefined, { source: { helm: { parameters } }, annotations });
    return expectOnlyImageChanges(helmTemplate, app, { ...PLAIN, ...files }, 'v1', '7654321');
  });

  test.each([
    { parameters: [...parameters, { name: 'image.tag', value: 'v1' }] },
    { values: 'replicas: 3\nimage:\n  tag: v1\n' },
    { valuesObject: { replicas: 3, image: { tag: 'v1' } } },
  ])('on the Application and in its manifest, with %j', async (helm) => {
    for (const app of [
      application({ source: { helm } }),
      inGit('application:/shop.yaml', { source: { helm } }),
    ]) {
      await expectOnlyImageChanges(helmTemplate, app, chart(' *defaults'), 'v1', '7654321');
    }
  });
});

describe.skipIf(lacks('kustomize'))('kustomize build differs in the image alone', () => {
  const overlay = (image, images = '') => ({
    'app/kustomization.yaml': `namePrefix: prod-\nresources:\n- pod.yaml\n${images}`,
    'app/pod.yaml': stringify({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'shop' },
      spec: {
        containers: [image, `${SHOP}-admin:v1`, 'registry:5000/proxy:3'].map((name, n) => ({
          name: `c${n}`,
          image: name,
        })),
      },
    }),
  });
  const source = { kustomize: { images: ['registry:5000/proxy:4'] } };

  describe.each([
    ['no entry', overlay(`${SHOP}:v1`), 'v1', '1.10'],
    [
      'an entry with newName',
      overlay('shop', `images:\n- name: shop\n  newName: ${SHOP}\n  newTag: v1\n`),
      'v1',
      '42',
    ],
    [
      'a stale digest',
      overlay(SHOP, `images:\n- name: ${SHOP}\n  newTag: v1\n  digest: ${D1}\n`),
      `v1@${D1}`,
      'v2',
    ],
    ['a new digest', overlay(`${SHOP}:main`), 'main', `main@${D2}`],
  ])('with %s', (_, files, from, to) => {
    test.each(['kustomization', undefined])('and the target %s', (target) =>
      expectOnlyImageChanges(kustomizeBuild, inGit(target, { source }), files, from, to),
    );
  });

  test('on the Application', () => {
    const app = application({ source, annotations: { 'app.kustomize.image-name': 'shop' } });
    return expectOnlyImageChanges(
      kustomizeBuild,
      app,
      overlay('shop', `images:\n- {name: shop, newName: ${SHOP}, newTag: v1}\n`),
      'v1',
      'v2',
    );
  });
});
