import { beforeEach, expect, it } from 'vitest';
import { createLocalStore } from '../../lib/adapters/store/local.ts';
import { StateFolder } from '../../lib/adapters/store/state-folder.ts';
import { partitionIdOf } from '../../lib/adapters/store/state-rows.ts';
import {
  journalPart,
  LEDGER,
  PAUSES,
  pendingIn,
  STATUSES,
  tagDigestsIn,
  tagsSeenIn,
} from '../../lib/flows/store/partitions.ts';
import { write } from '../../lib/flows/write/write.ts';
import { folderFleet } from '../support/folder-fleet.ts';
import { testClock } from '../support/platform.ts';
import { digestOf } from '../support/registry.ts';
import { startStandIn } from '../support/stand-in.ts';
import { historyIn, recordsIn, resultsIn } from '../support/stored.ts';
import { commandLine, inProcess } from '../support/world.ts';

const IMAGE = 'registry.test/shop';
const KEY = 'main/argocd/shop/app';

const RECORD = `main/argocd/shop/${IMAGE}`;

let tags, fleet, cli, folder, store, tagwire;
beforeEach(async () => {
  tags = ['1.0.0', '1.1.0'];
  const registry = await startStandIn(() => ({
    json: { tags },
    headers: { 'docker-content-digest': digestOf('image') },
  }));
  fleet = folderFleet();
  for (const name of ['cart', 'shop']) fleet.add(name, `registry.test/${name}:1.0.0`);
  const settings = { argocd: fleet.argocd, registries: [{ prefix: 'registry.test', api_url: registry.url }] };
  cli = commandLine(settings);
  folder = new StateFolder(`${cli.folder}/state`);
  store = createLocalStore(folder, testClock());
  tagwire = inProcess(settings, { store });
  await tagwire.sweep();
});

/** Cuts the partition's entries short, or only those whose key has these words. */
function truncate(partition, words = '', least = 1) {
  const sql = 'UPDATE entries SET json = substr(json, 1, 9) WHERE partition_id = ? AND instr(key, ?)';
  expect(folder.forWriting().run(sql, partitionIdOf(partition), words)).toBeGreaterThanOrEqual(least);
}
async function reasonsAfter(...pushed) {
  tags.push(...pushed);
  return (await tagwire.sweep()).map(({ reason }) => reason);
}
const run = (...args) => cli.json(...args, '--state', 'state');

it('stores damaged statuses anew, and passes over damaged events', async () => {
  truncate(STATUSES);
  for (const part of '01234567') truncate(journalPart(part), '', 0);
  expect(await reasonsAfter('1.2.0')).toEqual(['newer-version', 'newer-version']);
  expect((await resultsIn(store)).get(KEY)).toMatchObject({ to: '1.2.0' });
  expect(await historyIn(tagwire, KEY)).toMatchObject([{ to: '1.2.0' }]);
});

it('reads a damaged cache again', async () => {
  fleet.add('shop', `${IMAGE}:1.0.0`, { settings: { 'min-age': '1h' } });
  await tagwire.sweep();
  truncate(tagDigestsIn(IMAGE));
  expect(await reasonsAfter()).toEqual(['up-to-date', 'too-young']);
  expect((await store.list(tagDigestsIn(IMAGE))).damaged).toEqual([]);
});

it('drops damaged pending work, and does the rest of its lane', async () => {
  tags.push('1.2.0');
  const trace = { id: 'push', at: 0, attempt: 0, origin: 'push' };
  const pending = (name) => ({
    key: name,
    value: { watches: [{ instance: 'main', application: `argocd/${name}`, alias: 'app', trace }] },
  });
  await store.put(pendingIn('lane'), ['cart', 'shop'].map(pending));
  truncate(pendingIn('lane'), 'shop');
  await write(tagwire.services().begin({ store, queues: {}, deadline: Infinity }), 'lane');
  expect([fleet.version('cart'), fleet.version('shop')]).toEqual(['1.2.0', '1.1.0']);
  expect((await store.list(pendingIn('lane'))).damaged).toEqual([]);
});

it.each([
  ['cut short', async () => truncate(LEDGER, RECORD)],
  ['of another shape', () => store.put(LEDGER, [{ key: RECORD, value: { records: [{ versions: 3 }] } }])],
  ['null', () => store.put(LEDGER, [{ key: RECORD, value: null }])],
])('fails only the watch whose record is %s, until "tagwire retry"', async (_, damage) => {
  await damage();
  expect(await reasonsAfter('1.2.0')).toEqual(['newer-version', 'record-damaged']);
  expect(fleet.version('shop')).toBe('1.1.0');
  expect((await run('retry', 'shop')).code).toBe(0);
  await tagwire.sweep();
  expect(fleet.version('shop')).toBe('1.2.0');
});

it('fails the watches that need damaged first-seen times, and keeps their records at "tagwire retry"', async () => {
  tags = ['1.1.0'];
  fleet.add('shop', `${IMAGE}:1.1.0`, { settings: { 'update-strategy': 'newest-push' } });
  await tagwire.sweep();
  truncate(tagsSeenIn(IMAGE), 'first');
  expect(await reasonsAfter()).toEqual(['up-to-date', 'record-damaged']);

  const { versions } = (await recordsIn(store)).get(KEY);
  await run('retry', 'shop');
  expect(await reasonsAfter()).toEqual(['up-to-date', 'up-to-date']);
  expect((await recordsIn(store)).get(KEY).versions).toEqual(versions);
});

it.each([
  ['main/argocd/shop/', 'argocd/shop', ['newer-version', 'record-damaged']],
  ['*', '--all', ['record-damaged', 'record-damaged']],
])('does not take the damaged pause "%s" for none', async (key, argument, reasons) => {
  await store.put(PAUSES, [{ key, value: { actor: 'alice', at: 1 } }]);
  truncate(PAUSES);
  expect(await reasonsAfter('1.2.0')).toEqual(reasons);
  expect((await resultsIn(store)).get(KEY).message).toContain(`"tagwire resume ${argument}"`);
  await run('resume', argument);
  await tagwire.sweep();
  expect(fleet.version('shop')).toBe('1.2.0');
});
