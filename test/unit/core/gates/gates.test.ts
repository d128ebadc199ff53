import { generateKeyPairSync, sign } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { parseFreeze } from '../../../../lib/core/gates/freeze.ts';
import { firstShutFor, gatesNeedDigest, shutByTime, shutForWatch } from '../../../../lib/core/gates/index.ts';
import { HOUR } from '../../../../lib/core/model/duration.ts';
import { reasonOfWait } from '../../../../lib/core/model/waits.ts';
import { describeGates, describeWait } from '../../../../lib/core/status/gate-words.ts';
import { holdOn } from '../../../support/ledger.ts';
import { digestOf } from '../../../support/registry.ts';

// A Friday.
const NOW = Date.parse('2026-12-25T12:00:00Z');
const ALICE = { actor: 'alice', at: NOW, note: 'an incident' };
const PIN = { ...ALICE, version: { tag: '1.0' } };
const [DIGEST, OTHER] = ['image', 'another image'].map(digestOf);

const factsOf = (facts = {}): any => ({
  selection: { strategy: 'semver' },
  rollout: {},
  global: {},
  holds: [],
  now: NOW,
  ...facts,
});
const stopping = (reason, words) => ({ reason, why: expect.stringContaining(words) });
const told = ([first, ...others]: any[]) =>
  first && { reason: reasonOfWait(first), why: describeWait(first, [first, ...others], 'main') };
const demandsOf = (facts) =>
  describeGates({ ...facts, held: facts.holds.map(({ version }) => version) }, 'main', facts.now);
const stopAtStage = (stage, facts) => told(stage === 'watch' ? shutForWatch(facts) : shutByTime(facts));
const stopOf = async (facts, candidate = {}) =>
  told(
    await firstShutFor(factsOf(facts), { tag: '1.1', digest: DIGEST, isHeld: false, ...candidate } as any),
  );

it.each([
  ['nothing', {}, undefined],
  ['the configuration', { global: { pause: true } }, stopping('paused', 'from the configuration')],
  ['an annotation', { rollout: { pause: true } }, stopping('paused', 'from the Application')],
  [
    'a command',
    { paused: ALICE },
    stopping('paused', 'by alice at 2026-12-25T12:00:00Z (an incident). Run "tagwire resume"'),
  ],
  [
    'a command for all',
    { paused: { ...ALICE, everything: true } },
    stopping('paused', '"tagwire resume --all"'),
  ],
  ['a pin', { pin: PIN }, stopping('pinned', 'to 1.0 by alice')],
  ['a pin and a pause', { pin: PIN, paused: ALICE }, stopping('pinned', '"tagwire unpin"')],
])('a watch that is stopped by %s', (_, facts, stop) => {
  expect(stopAtStage('watch', factsOf(facts))).toEqual(stop);
  expect(stopAtStage('write', factsOf(facts))).toBeUndefined();
});

it.each([
  ['Fri', undefined, undefined],
  ['Fri', '11:00-13:00', undefined],
  ['Mon', 'Fri', 'Mon'],
  ['Fri', '13:00-14:00', '13:00-14:00'],
  [undefined, 'Sat', 'Sat'],
])('with the windows %s and %s, a write waits for: %s', (global, own, closed) => {
  const facts = factsOf({ global: { window: global }, rollout: { window: own } });
  expect(stopAtStage('write', facts)).toEqual(closed && stopping('outside-window', `"${closed}"`));
  expect(demandsOf(facts).window).toMatch(closed ? /^closed now/ : /^open now/);
  expect(stopAtStage('watch', facts)).toBeUndefined();
});

describe('a freeze', () => {
  it.each([
    ['2026-12-20..2027-01-03', '2026-12-19T23:59:59Z', false],
    ['2026-12-20..2027-01-03', '2026-12-20T00:00:00Z', true],
    ['2026-12-20..2027-01-03', '2027-01-03T23:59:59Z', true],
    ['2026-12-20..2027-01-03', '2027-01-04T00:00:00Z', false],
    ['2026-12-20..2027-01-03 Europe/Berlin', '2026-12-19T23:00:00Z', true],
    ['2026-12-20..2027-01-03 Europe/Berlin', '2027-01-03T23:00:00Z', false],
    ['2026-12-24 America/Los_Angeles', '2026-12-25T07:59:00Z', true],
    ['2026-12-24', '2026-12-25T00:00:00Z', false],
    ['2028-02-29', '2028-02-29T12:00:00Z', true],
    [' 2026-12-20 .. 2027-01-03  UTC ', '2026-12-31T12:00:00Z', true],
  ])('"%s" at %s is on: %s', (text, time, isOn) => {
    const facts = factsOf({ global: { freeze: ['2020-01-01', text] }, now: Date.parse(time) });
    expect(stopAtStage('write', facts)).toEqual(isOn ? stopping('outside-window', text) : undefined);
    expect(demandsOf(facts).freeze).toMatch(isOn ? /^on now/ : /^off now/);
  });

  it.each([
    ['', 'is not a freeze'],
    ['20.12.2026', 'Write it as "2026-12-20..2027-01-03 Europe/Berlin"'],
    ['2026-12-20 - 2027-01-03', 'is not a freeze'],
    ['2026-12-20..', 'is not a freeze'],
    ['2026-20-12', 'There is no day 2026-20-12'],
    ['2026-12-20..2027-02-29', 'There is no day 2027-02-29'],
    ['2026-12-20..2026-01-03', 'ends before it begins'],
    ['2026-12-20 Berlin', '"Berlin" is not a time zone'],
  ])('"%s" is refused', (text, words) => {
    expect(() => parseFreeze(text)).toThrow(words);
  });
});

const FOLLOWING = { selection: { strategy: 'digest' } };

it.each([
  ['the held version', { holds: [holdOn('1.1')] }, { isHeld: true }, { why: 'failed' }],
  [
    'a version below it',
    { holds: [holdOn('1.2')] },
    { isHeld: true },
    { why: 'is older than 1.2, which failed' },
  ],
  ['a version above it', { holds: [holdOn('1.0')] }, {}, undefined],
  ['a version held by itself', { holds: [holdOn('1.1', { isFloor: false })] }, {}, { why: 'failed' }],
  ['a version below one held by itself', { holds: [holdOn('1.2', { isFloor: false })] }, {}, undefined],
  [
    'a followed tag with the held digest',
    { ...FOLLOWING, holds: [holdOn(`1.1@${DIGEST}`)] },
    { isHeld: true },
    { why: 'failed' },
  ],
  [
    'a followed tag that was pushed again',
    { ...FOLLOWING, holds: [holdOn(`1.1@${OTHER}`)] },
    { isHeld: true },
    undefined,
  ],
])('a hold and %s', async (_, facts, candidate, stop) => {
  expect(await stopOf(facts, candidate)).toEqual(stop && { reason: 'reverted', ...stop });
});

it.each([
  [HOUR, undefined],
  [HOUR - 1000, stopping('too-young', 'due at 2026-12-25T12:00:01Z')],
])('min-age of an hour, and a version that is %i ms old', async (age, stop) => {
  const catalog = { availableSince: async () => NOW - age };
  expect(await stopOf({ rollout: { minAgeMs: HOUR } }, { catalog })).toEqual(stop);
});

describe('cosign-key', () => {
  const ecKey = (namedCurve) => generateKeyPairSync('ec', { namedCurve });
  const [ours, theirs, large, edwards] = [
    ecKey('P-256'),
    ecKey('P-256'),
    ecKey('P-384'),
    generateKeyPairSync('ed25519'),
  ];
  const signed = Buffer.from('a statement');
  const by = ({ privateKey }, hash: string | null = 'sha256', digest = DIGEST) => ({
    signed,
    signature: sign(hash, signed, privateKey),
    digests: [digest],
  });
  const rollout = { cosignKey: 'secret:argocd/cosign' };

  it.each([
    ['our signature among others', ours, [by(theirs), by(ours)], true],
    ['a signature with a longer hash', large, [by(large, 'sha384')], true],
    ['an Ed25519 signature', edwards, [by(edwards, null)], true],
    ['no signature', ours, [], false],
    ["another key's signature", ours, [by(theirs)], false],
    ["another image's signature", ours, [by(ours, 'sha256', OTHER)], false],
    ['a signature of other bytes', ours, [{ ...by(ours), signed: Buffer.from('forged') }], false],
  ])('and a version with %s', async (_, { publicKey }, signatures, passes) => {
    const cosignKey = publicKey.export({ type: 'spki', format: 'pem' });
    const stop = await stopOf(
      { rollout, cosignKeys: { [rollout.cosignKey]: cosignKey } },
      { catalog: { signatures: async () => signatures } },
    );
    expect(stop).toEqual(passes ? undefined : stopping('unsigned', rollout.cosignKey));
  });

  it('that is no key fails, and passes nothing', async () => {
    const asking = stopOf(
      { rollout, cosignKeys: { [rollout.cosignKey]: 'hunter2' } },
      { catalog: { signatures: async () => [] } },
    );
    await expect(asking).rejects.toMatchObject({ reason: 'verification-failed' });
  });
});

it('lists, and asks the registry for, only the gates that are set', async () => {
  const held = { holds: [holdOn('1.1')] };
  const aged = { ...held, rollout: { minAgeMs: HOUR } };
  expect([{}, held, aged].map((facts) => Object.keys(demandsOf(factsOf(facts))))).toEqual([
    [],
    ['hold'],
    ['hold', 'min-age'],
  ]);
  expect([{}, held, aged].map((facts) => gatesNeedDigest(factsOf(facts)))).toEqual([false, false, true]);
  // With no catalog, this would throw if min-age were asked after the hold.
  expect(await stopOf(aged)).toMatchObject({ reason: 'reverted' });
});
