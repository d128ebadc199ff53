import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { createLocalStore } from '../../lib/adapters/store/local.ts';
import { StateFolder } from '../../lib/adapters/store/state-folder.ts';
import { DAY, HOUR, MINUTE } from '../../lib/core/model/duration.ts';
import { check } from '../../lib/flows/check/check.ts';
import { continueMigration, migrate } from '../../lib/flows/migrate/migrate.ts';
import { write } from '../../lib/flows/write/write.ts';
import { consumeChecks, consumeWakes } from '../../lib/runtime/aws/sqs-batch.ts';
import { startForgeStandIn } from '../support/forge-stand-in.ts';
import { startGateway } from '../support/gateway.ts';
import { GIT_ENV } from '../support/git-repository.ts';
import {
  contentAfterEveryKill,
  oldEntriesIn,
  tableInMoto,
  tableInStandIn,
  tableWith,
} from '../support/migration.ts';
import { testClock } from '../support/platform.ts';
import { succeed, tempFolder } from '../support/processes.ts';
import { startReceiver } from '../support/receiver.ts';
import { startRegistry } from '../support/registry.ts';
import { sqsRecord } from '../support/stack-lambda.ts';
import { giveOrderTo, historyIn, journalIn, recordsIn, storeContextOf } from '../support/stored.ts';
import { lacks } from '../support/tools.ts';
import { inProcess } from '../support/world.ts';
// What a release wrote, with its Applications, tags, commits and pull request. Never write it anew.
import stored from '../cases/stored-v1-git.json' with { type: 'json' };

const UPGRADED_AT = Date.parse(stored.writtenUntil) + MINUTE;
const QUEUED = ['pending', 'queued', 'retried', 'swept'];
const OLD = ['writes', 'branch-writes', 'results', 'history'].map((name) => ({ name, version: 1 as const }));

const keyOf = (name) => `main/argocd/${name}/app`;
const overrideOf = (name) => `${name}/.argocd-source-${name}.yaml`;

/** Each opens what the release stored. The entry of the last write that `damaged` names is cut short. */
const STORES = {
  async 'state folder'(clock, damaged?: string) {
    const folder = tempFolder('state');
    for (const [path, entry] of Object.entries<any>(stored.files)) {
      const isDamaged = path.startsWith('writes/') && entry.key === damaged;
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), JSON.stringify(entry).slice(0, isDamaged ? 60 : undefined));
    }
    return createLocalStore(new StateFolder(folder), clock);
  },
  async table(clock, damaged?: string, createTable = tableInMoto) {
    const isDamaged = (item) => item.pk.S === 'writes' && item.key.S === damaged;
    const items = stored.items.map((item) =>
      isDamaged(item) ? { ...item, value: { S: '{"place":' } } : item,
    );
    return (await tableWith(items, clock, createTable)).store;
  },
};

describe.skipIf(lacks('docker-registry', 'git', 'moto_server')).each(Object.entries(STORES))(
  'a %s of version 1',
  (_, open) => {
    let registry;
    beforeAll(async () => {
      registry = await startRegistry();
      await Promise.all(
        Object.entries(stored.tags).map(([name, tags]) => registry.push(name, tags, { build: 'same' })),
      );
    });

    /** Today's flows in the world of the fixture. Without names, it has every Application whose work is not queued. */
    async function upgrade(
      names = Object.keys(stored.applications).filter((name) => !QUEUED.includes(name)),
      damaged?,
    ) {
      const [clock, directory] = [testClock(UPGRADED_AT), tempFolder('apps')];
      const [store, forge, gateway, receiver] = await Promise.all([
        open(clock, damaged),
        startForgeStandIn('github', null),
        startGateway(registry.url),
        startReceiver(),
      ]);
      const { repository } = forge;
      await succeed('git', ['--git-dir', repository.directory, 'fast-import', '--quiet'], {
        env: GIT_ENV,
        input: stored.git,
      });
      for (const pull of stored.pulls) forge.create(pull as any);
      gateway.intercept = ({ url }) => (url.pathname.includes('/failing/') ? { status: 403 } : undefined);

      function show(name, change = (_manifest) => {}) {
        const manifest = structuredClone(stored.applications[name]);
        change(manifest);
        writeFileSync(join(directory, `${name}.yaml`), JSON.stringify(manifest));
      }
      names.forEach((name) => show(name));

      const tagwire = inProcess(
        {
          argocd: [{ directory }],
          registries: [{ prefix: 'registry.test', api_url: gateway.url }],
          git: { credentials: [{ url: 'https://git.test', secret: 'env:GIT' }] },
          notifications: [{ type: 'webhook', url: 'env:HOOK' }],
        },
        { clock, store, env: { GIT: `bot:${forge.token}`, HOOK: receiver.url } },
      );
      // What is stored names the repository by its address, so that stays the same.
      const { http } = tagwire.platform;
      tagwire.platform.http = {
        async request(sent) {
          const url = sent.url.replace('https://git.test', forge.server.url);
          return { ...(await http.request({ ...sent, url })), url: sent.url };
        },
      };

      const sweep = async () =>
        Object.fromEntries(
          (await tagwire.sweep()).map((result) => [result.application.split('/')[1], result]),
        );
      return {
        ...tagwire,
        forge,
        repository,
        gateway,
        receiver,
        show,
        sweep,
        degrade: (name) =>
          show(name, ({ status }) =>
            Object.assign(status, {
              summary: { images: [`registry.test/${name}:1.1.0`] },
              health: { status: 'Degraded' },
            }),
          ),
        retry: async (name) => {
          await migrate(storeContextOf(store, clock));
          await giveOrderTo(tagwire, 'retry', { application: `argocd/${name}`, actor: 'alice' });
        },
      };
    }

    it('keeps every hold, proposal and history, and writes and announces nothing, before and after its old data goes', async () => {
      const { sweep, store, clock, repository, receiver } = await upgrade();
      const refs = await repository.git('show-ref');
      const old = new Map(await store.list(OLD[3]));
      for (const _ of ['copies', 'deletes', 'reads only the new data']) {
        expect(await sweep()).toMatchObject({
          reverted: { reason: 'reverted', message: expect.stringContaining('reverted in git') },
          'rolled-back': { reason: 'reverted', message: expect.stringContaining('rolled back') },
          review: { reason: 'pull-request-open', url: 'https://forge.example.com/pull/1' },
          aside: { reason: 'on-target-branch' },
          'aside-reverted': {
            reason: 'reverted',
            message: expect.stringContaining('on the branch candidates'),
          },
          newest: { reason: 'outside-window', to: 'mango' },
          aged: { reason: 'too-young', message: expect.stringContaining('due at 2026-12-02T12:00') },
          failing: { reason: 'registry-refused' },
          rolling: { reason: 'up-to-date' },
        });
        clock.advance(HOUR + MINUTE);
      }
      expect([await oldEntriesIn(store), receiver.told(), await repository.git('show-ref')]).toEqual([
        [],
        [],
        refs,
      ]);
      expect(old.size).toBe(8);
      for (const [key, history] of old) {
        const before = (await historyIn({ store, clock }, key)).filter(({ at }) => at < UPGRADED_AT);
        // The last write of an Application that is gone stays in the journal alone.
        const kept =
          key === keyOf('deleted')
            ? (await journalIn({ store, clock })).filter(
                ({ application, event }) => application === 'argocd/deleted' && event !== 'removed',
              )
            : before;
        expect(kept, key).toMatchObject(
          history.map(({ at, from, to, reason, message }) => ({ at, from, to, reason, message })),
        );
      }

      clock.advance(30 * DAY);
      const records = await recordsIn(store);
      expect(['deleted', 'reverted'].map((name) => records.has(keyOf(name)))).toEqual([false, true]);
    });

    it('goes on with a rollback period, merges and an announced failure', async () => {
      const { sweep, degrade, forge, repository, gateway, receiver } = await upgrade([
        'rolling',
        'review',
        'aside',
        'failing',
      ]);
      await forge.squash(1, overrideOf('review'));
      await repository.commit({
        [overrideOf('aside')]: (await repository.read(overrideOf('aside'), 'updates'))!,
      });
      for (const name of ['rolling', 'review', 'aside']) degrade(name);
      gateway.intercept = undefined;
      const back = { outcome: 'updated', from: '1.1.0', to: '1.0.0' };
      expect(await sweep()).toMatchObject({ rolling: back, review: back, aside: back });
      expect(receiver.told()).toContain('recovered failing 1.1.0');
    });

    it('does not begin a rollback period anew', async () => {
      const { sweep, degrade, clock } = await upgrade(['rolling']);
      await sweep();
      clock.advance(13 * MINUTE);
      degrade('rolling');
      expect((await sweep()).rolling.reason).toBe('up-to-date');
    });

    it('takes a path that moves after the upgrade for no revert', async () => {
      const { sweep, show } = await upgrade(['rolling']);
      await sweep();
      show('rolling', ({ spec }) => (spec.source.path = 'moved'));
      expect((await sweep()).rolling.outcome).toBe('updated');
    });

    it.each([
      ['pending', 'writes', undefined],
      ['queued', 'checks', 'push'],
      ['retried', 'checks', 'applications'],
      ['swept', 'checks', 'shard'],
    ])('updates "%s", whose message is still in the queue of %s', async (name, queue, kind) => {
      const { services, store, platform, repository } = await upgrade([name]);
      const waiting = {
        checks: [],
        writes: [],
        [queue]: stored[queue].filter((message) => message.kind === kind),
      };
      const queues = {
        check: async (messages) => void waiting.checks.push(...messages),
        wake: async (lanes) => void waiting.writes.push(...lanes.map((lane) => ({ v: 2, lane }))),
      };
      const begin = () => services().begin({ store, queues, deadline: Infinity });
      const take = (messages): any => ({ Records: messages.splice(0).map((body) => sqsRecord(body)) });
      while (waiting.checks.length + waiting.writes.length > 0) {
        const answers = [
          await consumeChecks(take(waiting.checks), platform.log, (messages) => check(begin(), messages)),
          await consumeWakes(take(waiting.writes), platform.log, (lane) => write(begin(), lane)),
        ];
        expect(answers.flatMap(({ batchItemFailures }) => batchItemFailures)).toEqual([]);
      }
      expect(await repository.read(overrideOf(name))).toContain(':1.1.0');
    });

    it.each(['before', 'after'])(
      'does not bring back a hold that is lifted %s the first copy',
      async (when) => {
        const held = ['reverted', 'rolled-back', 'aside-reverted'];
        const { sweep, retry, show, clock, store } = await upgrade(held);
        if (when === 'after') await sweep();
        for (const name of held) {
          await retry(name);
          show(name, ({ metadata }) => (metadata.annotations['tagwire/pause'] = 'true'));
        }
        await sweep();
        clock.advance(HOUR + MINUTE);
        await sweep();
        expect(await oldEntriesIn(store)).toEqual([]);
        held.forEach((name) => show(name));
        expect(Object.values(await sweep()).map(({ outcome }) => outcome)).toEqual(held.map(() => 'updated'));
      },
    );

    it('counts what an old function stores after the first copy, and deletes it only once it is copied too', async () => {
      const { sweep, store, clock } = await upgrade();
      const context = storeContextOf(store, clock);
      const key = keyOf('rolled-back');
      const late = await Promise.all(
        OLD.map(async (partition) => (await store.get(partition, [key])).get(key)),
      );
      await Promise.all(OLD.map((partition) => store.delete(partition, [key])));
      await migrate(context);
      await Promise.all(
        OLD.map((partition, index) => store.put(partition, late[index] ? [{ key, value: late[index] }] : [])),
      );
      expect((await sweep())['rolled-back'].reason).toBe('reverted');

      const before = await oldEntriesIn(store);
      clock.advance(HOUR - MINUTE);
      await continueMigration(context, Infinity, 'sweep');
      expect(await oldEntriesIn(store)).toEqual(before);
      clock.advance(2 * MINUTE);
      await continueMigration(context, Infinity, 'sweep');
      expect(await oldEntriesIn(store)).toEqual([]);
      expect((await historyIn({ store, clock }, key)).map(({ reason }) => reason)).toEqual(
        late[3].map(({ reason }) => reason),
      );
      expect((await sweep())['rolled-back'].reason).toBe('reverted');
    });

    it('fails the watch whose last write is damaged, however long nobody acts, until "tagwire retry"', async () => {
      const { sweep, retry, clock, store } = await upgrade(['reverted', 'rolled-back'], keyOf('reverted'));
      for (const _ of ['copies', 'would delete', 'still reads the old data']) {
        expect(await sweep()).toMatchObject({
          reverted: { reason: 'record-damaged' },
          'rolled-back': { reason: 'reverted' },
        });
        clock.advance(HOUR + MINUTE);
      }
      await retry('reverted');
      expect((await sweep()).reverted.outcome).toBe('updated');
      expect(await oldEntriesIn(store)).toEqual([]);
    });

    it('loses nothing, wherever its migration is killed', async () => {
      const content = await contentAfterEveryKill(
        (clock) => open(clock, undefined, tableInStandIn),
        UPGRADED_AT,
      );
      expect([content.records.length, content.results.length, content.journal.length > 8]).toEqual([
        7,
        10,
        true,
      ]);
    });
  },
);
