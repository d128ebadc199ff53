import { remember } from '../../core/model/collections.ts';
import { isOwnedBy, type Pod, type Workload, type WorkloadKind } from '../../core/model/workload.ts';
import { unless, type Query } from '../clusters/client.ts';
import type { Cluster } from '../clusters/destinations.ts';
import type { Resource } from '../clusters/resources.ts';
import { PODS, SYNC_EVENTS, workloadResource } from '../clusters/workload-resources.ts';
import { Tenancy, type KubernetesAccess } from '../credentials/tenancy.ts';
import type { WorkloadBackend } from './workloads.ts';

// The pods of this many workloads of a namespace are listed by their labels. For more, one list of all serves the rest.
const SELECTIVE_LISTS = 3;

const OF_SYNCS = 'involvedObject.kind=Application,reason!=ResourceUpdated';

/** Asks the destination clusters themselves. Each kind is listed once for a cluster and a namespace. */
export function kubernetesWorkloads(
  kubernetes: KubernetesAccess,
  tenancy: Pick<Tenancy, 'permitWorkloads'>,
): WorkloadBackend {
  const lists = new Map<string, Promise<unknown[]>>();
  const selectors = new Map<string, Set<string>>();

  const list = <T>({ origin, client }: Cluster, resource: Resource<T>, query: Query): Promise<T[]> =>
    remember(lists, JSON.stringify([origin, resource.plural, query]), () =>
      client.list(resource, query),
    ) as Promise<T[]>;

  function podsOf(cluster: Cluster, { metadata: { namespace }, spec }: Workload): Promise<Pod[]> {
    const selector = Object.entries(spec?.selector?.matchLabels ?? {})
      .map((label) => label.join('='))
      .join();
    const asked = remember(selectors, `${cluster.origin} ${namespace}`, () => new Set<string>());
    if (asked.size < SELECTIVE_LISTS) asked.add(selector);
    return list(cluster, PODS, { namespace, labelSelector: (asked.has(selector) && selector) || undefined });
  }

  return {
    async open(app, namespaces) {
      const cluster = await kubernetes.destinations.resolve(app.destination);
      // Whoever can write an Application can also write the resources in its status.
      for (const namespace of namespaces) await tenancy.permitWorkloads(app, cluster, namespace, kubernetes);
      const ofKind = (kind: WorkloadKind, namespace: string): Promise<Workload[]> =>
        list(cluster, workloadResource(kind), { namespace });
      return {
        workload: async ({ kind, namespace, name }) =>
          (await unless([404], ofKind(kind, namespace)))?.find(({ metadata }) => metadata.name === name),
        jobsOf: async ({ metadata: { namespace, name } }) =>
          (await ofKind('Job', namespace)).filter((job) => isOwnedBy(job, 'CronJob', namespace, name)),
        podsOf: (workload) => podsOf(cluster, workload),
      };
    },
    async syncEvents({ namespace, uid }) {
      const events = await list(kubernetes.destinations.home, SYNC_EVENTS, {
        namespace,
        fieldSelector: OF_SYNCS,
      });
      return events.filter(({ involvedObject }) => involvedObject?.uid === uid);
    },
  };
}
