import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { CloudFormationClient, CreateStackCommand } from '@aws-sdk/client-cloudformation';
import { beforeAll, describe, expect, it } from 'vitest';
// What the release of format version 2 wrote, with its Applications and tags. Never write it anew.
import stored from '../cases/stored-v2.json' with { type: 'json' };
import { LocalQueues } from '../../lib/adapters/queues/local.ts';
import { createLocalStore } from '../../lib/adapters/store/local.ts';
import { lockFile, Sqlite } from '../../lib/adapters/store/sqlite.ts';
import { databaseFileIn } from '../../lib/adapters/store/state-database.ts';
import { StateFolder } from '../../lib/adapters/store/state-folder.ts';
import { HOUR, MINUTE } from '../../lib/core/model/duration.ts';
import { check } from '../../lib/flows/check/check.ts';
import { migrate } from '../../lib/flows/migrate/migrate.ts';
import { write } from '../../lib/flows/write/write.ts';
import { consumeChecks, consumeWakes } from '../../lib/runtime/aws/sqs-batch.ts';
import {
  contentAfterEveryKill,
  oldEntriesIn,
  sharedMoto,
  tableInMoto,
  tableInStandIn,
  tableWith,
} from '../support/migration.ts';
import { tempFolder } from '../support/processes.ts';
import { startReceiver } from '../support/receiver.ts';
import { startRegistry } from '../support/registry.ts';
import { sqsRecord } from '../support/stack-lambda.ts';
import { giveOrderTo, journalIn } from '../support/stored.ts';
import { scriptedClock, scriptedFleet, timeline } from '../support/timeline.ts';
import { lacks } from '../support/tools.ts';
import { bearer, webOver } from '../support/web.ts';
import { commandLine } from '../support/world.ts';

const UPGRADED_AT = Date.parse(stored.writtenUntil) + 1000;
const WATCHED = Object.keys(stored.applications).filter((name) => name !== 'canary');

function folderOfVersion2(directory = tempFolder('state')) {
  mkdirSync(directory, { recursive: true });
  const database = new Sqlite(databaseFileIn(directory), 0);
  database.exec(`${stored.schema.join(';')}; PRAGMA user_version = 2; PRAGMA journal_mode = WAL`);
  database.transaction(() =>
    stored.rows.forEach((row) => database.run('INSERT INTO entries VALUES (?, ?, ?, ?, ?)', ...row)),
  );
  database.close();
  return directory;
}

const STORES = {
  'state folder': async (clock) => ({ store: createLocalStore(new StateFolder(folderOfVersion2()), clock) }),
  table: (clock, createTable?) => tableWith(stored.items, clock, createTable),
};

describe.skipIf(lacks('docker-registry', 'moto_server'))('format version 2', () => {
  let registry;
  beforeAll(async () => {
    registry = await startRegistry();
    for (const [name, tags] of Object.entries(stored.tags))
      for (const tag of tags) await registry.push(name, tag, { build: `${name}:${tag}` });
  });

  /** Today's flows in the world of the fixture. */
  async function upgrade(open, instance = 'main') {
    const clock = scriptedClock(UPGRADED_AT);
    const [fleet, receiver, { store, add }] = [
      scriptedFleet(clock),
      await startReceiver(),
      await open(clock),
    ];
    Object.values(stored.applications).forEach(fleet.save);
    const settings = {
      argocd: [{ name: instance, directory: fleet.directory }],
      registries: [{ prefix: 'registry.test', api_url: registry.url }],
      notifications: [
        { type: 'webhook', url: 'env:HOOK', events: ['updated', 'failed', 'rolled-back', 'approval-needed'] },
      ],
    };
    const tagwire = timeline(settings, {
      clock,
      store,
      env: { HOOK: receiver.url },
      between: () => fleet.reconcile(),
    });
    return {
      ...tagwire,
      fleet,
      receiver,
      settings,
      add,
      order: (name, application, more = {}) =>
        giveOrderTo(tagwire.begin(), name, { application: `argocd/${application}`, actor: 'linus', ...more }),
      /** By Application: its version and its reason. */
      standing: async () =>
        Object.fromEntries(
          await Promise.all(
            WATCHED.map(async (name) => [
              name,
              `${fleet.versions(name)[0]} ${(await tagwire.result(name, 'app', instance))?.reason}`,
            ]),
          ),
        ),
    };
  }

  const ORDERED = {
    pinned: '1.0.0 pinned',
    paused: '1.0.0 paused',
    held: '1.0.0 reverted',
    rejected: '1.0.0 rejected',
    'half-approved': '1.0.0 awaiting-approval',
    production: '1.0.0 awaiting-approval',
  };

  describe.each(Object.entries(STORES))('in a %s', (_, open) => {
    it('keeps every order, proof and event, and sends what was unsent, before and after its old data goes', async () => {
      const tagwire = await upgrade(open);
      await tagwire.sweep();
      expect(await tagwire.standing()).toMatchObject({
        ...ORDERED,
        region: '1.0.0 not-promoted',
        broken: '1.0.0 invalid-settings',
      });
      await tagwire.run(HOUR + MINUTE);
      // Its soak began before the upgrade.
      const promoted = (await journalIn(tagwire)).find(
        ({ application, event }) => application === 'argocd/region' && event === 'updated',
      );
      expect(promoted.at - UPGRADED_AT).toBeLessThan(30 * MINUTE - 30_000);
      await tagwire.sweep();
      expect([await oldEntriesIn(tagwire.store), await tagwire.standing()]).toMatchObject([[], ORDERED]);
      expect(tagwire.receiver.told().sort()).toEqual(
        ['pending', 'queued', 'region', 'unsent'].map((name) => `updated ${name} 1.1.0`),
      );

      const before = (await journalIn(tagwire)).filter(({ at }) => at < UPGRADED_AT);
      expect(
        before
          .filter(({ actor }) => actor)
          .map(({ event, application, to, note }) => [event, application, to, note]),
      ).toEqual([
        ['paused', null, null, 'a drill'],
        ['resumed', null, null, null],
        ['pinned', 'argocd/pinned', '1.0.0', 'invoices are running'],
        ['paused', 'argocd/paused', null, null],
        ['rollback-requested', 'argocd/held', '1.0.0', 'it corrupts orders'],
        ['approved', 'argocd/half-approved', '1.1.0', null],
        ['rejected', 'argocd/rejected', '1.1.0', null],
      ]);
      const eventsOf = (name) =>
        before.filter(({ application }) => application === `argocd/${name}`).map(({ event }) => event);
      expect([eventsOf('deleted'), eventsOf('broken')]).toEqual([
        ['updated', 'deployed', 'removed'],
        ['failed', 'recovered', 'failed'],
      ]);
      expect((await tagwire.order('approve', 'half-approved', { version: '1.1.0' })).message).toContain(
        'needs 1 more approval',
      );
    });

    it('gives every old status its waits at the first push of any image, with no scheduled sweep', async () => {
      const tagwire = await upgrade(open);
      await tagwire.push('registry.test/other:1.0.0');
      expect((await tagwire.result('held')).waits).toMatchObject([{ gate: 'hold' }]);
      await tagwire.run(31 * MINUTE);
      expect(tagwire.fleet.versions('region')).toEqual(['1.1.0']);
      const sent = tagwire.sent.length;
      await tagwire.push('registry.test/other:1.0.0');
      expect(tagwire.sent).toHaveLength(sent + 1);
    });

    it('shows what it has to a reader who cannot write, with no word of an upstream that they may not view', async () => {
      const { store, clock, settings } = await upgrade(open);
      const refuse = () => Promise.reject(new Error('This role may not write.'));
      const access = {
        tokens: { team: 'env:TEAM' },
        grants: [
          {
            who: 'token:team',
            can: 'view',
            applications: ['argocd/production', 'argocd/region', 'argocd/broken'],
          },
        ],
      };
      const { ask } = webOver(
        { ...store, put: refuse, update: refuse, delete: refuse },
        { ...settings, access },
        { env: { TEAM: 'a-team-token' }, clock },
      );
      const pages = await Promise.all(
        [
          '/approvals',
          '/api/explain',
          '/api/status',
          '/api/audit',
          '/activity',
          '/application?name=argocd/region',
        ].map((url) => ask(url, bearer('a-team-token'))),
      );
      expect(pages[0].text).toMatch(/argocd\/production .* healthy in another Application for 10m/);
      expect(pages[3].json.events.map(({ event }) => event)).toContain('approval-needed');
      for (const { status, body } of pages)
        expect([status, body.match(/staging|canary|nowhere/)]).toEqual([200, null]);
    });

    it('keeps the orders when the instance is renamed in the same deploy', async () => {
      const tagwire = await upgrade(open, 'renamed');
      await tagwire.sweep();
      expect(await tagwire.standing()).toMatchObject(ORDERED);
    });

    it('loses nothing, wherever its migration is killed', async () => {
      const content = await contentAfterEveryKill(
        async (clock) => (await open(clock, tableInStandIn)).store,
        UPGRADED_AT,
      );
      expect([content.records.length, content.results.length]).toEqual([16, WATCHED.length]);
    });
  });

  it('takes the messages that wait in SQS', async () => {
    const tagwire = await upgrade(STORES.table);
    expect(new Set(stored.checks.map(({ kind }) => kind))).toEqual(
      new Set(['push', 'shard', 'follow', 'soak', 'wake']),
    );
    const eventOf = (messages): any => ({ Records: messages.map((body) => sqsRecord(body)) });
    const answers = [
      await consumeChecks(eventOf(stored.checks), tagwire.platform.log, (messages) =>
        check(tagwire.begin(), messages),
      ),
      await consumeWakes(eventOf(stored.writes), tagwire.platform.log, (lane) =>
        write(tagwire.begin(), lane),
      ),
    ];
    expect(answers.flatMap(({ batchItemFailures }) => batchItemFailures)).toEqual([]);
    // With no sweep, the rollout is still followed and the soak still ends.
    tagwire.fleet.setHealth('following', 'Degraded');
    await tagwire.run(31 * MINUTE);
    expect(
      ['queued', 'pending', 'following', 'region'].map((name) => tagwire.fleet.versions(name)[0]),
    ).toEqual(['1.1.0', '1.1.0', '1.0.0', '1.1.0']);
  });

  it('takes the messages that wait in a state folder', async () => {
    const { store, platform, services, fleet } = await upgrade(STORES['state folder']);
    platform.clock.advance(10_000);
    const begin = () => services.begin({ store, queues, deadline: Infinity });
    const queues = new LocalQueues(store, platform, {
      check: (messages) => check(begin(), messages),
      write: (lane) => write(begin(), lane),
    });
    await queues.resume();
    await queues.stop();
    expect(['queued', 'pending', 'held'].map((name) => fleet.versions(name)[0])).toEqual([
      '1.1.0',
      '1.1.0',
      '1.0.0',
    ]);
  });

  it('counts what old functions store after the first copy at the next push, beside what new ones have stored', async () => {
    const tagwire = await upgrade(STORES.table);
    await migrate(tagwire.begin());
    await tagwire.order('approve', 'half-approved', { version: '1.1.0' });
    await tagwire.order('retry', 'held');
    await tagwire.add(stored.late.items);
    Object.values(stored.late.applications).forEach(tagwire.fleet.save);
    tagwire.clock.advance(MINUTE);

    for (const name of ['late', 'pinned', 'half-approved', 'following', 'rejected', 'held'])
      await tagwire.push(`registry.test/${name}:1.1.0`);
    const expected = {
      late: '1.0.0 reverted',
      pinned: expect.stringMatching(/^1.1.0 (up-to-date|newer-version)/),
      'half-approved': '1.1.0 newer-version',
      following: '1.1.0 pinned',
      rejected: '1.0.0 awaiting-approval',
      held: '1.1.0 newer-version',
    };
    expect(await tagwire.standing()).toMatchObject(expected);
    for (const _ of ['copies the late history', 'deletes']) {
      await tagwire.sweep();
      await tagwire.run(HOUR + MINUTE);
    }
    const late = (await journalIn(tagwire)).filter(({ actor }) => actor === 'grace');
    expect(late.map(({ action }) => action)).toEqual(['unpin', 'approve', 'rollback', 'pin', 'retry']);
    expect([await oldEntriesIn(tagwire.store), await tagwire.standing()]).toMatchObject([[], expected]);
  });

  it('is read with --stack, but gets no order, while the old release is deployed', async () => {
    const moto = await sharedMoto();
    const table = await tableInMoto();
    await tableWith(stored.items, scriptedClock(UPGRADED_AT), async () => table);
    const template = { Resources: {}, Outputs: { TableName: { Value: table.name } } };
    await new CloudFormationClient(moto.client).send(
      new CreateStackCommand({ StackName: 'tagwire-old', TemplateBody: JSON.stringify(template) }),
    );
    const cli = commandLine({}, moto.env);
    expect((await cli.json('status', '--stack', 'tagwire-old')).results).toHaveLength(WATCHED.length);
    expect(await cli.run('unpin', 'pinned', '--stack', 'tagwire-old')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Deploy this one first'),
    });
  });

  it('is read by a command without a change, and upgraded only once the old serve has ended', async () => {
    const cli = commandLine({ argocd: [{ directory: '.' }], journal: { retention: '36500d' } });
    const directory = folderOfVersion2(join(cli.folder, '.tagwire'));
    const versionOf = () =>
      new Sqlite(databaseFileIn(directory), 0).rows<number[]>('PRAGMA user_version')[0][0];
    const oldServe = lockFile(join(directory, 'serve.lock'), 0)!;
    expect((await cli.json('status', 'pinned')).results).toMatchObject([{ from: '1.0.0', reason: 'pinned' }]);
    expect([await cli.run('retry', 'held'), versionOf()]).toMatchObject([
      { code: 2, stderr: expect.stringContaining('Upgrade it first') },
      2,
    ]);
    oldServe.close();
    expect([(await cli.json('retry', 'held')).lifted, versionOf()]).toMatchObject([
      [{ version: '1.1.0' }],
      3,
    ]);
  });
});
