import type { ResourceKind } from '../../lib/adapters/clusters/client.ts';
import type { Cluster } from '../../lib/adapters/clusters/destinations.ts';
import { PODS } from '../../lib/adapters/clusters/workload-resources.ts';
import type { KubernetesAccess } from '../../lib/adapters/credentials/tenancy.ts';
import { WORKLOAD_RULES } from '../../lib/core/live/workloads/index.ts';
import type { ApplicationSummary } from '../../lib/core/model/application.ts';
import { groupBy, unique } from '../../lib/core/model/collections.ts';
import { asFault } from '../../lib/core/model/fault.ts';
import { failure, type Check } from './check.ts';

// Beyond these, the first few namespaces of a cluster stand for the others.
const NAMESPACES_ASKED = 20;

const KINDS: ResourceKind[] = [PODS, ...Object.values(WORKLOAD_RULES)];

/** As `RESOURCE in NAMESPACES`, for each kind that may not be listed. */
async function deniedIn({ client }: Cluster, namespaces: readonly string[]): Promise<string[]> {
  const denials = KINDS.map(async (kind) => {
    if (
      (await client.may('list', kind, {})) ||
      (kind === WORKLOAD_RULES.Rollout && !(await client.serves(kind)))
    )
      return [];
    const answers = await Promise.all(namespaces.map((namespace) => client.may('list', kind, { namespace })));
    const denied = namespaces.filter((_, index) => !answers[index]);
    return denied.length > 0 ? [[kind.plural, denied.join(', ')] as const] : [];
  });
  const byPlaces = groupBy((await Promise.all(denials)).flat(), ([, places]) => places);
  return [...byPlaces].map(([places, kinds]) => `${kinds.map(([name]) => name).join(', ')} in ${places}`);
}

/** Asks each destination whether its workloads may be read. One that is unknown has a check of its own. */
export async function checkWorkloads(
  { destinations }: KubernetesAccess,
  apps: readonly ApplicationSummary[],
): Promise<Check[]> {
  const placed = await Promise.all(
    apps.map(async ({ destination }) => ({
      namespace: destination.namespace,
      cluster: await destinations.resolve(destination).catch(() => undefined),
    })),
  );
  const checks = [...groupBy(placed, ({ cluster }) => cluster?.origin).values()].map(
    async (same): Promise<Check[]> => {
      const [{ cluster }] = same;
      if (!cluster) return [];
      const topic = { area: 'rbac', subject: `list workloads in ${cluster.name}` } as const;
      const loss =
        'Versions there are judged by their Application alone, and any change of its health starts a soak again.';
      try {
        const denied = await deniedIn(
          cluster,
          unique(same.flatMap(({ namespace }) => namespace ?? [])).slice(0, NAMESPACES_ASKED),
        );
        if (denied.length === 0) return [{ ...topic, status: 'ok', message: 'Allowed.' }];
        return [
          {
            ...topic,
            status: 'warning',
            message: `Denied for ${denied.join('; ')}. ${loss}`,
            fix: 'Apply rbac/workloads.yaml in that cluster, or give its login those rights.',
          },
        ];
      } catch (error) {
        // A cluster that does not answer has a check of its own too.
        return asFault(error).retryable ? [] : [failure(topic, error, 'warning')];
      }
    },
  );
  return (await Promise.all(checks)).flat();
}
