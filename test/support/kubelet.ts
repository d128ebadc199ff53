import { setTimeout as sleep } from 'node:timers/promises';
import type { KubernetesClient } from './kubernetes-client.ts';
import { startKubernetes, type Kubernetes } from './kubernetes.ts';
import { onCleanUp, start } from './processes.ts';
import { tool } from './tools.ts';

/**
 * What the pods of an image do. One that stalls never starts, and never fails. `crash` also ends a Deployment's rollout
 * at once, as its progress deadline would. `loop` crashes without that, and `unpullable` cannot be pulled.
 */
export type Behaviour = 'run' | 'crash' | 'loop' | 'unpullable' | 'stall';

// The rules lie in the cluster, so that a test in any process can set them.
const RULES = 'default/image-behaviours';
const CONTROLLERS = 'deployment,replicaset,statefulset,daemonset,job,cronjob,garbagecollector';
// A busy controller may miss the moment at which the new pods appear, and then keeps one of the first two.
const ROLLING_OUT = ['NewReplicaSetCreated', 'FoundNewReplicaSet', 'ReplicaSetUpdated'];
const LONG_AGO = '2000-01-01T00:00:00Z';

const ruleKey = (image: string) => Buffer.from(image).toString('base64url');

/** `image` is `name:tag`, or `name@digest` for one build of a tag. It holds for pods that run already, too. */
export function setBehaviour(cluster: KubernetesClient, image: string, behaviour: Behaviour) {
  return cluster.patch('ConfigMap', RULES, { data: { [ruleKey(image)]: behaviour } });
}

function behaviourOf(image: string, rules): Behaviour {
  const [tagged, digest] = image.split('@');
  return rules[ruleKey(`${tagged.replace(/:[^:/]+$/, '')}@${digest}`)] ?? rules[ruleKey(tagged)] ?? 'run';
}

const allContainers = ({ containers, initContainers = [] }) => [...initContainers, ...containers];

/** What a runtime reports after a pull. Only a registry on loopback is asked. */
async function imageIdOf(image: string) {
  const [, host, path, tag, pinned] =
    /^(127\.0\.0\.1:\d+)\/([^:@]+)(?::([^@]+))?(?:@(.+))?$/.exec(image) ?? [];
  if (!host) return '';
  const accept = ['image.index', 'image.manifest']
    .map((kind) => `application/vnd.oci.${kind}.v1+json`)
    .join();
  const ask = () =>
    fetch(`http://${host}/v2/${path}/manifests/${tag}`, { method: 'HEAD', headers: { accept } });
  const digest = pinned ?? (await ask().catch(() => undefined))?.headers.get('docker-content-digest');
  return digest ? `${host}/${path}@${digest}` : '';
}

function containerState(behaviour: Behaviour, { endsByItself, isRestarted }, time: string) {
  const exit = (exitCode) => ({
    terminated: { exitCode, reason: exitCode ? 'Error' : 'Completed', finishedAt: time },
  });
  if (behaviour === 'run')
    return { state: endsByItself ? exit(0) : { running: { startedAt: time } }, ready: !endsByItself };
  if (behaviour === 'stall' || behaviour === 'unpullable')
    return {
      state: { waiting: { reason: behaviour === 'stall' ? 'ContainerCreating' : 'ImagePullBackOff' } },
    };
  return isRestarted
    ? { state: { waiting: { reason: 'CrashLoopBackOff' } }, lastState: exit(1), restartCount: 3 }
    : { state: exit(1) };
}

/** The status that a pod should get, if it does not have it. The behaviours are kept in `message`. */
async function nextPodStatus({ spec, status }, rules) {
  const behaviours = allContainers(spec).map(({ image }) => behaviourOf(image, rules));
  const message = behaviours.join();
  if (status.message === message || ['Succeeded', 'Failed'].includes(status.phase)) return undefined;
  const [time, isService] = [new Date().toISOString(), spec.restartPolicy === 'Always'];
  const inits = spec.initContainers?.length ?? 0;
  const isInitialized = behaviours.slice(0, inits).every((behaviour) => behaviour === 'run');
  const earlier = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  const statuses = await Promise.all(
    allContainers(spec).map(async ({ name, image }, index) => {
      const { restartCount = 0, lastState, imageID } = earlier.find((one) => one.name === name) ?? {};
      const kind = { endsByItself: index < inits || !isService, isRestarted: isService };
      const now =
        index < inits || isInitialized
          ? containerState(behaviours[index], kind, time)
          : { state: { waiting: { reason: 'PodInitializing' } } };
      return {
        name,
        image,
        imageID: imageID || (await imageIdOf(image)),
        ready: false,
        restartCount,
        lastState,
        ...now,
      };
    }),
  );
  const isWell = behaviours.every((behaviour) => behaviour === 'run');
  const hasStarted = behaviours.every((behaviour) => !['stall', 'unpullable'].includes(behaviour));
  const taskPhase = isWell ? 'Succeeded' : 'Failed';
  return {
    phase: !hasStarted || (isService && !isInitialized) ? 'Pending' : isService ? 'Running' : taskPhase,
    message,
    conditions: [{ type: 'Ready', status: isWell && isService ? 'True' : 'False', lastTransitionTime: time }],
    initContainerStatuses: statuses.slice(0, inits),
    containerStatuses: statuses.slice(inits),
  };
}

/** Backdates a rollout that crashes, so that its controller finds the progress deadline passed at once. */
function nextDeploymentStatus({ metadata, spec, status }, rules) {
  const hasNewPods = status.observedGeneration === metadata.generation && status.updatedReplicas > 0;
  if (
    !hasNewPods ||
    !allContainers(spec.template.spec).some(({ image }) => behaviourOf(image, rules) === 'crash')
  )
    return undefined;
  const isWaiting = ({ reason, lastUpdateTime }) =>
    ROLLING_OUT.includes(reason) && lastUpdateTime !== LONG_AGO;
  if (!status.conditions?.some(isWaiting)) return undefined;
  return {
    conditions: status.conditions.map((each) =>
      isWaiting(each) ? { ...each, lastUpdateTime: LONG_AGO } : each,
    ),
  };
}

/** Keeps a list of the cluster's objects current, and returns the way to read it. */
async function watch(cluster: Kubernetes, path: string): Promise<() => readonly any[]> {
  const { KubeConfig, makeInformer } = await import('@kubernetes/client-node');
  const kubeconfig = new KubeConfig();
  kubeconfig.loadFromFile(cluster.kubeconfig);
  const informer = makeInformer(kubeconfig, path, async () => (await cluster.request('GET', path)).body);
  let stopped = false;
  informer.on('error', () => void sleep(200).then(() => (stopped ? undefined : informer.start())));
  onCleanUp(() => {
    stopped = true;
    return informer.stop();
  });
  await informer.start();
  return () => informer.list();
}

/** Stands in for the kubelet: no container runs, but each pod gets the status that its images' rule gives. */
async function startKubelet(cluster: Kubernetes) {
  await cluster.configMap(RULES, {});
  const configMaps = await watch(cluster, '/api/v1/namespaces/default/configmaps');
  const kinds = [
    { api: '/api/v1', plural: 'pods', next: nextPodStatus },
    { api: '/apis/apps/v1', plural: 'deployments', next: nextDeploymentStatus },
  ];
  const lists = await Promise.all(kinds.map(({ api, plural }) => watch(cluster, `${api}/${plural}`)));

  async function reconcile() {
    const rules = configMaps().find(({ metadata }) => `default/${metadata.name}` === RULES).data ?? {};
    for (const [index, { api, plural, next }] of kinds.entries()) {
      for (const object of lists[index]()) {
        const status = await next(object, rules);
        if (!status) continue;
        // A patch of an outdated object is refused, and made anew in the next round.
        const { namespace, name, resourceVersion } = object.metadata;
        const path = `${api}/namespaces/${namespace}/${plural}/${name}/status`;
        const patch = { metadata: { resourceVersion }, status };
        await cluster.request('PATCH', path, patch, { type: 'application/merge-patch+json' });
      }
    }
  }

  const stopping = new AbortController();
  const loop = (async () => {
    while (!stopping.signal.aborted) {
      await reconcile().catch((error) => console.error('The stand-in for the kubelet failed:', error));
      await sleep(100);
    }
  })();
  onCleanUp(() => {
    stopping.abort();
    return loop;
  });
}

/** A real API server whose workloads get pods from the real controllers. Options are `startKubernetes`'s. */
export async function startClusterWithPods({ argocd = false } = {}) {
  const cluster = await startKubernetes({
    argocd,
    applicationSets: true,
    flags: ['--disable-admission-plugins=ServiceAccount,TaintNodesByCondition'],
  });
  start(tool('kube-controller-manager'), [
    `--kubeconfig=${cluster.kubeconfig}`,
    `--controllers=${CONTROLLERS}`,
    '--leader-elect=false',
    '--secure-port=0',
    '--kube-api-qps=200',
    '--kube-api-burst=400',
  ]);
  await startKubelet(cluster);
  return cluster;
}
