import { eksArnOf, type EksArn } from '../../lib/adapters/cloud/hosts.ts';
import { withoutSlash } from '../../lib/adapters/clusters/connection.ts';
import type { Cluster } from '../../lib/adapters/clusters/destinations.ts';
import { probeClusters } from '../../lib/adapters/clusters/probe.ts';
import type { KubernetesAccess } from '../../lib/adapters/credentials/tenancy.ts';
import { keyOf, type ApplicationSummary } from '../../lib/core/model/application.ts';
import { Fault } from '../../lib/core/model/fault.ts';
import { failure, type Check } from './check.ts';

/** Argo CD's own access to a cluster with an ARN does not extend to tagwire. */
function eksRemedy({ name, region }: EksArn, { reason }: Fault): string | undefined {
  if (reason === 'cluster-unreachable')
    return 'AWS reaches a private endpoint for Argo CD alone. Give tagwire a route to it, as with aws.vpc.';
  if (reason !== 'cluster-refused') return undefined;
  return `Admit tagwire's role: aws eks create-access-entry --region ${region} --cluster-name ${name} --principal-arn ROLE --kubernetes-groups tagwire`;
}

function withoutArn(app: ApplicationSummary): Check {
  return {
    area: 'application',
    subject: keyOf(app),
    status: 'warning',
    message: "Its destination is no EKS ARN, so AWS's managed Argo CD cannot deploy it.",
    fix: 'Register the cluster by its ARN, and name that in spec.destination.',
  };
}

/** A cluster that no watched Application deploys to is only worth a warning. */
export async function checkClusters(
  { home, destinations }: KubernetesAccess,
  apps: readonly ApplicationSummary[],
): Promise<Check[]> {
  const used = new Set<Cluster>();
  const unknown: Check[] = [];
  const isManaged = await home.isManaged().catch(() => false);
  for (const app of apps) {
    await destinations.resolve(app.destination).then(
      (cluster) => {
        used.add(cluster);
        if (isManaged && !eksArnOf(withoutSlash(app.destination.server) || cluster.server))
          unknown.push(withoutArn(app));
      },
      (error: unknown) =>
        unknown.push(failure({ area: 'application', subject: keyOf(app) }, error, 'warning')),
    );
  }
  const probes = (await probeClusters(home, destinations)).map(
    ({ cluster, name, login, message, fault }): Check => {
      const topic = { area: 'cluster', subject: name } as const;
      if (!fault) return { ...topic, status: 'ok', message: `${message}, with ${login}.` };
      const check = failure(topic, fault, cluster && used.has(cluster) ? 'failed' : 'warning');
      const arn = cluster && eksArnOf(cluster.server);
      return { ...check, fix: (arn && eksRemedy(arn, fault)) ?? check.fix };
    },
  );
  return [...probes, ...unknown];
}
