import { describe, expect, it } from 'vitest';
import { promotedDigest, upstreamVerdict } from '../../../../lib/core/promotion/verdict.ts';

const FACTS = { now: 1000, soakMs: 100 };
const ran = (fields = {}) => ({ tag: '1.1.0', digest: 'sha256:a', ...fields });
const upstream = (versions, isCopySource = false) => ({
  application: { instance: 'main', application: 'argocd/staging' },
  isCopySource,
  versions,
});
const passed = (healthyForMs) => ({ passed: true, healthyForMs });
const lacking = (state, more = {}, until?) => ({ passed: false, proof: { state, ...more }, until });

describe('the verdict on 1.1.0, with a soak of 100, at the time 1000', () => {
  it.each([
    ['it never ran', [], lacking('not-run')],
    ['only another tag of the image ran', [ran({ tag: '1.0.0', healthySince: 0 })], lacking('not-run')],
    ['it rolls out', [ran()], lacking('not-healthy')],
    ['somebody else rolls it out', [ran({ rollingOutSince: 990 })], lacking('not-healthy', { since: 990 })],
    ['it is one short of the soak', [ran({ healthySince: 901 })], lacking('soaking', {}, 1001)],
    ['it has just soaked', [ran({ healthySince: 900 })], passed(100)],
    ['it soaked, and was replaced', [ran({ healthySince: 0, leftAt: 150 })], passed(150)],
    [
      'it was replaced too soon',
      [ran({ healthySince: 0, leftAt: 99 })],
      lacking('replaced', { soakMs: 100 }),
    ],
    ['it was replaced before it was healthy', [ran({ leftAt: 500 })], lacking('replaced', { soakMs: 100 })],
    ['it failed after its soak', [ran({ healthySince: 0, withdrawn: 'failed' })], lacking('failed')],
    [
      'it was rolled back after its soak',
      [ran({ healthySince: 0, leftAt: 500, withdrawn: 'rolled-back' })],
      lacking('rolled-back'),
    ],
    [
      'two short stays add up to nothing',
      [ran({ healthySince: 0, leftAt: 60 }), ran({ healthySince: 940 })],
      lacking('soaking', {}, 1040),
    ],
    ['an earlier stay proved it', [ran({ healthySince: 0, leftAt: 200 }), ran()], passed(200)],
    [
      'a later failure withdraws the proof of an earlier stay',
      [ran({ healthySince: 0, leftAt: 200 }), ran({ withdrawn: 'failed' })],
      lacking('failed'),
    ],
    [
      'it was proved again after a failure',
      [ran({ withdrawn: 'failed', leftAt: 200 }), ran({ healthySince: 700 })],
      passed(300),
    ],
    [
      'the tag ran as another image',
      [ran({ digest: 'sha256:b', healthySince: 0 })],
      lacking('other-digest', { digest: 'sha256:b' }),
    ],
    [
      'the tag ran as an unknown image',
      [ran({ digest: undefined, healthySince: 0 })],
      lacking('other-digest'),
    ],
    ['the image ran by its digest alone', [ran({ tag: undefined, healthySince: 0 })], passed(1000)],
  ])('%s', (_, versions, verdict) => {
    expect(upstreamVerdict(upstream(versions), ran(), FACTS)).toEqual(verdict);
  });

  it('goes by the digest alone where images are copied from the upstream', () => {
    const source = upstream([ran({ tag: 'build-7', healthySince: 0 })], true);
    expect(upstreamVerdict(source, ran(), FACTS)).toEqual(passed(1000));
  });

  it('never takes two unknown digests for one image', () => {
    const unknown = ran({ digest: undefined, healthySince: 0 });
    expect(upstreamVerdict(upstream([unknown]), { tag: '1.1.0' }, FACTS).passed).toBe(false);
  });

  it('needs health even with no soak', () => {
    const facts = { ...FACTS, soakMs: 0 };
    expect(upstreamVerdict(upstream([ran()]), ran(), facts)).toEqual(lacking('not-healthy'));
    expect(upstreamVerdict(upstream([ran({ healthySince: 1000 })]), ran(), facts)).toEqual(passed(0));
  });
});

describe('the image to promote of a tag that moves', () => {
  const proved = (digest) => ran({ digest, healthySince: 0, leftAt: 200 });
  const soaking = (digest) => ran({ digest, healthySince: 990 });

  it.each([
    ['the latest that is proved', [[proved('a'), proved('b'), soaking('c')]], undefined, 'b'],
    ['none while the only one soaks', [[soaking('a')]], undefined, undefined],
    ['one that every upstream has proved', [[proved('a'), proved('b')], [proved('a')]], undefined, 'a'],
    ['none if the upstreams proved different ones', [[proved('a')], [proved('b')]], undefined, undefined],
    ['the current one, rather than an older one', [[proved('a'), soaking('b')]], 'b', 'b'],
    ['a later one than the current', [[proved('a'), proved('b')]], 'a', 'b'],
    ['none with no upstream', [], 'a', undefined],
  ])('is %s', (_, upstreams, current, digest) => {
    const facts = upstreams.map((versions) => upstream(versions));
    expect(promotedDigest(facts, '1.1.0', [{ tag: '1.1.0', digest: current }], FACTS)).toBe(digest);
  });
});
