import { setTimeout as sleep } from 'node:timers/promises';
import { inParallel, range } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { eventually } from '../support/processes.ts';
import { startStandIn } from '../support/stand-in.ts';
import { watching } from '../support/world.ts';
import { atMost, report, seconds } from './figures.ts';

const [APPLICATIONS, NAMESPACES] = [200, 4];
const reference = (tag: string) => `registry.test/promoted:${tag}`;

/** Passes requests on to the API server, and keeps them. */
const startCounter = (kube) =>
  startStandIn(async ({ method, url, headers, body }) => {
    const options = {
      type: headers['content-type'],
      headers: { accept: headers.accept ?? 'application/json' },
    };
    const answer = await kube.request(
      method,
      url.pathname + url.search,
      body.length > 0 ? JSON.parse(body.toString()) : undefined,
      options,
    );
    return { status: answer.status, json: answer.body };
  });

/** As Argo CD and the cluster would show it, once it runs what its spec says. */
async function showAsHealthy(
  kube,
  { metadata: { name }, spec: { source, destination } },
  at = new Date().toISOString(),
) {
  const [{ namespace }, [image], labels] = [destination, source.kustomize.images, { app: name }];
  const template = { metadata: { labels }, spec: { containers: [{ name: 'app', image }] } };
  const path = `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`;
  const { body } = await kube.request(
    'PATCH',
    `${path}?fieldManager=argocd`,
    { apiVersion: 'apps/v1', kind: 'Deployment', spec: { selector: { matchLabels: labels }, template } },
    { type: 'application/apply-patch+yaml' },
  );
  const counts = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
  await kube.request(
    'PATCH',
    `${path}/status`,
    { status: { observedGeneration: body.metadata.generation, ...counts } },
    { type: 'application/merge-patch+json' },
  );
  const status = {
    health: { status: 'Healthy', lastTransitionTime: at },
    sync: { status: 'Synced', comparedTo: { source, destination } },
    reconciledAt: at,
    summary: { images: [image] },
    resources: [{ group: 'apps', version: 'v1', kind: 'Deployment', namespace, name, status: 'Synced' }],
  };
  await kube.patch('Application', `argocd/${name}`, { status });
}

async function create(kube, stage: string, index: number, settings: object) {
  const destination = { name: 'in-cluster', namespace: `${stage}-${index % NAMESPACES}` };
  await kube.request('POST', '/api/v1/namespaces', { metadata: { name: destination.namespace } });
  const app = watching(`argocd/${stage}-${index}`, reference('1.0.0'), { settings, destination });
  await kube.create({ ...app, metadata: { ...app.metadata, labels: { stage } } });
  await showAsHealthy(kube, app, '2026-01-01T00:00:00Z');
}

/** Waits until the stage is written, and then has it turn healthy. */
async function deploy(kube, stage: string, rolloutMs = 0) {
  const written = await eventually(
    async () => {
      await sleep(400);
      const all = await kube.list('Application', 'argocd', `stage=${stage}`);
      return all.every(({ spec }) => spec.source.kustomize.images[0] === reference('1.1.0')) && all;
    },
    `${stage} to be written`,
    150_000,
  );
  const writtenAt = performance.now();
  await sleep(rolloutMs);
  await inParallel(written, (app) => showAsHealthy(kube, app));
  return { writtenAt, healthyAt: performance.now() };
}

/** What AWS would bill for one update by itself, whose rollout takes a minute and is then verified. */
export async function measureRollout({ registry, startStack }) {
  const kube = await startKubernetes();
  const stack = await startStack(kube.kubeconfigFor());
  await registry.push('promoted', '1.0.0');
  await create(kube, 'staging', 0, { verify: 'errors' });
  await stack.warmUp();
  await registry.push('promoted', '1.1.0');
  const run = await stack.measure(() =>
    stack.push(reference('1.1.0')).then(() => deploy(kube, 'staging', 60_000)),
  );
  await Promise.all([stack.stop(), kube.stop()]);
  return run;
}

/** One push goes to 200 Applications, is verified there, and goes from each to one that is promoted from it. */
export async function measureWave({ registry, startStack }) {
  const kube = await startKubernetes();
  const counter = await startCounter(kube);
  const stack = await startStack(kube.kubeconfigFor().replace(kube.url, counter.url));
  await stack.warmUp();

  await registry.push('promoted', '1.0.0');
  await inParallel(range(0, APPLICATIONS), (index) => create(kube, 'staging', index, { verify: 'errors' }));
  await inParallel(range(0, APPLICATIONS), (index) =>
    create(kube, 'production', index, { 'promote-from': `staging-${index}` }),
  );
  await stack.measure(stack.sweep);
  await registry.push('promoted', '1.1.0');

  let promotionMs = 0;
  counter.requests.length = 0;
  const run = await stack.measure(async () => {
    await stack.push(reference('1.1.0'));
    const { healthyAt } = await deploy(kube, 'staging');
    promotionMs = (await deploy(kube, 'production')).writtenAt - healthyAt;
  });
  report(
    `Following and verifying ${APPLICATIONS} Applications, and promoting ${APPLICATIONS} more`,
    `all written ${seconds(promotionMs)} after the last upstream turned healthy, 10 s of verification included`,
    atMost(promotionMs / 1000, 60, ' s'),
  );
  report(
    '  on AWS',
    `${run.invocations} invocations, ${run.seconds.toFixed(1)} GB-s, ${run.readUnits} read units, ${run.writeUnits} write units`,
    atMost(run.writeUnits, 5000, ' write units'),
  );
  const kinds = Map.groupBy<string, any>(
    counter.requests,
    ({ method, url }) =>
      `${method} ${/(\w+)(\/[^/]+-\d+)?$/.exec(url.pathname.replace(/\/namespaces\/[^/]+/, ''))![0].replace(/\/.*/, '/NAME')}`,
  );
  const counts = [...kinds].map(([kind, { length }]) => `${length} ${kind}`).join(', ');
  report(
    '  requests to Kubernetes',
    `${counter.requests.length}: ${counts}`,
    atMost(counter.requests.length, 1500),
  );
  await Promise.all([stack.stop(), kube.stop()]);
  return { peakRssMb: stack.peakRssMb };
}
