import { createCharts } from '../adapters/charts/charts.ts';
import { createClouds } from '../adapters/cloud/clouds.ts';
import { createGit } from '../adapters/git/git.ts';
import { eventChannel } from '../adapters/notify/events.ts';
import { createChannels } from '../adapters/notify/notifier.ts';
import { createRegistries } from '../adapters/registry/registries.ts';
import { createSourceForges } from '../adapters/source-forges/source-forges.ts';
import { namingOf } from '../config/registries.ts';
import type { Config } from '../config/schema.ts';
import { signalBefore } from '../core/model/cancellation.ts';
import { SECOND } from '../core/model/duration.ts';
import type { Http } from '../core/model/ports/http.ts';
import type { Channel } from '../core/model/ports/notifier.ts';
import type { Platform } from '../core/model/ports/platform.ts';
import type { StatusReport } from '../core/model/watch-status.ts';
import { logReport } from '../flows/commit/metrics.ts';
import type { Context, Invocation, Pace } from '../flows/context.ts';
import { createInstances } from './instances.ts';

const THROUGH_QUEUES: Pace = {
  tries: { push: 6, sweep: 3 },
  checks: { windowMs: SECOND, maxDelayMs: SECOND },
  slowRegistryMs: 3 * SECOND,
  requeues: true,
  listsFromCache: true,
  listsEntries: true,
};

export interface Services {
  /** Without a signal, the context gets one that aborts in time for the deadline. */
  begin(invocation: Omit<Invocation, 'signal'> & { signal?: AbortSignal }): Context;
}

/** Wires the adapters, once per process. `registryShare` is the number of processes that share a registry's `limit`. */
export function createServices(config: Config, platform: Platform, { registryShare = 1 } = {}): Services {
  const { log, clock, metrics, redactor } = platform;
  const instances = createInstances(config, platform);
  const unselected = createInstances({ ...config, argocd: config.unselected ?? [] }, platform);
  const registries = createRegistries(config.registries, platform, registryShare);
  const clouds = createClouds(config.cloud, platform);
  const git = createGit(config.git, platform, clouds);
  const http: Http = { request: (request) => platform.http.request({ ...request, attempts: 1 }) };
  const sourceGit = createGit(config.git, { ...platform, http }, clouds);
  const charts = createCharts(config.registries, platform, registryShare);
  const sourceCharts = createCharts(config.registries, { ...platform, http });
  const sourceForges = createSourceForges(config, platform, clouds);
  const notifications = createChannels(config.notifications, platform);
  const channelsOf = (signal: AbortSignal): Channel[] => [
    ...notifications(signal),
    ...config.argocd
      .filter(({ api, directory }) => !api && !directory)
      .map(({ name }) =>
        eventChannel(name, () => instances.open(signal).find((open) => open.name === name)?.argocd, log),
      ),
  ];
  const shared = {
    log,
    clock,
    metrics,
    redactor,
    config,
    naming: namingOf(config.registries),
    pace: THROUGH_QUEUES,
    onReport: (report: StatusReport, isNew: boolean) => (isNew ? logReport(log, report) : undefined),
    afterChecks: (action: () => Promise<void>) => action(),
  };

  const boundTo = (
    signal: AbortSignal,
  ): Pick<
    Context,
    | 'signal'
    | 'openInstances'
    | 'openUnselected'
    | 'registries'
    | 'charts'
    | 'git'
    | 'sources'
    | 'sourceForges'
    | 'channels'
  > => ({
    signal,
    openInstances: () => instances.open(signal),
    openUnselected: () => unselected.open(signal),
    registries: registries(signal),
    charts: charts(signal),
    git: git(signal),
    sources: { git: sourceGit(signal), charts: sourceCharts(signal) },
    sourceForges: sourceForges(signal),
    channels: config.dryRun ? [] : channelsOf(signal),
  });

  // It starts from `this`, so that what a caller replaced in its context, such as a dry run's store, stays.
  function withSignal(this: Context, signal: AbortSignal): Context {
    return { ...this, ...boundTo(AbortSignal.any([this.signal, signal])) };
  }

  return {
    begin: (invocation) => ({
      ...shared,
      ...invocation,

      work: invocation.store,
      ...boundTo(invocation.signal ?? signalBefore(invocation.deadline, clock)),
      withSignal,
    }),
  };
}
