import { describe, expect, it } from 'vitest';
import { observeTarget, placeOf } from '../../../../lib/core/ledger/observe-target.ts';
import { parseVersion } from '../../../../lib/core/model/image.ts';
import { BLAMED, holdOn, holdsOf, ownEntry, recordOf, versionsOf } from '../../../support/ledger.ts';

const OWNER = { uid: 'first', repository: 'registry.test/shop' };
const IN_GIT = { kind: 'git', url: 'https://git.test/deploy.git', branch: 'main' };

/** A read of a target that sets these versions. */
function seeing(inTarget: string[], options: any = {}): any {
  const { uid, repository, where, places, running, health, readAt, onSideBranch } = {
    ...OWNER,
    where: IN_GIT,
    places: ['image.tag'],
    running: [],
    health: 'Healthy',
    readAt: 500,
    ...options,
  };
  const watch = { repository, writeBack: { method: where.kind === 'git' ? 'git' : 'argocd' } };
  return {
    subject: { app: { uid }, watch, where, readAt, status: { running: running.map(parseVersion), health } },
    reading: { versions: inTarget.map(parseVersion), places },
    onSideBranch: onSideBranch?.map(parseVersion),
    head: 'c0ffee',
    now: 600,
  };
}

const ours = (version, fields = {}) => ownEntry(version, { place: placeOf(seeing([])), ...fields });
const theirs = (version) => ours(version, { write: undefined });
const intended = ours('2', { state: 'intended', at: 200 });
const proposed = ours('2', { state: 'proposed', proposal: { branch: 'updates' } });
const PATCHED = { where: { kind: 'spec' } };
const patch = (fields = {}) => ownEntry('2', { place: placeOf(seeing([], PATCHED)), ...fields });
const undonePatch = (id) => patch({ id, state: 'undone', endedAt: 100 });
const OTHERS_1 = '1 written by others';

it.each([
  ["somebody else's version", [], seeing(['1']), [OTHERS_1], []],
  ['no version, while the pods run one', [], seeing([], { running: ['1'] }), [OTHERS_1], []],
  ['no version, while the pods run two', [], seeing([], { running: ['1', '2'] }), [], []],
  ["another of somebody else's", [theirs('0')], seeing(['1']), ['0 written by others ended', OTHERS_1], []],
  ['an intended version', [theirs('1'), intended], seeing(['2']), [`${OTHERS_1} ended`, '2 written'], []],
  [
    'the version before an intended one',
    [theirs('1'), intended],
    seeing(['1']),
    [OTHERS_1, '2 intended'],
    [],
  ],
  [
    'an intended version in only some of its values',
    [theirs('1'), intended],
    seeing(['1', '2']),
    [OTHERS_1, '2 intended'],
    [],
  ],
  [
    'an intended version in another place',
    [intended],
    seeing(['2'], { places: ['other'] }),
    ['2 intended', '2 written by others'],
    [],
  ],
  ['a proposal that was merged', [proposed], seeing(['2']), ['2 written'], []],
  [
    'a proposal on its branch',
    [theirs('1'), proposed],
    seeing(['1'], { onSideBranch: ['2'] }),
    [OTHERS_1, '2 proposed'],
    [],
  ],
  [
    'a proposal reverted on its branch',
    [theirs('1'), proposed],
    seeing(['1'], { onSideBranch: [] }),
    [OTHERS_1, '2 undone ended'],
    ['2 reverted and below'],
  ],
  ['a revert', [ours('2')], seeing(['1']), ['2 undone ended', OTHERS_1], ['2 reverted and below']],
  [
    'a revert that the pods have yet to follow',
    [ours('2')],
    seeing([], { running: ['2'] }),
    ['2 undone ended'],
    ['2 reverted and below'],
  ],
  [
    'a revert of a version that failed',
    [ours('2', { failure: BLAMED })],
    seeing(['1']),
    ['2 undone ended', OTHERS_1],
    ['2 failed and below'],
  ],
  ['a corrected path', [ours('2')], seeing(['1'], { places: ['other'] }), ['2 written ended', OTHERS_1], []],
  [
    'another branch',
    [ours('2')],
    seeing(['1'], { where: { ...IN_GIT, branch: 'next' } }),
    ['2 written ended', OTHERS_1],
    [],
  ],
  ['a patch undone once', [patch()], seeing(['1'], PATCHED), ['2 undone ended', OTHERS_1], []],
  [
    'a patch undone for the third time',
    [undonePatch('a'), undonePatch('b'), patch()],
    seeing(['1'], PATCHED),
    ['2 undone ended', '2 undone ended', '2 undone ended', OTHERS_1],
    ['2 reverted and below'],
  ],
  [
    'a patch undone while its pods crash',
    [patch()],
    seeing(['1'], { ...PATCHED, running: ['2'], health: 'Degraded' }),
    ['2 undone ended', OTHERS_1],
    ['2 failed and below'],
  ],
  ['an Application from before our write', [ours('2')], seeing(['1'], { readAt: 99 }), ['2 written'], []],
  [
    'a revert, after a write by a clock that ran ahead',
    [ours('2', { at: 9000 })],
    seeing(['1']),
    ['2 undone ended', OTHERS_1],
    ['2 reverted and below'],
  ],
])('a read that finds %s', (_, before, seen, versions, holds) => {
  const record = observeTarget(recordOf(before, OWNER), seen);
  expect([versionsOf(record), holdsOf(record)]).toEqual([versions, holds]);
  expect(observeTarget(record, seen), 'the same read again').toBe(record);
});

it.each([
  ['a lost write by its intent', intended, 200],
  ['a merge by the read', proposed, 500],
])('dates %s', (_, entry, at) => {
  expect(observeTarget(recordOf([entry], OWNER), seeing(['2'])).versions).toMatchObject([
    { at, commit: 'c0ffee' },
  ]);
});

describe('a record', () => {
  const pin = { actor: 'alice', at: 1, version: { tag: '1' } };
  const holds = [holdOn('0.8'), holdOn('0.9', { isRevert: true })];
  const record = recordOf([ours('2', { failure: BLAMED })], { ...OWNER, holds, pin, goneAt: 400 });

  it.each([
    [
      'keeps all for a watch that is back',
      {},
      ['2 written'],
      ['0.8 failed and below', '0.9 reverted and below'],
      pin,
    ],
    [
      'keeps what failed and what people set for a new Application',
      { uid: 'second' },
      ['2 written by others'],
      ['0.8 failed and below', '2 failed and below'],
      pin,
    ],
  ])('%s', (_, change, versions, held, kept) => {
    const claimed = observeTarget(record, seeing(['2'], change));
    expect([versionsOf(claimed), holdsOf(claimed), claimed.pin, claimed.goneAt]).toEqual([
      versions,
      held,
      kept,
      undefined,
    ]);
  });
});
