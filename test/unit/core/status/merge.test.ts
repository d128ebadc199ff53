import { expect, it } from 'vitest';
import { DAY } from '../../../../lib/core/model/duration.ts';
import { mergeStatus } from '../../../../lib/core/status/merge.ts';
import { statusOf } from '../../../support/stored.ts';

const NOW = 1000;
const placement = { destination: {}, labels: {} };
const read = (at, decision, state, fields = {}) =>
  statusOf('argocd/shop', decision, { at, state, placement, ...fields });
const followed = (at, state) => read(at, 'up-to-date 1.1.0', state, { update: undefined });
const summary = ({ update, fault, rollout }) => `${fault?.reason ?? update.reason} ${rollout.state}`;
const WRITTEN = read(100, 'newer-version 1.0.0 1.1.0', 'pending');
const DOWN = {
  update: undefined,
  fault: { reason: 'registry-error', message: '503', retryable: true },
};

it.each([
  ['a later reading', [WRITTEN, read(200, 'too-young 1.1.0 1.2.0', 'healthy')], 'too-young healthy'],
  ['an earlier reading', [WRITTEN, read(50, 'up-to-date 1.0.0', 'healthy')], 'newer-version pending'],
  ['the progress of a rollout', [WRITTEN, followed(200, 'healthy')], 'newer-version healthy'],
  [
    "a sweep's listing from before that progress",
    [WRITTEN, followed(300, 'healthy'), read(200, 'too-young 1.1.0 1.2.0', 'no-effect')],
    'too-young healthy',
  ],
  [
    'a check that finds the update in place',
    [WRITTEN, read(200, 'up-to-date 1.1.0', 'healthy')],
    'newer-version healthy',
  ],
  [
    'a check that finds another version',
    [WRITTEN, read(200, 'up-to-date 1.3.0', 'healthy')],
    'up-to-date healthy',
  ],
  [
    'a reading after one from a clock that was far ahead',
    [read(NOW + DAY, 'up-to-date 1.0.0', 'healthy'), WRITTEN],
    'newer-version pending',
  ],
])('joins %s', (_, [first, ...later], expected) => {
  expect(summary(later.reduce((stored, found) => mergeStatus(stored, found, NOW), first))).toBe(expected);
});

it('gives the stored status back when nothing is new, so that nothing is written', () => {
  const stored = read(100, 'up-to-date 1.0.0', 'healthy');
  expect(mergeStatus(stored, { ...stored, observedAt: 200, decidedAt: 200 }, NOW)).toBe(stored);
});

it('keeps what waited while nothing can be decided', () => {
  const waits = [{ gate: 'approval', version: { tag: '1.1.0' }, size: 'minor', needed: 1, approvers: [] }];
  const stored = read(100, 'awaiting-approval 1.0.0 1.1.0', 'healthy', { waits });
  expect(mergeStatus(stored, read(200, '-', 'healthy', DOWN), NOW)).toMatchObject({
    waits,
    fault: DOWN.fault,
  });
});
