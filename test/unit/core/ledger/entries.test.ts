import { expect, it } from 'vitest';
import { recordIn, storedEntry, withRecordChanged } from '../../../../lib/core/ledger/entries.ts';
import { DAY } from '../../../../lib/core/model/duration.ts';
import { recordOf } from '../../../support/ledger.ts';

const of = (alias, fields = {}) => recordOf([], { alias, ...fields });

it.each([
  ['its own', [of('web'), of('app')], 'app', undefined, 'app'],
  ['that of the alias that it had before', [of('app')], 'web', undefined, 'app'],
  [
    'none, if a twin that is still listed has the only one',
    [of('app')],
    'canary',
    ['app', 'canary'],
    undefined,
  ],
  ['that of the twin that is no longer listed', [of('app'), of('canary')], 'next', ['app', 'next'], 'canary'],
  ['the second of two that were both renamed', [of('a'), of('b')], 'y', ['x', 'y'], 'b'],
  [
    'the one that was missed last',
    [of('old', { goneAt: 1 }), of('app', { goneAt: 9 })],
    'web',
    undefined,
    'app',
  ],
  ['one that was not missed yet', [of('old', { goneAt: 1 }), of('app')], 'web', undefined, 'app'],
])('an alias finds %s', (_, records, alias, twins, found) => {
  expect(recordIn({ records }, { key: '', alias, twins }).alias).toBe(found);
});

it('a changed record takes the new alias, and leaves its twin alone', () => {
  const id = { key: '', alias: 'next', twins: ['app', 'next'] };
  const entry = withRecordChanged({ records: [of('app'), of('canary')] }, id, (record) => ({
    ...record,
    retriedAt: 5,
  }));
  expect(entry.records).toEqual([of('app'), of('next', { retriedAt: 5 })]);
});

it.each([
  [
    'stays while one watch is there',
    [of('a', { goneAt: DAY }), of('b')],
    40,
    { value: { records: [of('b')] } },
  ],
  [
    'expires with its last record',
    [of('a', { goneAt: DAY })],
    2,
    { value: { records: [of('a', { goneAt: DAY })] }, expiresAt: 31 * DAY },
  ],
  ['goes after that', [of('a', { goneAt: DAY })], 31, 'delete'],
])('an entry %s', (_, records, day, stored) => {
  expect(storedEntry({ records }, day * DAY)).toEqual(stored);
});
