import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { unpackChart } from '../../lib/adapters/charts/archive.ts';
import { ChartReview } from '../../lib/core/artifacts/chart/review/review.ts';
import { it as itOnArgoCd } from '../support/argocd.ts';
import { SOURCES } from '../support/argocd-sources.ts';
import { chartArchive } from '../support/chart-archive.ts';
import { helm, startChartIndex } from '../support/chart-repository.ts';
import { tempFolder } from '../support/processes.ts';
import { lacks } from '../support/tools.ts';

const manifest = (more = {}) => stringify({ apiVersion: 'v2', name: 'app', version: '1.0.0', ...more });

/** A chart that renders one ConfigMap, with the template under its `data`. */
const chart = (values: object, template: string, files = {}) => ({
  'Chart.yaml': manifest(),
  'values.yaml': stringify(values),
  'templates/map.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "{{ .Chart.Name }}"}\ndata:\n  all: |\n    ${template}\n`,
  ...files,
});
const withSchema = (files, schema) => ({ ...files, 'values.schema.json': JSON.stringify(schema) });
const withSubchart = (files, inner, dependency = {}) => ({
  ...files,
  'Chart.yaml': manifest({ dependencies: [{ name: 'db', version: '1.0.0', ...dependency }] }),
  ...Object.fromEntries(
    Object.entries({ ...inner, 'Chart.yaml': manifest({ name: 'db' }) }).map(([path, text]) => [
      `charts/db/${path}`,
      text,
    ]),
  ),
});

function reviewOf(versions: Record<string, any>, helmBlock: object, unreadable = {}) {
  const source = { repoURL: 'https://charts.example.com', chart: 'app', helm: helmBlock };
  const reader = {
    fromChart: async ({ version }, { from }) =>
      unreadable[version] ?? from(await unpackChart(await chartArchive(versions[version]))),
  };
  return new ChartReview(
    { app: { spec: { source } }, chart: { url: source.repoURL, name: 'app' } },
    { reader, clusterVersion: async () => 'v1.29.4-eks-1' },
  );
}

/** What Helm renders, or `refused`. */
function rendered(files: Record<string, string>, values: object) {
  const folder = tempFolder('chart');
  for (const [path, text] of Object.entries({ ...files, 'set.yaml': stringify(values) })) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return helm(
    folder,
    'template',
    folder,
    '--values',
    join(folder, 'set.yaml'),
    '--kube-version',
    '1.29.4',
  ).catch(() => 'refused');
}

const M = 'marker';
const port = chart({ web: { port: 'a', host: 'b' } }, '{{ .Values.web.port }} {{ .Values.web.host }}');
const setPort = { web: { port: M } };
const free = chart({ labels: {} }, '{{ toJson .Values.labels }}');
const db = chart({ size: 'a', global: { zone: 'a' } }, '{{ .Values.size }} {{ .Values.global.zone }}');
const string = { type: 'string' };
const portIs = (rule, more = {}) =>
  withSchema(port, { properties: { web: { properties: { port: rule } } }, ...more });

const CASES: [string, object, object, object, RegExp?][] = [
  ['nothing changes', port, port, setPort],
  [
    'a renamed value',
    port,
    chart({ web: { listen: 'a' } }, '{{ .Values.web.listen }}'),
    setPort,
    /value web\.port$/,
  ],
  [
    'a removed value that the chart refuses',
    port,
    chart({ web: {} }, '{{- if .Values.web.port -}}{{ fail "gone" }}{{ end }}'),
    setPort,
    /value web\.port$/,
  ],
  [
    'a value that became a map',
    port,
    chart({ web: { port: { number: 'a' } } }, '{{ .Values.web.port.number }}'),
    setPort,
    /takes web\.port as a map/,
  ],
  [
    'a value that may be either',
    port,
    chart(
      { web: { port: { number: 'a' } } },
      '{{ if kindIs "string" .Values.web.port }}{{ .Values.web.port }}{{ else }}{{ .Values.web.port.number }}{{ end }}',
    ),
    setPort,
  ],
  ['a removed map', port, chart({}, 'none'), setPort, /value web\.port$/],
  [
    'a removed value that is only in a comment',
    port,
    chart({}, '{{/* .Values.web.port */}}'),
    setPort,
    /web\.port/,
  ],
  [
    'a removed value under a map that is only tested',
    port,
    chart({ web: { host: 'b' } }, '{{ if .Values.web }}on{{ end }}'),
    setPort,
    /web\.port/,
  ],
  [
    'a removed value under "with"',
    port,
    chart({ web: { host: 'b' } }, '{{ with .Values.web }}{{ .host }}{{ end }}'),
    setPort,
    /web\.port/,
  ],
  [
    'a removed value under a variable',
    port,
    chart({ web: { host: 'b' } }, '{{ $web := .Values.web }}{{ $web.host }}'),
    setPort,
    /web\.port/,
  ],
  [
    'a value that only the template still reads',
    port,
    chart({ web: {} }, '{{ .Values.web.port | default "a" }}'),
    setPort,
  ],
  [
    'the same under "with"',
    port,
    chart({ web: { host: 'b' } }, '{{ with .Values.web }}{{ .host }}{{ .port }}{{ end }}'),
    setPort,
  ],
  ['the same in brackets', port, chart({}, '{{ ((.Values.web).port) }}'), setPort],
  ['the same by "index"', port, chart({}, '{{ index .Values "web" "port" }}'), setPort],
  [
    'another key by "index"',
    port,
    chart({ web: { host: 'b' } }, '{{ index .Values "web" "host" }}'),
    setPort,
    /web\.port/,
  ],
  ['the same by "dig"', port, chart({}, '{{ dig "web" "port" "a" .Values.AsMap }}'), setPort],
  [
    'the same in a value that is a template',
    port,
    chart({ text: '{{ .Values.web.port }}' }, '{{ tpl .Values.text . }}'),
    setPort,
  ],
  ['a map that became free-form', port, chart({ web: {} }, '{{ toJson .Values.web }}'), setPort],
  [
    'the same under "with"',
    port,
    chart(
      { web: { host: 'b' }, other: { host: 'c' } },
      '{{ with .Values.other }}{{ .host }}{{ end }}{{ with .Values.web }}{{ toJson . }}{{ end }}',
    ),
    setPort,
  ],
  [
    'the same through a helper',
    port,
    chart({ web: { host: 'b' } }, '{{ include "all" .Values.web }}', {
      'templates/_h.tpl': '{{ define "all" }}{{ toJson . }}{{ end }}',
    }),
    setPort,
  ],
  ['a key of a free-form map', free, free, { labels: { 'a.example.com/b': M } }],
  [
    'a free-form map that is renamed',
    free,
    chart({ podLabels: {} }, '{{ toJson .Values.podLabels }}'),
    { labels: { team: M } },
    /value labels$/,
  ],
  [
    'a key that only templates ever used',
    chart({}, '{{ .Values.extra }}'),
    chart({}, '{{ .Values.extra }}'),
    { extra: M },
  ],
  ['a list', chart({ args: [] }, '{{ .Values.args }}'), chart({}, 'none'), { args: [M] }, /value args$/],
  ["a subchart's value", withSubchart(port, db), withSubchart(port, db), { db: { size: M } }],
  ['a subchart that is gone', withSubchart(port, db), port, { db: { size: M } }, /db\.size/],
  [
    'a subchart under a new alias',
    withSubchart(port, db),
    withSubchart(port, db, { alias: 'store' }),
    { db: { size: M } },
    /db\.size/,
  ],
  [
    'a global value that a subchart reads',
    withSubchart(port, db),
    withSubchart(port, db, { alias: 'store' }),
    { global: { zone: M } },
  ],
  [
    'a global value that nothing reads any more',
    withSubchart(port, db),
    port,
    { global: { zone: M } },
    /global\.zone/,
  ],
  [
    'a schema that holds',
    port,
    portIs(string, { $schema: 'http://json-schema.org/draft-07/schema#' }),
    setPort,
  ],
  ['a schema of another type', port, portIs({ type: 'integer' }), setPort, /web\.port must be integer/],
  ['a pattern in Go', port, portIs({ pattern: '(?i)^MARK' }), setPort],
  ['a pattern that fails', port, portIs({ pattern: '^a$' }), setPort, /must match pattern/],
  [
    'a reference within the schema',
    port,
    portIs(
      { $ref: '#/$defs/p' },
      { $schema: 'https://json-schema.org/draft/2020-12/schema', $defs: { p: { enum: ['a'] } } },
    ),
    setPort,
    /allowed values: \["a"\]/,
  ],
  [
    'a closed schema',
    chart({}, '{{ .Values.extra }}'),
    withSchema(chart({}, '{{ .Values.extra }}'), { additionalProperties: false }),
    { extra: M },
    /does not allow extra/,
  ],
  ['a new required value', port, withSchema(port, { required: ['token'] }), setPort, /requires token/],
  [
    'a null that takes a required default away',
    port,
    withSchema(port, { properties: { web: { required: ['host'] } } }),
    { web: { port: M, host: null } },
    /requires web\.host/,
  ],
  [
    "a subchart's schema",
    withSubchart(port, db),
    withSubchart(port, withSchema(db, { properties: { size: { maxLength: 2 } } })),
    { db: { size: M } },
    /db\.size must NOT/,
  ],
  [
    'the schema of a subchart that is off',
    port,
    withSubchart(port, withSchema(db, { required: ['token'] }), { condition: 'db.enabled' }),
    { ...setPort, db: { enabled: false } },
  ],
  [
    'a kubeVersion that is met',
    port,
    { ...port, 'Chart.yaml': manifest({ kubeVersion: '>=1.25.0-0' }) },
    setPort,
  ],
  [
    'one that is not',
    port,
    { ...port, 'Chart.yaml': manifest({ kubeVersion: '>= 1.30.0-0' }) },
    setPort,
    /Kubernetes >= 1\.30\.0-0, and the destination has 1\.29\.4/,
  ],
];

it.skipIf(lacks('helm')).for(CASES)(
  'the check agrees with helm template on %s',
  async ([_name, old, next, values, finding]) => {
    const [before, after] = await Promise.all([old, next].map((files) => rendered(files as any, values)));
    expect([before.includes(M), after.includes(M)]).toEqual([true, !finding]);
    const review = await reviewOf({ 1: old, 2: next }, { values: stringify(values) }).findings('1', '2');
    expect(review).toEqual({ findings: finding ? [expect.stringMatching(finding)] : [], notes: [] });
  },
);

it('parameters are typed as --set types them, and a remote schema is not fetched', async () => {
  const findings = async (rule, parameter, more = {}) =>
    (
      await reviewOf(
        { 1: port, 2: portIs(rule) },
        { parameters: [{ name: 'web.port', value: '80', ...parameter }], ...more },
      ).findings('1', '2')
    ).findings.length;
  expect(await findings({ type: 'integer' }, {})).toBe(0);
  expect(await findings({ type: 'integer' }, { forceString: true })).toBe(1);
  expect(await findings(string, {}, { skipSchemaValidation: true })).toBe(0);
  expect(await findings({ $ref: 'https://schemas.example.com/port.json#/a' }, {})).toBe(0);
});

it('an outage holds the update only where it could hide a value, and what is gone is a note', async () => {
  const check = (valuesObject, unread) =>
    reviewOf({ 1: port, 2: port }, { valuesObject }, { 1: unread }).findings('1', '2');
  const outage = { unread: 'It answered 503.', isPassing: true };
  await expect(check(setPort, outage)).rejects.toMatchObject({ reason: 'chart-unchecked', retryable: true });
  expect((await check({}, outage)).findings).toEqual([]);
  const refusing = (version, status) =>
    reviewOf(
      { 1: port, 2: port },
      { valuesObject: setPort },
      { [version]: { unread: 'No.', status } },
    ).findings('1', '2');
  for (const [version, status] of [
    [1, 403],
    [2, 403],
    [2, 404],
  ])
    await expect(refusing(version, status)).rejects.toMatchObject({ reason: 'chart-unchecked' });
  expect((await check(setPort, { unread: 'It is gone.', status: 404 })).notes).toEqual([
    'It was not checked in full. It is gone.',
  ]);
});

it('the notes cover every version in between', async () => {
  const version = (appVersion, changes, more = {}) => ({
    'Chart.yaml': manifest({ appVersion, annotations: { 'artifacthub.io/changes': changes }, ...more }),
    'values.yaml': stringify({ image: { repository: 'nginx', tag: appVersion } }),
  });
  const versions = {
    '1.0.0': version('1.10', '- Old'),
    '1.1.0': version('1.11', '- Add a probe'),
    '2.0.0': version('2.0', '- kind: removed\n  description: The port', { deprecated: true }),
  };
  expect(await reviewOf(versions, {}).notes('1.0.0', '2.0.0', [...Object.keys(versions), '3.0.0'])).toEqual([
    'This version is deprecated.',
    'The appVersion goes from 1.10 to 2.0.',
    'The default image at image goes from nginx:1.10 to nginx:2.0.',
    '2.0.0: removed: The port',
    '1.1.0: Add a probe',
  ]);
});

const { TAGWIRE_TEST_CHARTS: publicCharts = '' } = process.env;
it.skipIf(!publicCharts)(
  'a public chart compared with itself, with all its values set, has no finding',
  async () => {
    const names = readdirSync(publicCharts).filter((name) => name.endsWith('.yaml'));
    expect(names.length).toBeGreaterThan(0);
    for (const name of names) {
      const values = readFileSync(join(publicCharts, name), 'utf8');
      const files = { 'Chart.yaml': manifest(), 'values.yaml': values };
      expect([name, await reviewOf({ 1: files, 2: files }, { values }).findings('1', '2')]).toEqual([
        name,
        { findings: [], notes: [] },
      ]);
    }
  },
);

describe.concurrent('on the running Argo CD', () => {
  /** 1.0.0 and 1.1.0 read `owner`, and 2.0.0 reads `team`. Each runs the image of its own version. */
  async function publishCharts(argo) {
    const served = await startChartIndex();
    for (const [version, key] of [
      ['1.0.0', 'owner'],
      ['1.1.0', 'owner'],
      ['2.0.0', 'team'],
    ]) {
      const { files } = SOURCES.helm(argo.image('shop'), version, {});
      await served.publish(
        chart({ ...parse(files['values.yaml']), [key]: '' }, `{{ .Values.${key} }}`, {
          'templates/app.yaml': files['templates/app.yaml'],
        }),
        version,
      );
    }
    const tagwire = argo.tagwire({
      registries: [argo.registry.entry, { prefix: new URL(served.repoURL).host, api_url: served.repoURL }],
    });
    return { repoURL: served.repoURL, tagwire };
  }
  const settings = { 'image-list': undefined, 'chart-list': 'app' };

  itOnArgoCd(
    'a version that drops a value is passed over, until the values are mended or a person approves',
    async ({ argo }) => {
      const { repoURL, tagwire } = await publishCharts(argo);
      const source = { repoURL, chart: 'app', targetRevision: '1.0.0' };
      const fromGit = [
        { ...source, helm: { valueFiles: ['$values/set.yaml'] } },
        { repoURL: argo.repository.url, targetRevision: 'main', ref: 'values' },
      ];
      const mended = await argo.deploy('mended', {
        settings,
        files: { 'set.yaml': 'owner: secret-name\n' },
        spec: { sources: fromGit },
      });
      const approved = await argo.deploy('approved', {
        settings,
        spec: { source: { ...source, helm: { parameters: [{ name: 'owner', value: 'ada' }] } } },
      });
      const findings = ['it no longer has or reads the value owner'];
      expect(
        (await tagwire.json('outdated', '--check')).results.filter(({ kind }) => kind === 'chart'),
      ).toMatchObject([1, 2].map(() => ({ latest: '2.0.0', findings, safe: '1.1.0' })));

      await tagwire.json('sweep');
      await Promise.all([mended, approved].map((app) => app.deploys('shop:1.1.0')));
      const waiting = {
        outcome: 'skipped',
        reason: 'breaks-values',
        to: '2.0.0',
        message: expect.stringContaining(findings[0]),
      };
      expect((await tagwire.json('sweep')).results).toMatchObject([waiting, waiting]);
      expect(await tagwire.json('changes', mended.name)).toMatchObject({
        from: '1.1.0',
        to: '2.0.0',
        findings,
        notes: [expect.stringContaining('default image')],
      });
      expect((await tagwire.run('export')).stdout).not.toContain('secret-name');

      await argo.repository.commit({ 'set.yaml': 'team: secret-name\n' });
      await tagwire.json('approve', approved.name, '2.0.0');
      await tagwire.json('sweep');
      await Promise.all([mended, approved].map((app) => app.deploys('shop:2.0.0')));
    },
  );

  itOnArgoCd('a dependency is proposed with its findings, and not merged', async ({ argo }) => {
    const { repoURL, tagwire } = await publishCharts(argo);
    const dependencies = [{ name: 'app', alias: 'web', version: '1.0.0', repository: repoURL }];
    const files = {
      'parent/Chart.yaml': manifest({ name: 'parent', dependencies }),
      'parent/values.yaml': 'web: {owner: ada}\n',
      'parent/templates/app.yaml': '',
    };
    const app = await argo.create('parent', {
      kind: 'helm',
      files,
      settings: { ...settings, 'write-back-method': 'git', 'pull-request': 'gitea', 'auto-merge': 'always' },
    });
    await app.until(({ status }) => status.sourceType ?? status.conditions);
    await tagwire.json('sweep');
    expect((await tagwire.json('sweep')).results).toMatchObject([
      { to: '2.0.0', reason: 'needs-review', message: expect.stringContaining('has findings') },
    ]);
    expect(await argo.repository.api('GET', '/pulls?state=open')).toMatchObject([
      { body: expect.stringContaining('Finding: it no longer has or reads the value owner.') },
    ]);
  });
});
