import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { chartArchive } from './chart-archive.ts';
import { range } from './fleet.ts';
import { tempFolder } from './processes.ts';
import { startStandIn } from './stand-in.ts';
import { watching } from './world.ts';

/**
 * By name: an Application on `image`, whose chart has it at `web.image`. Its text follows that, and is also in each of
 * eight subcharts. Gives the settings to watch them with.
 */
export async function applicationsOnCharts(image: string, texts: Record<string, string>) {
  const [directory, archives] = [tempFolder('apps'), new Map<string, Buffer>()];
  const entries = Object.keys(texts).map((name) => [name, [{ version: '1.0.0', urls: [`${name}.tgz`] }]]);
  const index = stringify({ entries: Object.fromEntries(entries) });
  const { url } = await startStandIn((request) => ({ body: archives.get(request.url.pathname) ?? index }));
  for (const [name, text] of Object.entries(texts)) {
    const values = stringify({ name, web: { image: { repository: image, tag: '1.0.0' } } });
    const files = { 'Chart.yaml': `name: ${name}\n`, 'values.yaml': values + text };
    for (const sub of range(0, 8)) {
      files[`charts/sub-${sub}/Chart.yaml`] = `name: sub-${sub}\n`;
      files[`charts/sub-${sub}/values.yaml`] = `name: ${name}-${sub}\n${text}`;
    }
    archives.set(`/${name}.tgz`, await chartArchive(files));
    const app = watching(`argocd/${name}`, `${image}:1.0.0`, { helm: true });
    app.spec.source = { repoURL: url, chart: name, targetRevision: '1.0.0' };
    writeFileSync(join(directory, `${name}.yaml`), stringify(app));
  }
  return { directory, entry: { api_url: url } };
}
