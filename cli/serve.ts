import { keepHeapSmall } from '../lib/runtime/heap.ts';
import { createPrometheusMetrics } from '../lib/runtime/local/prometheus.ts';
import { startServer } from '../lib/runtime/local/server.ts';
import { SYSTEM_CLOCK } from '../lib/runtime/platform.ts';
import { openFleetSession, type CommonOptions } from './options.ts';

export interface ServeOptions extends CommonOptions {
  host: string;
  port: number;
  metricsPort?: number;
}

const SIGNALS = ['SIGTERM', 'SIGINT'] as const;

/** After the first signal the default handling is back, so that a second one ends the process at once. */
function firstSignal(): Promise<string> {
  return new Promise((resolve) => {
    const heard = (signal: string): void => {
      for (const name of SIGNALS) process.off(name, heard);
      resolve(signal);
    };
    for (const name of SIGNALS) process.on(name, heard);
  });
}

export async function serveCommand({ host, port, metricsPort, ...options }: ServeOptions): Promise<number> {
  keepHeapSmall();
  const metrics = createPrometheusMetrics(SYSTEM_CLOCK);
  const format = process.stderr.isTTY && !options.json ? 'text' : 'json';
  const { config, platform, stateFolder, openStore } = openFleetSession(options, {
    metrics,
    log: { format },
  });
  const claim = stateFolder.claim();
  const signal = firstSignal();
  const { store } = await openStore('write');
  const server = await startServer(config, platform, {
    host,
    port,
    metricsPort,
    store,
    stateFolder,
    metrics,
  });
  platform.log.info('Listening', { url: server.url, dryRun: config.dryRun || undefined });

  platform.log.info('Finishing the work that is due', { signal: await signal });
  await server.close();
  claim.close();
  return 0;
}
