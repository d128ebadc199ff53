import { expect, it } from 'vitest';
import { functionPermissions } from '../../../infra/stack/permissions.ts';
import { parseConfig } from '../../../lib/config/parse.ts';

const prometheus = { url: 'https://prometheus.example.com' };
const QUERY = { prometheus, query: 'up', min: 1 };
const configOf = (errors, more = {}) =>
  parseConfig(JSON.stringify({ verifications: { errors }, ...more }), 'tagwire.yaml');

it.each([
  [
    { ...QUERY, query: 'rate(a[2m]) / max_over_time(b[1h30m:1m])' },
    { delayMs: 5_400_000, forMs: 300_000, intervalMs: 30_000 },
  ],
  [
    { ...QUERY, query: 'rate(a[2m])', delay: '0s', min: '-1e-3' },
    { delayMs: 0, min: -0.001 },
  ],
  [
    { prometheus, alerts: { page: true } },
    { kind: 'alerts', delayMs: 0, labels: { page: 'true' } },
  ],
  [{ external: null }, { kind: 'external', forMs: 3_600_000 }],
])('%j is read with its defaults', (written, read) =>
  expect(configOf(written).verifications.errors).toMatchObject(read),
);

it.each([
  [{ prometheus, query: 'up' }, 'could never fail'],
  [{ ...QUERY, max: 0 }, 'could never pass'],
  [{ ...QUERY, max: '1%' }, 'Write 1% as 0.01'],
  [{ ...QUERY, alerts: {} }, 'Give just one'],
  [{ query: 'up', min: 1 }, 'needs "prometheus"'],
  [{ ...QUERY, prometheus: { service: 'prometheus' } }, 'monitoring/prometheus:9090'],
  [{ ...QUERY, prometheus: { ...prometheus, secret: 'hunter2' } }, 'must refer to the secret'],
  [{ ...QUERY, query: 'up{a="{{ .Nmae }}"}' }, 'Nmae'],
  [{ ...QUERY, query: 'errors_{{ .Name }}' }, 'outside double quotes'],
  [{ ...QUERY, query: 'up{a=`{{ .Name }}`}' }, 'outside double quotes'],
  [{ ...QUERY, interval: '0s' }, 'too often'],
  [{ external: {}, for: '5m' }, '"for" means nothing'],
])('%j is refused', (written, words) => expect(() => configOf(written)).toThrow(words));

it('an environment names only those that exist', () => {
  const environments = [{ name: 'staging', match: {}, require: { verify: ['errors', 'erors'] } }];
  expect(() => configOf(QUERY, { environments })).toThrow(
    'There is no verification "erors". Did you mean "errors"?',
  );
});

it.each([
  [
    { url: 'https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/ws-1' },
    /aps:QueryMetrics.*eu-west-1.*workspace\/ws-1/,
  ],
  [{ ...prometheus, sigv4: { roleArn: 'arn:aws:iam::111122223333:role/metrics' } }, /role\/metrics/],
  [{ ...prometheus, secret: 'secretsmanager:tagwire/prometheus' }, /tagwire\/prometheus/],
])('only the function that measures may reach %j', (server, right) => {
  const config = configOf({ ...QUERY, prometheus: server });
  const names = ['check', 'write', 'status', 'sweep'] as const;
  expect(names.filter((name) => right.test(JSON.stringify(functionPermissions(config, name))))).toEqual([
    'check',
  ]);
});

it('an abbreviated field is not taken for another', () => {
  expect(() => configOf({ ...QUERY, query: 'up{namespace="{{ .DestNamespace }}"}' })).toThrow(
    '.DestinationNamespace?',
  );
});
