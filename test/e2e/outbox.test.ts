import { beforeEach, expect, it } from 'vitest';
import { DAY, MINUTE } from '../../lib/core/model/duration.ts';
import { folderFleet } from '../support/folder-fleet.ts';
import { testClock } from '../support/platform.ts';
import { eventually } from '../support/processes.ts';
import { queuedStack } from '../support/queued-stack.ts';
import { startReceiver } from '../support/receiver.ts';
import { digestOf } from '../support/registry.ts';
import { startStandIn } from '../support/stand-in.ts';
import { inProcess } from '../support/world.ts';

let fleet, first, second, settings, env, listing;
beforeEach(async () => {
  const headers = { 'docker-content-digest': digestOf('image') };
  listing = { json: { tags: ['1.0.0', '1.1.0'] }, headers };
  const registry = await startStandIn(() => listing);
  [fleet, first, second] = [folderFleet(), await startReceiver(), await startReceiver()];
  fleet.add('shop', 'registry.test/shop:1.0.0');
  settings = {
    argocd: fleet.argocd,
    registries: [{ prefix: 'registry.test', api_url: registry.url, credentials: 'env:LOGIN' }],
    notifications: ['env:FIRST', 'env:SECOND'].map((url) => ({ type: 'webhook', url })),
  };
  env = { FIRST: `${first.url}/hooks/a-secret-path`, SECOND: second.url, LOGIN: 'bot:a-secret-password' };
});

const release = (tag) => listing.json.tags.push(tag);
const hurriedStack = () => {
  const clock = testClock();
  return { clock, ...queuedStack(settings, { env, clock, pace: 1e-6, movesClock: true }) };
};

it('sends a message again under the same ids, until the receiver takes it', async () => {
  first.answer = () => (first.requests.length <= 3 ? { status: 503 } : undefined);
  await hurriedStack().sweep();
  expect(first.told()).toEqual(['updated shop 1.1.0']);
  const ids = first.tried().map(({ id, events }) => `${id} ${events[0].id}`);
  expect(ids).toEqual([ids[0], ids[0], ids[0], ids[0]]);
  expect(second.requests).toHaveLength(1);
});

it('holds up no write and no other channel while a receiver hangs', async () => {
  const { promise, resolve } = Promise.withResolvers<void>();
  first.answer = () => promise;
  const stack = hurriedStack();
  for (const tag of ['1.2.0', '1.3.0', '1.4.0']) {
    release(tag);
    stack.push(`registry.test/shop:${tag}`);
    await eventually(() => second.told().includes(`updated shop ${tag}`), tag);
  }
  expect([fleet.version('shop'), first.told()]).toEqual(['1.4.0', []]);
  resolve();
  await stack.idle();
  expect(first.told()).toEqual(second.told());
});

it('leaves a receiver that is down alone until its next try, whatever is written meanwhile', async () => {
  first.answer = () => ({ status: 429, headers: { 'retry-after': '600' } });
  const withoutDelayed = (queues) => ({
    ...queues,
    check: async (all, delayMs) => delayMs || queues.check(all),
  });
  const around = (run) => run((ports) => ({ ...ports, queues: withoutDelayed(ports.queues) }));
  const clock = testClock();
  const stack = queuedStack(settings, { env, clock, around });
  await stack.sweep();
  release('1.2.0');
  await stack.sweep();
  expect(first.requests).toHaveLength(1);

  // The wake for that try was lost, so a sweep makes up for it.
  first.answer = undefined;
  clock.advance(10 * MINUTE);
  await stack.sweep();
  expect(first.told()).toEqual(['updated shop 1.1.0', 'updated shop 1.2.0']);
});

it('sends later messages past one that the receiver refuses', async () => {
  first.answer = ({ body }) => (body.includes('"to":"1.1.0"') ? { status: 400 } : undefined);
  const tagwire = inProcess(settings, { env });
  await tagwire.sweep();
  release('1.2.0');
  await tagwire.sweep();
  expect(first.told()).toEqual(['updated shop 1.2.0']);
});

it.each([
  ['is down', { status: 503 }],
  ['asks for a week of patience', { status: 429, headers: { 'retry-after': '604800' } }],
])('tries for a day and no longer if the receiver %s', async (_, answer) => {
  first.answer = () => answer;
  const stack = hurriedStack();
  await stack.sweep();
  const times = first.tried().map(({ sentAt }) => Date.parse(sentAt));
  expect(times.at(-1) - times[0]).toBeGreaterThan(DAY - MINUTE);
  expect(times.at(-1) - times[0]).toBeLessThan(DAY + 16 * MINUTE);
  expect(Math.max(...stack.sent.map(({ delayMs }) => delayMs))).toBeLessThanOrEqual(15 * MINUTE);

  first.answer = undefined;
  release('1.2.0');
  await stack.sweep();
  expect(first.told()).toEqual(['updated shop 1.2.0']);
});

it('says once that it gave up, and goes on with the messages behind', async () => {
  first.answer = ({ body }) => (body.includes('"to":"1.1.0"') ? { status: 503 } : undefined);
  const tagwire = inProcess(settings, { env });
  await tagwire.sweep();
  tagwire.clock.advance(DAY - MINUTE);
  release('1.2.0');
  await tagwire.sweep();
  expect(first.told()).toEqual([]);
  tagwire.clock.advance(2 * MINUTE);
  await tagwire.sweep();
  await tagwire.sweep();
  expect(first.told()).toEqual(['updated shop 1.2.0']);
  expect(tagwire.platform.logs.filter((line) => line.includes('is dropped'))).toHaveLength(1);
});

it('blanks a secret in what it stores, sends and logs', async () => {
  listing = { status: 400, json: { errors: [{ code: 'BAD', message: 'no such login a-secret-password' }] } };
  first.answer = () => ({ status: 500, body: `cannot serve ${env.FIRST}` });
  const tagwire = inProcess(settings, { env });
  const stored: unknown[] = [];
  const { put } = tagwire.store;
  tagwire.store.put = (partition, entries) => (stored.push(entries), put(partition, entries));
  await tagwire.sweep();

  const seen = [JSON.stringify(second.events()), JSON.stringify(stored)];
  for (const text of seen) expect(text).toContain('no such login');
  expect(tagwire.platform.logs.join()).toContain('cannot serve');
  expect([...seen, ...tagwire.platform.logs].join()).not.toMatch(/a-secret-(password|path)/);
});
