import { availableParallelism, cpus, totalmem } from 'node:os';
import { sealEnvironment } from '../support/environment.ts';
import { startGateway, withTokens } from '../support/gateway.ts';
import { startGitea } from '../support/gitea.ts';
import { cleanUp } from '../support/processes.ts';
import { startRegistry } from '../support/registry.ts';
import { installTools } from '../support/tools.ts';
import { measureBigRepository } from './big-repository.ts';
import { measureChartIndex } from './chart-index.ts';
import { measureColdStarts } from './cold-start.ts';
import { measureConsole } from './console.ts';
import { monthlyCost } from './cost.ts';
import { atMost, report } from './figures.ts';
import { measureFirstPass } from './first-pass.ts';
import { measureGrowth } from './growth.ts';
import { measureLargeCharts } from './large-charts.ts';
import { measureLongJournal } from './long-journal.ts';
import { measureMany } from './many.ts';
import { packageStack } from './packaged-stack.ts';
import { measureLargeFile, measureSharedFiles } from './shared-files.ts';
import { measureFirstUpdates } from './small-fleet.ts';
import { measureRollout, measureWave } from './wave.ts';

async function startServers() {
  const [registry, gitea] = await Promise.all([startRegistry(), startGitea()]);
  const gateway = await startGateway(registry.url);
  const tokens = withTokens(gateway.url);
  // It stands in for Prometheus too, which has no errors to tell of.
  const noErrors = { json: { status: 'success', data: { resultType: 'scalar', result: [0, '0'] } } };
  gateway.intercept = (request) => (request.url.pathname === '/api/v1/query' ? noErrors : tokens(request));
  return { registry, gitea, registryUrl: gateway.url, ...(await packageStack(gateway.url)) };
}

function reportMemory(peakRssMb: Record<string, number>) {
  report(
    '  peak RSS in MB',
    JSON.stringify(peakRssMb),
    atMost(Math.max(...Object.values(peakRssMb)), 250, ' MB'),
  );
}

const PARTS = {
  charts: measureChartIndex,
  async cold() {
    for (const { name, ms, bareMs, ratio, peakRssMb } of await measureColdStarts()) {
      const figure = `${Math.round(ms)} ms, ${ratio.toFixed(1)} times node -e 0 at ${Math.round(bareMs)} ms`;
      report(`Cold start of ${name}`, figure, atMost(ratio, name === 'webhook' ? 5 : 10, ' times'));
      report('  RSS', `${Math.round(peakRssMb)} MB`, atMost(peakRssMb, name === 'webhook' ? 80 : 250, ' MB'));
    }
  },
  console: measureConsole,
  async git() {
    reportMemory((await measureBigRepository(await startServers())).peakRssMb);
  },
  async first() {
    await measureFirstPass(await startServers());
  },
  async many() {
    reportMemory((await measureMany(await startServers())).peakRssMb);
  },
  async wave() {
    reportMemory((await measureWave(await startServers())).peakRssMb);
  },
  helm: async () => measureFirstUpdates(await startServers()),
  journal: measureLongJournal,
  files: async () => measureSharedFiles(await startServers()),
  async large() {
    const servers = await startServers();
    await measureLargeCharts(servers);
    await measureLargeFile(servers);
  },
  async growth() {
    const servers = await startServers();
    const rollout = await measureRollout(servers);
    const { sizes, peakRssMb } = await measureGrowth(servers);
    reportMemory(peakRssMb);
    console.table(sizes.map((size) => monthlyCost(size, sizes[0].push, rollout)));
  },
};

const asked = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
if (asked.some((part) => !(part in PARTS)))
  throw new Error(`The parts are ${Object.keys(PARTS).join(', ')}.`);
installTools();
report(
  'Machine',
  `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}`,
);
const unseal = sealEnvironment();
try {
  for (const part of asked) await PARTS[part]().finally(cleanUp);
} finally {
  unseal();
}
