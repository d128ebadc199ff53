import * as z from 'zod/mini';
import { timeOf } from '../../core/live/versions.ts';
import { workloadKindOf } from '../../core/live/workloads/index.ts';
import { keyOf, type ApplicationSummary } from '../../core/model/application.ts';
import { remember } from '../../core/model/collections.ts';
import { Fault } from '../../core/model/fault.ts';
import { lenient, parseJson } from '../../core/model/parsing.ts';
import type { HttpResponse } from '../../core/model/ports/http.ts';
import { searchOf } from '../../core/model/web.ts';
import { idOfWorkload } from '../../core/model/workload.ts';
import { parseAnswer } from '../clusters/answers.ts';
import type { Resource } from '../clusters/resources.ts';
import type { ClusterTransport } from '../clusters/transport.ts';
import { PODS, SYNC_EVENTS, workloadResource } from '../clusters/workload-resources.ts';
import type { WorkloadBackend } from './workloads.ts';
/** Argo CD's resource tree tells which objects there are. It has no templates and no times, so each object is then asked for. */

const MAX_WORKLOADS = 100;
// Of each workload, the newest.
const MAX_PODS = 20;
const MAX_JOBS = 5;

const reference = {
  group: lenient(z.string()),
  kind: z.string(),
  namespace: lenient(z.string()),
  name: z.string(),
};
const treeNode = z.object({
  ...reference,
  createdAt: lenient(z.string()),
  parentRefs: lenient(z.array(z.object(reference))),
});
const resourceTree = z.object({ nodes: z.nullish(z.array(treeNode)) });
const liveResource = z.object({ manifest: z.string() });

type TreeNode = z.output<typeof treeNode>;
type NodeId = Pick<TreeNode, 'kind' | 'namespace' | 'name'>;

const isNode = (a: NodeId, b: NodeId): boolean =>
  a.kind === b.kind && a.namespace === b.namespace && a.name === b.name;

function childrenOf(nodes: readonly TreeNode[], parent: NodeId): TreeNode[] {
  return nodes.filter(({ parentRefs }) => parentRefs?.some((ref) => isNode(ref, parent)));
}

function newestOf(nodes: readonly TreeNode[], kind: string, count: number): TreeNode[] {
  return nodes
    .filter((node) => node.kind === kind)
    .sort((a, b) => (timeOf(a.createdAt) ?? 0) - (timeOf(b.createdAt) ?? 0))
    .slice(-count);
}

export function restWorkloads(send: ClusterTransport): WorkloadBackend {
  const answers = new Map<string, Promise<HttpResponse>>();
  function get(
    { namespace: appNamespace, name, project }: ApplicationSummary,
    route: string,
    query = {},
  ): Promise<HttpResponse> {
    const path = `/api/v1/applications/${encodeURIComponent(name)}/${route}${searchOf({ appNamespace, project, ...query })}`;
    return remember(answers, path, () => send({ path }));
  }

  async function read<T>(
    app: ApplicationSummary,
    { api, schema }: Resource<T>,
    { kind, namespace, name }: NodeId,
  ): Promise<T | undefined> {
    const [version, group] = api.split('/').reverse();
    const response = await get(app, 'resource', { group, version, kind, namespace, resourceName: name });
    // It has gone since the tree was made, or since the tree was read.
    if (response.status === 404 || response.status === 400) return undefined;
    return schema.parse(
      parseJson(parseAnswer(liveResource, `reading the ${kind} ${name}`, response).manifest),
    );
  }

  return {
    async open(app) {
      const nodes =
        parseAnswer(resourceTree, `reading the resources of ${keyOf(app)}`, await get(app, 'resource-tree'))
          .nodes ?? [];
      if (nodes.filter((node) => !node.parentRefs && workloadKindOf(node)).length > MAX_WORKLOADS)
        throw new Fault(
          'cluster-error',
          `${keyOf(app)} has more than ${MAX_WORKLOADS} workloads, which is the limit through Argo CD's API. Reach the instance through Kubernetes.`,
        );
      const readAll = async <T>(resource: Resource<T>, some: readonly TreeNode[]): Promise<T[]> =>
        (await Promise.all(some.map((node) => read(app, resource, node)))).filter((one) => one !== undefined);
      return {
        workload: async (id) =>
          nodes.some((node) => isNode(node, id)) ? read(app, workloadResource(id.kind), id) : undefined,
        jobsOf: (cronJob) =>
          readAll(
            workloadResource('Job'),
            newestOf(childrenOf(nodes, idOfWorkload(cronJob)), 'Job', MAX_JOBS),
          ),
        podsOf(workload) {
          const children = childrenOf(nodes, idOfWorkload(workload));
          return readAll(
            PODS,
            newestOf(
              [...children, ...children.flatMap((child) => childrenOf(nodes, child))],
              'Pod',
              MAX_PODS,
            ),
          );
        },
      };
    },
    async syncEvents(app) {
      const events = z.object({ items: z.nullish(z.array(SYNC_EVENTS.schema)) });
      return parseAnswer(events, `reading the Events of ${keyOf(app)}`, await get(app, 'events')).items ?? [];
    },
  };
}
