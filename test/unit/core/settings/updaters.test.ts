import { describe, expect, test } from 'vitest';
import { HOUR } from '../../../../lib/core/model/duration.ts';
import { DOCKER_NAMING } from '../../../../lib/core/model/image.ts';
import { readSettings, watchedRepositories } from '../../../../lib/core/watches/settings.ts';
import { nextUpdaterStatus } from '../../../../lib/core/settings/updater-status.ts';
import { prefixed, SHOP } from '../../../support/edits.ts';

const ref = (more = {}, image = {}) => ({
  namePattern: '*',
  images: [{ alias: 'app', imageName: SHOP, ...image }],
  ...more,
});
const updater = (spec, metadata = {}) => ({
  metadata: { namespace: 'argocd', name: 'main', generation: 3, ...metadata },
  spec: { applicationRefs: [ref()], ...spec },
});
const shop = (annotations = {}) => ({
  namespace: 'argocd',
  name: 'shop',
  labels: { team: 'a', env: 'dev' },
  annotations: prefixed(annotations),
});
const options = (updaters, legacy = true) => ({ updaters, legacy, naming: DOCKER_NAMING });
const settings = (updaters, annotations?): any => readSettings(shop(annotations), options(updaters));
const watch = (spec, annotations?) => settings([updater(spec)], annotations).images[0].watch;

describe('a resource selects', () => {
  const expression = (key, operator, values?) => ({
    labelSelectors: { matchExpressions: [{ key, operator, values }] },
  });

  test.each([
    [{ namePattern: 'sh?p*' }, true],
    [{ namePattern: '[a-r]*' }, false],
    [{ namePattern: 'sho' }, false],
    [{ labelSelectors: { matchLabels: { team: 'a', env: 'prod' } } }, false],
    [expression('env', 'In', ['dev']), true],
    [expression('env', 'NotIn', ['dev']), false],
    [expression('team', 'Exists'), true],
    [expression('team', 'DoesNotExist'), false],
  ])('by %j: %s', (selecting, selects) => {
    const updaters = [updater({ applicationRefs: [ref(selecting)] })];
    expect(settings(updaters)?.updaters).toEqual(selects ? ['argocd/main'] : undefined);
    expect(watchedRepositories(shop(), options(updaters))).toEqual(selects ? [SHOP] : []);
  });

  test('nothing in another namespace, while it is deleted, or with legacy off', () => {
    expect(
      settings([updater({}, { namespace: 'team-a' }), updater({}, { deletionTimestamp: 'now' })]),
    ).toBeUndefined();
    expect(readSettings(shop(), options([updater({})], false))).toBeUndefined();
  });

  test('by its most specific reference, in any order', () => {
    const rising = [
      { namePattern: '*' },
      { namePattern: 'sho*' },
      { namePattern: '?*', labelSelectors: { matchLabels: { team: 'a' } } },
      { namePattern: '*?', labelSelectors: { matchLabels: { team: 'a', env: 'dev' } } },
      { namePattern: 'shop' },
    ].map((selecting, rank) => ref(selecting, { alias: `rank${rank}` }));
    for (const count of [2, 3, 4, 5]) {
      for (const applicationRefs of [rising.slice(0, count), rising.slice(0, count).toReversed()]) {
        expect(watch({ applicationRefs }).alias).toBe(`rank${count - 1}`);
      }
    }
  });

  test('and two that select one Application fail it, and are both named', () => {
    const found = settings([updater({}), updater({}, { name: 'other' })]);
    expect(found).toMatchObject({
      updaters: ['argocd/main', 'argocd/other'],
      images: [],
      fault: { reason: 'claimed-twice' },
    });
    expect(found.fault.message).toContain('argocd/main and argocd/other');
  });
});

test('settings layer field by field, and each tells where it stands', () => {
  const spec = {
    namespace: 'argocd',
    commonUpdateSettings: {
      updateStrategy: 'name',
      forceUpdate: true,
      ignoreTags: ['a'],
      allowTags: 'regexp:^v',
      platforms: ['linux/amd64'],
    },
    writeBackConfig: {
      method: 'git:secret:argocd/login',
      gitConfig: { branch: 'main', pullRequest: { gitlab: {}, labels: ['a,b'] } },
    },
    applicationRefs: [
      ref(
        {
          commonUpdateSettings: {
            updateStrategy: 'semver',
            forceUpdate: false,
            pullSecret: 'pullsecret:a/b',
          },
          writeBackConfig: {
            gitConfig: { writeBackTarget: 'helmvalues', repository: 'https://example.com/a.git' },
          },
        },
        {
          imageName: `${SHOP}:1.x`,
          commonUpdateSettings: { ignoreTags: [], allowTags: '' },
          manifestTargets: { helm: { tag: 'a.tag' } },
        },
      ),
    ],
  };
  const [image] = settings([updater(spec)]).images;
  expect(image.watch).toMatchObject({
    selection: {
      strategy: 'semver',
      constraint: '1.x',
      ignoreTags: [],
      allowTags: undefined,
      platforms: ['linux/amd64'],
    },
    placement: { helm: { tag: 'a.tag' } },
    forceUpdate: false,
    pullSecret: 'pullsecret:a/b',
    writeBack: {
      secret: { name: 'login' },
      baseBranch: 'main',
      repository: 'https://example.com/a.git',
      target: { kind: 'helmvalues' },
      pullRequest: { forge: 'gitlab', labels: ['a,b'] },
    },
  });
  expect(image.origins['update-strategy']).toBe(
    'ImageUpdater argocd/main spec.applicationRefs[0].commonUpdateSettings.updateStrategy',
  );
});

test('a reference may opt out of the git settings above it', () => {
  const writeBackConfig = { method: 'git', gitConfig: { pullRequest: { github: {} } } };
  const applicationRefs = [ref({ writeBackConfig: { method: 'argocd' } })];
  expect(watch({ writeBackConfig, applicationRefs }).writeBack).toEqual({ method: 'argocd' });
});

test('manifestTargets set Kustomize and plugins too', () => {
  const placement = (manifestTargets) => watch({ applicationRefs: [ref({}, { manifestTargets })] }).placement;
  expect(placement({ kustomize: { name: 'nginx:1.0' } }).kustomize).toEqual({ name: 'nginx' });
  expect(placement({ plugin: { name: 'NAME', tag: 'TAG' } }).plugin).toEqual({
    name: 'NAME',
    tag: 'TAG',
    as: 'env',
  });
});

test('verification layers, and may be switched off', () => {
  const imagesVerification = { cosignKey: { secretName: 'keys', key: 'cosign.pub' } };
  const key = (image) => watch({ imagesVerification, applicationRefs: [ref({}, image)] }).rollout.cosignKey;
  expect(key({})).toBe('secret:argocd/keys#cosign.pub');
  expect(key({ imagesVerification: { enabled: true } })).toBe('secret:argocd/keys#cosign.pub');
  expect(key({ imagesVerification: { enabled: false } })).toBeUndefined();
  expect(settings([updater({ imagesVerification: {} })]).images[0].fault.message).toMatch(/has no cosignKey/);
});

test('a resource wins over annotations, but for the tagwire/ keys that it leaves open', () => {
  const spec = {
    commonUpdateSettings: { updateStrategy: 'name' },
    applicationRefs: [ref({}, { manifestTargets: { helm: { tag: 't' } } })],
  };
  const annotations = {
    'tagwire/image-list': 'web=nginx',
    'tagwire/web.pause': 'true',
    'write-back-method': 'git',
    'gone.misspelled': 'x',
    'tagwire/app.update-strategy': 'numeric',
    'tagwire/app.helm.image-spec': 'spec',
    'tagwire/app.min-age': '1s',
  };
  expect(watch(spec, annotations)).toMatchObject({
    name: SHOP,
    selection: { strategy: 'alphabetical' },
    placement: { helm: { tag: 't' } },
    writeBack: { method: 'argocd' },
    rollout: { minAgeMs: 1000, pause: false },
  });
});

describe('useAnnotations', () => {
  const spec = {
    commonUpdateSettings: { updateStrategy: 'name' },
    imagesVerification: { cosignKey: { secretName: 'keys', key: 'pub' } },
    applicationRefs: [ref({ useAnnotations: true })],
  };

  test('takes everything but verification from the annotations', () => {
    expect(
      watch(spec, {
        'image-list': 'web=nginx',
        'write-back-method': 'git',
        'tagwire/cosign-key': 'secret:a/b#c',
      }),
    ).toMatchObject({
      alias: 'web',
      selection: { strategy: 'semver' },
      writeBack: { method: 'git' },
      rollout: { cosignKey: 'secret:argocd/keys#pub' },
    });
  });

  test('claims no Application that has none', () => {
    expect(settings([updater(spec)])).toBeUndefined();
    expect(settings([updater(spec), updater({}, { name: 'other' })]).updaters).toEqual(['argocd/other']);
  });
});

test('a wrong value fails its image and names the field', () => {
  const { fault } = settings([updater({ commonUpdateSettings: { updateStrategy: 'semvar' } })]).images[0];
  expect(fault.message).toMatch(
    /^ImageUpdater argocd\/main spec.commonUpdateSettings.updateStrategy: .*"semver"/,
  );
});

test.each([
  [
    { commonUpdateSettings: { alowTags: 'any' } },
    'spec.commonUpdateSettings has no field "alowTags". Did you mean "allowTags"?',
  ],
  [
    { commonUpdateSettings: { ignoreTags: 'a' } },
    'spec.commonUpdateSettings.ignoreTags must be of type array.',
  ],
  [{ writeBackConfig: { gitConfig: { pullRequest: {} } } }, 'pullRequest needs either github or gitlab.'],
  [
    { applicationRefs: [{ namePattern: 'shop' }] },
    'spec.applicationRefs[0] needs images, or useAnnotations: true.',
  ],
  [
    { applicationRefs: [ref(), ref({ namePattern: '[' })] },
    'spec.applicationRefs[1].namePattern: "[" is not a valid pattern',
  ],
  [
    {
      applicationRefs: [ref(), ref({ labelSelectors: { matchExpressions: [{ key: 'a', operator: 'in' }] } })],
    },
    'operator must be one of In, NotIn',
  ],
])('a broken resource fails the Applications that it selects: %j', (spec, message) => {
  expect(settings([updater(spec)], { 'image-list': 'nginx' }).fault.message).toContain(message);
  expect(readSettings({ namespace: 'team-a', name: 'shop' }, options([updater(spec)]))).toBeUndefined();
});

describe('the status', () => {
  const now = Date.parse('2026-10-01T12:00:00.123Z');
  const sweep = { applicationsMatched: 2, imagesManaged: 3, errors: [] };
  const swept = { ...updater({}), status: nextUpdaterStatus(updater({}), { now, sweep }) };
  const conditions = (status) =>
    Object.fromEntries(status.conditions.map((condition) => [condition.type, condition]));

  test('tells what a sweep found', () => {
    expect(swept.status).toMatchObject({
      observedGeneration: 3,
      applicationsMatched: 2,
      imagesManaged: 3,
      lastCheckedAt: '2026-10-01T12:00:00Z',
    });
    expect(conditions(swept.status)).toMatchObject({
      Ready: { status: 'True' },
      Reconciling: { status: 'False' },
      Error: { status: 'False' },
    });
  });

  test('is not written again for nothing new, but for an hourly lastCheckedAt', () => {
    expect(nextUpdaterStatus(swept, { now: now + HOUR / 2, sweep })).toBeUndefined();
    expect(nextUpdaterStatus(swept, { now: now + HOUR, updates: [] })).toBeUndefined();
    expect(nextUpdaterStatus(swept, { now: now + HOUR, sweep })).toEqual({
      ...swept.status,
      lastCheckedAt: '2026-10-01T13:00:00Z',
    });
  });

  test('shows errors, and only the conditions that change get a new time', () => {
    const errors = Array.from({ length: 7 }, (_, n) => `argocd/app${n}: wrong.`);
    const status = nextUpdaterStatus(swept, { now: now + 1000, sweep: { ...sweep, errors } });
    expect(conditions(status)).toMatchObject({
      Ready: { status: 'False', lastTransitionTime: '2026-10-01T12:00:01Z' },
      Reconciling: { lastTransitionTime: '2026-10-01T12:00:00Z' },
      Error: { status: 'True', message: expect.stringMatching(/^argocd\/app0: wrong\..*And 2 more\.$/) },
    });
    expect(
      nextUpdaterStatus(
        { ...swept, status },
        { now: now + 2000, sweep: { ...sweep, errors: errors.toReversed() } },
      ),
    ).toBeUndefined();
  });

  test('shows a broken spec, though it selects nothing', () => {
    const status = nextUpdaterStatus(updater({ applicationRefs: 'all' }), { now, sweep });
    expect(conditions(status).Error).toMatchObject({ status: 'True', reason: 'InvalidSpec' });
  });

  test('adds up the batches of one version, and forgets the version before', () => {
    const update = (alias, newVersion) => ({ alias, image: SHOP, newVersion, applicationsUpdated: 2 });
    const recent = (...batches) =>
      batches
        .reduce((status, updates) => nextUpdaterStatus({ ...swept, status }, { now, updates }), swept.status)
        .recentUpdates.map(
          ({ alias, newVersion, applicationsUpdated }) => `${alias} ${newVersion} ${applicationsUpdated}`,
        );
    expect(recent([update('a', 'v1')], [update('b', 'v1')], [update('a', 'v1')])).toEqual([
      'a v1 4',
      'b v1 2',
    ]);
    expect(recent([update('a', 'v1')], [update('a', 'v2')])).toEqual(['a v2 2']);
    expect(recent(Array.from({ length: 30 }, (_, n) => update(`a${n}`, 'v1')))).toHaveLength(20);
  });
});
