import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../config/schema.ts';
import { check } from '../../flows/check/check.ts';
import type { Context } from '../../flows/context.ts';
import { sweep } from '../../flows/sweep/sweep.ts';
import { write } from '../../flows/write/write.ts';
import { once } from '../../core/model/collections.ts';
import { HOUR, MINUTE, SECOND } from '../../core/model/duration.ts';
import { messageOf } from '../../core/model/fault.ts';
import type { Logger, Platform } from '../../core/model/ports/platform.ts';
import type { Store } from '../../core/model/ports/store.ts';
import type { Route } from '../../core/model/web.ts';
import { syncClusters } from '../clusters.ts';
import { createServices } from '../services.ts';
import { createWebhookRoute, withLegacyWebhooks } from '../webhook-route.ts';
import { listen, type Listening } from './http-server.ts';
import { takeLeftWork } from './left-work.ts';
import { LocalQueues } from '../../adapters/queues/local.ts';
import { createLocalStore } from '../../adapters/store/local.ts';
import type { StateFolder } from '../../adapters/store/state-folder.ts';
import { createReadinessRoute, probeStores } from './readiness.ts';
import type { PrometheusMetrics } from './prometheus.ts';

// No Lambda ends the work here, but a scan that takes this long should still let others have a turn.
const INVOCATION_MS = 5 * MINUTE;
const LEFT_WORK_EVERY_MS = 2 * SECOND;

const WEBHOOK_PATHS = /^\/(healthz$|webhook)/;

export interface ServerOptions {
  host: string;
  port: number;
  /** With it, `/metrics` is served there and not on `port`. */
  metricsPort?: number;
  store: Store;
  /** Holds the queues. It is on this machine even when the store is a stack's. */
  stateFolder: StateFolder;
  metrics: PrometheusMetrics;
}

/** Runs the task now, and again after each pause, so that runs never overlap. */
async function repeat(
  task: () => Promise<unknown>,
  interval: number | 'never',
  signal: AbortSignal,
  log: Logger,
): Promise<void> {
  while (interval !== 'never' && !signal.aborted) {
    await task().catch((error: unknown) => log.error(messageOf(error)));
    await sleep(Math.min(interval, 2 ** 31 - 1), undefined, { signal }).catch(() => {});
  }
}

/** The routes and the scheduled work in one process. Closing it finishes the work that is due. */
export async function startServer(
  config: Config,
  platform: Platform,
  options: ServerOptions,
): Promise<Listening> {
  const { host, port, metricsPort, store, stateFolder, metrics } = options;
  const probe = (): Promise<void> => probeStores(stateFolder, store, platform.clock);
  await probe();

  const services = createServices(config, platform);
  function begin(): Context {
    const context = services.begin({ store, queues, deadline: platform.clock.now() + INVOCATION_MS });
    return { ...context, pace: { ...context.pace, listsEntries: false } };
  }
  const localStore = createLocalStore(stateFolder, platform.clock);
  const queues: LocalQueues = new LocalQueues(localStore, platform, {
    check: (messages) => check(begin(), messages),
    write: (lane) => write(begin(), lane),
  });

  const webhooks = createWebhookRoute(withLegacyWebhooks(config, platform.env), platform, queues);
  // The console is a good part of the code, and the first sweep need not wait for it to load.
  const openStatus = once(async () =>
    (await import('../status-route.ts')).createStatusRoute(config, platform, store, queues),
  );
  const status: Route = async (request) => (await openStatus())(request);
  const readiness = createReadinessRoute(probe, platform.log);
  const notFound = { status: 404, headers: { 'content-type': 'text/plain' }, body: 'Not found.\n' };
  const metricsRoute: Route = async ({ path }) =>
    path === '/metrics'
      ? {
          status: 200,
          headers: { 'content-type': 'text/plain; version=0.0.4' },
          body: await metrics.render(),
        }
      : notFound;
  const route: Route = async (request) => {
    if (request.path === '/readyz') return readiness(request);
    if (request.path === '/metrics') return metricsPort === undefined ? metricsRoute(request) : notFound;
    return (WEBHOOK_PATHS.test(request.path) ? webhooks : status)(request);
  };
  const server = await listen(route, host, port, platform.log);
  let metricsServer: Listening | undefined;
  const stopListening = (): Promise<unknown> => Promise.all([server.close(), metricsServer?.close()]);
  try {
    if (metricsPort !== undefined) {
      metricsServer = await listen(metricsRoute, host, metricsPort, platform.log, '--metrics-port');
      platform.log.info('Serving metrics', { url: `${metricsServer.url}/metrics` });
    }
    await queues.resume();
  } catch (error) {
    await stopListening();
    throw error;
  }

  const stopping = new AbortController();
  const { register, interval } = config.clusters;
  const schedules = [
    repeat(async () => stateFolder.tidy(platform.clock.now()), HOUR, stopping.signal, platform.log),
    repeat(() => takeLeftWork(localStore, queues), LEFT_WORK_EVERY_MS, stopping.signal, platform.log),
    repeat(() => sweep(begin()), config.sweep.interval, stopping.signal, platform.log),
    // With no message, it sweeps only after an upgrade or a rename.
    config.sweep.interval === 'never' &&
      check(begin(), []).catch((error: unknown) => platform.log.error(messageOf(error))),
    repeat(
      () => syncClusters(config, platform),
      register ? interval : 'never',
      stopping.signal,
      platform.log,
    ),
  ];
  return {
    url: server.url,
    async close() {
      stopping.abort();
      await Promise.all([stopListening(), ...schedules]);
      await queues.stop();
    },
  };
}
