import { fleetMember, inParallel, range } from '../support/fleet.ts';
import { startGitServer } from '../support/git-server.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { atMost, medianRun, report, seconds } from './figures.ts';

const [FEW, MANY] = [20, 200];

function reportGrowth(what: string, [few, many]: number[]) {
  report(`${FEW} to ${MANY} ${what}`, `${seconds(few)} to ${seconds(many)}`, atMost(many / few, 12, '-fold'));
}

/** `add` makes one more item, and `measure` is timed after a first run at each size. */
async function timesAtBothSizes(
  add: (index: number) => Promise<unknown>,
  measure: () => Promise<{ ms: number }>,
) {
  const times: number[] = [];
  for (const added of [range(0, FEW), range(FEW, MANY)]) {
    await inParallel(added, add);
    await measure();
    times.push((await medianRun(3, measure)).ms);
  }
  return times;
}

async function measureRepositories({ kube, registry, stack }) {
  const git = await startGitServer();
  await inParallel(range(0, MANY / 5), (index) =>
    registry.push(`image-${index}`, '1.0.0', { build: 'same' }),
  );
  const add = async (index) =>
    kube.create(fleetMember(2 * index + 1, [(await git.createRepository(`own-${index}.git`)).url]));
  reportGrowth(
    'git repositories, a sweep with nothing new',
    await timesAtBothSizes(add, () => stack.measure(stack.sweep)),
  );
}

async function measureClusters({ kube, stack }) {
  function add(index) {
    const value = kube.kubeconfigFor().replace(kube.url, `https://127.0.0.1:9/edge-${index}`);
    const labels = { 'cluster.x-k8s.io/cluster-name': `edge-${index}` };
    return kube.secret(
      `fleet/edge-${index}-kubeconfig`,
      { value },
      { type: 'cluster.x-k8s.io/secret', labels },
    );
  }
  const times = await timesAtBothSizes(add, () => stack.measure(stack.syncClusters));
  const registered = await kube.list('Secret', 'argocd', 'argocd.argoproj.io/secret-type=cluster');
  if (registered.length !== MANY) throw new Error(`${registered.length} clusters were registered`);
  reportGrowth('registered clusters, a sync with nothing new', times);
}

export async function measureMany({ registry, startStack }) {
  const kube = await startKubernetes();
  const stack = await startStack(kube.kubeconfigFor());
  await stack.warmUp();
  for (const measure of [measureClusters, measureRepositories]) await measure({ kube, registry, stack });
  await Promise.all([stack.stop(), kube.stop()]);
  return { peakRssMb: stack.peakRssMb };
}
