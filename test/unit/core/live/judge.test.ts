import { describe, expect, it } from 'vitest';
import { judgeCurrent } from '../../../../lib/core/ledger/rollout-facts.ts';
import { rolloutStatusOf } from '../../../../lib/core/live/application-status.ts';

const T0 = Date.parse('2027-01-04T09:00:00Z');
const at = (seconds) => new Date(T0 + seconds * 1000).toISOString();
const URL = 'https://git.test/deploy.git';
const source = (tag) => ({ repoURL: URL, path: 'shop', kustomize: { images: [`shop:${tag}`] } });
const sync = (phase, tag = '1.1.0', more = {}) => ({
  operationState: {
    phase,
    message: 'hook',
    startedAt: at(1),
    finishedAt: phase === 'Running' ? undefined : at(2),
    syncResult: { revision: 'ours', source: source(tag) },
    ...more,
  },
});
const health = (status, seconds) => ({ health: { status, lastTransitionTime: at(seconds) } });
const compared = (status, tag = '1.1.0', revision = 'ours') => ({
  sync: { status, revision, comparedTo: { source: source(tag) } },
});
const error = (message, seconds = 1) => ({
  conditions: [{ type: 'ComparisonError', message, lastTransitionTime: at(seconds) }],
});
const OLD_SYNC = sync('Succeeded', '1.0.0', {
  startedAt: at(-900),
  finishedAt: at(-899),
  syncResult: { revision: 'old', source: source('1.0.0') },
});
const AS_BEFORE = { ...OLD_SYNC, ...health('Healthy', -800), pods: ['1.0.0'] };

/** We wrote 1.1.0 at second 0. By default it was synced at 2, has been Healthy since 10, and it is now 60. */
function judge({
  pods = ['1.1.0'],
  now = 60,
  git = false,
  entry = {},
  deadlineMs,
  seen = {},
  spec = { source: source('1.1.0') },
  ...changed
}: any = {}) {
  const status = {
    reconciledAt: at(3),
    ...compared('Synced'),
    ...sync('Succeeded'),
    ...health('Healthy', 10),
    ...changed,
  };
  const running = pods.map((tag) => ({ tag }));
  const subject = {
    app: { namespace: 'argocd', name: 'shop' },
    readAt: T0 + now * 1000,
    watch: { rollout: { deadlineMs } },
    where: { kind: git ? 'git' : 'spec' },
    status: rolloutStatusOf({ spec, status } as any, running, undefined, git ? { url: URL } : {}),
  };
  const written = {
    version: { tag: '1.1.0' },
    state: 'written',
    at: T0,
    commit: 'ours',
    write: {},
    ...entry,
  };
  return judgeCurrent(
    { versions: [written], holds: [] } as any,
    { subject, now: T0 + now * 1000, ...seen } as any,
  );
}

const WAS_HEALTHY = {
  state: 'healthy',
  firstHealthyAt: T0 + 10_000,
  healthySince: T0 + 10_000,
  appliedAt: T0,
  compared: true,
};

describe('the live state of a version', () => {
  it.each([
    ['healthy', 'it is synced, runs, and has been Healthy for a while', {}],
    ['healthy', 'the pod of a finished Job still has the old version', { pods: ['1.0.0', '1.1.0'] }],
    ['healthy', 'the chart puts a v before the tag', { pods: ['v1.1.0'] }],
    [
      'healthy',
      'the spec has empty fields that the status leaves out',
      { spec: { source: { ...source('1.1.0'), helm: {}, targetRevision: '' } } },
    ],
    [
      'healthy',
      'the branch has moved past our commit',
      { git: true, ...compared('Synced', '1.1.0', 'later') },
    ],
    ['healthy', 'it scales after having been healthy', { entry: WAS_HEALTHY, ...health('Progressing', 50) }],
    [
      'healthy',
      'a render fails long after it came up',
      { entry: WAS_HEALTHY, ...error('`helm template` failed', 40) },
    ],
    ['pending', 'Argo CD has not compared the patch', { ...AS_BEFORE, ...compared('Synced', '1.0.0') }],
    [
      'pending',
      'Argo CD is Synced and Healthy on the commit before ours',
      { git: true, ...AS_BEFORE, ...compared('Synced', '1.1.0', 'old') },
    ],
    [
      'pending',
      'it waits days for a manual sync',
      { ...AS_BEFORE, ...compared('OutOfSync'), now: 300_000, deadlineMs: 60_000 },
    ],
    [
      'pending',
      'a rollback is not synced yet, though its pods never left',
      {
        git: true,
        ...OLD_SYNC,
        ...compared('Synced', '1.1.0', 'old'),
        ...health('Degraded', -50),
        pods: ['1.1.0', '1.2.0'],
      },
    ],
    [
      'pending',
      'the sync that failed was of the version before',
      {
        ...AS_BEFORE,
        ...compared('OutOfSync'),
        operationState: { ...OLD_SYNC.operationState, phase: 'Failed' },
      },
    ],
    [
      'pending',
      'the last sync was a dry run',
      {
        ...compared('OutOfSync'),
        ...sync('Succeeded', '1.1.0', { operation: { sync: { dryRun: true } } }),
        pods: ['1.0.0'],
      },
    ],
    [
      'pending',
      'the repo server is down',
      { ...AS_BEFORE, ...compared('Unknown'), ...error('rpc error: code = Unavailable') },
    ],
    ['progressing', 'the sync is running', { ...sync('Running'), ...health('Healthy', -800) }],
    [
      'progressing',
      'the health is from before the sync ended',
      { reconciledAt: at(1), ...health('Healthy', -800), pods: ['1.0.0', '1.1.0'] },
    ],
    ['progressing', 'it has been Healthy for only two seconds', { now: 12 }],
    ['progressing', 'it is still Degraded from the version before', { ...health('Degraded', -50), now: 10 }],
    [
      'progressing',
      'a canary is paused past the deadline',
      { ...health('Suspended', 10), now: 9000, deadlineMs: 60_000 },
    ],
    ['failed', 'it is Degraded', health('Degraded', 10)],
    ['failed', 'it stays Degraded as the version before was', health('Degraded', -50)],
    ['failed', 'a canary was aborted, and its pods are gone', { ...health('Degraded', 10), pods: ['1.0.0'] }],
    [
      'failed',
      'a hook failed, and the old pods are Healthy',
      { ...AS_BEFORE, ...compared('OutOfSync'), ...sync('Failed') },
    ],
    [
      'failed',
      'a later commit follows a hook that failed',
      {
        git: true,
        ...compared('Synced', '1.1.0', 'later'),
        ...sync('Failed'),
        entry: { compared: true, failure: { cause: 'sync', at: T0 + 2000 } },
      },
    ],
    [
      'failed',
      'it cannot be rendered',
      { ...AS_BEFORE, ...compared('Unknown'), ...error('`helm template` failed') },
    ],
    ['failed', 'it is Progressing past its deadline', { ...health('Progressing', 2), deadlineMs: 30_000 }],
    ['no-effect', 'our commit changed no manifest', { git: true, ...AS_BEFORE }],
    [
      'no-effect',
      'a commit that descends from ours changed none',
      {
        git: true,
        ...AS_BEFORE,
        ...compared('Synced', '1.1.0', 'later'),
        seen: { revisionsWithCommit: ['later'] },
      },
    ],
    [
      'pending',
      'Argo CD has gone back to the commit before ours',
      { git: true, ...AS_BEFORE, ...compared('Synced', '1.1.0', 'old'), entry: { compared: true } },
    ],
    ['unknown', 'it is scaled to zero', { pods: [] }],
    [
      'unknown',
      'a CronJob has not run since the sync',
      { pods: ['1.0.0'], resources: [{ kind: 'CronJob' }] },
    ],
    ['healthy', 'the status has only pods and health', { sync: undefined, reconciledAt: undefined }],
    [
      'pending',
      'such a status shows the old pods',
      { sync: undefined, reconciledAt: undefined, pods: ['1.0.0'] },
    ],
    [
      'unknown',
      'there is no status',
      { sync: undefined, reconciledAt: undefined, health: undefined, pods: [] },
    ],
  ])('is %s when %s', (state, _, facts) => {
    expect(judge(facts).state).toBe(state);
  });

  it.each([
    ['Failed to hydrate revision abc: `helm template .` failed exit status 1', 'failed'],
    ['Failed to hydrate revision abc: failed to commit: failed to push: remote rejected', 'pending'],
  ])('takes this word of the hydrator: %s', (message, state) => {
    const sourceHydrator = { currentOperation: { phase: 'Failed', message, startedAt: at(1) } };
    const spec = { sourceHydrator: { drySource: source('1.0.0') } };
    expect(judge({ git: true, ...AS_BEFORE, spec, sourceHydrator })).toMatchObject({
      state,
      detail: expect.stringContaining(message),
    });
  });

  it('takes the revision of the source that is written, among several', () => {
    const sources = [
      { repoURL: 'https://charts.test', chart: 'shop' },
      { repoURL: URL, ref: 'values' },
    ];
    const withRevisions = (revisions) =>
      judge({
        git: true,
        ...AS_BEFORE,
        spec: { sources },
        sync: { status: 'Synced', revisions, comparedTo: { sources } },
      });
    expect([withRevisions(['ours', 'old']).state, withRevisions(['1.0.0', 'ours']).state]).toEqual([
      'pending',
      'no-effect',
    ]);
  });

  it.each([
    ['the later of the sync and the change of health', {}, 10],
    ['the sync, if the health never changed', health('Healthy', -800), 2],
    ['the first time, after scaling', { entry: WAS_HEALTHY, ...health('Healthy', 50) }, 10],
    [
      'the recovery, after Degraded',
      { entry: { ...WAS_HEALTHY, healthySince: undefined }, ...health('Healthy', 50) },
      50,
    ],
  ])('is healthy since %s', (_, facts, seconds) => {
    expect(judge(facts).since).toBe(T0 + seconds * 1000);
  });
});
