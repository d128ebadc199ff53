import { beforeAll, describe, expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../lib/core/model/duration.ts';
import { summarise } from '../../lib/adapters/notify/summary.ts';
import { startRegistry } from '../support/registry.ts';
import { sceneOn } from '../support/scene.ts';
import { startSourceForge } from '../support/source-forge.ts';
import { lacks } from '../support/tools.ts';
import { bearer, webOver } from '../support/web.ts';

const TOKEN = 'a-token-that-may-view-everything';
const environments = [
  { name: 'staging', match: { labels: { env: 'staging' } }, defaults: { rollback: '1s' } },
  {
    name: 'production',
    match: { labels: { env: 'production' } },
    after: 'staging',
    defaults: { approval: 'always' },
  },
];

describe.skipIf(lacks('docker-registry')).each(['github', 'gitlab'] as const)(
  'with a stand-in for %s',
  (kind) => {
    let registry;
    beforeAll(async () => void (registry = await startRegistry()));
    const [deploying, failed] = kind === 'github' ? ['pending', 'failure'] : ['running', 'failed'];

    /** The Applications, named ENVIRONMENT[-REGION], run shop:1.0.0 from the first commit. */
    async function open(names: string[], settings = {}) {
      const forge = await startSourceForge(kind);
      const more = { sources: [forge.entry], environments, server: 'https://tagwire.example.com' };
      const scene = await sceneOn(registry, {
        settings: () => more,
        env: forge.env,
        events: ['approval-needed'],
      });
      const first = forge.commit('Start');
      for (const name of names)
        await scene.add(name, 'shop:1.0.0', settings, { labels: { env: name.split('-')[0] } });
      await scene.publish('shop:1.0.0', { labels: forge.labels(first), created: '2026-01-01T00:00:00Z' });
      await scene.sweep();
      const queues = {
        check: (messages) =>
          scene
            .begin()
            .queues.check(messages)
            .then(() => scene.run()),
      };
      const web = webOver(
        scene.store,
        { ...scene.config, status: { token: 'env:TOKEN' } },
        { env: { TOKEN }, clock: scene.clock, queues },
      );
      async function release(tag: string, sha: string, build = {}) {
        await scene.release(`shop:${tag}`, { labels: forge.labels(sha), ...build });
        await scene.run(MINUTE);
      }
      return { ...scene, forge, first, release, get: (path: string) => web.ask(path, bearer(TOKEN)) };
    }

    it('commits are listed, found and reported on their way to production, with one comparison', async () => {
      const { forge, first, release, get, ...scene } = await open([
        'staging',
        'production-eu',
        'production-us',
      ]);
      const middle = forge.commit('Add a <b>field</b> for @everyone', {
        pull: 7,
        at: scene.clock.now() - HOUR,
      });
      const last = forge.commit('Round the total', { at: scene.clock.now() });
      await release('1.1.0', last);

      const listed = [
        { sha: last, subject: 'Round the total', author: 'Ada' },
        { sha: middle, pullRequest: { number: 7 } },
      ];
      expect(scene.notices().map(({ event, changes }) => ({ event, ...changes }))).toMatchObject(
        ['updated', 'approval-needed', 'approval-needed'].map((event) => ({
          event,
          added: 2,
          commits: listed,
        })),
      );
      const { lines } = summarise(scene.notices().map((result) => ({ event: result.event, result })));
      expect(lines.filter(({ text }) => text.includes('Round the total'))).toHaveLength(1);
      expect((await get('/api/changes?application=argocd/production-eu')).json.results).toMatchObject([
        { update: 'waiting', from: '1.0.0', to: '1.1.0', commits: listed },
      ]);
      expect((await get('/approvals')).body).toContain('Add a &lt;b&gt;field&lt;/b&gt;');
      expect(forge.comparisons()).toBe(1);

      const where = async (sha) =>
        (await get(`/api/where?commit=${sha}`)).json.results.map(({ contains }) => contains);
      expect([await where(middle.slice(0, 8)), await where(first), await where('f'.repeat(40))]).toEqual([
        [true, false, false],
        [true, true, true],
        [],
      ]);
      expect((await get(`/?q=${middle}`)).text).toMatch(
        /production-eu 1\.0\.0 No It is in 1\.1\.0, which is a minor update/,
      );
      expect((await get('/api/where?commit=main')).status).toBe(400);

      await scene.act('approve', 'production-eu', '1.1.0');
      await scene.run(MINUTE);
      expect(forge.statusesOf(last, 'tagwire/production').at(-1)).toMatch(
        /^pending 1 of 2: 1\.1\.0 is a minor update/,
      );
      await scene.act('approve', 'production-us', '1.1.0');
      await scene.run(MINUTE);
      expect(forge.statusesOf(last, 'tagwire/staging')).toEqual([
        `${deploying} 1.1.0 is rolling out`,
        'success 1.1.0 is healthy',
      ]);
      expect(forge.statusesOf(last, 'tagwire/production').at(-1)).toBe('success 2 of 2: 1.1.0 is healthy');
      expect(
        forge.deployments
          .map(({ ref, environment, states }) => [ref, environment, states.at(-1)].join())
          .sort(),
      ).toEqual(
        kind === 'github'
          ? ['production', 'staging']
              .flatMap((name) => [`${first},${name},inactive`, `${last},${name},success`])
              .sort()
          : [],
      );

      const arrivals = (await get('/api/audit')).json.events.filter(
        ({ event }) => event === 'commits-arrived',
      );
      expect(
        arrivals.map(({ environment, commits }) => [
          environment,
          commits.map(({ leadTimeMs }) => Math.round(leadTimeMs / HOUR)),
        ]),
      ).toEqual([
        ['production', [0, 1]],
        ['staging', [0, 1]],
      ]);
      const before = forge.requests.length;
      await scene.sweep();
      expect(forge.requests).toHaveLength(before);
    });

    it('a rollback lists what it takes out, and its commit says so', async () => {
      const { forge, release, get, ...scene } = await open(['staging']);
      const bad = forge.commit('Break the cart');
      scene.behave('shop:1.1.0', 'Degraded');
      await release('1.1.0', bad);
      await scene.run(5 * MINUTE);
      await scene.sweep();
      const out = { removed: 1, commits: [{ sha: bad, removed: true }] };
      expect(scene.notices().find(({ event }) => event === 'rolled-back').changes).toMatchObject(out);
      expect((await get('/api/changes?application=argocd/staging')).json.results).toMatchObject([
        { update: 'written', to: '1.0.0', ...out },
      ]);
      expect(forge.statusesOf(bad, 'tagwire/staging').at(-1)).toBe(`${failed} 1.1.0 was rolled back`);
      expect(forge.comparisons()).toBe(1);
    });

    it('a build that was passed by ends as a success, within the later one', async () => {
      const { forge, release, ...scene } = await open(['staging', 'production']);
      const passed = forge.commit('One');
      await release('1.1.0', passed);
      await release('1.2.0', forge.commit('Two'));
      await scene.act('approve', 'production', '1.2.0');
      await scene.run(MINUTE);
      expect(forge.statusesOf(passed, 'tagwire/production').at(-1)).toBe('success 1.2.0 is healthy');
      expect(
        forge.deployments.filter(({ ref, environment }) => ref === passed && environment === 'production'),
      ).toEqual([]);

      await scene.act('rollback', 'production');
      await scene.run(MINUTE);
      expect(forge.statusesOf(passed, 'tagwire/production').at(-1)).toBe(
        `${failed} It was taken out again, and 1.0.0 is healthy`,
      );
    });

    it('a build that was passed by is found behind more commits than are listed, and no reason is posted', async () => {
      const { forge, release, ...scene } = await open(['staging', 'production']);
      const [refused, passed] = [forge.commit('Refused'), forge.commit('One')];
      await release('1.1.0', refused);
      await scene.order('reject', { application: 'argocd/production', version: '1.1.0', reason: 'private' });
      await release('1.2.0', passed);
      await release('1.3.0', Array.from({ length: 260 }, () => forge.commit('More')).at(-1)!);
      await scene.act('approve', 'production', '1.3.0');
      await scene.run(MINUTE);
      expect([refused, passed].map((sha) => forge.statusesOf(sha, 'tagwire/production').at(-1))).toEqual([
        `${failed} 1.1.0 was rejected`,
        'success 1.3.0 is healthy',
      ]);
    });

    it('newest-build takes the later of two commits that were built in the wrong order, and does not go back without the forge', async () => {
      const { forge, first, release, ...scene } = await open(['staging'], {
        'update-strategy': 'newest-build',
      });
      const [second, third] = [forge.commit('Second'), forge.commit('Third')];
      await scene.publish('shop:third', { labels: forge.labels(third), created: '2026-02-01T00:00:00Z' });
      await release('second', second, { created: '2026-02-02T00:00:00Z' });
      expect(scene.version('staging')).toBe('third');
      await release('fourth', forge.commit('Fourth'), { created: '2026-02-03T00:00:00Z' });
      forge.faults.answer = () => ({ status: 503 });
      await release('again', first, { created: '2026-02-04T00:00:00Z' });
      expect(scene.version('staging')).toBe('fourth');
    });

    it('newest-build passes over an old commit that is built again, and takes a rebuild or a branch', async () => {
      const { forge, first, release, get, ...scene } = await open(['staging'], {
        'update-strategy': 'newest-build',
      });
      const second = forge.commit('Second');
      const builds = [
        ['b', second, 'b'],
        ['again', first, 'b'],
        ['rebuilt', second, 'rebuilt'],
        ['fix', forge.commit('Hotfix', { parent: first }), 'fix'],
      ];
      for (const [index, [tag, sha, runs]] of builds.entries()) {
        await release(tag, sha, { created: `2026-02-0${index + 1}T00:00:00Z` });
        expect(scene.version('staging')).toBe(runs);
      }
      expect((await get('/api/changes?application=argocd/staging')).json.results[0].commits).toMatchObject([
        { subject: 'Hotfix' },
        { subject: 'Second', removed: true },
      ]);
    });

    it('a forge that is down delays no update, and gets each status once when it is back', async () => {
      const { forge, release, get, ...scene } = await open(['staging'], {
        'update-strategy': 'newest-build',
      });
      const next = forge.commit('Next');
      forge.faults.answer = () => ({ status: 503 });
      await scene.publish('shop:next', { annotations: forge.labels(next), index: true });
      await scene.push(scene.image('shop:next'));
      expect(scene.version('staging')).toBe('next');
      expect(scene.notices()).toMatchObject([
        { event: 'updated', changes: { commits: [], url: expect.stringContaining(next) } },
      ]);
      await scene.run(MINUTE);
      expect((await get(`/api/where?commit=${next}`)).json).toMatchObject({
        results: [{ contains: true }],
        warnings: expect.arrayContaining([expect.stringContaining('503')]),
      });
      Object.assign(forge.faults, { answer: undefined, losesReplies: 2 });
      await scene.run(HOUR);
      expect(forge.statusesOf(next, 'tagwire/staging')).toEqual([
        `${deploying} next is rolling out`,
        'success next is healthy',
      ]);
      expect(forge.deployments.filter(({ ref }) => ref === next)).toHaveLength(kind === 'github' ? 1 : 0);
      await release('other', next, {
        labels: { ...forge.labels(next), 'org.opencontainers.image.source': `${forge.url}/other/base` },
      });
      expect((await get('/api/changes?application=argocd/staging')).json.results[0].notes).toEqual([
        expect.stringContaining('not under "sources"'),
      ]);
      expect(forge.requests.filter(({ url }) => url.pathname.includes('other'))).toEqual([]);
    });
  },
);
