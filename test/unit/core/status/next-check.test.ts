import { expect, it } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../../../lib/core/model/duration.ts';
import { needsDecision, nextCheckAt } from '../../../../lib/core/status/next-check.ts';
import { statusOf } from '../../../support/stored.ts';

// On every grid.
const NOW = 21 * 1000 * HOUR;
const waiting = (...waits) => ({ waits: waits.map((wait) => ({ version: { tag: '1.1.0' }, ...wait })) });
const rolling = (forMs, leftMs = HOUR) => ({
  rollout: { followed: { since: NOW - forMs, until: NOW + leftMs } },
});
const upstream = (proof, until?) => waiting({ gate: 'promotion', proof, until });
const merging = (forMs, checkEveryMs?) => ({ delivery: { mergeAwaitedSince: NOW - forMs, checkEveryMs } });
const down = { fault: { reason: 'registry-error', retryable: true } };
const owed = { update: { reason: 'newer-version', to: { tag: '1.1.0' } } };

it.each([
  ['nothing waits', {}, undefined, false],
  ['a rollout has just begun', rolling(0), 3 * SECOND, false],
  ['a rollout is a minute old', rolling(MINUTE), 7 * SECOND, false],
  ['a rollout is slow', rolling(10 * MINUTE), 45 * SECOND, false],
  ['a rollout is no longer followed', rolling(HOUR, 0), undefined, false],
  ['a pull request has just been opened', merging(0), 15 * SECOND, true],
  ['a pull request is two hours old', merging(2 * HOUR), 5 * MINUTE, true],
  ['a pull request waits for a person', merging(0, MINUTE), MINUTE, true],
  ['a pull request is one of many', merging(0, HOUR), 15 * MINUTE, true],
  ['a pull request is a day old', merging(DAY), undefined, true],
  ['a version is too young', waiting({ gate: 'min-age', until: NOW + 90_500 }), 91 * SECOND, false],
  ['a window opens tomorrow', waiting({ gate: 'window', until: NOW + DAY }), 15 * MINUTE, false],
  ['a window never opens', waiting({ gate: 'window' }), undefined, false],
  ['a freeze has just ended', waiting({ gate: 'freeze', until: NOW }), 3 * SECOND, true],
  ['a freeze ended 20 s ago', waiting({ gate: 'freeze', until: NOW - 20 * SECOND }), 15 * SECOND, true],
  ['a freeze ended two minutes ago', waiting({ gate: 'freeze', until: NOW - 2 * MINUTE }), MINUTE, true],
  ['a measurement fell due during the last look', { rollout: { verifyAt: NOW - 500 } }, 3 * SECOND, false],
  ['a freeze ended an hour ago', waiting({ gate: 'freeze', until: NOW - HOUR }), 15 * MINUTE, true],
  ['a version soaks', upstream({ state: 'soaking' }, NOW + HOUR), 30 * SECOND, false],
  ['a soak is about to end', upstream({ state: 'soaking' }, NOW + 4 * SECOND), 4 * SECOND, false],
  ['somebody else rolls it out upstream', upstream({ state: 'not-healthy', since: NOW }), 7 * SECOND, false],
  ['tagwire follows it upstream', upstream({ state: 'not-healthy' }), undefined, false],
  ['it has not run upstream', upstream({ state: 'not-run' }), undefined, false],
  ['a person must approve', waiting({ gate: 'approval' }), undefined, false],
  ['a registry is down, and nothing was due', down, undefined, false],
  ['an update could not be written', { ...down, ...owed }, 15 * MINUTE, true],
  [
    'two gates end at different times',
    waiting({ gate: 'min-age', until: NOW + 5 * MINUTE }, { gate: 'window', until: NOW + 2 * MINUTE }),
    2 * MINUTE,
    false,
  ],
])('when %s', (_, fields, afterMs, decides) => {
  const status = statusOf('argocd/shop', 'up-to-date 1.0.0', fields);
  expect([nextCheckAt(status, NOW), needsDecision(status, NOW)]).toEqual([afterMs && NOW + afterMs, decides]);
});

it('gives one time to readings a moment apart, and a later one to a message that comes a little early', () => {
  const status = statusOf('argocd/shop', 'up-to-date 1.0.0', rolling(10 * MINUTE));
  const times = [0, 20_000, 44_700].map((later) => nextCheckAt(status, NOW + later)! - NOW);
  expect(times).toEqual([45 * SECOND, 45 * SECOND, 90 * SECOND]);
});
