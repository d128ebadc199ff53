import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { eventually, freePort, startServer, tempFolder } from './processes.ts';
import { startStandIn } from './stand-in.ts';
import { tool } from './tools.ts';

/** A real Prometheus, which scrapes what `metrics` gives twice a second. `rules` are its alerting rules. */
export async function startPrometheus(metrics: () => string[] | Promise<string[]>, rules: object[] = []) {
  const exporter = await startStandIn(async () => ({ body: [...(await metrics()), ''].join('\n') }));
  const [folder, port] = [tempFolder('prometheus'), await freePort()];
  const config = {
    global: { scrape_interval: '500ms', scrape_timeout: '500ms', evaluation_interval: '1s' },
    rule_files: ['rules.yaml'],
    scrape_configs: [{ job_name: 'exporter', static_configs: [{ targets: [exporter.host] }] }],
  };
  writeFileSync(join(folder, 'prometheus.yaml'), stringify(config));
  writeFileSync(join(folder, 'rules.yaml'), stringify({ groups: [{ name: 'all', rules }] }));
  const url = `http://127.0.0.1:${port}`;
  const args = [
    `--config.file=${join(folder, 'prometheus.yaml')}`,
    `--storage.tsdb.path=${join(folder, 'data')}`,
    `--web.listen-address=127.0.0.1:${port}`,
  ];
  await startServer(tool('prometheus'), args, () =>
    fetch(`${url}/-/ready`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );
  await eventually(() => exporter.requests.length > 3, 'the first scrapes');
  return { url };
}
