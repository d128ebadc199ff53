import type { DiscoveryConfig } from '../../config/clusters.ts';
import { idOf, keyOf } from '../../core/model/application.ts';
import { fingerprint, groupBy } from '../../core/model/collections.ts';
import { asFault } from '../../core/model/fault.ts';
import { anyOf, namespaceMatcher } from '../../core/model/glob.ts';
import { assertNoClash, claimOf, holderOf, standingClaims, type ClusterClaim } from './claims.ts';
import { arnOfSecret, hasPointer, pointerOf } from './cluster-secret.ts';
import type { DiscoveredCluster, Discovery } from './discovery.ts';
import type { Home } from './home.ts';
import { followPointer } from './kubeconfig-secret.ts';
import { byArn, clustersByArn } from './managed-form.ts';
import { ownershipOf } from './ownership.ts';
import { SECRET_TYPE_LABEL, SECRETS, type Secret } from './resources.ts';
import { updateFor, type DesiredSecret } from './secret-update.ts';

export interface Registration {
  cluster: string;
  outcome: 'created' | 'updated' | 'unchanged' | 'removed' | 'waiting' | 'failed';
  message: string;
}

/** What to do about one cluster, and the write that does it. */
export interface RegistrationStep extends Registration {
  write?: () => Promise<void>;
}

const OWN_LABELS = { [SECRET_TYPE_LABEL]: 'cluster', 'app.kubernetes.io/managed-by': 'tagwire' };

const nameOf = ({ data, metadata }: Secret): string => data.name?.trim() || metadata.name;
const sourceOf = (secret: Secret): string | undefined =>
  hasPointer(secret) ? undefined : ownershipOf(secret)?.source;
const waiting = (cluster: string, source: string): RegistrationStep => ({
  cluster,
  outcome: 'waiting',
  message: `Waiting for a kubeconfig in the secret ${source}.`,
});

/** The prefix keeps a discovered name from taking that of one of Argo CD's own secrets. */
function secretNameOf(cluster: string): string {
  if (/^[a-z0-9]+([.-][a-z0-9]+)*$/.test(cluster) && cluster.length <= 240) return `cluster-${cluster}`;
  return `cluster-${fingerprint(cluster).slice(0, 12)}`;
}

/** Decides, from one reading of the cluster secrets and of discovery, what would bring the two in step. */
class Planner {
  readonly #home: Home;
  /** By kubeconfig secret: the cluster secrets that point at it, and those that we created for it. */
  readonly #pointing: Map<string | undefined, Secret[]>;
  readonly #created: Map<string | undefined, Secret[]>;
  /** What Argo CD has now. It wins over anything discovered. */
  readonly #standing: ClusterClaim[];

  constructor(home: Home, secrets: Secret[]) {
    this.#home = home;
    this.#pointing = groupBy(secrets.filter(hasPointer), pointedAt);
    this.#created = groupBy(secrets, sourceOf);
    this.#standing = standingClaims(secrets);
  }

  async fill(secret: Secret, isManaged: boolean): Promise<RegistrationStep> {
    if (arnOfSecret(secret))
      return {
        cluster: nameOf(secret),
        outcome: 'unchanged',
        message: 'Its server is an ARN, which needs no login.',
      };
    const connection = await followPointer(this.#home.client, secret);
    if (!connection) return waiting(nameOf(secret), keyOf(pointerOf(secret)));
    // A server that a person wrote stays, and so must the login that goes with it.
    const takesArn =
      isManaged && (!secret.data.server?.trim() || !!ownershipOf(secret)?.wrote['data:server']);
    return this.#update(secret, { connection: takesArn ? await byArn(this.#home, connection) : connection });
  }

  register(found: DiscoveredCluster, all: readonly DiscoveredCluster[]): RegistrationStep {
    const { name, source, connection, fault } = found;
    const [filled] = this.#pointing.get(source) ?? [];
    const [existing] = this.#created.get(source) ?? [];
    if (filled && !existing)
      return { cluster: name, outcome: 'unchanged', message: `It is registered by ${holderOf(filled)}.` };
    if (fault) throw fault;
    if (!connection) return waiting(name, source);
    if (existing) return this.#update(existing, { ...found, connection });

    const newcomers = all.filter((other) => other.connection && !this.#created.has(other.source));
    assertNoClash(claimOf(found), [...this.#standing, ...newcomers.map(claimOf)]);
    const { namespace, client } = this.#home;
    const metadata = { namespace, name: secretNameOf(name), labels: OWN_LABELS };
    const { update } = updateFor({ metadata, data: {} }, { ...found, connection });
    const labels = { ...update?.metadata.labels, ...OWN_LABELS };
    const secret = {
      apiVersion: 'v1',
      kind: 'Secret',
      data: update?.data,
      metadata: { ...metadata, ...update?.metadata, labels },
    };
    return {
      cluster: name,
      outcome: 'created',
      message: `The cluster secret ${keyOf(metadata)} follows ${source}.`,
      write: () => client.write('POST', SECRETS, { namespace }, secret),
    };
  }

  /** For a secret that we created, and whose source discovery did not find. */
  retire(
    secret: Secret,
    source: string,
    rules: readonly DiscoveryConfig[],
    { gaps }: Discovery,
  ): RegistrationStep {
    const cluster = nameOf(secret);
    const isCovered = anyOf(
      rules.flatMap(({ namespaces }) => namespaces),
      namespaceMatcher,
    )(idOf(source).namespace);
    if (!isCovered || gaps.length > 0) {
      const why = isCovered ? 'discovery is incomplete' : `no entry of clusters.discover covers ${source}`;
      return { cluster, outcome: 'unchanged', message: `It is kept, since ${why}.` };
    }
    const { uid, resourceVersion } = secret.metadata;
    return {
      cluster,
      outcome: 'removed',
      message: `Its kubeconfig secret ${source} is gone.`,
      write: () =>
        this.#home.client.write('DELETE', SECRETS, secret.metadata, {
          preconditions: { uid, resourceVersion },
        }),
    };
  }

  #update(secret: Secret, desired: DesiredSecret): RegistrationStep {
    const { server, update } = updateFor(secret, desired);
    const cluster = nameOf(secret);
    if (!update) return { cluster, outcome: 'unchanged', message: 'Its cluster secret is up to date.' };
    if ('server' in update.data || 'name' in update.data) {
      const claim = { holder: holderOf(secret), name: desired.name, server };
      assertNoClash(claim, this.#standing);
      this.#standing.push(claim);
    }
    const { resourceVersion } = secret.metadata;
    const patch = { ...update, metadata: { ...update.metadata, resourceVersion } };
    return {
      cluster,
      outcome: 'updated',
      message: `The cluster secret ${keyOf(secret.metadata)} has the current kubeconfig.`,
      write: () => this.#home.client.write('PATCH', SECRETS, secret.metadata, patch),
    };
  }
}

function pointedAt(secret: Secret): string | undefined {
  try {
    return keyOf(pointerOf(secret));
  } catch {
    return undefined;
  }
}

export async function attempt(
  cluster: string,
  plan: () => RegistrationStep | Promise<RegistrationStep>,
): Promise<RegistrationStep> {
  try {
    return await plan();
  } catch (error) {
    return { cluster, outcome: 'failed', message: asFault(error).message };
  }
}

/** Fails only if the cluster secrets cannot be listed, or the EKS API is down. One cluster's trouble is that cluster's step. */
export async function planRegistration(
  home: Home,
  rules: readonly DiscoveryConfig[],
): Promise<RegistrationStep[]> {
  const [secrets, discovery] = await Promise.all([home.clusterSecrets(), home.discovery()]);
  const planner = new Planner(home, secrets);
  // Before its first cluster is registered, only the EKS API can tell.
  const hasWork = discovery.clusters.length > 0 || secrets.some(hasPointer);
  const isManaged = hasWork && ((await home.isManaged()) || (await home.eks.hasCapability()));
  const clusters = isManaged ? await clustersByArn(home, discovery.clusters) : discovery.clusters;
  const fills = await Promise.all(
    secrets
      .filter(hasPointer)
      .map((secret) => attempt(nameOf(secret), () => planner.fill(secret, isManaged))),
  );
  const registrations = await Promise.all(
    clusters.map((found) => attempt(found.name, () => planner.register(found, clusters))),
  );
  const retirements = secrets.flatMap((secret) => {
    const source = sourceOf(secret);
    return source && !discovery.sources.has(source) ? [planner.retire(secret, source, rules, discovery)] : [];
  });
  const gaps = discovery.gaps.map(({ where, fault }): RegistrationStep => ({
    cluster: `(namespace ${where})`,
    outcome: 'failed',
    message: fault.message,
  }));
  return [...fills, ...registrations, ...retirements, ...gaps];
}
