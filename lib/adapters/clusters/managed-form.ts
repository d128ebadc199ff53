import { asFault } from '../../core/model/fault.ts';
import { unusable, type Connection } from './connection.ts';
import type { DiscoveredCluster } from './discovery.ts';
import type { Home } from './home.ts';

/** Kubeconfig secrets as AWS's managed Argo CD takes them: an ARN for the server, and no login. */

export const byArn = async ({ eks }: Home, connection: Connection): Promise<Connection> => ({
  server: await eks.arnOf(connection),
  tls: {},
});

async function clusterByArn(home: Home, found: DiscoveredCluster): Promise<DiscoveredCluster> {
  const { connection, ...rest } = found;
  if (!connection) return found;
  try {
    // Whoever writes the kubeconfig chooses the cluster that Argo CD then enters with its own role.
    if (!found.mayUseCloudLogin)
      throw unusable(
        `The kubeconfig in the secret ${found.source}`,
        `can only be registered by its ARN, for Argo CD's cloud identity. If you trust everyone who may write secrets there, set "cloudLogin: true" on its entry in clusters.discover.`,
      );
    return { ...rest, connection: await byArn(home, connection) };
  } catch (error) {
    return { ...rest, fault: asFault(error) };
  }
}

export const clustersByArn = (home: Home, all: readonly DiscoveredCluster[]): Promise<DiscoveredCluster[]> =>
  Promise.all(all.map((found) => clusterByArn(home, found)));
