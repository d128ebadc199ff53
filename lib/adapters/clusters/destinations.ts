import { keyOf, type Destination } from '../../core/model/application.ts';
import { once, remember } from '../../core/model/collections.ts';
import { SECOND } from '../../core/model/duration.ts';
import { Fault, invalidSettings } from '../../core/model/fault.ts';
import { excerpt } from '../../core/model/words.ts';
import { eksArnOf } from '../cloud/hosts.ts';
import { hasStatus, KubeClient } from './client.ts';
import { arnOfSecret, connectionOf, hasPointer, pointerOf, roleOfSecret } from './cluster-secret.ts';
import { describeLogin, IN_CLUSTER, sameServer, withoutSlash, type Connection } from './connection.ts';
import type { DiscoveredCluster } from './discovery.ts';
import { splitList, type Home } from './home.ts';
import { followPointer } from './kubeconfig-secret.ts';
import { ownershipOf } from './ownership.ts';
import type { Secret } from './resources.ts';
import type { ClusterTransport } from './transport.ts';

const DESTINATION_TIMEOUT_MS = 5 * SECOND;

export interface Cluster {
  name: string;
  /** As written, without a final slash. Empty while it is not known. */
  server: string;
  /** What makes it known, for people. */
  origin: string;
  /** The project that it is scoped to, and the namespaces that this gives the project; none means all. */
  project?: string;
  namespaces?: string[];
  client: KubeClient;
  /** It holds Argo CD, and is reached with the instance's login. */
  isOwn?: boolean;
  /** The kind of login, for people. */
  login(): Promise<string>;
}

export const isHome = ({ isOwn }: Cluster): boolean => !!isOwn;

/** A cluster whose kubeconfig secret does not exist yet. */
export class PendingCluster extends Fault {
  constructor(source: string) {
    super('cluster-unreachable', `Waiting for a kubeconfig in the secret ${source}.`, { retryable: true });
  }
}

/** The clusters that Applications can name. For one batch. */
export class Destinations {
  /** Argo CD's own cluster, under its default name. */
  readonly home: Cluster;
  readonly #home: Home;
  readonly #dial: (connect: () => Promise<Connection>) => ClusterTransport;
  readonly #resolved = new Map<string, Promise<Cluster>>();

  constructor(home: Home, dial: (connect: () => Promise<Connection>) => ClusterTransport) {
    this.#home = home;
    this.#dial = dial;
    const login = (): Promise<string> => Promise.resolve("the instance's login");
    this.home = { ...IN_CLUSTER, origin: "Argo CD's own cluster", client: home.client, login, isOwn: true };
  }

  /** Those that Argo CD knows, its own first. AWS's managed Argo CD knows its own only if that is registered. */
  readonly registered = once(async (): Promise<Cluster[]> => {
    const clusters = await Promise.all(
      (await this.#home.clusterSecrets()).map((secret) => this.#ofSecret(secret)),
    );
    return clusters.some(isHome) || (await this.#home.isManaged()) ? clusters : [this.home, ...clusters];
  });

  /** Those that only `clusters.discover` finds. None of them can take the place of one that Argo CD knows. */
  readonly discovered = once(async (): Promise<Cluster[]> => {
    const [{ clusters }, registered] = await Promise.all([this.#home.discovery(), this.registered()]);
    const taken = [this.home, ...registered];
    return clusters
      .map((found) => this.#ofDiscovered(found))
      .filter(
        ({ name, server }) => !taken.some((other) => other.name === name || sameServer(other.server, server)),
      );
  });

  /** Fails with `cluster-unknown` unless exactly one cluster fits. */
  resolve({ name, server }: Destination): Promise<Cluster> {
    return remember(this.#resolved, `${name ?? ''} ${server ?? ''}`, () => this.#find(name, server));
  }

  /** By name, URL or ARN, as an annotation gives it. */
  async named(text: string): Promise<Cluster> {
    // `argocd cluster add` names an EKS cluster after its ARN, also where the server is a URL.
    const isServer = eksArnOf(text) ? await this.#home.isManaged() : text.includes('://');
    return this.resolve(isServer ? { server: text } : { name: text });
  }

  async #find(name: string | undefined, server: string | undefined): Promise<Cluster> {
    if (!name === !server)
      throw invalidSettings('spec.destination needs either a "name" or a "server". Set just one.');
    const meansHome = !!server && sameServer(server, IN_CLUSTER.server);
    const fits = (cluster: Cluster): boolean =>
      server ? sameServer(cluster.server, server) || (meansHome && isHome(cluster)) : cluster.name === name;
    const registered = await this.registered().catch((error: unknown) => {
      if (hasStatus(error, 403) && fits(this.home)) return [this.home];
      throw error;
    });
    const known = [...registered, this.home].filter(fits);
    const found =
      known.length > 0
        ? known.filter((cluster, index) => index === 0 || cluster !== this.home)
        : (await this.discovered()).filter(fits);
    const [first] = found;
    // Argo CD lets several secrets describe one server, as when each is scoped to a project.
    if (first && (found.length === 1 || (server && known.length > 0))) return first;
    throw await this.#unknown(excerpt(name || (server ?? ''), 120), found);
  }

  async #unknown(wanted: string, matches: Cluster[]): Promise<Fault> {
    if (matches.length > 0) {
      const origins = matches.map(({ origin }) => origin).join(' and ');
      return new Fault(
        'cluster-unknown',
        `"${wanted}" fits several clusters: ${origins}. Rename all but one.`,
      );
    }
    const [gap] = (await this.#home.discovery()).gaps;
    const advice = gap
      ? `Discovery is incomplete: ${gap.fault.message}`
      : '"tagwire clusters" lists the known ones.';
    return new Fault('cluster-unknown', `No cluster is known as "${wanted}". ${advice}`, {
      retryable: gap?.fault.retryable,
    });
  }

  #remote(place: Omit<Cluster, 'client' | 'login'>, read: () => Promise<Connection>): Cluster {
    const connection = once(read);
    return {
      ...place,
      client: new KubeClient(this.#dial(connection), DESTINATION_TIMEOUT_MS),
      login: async () => describeLogin(await connection()),
    };
  }

  #ofDiscovered({ name, source, project, connection, fault }: DiscoveredCluster): Cluster {
    const server = withoutSlash(connection?.server);
    return this.#remote({ name, server, project, origin: `kubeconfig secret ${source}` }, () =>
      connection ? Promise.resolve(connection) : Promise.reject(fault ?? new PendingCluster(source)),
    );
  }

  async #ofSecret(secret: Secret): Promise<Cluster> {
    const { data, metadata } = secret;
    const connection = once(() => this.#connectionOf(secret));
    const server = withoutSlash(data.server?.trim() || (await this.#serverOf(connection)));
    const place = {
      name: data.name?.trim() || server || metadata.name,
      server,
      origin: `cluster secret ${keyOf(metadata)}`,
      project: data.project?.trim() || undefined,
      namespaces: splitList(data.namespaces),
    };
    const isOwn = arnOfSecret(secret)
      ? server === (await this.#home.eks.homeArn())
      : sameServer(server, IN_CLUSTER.server);
    return isOwn ? { ...this.home, ...place } : this.#remote(place, connection);
  }

  /** For a secret that leaves its server to a kubeconfig, whose writer must not get to pose as another cluster. */
  async #serverOf(connection: () => Promise<Connection>): Promise<string> {
    const { server } = await connection().catch(() => ({ server: '' }));
    const taken = [
      IN_CLUSTER.server,
      ...(await this.#home.clusterSecrets()).map(({ data }) => data.server?.trim() ?? ''),
    ];
    return taken.some((other) => sameServer(other, server)) ? '' : server;
  }

  /** A copied login may have expired since it was copied, so its source is read again. */
  async #connectionOf(secret: Secret): Promise<Connection> {
    const arn = arnOfSecret(secret);
    if (arn) return this.#home.eks.connectionTo(arn, roleOfSecret(secret));
    if (hasPointer(secret)) {
      const kubeconfig = await followPointer(this.#home.client, secret);
      if (!kubeconfig) throw new PendingCluster(keyOf(pointerOf(secret)));
      return connectionOf(secret, kubeconfig);
    }
    const source = ownershipOf(secret)?.source;
    const { clusters = [] } = source ? await this.#home.discovery() : {};
    return connectionOf(secret, clusters.find((cluster) => cluster.source === source)?.connection);
  }
}
