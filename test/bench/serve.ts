import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, freePort, start, tempFolder } from '../support/processes.ts';
import { writeConfig } from '../support/stack-package.ts';
import { peakRssMbOf } from './peak-rss.ts';

const SECRET = 'a-secret-for-the-benchmark';

/** Starts `serve` from a bundle with an empty state, and waits until its first sweep has an outcome for every watch. With no `watches` it never sweeps. */
export async function startServe(cli: string, settings: object, watches: number) {
  const [cwd, port] = [tempFolder('serve'), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  writeConfig(cwd, {
    ...settings,
    webhooks: { generic: { secret: 'env:HOOK' } },
    sweep: { interval: watches > 0 ? '1h' : 'never' },
  });

  async function outcomes() {
    const metrics = await (await fetch(`${url}/metrics`)).text();
    const counts = [...metrics.matchAll(/^tagwire_outcomes_total\{outcome="(\w+)"\} (\d+)/gm)];
    return counts.reduce((sum, [, outcome, count]) => sum + (outcome === 'failed' ? 0 : Number(count)), 0);
  }

  const began = performance.now();
  const server = start(process.execPath, [cli, 'serve', '--port', String(port)], {
    cwd,
    env: { HOOK: SECRET },
  });
  await eventually(async () => (await outcomes()) >= watches, 'the first pass');
  const firstPassMs = performance.now() - began;

  /** Waits until the process has stopped using the processor. */
  async function idle() {
    const ticks = () =>
      String(readFileSync(`/proc/${server.child.pid}/stat`, 'utf8').split(' ').slice(13, 15));
    for (let before; before !== ticks(); await sleep(400)) before = ticks();
  }

  await idle();
  return {
    firstPassMs,
    async push(image: string) {
      const headers = { authorization: `Bearer ${SECRET}` };
      await fetch(`${url}/webhook/generic`, { method: 'POST', headers, body: JSON.stringify({ image }) });
      await idle();
    },
    peakRssMb: () => Math.round(peakRssMbOf(server.child)),
    async stop() {
      const { stderr } = await server.stop('SIGTERM');
      const problems = stderr.match(/^.*"level":"(warn|error)".*$/gm);
      if (problems) throw new Error(`serve complained:\n${problems.slice(0, 5).join('\n')}`);
    },
  };
}

/** A new store writes nothing beside another's mark, so that is put aside meanwhile. */
export async function withoutMark<T>(kube, work: () => Promise<T>): Promise<T> {
  const path = '/api/v1/namespaces/argocd/configmaps';
  const { data } = (await kube.request('GET', `${path}/tagwire-mark`)).body;
  await kube.request('DELETE', `${path}/tagwire-mark`);
  const result = await work();
  await kube.request('DELETE', `${path}/tagwire-mark`);
  if (data) await kube.request('POST', path, { metadata: { name: 'tagwire-mark' }, data });
  return result;
}
