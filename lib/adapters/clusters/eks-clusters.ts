import type { CloudConfig } from '../../config/cloud.ts';
import type { InstanceConfig } from '../../config/instances.ts';
import { unique } from '../../core/model/collections.ts';
import { MINUTE } from '../../core/model/duration.ts';
import { asFault, Fault } from '../../core/model/fault.ts';
import type { Platform } from '../../core/model/ports/platform.ts';
import type { Clouds } from '../cloud/clouds.ts';
import { eksRegionOf, type EksArn } from '../cloud/hosts.ts';
import { sameServer, type Connection } from './connection.ts';

/** AWS's managed Argo CD knows a cluster by its ARN alone. This finds the way there, and the ARN of a kubeconfig's cluster. */

export interface EksClusters {
  /** Of the cluster that holds Argo CD, if the instance reaches it by `eks`. */
  homeArn(): Promise<string | undefined>;
  /** Whether the EKS API says that AWS runs the instance. False where it cannot be asked. */
  hasCapability(): Promise<boolean>;
  /** `roleArn` is tried first. */
  connectionTo(arn: EksArn, roleArn?: string): Promise<Connection>;
  arnOf(connection: Connection): Promise<string>;
}

const accountOf = (arn: string): string | undefined => arn.split(':')[4];

/** Goes on to the next role after a refusal or a wrong account. If none serves, gives what each was told. */
async function firstThatServes<T>(
  roles: readonly (string | undefined)[],
  attempt: (roleArn: string | undefined) => Promise<T | undefined>,
): Promise<{ found?: T; refusals: string[] }> {
  const refusals: string[] = [];
  for (const roleArn of unique(roles)) {
    try {
      const found = await attempt(roleArn);
      if (found) return { found, refusals };
    } catch (error) {
      const fault = asFault(error);
      if (fault.retryable) throw fault;
      refusals.push(fault.message);
    }
  }
  return { refusals };
}

export function openEksClusters(
  { eks, namespace }: InstanceConfig,
  cloud: CloudConfig,
  clouds: Clouds,
  { env, tokens, clock }: Platform,
): EksClusters {
  // A pattern lets the stack assume roles, but names none to try.
  const listed = [eks?.roleArn ?? [], cloud.aws?.clusterRoles ?? []]
    .flat()
    .filter((role) => !/[*?]/.test(role));
  const ownAccount = accountOf(env.TAGWIRE_CLUSTER_ROLE_ARN ?? '');

  async function connect({ text, name, region, account }: EksArn, first?: string): Promise<Connection> {
    const api = await clouds.eks();
    const inAccount = (role: string): boolean => accountOf(role) === account;
    const own = !ownAccount || ownAccount === account ? [undefined] : [];
    const roles = [...[first ?? []].flat().filter(inAccount), ...own, ...listed.filter(inAccount)];
    const { found, refusals } = await firstThatServes(
      roles,
      async (roleArn): Promise<Connection | undefined> => {
        const cluster = { name, region, roleArn };
        const { arn = text, server, ca } = await api.describe(cluster);
        // Another account may have a cluster of the same name.
        if (arn !== text) return undefined;
        return { server, tls: { ca: ca || undefined }, login: { kind: 'eks', cluster } };
      },
    );
    if (found) return found;
    const advice = `If it is in another account than tagwire, list a role of the account ${account} under cloud.aws.clusterRoles.`;
    throw new Fault('cloud-refused', [`tagwire cannot look up ${text}.`, ...refusals, advice].join(' '));
  }

  async function findArn({ server, login }: Connection): Promise<string> {
    const named = login?.kind === 'eks' ? login.cluster : undefined;
    const region = named?.region ?? eksRegionOf(server);
    const rule = "AWS's managed Argo CD deploys only to EKS clusters";
    if (!named && !region)
      throw new Fault(
        'cluster-unknown',
        `${rule}, and ${server} is not one. Leave it out of clusters.discover.`,
      );
    const api = await clouds.eks();
    const { found, refusals } = await firstThatServes(
      [named?.roleArn, undefined, ...listed],
      async (roleArn) => {
        const viewer = { region, roleArn };
        const described = named
          ? [await api.describe({ ...viewer, name: named.name })]
          : await api.describeAll(viewer);
        return described.find((one) => sameServer(one.server, server))?.arn;
      },
    );
    if (found) return found;
    const advice = 'If it is in another account, list a role of that account under cloud.aws.clusterRoles.';
    throw new Fault(
      'cluster-unknown',
      [`${rule}, and tagwire finds none at ${server}.`, ...refusals, advice].join(' '),
    );
  }

  /** Otherwise each batch would be refused again by the roles that do not serve. */
  const kept = <T>(key: string, find: () => Promise<T>): Promise<T> =>
    tokens.get(`eks-cluster:${key} ${listed.join()}`, async () => ({
      value: await find(),
      expiresAt: clock.now() + 10 * MINUTE,
    }));

  return {
    homeArn: async () => eks && (await (await clouds.eks()).describe(eks)).arn,
    async hasCapability() {
      try {
        return !!eks && (await (await clouds.eks()).managedArgoCdNamespace(eks)) === namespace;
      } catch (error) {
        if (asFault(error).retryable) throw error;
        return false;
      }
    },
    connectionTo: (arn, roleArn) => kept(`${arn.text} ${roleArn}`, () => connect(arn, roleArn)),
    arnOf: (connection) => kept(connection.server, () => findArn(connection)),
  };
}
