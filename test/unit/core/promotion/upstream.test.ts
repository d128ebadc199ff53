import { describe, expect, it } from 'vitest';
import { placeOf } from '../../../../lib/core/ledger/observe-target.ts';
import { currentEntry } from '../../../../lib/core/ledger/versions.ts';
import { formatVersion, parseVersion } from '../../../../lib/core/model/image.ts';
import { observeUpstream, upstreamVersions } from '../../../../lib/core/promotion/upstream.ts';
import { BLAMED, othersEntry, ownEntry, recordOf } from '../../../support/ledger.ts';

const left = (version, fields = {}) => ownEntry(version, { state: 'healthy', endedAt: 200, ...fields });

describe("what an upstream's record tells", () => {
  it.each([
    ['an update withdraws nothing', [left('1.0.0'), ownEntry('1.1.0')], ['1.0.0', '1.1.0']],
    ['a failure withdraws', [ownEntry('1.1.0', { failure: BLAMED })], ['1.1.0 failed']],
    ['a step down withdraws', [left('1.1.0'), othersEntry('1.0.0')], ['1.1.0 rolled-back', '1.0.0']],
    [
      "tagwire's rollback withdraws a tag that has no order",
      [left('b', { state: 'rolled-back' }), ownEntry('a')],
      ['b rolled-back', 'a'],
    ],
    [
      'a return to an earlier tag withdraws one that has no order',
      [left('a'), left('b'), othersEntry('a')],
      ['a', 'b rolled-back', 'a'],
    ],
    ['a new tag that has no order withdraws nothing', [left('b'), othersEntry('a')], ['b', 'a']],
    [
      'going up again to a version that was there withdraws nothing',
      [left('1.1.0'), left('1.0.0'), othersEntry('1.1.0')],
      ['1.1.0 rolled-back', '1.0.0', '1.1.0'],
    ],
    ['the same version in a new place withdraws nothing', [left('a'), othersEntry('a')], ['a', 'a']],
    [
      'what has not reached the target is left out',
      [
        ownEntry('1.0.0'),
        ownEntry('1.1.0', { state: 'undone', proposal: {} }),
        ownEntry('1.2.0', { state: 'proposed', proposal: {} }),
        ownEntry('1.3.0', { state: 'intended' }),
      ],
      ['1.0.0'],
    ],
  ])('%s', (_, versions, told) => {
    const facts = upstreamVersions(recordOf(versions), new Map());
    expect(facts.map(({ tag, withdrawn }) => [tag, withdrawn].filter(Boolean).join(' '))).toEqual(told);
  });

  it.each([
    [
      'the one that was written',
      { version: { tag: '1', digest: 'written' }, digest: 'seen' },
      'asked',
      'written',
    ],
    ['the one that the tag had then', { digest: 'seen' }, undefined, 'seen'],
    ['the one that its pods had instead', { digest: 'seen' }, 'ran', 'ran'],
    ['the one that the registry gave later', {}, 'asked', 'asked'],
    ['none if the registry gave none', {}, '', undefined],
  ])('a digest is %s', (_, fields, asked, digest) => {
    expect(upstreamVersions(recordOf([ownEntry('1', fields)]), new Map([['1', asked]]))[0].digest).toBe(
      digest,
    );
  });

  it.each([
    ["somebody else's rollout", othersEntry('1'), 100],
    ['our own, which is followed', ownEntry('1'), undefined],
    ['one that has ended', othersEntry('1', { state: 'healthy' }), undefined],
    ['one that was replaced', othersEntry('1', { endedAt: 200 }), undefined],
  ])('only an open rollout that nothing follows has a start: %s', (_, entry, since) => {
    expect(upstreamVersions(recordOf([entry]), new Map())[0].rollingOutSince).toBe(since);
  });
});

describe('the version of an upstream whose target is in git', () => {
  const subjectOn = (running: string[]): any => ({
    app: { uid: 'one' },
    watch: { repository: 'registry.test/shop', writeBack: { method: 'git' }, rollout: {} },
    where: { kind: 'git', url: 'https://git.test/deploy.git', branch: 'main' },
    readAt: 500,
    status: { running: running.map(parseVersion), health: 'Healthy' },
  });
  const place = placeOf({ subject: subjectOn([]), reading: { versions: [], places: [] } });
  const healthy = (version, fields = {}) => othersEntry(version, { place, state: 'healthy', ...fields });

  it.each([
    ['the only one that runs', [], ['1.0.0'], false, '1.0.0'],
    ['none while nothing runs', [], [], false, undefined],
    ['the higher of two new ones', [], ['1.0.0', '1.1.0'], false, '1.1.0'],
    ['none of two new ones that have no order', [], ['a', 'b'], false, undefined],
    ['the one that arrives beside the current', [healthy('1.0.0')], ['1.0.0', '1.1.0'], false, '1.1.0'],
    [
      "the current, beside a finished Job's older one",
      [healthy('1.1.0')],
      ['1.0.0', '1.1.0'],
      false,
      '1.1.0',
    ],
    [
      'the current, beside a known one that has no order',
      [healthy('a', { endedAt: 50 }), healthy('b')],
      ['a', 'b'],
      false,
      'b',
    ],
    ['an older one that runs alone', [healthy('1.1.0')], ['1.0.0'], false, '1.0.0'],
    ['the current while it is scaled to zero', [healthy('1.1.0')], [], false, '1.1.0'],
    [
      'the one that tagwire wrote, before the pods have it',
      [ownEntry('1.1.0', { place })],
      ['1.0.0'],
      true,
      '1.1.0',
    ],
  ])('is %s', (_, versions, running, isWatched, expected) => {
    const upstream = { id: 'staging', instance: 'main', subject: subjectOn(running), isWatched };
    const entry = currentEntry(observeUpstream(recordOf(versions, { uid: 'one' }), upstream, { now: 600 }));
    expect(entry && formatVersion(entry.version)).toBe(expected);
  });
});
