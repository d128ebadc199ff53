import { expect, it } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../../lib/core/model/duration.ts';
import { personOf } from '../../../lib/web/access/person.ts';
import { briefVersion } from '../../../lib/web/console/parts.ts';
import { Overview } from '../../../lib/web/overview/overview.ts';
import { standingOf } from '../../../lib/web/overview/standing.ts';
import { testConfig } from '../../support/platform.ts';
import { statusOf } from '../../support/stored.ts';

const OIDC = { issuer: 'https://login.example.com', clientId: 'tagwire', clientSecret: 'env:SECRET' };

it.each([
  [
    { email: 'SRE@example.com', email_verified: true, roles: ['shop', 'unnamed'] },
    'sre@example.com',
    ['user:sre@example.com', 'group:shop'],
  ],
  [{ email: 'sre@example.com', email_verified: false, roles: 'shop' }, 'user:7', ['group:shop']],
  [{ email: 'sre@example.com' }, 'user:7', []],
  [{ email: 'sre@example.com', email_verified: 'true' }, 'sre@example.com', ['user:sre@example.com']],
  [{ email: 'sre@example.com', email_verified: 'false', groups: ['shop'] }, 'user:7', []],
])('knows a person with the claims %j as %s', (claims, actor, subjects) => {
  const access = { oidc: { ...OIDC, groupsClaim: 'roles' }, grants: [{ who: 'group:shop', can: 'view' }] };
  const config = testConfig({ server: 'https://tagwire.test', access });
  expect(personOf(config, { sub: '7', ...claims })).toMatchObject({
    actor,
    subjects: ['user:7', ...subjects],
  });
});

it.each([
  ['email', { email: 'sre@example.com' }, {}, { actor: 'sre@example.com' }],
  ['email', { email: 'sre@example.com', email_verified: false }, {}, { actor: 'user:7' }],
  ['name', { name: 'token:ci' }, {}, { actor: 'user:token:ci', subjects: ['user:7', 'user:token:ci'] }],
  [
    undefined,
    { email: 'boss@example.com' },
    { email: 'sre@example.com', email_verified: true },
    { actor: 'sre@example.com' },
  ],
  [undefined, { _claim_names: { groups: 'src1' } }, {}, { unknown: ['email', 'groups'] }],
])(
  'with the userClaim %s, reads the token %j and the userinfo %j as %j',
  (userClaim, token, userinfo, person) => {
    const access = { oidc: { ...OIDC, userClaim }, grants: [{ who: 'group:shop', can: 'view' }] };
    expect(
      personOf(testConfig({ server: 'https://tagwire.test', access }), { sub: '7', ...token }, userinfo),
    ).toMatchObject(person);
  },
);

it.each([
  [{ grants: [{ who: 'sre@example.com', can: 'view' }] }, 'must be token:NAME, user:EMAIL or group:NAME'],
  [{ tokens: { ci: 'env:CI' }, grants: [{ who: 'token:cj', can: 'view' }] }, 'Did you mean "ci"?'],
  [{ grants: [{ who: 'group:a', can: 'aprove' }] }, 'Did you mean "approve"?'],
  [{ grants: [{ who: 'group:a', can: 'view', applications: 'shop' }] }, 'must name a namespace'],
  [{ grants: [{ who: 'group:a', can: 'view', applications: [] }] }, 'is empty'],
  [{ grants: [{ who: 'group:a', can: 'view', applications: null }] }, 'applications'],
  [{ tokens: { ci: 'the-token-itself' } }, 'must refer to the secret'],
  [{ oidc: OIDC }, 'needs "server"'],
  [{ oidc: { ...OIDC, issuer: 'http://login.example.com' } }, 'must start with https://'],
])('refuses the access %j', (access, words) => {
  expect(() => testConfig({ access })).toThrow(words);
});

const NOW = Date.parse('2027-03-01T10:00Z');
const overviewOf = (statuses, environments: object[] = []) =>
  new Overview(statuses, { environments } as any, NOW);

function watch(
  name,
  {
    promotion,
    decision = 'up-to-date 1.0.0',
    basis,
    labels = {},
    cluster,
    namespace = 'shop',
    ...more
  }: any = {},
): any {
  return statusOf(`argocd/${name}`, decision, {
    at: NOW - MINUTE,
    placement: { labels, destination: { name: cluster ?? 'in-cluster', namespace } },
    basis: { candidates: [], excluded: [], gates: { rollout: { promotion } }, ...basis },
    ...more,
  });
}
const after = (name) => ({ promotion: { from: [{ name }] } });
const inEach = (values, key) =>
  values.map((value, index) =>
    watch(`shop${index}`, key === 'env' ? { labels: { env: value } } : { [key]: value }),
  );

it.each([
  [
    'by the usual words in a cluster',
    inEach(['prod-us1', 'eu-prd', 'stg', 'pre-prod', 'dev01'], 'cluster'),
    ['dev', 'staging', 'production'],
  ],
  [
    'by those in a namespace or a name',
    [watch('shop-prod'), watch('shop', { namespace: 'qa' })],
    ['test', 'production'],
  ],
  ['never by cluster', inEach(['us', 'eu', 'product', 'non-prod', 'devices'], 'cluster'), ['other']],
  [
    'by label, in waves',
    [
      watch('a', { labels: { env: 'live' }, promotion: { from: [], selector: 'env=test' } }),
      watch('b', { labels: { env: 'test' } }),
    ],
    ['test', 'live'],
  ],
  [
    'by word where labels name clusters',
    inEach(['dev', ...[1, 2, 3, 4, 5].map((n) => `prod-${n}`)], 'env'),
    ['dev', 'production'],
  ],
  [
    'by stage where nothing names them',
    [watch('a', after('b')), watch('b', after('c')), watch('c'), watch('d')],
    ['stage 1', 'stage 2', 'stage 3', 'other'],
  ],
  ['in a cycle', [watch('a', after('b')), watch('b', after('a'))], [expect.any(String), expect.any(String)]],
])('finds columns %s', (_, statuses, columns) => {
  expect(overviewOf(statuses).columns.names).toEqual(columns);
});

it('takes the columns from the declared environments that are in use, in their order', () => {
  const statuses = [watch('shop-prod'), watch('a', { environment: 'a' }), watch('z', { environment: 'z' })];
  expect(
    overviewOf(
      statuses,
      ['z', 'unused', 'a'].map((name) => ({ name })),
    ).columns.names,
  ).toEqual(['z', 'a', 'no environment']);
});

const waiting = (reason, ...waits) => ({
  decision: `${reason} 1.0.0 1.1.0`,
  waits: waits.map((wait) => ({ version: { tag: '1.1.0' }, ...wait })),
});
const rollout = (state, more = {}) => ({ rollout: { state, versions: ['1.0.0'], detail: '', ...more } });
const SOAK = { gate: 'promotion', proof: { state: 'soaking' }, until: NOW + 19 * MINUTE };
const WINDOW = { gate: 'window', until: NOW + 3 * DAY };
const OUTAGE = { fault: { reason: 'registry-error', retryable: true } };
const PIN = { version: { tag: '1.0.0' }, actor: 'ada' };
const BEHIND = { ...after('upstream'), basis: { excluded: [{ examples: [] }] } };

it.each([
  ['settled', undefined, {}],
  ['waiting', 'Next: 1.1.0 is too new, 60m', waiting('too-young', { gate: 'min-age', until: NOW + HOUR })],
  [
    'waiting',
    'Next: 1.1.0 waits for the end of a freeze, 1440m',
    waiting('outside-window', { gate: 'freeze', until: NOW + DAY }),
  ],
  [
    'waiting',
    'Next: 1.1.0 is soaking and waits for the update window, 4320m',
    waiting('not-promoted', SOAK, WINDOW),
  ],
  [
    'waiting',
    'Next: 1.1.0 is soaking and awaits approval, at least 19m',
    waiting('not-promoted', SOAK, { gate: 'approval' }),
  ],
  [
    'attention',
    'Next: 1.1.0 awaits approval and waits for the update window, at least 4320m',
    waiting('awaiting-approval', { gate: 'approval' }, WINDOW),
  ],
  [
    'attention',
    'Next: 1.1.0 waits for a window that never opens',
    waiting('outside-window', { gate: 'window' }),
  ],
  [
    'attention',
    'Next: 1.1.0 cannot be proven in the stage before',
    waiting('not-promoted', { gate: 'promotion', proof: { state: 'other-digest' } }),
  ],
  ['waiting', 'Next: 1.1.0 is not signed', waiting('unsigned', { gate: 'cosign-key' })],
  [
    'attention',
    'Next: 1.1.0 is not signed',
    { ...waiting('unsigned', { gate: 'cosign-key' }), since: NOW - DAY },
  ],
  ['attention', '1.0.0 waits for a sync by hand', rollout('pending', { sync: { isManual: true } })],
  [
    'moving',
    '1.0.0 is on its way',
    rollout('pending', { sync: { isManual: true, running: { since: NOW } } }),
  ],
  [
    'waiting',
    "1.0.0 waits for Argo CD's sync window",
    rollout('pending', { sync: { running: { isHeld: true } } }),
  ],
  [
    'attention',
    '1.0.0 is written, but Argo CD does not apply it',
    { ...rollout('pending'), observedAt: NOW - DAY },
  ],
  ['attention', '1.1.0 was rolled back, and is held', { decision: 'rolled-back 1.1.0 1.0.0' }],
  ['attention', '1.1.0 is held, since it was rolled back', waiting('reverted', { gate: 'hold' })],
  ['waiting', '1.1.0 was rejected', waiting('rejected', { gate: 'hold', isRejected: true })],
  ['attention', 'The registry has no tags under this name', { decision: 'no-tags 1.0.0' }],
  ['attention', 'The Application does not use this name', { decision: 'not-in-use' }],
  ['attention', 'Its own rules leave out 2.0.0, which the stage before runs', BEHIND],
  ['settled', undefined, { ...BEHIND, decision: 'up-to-date 2.1.0' }],
  ['waiting', 'Cannot update just now, and tries again: registry error', OUTAGE],
  ['attention', 'Cannot update: registry error', { ...OUTAGE, since: NOW - DAY }],
  ['attention', 'Pinned to 1.0.0 by ada', { decision: 'pinned 1.0.0', waits: [{ gate: 'pin', pin: PIN }] }],
  [
    'waiting',
    'Pinned to 1.0.0 by ada, until a later build',
    { decision: 'pinned 1.0.0', waits: [{ gate: 'pin', pin: { ...PIN, untilNewer: {} } }] },
  ],
  [
    'attention',
    '1.0.0 is not healthy in Deployment web',
    {
      decision: 'pinned 1.0.0',
      waits: [{ gate: 'pin', pin: PIN }],
      ...rollout('failed', { workloads: [{ kind: 'Deployment', name: 'web', problem: 'crashes' }] }),
    },
  ],
])('counts a watch as %s, and says: %s', (standing, words, fields) => {
  const status = watch('shop', fields);
  const overview = overviewOf([status, watch('upstream', { decision: 'up-to-date 2.0.0' })]);
  const said = overview
    .stepOf(status)
    ?.parts.map((part: any) => (typeof part === 'number' ? `${(part - NOW) / MINUTE}m` : (part.tag ?? part)));
  expect([standingOf(overview.toneOf(status)), said?.join('')]).toEqual([standing, words]);
});

it.each([
  ['1.4.0-rc.1', '1.4.0-rc.1'],
  ['e5328938'.repeat(5), 'e5328938…'],
  [`main-${'e5328938'.repeat(5)}-arm64`, 'main-e5328938…-arm64'],
  ['feature-the-new-checkout-flow-build-1234', 'feature-the…build-1234'],
  [`latest@sha256:${'ab'.repeat(32)}`, 'latest@abababa'],
])('shortens %s to %s', (version, brief) => {
  expect(briefVersion(version)).toBe(brief);
});
