import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { createMemoryStore } from '../../lib/adapters/store/memory.ts';
import { check } from '../../lib/flows/check/check.ts';
import { sweep } from '../../lib/flows/sweep/sweep.ts';
import { write } from '../../lib/flows/write/write.ts';
import { SYSTEM_CLOCK } from '../../lib/runtime/platform.ts';
import { createServices } from '../../lib/runtime/services.ts';
import { testConfig, testPlatform } from './platform.ts';
import { simulateSqs } from './sqs-simulation.ts';
import { resultsIn } from './stored.ts';

/**
 * The flows in this process, behind simulated queues. It notes their requests and their writes to the store.
 * `around` runs each invocation, and may wrap its ports, as `adapt` may its context. See `simulateSqs` for `pace` and `copies`.
 * With `movesClock`, the test's `clock` jumps to the time at which a delayed message is due, as it is delivered.
 */
export function queuedStack(settings: object, options: any = {}) {
  const { env, pace = 1, budgetMs = 55_000, copies, around = (run) => run((ports) => ports) } = options;
  const { adapt = (context) => context } = options;
  const clock = options.clock ?? { ...SYSTEM_CLOCK, sleep: (ms) => sleep(ms * pace) };
  const platform = testPlatform({ env, clock });
  const config = testConfig(settings);
  const store = options.store ?? createMemoryStore(clock);
  const [requests, storeWrites]: [any[], string[]] = [[], []];

  const http = { request: (request) => (requests.push(request), platform.http.request(request)) };
  const noting = (verb) => (partition, items) => (
    storeWrites.push(...items.map(() => partition)),
    store[verb](partition, items)
  );
  const notingChange = (partition, change) => (value, key) => {
    const made = change(value, key);
    if (made) storeWrites.push(partition);
    return made;
  };
  const update = (partition, keys, change, seen) =>
    store.update(partition, keys, notingChange(partition, change), seen);
  const noted = { ...store, put: noting('put'), delete: noting('delete'), update };
  const warm = createServices(config, { ...platform, http });

  function sendCheck(message, hops, delayMs = 0) {
    const dueAt = clock.now() + delayMs;
    if (options.movesClock && delayMs)
      setTimeout(() => clock.set(Math.max(clock.now(), dueAt)), delayMs * pace);
    sqs.send('checks', message, { hops, delayMs });
  }

  function invoke(hops, flow) {
    const queues = {
      check: async (messages, delayMs?) => messages.forEach((one) => sendCheck(one, hops + 1, delayMs)),
      wake: async (lanes) => lanes.forEach((lane) => sqs.send('writes', { v: 3, lane }, { hops: hops + 1 })),
      deadLetter: async (messages) => void sqs.dead.push(...messages),
    };
    return around((wrap) => {
      const ports = wrap({ http, store: noted, queues });
      const services = ports.http === http ? warm : createServices(config, { ...platform, http: ports.http });
      const invocation = { store: ports.store, queues: ports.queues, deadline: clock.now() + budgetMs };
      return flow(adapt(services.begin(invocation)));
    });
  }
  const sqs = simulateSqs(
    (queue, bodies, hops) =>
      invoke(hops, (context) =>
        queue === 'checks'
          ? check(context, bodies)
          : Promise.all([...new Set(bodies.map(({ lane }) => lane))].map((lane) => write(context, lane))),
      ),
    { pace, copies },
  );

  return {
    ...sqs,
    store,
    requests,
    /** The partition of each entry that was put or deleted. */
    storeWrites,
    /** What a webhook enqueues for `host/path:tag`. */
    push(image: string) {
      const [repository, tag] = [
        image.slice(0, image.lastIndexOf(':')),
        image.slice(image.lastIndexOf(':') + 1),
      ];
      const envelope = { v: 3, id: randomUUID(), at: clock.now(), attempt: 0 };
      sqs.send('checks', { ...envelope, kind: 'push', sender: 'test', repository, tag });
    },
    beginSweep: () => invoke(0, sweep),
    async sweep() {
      await invoke(0, sweep);
      await sqs.idle();
    },
    /** By `namespace/name`: the stored result of its one image. */
    results: async () =>
      Object.fromEntries([...(await resultsIn(store)).values()].map((one) => [one.application, one])),
    forget: () => [requests, storeWrites, sqs.sent].forEach((list) => list.splice(0)),
  };
}

const hasCommand = (body, command) => !!body && Buffer.from(body).includes(`command=${command}`);
export const isFetch = ({ body }) => hasCommand(body, 'fetch');
export const isRefLookup = ({ body }) => hasCommand(body, 'ls-refs');
