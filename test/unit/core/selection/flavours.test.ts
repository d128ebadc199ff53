import { describe, expect, it } from 'vitest';
import { compilePattern } from '../../../../lib/core/selection/patterns.ts';
import { catalogOf, decision, pick } from '../../../support/catalog.ts';

const picked = (on: string, tags: string, options = {}) => pick([on, ...tags.split(' ')], { on, ...options });

describe.each([undefined, '*', '>=1.0.0-0'])('under the constraint %s', (constraint) => {
  it.each([
    ['1.2.0-arm32v7', '1.3.0-arm32v7 1.3.0-arm64v8 1.4.0-arm32v6', '1.3.0-arm32v7'],
    ['3.8.0-alpine3.10', '3.8.1 3.8.1-alpine3.10 3.8.2-alpine3.11', '3.8.1-alpine3.10'],
    ['3.8.0-alpine', '3.8.1 3.9.0-slim', null],
    ['9.0.1-jdk17-temurin', '9.0.2-jdk17-temurin 9.0.3-jdk21-temurin', '9.0.2-jdk17-temurin'],
    ['2.1.0-python3.11', '2.2.0-python3.11 2.2.0-python3.12', '2.2.0-python3.11'],
    ['2.1.0-otel2', '2.2.0-otel2 2.3.0-otel3 2.3.0', '2.2.0-otel2'],
    [
      '7.0.1-debian-12-r9',
      '7.0.1-debian-12-r10 7.0.1-debian-13-r11 7.0.1 7.1-debian-12',
      '7.0.1-debian-12-r10',
    ],
    ['7.0.1-debian-12-r9', '7.0.2-debian-12-r0 7.0.2-debian-12 7.0.2', '7.0.2-debian-12-r0'],
    ['1.2.0-alpine3.20-2', '1.2.0-alpine3.20-10 1.2.0-alpine3.21-11', '1.2.0-alpine3.20-10'],
    ['1.2.0-ubi9-20260101', '1.2.0-ubi9-20260201 1.2.0-ubi10-20260301', '1.2.0-ubi9-20260201'],
    ['1.2.0-ls99', '1.2.0-ls100 1.2.0', '1.2.0-ls100'],
    ['1.2.0-hotfix1', '1.2.1', '1.2.1'],
    ['1.2.0-rc.1-alpine', '1.2.0-alpine 1.2.0 1.3.0', '1.2.0-alpine'],
    ['1.2.0', '1.3.0 1.4.0-alpine 1.4.0-windowsservercore-ltsc2022', '1.3.0'],
  ])('%s beside %s goes to %s', async (on, tags, best) => {
    expect(await picked(on, tags, { constraint })).toBe(best);
  });
});

it('takes a prerelease of the flavour only if the range has one', async () => {
  expect(await picked('1.2.0-alpine', '1.3.0-rc.1-alpine')).toBeNull();
  expect(await picked('1.2.0-alpine', '1.3.0-rc.1-alpine', { constraint: '1.x-0' })).toBe(
    '1.3.0-rc.1-alpine',
  );
  expect(await picked('1.2.0-try-this', '1.2.0', { constraint: '1.x-0' })).toBe('1.2.0');
});

it.each([
  [{ allowTags: '-slim$' }, '1.3.0-slim'],
  [{ sortKey: '^(.+)-slim$' }, '1.3.0-slim'],
  [{ sortKey: String.raw`^(.+)-alpine3\.\d+$` }, '1.4.0-alpine3.21'],
  [{ constraint: '1.3.0-slim' }, '1.3.0-slim'],
  [{ ignoreTags: ['1.2.0-*'] }, '1.3.0-alpine3.20'],
])('changes the flavour only as %j asks', async (options, best) => {
  const tags = '1.3.0-slim 1.3.0-alpine3.20 1.4.0-alpine3.21';
  expect(await picked('1.2.0-alpine3.20', tags, options)).toBe(best);
});

it.each(['numeric', 'alphabetical', 'newest-build', 'newest-push'])(
  '%s keeps the flavour too',
  async (strategy) => {
    const tags = ['main-1-amd64', 'main-2-amd64', 'main-3', 'main-4-arm64'];
    const images = Object.fromEntries(
      tags.map((tag, index) => [tag, { built: index + 1, pushed: index + 1 }]),
    );
    expect(await pick(images, { strategy, on: tags[0] })).toBe(tags[1]);
    expect(await pick(images, { strategy, on: tags[2] })).toBeNull();
  },
);

it.each([
  ['RELEASE.2026-01-16T16-07-38Z', 'RELEASE.2026-02-04T22-36-13Z', ['', '.fips', '-cpuv1']],
  ['20260116T160738Z', '20260204T223613Z', ['', '-arm64', '.fips']],
  ['build-7', 'build-8', ['', '_amd64', '_arm64', '.debug']],
  ['4.0.1', '4.0.2', ['', '_alpine', '.fips']],
])('keeps a flavour of %s however it is joined', async (old, newer, flavours) => {
  const tags = [old, newer].flatMap((tag) => flavours.map((flavour) => tag + flavour));
  for (const flavour of flavours)
    expect(await pick(tags, { strategy: 'alphabetical', on: old + flavour })).toBe(newer + flavour);
});

it('leaves a placeholder, and takes the suffix of a chart for a prerelease', async () => {
  expect(await pick(['1.0.0'], { on: '0.0.0-placeholder' })).toBe('1.0.0');
  expect(await pick({ ...catalogOf(['1.0.0-mine', '1.0.0']), holdsCharts: true }, { on: '1.0.0-mine' })).toBe(
    '1.0.0',
  );
});

it('takes no build number for a major version', async () => {
  expect(await picked('1.0.0', '1.1.0 4711 42 v88')).toBe('1.1.0');
  expect(await picked('1.0.0', '1.1.0 2')).toBe('2');
});

describe('a step back', () => {
  const timed = (...tags) =>
    Object.fromEntries(tags.map((tag, index) => [tag, { built: index + 1, pushed: index + 1 }]));

  it.each([
    ['a narrower range', ['1.0.0', '2.0.0'], { on: '2.0.0', constraint: '1.x' }],
    ['an ignored tag', ['1.0.0', '1.2.0'], { on: '1.2.0', ignoreTags: ['1.2.*'] }],
    ['a prerelease', ['1.0.0', '1.1.0-rc.1'], { on: '1.1.0-rc.1' }],
    ['a sort-key', ['1.0.0-slim', '1.1.0'], { on: '1.1.0', sortKey: '^(.+)-slim$' }],
    [
      'a platform',
      { '1.0.0': { platforms: ['linux/arm64'] }, '1.1.0': {} },
      { on: '1.1.0', platforms: ['linux/arm64'] },
    ],
    [
      'a numbered hotfix',
      ['b-9', 'b-10-fix'],
      { on: 'b-10-fix', strategy: 'numeric', allowTags: String.raw`\d$` },
    ],
    [
      'a named hotfix',
      ['r-1', 'r-2-fix'],
      { on: 'r-2-fix', strategy: 'alphabetical', allowTags: String.raw`\d$` },
    ],
    [
      'a later build',
      timed('main-1', 'hotfix'),
      { on: 'hotfix', strategy: 'newest-build', allowTags: '^main' },
    ],
    [
      'a later push',
      timed('main-1', 'hotfix'),
      { on: 'hotfix', strategy: 'newest-push', allowTags: '^main' },
    ],
    ['a deleted build', timed('main-1'), { on: 'main-2', strategy: 'newest-build' }],
    ['a deleted push', timed('main-1'), { on: 'main-2', strategy: 'newest-push' }],
  ])('for %s needs allow-downgrade, and says what it is', async (_, images, options) => {
    expect(await decision(images, options)).toMatchObject({ reason: 'up-to-date', pick: null });
    expect((await decision(images, { ...options, allowDowngrade: true })).reason).toBe('downgraded');
  });

  it('is named with its fix', async () => {
    const { message } = await decision(['1.0.0', '2.0.0'], { on: '2.0.0', constraint: '1.x' });
    expect(message).toMatch(/leaves 2\.0\.0 out.*1\.0\.0, is older.*allow-downgrade/);
  });

  it.each([
    [timed('hotfix', 'main-2'), { on: 'hotfix', strategy: 'newest-build', allowTags: '^main' }],
    [timed('main-2'), { on: 'placeholder', strategy: 'newest-build' }],
    [['latest', 'b-2'], { on: 'latest', strategy: 'alphabetical', allowTags: '^b' }],
    [['1.0.0', '482913'], { on: '482913', constraint: '1.x' }],
    [['1.1.0', '2.0.0'], { on: ['1.0.0', '2.0.0'], constraint: '1.x', readFrom: 'pods' }],
  ])('is not seen where there is none: %j', async (images, options) => {
    expect((await decision(images, options)).reason).toBe('newer-version');
  });
});

it.each(['a{999}b{999}c{999}', '(?:a{30}){30}(?:b{40}){20}c{500}', '[a-z]{1,999}x{999,}y{9}'])(
  'refuses %s for its size',
  (expression) => {
    expect(() => compilePattern(expression)).toThrow('limit of 2000');
  },
);

it.each([
  ['3.13.0rc2-slim', '3.12.7 3.12.7-slim', { constraint: '3.x' }, null],
  ['3.13.0rc2-slim', '3.13.1 3.13.0-slim', { constraint: '3.x' }, '3.13.0-slim'],
  ['17.0.9_9-jre', '17 17-jre 17-jdk', { constraint: '17.x' }, null],
  ['18beta1-alpine', '17.0 17-alpine', {}, null],
  ['17rc1-alpine', '17.0 17-alpine', { constraint: '17.x' }, '17-alpine'],
  ['2024.10.0b1', '2024.9.3', {}, null],
  ['4.0.1.929', '3.0.10', { constraint: '3.x' }, null],
  ['9f3c2ab', '1.2.0', {}, '1.2.0'],
  ['1.0.1-rc10', '1.0.1-rc9', { constraint: '1.x-0' }, null],
  ['1.0.1-rc9', '1.0.1-rc10', { constraint: '1.x-0' }, '1.0.1-rc10'],
  ['1.0.0', '1.1.0 v1.1.0', {}, '1.1.0'],
  ['v1.0.0', '1.1.0 v1.1.0', {}, 'v1.1.0'],
  ['arm64v8-4.0.1', '4.0.9 arm64v8-4.0.9', { constraint: '4.x' }, null],
  ['arm64v8-4.0.1', '4.0.9 x86-4.0.9 arm64v8-4.0.8', { strategy: 'numeric' }, 'arm64v8-4.0.8'],
  [
    '3.9.5-amazoncorretto-8',
    '3.9.9-sapmachine-21 3.9.8-amazoncorretto-8',
    { strategy: 'numeric' },
    '3.9.8-amazoncorretto-8',
  ],
  ['12.1.0-runtime-ubuntu20.04', '12.4.0-runtime-ubuntu22.04', { strategy: 'numeric' }, null],
  ['lts-alpine3.19', 'lts-jdk21', { strategy: 'numeric' }, null],
  ['jammy-20240111', 'noble-20241011 jammy-20240530', { strategy: 'numeric' }, 'jammy-20240530'],
])('%s, beside %s under %j, goes to %s', async (on, tags, options, next) => {
  expect(await picked(on, tags, options)).toBe(next);
});
