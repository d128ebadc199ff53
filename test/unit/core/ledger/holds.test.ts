import { expect, it } from 'vitest';
import {
  addHold,
  failureHold,
  holdsAfterUpdate,
  holdsAt,
  revertHold,
  whyPatchIsHeld,
} from '../../../../lib/core/ledger/holds.ts';
import { MINUTE } from '../../../../lib/core/model/duration.ts';
import { BLAMED, PLACE, holdOn, holdsOf, ownEntry, recordOf } from '../../../support/ledger.ts';

it('keeps one hold for each version, all that people ordered, and the latest fifty of its own', () => {
  const numbers = (length, first = 0) => Array.from({ length }, (_, index) => `${index + first}`);
  const tagsAfter = (holds) => holds.reduce(addHold, recordOf([])).holds.map((hold) => hold.version.tag);
  const own = numbers(60, 1).map((tag) => ({ ...holdOn(tag), madeBy: 'tagwire' }));
  expect(tagsAfter(['1', '2', '1'].map((tag) => holdOn(tag)))).toEqual(['2', '1']);
  expect(tagsAfter(numbers(300).map((tag) => holdOn(tag)))).toEqual(numbers(300));
  expect(tagsAfter([holdOn('0'), ...own])).toEqual(['0', ...numbers(50, 11)]);
});

it("keeps a person's hold when the same version is held again for a passing reason", () => {
  const { holds } = addHold(
    recordOf([], { holds: [holdOn('1')] }),
    revertHold(ownEntry('1'), 'was reverted'),
  );
  expect(holds).toMatchObject([{ isRevert: false, why: holdOn('1').why }]);
});

it.each([
  ['a version that failed', failureHold(ownEntry('1', { failure: BLAMED }), 'failed'), true],
  [
    'a version that had no effect',
    failureHold(ownEntry('1', { failure: { ...BLAMED, cause: 'no-effect' } }), 'failed'),
    false,
  ],
  ['a revert', revertHold(ownEntry('1'), 'was reverted'), false],
])('whether the hold on %s follows the watch to another place', (_, hold, follows) => {
  const record = recordOf([], { holds: [hold] });
  expect(holdsAt(record, PLACE)).toEqual([hold]);
  expect(holdsAt(record, { ...PLACE, values: ['corrected'] })).toEqual(follows ? [hold] : []);
});

it('keeps only the other versions that failed after an update, each by itself', () => {
  const holds = [holdOn('1', { release: 'first' }), holdOn('2', { isRevert: true }), holdOn('3')];
  const after = holdsAfterUpdate(recordOf([], { holds }), ownEntry('3'));
  expect([holdsOf({ holds: after }), after[0].release]).toEqual([['1 failed'], undefined]);
});

it.each([
  ['once', [60], {}, false],
  ['three times in an hour', [0, 30, 60], {}, true],
  ['three times in more than an hour', [0, 30, 61], {}, false],
  ['three times, with a retry between', [0, 30, 60], { retriedAt: 10 * MINUTE }, false],
])('a patch that was undone %s', (_, minutes, fields, isHeld) => {
  const versions = minutes.map((minute) => ownEntry('1', { state: 'undone', at: minute * MINUTE }));
  const other = ownEntry('0', { state: 'undone', at: 59 * MINUTE });
  const why = whyPatchIsHeld(recordOf([other, ...versions], fields), versions.at(-1), {} as any);
  expect(why).toEqual(isHeld ? expect.stringContaining('was undone 3 times') : undefined);
});
