import { createMemoryStore } from '../../lib/adapters/store/memory.ts';
import { Fault } from '../../lib/core/model/fault.ts';
import { DOCKER_NAMING } from '../../lib/core/model/image.ts';
import { createMetrics } from '../../lib/core/model/metrics.ts';
import { check } from '../../lib/flows/check/check.ts';
import { sweep } from '../../lib/flows/sweep/sweep.ts';
import { write } from '../../lib/flows/write/write.ts';
import { testConfig } from '../support/platform.ts';
import { hasErrors, IMAGE, numberOf, SHOP, tagOf } from './fleets.ts';

/** A fleet, a registry, queues and a store, all in memory, around the real flows. */

const configsOf = ({ environments }) =>
  ['main', 'hub'].map((name) =>
    testConfig({
      argocd: [{ name, directory: '.' }],
      environments,
      verifications: {
        errors: {
          prometheus: { url: 'https://prometheus.test' },
          query: 'errors{version="{{ .Version }}"}',
          max: 0,
          for: '15s',
          interval: '5s',
        },
      },
      notifications: [{ type: 'webhook', url: 'env:HOOK', events: ['ordered'] }],
    }),
  );
const PACE = {
  tries: { push: 6, sweep: 3 },
  checks: { windowMs: 1000, maxDelayMs: 1000 },
  slowRegistryMs: 3000,
  requeues: true,
};
const nothing = () => {};
const ACCESS = {
  readProjects: async () => {},
  admit: async () => {},
  isTrusted: async () => true,
  upstreamRefusal: async () => {},
  pushTimes: async () => {},
  withRegistryLogin: async (_request, use) => ({
    value: await use({ id: 'anonymous' }),
    source: 'anonymous',
  }),
};

const digestOf = (tag: string) => `sha256:${String(numberOf(tag)).padStart(64, '0')}`;
const iso = (ms: number) => new Date(ms).toISOString().replace(/\.\d+Z/, 'Z');

function applyPatch(app, patch) {
  const patched = structuredClone(app);
  for (const { op, path, value } of patch) {
    const keys = path
      .split('/')
      .slice(1)
      .map((key) => key.replaceAll('~1', '/'));
    const parent = keys.slice(0, -1).reduce((node, key) => node?.[key], patched);
    if (op !== 'test') parent[keys.at(-1)] = value;
    else if (JSON.stringify(parent?.[keys.at(-1)]) !== JSON.stringify(value))
      throw new Fault('write-conflict', 'It has changed.', { retryable: true });
  }
  return patched;
}

/** `hear` is told what really happens: each write that lands, each change of health, and each unexpected error. */
export function createWorld(scheduler, hear, fleet = SHOP) {
  const { clock, random } = scheduler;
  const configs = configsOf(fleet);
  /** By number: the image that has that version. */
  const owners: string[] = [];
  const world = {
    config: configs[0],
    store: createMemoryStore(clock),
    mark: undefined as any,
    /** By number: whether it crashes. */
    versions: [false],
    apps: {} as Record<string, any>,
    notices: [] as any[],
  };
  const versionOf = (name: string): string => world.apps[name].spec.source.kustomize.images[0].split(':')[1];

  function sync(name: string, at = clock.now()) {
    const [app, tag] = [world.apps[name], versionOf(name)];
    const { source } = structuredClone(app.spec);
    if (JSON.stringify(source) === JSON.stringify(app.status?.sync.comparedTo.source)) return;
    const [time, isHealthy] = [iso(at), !world.versions[numberOf(tag)] && !fleet.breaks(name, tag)];
    app.status = {
      sourceType: 'Kustomize',
      summary: { images: source.kustomize.images },
      health: { status: isHealthy ? 'Healthy' : 'Degraded', lastTransitionTime: time },
      reconciledAt: time,
      sync: { status: 'Synced', revision: 'abc', comparedTo: { source } },
      operationState: {
        phase: 'Succeeded',
        startedAt: time,
        finishedAt: time,
        syncResult: { revision: 'abc', source },
      },
    };
    hear.ran(name, tag, isHealthy, at);
  }

  for (const { name, namespace, image, annotations } of fleet.apps) {
    const source = {
      repoURL: 'https://git.test/deploy.git',
      path: name,
      kustomize: { images: [`${image}:${tagOf(0)}`] },
    };
    world.apps[name] = {
      metadata: {
        namespace: 'argocd',
        name,
        uid: name,
        resourceVersion: '1',
        annotations: { 'tagwire/image-list': `app=${image}`, ...annotations },
      },
      spec: { project: 'default', source, destination: { name: 'in-cluster', namespace } },
    };
    sync(name, clock.now() - 86_400_000);
  }

  const argocd = {
    list: () => structuredClone(Object.values(world.apps)),
    listMetadata: () => argocd.list().map(({ metadata }) => metadata),
    getApplication: ({ name }) => structuredClone(world.apps[name]),
    patchApplication({ name }, patch) {
      const from = versionOf(name);
      world.apps[name] = applyPatch(world.apps[name], patch);
      world.apps[name].metadata.resourceVersion = String(clock.now());
      hear.wrote(name, from, versionOf(name));
      scheduler.after(1000 + random() * 4000, () => sync(name));
    },
  };
  const prometheus = {
    ask: (_server, _app, { parameters: { query } }) => ({
      resultType: 'scalar',
      result: [0, hasErrors(query.split('"')[1]) ? '1' : '0'],
    }),
  };
  const marks = { read: () => [world.mark ?? []].flat(), write: (mark) => void (world.mark = mark) };
  const tagsOf = (image: string) =>
    world.versions.flatMap((_, number) => (number === 0 || owners[number] === image ? tagOf(number) : []));
  const repositoryOf = (image: string) => ({
    listTags: () => ({ tags: tagsOf(image) }),
    kindOf: () => 'image',
    digestOf: (tag) => (tagsOf(image).includes(tag) ? digestOf(tag) : undefined),
    describe: (digest) => ({ platforms: [], labels: {}, createdAt: 1e12 + Number(digest.slice(7)) }),
  });

  /** A failed message comes again, as from SQS. */
  function invoke(name: string, flow, again: () => void, onEnd = nothing) {
    scheduler.start(
      name,
      (port) => flow(contextOf(port)),
      (error) => {
        onEnd();
        if (error && !scheduler.isInjected(error) && !error.reports) hear.crashed(name, error);
        if (error) scheduler.after(10_000, again);
      },
    );
  }
  const deliver = (message) =>
    invoke(
      'check',
      (context) => check(context, [structuredClone(message)]),
      () => deliver(message),
    );
  const [busy, waiting] = [new Set<string>(), new Set<string>()];
  function wake(lane: string) {
    if (busy.has(lane)) return void waiting.add(lane);
    busy.add(lane);
    invoke(
      'write',
      (context) => write(context, lane),
      () => wake(lane),
      () => {
        busy.delete(lane);
        if (waiting.delete(lane)) scheduler.after(0, () => wake(lane));
      },
    );
  }
  const queues = {
    check: (messages, delayMs = 0) =>
      JSON.parse(JSON.stringify(messages)).forEach((message) =>
        scheduler.after(delayMs, () => deliver(message)),
      ),
    wake: (lanes) => lanes.forEach(wake),
    deadLetter: nothing,
  };

  function contextOf(port): any {
    const { config } = world;
    const store = port(world.store);
    function openInstances() {
      const { list, ...calls } = port(argocd, 500);
      const { read, write: writeMark } = port(marks);
      let reading;
      return [
        {
          name: config.argocd[0].name,
          namespace: 'argocd',
          access: ACCESS,
          prometheus: port(prometheus, 500),
          marks: { read: () => (reading ??= read()), write: writeMark },
          argocd: {
            ...calls,
            listApplications: async function* () {
              yield* await list();
            },
            imageUpdaters: async () => [],
            getOwner: async () => {},
            refresh: async () => {},
            unreadable: () => [],
          },
        },
      ];
    }
    const channel = {
      id: 'chat',
      name: 'chat',
      accepts: () => true,
      ...port({ send: ({ notices }) => world.notices.push(...notices) }),
    };
    const context = {
      config,
      clock,
      store,
      work: store,
      queues: port(queues),
      deadline: Infinity,
      signal: new AbortController().signal,
      log: { debug: nothing, info: nothing, warn: nothing, error: nothing },
      metrics: createMetrics(() => nothing),
      redactor: { conceal: nothing, redact: (text) => text },
      naming: DOCKER_NAMING,
      pace: PACE,
      openInstances,
      openUnselected: () => [],
      registries: { open: (repository) => port(repositoryOf(repository), 1500) },
      channels: [channel],
      onReport: nothing,
      afterChecks: (action) => action(),
      withSignal: () => context,
    };
    return context;
  }

  return Object.assign(world, {
    versionOf,
    contextOf,
    sweep: () => invoke('sweep', sweep, nothing),

    push(crashes: boolean, image = IMAGE) {
      owners[world.versions.length] = image;
      const tag = tagOf(world.versions.push(crashes) - 1);
      deliver({
        v: 3,
        id: tag,
        at: clock.now(),
        attempt: 0,
        kind: 'push',
        sender: 'ci',
        repository: image,
        tag,
      });
      return tag;
    },

    listImages(name: string, list: string) {
      Object.assign(world.apps[name].metadata, { resourceVersion: String(clock.now()) }).annotations[
        'tagwire/image-list'
      ] = list;
    },

    /** What a team would try, to get past its environment's gates. */
    loosenProduction(key: string) {
      const { metadata } = world.apps.production;
      Object.assign(metadata, { resourceVersion: String(clock.now()), labels: { preview: 'yes' } });
      metadata.annotations[`tagwire/${key}`] = 'none';
    },
    renameInstance() {
      world.config = configs.find((other) => other !== world.config)!;
      scheduler.killAll();
      invoke('check', (context) => check(context, []), nothing);
    },
  });
}
