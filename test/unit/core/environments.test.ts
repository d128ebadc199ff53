import { describe, expect, it } from 'vitest';
import { proposeEnvironments } from '../../../cli/init/environments.ts';
import { renderConfig } from '../../../cli/init/template.ts';
import { clusterNamesOf } from '../../../lib/adapters/clusters/cluster-names.ts';
import { parseConfig } from '../../../lib/config/parse.ts';
import { membershipOf } from '../../../lib/core/environments/match.ts';
import { gateSettingsOf } from '../../../lib/core/ledger/gate-settings.ts';
import { DOCKER_NAMING } from '../../../lib/core/model/image.ts';
import { GATE_KEYS } from '../../../lib/core/settings/keys.ts';
import { findSettings } from '../../../lib/core/watches/settings.ts';
import { summaryOf } from '../../support/access.ts';

const declared = (...environments) =>
  parseConfig(JSON.stringify({ environments, verifications: { e2e: { external: {} } } }), 'tagwire.yaml')
    .environments;
const PRODUCTION = { name: 'production', match: { destinations: 'prod-*' }, require: { approval: 'minor' } };
const CLUSTERS = [
  { name: 'prod-eu', server: 'https://eu.example.com' },
  { name: 'sandbox-eu', server: 'https://eu.example.com/' },
  { name: 'sandbox', server: 'https://sandbox.example.com' },
];

describe('an Application', () => {
  const environments = declared(
    { name: 'all', match: {} },
    { name: 'team', match: { projects: 'team-*', instances: 'main' } },
    PRODUCTION,
    { name: 'sandbox', match: { destinations: ['sandbox*'] } },
    { name: 'scratch', match: { namespaces: 'scratch' } },
    { name: 'preview', match: { labels: { preview: true } } },
    { name: 'lenient', match: { namespaces: 'lenient' }, require: { rollback: '1m' } },
  );
  const place = (spec, clusters = CLUSTERS, isWhole = true) => {
    const app = summaryOf('argocd/shop', spec);
    const { environment, requiring } = membershipOf(
      environments,
      'main',
      app,
      clusterNamesOf(app.destination, clusters, isWhole),
    )!;
    return [environment.name, ...requiring.filter((one) => one !== environment).map(({ name }) => name)].join(
      ' and ',
    );
  };

  it.each([
    ['all', {}],
    ['team', { project: 'team-a' }],
    ['preview', { project: 'team-a', labels: { preview: 'true' } }],
    ['scratch', { destination: { name: 'in-cluster', namespace: 'scratch' } }],
    ['sandbox', { destination: { server: 'https://sandbox.example.com' } }],
  ])('is in the last environment that it fits: %s', (name, spec) => expect(place(spec)).toBe(name));

  it.each([
    ['a label', { destination: { name: 'prod-eu' }, labels: { preview: 'true' } }],
    ["its cluster's server", { destination: { server: 'https://eu.example.com' } }],
    ['another spelling of that', { destination: { server: 'https://EU.example.com:443//' } }],
    ['a second name of its cluster', { destination: { name: 'sandbox-eu' } }],
    ["its destination's namespace", { destination: { name: 'prod-eu', namespace: 'scratch' } }],
  ])('cannot leave a required environment by %s', (_, spec) => expect(place(spec)).toBe('production'));

  it('keeps the gates of a required environment when a namespace leads it to another', () => {
    expect(place({ destination: { name: 'prod-eu', namespace: 'lenient' } })).toBe('lenient and production');
  });

  it('is refused only where a name that cannot be read would decide', () => {
    expect(() => place({ destination: { server: 'https://eu.example.com' } }, [], false)).toThrow(
      /may be in the environment production/,
    );
    expect([place({}, [], false), place({ destination: { name: 'dev' } }, [], false)]).toEqual([
      'all',
      'all',
    ]);
  });
});

function read(environment, settings, kind = 'image') {
  const [only] = declared(
    { name: 'first', match: {} },
    { name: 'production', match: {}, ...environment },
  ).slice(1);
  const all = { [`${kind}-list`]: 'app=shop', ...settings };
  const annotations = Object.fromEntries(
    Object.entries(all).map(([key, value]) => [key.includes('/') ? key : `tagwire/${key}`, value]),
  );
  const found = findSettings({ namespace: 'argocd', name: 'shop', annotations } as any, {
    updaters: [],
    legacy: true,
    naming: DOCKER_NAMING,
    verifications: { e2e: { kind: 'external' }, smoke: { kind: 'external' } } as any,
  });
  const { images, warnings } = found!.read({ environment: only, requiring: only.require ? [only] : [] });
  const { watch, fault } = images[0] as any;
  return {
    watch,
    fault: fault?.message,
    gates: watch && gateSettingsOf({ app: {} as any, watch }, { pause: false }),
    overruled: warnings!.map(({ origin }) => origin.replace('tagwire/', '')),
  };
}

describe('require', () => {
  const require = {
    approval: 'minor',
    'approval-count': 2,
    soak: '30m',
    'min-age': '1h',
    'cosign-key': 'env:KEY',
    'pull-request': 'gitea',
    rollback: '15m',
  };
  const environment = { after: 'first', require };
  const REQUIRED = { ...require, 'approval-count': '2', after: 'first' };

  it.each([
    ...Object.keys(require).flatMap((key) => [
      [key, 'none'],
      [`app.${key}`, 'None '],
    ]),
    ['approval', 'major'],
    ['approval-count', '1'],
    ['soak', '0s'],
    ['min-age', '59m'],
    ['rollback', '1s'],
    ['write-back-method', 'argocd'],
    ['auto-merge', 'always'],
    ['argocd-image-updater.argoproj.io/write-back-method', 'argocd'],
  ])('is not loosened by %s: %s', (key, value) => {
    for (const kind of ['image', 'chart'])
      expect(read(environment, { [key]: value }, kind)).toMatchObject({ gates: REQUIRED, overruled: [key] });
    expect(read(environment, { [key]: value }).gates).toEqual(REQUIRED);
  });

  it("keeps a verification beside the Application's own", () => {
    const verifying = { require: { verify: 'e2e' } };
    expect(read(verifying, { verify: 'none' })).toMatchObject({
      gates: { verify: 'e2e' },
      overruled: ['verify'],
    });
    expect(read(verifying, { verify: 'smoke' })).toMatchObject({
      gates: { verify: 'e2e, smoke' },
      overruled: [],
    });
  });

  it('lets no deadline outlast the rollback period, unless the defaults do', () => {
    expect(read(environment, { deadline: '30d' })).toMatchObject({
      gates: { deadline: '15m' },
      overruled: ['deadline'],
    });
    expect(read({ ...environment, defaults: { deadline: '1h' } }, {})).toMatchObject({
      gates: { deadline: '1h' },
      overruled: [],
    });
  });

  it.each([
    ['approval', 'always'],
    ['approval-count', '3'],
    ['soak', '1h'],
    ['min-age', '2h'],
    ['rollback', '1h'],
    ['pull-request', 'github'],
    ['deadline', '5m'],
  ])('is made stricter by %s: %s', (key, value) => {
    expect(read(environment, { [key]: value })).toMatchObject({
      gates: { ...REQUIRED, [key]: value },
      overruled: [],
    });
  });

  it('lets pull requests be merged as far as the defaults say', () => {
    const merging = { ...environment, defaults: { 'auto-merge': 'minor' } };
    expect(
      ['patch', 'always'].map((size) => read(merging, { 'auto-merge': size }).gates['auto-merge']),
    ).toEqual(['patch', 'minor']);
  });

  it('of a soak is not ended by naming no upstream', () => {
    expect(read({ require: { soak: '1m' } }, { 'promote-from': 'none' }).fault).toContain('requires a soak');
  });
});

describe('defaults', () => {
  const defaults = {
    rollback: '15m',
    approval: 'always',
    'approval-count': 2,
    soak: '5m',
    'pin-digest': true,
    'ignore-tags': ['a', 'b'],
  };

  it('fill in what the Application leaves unset, and need not all be of use', () => {
    const { gates, watch, overruled } = read({ defaults }, { approval: 'none', 'app.rollback': '1m' });
    expect([gates, overruled]).toEqual([{ rollback: '1m' }, []]);
    expect(watch.selection).toMatchObject({ pinDigest: true, ignoreTags: ['a', 'b'] });
  });

  it('that are for images leave a chart alone', () => {
    expect(read({ defaults }, {}, 'chart').watch.selection.pinDigest).toBe(false);
  });
});

describe('none', () => {
  it.each(GATE_KEYS)('turns %s off, and is offered for an empty value or another word for off', (key) => {
    expect(read({}, { [key]: 'none' }).gates).toEqual({});
    expect(read({}, { [key]: '' }).fault).toContain('"none"');
  });

  it.each(['never', 'off', 'false'])('is offered for approval: %s', (word) => {
    expect(read({}, { approval: word }).fault).toBe(
      `tagwire/approval: "${word}" is not one of its values. To turn it off, write "none".`,
    );
  });

  it('makes what refines it no mistake', () => {
    expect(
      read({}, { 'promote-from': 'none', soak: '30m', approval: 'none', 'approval-count': '2' }).gates,
    ).toEqual({});
  });
});

it.each([
  [
    { environments: [{ ...PRODUCTION, match: { labels: { env: 'prod' } } }] },
    'a team could take the label off',
  ],
  [
    { environments: [{ ...PRODUCTION, match: { projects: 'a', labels: { env: 'prod' } } }] },
    'a team could take the label off',
  ],
  [{ environments: [{ ...PRODUCTION, match: { projects: [] } }] }, 'is empty'],
  [{ environments: [{ ...PRODUCTION, match: { instances: 'mian' } }] }, 'fits no instance'],
  [{ environments: [{ name: 'production' }] }, 'match: is missing'],
  [{ environments: [PRODUCTION, PRODUCTION] }, 'is taken'],
  [
    { environments: [{ name: 'dev', match: {}, after: 'production' }, PRODUCTION] },
    'must name an earlier entry',
  ],
  [{ environments: [PRODUCTION, { name: 'dr', match: {}, after: 'prod' }] }, 'Did you mean "production"?'],
  [{ environments: [{ ...PRODUCTION, require: { aproval: 'minor' } }] }, 'Did you mean "approval"?'],
  [
    { environments: [{ ...PRODUCTION, require: { 'approval-count': 2 } }] },
    'unless "approval" is required too',
  ],
  [{ environments: [{ ...PRODUCTION, defaults: { soak: 30 } }] }, 'defaults.soak: "30" is not a duration'],
  [{ environments: [{ ...PRODUCTION, pairBy: 'label' }] }, 'label:KEY'],
  [
    { environments: [PRODUCTION], notifications: [{ type: 'slack', url: 'env:A', environments: 'prod' }] },
    'There is no environment "prod"',
  ],
  [
    { access: { grants: [{ who: 'user:a', can: 'view', environments: ['prod'] }] } },
    'Declare it under "environments"',
  ],
])('the configuration %j is refused', (config, words) => {
  expect(() => parseConfig(JSON.stringify(config), 'tagwire.yaml')).toThrow(words);
});

describe('init', () => {
  const app = (name, spec) => summaryOf(`argocd/${name}`, spec);

  it('proposes environments as comments, which are valid without their marks', () => {
    const environments = proposeEnvironments([
      app('shop-dev', { destination: { name: 'test', namespace: 'shop-dev' } }),
      app('shop-staging', { destination: { name: 'test', namespace: 'shop-staging' } }),
      ...['eu', 'us'].map((region) =>
        app(`shop-${region}`, { destination: { name: `prod-${region}`, namespace: 'shop' } }),
      ),
      app('monitoring', {}),
    ]);
    const text = renderConfig({ argocd: [{}], environments });
    expect(parseConfig(text, 'tagwire.yaml').environments).toEqual([]);
    const uncommented = /^# environments:\n(# .*\n)+/m.exec(text)![0].replaceAll(/^# /gm, '');
    expect(parseConfig(uncommented, 'tagwire.yaml').environments).toMatchObject([
      { name: 'dev', match: { namespaces: ['shop-dev'] } },
      { name: 'staging', after: 'dev', pairBy: 'project' },
      {
        name: 'production',
        match: { destinations: ['prod-eu', 'prod-us'] },
        after: 'staging',
        require: { soak: '30m' },
      },
    ]);
  });

  it('requires nothing of an environment that only a label tells', () => {
    const destination = { name: 'in-cluster', namespace: 'shop' };
    const apps = ['staging', 'prod'].map((env, index) =>
      app(`shop-${index}`, { labels: { env }, destination }),
    );
    expect(proposeEnvironments(apps)[1]).toMatchObject({
      match: { labels: { env: 'prod' } },
      defaults: { soak: '30m' },
    });
    expect(proposeEnvironments(apps.slice(1))).toEqual([]);
  });
});
