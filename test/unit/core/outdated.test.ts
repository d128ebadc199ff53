import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { DOCKER_NAMING } from '../../../lib/core/model/image.ts';
import { annotationsToWatch } from '../../../lib/core/outdated/annotations.ts';
import { runningImages } from '../../../lib/core/outdated/artifacts.ts';
import { laterReleases } from '../../../lib/core/outdated/releases.ts';
import { newestReleases } from '../../../lib/core/outdated/report.ts';
import { catalogOf, pick } from '../../support/catalog.ts';
import { watchOf } from '../../support/edits.ts';

const later = async (kind, tag, images) =>
  (await laterReleases({ ...catalogOf(images), holdsCharts: kind === 'chart' || undefined }, kind, tag))
    .later;

describe('the later releases', () => {
  it.each([
    ['image', '1.9.0', '1.8.0 1.10.0 2.0.0 2.1.0-rc.1 3.0.0-alpine 3 3.1 latest', '2.0.0 1.10.0'],
    ['image', '1.25-alpine', '1.27-alpine 1.28 1.27.1-alpine 1.29-alpine-slim', '1.27-alpine'],
    [
      'image',
      '7.2.0-debian-12-r9',
      '7.2.0-debian-12-r10 7.2.0-debian-12-r2 7.3.0-debian-13-r0 7.4.0',
      '7.2.0-debian-12-r10',
    ],
    ['image', '1.2.0-arm32v7', '1.3.0-arm32v7 1.4.0-arm64v8', '1.3.0-arm32v7'],
    ['image', '16', '16.4 17 17.1 20260101 7654321', '17'],
    ['image', '999', '998 1041 20260101 7654321 1.2.0', '1041'],
    [
      'image',
      'bookworm-20260110',
      'bookworm-20260201 trixie-20260301 bookworm-20260201-slim',
      'bookworm-20260201',
    ],
    ['image', 'v1.0.0', '1.1.0 v1.1.0', 'v1.1.0'],
    ['image', '2.0.0-rc.1', '2.0.0-rc.2 2.0.0 2.0.0-alpine', '2.0.0 2.0.0-rc.2'],
    ['chart', '1.2', '1.2.0 v1.3.0+build.1 2.0.0-beta.1', 'v1.3.0+build.1'],
    ['image', 'latest', '1.0.0', undefined],
    ['image', 'jdk-17', 'jdk-21', undefined],
    ['image', 'ubi8', 'ubi9', undefined],
    ['image', 'pr-12', 'pr-13', undefined],
  ] as const)('of the %s %s keep its kind', async (kind, tag, tags, expected) => {
    expect((await later(kind, tag, [tag, ...tags.split(' ')]))?.join(' ')).toBe(expected);
  });

  it('of a commit are not told without build times, and then pushes are followed', async () => {
    const found = await laterReleases(catalogOf(['main-9f3c2ab', 'main-0a1b2c3']), 'image', 'main-9f3c2ab');
    expect(found).toEqual({
      series: expect.objectContaining({ strategy: 'newest-push' }),
      why: expect.any(String),
    });
  });
});

describe('the suggested annotations', () => {
  const running = (...images) => runningImages({ status: { summary: { images } } } as any, DOCKER_NAMING);

  it('are valid, and keep to the major version and the flavour', async () => {
    const metadata = { name: 'shop', namespace: 'argocd' };
    const annotations = annotationsToWatch(
      metadata,
      true,
      [],
      running('nginx:1.25-alpine3.18', 'acme/nginx'),
    );
    expect(annotations['tagwire/image-list']).toBe('nginx=nginx:1.x, nginx-2=acme/nginx:latest');
    const app = { metadata: { ...metadata, annotations } };
    const tags = ['1.27-alpine3.18', '1.27.1-alpine3.18', '1.28-alpine3.20', '1.29', '2.0-alpine3.18'];
    expect(await pick(tags, { ...watchOf(app, 'nginx').selection, on: '1.25-alpine3.18' })).toBe(tags[0]);
    expect(watchOf(app, 'nginx-2').selection.strategy).toBe('digest');
  });

  it('add to the list that is in force', () => {
    const list = 'argocd-image-updater.argoproj.io/image-list';
    const metadata = { name: 'shop', namespace: 'argocd', annotations: { [list]: 'redis=acme/cache,\n' } };
    expect(annotationsToWatch(metadata, true, ['redis'], running('redis:7.2.0'))).toEqual({
      [list]: 'redis=acme/cache, redis-2=redis:7.x',
    });
  });
});

describe('following a suggestion', () => {
  const pad = (number) => String(number).padStart(2, '0');
  const commit = (step) => createHash('sha1').update(String(step)).digest('hex');
  const release = (step) => `${1 + Math.floor(step / 24)}.${Math.floor(step / 2) % 12}.${step % 2}`;
  const month = (step) => [2025 + Math.floor(step / 12), pad(1 + (step % 12))];
  /** By scheme: the tag of each build, from the oldest on, and then the other tags that it is pushed with. */
  const SCHEMES: Record<string, (step: number) => string[]> = {
    semver: (step) => [release(step), release(step).replace(/\.\d+$/, ''), `${release(step + 1)}-rc.1`],
    'semver with a v': (step) => [`v${release(step)}`, release(step + 1)],
    'semver with a flavour': (step) => [
      `${release(step)}-alpine3.20`,
      `${release(step + 1)}-alpine3.21`,
      release(step + 1),
    ],
    'semver with rebuilds': (step) => [
      `${release(step >> 4)}-debian-12-r${step % 16}`,
      `${release(step)}-debian-13-r0`,
      release(step),
    ],
    'semver with a commit': (step) => [`${release(step >> 1)}-${commit(step).slice(0, 7)}`],
    'two numbers': (step) => [`1.${step}`, `1.${step + 1}.3`],
    prereleases: (step) => [`${release(step >> 4)}-rc.${step % 16}`],
    calendar: (step) => [`${month(step).join('.')}.1`, month(step + 1).join('.')],
    'short calendar': (step) => [month(step).join('.').slice(2), '24.04'],
    date: (step) => [`${month(step).join('')}15`, `${month(step + 1).join('')}15-slim`],
    'date with dashes': (step) => [`${month(step).join('-')}-15`],
    timestamp: (step) => [`RELEASE.${month(step).join('-')}-15T10-00-00Z`],
    'build number': (step) => [String(980 + step), `${990 + step}-arm64`, '7654321'],
    'small build number': (step) => [String(1 + step)],
    'branch and build': (step) => [`main-${90 + step}`, `develop-${200 + step}`],
    'build and commit': (step) => [`${90 + step}-${commit(step).slice(0, 7)}`],
    'branch and commit': (step) => [`main-${commit(step).slice(0, 7)}`, `fix-${commit(-step).slice(0, 7)}`],
    'short commit': (step) => [commit(step).slice(0, 7)],
    'whole commit': (step) => [`sha-${commit(step)}`],
    'date and commit': (step) => [`${month(step >> 2).join('')}15-${commit(step).slice(0, 8)}`],
  };
  const builds = fc.uniqueArray(fc.tuple(fc.nat(60), fc.boolean()), {
    minLength: 4,
    maxLength: 10,
    selector: ([step]) => step,
  });

  it.each(Object.keys(SCHEMES))('gives the version that was shown, for %s', (scheme) =>
    fc.assert(
      fc.asyncProperty(builds, async (pushed) => {
        const images = { latest: { built: 1000 } };
        for (const [step, withOthers] of pushed) {
          for (const tag of SCHEMES[scheme](step).slice(0, withOthers ? undefined : 1))
            images[tag] = { built: step + 1 };
        }
        if (scheme === 'short calendar') images['24.04'] = { built: 1 };
        const steps = pushed.map(([step]) => step);
        const [[on], [newest]] = [steps[0], Math.max(...steps)].map(SCHEMES[scheme]);
        const [artifact] = runningImages(
          { status: { summary: { images: [`shop:${on}`] } } } as any,
          DOCKER_NAMING,
        );

        const { series, latest, updates } = await newestReleases(catalogOf(images), artifact);
        const metadata = { name: 'shop', namespace: 'argocd' };
        const annotations = annotationsToWatch(metadata, true, [], [artifact], new Map([[artifact, series]]));
        const { selection } = watchOf({ metadata: { ...metadata, annotations } }, 'shop');

        expect(latest).toBe(newest);
        const keepsMajor = /^semver(?! with a commit)|two numbers|prereleases/.test(scheme);
        const shown = keepsMajor ? (updates.minor ?? updates.patch ?? on) : latest;
        expect((await pick(images, { ...selection, on })) ?? on).toBe(shown);
      }),
      { seed: 7, numRuns: 40 },
    ),
  );
});
