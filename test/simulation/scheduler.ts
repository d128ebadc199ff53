import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import { setImmediate } from 'node:timers/promises';
import { Fault } from '../../lib/core/model/fault.ts';

/** A small generator of numbers in [0, 1) that depends on its seed alone. */
function seeded(seed: number) {
  let state = seed * 2654435761 + 1;
  return () => ((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) >>> 8) / 2 ** 24;
}

interface Process {
  name: string;
  isAlive: boolean;
  onEnd(error?: unknown): void;
}

const KILLED = new Error('killed');
const lostAnswer = () => new Fault('cluster-unreachable', 'The answer was lost.', { retryable: true });

/**
 * Runs processes one call of a port at a time, in an order that the seed chooses, on a clock of its own. It replaces
 * the process's timers and random numbers, so the simulation needs a process to itself.
 */
export function createScheduler(seed: number) {
  const random = seeded(seed);
  let now = Date.UTC(2027, 0, 4);
  let calls: { process: Process; name: string; readyAt: number; run: () => any; resolve; reject }[] = [];
  const timers = new Set<{ at: number; run: () => void }>();
  const processes = new Set<Process>();
  const faults = { rate: 0 };

  function after(ms: number, run: () => void) {
    const timer = { at: now + ms, run, unref: () => timer };
    timers.add(timer);
    return timer;
  }
  Object.assign(globalThis, {
    setTimeout: (run, ms) => after(ms, run),
    clearTimeout: (one) => timers.delete(one),
  });
  const hex = () =>
    Math.floor(random() * 2 ** 24)
      .toString(16)
      .padStart(6, '0');
  Object.assign(crypto, { randomUUID: () => `${hex()}${hex()}-${hex()}${hex()}` });
  Object.assign(performance, { now: () => now });
  Object.assign(Math, { random });
  syncBuiltinESMExports();

  function end(process: Process, error?: unknown) {
    if (!process.isAlive) return;
    process.isAlive = false;
    processes.delete(process);
    // A patch that a dead process has sent may still arrive.
    calls = calls.filter((call) => call.process !== process || call.name === 'patchApplication');
    process.onEnd(error);
  }

  async function answer(call: (typeof calls)[number]) {
    const fate = call.process.isAlive && random() < faults.rate ? Math.floor(random() * 3) : undefined;
    if (fate === 0) return end(call.process, KILLED);
    calls.splice(calls.indexOf(call), 1);
    const [outcome] = await Promise.allSettled([(async () => call.run())()]);
    if (fate === 1) end(call.process, KILLED);
    if (!call.process.isAlive) return;
    if (fate === 2) call.reject(lostAnswer());
    else if (outcome.status === 'fulfilled') call.resolve(outcome.value);
    else call.reject(outcome.reason);
  }

  /** Takes the next step that is due by that time. False if there is none. */
  async function step(until: number) {
    await setImmediate();
    const next = Math.min(...[...timers].map(({ at }) => at), ...calls.map(({ readyAt }) => readyAt));
    if (next > Math.max(until, now)) return false;
    now = Math.max(now, next);
    const timer = [...timers].find(({ at }) => at <= now);
    const ready = calls.filter(({ readyAt }) => readyAt <= now);
    if (timer && timers.delete(timer)) timer.run();
    else await answer(ready[Math.floor(random() * ready.length)]);
    return true;
  }

  return {
    random,
    faults,
    after,
    pick: <T>(items: readonly T[]) => items[Math.floor(random() * items.length)],
    // Each look at the clock moves it, so no two things happen at the same time.
    clock: { now: () => ++now, sleep: (ms) => new Promise<void>((resolve) => after(ms, resolve)) },

    /** `work` gets a function that puts a port's calls under the scheduler. `onEnd` gets the error, if there is one. */
    start(
      name: string,
      work: (port: (calls: object, slowMs?: number) => any) => Promise<unknown>,
      onEnd = (_error?) => {},
    ) {
      const process = { name, isAlive: true, onEnd };
      const port = (real: object, slowMs = 0) =>
        Object.fromEntries(
          Object.entries(real).map(([method, call]) => [
            method,
            (...args) =>
              new Promise((resolve, reject) => {
                const readyAt = now + (faults.rate > 0 && random() < 0.3 ? random() * slowMs : 0);
                if (process.isAlive)
                  calls.push({ process, name: method, readyAt, run: () => call(...args), resolve, reject });
              }),
          ]),
        );
      processes.add(process);
      work(port).then(
        () => end(process),
        (error) => end(process, error),
      );
    },

    killAll() {
      for (const process of processes) end(process, KILLED);
      calls = [];
    },

    /** Lets that much time pass, or stops in the middle of things after so many steps. */
    async run(ms: number, steps = Infinity) {
      const until = now + ms;
      for (let taken = 0; await step(until); taken++) if (taken >= steps) return;
      now = Math.max(now, until);
    },

    isInjected: (error: any) => error === KILLED || error?.message === lostAnswer().message,
  };
}
