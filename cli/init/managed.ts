import type { EksCluster } from '../../lib/adapters/cloud/eks.ts';
import { eksArnOf } from '../../lib/adapters/cloud/hosts.ts';
import type { KubernetesAccess } from '../../lib/adapters/credentials/tenancy.ts';
import { unique } from '../../lib/core/model/collections.ts';
import type { Hosting } from './next-steps.ts';

/** What is left to do where AWS runs Argo CD. Its role has the access entries and the logins, and tagwire cannot borrow it. */
export async function notesOnManaged(
  { home, destinations }: KubernetesAccess,
  hosting: Hosting,
  own: EksCluster | undefined,
): Promise<string[]> {
  if (!(await home.isManaged())) return [];
  const arns = unique((await destinations.registered()).map(({ server }) => server)).flatMap(
    (server) => eksArnOf(server) ?? [],
  );
  const hub = arns.find(({ name, region }) => name === own?.name && region === own.region);
  const others = arns.filter((arn) => arn !== hub);
  const accounts = unique(arns.map(({ account }) => account));
  const foreign = accounts.filter((account) => account !== hub?.account);
  const role =
    hosting === 'aws' ? 'the role that the deploy prints' : "the IAM role of tagwire's ServiceAccount";
  return [
    hosting === 'cluster' &&
      'AWS runs this Argo CD, whose clusters are ARNs. Give the ServiceAccount an IAM role with eks:DescribeCluster.',
    others.length > 0 &&
      `In each of these clusters, give ${role} an access entry with the group "tagwire", and apply rbac/workloads.yaml: ${others.map(({ text }) => text).join(', ')}.`,
    accounts.length > 1 &&
      `Clusters in another account than tagwire's need a role of that account under cloud.aws.clusterRoles (docs/guides/aws.md, "AWS's managed Argo CD"): ${foreign.join(', ')}.`,
    'A repository that Argo CD reads through CodeConnections or CodeCommit needs a login under git.credentials, and an SSH server its key under git.knownHosts.',
  ].filter((note) => note !== false);
}
