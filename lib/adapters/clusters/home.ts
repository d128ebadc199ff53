import type { DiscoveryConfig } from '../../config/clusters.ts';
import { keyOf } from '../../core/model/application.ts';
import { once, remember } from '../../core/model/collections.ts';
import type { Logger } from '../../core/model/ports/platform.ts';
import { hasStatus, unless, type KubeClient } from './client.ts';
import { arnOfSecret } from './cluster-secret.ts';
import { discover, type Discovery } from './discovery.ts';
import type { EksClusters } from './eks-clusters.ts';
import { CONFIG_MAPS, SECRET_TYPE_LABEL, SECRETS, type Secret } from './resources.ts';

/** Argo CD's own cluster and what it keeps there. For one batch: each is read once, when first needed. */
export interface Home {
  client: KubeClient;
  namespace: string;
  /** Empty if it is missing, or hidden from us. */
  configMap(name: string): Promise<Record<string, string>>;
  clusterSecrets(): Promise<Secret[]>;
  /** Of the types `repository` and `repo-creds`. */
  repositorySecrets(): Promise<Secret[]>;
  discovery(): Promise<Discovery>;
  /** Whether AWS runs it. Only that Argo CD takes a cluster secret whose server is an ARN. */
  isManaged(): Promise<boolean>;
  eks: EksClusters;
}

export function openHome(
  client: KubeClient,
  namespace: string,
  rules: readonly DiscoveryConfig[],
  eks: EksClusters,
  log: Logger,
): Home {
  const configMaps = new Map<string, Promise<Record<string, string>>>();
  const secretsOf = (types: string): Promise<Secret[]> =>
    client.list(SECRETS, { namespace, labelSelector: `${SECRET_TYPE_LABEL} in (${types})` });

  const clusterSecrets = once(() => secretsOf('cluster'));

  async function readConfigMap(name: string): Promise<Record<string, string>> {
    try {
      return (await client.get(CONFIG_MAPS, { namespace, name }))?.data ?? {};
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      log.warn(`Going on without the ConfigMap ${keyOf({ namespace, name })}. Grant "get" on it.`);
      return {};
    }
  }

  return {
    client,
    namespace,
    configMap: (name) => remember(configMaps, name, () => readConfigMap(name)),
    clusterSecrets,
    isManaged: async () => !!(await unless([403], clusterSecrets()))?.some(arnOfSecret),
    eks,
    repositorySecrets: once(() => secretsOf('repository,repo-creds')),
    discovery: once(() => discover(client, rules)),
  };
}

/** The items of one of Argo CD's comma-separated lists. */
export function splitList(text = ''): string[] {
  return text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);
}
