import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { DOCKER_NAMING } from '../../../../lib/core/model/image.ts';
import { KEYS } from '../../../../lib/core/settings/keys.ts';
import { parseSelection } from '../../../../lib/core/settings/selection.ts';
import { readSettings, watchedRepositories } from '../../../../lib/core/watches/settings.ts';
import { D1, prefixed, SHOP } from '../../../support/edits.ts';

const OLD = 'argocd-image-updater.argoproj.io/';
const options = (legacy = true) => ({ updaters: [], legacy, naming: DOCKER_NAMING });
const metadata = (annotations) => ({ name: 'shop', namespace: 'argocd', annotations: prefixed(annotations) });
const settings = (annotations, legacy?): any => readSettings(metadata(annotations), options(legacy));
const images = (annotations) => settings({ 'image-list': `app=${SHOP}`, ...annotations }).images;
const watch = (annotations) => images(annotations)[0].watch;

describe('the image list', () => {
  const listed = (text) =>
    images({ 'image-list': text }).map(({ watch: w }) => [w.alias, w.name, w.selection.constraint]);

  test.each([
    ['nginx', [['nginx', 'nginx', undefined]]],
    ['nginx:>=1.2', [['nginx', 'nginx', '>=1.2']]],
    [
      'a=host:5000/x, b=host:5000/y:~1',
      [
        ['a', 'host:5000/x', undefined],
        ['b', 'host:5000/y', '~1'],
      ],
    ],
    [
      '\ufeff a = x : 1.x ,\r\n  b=y,\r\n',
      [
        ['a', 'x', '1.x'],
        ['b', 'y', undefined],
      ],
    ],
    [
      'a=x:>=1.2, <2, b=y',
      [
        ['a', 'x', '>=1.2, <2'],
        ['b', 'y', undefined],
      ],
    ],
    [
      'a=x:>=1 <2\nb=y',
      [
        ['a', 'x', '>=1 <2'],
        ['b', 'y', undefined],
      ],
    ],
    [`a=x:1.0@${D1}, a=x:1.0@${D1}`, [['a', 'x', '1.0']]],
    ['', []],
  ])('%j', (text, expected) => expect(listed(text)).toEqual(expected));

  test.each([
    ['a=https://Reg.io/Acme/x', /Did you mean "reg.io\/acme\/x"/],
    ['a=oci://reg.io/charts/x', /address of a chart, not an image/],
    ['a=x y', /"x y" is not an image name/],
    ['a=x:1.x.y.z', /image-list: "1.x.y.z" is not a version range/],
    ['a=x:latest', /update-strategy to "digest"/],
    ['a=x, a=y', /"a" stands for several entries/],
  ])('%j fails alone', (text, message) => {
    const [broken, fine] = images({ 'image-list': `${text}, ok=z` });
    expect(broken.fault).toMatchObject({
      reason: 'invalid-settings',
      message: expect.stringMatching(message),
    });
    expect(fine.watch.repository).toBe('docker.io/library/z');
  });

  test('a slash in an alias is an underscore in a key, and a dot stays', () => {
    const [first, second] = images({
      'image-list': 'acme/x, v1.2=y',
      'acme_x.force-update': 'true',
      'v1.2.helm.image-tag': 't',
    });
    expect([first.watch.forceUpdate, second.watch.placement.helm.tag]).toEqual([true, 't']);
  });

  test('a push finds the repositories, even of images with a wrong setting', () => {
    const annotations = {
      'image-list': `nginx:1.x, b=index.docker.io/nginx, c=${SHOP}, d=Bad Name`,
      'c.x': 'y',
    };
    expect(watchedRepositories(metadata(annotations), options())).toEqual(['docker.io/library/nginx', SHOP]);
    expect(watchedRepositories(metadata(annotations), options(false))).toEqual([]);
  });
});

const EVERYTHING = {
  'update-strategy': ' Newest-Push ',
  'allow-tags': 'RegExp: ^v',
  'ignore-tags': 'latest, *-rc?,\r\n',
  'sort-key': '^v(.+)$',
  platforms: 'linux/amd64, linux/arm64/v8',
  'pin-digest': 'YES',
  'allow-downgrade': true,
  'force-update': 'True',
  'pull-secret': 'pullsecret:prod/shop/regcred',
  'pull-secret-cluster': 'prod',
  source: 1,
  'helm.image-name': 'a[1].name',
  'helm.image-tag': 'a[1].tag',
  'helm.image-spec': '',
  'kustomize.image-name': 'shop',
  'plugin.image-name': 'NAME',
  'plugin.image-tag': 'TAG',
  'plugin.image-spec': 'IMAGE',
  'plugin.as': 'Parameters',
  'carry-parameters': 'no',
  'write-back-method': 'Git:Secret:argocd/login',
  'write-back-target': 'HelmValues: /prod.yaml',
  'git-repository': 'git@example.com:acme/values.git',
  'git-branch': 'main:up{{range $i := .Images}}-{{$i.NewTag}}{{end}}',
  'pull-request': 'GitHub',
  'pull-request-labels': 'images, needs review',
  'min-age': '24h',
  window: 'Mon-Thu 09:00-16:00 Europe/Berlin',
  pause: 'on',
  'cosign-key': 'secret:shop/keys#cosign.pub',
  rollback: '15m',
  deadline: '10m',
  'promote-from': 'dev, eu:team-a/staging',
  'promote-from-selector': 'app=shop,wave=1',
  soak: '30m',
  approval: 'Always',
  'approval-count': 2,
  'auto-merge': 'minor',
  'max-stay': '2h',
  verify: 'none',
  'source-repository': 'git@github.com:acme/shop.git',
  'commit-from-tag': 'regexp:^main-(.+)$',
};

test.each([OLD, `${OLD}app.`, 'tagwire/', 'tagwire/app.'])(
  'every key works under %s, as people type it',
  (prefix) => {
    expect(Object.keys(EVERYTHING).sort()).toEqual(
      KEYS.filter((key) => !['together', 'release', 'release-order'].includes(key)).sort(),
    );
    const [image] = images(
      Object.fromEntries(Object.entries(EVERYTHING).map(([key, value]) => [prefix + key, value])),
    );
    expect(image.origins).toMatchObject({ image: `${OLD}image-list`, window: `${prefix}window` });
    expect(image.watch).toEqual({
      alias: 'app',
      kind: 'image',
      name: SHOP,
      repository: SHOP,
      selection: {
        strategy: 'newest-push',
        allowTags: '^v',
        ignoreTags: ['latest', '*-rc?'],
        sortKey: '^v(.+)$',
        platforms: ['linux/amd64', 'linux/arm64/v8'],
        pinDigest: true,
        allowDowngrade: true,
      },
      rollout: {
        pause: true,
        window: EVERYTHING.window,
        minAgeMs: 86_400_000,
        cosignKey: EVERYTHING['cosign-key'],
        maxStayMs: 7_200_000,
        rollbackMs: 900_000,
        deadlineMs: 600_000,
        promotion: {
          from: [{ name: 'dev' }, { instance: 'eu', namespace: 'team-a', name: 'staging' }],
          selector: 'app=shop,wave=1',
          soakMs: 1_800_000,
        },
        approval: { size: 'patch', count: 2 },
      },
      builtFrom: { repository: 'git@github.com:acme/shop.git', commitPattern: '^main-(.+)$' },
      placement: {
        source: '1',
        helm: { name: 'a[1].name', tag: 'a[1].tag' },
        kustomize: { name: 'shop' },
        plugin: { spec: 'IMAGE', as: 'parameters' },
        carryParameters: false,
      },
      writeBack: {
        method: 'git',
        secret: { namespace: 'argocd', name: 'login' },
        target: { kind: 'helmvalues', path: '/prod.yaml' },
        repository: 'git@example.com:acme/values.git',
        baseBranch: 'main',
        targetBranch: 'up{{range $i := .Images}}-{{$i.NewTag}}{{end}}',
        pullRequest: { forge: 'github', labels: ['images', 'needs review'], autoMerge: 'minor' },
      },
      forceUpdate: true,
      pullSecret: 'pullsecret:prod/shop/regcred',
      pullSecretCluster: 'prod',
    });
  },
);

test.each([
  [{ 'tagwire/soak': '30m' }, 'tagwire/soak: It does nothing without promote-from'],
  [{ 'tagwire/approval-count': '2' }, 'It does nothing without approval'],
  [{ 'tagwire/auto-merge': 'patch' }, 'It does nothing without pull-request'],
  [{ 'tagwire/approval': 'true' }, 'is not a size of update'],
  [{ 'tagwire/approval': 'major', 'tagwire/approval-count': '0' }, 'is not a number of people'],
  [{ 'tagwire/promote-from': 'a/b/c' }, '[INSTANCE:][NAMESPACE/]NAME'],
  [{ 'tagwire/promote-from': ' , ' }, 'Name from 1 to 200 Applications'],
  [{ 'tagwire/promote-from-selector': ',' }, 'It names no label'],
  [{ 'tagwire/together': 'app' }, 'A group needs two aliases or more'],
  [{ 'tagwire/together': 'app, ap' }, '"ap" is not an alias of this Application. Did you mean "app"?'],
  [{ 'tagwire/together': 'app, web; app, api' }, '"app" is named twice'],
  [{ 'tagwire/app.together': 'app, web' }, 'It is for the whole Application'],
])('%j fails its watch', (annotations, words) => {
  expect(images(annotations)[0].fault.message).toContain(words);
});

test('every key is in the manual', () => {
  const manual = readFileSync('docs/annotations.md', 'utf8');
  expect(KEYS.filter((key) => !manual.includes(`\`${key}\``))).toEqual([]);
});

test('the defaults are semver and a patch of the Application', () => {
  expect(watch({})).toMatchObject({
    selection: { strategy: 'semver' },
    writeBack: { method: 'argocd' },
    forceUpdate: false,
  });
});

test('a key wins over its old name, in either order', () => {
  const [old, current] = [{ 'app.tag-match': 'regexp:old' }, { 'app.allow-tags': 'regexp:new' }];
  expect(watch({ ...old, ...current }).selection.allowTags).toBe('new');
  expect(watch({ ...current, ...old }).selection.allowTags).toBe('new');
});

test('old names and forms still work', () => {
  expect(watch({ 'update-strategy': 'LATEST' }).selection.strategy).toBe('newest-build');
  expect(watch({ 'update-strategy': 'name' }).selection.strategy).toBe('alphabetical');
  expect(watch({ 'app.cluster': 'prod' }).pullSecretCluster).toBe('prod');
  expect(watch({ 'app.tag-match': 'regexp:^v' }).selection.allowTags).toBe('^v');
  expect(watch({ 'write-back-method': 'git:repocreds' }).writeBack).toEqual({ method: 'git' });
  expect(watch({ 'write-back-method': 'git:secret:login' }).writeBack.secret).toEqual({ name: 'login' });
  expect(watch({ 'write-back-target': 'kustomization', 'git-branch': 'main' }).writeBack).toEqual({
    method: 'argocd',
  });
});

test('the image’s own key wins, and then the new prefix', () => {
  const strategy = (annotations) => watch(annotations).selection.strategy;
  expect(strategy({ 'tagwire/update-strategy': 'numeric', 'update-strategy': 'name' })).toBe('numeric');
  expect(strategy({ 'app.update-strategy': 'name', 'tagwire/app.update-strategy': 'numeric' })).toBe(
    'numeric',
  );
  expect(strategy({ 'tagwire/update-strategy': 'numeric', 'app.update-strategy': 'name' })).toBe(
    'alphabetical',
  );
  expect(watch({ 'allow-tags': 'regexp:^v', 'app.allow-tags': 'any' }).selection.allowTags).toBeUndefined();
  expect(watch({ 'helm.image-spec': 'all', 'app.helm.image-tag': 'own' }).placement.helm).toEqual({
    tag: 'own',
  });
});

test('the new list wins, and keys for the old one’s aliases are left alone', () => {
  const found = images({ 'tagwire/image-list': 'web=nginx', 'app.update-strategy': 'name' });
  expect(found.map(({ watch: { alias } }) => alias)).toEqual(['web']);
});

test('with legacy off only a tagwire/image-list makes an Application ours', () => {
  expect(settings({ 'image-list': 'nginx' }, false)).toBeUndefined();
  const moved = settings({ 'tagwire/image-list': 'nginx', 'write-back-method': 'git' }, false);
  expect(moved.images[0].watch.writeBack.method).toBe('git');
  expect(settings({ 'argocd.argoproj.io/refresh': 'normal', 'tagwire/pause': 'true' })).toBeUndefined();
});

describe('a mistake fails the image, and names the nearest valid form', () => {
  test.each([
    ['app.update-strategy', 'semvar', '"semver"'],
    ['app.update-strategy', '', 'It is empty'],
    ['app.update-strategy', 'digest', `"${SHOP}:latest"`, `${OLD}image-list`],
    ['app.allow-tags', '^v1', '"regexp:^v1"'],
    ['app.allow-tags', 'regex:^v1', '"regexp:^v1"'],
    ['app.allow-tags', 'regexp:(', 'not a valid regular expression'],
    ['app.allow-tags', 'regexp:(?=v)', 'not a valid regular expression'],
    ['app.allow-tags', 'regexp:', 'No expression'],
    ['app.ignore-tags', 'regex:^v', 'can match no tag'],
    ['app.ignore-tags', 'regexp:', 'can match no tag'],
    ['app.ignore-tags', 'regexp:(', 'not a valid regular expression'],
    ['app-update-strategy', 'name', `"${OLD}app.update-strategy"`],
    ['pap.updateStrategy', 'name', `"${OLD}app.update-strategy"`],
    ['tagwire/app.poll-every', '30s', 'is not a setting'],
    ['app.ignore-tags', '[a-', 'not a valid pattern'],
    ['app.sort-key', '^v.+$', 'exactly one group'],
    ['app.platforms', 'linux/amd46', '"linux/amd64"'],
    ['app.force-update', 'ture', '"true"'],
    ['app.pull-secret', 'pulsecret:a/b', '"pullsecret:'],
    ['app.pull-secret', 'file:/etc/passwd', 'tagwire.yaml only'],
    ['app.cosign-key', 'file:key.pub', 'tagwire.yaml only'],
    ['app.cosign-key', 'ecr', 'secret:NAMESPACE/NAME#KEY'],
    ['app.helm.image-tag', 'image..tag', 'not a value path'],
    ['app.kustomize.image-name', 'a=b', 'not an image name'],
    ['app.plugin.as', 'params', '"parameters"'],
    ['app.min-age', '24', '"24h"'],
    ['app.window', 'Mon-Thr', 'Did you mean'],
    ['app.write-back-method', 'gti', '"git"'],
    ['app.write-back-method', 'git:secret', '"git:secret:NAMESPACE/NAME"'],
    ['app.write-back-target', 'kustomize:../x', '"kustomization"'],
    ['app.write-back-target', 'application', 'application:/apps/shop.yaml'],
    ['app.write-back-target', 'manifests', 'Set write-back-method to "git"'],
    ['app.pull-request', 'github', 'Set write-back-method to "git"'],
    ['app.pull-request', 'githib', '"github"'],
    ['app.git-branch', 'main:', '"BASE:TARGET"'],
    ['app.git-branch', 'my branch', '"BASE:TARGET"'],
    ['app.git-branch', ':{{.AppName', ''],
    ['app.git-repository', 'example.com/acme', 'not a git URL'],
    ['app.update-stratgy', 'name', `"${OLD}app.update-strategy"`],
    ['app.Helm.Image-Tag', 'x', `"${OLD}app.helm.image-tag"`],
    [
      'ap.update-strategy',
      'name',
      `alias "ap", which is not in the image list (app, other). Did you mean "${OLD}app.update-strategy"`,
    ],
    ['tagwire.io/app.pause', 'true', '"tagwire/app.pause"'],
    ['argocd-image-updater.argoproj.com/app.pause', 'true', `"${OLD}app.pause"`],
  ])('%s: %j', (key, value, advice, origin = key) => {
    const [broken, other] = images({ 'image-list': `app=${SHOP}, other=nginx`, [key]: value });
    expect(broken).toMatchObject({ alias: 'app', repository: SHOP, fault: { reason: 'invalid-settings' } });
    expect(broken.fault.message).toContain(origin);
    expect(broken.fault.message).toContain(advice);
    expect(other.watch).toBeDefined();
  });

  test.each([
    ['write-back-metod', `"${OLD}write-back-method"`],
    ['tagwire/puase', '"tagwire/pause"'],
    ['tagwire/frontend.allow-tags', 'not in the image list'],
    ['tagwire/poll-every', 'is not a setting'],
  ])('%s may have been meant for any, so it fails all', (key, advice) => {
    const all = images({ 'image-list': 'app=x, other=y', [key]: 'git' });
    expect(all.map(({ fault }) => fault.message)).toEqual(Array(2).fill(expect.stringContaining(advice)));
  });

  test('a misspelled list fails the Application', () => {
    expect(settings({ 'tagwire/images-list': 'nginx' }).fault.message).toContain(
      'Did you mean "tagwire/image-list"?',
    );
    expect(settings({ imagelist: 'nginx' }, false)).toBeUndefined();
  });

  test.each([
    ['pull-secret', 'me:hunter2'],
    ['git-repository', 'https://me:hunter2@example.com/a.git'],
    ['write-back-method', 'git:me:hunter2'],
  ])('a login pasted into %s is not repeated', (key, value) => {
    expect(images({ [key]: value })[0].fault.message).not.toContain('hunter2');
  });
});

test('the flags of tagwire test are read by the same rules', () => {
  const read = (flags) => parseSelection({ image: 'nginx:1.x', ...flags }, DOCKER_NAMING);
  expect(read({ ignoreTags: ['a,b', 'c'], platforms: 'linux/amd64' })).toMatchObject({
    name: 'nginx',
    repository: 'docker.io/library/nginx',
    selection: {
      strategy: 'semver',
      constraint: '1.x',
      ignoreTags: ['a', 'b', 'c'],
      platforms: ['linux/amd64'],
    },
  });
  expect(read({ constraint: '~2' }).selection.constraint).toBe('~2');
  expect(() => read({ strategy: 'numerc' })).toThrow(/^--update-strategy: .*"numeric"/);
  expect(() => read({ constraint: '>>' })).toThrow(/^--semver-constraint: /);
});

test.each([
  [{ 'poll-every': '30s' }, 'is not a setting'],
  [{ 'app.semver-constraint': '1.x' }, 'is not a setting'],
  [{ 'frontend.allow-tags': 'any' }, 'names the alias "frontend"'],
  [{ 'frontend.alow-tags': 'any' }, 'is not a setting'],
  [{ 'db.pause': 'true' }, 'names the alias "db"'],
  [{ 'app2.helm.image-tag': 'b.tag', 'app.helm.image-tag': 'a.tag' }, 'names the alias "app2"'],
])('%j, which Image Updater passes over too, is a warning', (annotations, words) => {
  const found = settings({ 'image-list': `app=${SHOP}, web=nginx`, ...annotations });
  expect(found.images.map(({ fault }) => fault)).toEqual([undefined, undefined]);
  expect(found.warnings.map(({ message }) => message)).toEqual([
    expect.stringContaining(`${OLD}${Object.keys(annotations)[0]} ${words}`),
  ]);
});

test('ignore-tags takes regexes beside globs, with the commas that are theirs', () => {
  expect(watch({ 'ignore-tags': 'RegExp: ^v\\d{1,2}$, latest,regexp:[a,b]x' }).selection.ignoreTags).toEqual([
    'regexp:^v\\d{1,2}$',
    'latest',
    'regexp:[a,b]x',
  ]);
});
