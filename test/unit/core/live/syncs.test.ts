import { expect, it } from 'vitest';
import { application } from '../../../../lib/adapters/argocd/resources.ts';
import { runningCharts } from '../../../../lib/core/artifacts/chart/running.ts';
import { isRenderError, isSyncInterrupted } from '../../../../lib/core/live/argocd-errors.ts';
import { failedSyncsIn } from '../../../../lib/core/live/sync-events.ts';
import { blockingWindows, windowsFor } from '../../../../lib/core/live/sync-windows.ts';

const LOADING =
  'Failed to load target state: failed to generate manifest for source 1 of 1: rpc error: code = Unknown desc = ';

it.each([
  [
    `${LOADING}\`helm template . --name-template shop\` failed exit status 1: Error: execution error at (app/templates/guard.yaml:1:38)`,
    true,
  ],
  [
    `${LOADING}\`kustomize build <path to cached source>/shop\` failed exit status 1: Error: accumulating resources`,
    true,
  ],
  [`${LOADING}Failed to unmarshal "app.yaml": error converting YAML to JSON`, true],
  [
    `${LOADING}plugin sidecar failed. error generating manifests in cmp: rpc error: code = Unknown desc = \`sh -c render\` failed exit status 1`,
    true,
  ],
  [
    `${LOADING}\`git fetch origin --tags --force --prune\` failed exit status 128: fatal: The requested URL returned error: 502`,
    false,
  ],
  [
    `${LOADING}\`kustomize build shop\` failed exit status 1: Error: failed to run '/usr/bin/git fetch --depth=1 https://git.test/base'`,
    false,
  ],
  [
    `${LOADING}\`helm pull oci://charts.test/shop --version 1.1.0\` failed exit status 1: Error: 429 Too Many Requests`,
    false,
  ],
  [`${LOADING}\`helm template . --name-template shop\` failed timeout after 1m30s`, false],
  ['Failed to load live state: failed to get cluster info for "https://edge.test"', false],
  ['rpc error: code = Unavailable desc = connection error', false],
  ['something that no release of Argo CD has said yet', false],
])('whether this comes from rendering: %s', (message, expected) => {
  expect(isRenderError(message)).toBe(expected);
});

it.each([
  [
    'one or more synchronization tasks completed unsuccessfully, reason: dial tcp 10.0.0.1:5432: connection refused',
    false,
  ],
  [
    'one or more objects failed to apply, reason: Deployment.apps "app" is invalid: spec.selector: field is immutable',
    false,
  ],
  [
    'one or more objects failed to apply, reason: failed calling webhook "policy.test": context deadline exceeded',
    true,
  ],
  ['Operation terminated', true],
  [`ComparisonError: ${LOADING}\`git fetch origin\` failed exit status 128`, true],
])('whether an outage or a person ended this sync: %s', (message, expected) => {
  expect(isSyncInterrupted(message)).toBe(expected);
});

it('pairs each failure in the Events with the start before it, also within one second', () => {
  const event = (name, second, reason, type = 'Normal', message = '') => ({
    metadata: { name },
    lastTimestamp: `1970-01-01T00:00:0${second}Z`,
    reason,
    type,
    message,
  });
  const failed = 'Sync operation to abc failed: one or more synchronization tasks completed unsuccessfully';
  const events = [
    event('shop.4', 5, 'OperationStarted'),
    event('shop.3', 5, 'OperationCompleted', 'Warning', failed),
    event('shop.2', 2, 'OperationStarted'),
    event(
      'shop.1',
      1,
      'OperationCompleted',
      'Warning',
      'Sync operation to old failed: its start has expired',
    ),
    event('shop.5', 7, 'OperationCompleted', 'Normal', 'Sync operation to def succeeded'),
  ];
  expect(failedSyncsIn(events)).toMatchObject([
    { revision: 'abc', startedAt: 2000, finishedAt: 5000, isInterrupted: false },
  ]);
});

const window = (kind, schedule, more = {}) => ({ kind, schedule, duration: '2h', ...more });

// A Monday.
it.each([
  ['a deny window that is active', [window('deny', '0 9 * * 1')], 1],
  ['a deny window that has just ended', [window('deny', '0 8 * * *')], 0],
  ['a deny window in another zone', [window('deny', '0 11 * * *', { timeZone: 'Europe/Berlin' })], 1],
  ['allow windows of which none is open', [window('allow', '0 20 * * *'), window('allow', '0 9 * * 2')], 2],
  ['allow windows of which one is open', [window('allow', '0 20 * * *'), window('allow', '30 9 * * *')], 0],
  ['a deny window within an allow window', [window('allow', '0 9 * * *'), window('deny', '0 9 * * *')], 1],
  [
    'a window that cannot be read',
    [window('allow', 'weekdays'), window('deny', '* * * * *', { timeZone: 'Mars' })],
    0,
  ],
])('at 10:00 UTC, counts the blocking ones among %s', (_, windows, count) => {
  expect(blockingWindows(windows, Date.parse('2027-01-04T10:00Z'))).toHaveLength(count);
});

it.each([
  [{ applications: ['shop-*'] }, true],
  [{ applications: ['cart'], clusters: ['https://*.test'] }, true],
  [{ applications: ['cart'], namespaces: ['shop'], andOperator: true }, false],
  [{ applications: ['*'], namespaces: ['shop'], andOperator: true }, true],
  [{}, false],
])('whether a window for %j applies', (criteria, applies) => {
  const app: any = { name: 'shop-eu', destination: { server: 'https://edge.test', namespace: 'shop' } };
  expect(windowsFor(app, [window('deny', '* * * * *', criteria)])).toHaveLength(Number(applies));
});

it('tells the chart that runs while the next one is being synced', () => {
  const sourceAt = (targetRevision) => ({ repoURL: 'https://charts.test', chart: 'shop', targetRevision });
  const history = ['0.9.0', '1.0.0'].map((revision) => ({ revision, source: sourceAt(revision) }));
  const status = {
    sync: { status: 'OutOfSync', revision: '1.1.0' },
    operationState: { phase: 'Running' },
    history,
  };
  const read = application.parse({ metadata: { name: 'shop' }, spec: { source: sourceAt('1.1.0') }, status });
  expect(runningCharts(read)).toMatchObject([{ version: { tag: '1.0.0' } }]);
});
