import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { helm } from '../support/chart-repository.ts';
import { addedParameters, application, memoryReader, patchWithSource, SHOP } from '../support/edits.ts';
import { tempFolder } from '../support/processes.ts';
import { lacks } from '../support/tools.ts';

/** A chart whose tag is empty makes one of its appVersion. Helm itself tells what the written value gives. */

const TAG = '.Values.image.tag';
const EITHER = `${TAG} | default .Chart.AppVersion`;
const FLAVOURED = '(printf "%s-%s" .Chart.AppVersion .Values.flavour)';

function chartWith(tag: string, helpers = '') {
  const folder = tempFolder('chart');
  const files = {
    'Chart.yaml': stringify({ apiVersion: 'v2', name: 'app', version: '1.0.0', appVersion: '1.0.0' }),
    'values.yaml': stringify({ image: { repository: SHOP, tag: '' }, flavour: 'slim', slim: true }),
    'templates/_helpers.tpl': helpers,
    'templates/app.yaml': `kind: Pod\nversion: "{{ ${EITHER} }}"\nimage: "{{ .Values.image.repository }}:${tag}"\n`,
  };
  mkdirSync(join(folder, 'templates'));
  for (const [path, text] of Object.entries(files)) writeFileSync(join(folder, path), text);
  const rendered = async (...args: string[]) =>
    /image: "(.*)"/.exec(await helm(tempFolder('helm'), 'template', folder, ...args))![1];
  async function update(annotations = {}) {
    const running = await rendered();
    const wanted = running.replace('1.0.0', '1.1.0');
    const reader = memoryReader(
      Object.fromEntries(Object.entries(files).map(([path, text]) => [`app/${path}`, text])),
    );
    const app = application({ type: 'Helm', live: [running], annotations });
    const { patch } = await patchWithSource(app, reader, wanted.split(':')[1]);
    expect(await rendered(`--set-string=image.tag=${addedParameters(patch)['image.tag']}`)).toBe(wanted);
  }
  return { update };
}

it.each([
  [
    { image: { repository: SHOP, release: '1.0.0' } },
    /image\.release has the running tag\. Set tagwire\/app\.helm\.image-tag/,
  ],
  [{ version: '1.0.0' }, /version has the running tag/],
  [
    { image: { repository: SHOP, tag: '1.0.0', digest: `sha256:${'a'.repeat(64)}`, useDigest: true } },
    /pin-digest/,
  ],
])('refuses the values %j', async (values, refusal) => {
  const reader = memoryReader({ 'app/Chart.yaml': 'name: app\n', 'app/values.yaml': stringify(values) });
  await expect(
    patchWithSource(application({ type: 'Helm', live: [`${SHOP}:1.0.0`] }), reader, '1.1.0'),
  ).rejects.toThrow(refusal);
});

describe.skipIf(lacks('helm'))('Helm renders the tag that is reported', () => {
  it.each([
    [`{{ default ${FLAVOURED} ${TAG} }}`],
    [`{{ ${TAG} | default (print .Chart.AppVersion "-slim") }}`],
    [`{{ if ${TAG} }}{{ ${TAG} }}{{ else }}{{ .Chart.AppVersion }}-{{ .Values.flavour }}{{ end }}`],
    [`{{ with ${TAG} }}{{ . }}{{ else }}{{ $.Chart.AppVersion }}{{ end }}-slim`],
    [`{{ ${EITHER} }}{{ if not ${TAG} }}-slim{{ end }}`],
    [`{{ ${EITHER} }}-{{ .Values.flavour }}`],
    [`{{ ${EITHER} }}{{ if .Values.slim }}-slim{{ end }}`],
    [`{{ printf "v%s-%s" (${EITHER}) .Values.flavour }}`],
    [`{{ default (printf "v%s" .Chart.AppVersion) ${TAG} }}{{ ternary "-slim" "" .Values.slim }}`],
    [`{{ default ${FLAVOURED} ${TAG} }}-arm64`],
    [`{{ $tag := ${EITHER} }}{{ $tag }}-slim`],
    ['{{ include "tag" . }}-slim', `{{- define "tag" -}}\n{{ ${EITHER} }}\n{{- end }}`],
    ['{{ include "tag" . }}', `{{- define "tag" -}}\n{{ coalesce ${TAG} ${FLAVOURED} }}\n{{- end }}`],
    [
      '{{ include "tag" (dict "image" .Values.image "Chart" .Chart) }}',
      '{{- define "tag" -}}\n{{ .image.tag | default .Chart.AppVersion }}-slim\n{{- end }}',
    ],
  ] as [string, string?][])('for %s', (tag, helpers) => chartWith(tag, helpers).update());

  it('or the write is refused, until an annotation says that nothing is added', async () => {
    const chart = chartWith(`{{ default ${FLAVOURED} ${TAG} }}{{ .Values.extra }}`);
    await expect(chart.update()).rejects.toThrow('tagwire/app.helm.image-tag to "image.tag"');
    await chart.update({ 'app.helm.image-tag': 'image.tag' });
  });
});
