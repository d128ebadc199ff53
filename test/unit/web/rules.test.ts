import { expect, it } from 'vitest';
import { personOf } from '../../../lib/web/access/person.ts';
import { cellsOf, columnsOf, tablesOf } from '../../../lib/web/console/environments.ts';
import { testConfig } from '../../support/platform.ts';
import { statusOf } from '../../support/stored.ts';

const OIDC = { issuer: 'https://login.example.com', clientId: 'tagwire', clientSecret: 'env:SECRET' };

it.each([
  [
    { email: 'SRE@example.com', roles: ['shop', 'unnamed'] },
    'sre@example.com',
    ['user:sre@example.com', 'group:shop'],
  ],
  [{ email: 'sre@example.com', email_verified: false, roles: 'shop' }, 'user:7', ['group:shop']],
  [{ email: 'sre@example.com', email_verified: 'false', groups: ['shop'] }, 'user:7', []],
])('knows a person with the claims %j as %s', (claims, actor, subjects) => {
  const access = { oidc: { ...OIDC, groupsClaim: 'roles' }, grants: [{ who: 'group:shop', can: 'view' }] };
  const config = testConfig({ server: 'https://tagwire.test', access });
  expect(personOf(config, { sub: '7', ...claims })).toEqual({ actor, subjects: ['user:7', ...subjects] });
});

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

function watch(name, { promotion, ...more }: any = {}): any {
  const placement = {
    labels: {},
    destination: { server: 'https://kubernetes.default.svc', namespace: 'shop' },
    ...more,
  };
  const status = statusOf(`argocd/${name}`, 'up-to-date', {
    placement,
    basis: { gates: { rollout: { promotion } } },
  });
  return { status, result: status };
}
const after = (name) => ({ promotion: { from: [{ name }] } });

it.each([
  [
    'by cluster and namespace',
    [
      watch('a', { destination: { name: 'us', namespace: 'shop' } }),
      watch('b', { destination: { server: 'https://eu.test/', namespace: 'shop' } }),
      watch('c'),
    ],
    ['eu.test / shop', 'shop', 'us / shop'],
  ],
  [
    'by label, in waves',
    [
      watch('a', { labels: { env: 'live' }, promotion: { from: [], selector: 'env=test' } }),
      watch('b', { labels: { env: 'test' } }),
    ],
    ['test', 'live'],
  ],
  [
    'by name where stages share a namespace',
    [watch('a', after('b')), watch('b', after('c')), watch('c')],
    ['c', 'b', 'a'],
  ],
  ['in a cycle', [watch('a', after('b')), watch('b', after('a'))], ['b', 'a']],
])('orders environments %s', (_, watches, columns) => {
  expect(columnsOf(cellsOf(watches))).toEqual(columns);
});

it('begins another table before one grows too wide', () => {
  const rows = ['abc', 'bd', 'ef', 'e'].map((names) => ({
    names,
    cells: names.split('').map((environment): any => ({ environment })),
  }));
  expect(tablesOf(rows).map((table) => table.map(({ names }) => names))).toEqual([
    ['abc', 'bd'],
    ['ef', 'e'],
  ]);
});
