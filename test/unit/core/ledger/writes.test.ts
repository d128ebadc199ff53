import { expect, it } from 'vitest';
import {
  addIntent,
  dropIntent,
  dropProposal,
  markProposed,
  markWritten,
  restartRollout,
} from '../../../../lib/core/ledger/writes.ts';
import {
  BLAMED,
  holdOn,
  holdsOf,
  othersEntry,
  ownEntry,
  recordOf,
  versionsOf,
} from '../../../support/ledger.ts';

const intent = (version, fields = {}) => ownEntry(version, { state: 'intended', at: 200, ...fields });
const VERDICT = { reason: 'pull-request-open', message: 'It waits.' } as const;

it.each([
  ['stands beside the current version', [ownEntry('1')], ['1 written', '9 intended']],
  ['replaces one for the same version', [intent('9', { id: 'earlier' })], ['9 intended']],
  [
    'keeps the two before it',
    [intent('1'), intent('2'), intent('3')],
    ['2 intended', '3 intended', '9 intended'],
  ],
])('an intent %s', (_, versions, expected) => {
  expect(versionsOf(addIntent(recordOf(versions), intent('9')))).toEqual(expected);
});

it('drops an intent or a proposal, but no version that reached the target', () => {
  const record = recordOf([ownEntry('1'), intent('2'), ownEntry('3', { state: 'proposed' })]);
  expect(dropIntent(record, '1')).toBe(record);
  expect(versionsOf(dropIntent(record, '2'))).toEqual(['1 written', '3 proposed']);
  expect(versionsOf(dropProposal(record))).toEqual(['1 written', '2 intended']);
});

it('lets one version wait at a time, and keeps its branch', () => {
  const record = recordOf([
    ownEntry('1'),
    ownEntry('2', { state: 'proposed' }),
    intent('3', { proposal: { branch: 'updates' } }),
  ]);
  const proposed = markProposed(record, '3', { verdict: VERDICT });
  expect(versionsOf(proposed)).toEqual(['1 written', '3 proposed']);
  expect(proposed.versions[1].proposal).toEqual({ branch: 'updates', verdict: VERDICT });
  expect(markProposed(proposed, '3', { verdict: VERDICT })).toBe(proposed);
  expect(markProposed(record, '1', { verdict: VERDICT })).toBe(record);
});

const failed = ownEntry('1', { state: 'failed', failure: BLAMED });
const holds = [holdOn('0.8'), holdOn('0.9', { isRevert: true })];

it.each([
  [
    'ends the one before',
    recordOf([othersEntry('1'), intent('2')]),
    ['1 written by others ended', '2 written'],
    [],
  ],
  ['may have been proposed', recordOf([ownEntry('2', { state: 'proposed' })]), ['2 written'], []],
  [
    'overtakes earlier intents, but no later one',
    recordOf([intent('1', { at: 150 }), intent('2'), intent('3', { at: 250 })]),
    ['3 intended', '2 written'],
    [],
  ],
  [
    'holds the one before, if that failed',
    recordOf([failed, intent('2')]),
    ['1 failed ended', '2 written'],
    ['1 failed'],
  ],
  [
    'does not hold one that was not to blame',
    recordOf([{ ...failed, failure: { ...BLAMED, blamed: false } }, intent('2')]),
    ['1 failed ended', '2 written'],
    [],
  ],
  [
    'ends reverts and floors, as an update',
    recordOf([intent('2')], { holds }),
    ['2 written'],
    ['0.8 failed'],
  ],
  [
    'leaves the holds, as a pin',
    recordOf([intent('2', { reason: 'pin-written' })], { holds }),
    ['2 written'],
    ['0.8 failed and below', '0.9 reverted and below'],
  ],
  [
    'holds what it replaces, as a rollback',
    recordOf([failed, intent('2', { reason: 'rolled-back' })]),
    ['1 rolled-back ended', '2 written'],
    ['1 failed and below'],
  ],
])('a version that is written %s', (_, record, versions, held) => {
  const written = markWritten(record, '2', { at: 300, commit: 'c0ffee' });
  expect([versionsOf(written), holdsOf(written)]).toEqual([versions, held]);
  expect(written.versions.at(-1)).toMatchObject({ at: 300, commit: 'c0ffee' });
  expect(markWritten(written, '2', { at: 400 })).toBe(written);
});

it('ends the request for a rollback, and names who made it', () => {
  const record = recordOf([ownEntry('1'), intent('0', { reason: 'rolled-back' })], {
    rollback: { actor: 'alice', from: { tag: '1' }, to: { tag: '0' } },
  });
  const {
    rollback,
    holds: [hold],
  } = markWritten(record, '0', { at: 300 });
  expect([rollback, hold.why]).toEqual([undefined, expect.stringContaining('rolled back by alice')]);
});

it('gives a failed version of ours a new try, but not that of somebody else', () => {
  const [entry] = restartRollout(recordOf([{ ...failed, appliedAt: 110 }]), 'fix', 300).versions;
  expect(entry).toMatchObject({
    state: 'written',
    at: 300,
    write: { release: 'fix' },
    failure: undefined,
    appliedAt: undefined,
  });
  const theirs = recordOf([othersEntry('1', { state: 'failed' })]);
  expect(restartRollout(theirs, 'fix', 300)).toBe(theirs);
});
