import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { applicationsOnCharts } from '../support/large-charts.ts';
import { eventually, freePort, start, tempFolder } from '../support/processes.ts';
import { otherValues } from '../support/shared-files.ts';
import { atMost, report, seconds, timed } from './figures.ts';
import { peakRssMbOf } from './peak-rss.ts';

const BYTES = 1.95 * 1024 * 1024;
const SHAPES = {
  'usual values': otherValues(BYTES),
  'a million items': `list: [${'a,'.repeat(BYTES / 2)}]\n`,
  '400,000 mappings': `list:\n${'- a:\n'.repeat(BYTES / 5)}`,
  'a million comments': '#\n'.repeat(BYTES / 2),
};

/** `serve` with a chart of nine values files, each just within the limit, beside a small one. */
export async function measureLargeCharts({ registry, cli }) {
  await registry.pushEach('shop', '1.0.0', '1.1.0');

  for (const [shape, large] of Object.entries(SHAPES)) {
    const { directory, entry } = await applicationsOnCharts(`${registry.host}/shop`, { large, small: '' });
    const [cwd, port] = [tempFolder('serve'), await freePort()];
    const settings = { argocd: [{ directory }], registries: [registry.entry, entry] };
    writeFileSync(join(cwd, 'tagwire.yaml'), JSON.stringify(settings));
    const server = start(process.execPath, [cli, 'serve', `--port=${port}`], { cwd });
    const askHealth = async () => (await fetch(`http://127.0.0.1:${port}/healthz`)).text();
    await eventually(askHealth, 'serve to listen');

    const isWritten = (name) =>
      readFileSync(join(directory, `${name}.yaml`), 'utf8').includes('web.image.tag');
    const [began, waits] = [performance.now(), [0]];
    while (!['large', 'small'].every(isWritten)) {
      if (performance.now() - began > 120_000) throw new Error(`Not written:\n${server.output.stderr}`);
      waits.push(await timed(askHealth));
      await sleep(20);
    }
    const [ms, longest, peakMb] = [performance.now() - began, Math.max(...waits), peakRssMbOf(server.child)];
    await server.stop('SIGTERM');
    report(`A chart with nine files of 2 MiB, each of ${shape}`, `written after ${seconds(ms)}`);
    report('  longest wait for /healthz', seconds(longest), atMost(longest / 1000, 1, ' s'));
    report('  peak RSS of serve', `${Math.round(peakMb)} MB`, atMost(peakMb, 300, ' MB'));
  }
}
