import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { CLI_BUNDLE } from '../../infra/bundles.ts';
import { manifestOf } from '../support/access.ts';
import { ROOT } from '../support/environment.ts';
import { range } from '../support/fleet.ts';
import { run, tempFolder } from '../support/processes.ts';
import { startStandIn } from '../support/stand-in.ts';
import { atMost, medianRun, report, seconds } from './figures.ts';
import { peakRssMbIn } from './peak-rss.ts';

const [CHARTS, VERSIONS_EACH, ASKED, RUNS] = [150, 400, 5, 3];

/** About 1 KB, with the fields that a public chart has. */
function entry(name: string, number: number) {
  const version = `${Math.floor(number / 100)}.${Math.floor(number / 10) % 10}.${number % 10}`;
  return `  - annotations:
      category: Infrastructure
      images: |
        - name: ${name}
          image: registry.example.com/acme/${name}:${version}-debian-12-r0
        - name: exporter
          image: registry.example.com/acme/${name}-exporter:${version}-debian-12-r0
      licenses: Apache-2.0
    apiVersion: v2
    appVersion: ${version}
    created: "2026-01-01T10:00:00.000000000Z"
    dependencies:
    - name: common
      repository: oci://registry.example.com/charts
      version: 2.x.x
    description: A made-up service that stores, indexes and serves the records of other
      services, with metrics, backups and a choice of topologies for production use.
    digest: ${createHash('sha256').update(`${name}${version}`).digest('hex')}
    home: https://example.com
    keywords:
    - database
    - cluster
    maintainers:
    - name: Example
      url: https://example.com/charts
    name: ${name}
    sources:
    - https://example.com/charts/tree/main/${name}
    urls:
    - https://charts.example.com/${name}-${version}.tgz
    version: ${version}
`;
}

const PRINT_PROC_STATUS_AT_EXIT = `--import=data:text/javascript,import fs from 'node:fs';process.on('exit',()=>console.error(fs.readFileSync('/proc/self/status','utf8')))`;

/** The built `tagwire outdated` on a few charts of one index of 60 MB, from the start of its process to the end. */
export async function measureChartIndex() {
  const names = range(0, CHARTS).map((number) => `chart-${number}`);
  const blocks = names.map(
    (name) =>
      `  ${name}:\n${range(0, VERSIONS_EACH)
        .map((number) => entry(name, number))
        .join('')}`,
  );
  const text = `apiVersion: v1\nentries:\n${blocks.join('')}`;
  const body = gzipSync(text);
  const { url } = await startStandIn(() => ({ headers: { 'content-encoding': 'gzip' }, body }));

  const [cwd, directory] = [tempFolder('cli'), tempFolder('apps')];
  await build({ ...CLI_BUNDLE, absWorkingDir: ROOT, outdir: cwd, outExtension: { '.js': '.mjs' } });
  writeFileSync(
    join(cwd, 'tagwire.yaml'),
    JSON.stringify({ argocd: [{ directory }], registries: [{ api_url: url }] }),
  );
  for (const chart of names.slice(-ASKED)) {
    const source = { repoURL: url, chart, targetRevision: '1.0.0' };
    writeFileSync(
      join(directory, `${chart}.json`),
      JSON.stringify(manifestOf(`argocd/${chart}`, { source })),
    );
  }

  const peaks: number[] = [];
  const { ms } = await medianRun(RUNS, async () => {
    const began = performance.now();
    const { stdout, stderr } = await run(
      process.execPath,
      [PRINT_PROC_STATUS_AT_EXIT, 'tagwire.mjs', 'outdated', '--json'],
      {
        cwd,
      },
    );
    const found = stdout.match(/"latest": "3\.9\.9"/g)?.length;
    if (found !== ASKED) throw new Error(`It did not find the newest versions:\n${stdout}${stderr}`);
    peaks.push(peakRssMbIn(stderr));
    return { ms: performance.now() - began };
  });
  const peakMb = Math.max(...peaks);
  report(
    `${ASKED} charts of an index of ${Math.round(text.length / 1e6)} MB`,
    seconds(ms),
    atMost(ms / 1000, 5, ' s'),
  );
  report('  peak RSS', `${Math.round(peakMb)} MB`, atMost(peakMb, 150, ' MB'));
}
