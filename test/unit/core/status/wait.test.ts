import { expect, it } from 'vitest';
import { OPERATOR } from '../../../../lib/core/model/watch-status.ts';
import { resultOf } from '../../../../lib/core/status/result.ts';
import { standingOfVersion, storedStanding } from '../../../../lib/core/status/version-standing.ts';
import { judgeWait, overallWait } from '../../../../lib/core/status/wait.ts';
import { statusOf } from '../../../support/stored.ts';

const [OLD, NEW] = ['a', 'b'].map((letter) => `sha256:${letter.repeat(64)}`);

const GATES = {
  'too-young': 'min-age',
  'not-promoted': 'promotion',
  reverted: 'hold',
  paused: 'pause',
  pinned: 'pin',
};
const WAIT_FACTS = {
  why: 'failed',
  by: 'annotation',
  pin: { version: { tag: '1.1' }, actor: 'ada', at: 0 },
};
const WANTED = { tag: '1.1' };

/** One status, from `REASON FROM TO STATE`. */
function statusFrom(text: string, application = 'argocd/shop'): any {
  const [reason, from, to, state] = text.split(' ');
  const status = statusOf(application, text, {
    state,
    alias: reason === 'cluster-unreachable' ? null : 'app',
  });
  const proof = { state: state === 'withdrawn' ? 'failed' : 'not-run' };
  if (reason in GATES)
    return { ...status, waits: [{ ...WAIT_FACTS, proof, gate: GATES[reason], version: status.update.to }] };
  if (reason === 'newer-version') return { ...status, delivery: { isPreview: true } };
  if (reason.startsWith('pull-request'))
    return { ...statusOf(application, `newer-version ${from} ${to}`), delivery: { reason } };
  if (reason === 'up-to-date') return status;
  const failure = { cause: 'degraded', detail: 'it crashed', blamed: true, version: status.update.from };
  if (reason === 'rollout-failed')
    return { ...statusFrom(`too-young ${from} ${to} failed`), rollout: { ...status.rollout, failure } };
  return {
    ...status,
    fault: { reason, message: reason, retryable: reason.endsWith('-unreachable') || state === 'throttled' },
  };
}

const lookAt = (status) => ({
  result: resultOf(status, OPERATOR),
  standing: standingOfVersion(status, WANTED),
});

const DUE = 'newer-version 1.0 1.1 healthy';
const [RUNS, FAILS] = ['up-to-date 1.1 - healthy', 'up-to-date 1.1 - failed'];
const [YOUNG, OUTAGE] = ['too-young 1.0 1.1 healthy', 'registry-unreachable 1.0 - unknown'];

it.each([
  ["is not fooled by the old version's health", [DUE], 'waiting', 'waiting'],
  [
    "is not stopped by the old version's failure",
    ['newer-version 1.0 1.1 failed', 'rollout-failed 1.0 1.1 failed'],
    'waiting',
    'waiting',
  ],
  ['ends when it is healthy', [DUE, 'up-to-date 1.1 - pending', RUNS], 'done', 'done'],
  ['takes a pinned version that is healthy', ['pinned 1.1 - healthy'], 'done', 'done'],
  ['gives up on a failure that lasts', [FAILS, FAILS], 'hopeless', 'hopeless'],
  [
    'goes on after a failure that passes',
    [FAILS, 'up-to-date 1.1 - progressing', FAILS],
    'waiting',
    'waiting',
  ],
  [
    'gives up when a deployment elsewhere rolls back',
    ['up-to-date 1.1 - pending', DUE],
    'hopeless',
    'hopeless',
  ],
  ['gives up on a held version', ['reverted 1.0 1.1 healthy'], 'hopeless', 'hopeless'],
  ['gives up when a newer version overtakes it', [DUE, 'up-to-date 1.2 - pending'], 'hopeless', 'hopeless'],
  ['waits through a gate only for a named Application', [YOUNG], 'gated', 'waiting'],
  ['does the same before a promotion', ['not-promoted 1.0 1.1 healthy'], 'gated', 'waiting'],
  ['does the same under a pause', ['paused 1.0 - healthy'], 'gated', 'waiting'],
  ['goes on when a gate closes later', [DUE, YOUNG], 'waiting', 'waiting'],
  ['tells a policy that leaves it out', ['up-to-date 1.0 - healthy'], 'unconcerned', 'hopeless'],
  ['chooses once an outage is over', [OUTAGE, YOUNG], 'gated', 'waiting'],
  [
    'takes no outage for a rollback',
    ['up-to-date 1.1 - pending', OUTAGE, 'cluster-unreachable - - unknown', RUNS],
    'done',
    'done',
  ],
  ['goes on while a secret store is throttled', ['secret-unavailable 1.0 - throttled'], 'waiting', 'waiting'],
  ['gives up on a secret that is missing', ['secret-unavailable 1.0 - unknown'], 'hopeless', 'hopeless'],
  [
    'leaves out bad settings, unless they are named',
    ['invalid-settings - - unknown'],
    'unconcerned',
    'hopeless',
  ],
  ['gives up on settings that go bad', [DUE, 'invalid-settings - - unknown'], 'hopeless', 'hopeless'],
  ['gives up on a version that failed upstream', ['not-promoted 1.0 1.1 withdrawn'], 'gated', 'hopeless'],
  [
    'waits for a pull request',
    ['pull-request-opened 1.0 1.1 healthy', 'pull-request-open 1.0 1.1 healthy'],
    'waiting',
    'waiting',
  ],
  [
    'waits for a tag that was pushed again',
    [`newer-version 1.1@${OLD} 1.1@${NEW} healthy`],
    'waiting',
    'waiting',
  ],
])('%s', (_title, looks, unnamed, named) => {
  const after = (throughGates) =>
    looks.reduce(
      (earlier, look) => judgeWait([lookAt(statusFrom(look))], throughGates, earlier),
      [] as any[],
    );
  expect([after(false), after(true)]).toMatchObject([[{ state: unnamed }], [{ state: named }]]);
});

it('needs one Application that takes the version, and all that do', () => {
  const judged = (...looks) =>
    judgeWait(
      looks.map((look, index) => lookAt(statusFrom(look, `argocd/${index}`))),
      false,
      [],
    );
  expect([judged(RUNS, YOUNG), judged(RUNS, DUE), judged(YOUNG)].map(overallWait)).toEqual([
    'done',
    'waiting',
    'hopeless',
  ]);
  expect(overallWait(judgeWait([], false, judged(DUE)))).toBe('hopeless');
});

const candidates = (...found) => ({
  selection: {},
  candidates: found.map((one) => ({ tag: one.split(' ')[0], found: one.split(' ')[1] })),
});
const written = (decision) => statusOf('argocd/shop', decision);
const betterWaits = (basis) => ({ ...statusFrom('too-young 1.0 1.3 healthy'), basis });

it.each([
  ['has written a newer version', written('newer-version 1.0 1.2'), 'passed-over'],
  [
    'is past it, while a still newer one waits',
    betterWaits(candidates('1.3 waiting', '1.2 current', '1.1')),
    'passed-over',
  ],
  [
    'leaves it out, while another waits',
    betterWaits(candidates('1.3 waiting', '1.0 current')),
    'passed-over',
  ],
  ['has a better one wait for a window', betterWaits(candidates('1.3 best', '1.1', '1.0')), 'behind'],
  [
    'has had its pull request closed',
    { ...written('newer-version 1.0 1.1'), delivery: { reason: 'pull-request-declined' } },
    'refused',
  ],
])('knows where the version stands with a watch that %s', (_, status, standing) => {
  expect(standingOfVersion(status, WANTED)).toBe(standing);
});

const BEFORE_THE_PUSH = { ...statusFrom('up-to-date 1.0 - healthy'), decidedAt: 10 };
const lookup = (text, decidedAt = 20) => ({ version: WANTED, status: { ...statusFrom(text), decidedAt } });

it.each([
  ['before the lookup is answered', BEFORE_THE_PUSH, undefined, 'unseen'],
  ['that the lookup finds behind', BEFORE_THE_PUSH, lookup(DUE), 'next'],
  ['that the lookup confirms', BEFORE_THE_PUSH, lookup('up-to-date 1.0 - healthy'), 'passed-over'],
  ['whose lookup met an outage', BEFORE_THE_PUSH, lookup(OUTAGE), 'unseen'],
  [
    'that is newer than the lookup',
    { ...written('newer-version 1.0 1.2'), decidedAt: 30 },
    lookup(DUE),
    'passed-over',
  ],
  ['that has the version already', statusFrom(RUNS), undefined, 'written'],
  [
    'that has the tag, which it follows by digest',
    { ...statusFrom(RUNS), basis: { selection: { strategy: 'digest' } } },
    undefined,
    'unseen',
  ],
])('judges a stored status %s', (_, stored, looked, standing) => {
  expect(storedStanding(stored, WANTED, looked).standing).toBe(standing);
});
