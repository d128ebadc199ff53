import { expect, it } from 'vitest';
import {
  amendEntry,
  currentEntry,
  isDeployment,
  removeEntries,
  samePlace,
  setsVersion,
  transitionsBetween,
} from '../../../../lib/core/ledger/versions.ts';
import { appendEntry } from '../../../../lib/core/ledger/append.ts';
import { parseVersion } from '../../../../lib/core/model/image.ts';
import { othersEntry, ownEntry, recordOf } from '../../../support/ledger.ts';

const [A, B] = ['a', 'b'].map((digit) => `sha256:${digit.repeat(64)}`);

it.each([
  ['the same tag', ['1.1'], '1.1', true],
  ['one of several', ['1.0', '1.1'], '1.1', true],
  ['another tag', ['1.0'], '1.1', false],
  ['nothing', [], '1.1', false],
  ['a digest added to the tag', [`1.1@${A}`], '1.1', true],
  ['the digest without its tag', [A], `1.1@${A}`, true],
  ['the tag without its digest', ['1.1'], `1.1@${A}`, false],
  ['the tag with another digest', [`1.1@${B}`], `1.1@${A}`, false],
  ['the digest under another tag', [`1.0@${A}`], `1.1@${A}`, false],
])('a target with %s', (_, inTarget, written, sets) => {
  expect(setsVersion(inTarget.map(parseVersion), parseVersion(written))).toBe(sets);
});

it.each([
  ['one value in common', { target: 'git', values: ['tag', 'other'] }, true],
  ['no value in common', { target: 'git', values: ['other'] }, false],
  ['another target', { target: 'patch', values: ['tag'] }, false],
  ['no values any more', { target: 'git', values: [] }, true],
  ['no values, in another target', { target: 'patch', values: [] }, false],
  ['nothing known', { values: [] }, true],
])('a place with %s', (_, other, same) => {
  const place = { target: 'git', values: ['tag'] };
  expect([samePlace(place, other), samePlace(other, place)]).toEqual([same, same]);
});

it.each([
  ['the last that has not ended', [ownEntry('1', { endedAt: 5 }), othersEntry('2')], '2'],
  [
    'not one that is intended or proposed',
    [ownEntry('1'), ownEntry('2', { state: 'intended' }), ownEntry('3', { state: 'proposed' })],
    '1',
  ],
  ['none after the last has ended', [ownEntry('1', { endedAt: 0 })], undefined],
])('the current version is %s', (_, versions, id) => {
  expect(currentEntry(recordOf(versions))?.id).toBe(id);
});

it('gives the same record back where nothing changes, so that nothing is stored', () => {
  const record = recordOf([ownEntry('1')]);
  const [entry] = record.versions;
  expect(amendEntry(record, entry, { place: { ...entry.place }, failure: undefined })).toBe(record);
  expect(removeEntries(record, () => false)).toBe(record);
});

it.each([
  ['the last eight', [], [22, 23, 24, 25, 26, 27, 28, 29]],
  ['also an older one that was healthy for longer', [5, 50, 9], [1, 2, 22, 23, 24, 25, 26, 27, 28, 29]],
  [
    'twenty at most',
    Array.from({ length: 30 }, (_, index) => 99 - index),
    Array.from({ length: 20 }, (_, index) => 10 + index),
  ],
])('keeps %s', (_, healthyFor: number[], kept) => {
  let record = recordOf([]);
  for (let index = 0; index < 30; index++) {
    const healthySince = healthyFor[index] && 1000 - healthyFor[index];
    record = appendEntry(record, ownEntry(`${index}`, { healthySince, endedAt: 1000 }));
  }
  expect(record.versions.map(({ id }) => Number(id))).toEqual(kept);
});

it('never trims the current version', () => {
  let record = recordOf([ownEntry('current')]);
  for (let index = 0; index < 30; index++)
    record = appendEntry(record, ownEntry(`${index}`, { state: 'undone', endedAt: 1 }));
  expect(currentEntry(record)?.id).toBe('current');
});

it.each([
  ['ours, healthy for the first time', ownEntry('1'), true],
  ['ours, healthy again', ownEntry('1', { state: 'failed', firstHealthyAt: 1 }), false],
  ["somebody else's", othersEntry('1'), false],
])('a deployment: %s', (_, entry, counts) => {
  const before = recordOf([ownEntry('0', { endedAt: 1 }), entry]);
  const transitions = transitionsBetween(
    before,
    amendEntry(before, entry, { state: 'healthy', firstHealthyAt: 1 }),
  );
  expect(transitions.map(isDeployment)).toEqual([counts]);
});
