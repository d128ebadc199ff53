import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { catalogOf, decision, pick } from '../../../support/catalog.ts';
import { digestOf } from '../../../support/registry.ts';

const [D1, D2] = [digestOf('one'), digestOf('two')];
const HOUR = 3_600_000;

describe('semver', () => {
  it('takes no prerelease without a constraint', async () => {
    expect(await pick(['1.0.0', '1.0.1-rc.1'])).toBe('1.0.0');
  });

  it('picks one of two equal tags, and then keeps whichever is current', async () => {
    expect(await pick(['1.11', '1.11.0'], { on: '1.10.0' })).toBe('1.11.0');
    expect(await pick(['1.11.0', '1.11'], { on: '1.10.0' })).toBe('1.11.0');
    for (const on of ['1.11', '1.11.0']) expect(await pick(['1.11', '1.11.0'], { on })).toBeNull();
  });

  it('takes a short commit id for a version only among its like', async () => {
    expect(await pick(['1.4.0', '482913'], { on: '1.2.3', constraint: '>=1.2.3' })).toBe('1.4.0');
    expect(await pick(['1.4.0', '20261225'], { on: '20261224' })).toBe('20261225');
    expect(await pick(['latest', '482913'], { on: 'latest' })).toBe('482913');
  });

  it('leaves a current tag that is no version', async () => {
    expect(await pick(['stable', '1.4.0'], { on: 'stable', constraint: '1.x' })).toBe('1.4.0');
  });

  it('never downgrades, unless that is allowed', async () => {
    expect((await decision(['1.0.0'], { on: '1.2.0' })).reason).toBe('up-to-date');
    expect(await pick(['1.0.0'], { on: '1.2.0', allowDowngrade: true })).toBe('1.0.0');
    expect(await pick(['1.0.0', '1.2.0'], { on: '1.2.0', allowDowngrade: true })).toBeNull();
  });

  it('skips when the listing is empty, and says why nothing fits otherwise', async () => {
    expect(await decision([], { on: '1.0.1' })).toMatchObject({ reason: 'no-tags', to: undefined });
    const { reason, message } = await decision(['2.0.0', 'latest'], { on: 'latest', constraint: '1.x' });
    expect(reason).toBe('no-matching-tag');
    expect(message).toContain('not a version (1 tag); outside 1.x (1 tag)');
  });

  it.each([
    ['0.4.1-dev', ['0.4.2-dev', '0.5.0-rc.1', 'latest', '482913'], '0.4.2-dev'],
    ['3.1.0-r9', ['3.1.0-r10', '3.1.0-r2', '3.2.0-dev'], '3.1.0-r10'],
    ['7.0.1-debian-12-r5', ['7.0.2-debian-12-r0', '7.1.0-photon-5-r0'], '7.0.2-debian-12-r0'],
    ['1.0.0-rc.1', ['1.0.0', '1.1.0-rc.1'], '1.0.0'],
  ])(
    'without a constraint goes from %s to a suffix of its kind, unless a release is left',
    async (on, tags, best) => {
      expect(await decision([on, ...tags], { on })).toMatchObject({ pick: best, reason: 'newer-version' });
      expect(await pick([on, ...tags], { on: best })).toBeNull();
    },
  );

  it('counts only the releases that the filters leave', async () => {
    const tags = ['0.4.1-dev', '0.4.2-dev', '0.5.0'];
    expect(await pick(tags, { on: tags[0], allowTags: '-dev$' })).toBe('0.4.2-dev');
  });

  it.each([undefined, '1.x'])('names the fix when all tags are prereleases to %s', async (constraint) => {
    const tags = ['1.0.0-alpine', '1.1.0-alpine'];
    const { message } = await decision(tags, { on: 'latest', constraint });
    expect(message).toMatch(/\(2 tags\).*prerelease.*sort-key.*-0/);
    expect((await decision(tags, { constraint: '2.x-0' })).message).toMatch(/outside 2.x-0 \(2 tags\)\.$/);
  });

  it('brings every place in a target to the best version, but lets pods be in mid-rollout', async () => {
    const on = ['1.1.0', '1.0.0'];
    expect(await decision(on, { on })).toMatchObject({ from: { tag: '1.0.0' }, pick: '1.1.0' });
    expect(await pick(on, { on, readFrom: 'pods' })).toBeNull();
  });
});

it.each([
  { allowDowngrade: true },
  { strategy: 'newest-push' },
  { strategy: 'newest-build', allowDowngrade: true },
])(
  'under %j takes a listing without the current tag for its deletion only once that is confirmed',
  async (selection) => {
    const older = { '1.0.0': { built: 1, pushed: 1 } };
    const partial = { ...catalogOf({ ...older, '1.1.0': { built: 2 } }), tags: async () => ['1.0.0'] };
    await expect(decision(partial, { ...selection, on: '1.1.0' })).rejects.toMatchObject({
      reason: 'registry-error',
      retryable: true,
    });
    expect(await pick(older, { ...selection, on: '1.1.0' })).toBe(selection.allowDowngrade ? '1.0.0' : null);
  },
);

describe('filters', () => {
  it('applies allow-tags unanchored, ignore-tags whole, and compares the group of sort-key', async () => {
    const strategy = 'alphabetical';
    expect(await pick(['a-main-1', 'z'], { strategy, allowTags: 'main' })).toBe('a-main-1');
    expect(await pick(['ab', 'b1', 'bx', 'c.d', 'xb1'], { strategy, ignoreTags: ['b?', '[c-x]*'] })).toBe(
      'ab',
    );
    expect(await pick(['a', 'tmp-1', 'x-tmp'], { strategy, ignoreTags: ['regexp:tmp'] })).toBe('a');
    const tags = ['1.9.0-alpine', '1.10.0-alpine', '2.0.0-alpine', '1.11.0'];
    expect(await pick(tags, { sortKey: '^(.+)-alpine$', constraint: '1.x' })).toBe('1.10.0-alpine');
  });

  it.each(['.sig', '.att', '.sbom', ''])('never takes a tag like sha256-HEX%s', async (suffix) => {
    expect(await pick(['a', D1.replace(':', '-') + suffix], { strategy: 'alphabetical' })).toBe('a');
  });

  it('answers a pattern that would take a backtracking engine for ever', async () => {
    expect(
      await pick([`${'a'.repeat(120)}b`], { strategy: 'alphabetical', allowTags: '^(a+)+$' }),
    ).toBeNull();
  });
});

describe('numeric', () => {
  it.each([
    [['26-dev', '226-dev'], '226-dev'],
    [['v2026-9-01', 'v2026-10-03'], 'v2026-10-03'],
    [['7', 'latest', '0010'], '0010'],
    [['b99999999999999999998', 'b99999999999999999999', 'b0'], 'b99999999999999999999'],
  ])('picks from %s', async (tags, best) => {
    expect(await pick(tags, { strategy: 'numeric' })).toBe(best);
  });
});

describe('newest-build', () => {
  const strategy = 'newest-build';

  it('orders by build time, then by name, and fetches only what passed the filters', async () => {
    const catalog = catalogOf({
      z: { built: 1 },
      b: { built: 2 },
      a: { built: 2 },
      dev: { built: 3 },
      ko: {},
    });
    expect(await pick(catalog, { strategy, ignoreTags: ['dev'] })).toBe('b');
    expect(catalog.asked).not.toContain('dev');
  });

  it('keeps a tag that is the same image as latest', async () => {
    const same = { built: 5, image: 'x' };
    expect(await pick({ ab12cd3: same, latest: same }, { strategy, on: 'ab12cd3' })).toBeNull();
  });

  it('suggests newest-push when the images, or the current one, have no date', async () => {
    const refusal = { reason: 'no-build-times', message: expect.stringContaining('newest-push') };
    await expect(decision({ a: {}, b: {} }, { strategy })).rejects.toMatchObject(refusal);
    await expect(decision({ old: { built: 1 }, ko: {} }, { strategy, on: 'ko' })).rejects.toMatchObject(
      refusal,
    );
  });
});

describe('newest-push', () => {
  it('orders by push time, and needs no manifest for it', async () => {
    const catalog = catalogOf({ z: { pushed: 1, built: 9 }, a: { pushed: 2, built: 1 } });
    expect(await pick(catalog, { strategy: 'newest-push' })).toBe('a');
    expect([...catalog.asked]).toEqual(['a']);
  });

  it('falls back on build time among tags that were first seen together', async () => {
    const images = { z: { pushed: 0, built: 1 }, a: { pushed: 0, built: 2 } };
    expect(await pick(catalogOf(images, { exact: false }), { strategy: 'newest-push' })).toBe('a');
  });
});

describe('digests', () => {
  const follow = { strategy: 'digest', constraint: 'slim' };

  it('writes tag and digest, and is content with pods that show the digest alone', async () => {
    expect(await pick({ slim: { image: 'one' } }, { ...follow, on: 'slim' })).toBe(`slim@${D1}`);
    expect(await pick({ slim: { image: 'one' } }, { ...follow, on: `@${D1}`, readFrom: 'pods' })).toBeNull();
    expect(await pick({ slim: { image: 'two' } }, { ...follow, on: `slim@${D1}` })).toBe(`slim@${D2}`);
  });

  it('says so when the tag to follow is missing', async () => {
    const { reason, message } = await decision(['other'], { ...follow, on: `slim@${D1}` });
    expect([reason, message]).toEqual(['no-matching-tag', expect.stringContaining('slim')]);
  });

  it('follows a tag that is pushed again only with pin-digest', async () => {
    const images = { '1.0.0': { image: 'two' } };
    expect(await pick(images, { on: `1.0.0@${D1}` })).toBeNull();
    expect(await pick(images, { on: `1.0.0@${D1}`, pinDigest: true })).toBe(`1.0.0@${D2}`);
    expect(await pick(images, { on: `1.0.0@${D2}`, pinDigest: true })).toBeNull();
  });
});

describe('platforms', () => {
  it('looks only at the best candidates until one fits, with any variant', async () => {
    const catalog = catalogOf({ '1.0.0': {}, '1.1.0': { platforms: ['linux/arm64/v8'] }, '1.2.0': {} });
    const { pick: picked, candidates } = await decision(catalog, {
      platforms: ['linux/s390x', 'linux/arm64'],
    });
    expect(picked).toBe('1.1.0');
    expect(candidates[0].verdict).toContain('is not built for');
    expect([...catalog.asked]).toEqual(['1.2.0', '1.1.0']);
  });

  it('tells variants apart where one is asked for', async () => {
    const images = { '1.0.0': { platforms: ['linux/arm/v6'] }, '2.0.0': { platforms: ['linux/arm'] } };
    expect(await pick(images, { platforms: ['linux/arm/v6'] })).toBe('1.0.0');
    expect(await pick(images, { platforms: ['linux/arm/v7'] })).toBe('2.0.0');
  });

  it('finds the one that fits behind a hundred that do not', async () => {
    const others = Array.from({ length: 100 }, (_, patch) => [`2.0.${patch}`, {}]);
    const images = { '1.0.0': {}, '1.5.0': { platforms: ['linux/arm64'] }, ...Object.fromEntries(others) };
    expect(await pick(images, { on: '1.0.0', platforms: ['linux/arm64'] })).toBe('1.5.0');
  });
});

describe('holds and gates', () => {
  it('takes the best version that is old enough, and says when a better one is due', async () => {
    const images = { '1.1.0': { pushed: 0 }, '1.2.0': { pushed: 20 * HOUR } };
    const made = await decision(images, { on: '1.0.0', rollout: { minAgeMs: 24 * HOUR }, now: 24 * HOUR });
    expect(made.pick).toBe('1.1.0');
    expect(made.message).toContain('1.2.0 is younger than min-age, and becomes due at 1970-01-02T20:00:00Z');
  });

  it('writes neither a held version nor one below it, but does write one above it', async () => {
    const options = { on: '1.0.0', held: '1.2.0' };
    expect((await decision(['1.0.0', '1.1.0', '1.2.0', 'v1.2'], options)).reason).toBe('reverted');
    expect((await decision(['1.0.0', '1.1.0'], options)).reason).toBe('reverted');
    expect(await pick(['1.2.0', '1.2.1'], options)).toBe('1.2.1');
  });

  it('ends the hold on a followed tag when it is pushed again', async () => {
    const options = {
      strategy: 'digest',
      constraint: 'main',
      on: `main@${digestOf('old')}`,
      held: `main@${D1}`,
    };
    expect((await decision({ main: { image: 'one' } }, options)).reason).toBe('reverted');
    expect(await pick({ main: { image: 'two' } }, options)).toBe(`main@${D2}`);
  });
});

describe('for any tags', () => {
  const number = fc.nat(3);
  const tag = fc
    .tuple(
      fc.constantFrom('', 'v'),
      fc.array(number, { minLength: 1, maxLength: 3 }),
      fc.constantFrom('', '', '-rc.1', '-b'),
    )
    .map(([prefix, numbers, suffix]) => `${prefix}${numbers.join('.')}${suffix}`);
  const facts = fc.record({ built: fc.integer({ min: 1, max: 4 }), pushed: number });
  const images = fc.uniqueArray(fc.tuple(tag, facts), {
    minLength: 1,
    maxLength: 12,
    selector: ([name]) => name,
  });
  const strategy = fc.constantFrom('semver', 'numeric', 'alphabetical', 'newest-build', 'newest-push');
  const seeded = { seed: 4, numRuns: 400 };
  const listing = (entries) => ({
    ...catalogOf(Object.fromEntries(entries)),
    tags: async () => entries.map(([name]) => name),
  });

  it('does not depend on the order of the listing', () => {
    const shuffled = images.chain((all) =>
      fc.tuple(fc.constant(all), fc.shuffledSubarray(all, { minLength: all.length })),
    );
    return fc.assert(
      fc.asyncProperty(shuffled, tag, strategy, async ([one, other], on, name) => {
        const options = { on, strategy: name, constraint: '*-0' };
        expect(await decision(listing(other), options)).toEqual(await decision(listing(one), options));
      }),
      seeded,
    );
  });

  it('never falls below a current tag that still fits, and then stays put', () =>
    fc.assert(
      fc.asyncProperty(images, strategy, async ([current, ...others], name) => {
        const options = { strategy: name, constraint: '*-0' };
        const all = [current, ...others];
        const picked = await pick(listing(all), { ...options, on: current[0] });
        if (picked === null) return;
        // Between those two alone, the pick wins from either side.
        const pair = all.filter(([one]) => one === picked || one === current[0]);
        expect(await pick(listing(pair), { ...options, on: picked })).toBeNull();
        expect(await pick(listing(pair), options)).toBe(picked);
        expect(await pick(listing(all), { ...options, on: picked })).toBeNull();
      }),
      seeded,
    ));

  it('never falls below a current version that the listing has lost', () =>
    fc.assert(
      fc.asyncProperty(fc.uniqueArray(fc.nat(50), { minLength: 1 }), fc.nat(50), async (minors, on) => {
        const picked = await pick(
          minors.map((minor) => `1.${minor}.0`),
          { on: `1.${on}.0` },
        );
        expect(picked).toBe(Math.max(...minors) > on ? `1.${Math.max(...minors)}.0` : null);
      }),
      seeded,
    ));
});
