import { describe, expect, it } from 'vitest';
// What a running Argo CD and its cluster showed in the end-to-end tests. docs/contributing.md tells how to record more.
import recorded from '../../../cases/workloads.json' with { type: 'json' };
import { observeRollout } from '../../../../lib/core/ledger/observe-rollout.ts';
import { judgeCurrent, withWorkloads } from '../../../../lib/core/ledger/rollout-facts.ts';
import { rolloutStatusOf } from '../../../../lib/core/live/application-status.ts';
import { runningVersions } from '../../../../lib/core/live/versions.ts';
import { MINUTE, SECOND } from '../../../../lib/core/model/duration.ts';
import { DOCKER_NAMING } from '../../../../lib/core/model/image.ts';
import { range } from '../../../support/fleet.ts';

const versionsIn = (images) => runningVersions(images, 'registry.test/shop', DOCKER_NAMING);
const ALWAYS_DENIED = [{ kind: 'deny', schedule: '* * * * *', duration: '1h', applications: ['*'] }];

/** The record and the reading of a recording, `later` ms after it was made. Without `reads` it has only the Application. */
function readingOf(one: any, { later = 0, reads = true, entry = {}, windows = [] }: any = {}): [any, any] {
  const { application, version, writtenAt, healthySince, deadlineMs, workloads, missing, jobs, pods } = one;
  const readAt = one.readAt + later;
  const running = versionsIn(application.status.summary?.images);
  const subject = {
    readAt,
    app: application.metadata,
    watch: { rollout: { deadlineMs } },
    where: { kind: 'spec' },
    status: rolloutStatusOf(application, running, windows),
  };
  const health = { state: healthySince ? 'healthy' : 'written', firstHealthyAt: healthySince, healthySince };
  const written = {
    version: { tag: version },
    at: writtenAt,
    write: {},
    compared: true,
    ...health,
    ...entry,
  };
  const seen: any = { subject, versionsIn, now: readAt };
  return [
    { versions: [written], holds: [] },
    reads ? withWorkloads(seen, { workloads, missing, jobs, pods, readAt }) : seen,
  ];
}

const judge = (one, options?) => judgeCurrent(...readingOf(one, options));

const named = (name: string): any => structuredClone(recorded.find((one) => one.name === name));

it.each(recorded)('$name is $state', (one) => {
  expect(judge(one, { windows: one.name.includes('window') ? ALWAYS_DENIED : [] })).toMatchObject({
    state: one.state,
    detail: expect.stringContaining(one.words),
  });
});

it.each([
  ['a crash after the rollout, at first', 100 * SECOND, 'progressing'],
  ['a crash after the rollout, at first', 2 * MINUTE, 'failed degraded'],
  ['a git server that answers 502', 60 * MINUTE, 'pending'],
  ['a StatefulSet with OnDelete', 60 * MINUTE, 'progressing'],
  ['a canary that is paused', 60 * MINUTE, 'progressing'],
  ['a slow migration after a Degraded version', 20 * MINUTE, 'progressing'],
  ['a slow migration after a Degraded version', 31 * MINUTE, 'progressing stuck'],
  ["an operator's resource, before the operator acts", 31 * MINUTE, 'progressing stuck'],
  ['a Deployment with no replicas', 60 * MINUTE, 'unknown'],
  ['a version that waits for a sync by hand', 60 * MINUTE, 'pending'],
])('%s, after %i ms more, is %s', (name, later, expected) => {
  const { state, failure } = judge(named(name), { later });
  expect([state, failure?.cause].filter(Boolean).join(' ')).toBe(expected);
});

it.each([
  ['a crash after the rollout, at first', 0, 'progressing'],
  ['a Deployment that was deleted', 0, 'progressing'],
  ['a Deployment past its progress deadline', 0, 'progressing'],
  ['a Deployment past its progress deadline', 2 * MINUTE, 'failed'],
  ['a ScaledObject that is Degraded', 25 * SECOND, 'progressing'],
  ['a slow migration after a Degraded version', 10 * MINUTE, 'progressing'],

  ['a CronJob in its first run', MINUTE, 'unknown'],
  ['a smoke test that failed behind a later commit', 0, 'failed'],
  ['an Application that stays OutOfSync without pruning', MINUTE, 'healthy'],
  ['a suspended Job beside a Deployment', MINUTE, 'healthy'],
])('by the Application alone, %s, after %i ms more, is %s', (name, later, state) => {
  expect(judge(named(name), { later, reads: false }).state).toBe(state);
});

describe('a version that has been healthy for ten minutes', () => {
  const base = named('a Deployment that has rolled out');
  const [since, now] = [base.readAt, base.readAt + 10 * MINUTE];
  const ago = (seconds: number) => new Date(now - seconds * SECOND).toISOString();

  /** Times are seconds ago. */
  function pod({
    made = 700,
    ready = true,
    changed = made,
    restarts = 0,
    exited = changed,
    waiting,
    digest,
    ...fields
  }: any = {}) {
    const [{ metadata, spec, status }] = base.pods;
    const [{ name, imageID }] = status.containerStatuses;
    const lastState =
      restarts > 0 ? { terminated: { exitCode: 137, reason: 'OOMKilled', finishedAt: ago(exited) } } : {};
    return {
      metadata: { ...metadata, creationTimestamp: ago(made), deletionTimestamp: fields.deleted && ago(1) },
      spec,
      status: {
        phase: fields.phase ?? 'Running',
        conditions: [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: ago(changed) }],
        containerStatuses: [
          {
            name,
            imageID: digest ?? imageID,
            restartCount: restarts,
            state: { waiting: waiting && { reason: waiting } },
            lastState,
          },
        ],
      },
    };
  }
  const times = (count, options?) => range(0, count).map(() => pod(options));
  const LOOPING = { ready: false, changed: 130, restarts: 4, exited: 20, waiting: 'CrashLoopBackOff' };

  function verdictOn(pods, entry = {}) {
    const [workload] = structuredClone(base.workloads);
    workload.spec.replicas = pods.length;
    workload.status.readyReplicas = pods.filter(
      ({ status }) => status.conditions[0].status === 'True',
    ).length;
    const judged = judge(
      { ...base, healthySince: since, workloads: [workload], pods },
      { later: 10 * MINUTE, entry },
    );
    if (judged.state !== 'healthy') return judged.state;
    return judged.since === since
      ? 'unbroken'
      : `healthy for ${Math.round((now - judged.since!) / SECOND)} s`;
  }

  it.each([
    ['nothing happened', times(3), 'unbroken'],
    ['new pods are starting', [pod(), ...times(9, { made: 300, ready: false })], 'unbroken'],
    [
      'its only pod was evicted, and the next is starting',
      [pod({ phase: 'Failed', ready: false }), pod({ made: 30, ready: false })],
      'unbroken',
    ],
    ['its only pod is being deleted', [pod({ deleted: true, ready: false, changed: 5 })], 'unbroken'],
    ['a node was drained, and all its pods are new', times(3, { made: 100 }), 'unbroken'],
    ['one pod of three restarted once', [...times(2), pod({ changed: 100, restarts: 1 })], 'unbroken'],
    ['one pod of twenty keeps crashing', [...times(19), pod(LOOPING)], 'unbroken'],
    ['its only pod restarted once', [pod({ changed: 100, restarts: 1 })], 'healthy for 100 s'],
    ['most pods were not ready for a while', [pod(), ...times(2, { changed: 40 })], 'healthy for 40 s'],
    [
      'one pod of three kept restarting until a while ago',
      [...times(2), pod({ changed: 90, restarts: 5 })],
      'healthy for 90 s',
    ],
    ['a new pod kept restarting', [pod({ made: 300, changed: 90, restarts: 3 })], 'healthy for 90 s'],
    ['the replacement of its only pod never turns ready', [pod({ made: 200, ready: false })], 'progressing'],
    ['most pods are not ready', [pod(), ...times(2, { ready: false, changed: 200 })], 'progressing'],
    ['one pod of three keeps crashing', [...times(2), pod(LOOPING)], 'progressing'],
    ['half of its pods keep crashing', [pod(), pod(LOOPING)], 'progressing'],
    ['its pod is ready between two crashes', [pod({ changed: 3, restarts: 3, exited: 10 })], 'progressing'],
    ['a long wait ended in a first crash', [pod({ ...LOOPING, restarts: 1 })], 'progressing'],
    ['most pods have kept crashing for two minutes', [pod(), ...times(2, LOOPING)], 'failed'],
    [
      'its pod has been unable to pull for two minutes',
      [pod({ made: 125, ready: false, waiting: 'ErrImagePull' })],
      'failed',
    ],
  ])('where %s', (_, pods, expected) => {
    expect(verdictOn(pods)).toBe(expected);
  });

  it.each([
    [110, 'progressing'],
    [135, 'failed'],
  ])('whose pod is ready between crashes that began %i s ago is %s', (seconds, expected) => {
    expect(
      verdictOn([pod({ changed: 3, restarts: 4, exited: 10 })], { crashingSince: now - seconds * SECOND }),
    ).toBe(expected);
  });

  it('starts again when new pods have pulled another image under its tag', () => {
    expect(verdictOn([pod({ made: 100, digest: 'shop@sha256:new' })], { ranDigests: ['sha256:old'] })).toBe(
      'healthy for 100 s',
    );
  });
});

describe('a CronJob', () => {
  const afterRun = () => named('a CronJob after a run');

  it('waits for its next run, with no deadline', () => {
    const one = afterRun();
    one.workloads[0].status = {};
    expect(judge({ ...one, jobs: [], pods: [], deadlineMs: 1 })).toMatchObject({
      state: 'unknown',
      isOpen: true,
    });
  });

  it('is proved by a run whose Job is gone', () => {
    expect(judge({ ...afterRun(), jobs: [], pods: [] }).state).toBe('healthy');
  });

  it('fails with its last run, and is only a note beside a Deployment', () => {
    const one = afterRun();
    one.workloads[0].status.lastSuccessfulTime = undefined;
    one.jobs = one.jobs.filter(({ status }) => status.conditions);
    for (const job of one.jobs) for (const condition of job.status.conditions) condition.type = 'Failed';
    expect(judge(one)).toMatchObject({
      state: 'failed',
      detail: expect.stringContaining('has failed in its last run'),
    });

    const { workloads, pods } = named('a Deployment that has rolled out');
    const beside = judge(
      { ...one, workloads: [...one.workloads, ...workloads], pods },
      { later: 60 * MINUTE },
    );
    expect(beside).toMatchObject({ state: 'healthy', detail: expect.stringContaining('But the CronJob') });
  });
});

it('finds no effect where a good sync left the template as it was', () => {
  const judged = judge({ ...named('a Deployment that has rolled out'), version: '1.2.0' });
  expect(judged).toMatchObject({
    state: 'no-effect',
    detail: expect.stringMatching(/the Deployment \S+ has 1\.1\.0/),
  });
});

it('finds none yet where that sync was of the version before, though it ended after the write', () => {
  const one = named('a Deployment that has rolled out');
  Object.assign(one.application.status.sync, { status: 'OutOfSync', revision: 'ours' });
  expect(judge({ ...one, version: '1.2.0' }, { later: MINUTE }).state).toBe('pending');
});

it('does not blame a version for the progress deadline of the one before it', () => {
  const one = named('a Deployment past its progress deadline');
  expect(judge({ ...one, writtenAt: one.readAt + 2 * SECOND }, { later: 5 * SECOND }).state).toBe(
    'progressing',
  );
});

it('takes the template of a Rollout from the Deployment that it refers to', () => {
  const one = named('a canary that was aborted');
  const [rollout] = one.workloads;
  const referenced = {
    kind: 'Deployment',
    metadata: { ...rollout.metadata, name: 'base' },
    spec: { replicas: 0, template: rollout.spec.template },
  };
  const referring = (workloadObservedGeneration) => ({
    ...rollout,
    spec: { replicas: 1, workloadRef: { name: 'base' } },
    status: { ...rollout.status, workloadObservedGeneration },
  });
  const states = ['0', String(rollout.metadata.generation)].map(
    (seen) => judge({ ...one, workloads: [referring(seen), referenced] }).state,
  );
  expect(states).toEqual(['progressing', 'failed']);
});

it('holds nothing against a version whose pods are not ready because another container crashes', () => {
  const one = named('a Deployment past its progress deadline');
  for (const { spec, status } of one.pods.filter((pod) => pod.spec.containers[0].image.endsWith('1.1.0'))) {
    const [own] = status.containerStatuses;
    spec.containers.push({ name: 'proxy', image: 'registry.test/proxy:2' });
    status.containerStatuses = [
      { name: own.name, restartCount: 0, state: { running: {} } },
      { ...own, name: 'proxy' },
    ];
  }
  expect(judge({ ...one, deadlineMs: MINUTE }, { later: 5 * MINUTE })).toMatchObject({
    state: 'progressing',
    failure: { cause: 'stuck' },
    detail: expect.stringContaining('in another container, proxy'),
  });
});

it('holds nothing against a version whose StatefulSet waits for a broken pod of an earlier one', () => {
  const one = named('a StatefulSet with OnDelete');
  one.workloads[0].spec.updateStrategy = { type: 'RollingUpdate' };
  one.pods[0].status.conditions = [{ type: 'Ready', status: 'False' }];
  expect(judge({ ...one, deadlineMs: MINUTE }, { later: 5 * MINUTE })).toMatchObject({
    state: 'progressing',
    failure: { cause: 'stuck' },
    detail: expect.stringContaining('must be deleted'),
  });
});

it.each([
  ['a version that crashes', {}, {}, true, true],
  ['one that was written into the same trouble', { failingBefore: true }, {}, true, false],
  [
    'one that was written while only the sync failed',
    { failingBefore: true, wasOnlySyncFailing: true },
    {},
    true,
    true,
  ],
  [
    'one that has been healthy since the trouble',
    { failingBefore: true },
    { firstHealthyAt: Infinity },
    true,
    true,
  ],
  ['a Degraded Application, by its word alone', {}, {}, false, true],
  ['one that has been Degraded since before the write', {}, { degradedBy: -MINUTE }, false, false],
])('is the update to blame for %s', (_, write, { degradedBy, ...entry }: any, reads, isBlamed) => {
  const one = named('a Deployment past its progress deadline');
  if (degradedBy)
    one.application.status.health.lastTransitionTime = new Date(one.writtenAt + degradedBy).toISOString();
  const [{ failure }] = observeRollout(
    ...readingOf(one, { later: 3 * MINUTE, reads, entry: { write, ...entry } }),
  ).versions;
  expect([failure?.cause, failure?.blamed]).toEqual(['degraded', isBlamed]);
});
