import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { createMemoryStore } from '../../lib/adapters/store/memory.ts';
import { check } from '../../lib/flows/check/check.ts';
import { sweep } from '../../lib/flows/sweep/sweep.ts';
import { write } from '../../lib/flows/write/write.ts';
import { createServices } from '../../lib/runtime/services.ts';
import { testConfig, testPlatform } from './platform.ts';
import { tempFolder } from './processes.ts';
import { resultsIn } from './stored.ts';
import { watching } from './world.ts';

const iso = (ms: number) => new Date(ms).toISOString().replace(/\.\d+Z/, 'Z');

/** It moves only when it is told to, and by a millisecond at each look, so a busy machine changes nothing. */
export function scriptedClock(start = Date.now()) {
  let now = start - (start % 1000);
  const advance = (ms) => void (now += ms);
  return { now: () => ++now, advance, sleep: async (ms) => advance(ms) };
}

/** Kustomize Applications as files, whose status is written as Argo CD writes it. For rules about time. */
export function scriptedFleet(clock) {
  const directory = tempFolder('apps');
  const fileOf = (name) => join(directory, `${name}.yaml`);
  const read = (name) => parse(readFileSync(fileOf(name), 'utf8'));
  // By a rename, so that a `serve` beside it never reads half a file.
  function save(app) {
    const file = fileOf(app.metadata.name);
    writeFileSync(`${file}.new`, stringify(app, { aliasDuplicateObjects: false }));
    renameSync(`${file}.new`, file);
  }
  /** By image: the health of an Application that runs it. Default: Healthy. */
  const healthOf = new Map<string, string>();

  function setHealth(name, status, at = clock.now()) {
    const app = read(name);
    save({ ...app, status: { ...app.status, health: { status, lastTransitionTime: iso(at) } } });
  }

  function sync(name, at = clock.now()) {
    const app = read(name);
    const { source } = app.spec;
    const health = source.kustomize.images.map((image) => healthOf.get(image)).find(Boolean) ?? 'Healthy';
    const earlier = health === 'Healthy' ? [] : (app.status.summary?.images ?? []);
    const status = {
      sourceType: 'Kustomize',
      summary: { images: [...new Set([...earlier, ...source.kustomize.images])] },
      health: { status: health, lastTransitionTime: iso(at) },
      reconciledAt: iso(at),
      sync: { status: 'Synced', revision: 'abc', comparedTo: { source } },
      operationState: {
        phase: 'Succeeded',
        startedAt: iso(at),
        finishedAt: iso(at),
        syncResult: { revision: 'abc', source },
      },
    };
    save({ ...app, status });
  }

  return {
    directory,
    healthOf,
    read,
    save,
    setHealth,
    /** It has been healthy on `images` for a day. See `watching` for the options; `settings: null` leaves it unwatched. */
    add(name: string, images: string | string[], options: any = {}) {
      const all = [images].flat();
      const app = watching(`argocd/${name}`, all[0], { ...options, settings: options.settings ?? {} });
      app.spec.source.kustomize.images = all;
      save({
        ...app,
        metadata: {
          ...app.metadata,
          uid: randomUUID(),
          ...(options.settings === null && { annotations: {} }),
        },
      });
      sync(name, clock.now() - 86_400_000);
    },
    /** As a person, or another tool, would. */
    set(name: string, ...images: string[]) {
      const app = read(name);
      app.spec.source.kustomize.images = images;
      save(app);
    },
    /** `settings` are annotations without their `tagwire/`. An undefined one is removed. */
    annotate(name: string, settings: object) {
      const app = read(name);
      for (const [key, value] of Object.entries(settings)) app.metadata.annotations[`tagwire/${key}`] = value;
      save(app);
    },
    remove: (name: string) => rmSync(fileOf(name)),
    versions: (name: string) =>
      read(name).spec.source.kustomize.images.map((image) => image.replace(/^[^@]*\/[^:]+:/, '')),
    /** Syncs the Applications whose source has changed. */
    reconcile() {
      for (const name of readdirSync(directory).flatMap((file) => /^(.*)\.yaml$/.exec(file)?.[1] ?? [])) {
        const { spec, status } = read(name);
        if (status?.sync && JSON.stringify(spec.source) !== JSON.stringify(status.sync.comparedTo.source))
          sync(name);
      }
    },
  };
}

/** The flows behind queues on a clock that jumps from one message to the next. `between` runs after each. */
export function timeline(
  settings: object,
  { clock = scriptedClock(), store = createMemoryStore(clock), env = {}, between = () => {} }: any = {},
) {
  const platform = testPlatform({ env, clock });
  const requests: any[] = [];
  const http = { request: (request) => (requests.push(request), platform.http.request(request)) };
  const services = createServices(testConfig(settings), { ...platform, http });
  const [waiting, sent]: [any[], any[]] = [[], []];
  const enqueue = (item, delayMs = 0) => {
    const queued = { ...structuredClone(item), delayMs, dueAt: clock.now() + Math.min(delayMs, 900_000) };
    waiting.push(queued);
    sent.push(queued);
  };
  const queues = {
    check: async (messages, delayMs?) => messages.forEach((message) => enqueue({ message }, delayMs)),
    wake: async (lanes) => lanes.forEach((lane) => enqueue({ lane })),
    deadLetter: () => Promise.reject(new Error('Nothing should become a dead letter here.')),
  };
  const begin = () => services.begin({ store, queues, deadline: Infinity });

  /** Handles every message that is due within that time, and leaves the clock at its end. */
  async function run(ms = 0) {
    const end = clock.now() + ms;
    for (between(); ; between()) {
      waiting.sort((a, b) => a.dueAt - b.dueAt);
      if (!waiting[0] || waiting[0].dueAt > Math.max(end, clock.now())) break;
      const { message, lane, dueAt } = waiting.shift();
      clock.advance(Math.max(dueAt - clock.now(), 0));
      await (lane ? write(begin(), lane) : check(begin(), [message]));
    }
    clock.advance(Math.max(end - clock.now(), 0));
  }

  return {
    clock,
    store,
    platform,
    services,
    requests,
    waiting,
    sent,
    begin,
    run,
    /** A webhook for `host/path:tag`, and all that follows at once. */
    async push(image: string) {
      const [repository, tag] = image.split(':');
      enqueue({
        message: {
          v: 3,
          id: randomUUID(),
          at: clock.now(),
          attempt: 0,
          kind: 'push',
          sender: 'test',
          repository,
          tag,
        },
      });
      await run();
    },
    async sweep() {
      between();
      await sweep(begin());
      await run();
    },
    result: async (name: string, alias = 'app', instance = 'main') =>
      (await resultsIn(store)).get(`${instance}/argocd/${name}/${alias}`),
  };
}
