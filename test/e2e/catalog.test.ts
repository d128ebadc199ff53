import { beforeEach, expect, it } from 'vitest';
import { MINUTE } from '../../lib/core/model/duration.ts';
import { check } from '../../lib/flows/check/check.ts';
import { tagDigestsIn, tagsSeenIn } from '../../lib/flows/store/partitions.ts';
import { range } from '../support/fleet.ts';
import { folderFleet } from '../support/folder-fleet.ts';
import { queuedStack } from '../support/queued-stack.ts';
import { digestOf } from '../support/registry.ts';
import { startStandIn } from '../support/stand-in.ts';
import { inProcess } from '../support/world.ts';

const IMAGE = 'registry.test/shop';

let tags, unlisted, registry, fleet, settings, tagwire;
beforeEach(async () => {
  [tags, unlisted] = [['base'], []];
  registry = await startStandIn(({ url }) => {
    const tag = /manifests\/(.+)/.exec(url.pathname)?.[1];
    if (!tag) return { json: { tags: tags.filter((one) => !unlisted.includes(one)) } };
    return tags.includes(tag)
      ? { json: {}, headers: { 'docker-content-digest': digestOf(tag) } }
      : { status: 404 };
  });
  fleet = folderFleet();
  fleet.add('shop', `${IMAGE}:base`, { settings: { 'update-strategy': 'newest-push' } });
  settings = { argocd: fleet.argocd, registries: [{ prefix: 'registry.test', api_url: registry.url }] };
  tagwire = inProcess(settings);
  await tagwire.sweep();
});

async function sweepWith(...present) {
  tags = present;
  tagwire.clock.advance(MINUTE);
  await tagwire.sweep();
}

it('keeps the first-seen times of the tags that exist, and of the last few that went', async () => {
  for (const build of range(0, 40)) {
    await sweepWith('base', `build-${build}`);
    expect(fleet.version('shop')).toBe(`build-${build}`);
  }
  const entries = [...(await tagwire.store.list(tagsSeenIn(IMAGE))).values()];
  const kept: string[] = entries.flatMap((entry) => entry.tags);
  expect(kept.sort()).toEqual(['base', ...range(36, 40).map((build) => `build-${build}`)]);
  expect(entries.length).toBeLessThanOrEqual(6);
});

it('stores nothing but the sweep itself in the sweep after an update', async () => {
  await sweepWith('base', 'next');
  const stack = queuedStack(settings, { store: tagwire.store, clock: tagwire.clock });
  await stack.sweep();
  expect(stack.storeWrites.map(({ name }: any): string => name).sort()).toEqual([
    // A store gets its id when it first serves a deployment.
    'orders',
    'running-shards',
    'running-shards',
    'sweeps',
    // A command keeps no index of watchers, so this sweep is the first to store it.
    'watchers#main',
  ]);
});

it('does not take old tags for new after a listing has left them out', async () => {
  const old = range(0, 8).map((build) => `old-${build}`);
  await sweepWith('base', ...old);
  await sweepWith(...tags, 'latest');
  unlisted = old;
  await sweepWith(...tags);
  unlisted = [];
  await sweepWith(...tags);
  expect(fleet.version('shop')).toBe('latest');
});

it('reads the cached tags and the registry once for 600 pushes', async () => {
  tags = range(0, 3000).map((patch) => `1.0.${patch}`);
  fleet.add('shop', `${IMAGE}:1.0.0`);
  const partition = tagDigestsIn(IMAGE);
  await tagwire.store.put(
    partition,
    tags.map((tag) => ({ key: `${tag}#login`, value: digestOf(tag) })),
  );
  const listed: string[] = [];
  const store = {
    ...tagwire.store,
    list: (from, prefix) => (listed.push(from.name), tagwire.store.list(from, prefix)),
  };
  const pushes = tags.slice(0, 600).map((tag) => ({
    v: 3,
    kind: 'push',
    id: tag,
    at: 0,
    attempt: 0,
    sender: 'test',
    repository: IMAGE,
    tag,
  }));
  registry.requests.length = 0;

  await check(
    tagwire.services().begin({ store, queues: { wake: async () => {} }, deadline: Infinity }),
    pushes,
  );
  expect(listed.filter((name) => name === partition.name)).toHaveLength(1);
  expect(registry.requests.filter(({ url }) => url.pathname.endsWith('/tags/list'))).toHaveLength(1);
  const kept = [...(await tagwire.store.list(partition)).keys()].filter((key) => key.endsWith('#login'));
  expect(kept).toHaveLength(2400);
});
