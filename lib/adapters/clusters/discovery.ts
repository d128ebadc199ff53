import type { DiscoveryConfig } from '../../config/clusters.ts';
import { keyOf, type ObjectMeta } from '../../core/model/application.ts';
import { groupBy } from '../../core/model/collections.ts';
import { asFault, type Fault } from '../../core/model/fault.ts';
import { matchesSelector, parseSelector } from '../../core/settings/label-selector.ts';
import { itemsAcross, type NamespaceScope } from './across-namespaces.ts';
import { collect, unless, type KubeClient } from './client.ts';
import { unusable, type Connection } from './connection.ts';
import { DISCOVERY_KINDS } from './discovery-kinds.ts';
import { originOf } from './kubeconfig-secret.ts';
import { anyObject, SECRETS, type Secret } from './resources.ts';

export interface DiscoveredCluster {
  name: string;
  /** `namespace/name` of its kubeconfig secret. */
  source: string;
  project: string | undefined;
  /** The ones to copy. Undefined when they could not be read. */
  labels: Record<string, string> | undefined;
  mayUseCloudLogin?: boolean;
  /** With neither of these it is waiting for its kubeconfig. */
  connection?: Connection;
  fault?: Fault;
}

export interface Discovery {
  clusters: DiscoveredCluster[];
  /** Every secret that a rule selects, whether or not it is usable now. */
  sources: Set<string>;
  /** Listings that failed. With any of them, what seems to be missing may be there. */
  gaps: { where: string; fault: Fault }[];
}

function checked(
  connection: Connection | undefined,
  secret: Secret,
  rule: DiscoveryConfig,
): Connection | undefined {
  if (!connection) return undefined;
  if (!/^https:/i.test(connection.server))
    throw unusable(originOf(secret), 'names a server without TLS. Use https.');
  const kind = connection.login?.kind;
  if (rule.cloudLogin || kind === undefined || kind === 'token' || kind === 'basic') return connection;
  throw unusable(
    originOf(secret),
    'asks for a token of our cloud identity. If you trust everyone who may write secrets there, set "cloudLogin: true" on its entry in clusters.discover.',
  );
}

function connectionOrFault(
  secret: Secret,
  rule: DiscoveryConfig,
): Pick<DiscoveredCluster, 'connection' | 'fault'> {
  try {
    return { connection: checked(DISCOVERY_KINDS[rule.kind].connectionOf(secret, rule), secret, rule) };
  } catch (error) {
    return { fault: asFault(error) };
  }
}

/** Cluster API's Cluster objects, by the key of their kubeconfig secret. None where the CRD is missing. */
async function clusterObjects(home: KubeClient, scope: NamespaceScope): Promise<Map<string, ObjectMeta>> {
  for (const version of ['v1beta2', 'v1beta1']) {
    const resource = { api: `cluster.x-k8s.io/${version}`, plural: 'clusters', schema: anyObject };
    const found = await unless([404], collect(itemsAcross(home, resource, {}, scope)));
    if (found) return new Map(found.map(({ metadata }) => [`${keyOf(metadata)}-kubeconfig`, metadata]));
  }
  return new Map();
}

async function applyRule(home: KubeClient, rule: DiscoveryConfig): Promise<Discovery> {
  const gaps: Discovery['gaps'] = [];
  const patterns = rule.namespaces;
  const onGap = (where: string, fault: Fault): void => void gaps.push({ where, fault });
  async function orGap<T>(listing: Promise<T>, report = onGap): Promise<T | undefined> {
    try {
      return await listing;
    } catch (error) {
      report(patterns.join(', '), asFault(error));
      return undefined;
    }
  }

  const kind = DISCOVERY_KINDS[rule.kind];
  const onObjectGap = rule.labels.length > 0 || rule.selector ? onGap : (): void => {};
  const objects =
    rule.kind === 'cluster-api'
      ? await orGap(clusterObjects(home, { patterns, onGap: onObjectGap }), onObjectGap)
      : undefined;
  const knowsLabels = gaps.length === 0;
  const secrets = await orGap(collect(itemsAcross(home, SECRETS, kind.query(rule), { patterns, onGap })));

  const selector = parseSelector(rule.selector ?? '');
  const labelsOf = (secret: Secret): Record<string, string> => ({
    ...secret.metadata.labels,
    ...objects?.get(keyOf(secret.metadata))?.labels,
  });
  const selected = (secrets ?? []).filter((secret) => matchesSelector(selector, labelsOf(secret)));
  const sources = new Set(selected.map(({ metadata }) => keyOf(metadata)));

  const clusters = selected.flatMap((secret): DiscoveredCluster[] => {
    const name = kind.nameOf(secret, rule);
    if (!name) return [];
    const copied = Object.entries(labelsOf(secret)).filter(([label]) => rule.labels.includes(label));
    const labels = knowsLabels ? Object.fromEntries(copied) : undefined;
    return [
      {
        name,
        source: keyOf(secret.metadata),
        project: rule.project,
        labels,
        mayUseCloudLogin: rule.cloudLogin,
        ...connectionOrFault(secret, rule),
      },
    ];
  });
  for (const [source, { name, labels, deletionTimestamp }] of objects ?? []) {
    const isWaiting =
      gaps.length === 0 && !sources.has(source) && !deletionTimestamp && matchesSelector(selector, labels);
    if (isWaiting) clusters.push({ name, source, project: rule.project, labels: undefined });
  }
  return { clusters, sources, gaps };
}

/** Never fails, and never writes. Of two rules that select one secret, the first holds. */
export async function discover(home: KubeClient, rules: readonly DiscoveryConfig[]): Promise<Discovery> {
  const found = await Promise.all(rules.map((rule) => applyRule(home, rule)));
  const bySource = groupBy(
    found.flatMap(({ clusters }) => clusters),
    ({ source }) => source,
  );
  return {
    clusters: [...bySource.values()].flatMap((same) => same.slice(0, 1)),
    sources: new Set(found.flatMap(({ sources }) => [...sources])),
    gaps: found.flatMap(({ gaps }) => gaps),
  };
}
