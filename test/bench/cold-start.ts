import { spawnSync } from 'node:child_process';
import { tableInMemory } from '../support/dynamodb-stand-in.ts';
import { sealEnvironment } from '../support/environment.ts';
import { cleanUp } from '../support/processes.ts';
import { compileBootstrap, httpApiEvent, sqsRecord, startSandbox } from '../support/stack-lambda.ts';
import { copyCheckout, npm, unpack, writeConfig } from '../support/stack-package.ts';
import { batchAnswer, emptyCluster, startAwsStandIn } from '../support/stack-stand-in.ts';
import { startStandIn } from '../support/stand-in.ts';
import { peakRssMbOf } from './peak-rss.ts';

const SECRET = 'a-secret-for-the-benchmark';
const IMAGE = 'registry.example.com/acme/shop';
const NOTHING_FAILED = { batchItemFailures: [] };

/** Each function's first event, and the answer that shows that it did its work. */
const FIRST = {
  webhook: {
    event: httpApiEvent('POST', '/webhook/generic', {
      headers: { authorization: `Bearer ${SECRET}` },
      body: JSON.stringify({ image: `${IMAGE}:1.1.0` }),
    }),
    isRight: (answer) => answer?.statusCode === 200,
  },
  check: {
    event: {
      Records: [
        sqsRecord({
          v: 3,
          kind: 'push',
          id: 'p1',
          at: Date.now(),
          attempt: 0,
          sender: 'generic',
          repository: IMAGE,
        }),
      ],
    },
    isRight: (answer) => JSON.stringify(answer) === JSON.stringify(NOTHING_FAILED),
  },
  write: {
    event: { Records: [sqsRecord({ v: 3, lane: 'empty' })] },
    isRight: (answer) => JSON.stringify(answer) === JSON.stringify(NOTHING_FAILED),
  },
};

const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

function bareNodeMs() {
  const began = performance.now();
  spawnSync(process.execPath, ['-e', '0'], { env: {}, stdio: 'ignore' });
  return performance.now() - began;
}

/** AWS and an empty cluster, answering at once, so that the time is the function's own. */
async function startServices() {
  const cluster = await startStandIn(emptyCluster);
  const kubeconfig = {
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'c' } }],
    clusters: [{ name: 'c', cluster: { server: cluster.url, 'insecure-skip-tls-verify': true } }],
    users: [{ name: 'c', user: { token: SECRET } }],
  };
  const table = tableInMemory();
  const aws = await startAwsStandIn((operation, input) => {
    if (operation === 'SendMessageBatch') return batchAnswer(input);
    if (operation !== 'GetSecretValue') return table[operation](input);
    return { SecretString: input.SecretId === 'kubeconfig' ? JSON.stringify(kubeconfig) : SECRET };
  });
  const queues = ['CHECKS', 'WRITES', 'DEAD_CHECKS'].map((name) => [
    `TAGWIRE_${name}_QUEUE_URL`,
    `${aws.url}/1/${name}`,
  ]);
  return { AWS_ENDPOINT_URL: aws.url, TAGWIRE_TABLE: 'store', ...Object.fromEntries(queues) };
}

/**
 * From the start of a new process to the packaged function's first answer, with its reads of Secrets Manager,
 * the store and the cluster. Medians, each run beside one of `node -e 0`. Call it in a sealed environment.
 */
export async function measureColdStarts({ runs = 15 } = {}) {
  const checkout = copyCheckout();
  writeConfig(checkout, {
    argocd: { kubeconfig: 'secretsmanager:kubeconfig' },
    webhooks: { generic: { secret: 'secretsmanager:hook' } },
  });
  await npm(checkout, ['run', 'package']);
  const [env, bootstrap] = [await startServices(), compileBootstrap()];

  async function coldStart(name, task) {
    const began = performance.now();
    const sandbox = startSandbox({ task, handler: `functions/${name}.handler`, env, bootstrap });
    const { answer } = await sandbox.invoke(FIRST[name].event);
    const ms = performance.now() - began;
    const peakRssMb = peakRssMbOf(sandbox.child);
    const { stderr } = await sandbox.stop();
    if (!FIRST[name].isRight(answer) || /"level":"(warn|error)"/.test(stderr))
      throw new Error(`${name} failed:\n${stderr}`);
    return { ms, peakRssMb, bareMs: bareNodeMs() };
  }

  const results = [];
  for (const name of Object.keys(FIRST)) {
    const [task, samples] = [unpack(checkout, name), []];
    while (samples.length < runs) samples.push(await coldStart(name, task));
    const [ms, bareMs] = [
      median(samples.map((sample) => sample.ms)),
      median(samples.map((sample) => sample.bareMs)),
    ];
    results.push({
      name,
      ms,
      bareMs,
      ratio: ms / bareMs,
      peakRssMb: Math.max(...samples.map((sample) => sample.peakRssMb)),
    });
  }
  return results;
}

if (import.meta.main) {
  const unseal = sealEnvironment();
  try {
    console.table(await measureColdStarts());
  } finally {
    await cleanUp();
    unseal();
  }
}
