import { join } from 'node:path';
import pLimit from 'p-limit';
import { remember } from '../../lib/core/model/collections.ts';
import { simulateSqs } from '../support/sqs-simulation.ts';
import {
  compileBootstrap,
  httpApiEvent,
  SCHEDULE_EVENT,
  sqsRecord,
  startSandbox,
} from '../support/stack-lambda.ts';
import { copyCheckout, npm, unpack, writeConfig } from '../support/stack-package.ts';
import { startFastAws } from './aws-stand-in.ts';
import { peakRssMbOf } from './peak-rss.ts';

const SECRET = 'a-secret-for-the-benchmark';
const AT_ONCE = 4;

/** Packages the functions once. Gives the built command line, and what starts them for a cluster with an empty table. */
export async function packageStack(registryUrl: string) {
  const checkout = copyCheckout();
  writeConfig(checkout, {
    argocd: { kubeconfig: 'secretsmanager:kubeconfig' },
    registries: [{ prefix: 'registry.test', api_url: registryUrl }],
    webhooks: { generic: { secret: 'secretsmanager:hook' } },
    verifications: {
      errors: {
        prometheus: { url: registryUrl },
        query: 'errors{app="{{ .Name }}"}',
        max: 0,
        for: '10s',
        interval: '5s',
      },
    },
    status: { token: 'secretsmanager:hook' },
    clusters: { register: true, discover: [{ kind: 'cluster-api', namespaces: ['fleet'] }] },
  });
  await npm(checkout, ['run', 'package']);
  const [tasks, bootstrap] = [new Map<string, string>(), compileBootstrap()];
  const launch = (name, env) =>
    startSandbox({
      task: remember(tasks, name, () => unpack(checkout, name)),
      handler: `functions/${name}.handler`,
      env,
      bootstrap,
    });
  return {
    cli: join(checkout, 'dist/cli/tagwire.js'),
    startStack: (kubeconfig: string) => startStack(launch, kubeconfig),
  };
}

async function startStack(launch, kubeconfig: string) {
  const sqs = simulateSqs((queue, bodies) =>
    invoke(queue === 'checks' ? 'check' : 'write', { Records: bodies.map((body) => sqsRecord(body)) }),
  );
  const aws = await startFastAws({ kubeconfig, hook: SECRET }, (queue, body, delayMs) =>
    queue === 'dead' ? sqs.dead.push(body) : sqs.send(queue as any, body, { delayMs }),
  );
  const [idle, sandboxes] = [new Map<string, any[]>(), [] as any[]];
  const used = { invocations: 0, seconds: 0, logBytes: 0 };
  const peakRssMb: Record<string, number> = {};
  const problems: string[] = [];
  let lastUpdateAt = 0;

  /** As on Lambda, an idle sandbox is used again, and a new one starts when there is none. */
  async function invoke(name, event) {
    const sandbox =
      remember(idle, name, () => []).pop() ?? sandboxes[sandboxes.push(launch(name, aws.env)) - 1];
    const began = performance.now();
    const outcome = await sandbox.invoke(event, name === 'write' ? 60_000 : 120_000);
    const log = sandbox.output.stdout + sandbox.output.stderr;
    sandbox.output.stdout = sandbox.output.stderr = '';
    used.invocations += 1;
    used.seconds += (performance.now() - began) / 1000;
    used.logBytes += log.length;
    peakRssMb[name] = Math.max(peakRssMb[name] ?? 0, Math.round(peakRssMbOf(sandbox.child)));
    problems.push(...(log.match(/^.*"level":"(warn|error)".*$/gm) ?? []));
    const update = log.split('\n').findLast((line) => line.includes('"outcome":"updated"'));
    if (update) lastUpdateAt = Date.parse(JSON.parse(update).time);
    idle.get(name)!.push(sandbox);
    return outcome.answer;
  }

  const authorised = { headers: { authorization: `Bearer ${SECRET}` } };
  // Two at once at most: here, unlike on Lambda, fifty cold starts would queue for the same cores.
  const inTurn = pLimit(2);
  const push = (image) =>
    inTurn(() =>
      invoke(
        'webhook',
        httpApiEvent('POST', '/webhook/generic', { ...authorised, body: JSON.stringify({ image }) }),
      ),
    );
  return {
    peakRssMb,
    push,
    sweep: () => invoke('sweep', SCHEDULE_EVENT),
    syncClusters: () => invoke('clusters', SCHEDULE_EVENT),
    statusPage: () => invoke('status', httpApiEvent('GET', '/', authorised)),

    /** Starts every sandbox that may be needed, so that no figure holds a cold start. Then it sweeps, as after a deploy. */
    async warmUp() {
      const each = (name, event) => Array.from({ length: AT_ONCE }, () => invoke(name, event));
      await Promise.all([...each('check', { Records: [] }), ...each('write', { Records: [] })]);
      await Promise.all([push('registry.test/nobody:1'), push('registry.test/nobody:2')]);
      await invoke('sweep', SCHEDULE_EVENT);
      await sqs.idle();
    },

    /**
     * The time until the queues are empty again, and so the Events' lane too; the time until the last update was written and logged, and what
     * AWS would bill. It fails if any function complained.
     */
    async measure(action: () => Promise<unknown>) {
      const totals = () => ({ ...used, ...aws.billed });
      const [before, began, beganAt] = [totals(), performance.now(), Date.now()];
      await action();
      await sqs.idle();
      const ms = performance.now() - began;
      if (sqs.dead.length > 0) throw new Error(`${sqs.dead.length} messages became dead letters`);
      if (problems.length > 0)
        throw new Error(`The functions complained:\n${problems.slice(0, 5).join('\n')}`);
      return {
        ms,
        writtenMs: lastUpdateAt - beganAt,
        ...Object.fromEntries(Object.entries(totals()).map(([name, total]) => [name, total - before[name]])),
      };
    },

    stop: () => Promise.all(sandboxes.map((sandbox) => sandbox.stop())),
  };
}
