import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { batchAsCompleted, staggered, within } from '../../../../lib/core/model/batches.ts';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

const endingAt = (ms) => new Promise<number>((resolve) => setTimeout(() => resolve(ms), ms));

it.each([
  ['no tasks', [], {}, []],
  ['tasks that end together, at once', [10, 20, 30], {}, ['10 20 30 at 30']],
  ['a slow task apart', [10, 20, 5000], {}, ['10 20 at 210', '5000 at 5000']],
  [
    'a steady stream in batches of the longest delay',
    [10, 100, 190, 280, 370, 460],
    {},
    ['10 100 190 280 at 310', '370 460 at 460'],
  ],
  [
    'a steady stream in one, with no longest delay',
    [10, 100, 190, 280, 370, 460],
    { maxDelayMs: Infinity },
    ['10 100 190 280 370 460 at 460'],
  ],
  [
    'all in one, with no limits',
    [10, 5000],
    { windowMs: Infinity, maxDelayMs: Infinity },
    ['10 5000 at 5000'],
  ],
  [
    'what ended while the consumer was busy in one',
    [10, 200, 700],
    { busyMs: 1000 },
    ['10 at 110', '200 700 at 1110'],
  ],
])('yields %s', async (_, ends, { busyMs = 0, ...limits }: any, expected) => {
  const batches: string[] = [];
  async function consume() {
    for await (const batch of batchAsCompleted(ends.map(endingAt), {
      windowMs: 100,
      maxDelayMs: 300,
      ...limits,
    })) {
      batches.push(`${batch.join(' ')} at ${Date.now()}`);
      if (busyMs) await endingAt(busyMs);
    }
  }
  await Promise.all([consume(), vi.runAllTimersAsync()]);
  expect(batches).toEqual(expected);
});

it.each([
  [100, 50],
  [10, undefined],
  [Infinity, 50],
])('waits %d ms for a task of 50 ms, and leaves no timer', async (ms, value) => {
  const waiting = within(ms, endingAt(50));
  await vi.advanceTimersByTimeAsync(50);
  expect([await waiting, vi.getTimerCount()]).toEqual([value, 0]);
});

it.each([
  ['tasks two at a time', [10, 30, 10, 10], [0, 0, 10, 20]],
  ['more beside tasks that hang, once their turn is over', [5000, 5000, 10, 10, 10], [0, 0, 100, 100, 110]],
])('starts %s', async (_, durations, starts) => {
  const inTurn = staggered(2, 100);
  const running = durations.map((ms) =>
    inTurn(async () => {
      const start = Date.now();
      await endingAt(ms);
      return start;
    }),
  );
  await vi.runAllTimersAsync();
  expect(await Promise.all(running)).toEqual(starts);
});

it('gives a staggered task its own failure, and goes on with the next', async () => {
  const inTurn = staggered(1, 100);
  const tasks = [inTurn(() => Promise.reject(new Error('It broke.'))), inTurn(async () => 'done')];
  expect(await Promise.allSettled(tasks)).toMatchObject([
    { reason: { message: 'It broke.' } },
    { value: 'done' },
  ]);
});
