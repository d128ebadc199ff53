import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { folderFleet } from '../support/folder-fleet.ts';
import { startGateway } from '../support/gateway.ts';
import { startRegistry } from '../support/registry.ts';
import { lacks } from '../support/tools.ts';
import { inProcess } from '../support/world.ts';

describe.skipIf(lacks('docker-registry'))('a registry', () => {
  let registry, gateway, fleet, world;
  const digests = {};
  beforeAll(async () => {
    registry = await startRegistry();
    gateway = await startGateway(registry.url);
    for (const minor of [0, 1, 2])
      digests[`1.${minor}.0`] = await registry.push('shop', `1.${minor}.0`, {
        created: `2026-01-0${minor + 1}T00:00:00Z`,
      });
  });
  beforeEach(() => {
    fleet = folderFleet();
    world = inProcess({
      argocd: fleet.argocd,
      registries: [{ prefix: 'registry.test', api_url: gateway.url }],
    });
  });
  const tagOfShop = () => fleet.version('shop').split('@')[0];

  describe.each([
    ['newest-build', { 'update-strategy': 'newest-build' }],
    ['newest-push', { 'update-strategy': 'newest-push' }],
    ['platforms', { platforms: 'linux/amd64' }],
  ])('that withholds an image that it lists, as Harbor does, under %s,', (_, settings) => {
    const withhold = (tag) => {
      const errors = [{ code: 'PROJECTPOLICYVIOLATION', message: 'current image with 3 vulnerabilities' }];
      gateway.intercept = ({ url }) =>
        [tag, digests[tag]].includes(url.pathname.split('/').at(-1))
          ? { status: 412, json: { errors } }
          : undefined;
    };
    beforeEach(() => {
      gateway.intercept = undefined;
      fleet.add('shop', 'registry.test/shop:1.0.0', { settings });
    });

    it('gives the next best, and that image as soon as it is served', async () => {
      withhold('1.2.0');
      await world.sweep();
      expect(tagOfShop()).toBe('1.1.0');
      gateway.intercept = undefined;
      await world.sweep();
      expect(tagOfShop()).toBe('1.2.0');
    });

    it('gives the next best when the image was read before it was withheld', async () => {
      await world.sweep({ dryRun: true });
      withhold('1.2.0');
      await world.sweep();
      expect(tagOfShop()).toBe('1.1.0');
    });

    it('fails if it is the current one, and never steps back', async () => {
      fleet.add('shop', 'registry.test/shop:1.2.0', { settings });
      withhold('1.2.0');
      expect(await world.sweep()).toMatchObject([
        { outcome: 'failed', message: expect.stringContaining('withholds') },
      ]);
      expect(tagOfShop()).toBe('1.2.0');
    });
  });

  it('that dates images, not tags, still shows newest-push a new tag on an old image', async () => {
    const start = world.clock.now();
    const images = {
      old: { tag: ['a'], timeUploadedMs: start - 2000 },
      new: { tag: ['b'], timeUploadedMs: start - 1000 },
    };
    gateway.intercept = ({ url }) =>
      url.pathname.endsWith('/tags/list')
        ? { json: { tags: Object.values(images).flatMap(({ tag }) => tag), manifest: images } }
        : { json: {}, headers: { 'docker-content-digest': digests['1.0.0'] } };
    fleet.add('shop', 'registry.test/shop:a', { settings: { 'update-strategy': 'newest-push' } });
    const afterSweep = async () => {
      world.clock.advance(60_000);
      await world.sweep();
      return tagOfShop();
    };
    expect(await afterSweep()).toBe('b');

    for (const tag of ['a-again', 'a-1']) {
      images.old.tag.push(tag);
      expect([await afterSweep(), await afterSweep()]).toEqual([tag, tag]);
    }

    // A real push wins over a new tag that is first seen with it.
    images.old.tag.push('z');
    Object.assign(images, { newest: { tag: ['c'], timeUploadedMs: world.clock.now() } });
    expect(await afterSweep()).toBe('c');
  });
});
