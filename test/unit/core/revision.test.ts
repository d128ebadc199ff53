import { expect, test } from 'vitest';
import { checkoutsOf } from '../../../lib/core/artifacts/revision/checkouts.ts';
import { readTrees, sharedTrees } from '../../../lib/core/artifacts/revision/trees.ts';
import { DOCKER_NAMING } from '../../../lib/core/model/image.ts';
import { track } from '../../../lib/core/watches/locate.ts';
import { readSettings } from '../../../lib/core/watches/settings.ts';
import { subjectOf } from '../../../lib/core/watches/subject.ts';
import { fingerprint } from '../../../lib/core/model/collections.ts';

const repoURL = 'https://git.example.com/deploy.git';
const REPOSITORY = {
  'chart/Chart.yaml': 'dependencies: [{name: common, repository: "file://../common"}]',
  'chart/values.yaml': '',
  'chart/templates/app.yaml': '',
  'chart/README.md': '',
  'chart/staging.yaml': '',
  'chart/production.yaml': '',
  'chart/.argocd-source-staging.yaml': '',
  'common/Chart.yaml': '',
  'common/templates/_helpers.tpl': '',
  'files/Chart.yaml': '',
  'files/templates/map.yaml': '{{ .Files.Get "config.yaml" }}',
  'files/config.yaml': '',
  'files/values-staging.yaml': '',
  'base/kustomization.yaml': 'resources: [app.yaml]\nconfigMapGenerator: [{files: [a=../conf/a.ini]}]',
  'base/app.yaml': '',
  'conf/a.ini': '',
  'conf/b.ini': '',
  'envs/staging/kustomization.yaml': 'resources: [../../base]',
  'envs/production/kustomization.yaml':
    'resources: [../../base, https://example.com/x]\npatches: [{path: patches/size.yaml}]',
  'envs/production/patches/size.yaml': '',
  'plain/app.yaml': '',
  'plain/old/app.yaml': '',
};

function filesOf(all: Record<string, string>) {
  const under = (path: string) => Object.keys(all).filter((name) => `${name}/`.startsWith(`${path}/`));
  return {
    read: async (path) => all[path],
    idOf: async (path) =>
      under(path).length > 0 ? fingerprint(under(path).map((name) => [name, all[name]])) : undefined,
    async list(folder) {
      const steps = under(folder)
        .filter((name) => name !== folder)
        .map((name) => name.slice(folder.length + 1).split('/'));
      const entries = new Map(
        steps.map(([name, deeper]) => [name, { name, kind: deeper ? 'directory' : 'file' }]),
      );
      return entries.size > 0 ? [...entries.values()] : undefined;
    },
  };
}

const treesOf = (name: string, spec: object) =>
  readTrees(filesOf(REPOSITORY), checkoutsOf({ metadata: { name }, spec })[0].layout);
const helm = (file: string, path = 'chart') => ({ source: { repoURL, path, helm: { valueFiles: [file] } } });
const CHART = [
  'chart/Chart.yaml',
  'chart/templates',
  'chart/values.yaml',
  'common/Chart.yaml',
  'common/templates',
];
const BASE = ['base/app.yaml', 'base/kustomization.yaml', 'conf/a.ini'];

test.for([
  ['a chart', helm('production.yaml'), [...CHART, 'chart/production.yaml']],
  ['a chart with values elsewhere', helm('/conf/b.ini'), [...CHART, 'conf/b.ini']],
  ['a chart with a pattern of values files', helm('../conf/*.ini'), [...CHART, 'conf']],
  [
    'a chart that reads files',
    helm('missing.yaml', 'files'),
    ['files/Chart.yaml', 'files/config.yaml', 'files/templates'],
  ],
  [
    'an overlay',
    { source: { repoURL, path: 'envs/production' } },
    [...BASE, 'envs/production/kustomization.yaml', 'envs/production/patches/size.yaml'],
  ],
  ['a folder', { source: { repoURL, path: './plain/' } }, ['plain/app.yaml']],
  [
    'a folder with all beneath it',
    { source: { repoURL, path: 'plain', directory: { recurse: true } } },
    ['plain/app.yaml', 'plain/old'],
  ],
  [
    'values for a packaged chart',
    {
      sources: [
        { repoURL: 'https://charts.example.com', chart: 'a', helm: { valueFiles: ['$v/conf/b.ini'] } },
        { repoURL, ref: 'v' },
      ],
    },
    ['conf/b.ini'],
  ],
])('what %s reads', async ([_name, spec, paths]) => {
  expect(Object.keys(await treesOf('production', spec))).toEqual((paths as string[]).toSorted());
});

test('two stages share what both read, and neither their own values nor their override files', async () => {
  const shared = async (own, other) =>
    Object.keys(sharedTrees(await treesOf('production', own), await treesOf('staging', other)));
  expect(await shared(helm('production.yaml'), helm('staging.yaml'))).toEqual(CHART);
  expect(
    await shared(
      ...(['production', 'staging'].map((name) => ({ source: { repoURL, path: `envs/${name}` } })) as [
        object,
        object,
      ]),
    ),
  ).toEqual(BASE);
});

const git = { 'write-back-method': 'git' };
const split = {
  sources: [
    { repoURL, path: 'chart', helm: { valueFiles: ['$v/a.yaml'] } },
    { repoURL, ref: 'v' },
  ],
};

test.for([
  [{}, helm('production.yaml'), undefined],
  [{ ...git, 'write-back-target': 'application:/apps/shop.yaml' }, helm('production.yaml'), undefined],
  [
    {
      ...git,
      'app.write-back-target': 'yaml:/stages/a.yaml#tag',
      'revision.write-back-target': 'yaml:/stages/a.yaml#commit',
    },
    helm('production.yaml'),
    undefined,
  ],
  [git, helm('production.yaml'), /app is written to a file of the source .* "application:PATH"/],
  [
    { 'app.write-back-method': 'git', 'app.write-back-target': 'helmvalues:production.yaml' },
    helm('production.yaml'),
    /app is written to a file/,
  ],
  [
    { ...git, 'write-back-target': 'yaml:production.yaml#tag' },
    helm('production.yaml'),
    /app is written to a file/,
  ],
  [
    { 'app.write-back-method': 'git', 'app.write-back-target': 'application:/apps/shop.yaml' },
    helm('production.yaml'),
    /cannot go in one patch or commit/,
  ],
  [{}, split, /needs them at one commit.* a single source/],
  [{}, { source: { repoURL: 'https://charts.example.com', chart: 'a' } }, /needs a source in git/],
  [{ 'revision.update-strategy': 'semver' }, helm('production.yaml'), /means nothing for a revision/],
  [{ 'promote-revision': 'main' }, helm('production.yaml'), /tagwire\/promote-revision: /],
  [{ 'app.promote-revision': 'true' }, helm('production.yaml'), /is for the whole Application/],
])('promote-revision with %j', ([settings, spec, refusal]) => {
  const all = {
    'image-list': 'app=shop',
    'promote-revision': 'True',
    'promote-from': 'staging',
    ...(settings as object),
  };
  const metadata = {
    name: 'shop',
    namespace: 'argocd',
    annotations: Object.fromEntries(Object.entries(all).map(([key, value]) => [`tagwire/${key}`, value])),
  };
  const locating = () => {
    const { images, fault } = readSettings(metadata, { updaters: [], legacy: false, naming: DOCKER_NAMING });
    const { watch, fault: own = fault } =
      images.find((one) => one.fault) ?? images.find(({ alias }) => alias === 'revision') ?? {};
    if (own) throw own;
    return subjectOf(
      track({ metadata, spec }, watch, { argocdNamespace: 'argocd', naming: DOCKER_NAMING }),
      {},
    );
  };
  if (refusal) expect(locating).toThrow(refusal as RegExp);
  else expect(locating().subject.watch).toMatchObject({ kind: 'revision', release: { order: 0 } });
});
