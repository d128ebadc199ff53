import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { MAX_DELIVERIES } from '../../../../lib/adapters/queues/deliveries.ts';
import { LocalQueues } from '../../../../lib/adapters/queues/local.ts';
import { createLocalStore } from '../../../../lib/adapters/store/local.ts';
import { StateFolder } from '../../../../lib/adapters/store/state-folder.ts';
import { DAY, HOUR, SECOND } from '../../../../lib/core/model/duration.ts';
import { ROOT } from '../../../support/environment.ts';
import { testPlatform } from '../../../support/platform.ts';
import { tempFolder } from '../../../support/processes.ts';

const message = (id, kind = 'push', repository = id): any => ({
  v: 3,
  id,
  at: 0,
  attempt: 0,
  kind,
  repository,
});
const shard = (id) => ({ ...message(id, 'shard'), registry: id.split('/')[0] });
const pass = (ms) => vi.advanceTimersByTimeAsync(ms);

/** Queues on a new state folder. `checked` has the ids of each batch, and `written` the lanes. */
function scene() {
  const platform = testPlatform();
  const folder = new StateFolder(tempFolder());
  const store = createLocalStore(folder, platform.clock);
  const held = { checked: [], written: [], consume: async (_names): Promise<unknown> => undefined };
  const start = () =>
    new LocalQueues(store, platform, {
      async check(messages) {
        held.checked.push(messages.map(({ id }) => id));
        await held.consume(held.checked.at(-1));
      },
      async write(lane) {
        held.written.push(lane);
        await held.consume([lane]);
      },
    });
  const stored = async (name) => (await store.list({ name, version: 1 })).size;
  return Object.assign(held, { start, queues: start(), store, folder, stored, logs: platform.logs });
}
const failOnBad = async (names) => {
  if (names.includes('bad')) throw new Error('It broke.');
};

describe('the queues of serve', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  it('allow as many deliveries as those of the stack', () => {
    const counts = readFileSync(join(ROOT, 'infra/resources.yml'), 'utf8').match(
      /(?<=maxReceiveCount: )\d+/g,
    );
    expect(new Set(counts.map(Number))).toEqual(new Set([MAX_DELIVERIES]));
  });

  it('check each push of a repository whose earlier checks are shared with one that hangs', async () => {
    const world = scene();
    world.consume = (ids) =>
      ids.some((id) => id.startsWith('stuck')) ? new Promise(() => {}) : Promise.resolve();
    for (let round = 0; round < 40; round++) {
      await world.queues.check(['stuck', 'sound'].map((name) => message(`${name}-${round}`, 'push', name)));
      await pass(SECOND);
      expect(world.checked.flat()).toContain(`sound-${round}`);
    }
    expect(world.checked.filter((ids) => ids.join().includes('stuck'))).toHaveLength(3);
  });

  it('try a failing message alone, dead-letter it alone, and replay it at the next start', async () => {
    const world = Object.assign(scene(), { consume: failOnBad });
    await world.queues.check([message('bad'), message('good')]);
    await pass(HOUR);
    expect(world.checked).toEqual([['bad', 'good'], ['bad', 'good'], ['bad'], ['good'], ['bad'], ['bad']]);
    expect([await world.stored('queue-checks'), await world.stored('queue-dead')]).toEqual([0, 1]);
    expect(world.logs.at(-1)).toContain('It broke. The work has failed too often, and is a dead letter');

    world.consume = async () => {};
    await world.start().resume();
    await pass(SECOND);
    expect(world.checked.slice(6)).toEqual([['bad']]);
    expect([await world.stored('queue-checks'), await world.stored('queue-dead')]).toEqual([0, 0]);
  });

  it('dead-letter the wake of a lane that keeps failing, and replay it at the next start', async () => {
    const world = Object.assign(scene(), { consume: failOnBad });
    await world.queues.wake(['bad', 'good']);
    await pass(HOUR);
    expect(world.written).toEqual(['bad', 'good', 'bad', 'bad', 'bad', 'bad']);
    expect([await world.stored('queue-writes'), await world.stored('queue-dead-writes')]).toEqual([0, 1]);

    world.consume = async () => {};
    await world.start().resume();
    await pass(SECOND);
    expect(world.written.slice(6)).toEqual(['bad']);
    expect([await world.stored('queue-writes'), await world.stored('queue-dead-writes')]).toEqual([0, 0]);
  });

  it('keep trying work that the store cannot take as a dead letter', async () => {
    const world = scene();
    await world.queues.check([message('a')]);
    world.folder.forWriting().exec('PRAGMA query_only = ON');
    await pass(HOUR);
    world.folder.forWriting().exec('PRAGMA query_only = OFF');
    await pass(HOUR);
    expect(world.checked.length).toBeGreaterThan(MAX_DELIVERIES);
    expect([await world.stored('queue-checks'), await world.stored('queue-dead')]).toEqual([0, 0]);
  });

  it('drop damaged entries with a warning, and deliver the rest', async () => {
    const world = scene();
    for (const name of ['queue-checks', 'queue-writes', 'queue-dead']) {
      const whole = name === 'queue-writes' ? { v: 3, lane: 'lane' } : { message: message(name), dueAt: 0 };
      const values = { whole, cut: whole, misshapen: null };
      await world.store.put(
        { name, version: 1 },
        Object.entries(values).map(([key, value]) => ({ key: `${key} ${name}`, value })),
      );
    }
    world.folder.forWriting().exec("UPDATE entries SET json = substr(json, 1, 9) WHERE key LIKE 'cut%'");
    await world.queues.resume();
    await world.queues.stop();
    expect([world.checked, world.written]).toEqual([[['queue-checks', 'queue-dead']], ['lane']]);
    expect(world.logs.filter((line) => line.includes('Dropped damaged messages'))).toHaveLength(3);
    expect(world.folder.forWriting().rows('SELECT count(*) FROM entries')).toEqual([[0]]);
  });

  it('check a push at once, and those that follow it closely together', async () => {
    const world = scene();
    for (const id of ['a', 'b', 'c', 'd']) {
      await world.queues.check([message(id, 'push', id)]);
      await pass(20);
      expect(world.checked).toEqual([['a']]);
    }
    await pass(SECOND);
    expect(world.checked).toEqual([['a'], ['b', 'c', 'd']]);
  });

  it('check every kind but shards first and together', async () => {
    const world = scene();
    await world.queues.check([
      shard('one.test/a'),
      message('a'),
      message('b', 'applications'),
      message('c', 'another'),
    ]);
    await pass(SECOND);
    expect(world.checked).toEqual([['a', 'b', 'c'], ['one.test/a']]);
  });

  it('check one shard of each registry at a time, and go on beside one that hangs', async () => {
    const world = scene();
    const registry = Promise.withResolvers();
    world.consume = () => registry.promise;
    await world.queues.check(['one.test/a', 'one.test/b', 'one.test/c', 'two.test/d'].map(shard));
    await pass(SECOND);
    await world.queues.check([message('pushed')]);
    await pass(SECOND);
    expect(world.checked).toEqual([['one.test/a', 'two.test/d'], ['pushed']]);
    await pass(2 * SECOND);
    expect(world.checked.slice(2)).toEqual([['one.test/b']]);
    registry.resolve(undefined);
    await world.queues.stop();
    expect(world.checked.slice(3)).toEqual([['one.test/c']]);
  });

  it('join the pushes of a repository that is being checked into one look, and hold up no other', async () => {
    const world = scene();
    const registry = Promise.withResolvers();
    world.consume = () => registry.promise;
    for (let count = 0; count < 600; count++) {
      await world.queues.check([message('busy')]);
      await pass(200);
    }
    await world.queues.check([message('other')]);
    await pass(SECOND);
    expect(world.checked).toEqual([['busy'], ['busy'], ['other']]);
    registry.resolve(undefined);
    await world.queues.stop();
    expect(world.checked.slice(3)).toEqual([Array(598).fill('busy')]);
  });

  it('stop without waiting for what is delayed, and deliver it on time after the next start', async () => {
    const world = scene();
    await world.queues.check([message('later')], DAY);
    world.consume = () => world.queues.check([message('follows')], HOUR);
    await world.queues.check([message('due')]);
    await world.queues.stop();
    expect([world.checked, vi.getTimerCount()]).toEqual([[['due']], 0]);

    world.consume = async () => {};
    await world.start().resume();
    await pass(HOUR + SECOND);
    expect(world.checked).toEqual([['due'], ['follows']]);
  });
});
