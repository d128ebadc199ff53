import { APP_PROJECTS } from '../../lib/adapters/argocd/resources.ts';
import { eksRegionOf } from '../../lib/adapters/cloud/hosts.ts';
import { unless, type KubeClient } from '../../lib/adapters/clusters/client.ts';
import { knownLoginOf } from '../../lib/adapters/clusters/exec-helpers.ts';
import { defaultKubeconfigs, loadOwnKubeconfig } from '../../lib/adapters/clusters/own-kubeconfig.ts';
import { anyObject } from '../../lib/adapters/clusters/resources.ts';
import type { InstanceConfig } from '../../lib/config/instances.ts';
import type { Platform } from '../../lib/core/model/ports/platform.ts';
import type { Hosting } from './next-steps.ts';

export type ClusterSettings = Pick<InstanceConfig, 'eks' | 'kubeconfig' | 'context'>;

interface Exec {
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
}

/** How the configuration should reach the cluster of a kubeconfig context. */
export async function wayInOf(
  hosting: Hosting,
  context: string | undefined,
  env: Platform['env'],
): Promise<{ wayIn: ClusterSettings; notes: string[] }> {
  const config = await loadOwnKubeconfig(undefined, context, env);
  if (hosting === 'cluster') {
    // With no way in, a pod uses its ServiceAccount, and a command the current context.
    const note = `The file names no cluster. Run "kubectl config use-context ${context}" before the next commands.`;
    return { wayIn: {}, notes: context ? [note] : [] };
  }
  const exec = config.getCurrentUser()?.exec as Exec | undefined;
  const variables = Object.fromEntries((exec?.env ?? []).map(({ name, value }) => [name, value]));
  const login = exec && knownLoginOf({ command: exec.command, args: exec.args ?? [], env: variables });
  if (login?.kind === 'eks') {
    const region = login.cluster.region ?? eksRegionOf(config.getCurrentCluster()?.server ?? '');
    const notes = [
      'After the deploy, give the role that it prints an EKS access entry with the group "tagwire", and apply rbac/argocd-cluster.yaml and rbac/workloads.yaml.',
    ];
    if (variables.AWS_PROFILE)
      notes.push(
        `Your kubeconfig uses an AWS profile. Export AWS_PROFILE=${variables.AWS_PROFILE} before you run tagwire.`,
      );
    if (login.cluster.roleArn)
      notes.push(
        `eks.roleArn is the role in your kubeconfig. Remove it before the deploy, unless the stack's role may assume it.`,
      );
    return { wayIn: { eks: { ...login.cluster, region } }, notes };
  }

  const [file, ...others] = defaultKubeconfigs(env);
  const kubeconfig = env.KUBECONFIG && file && others.length === 0 ? `file:${file}` : undefined;
  const note =
    'Lambda cannot read your kubeconfig. Before the deploy, store one for the stack (docs/guides/aws.md, "A kubeconfig for the stack"), set "kubeconfig: secretsmanager:ID", and remove "context".';
  return { wayIn: { kubeconfig, context: file && config.currentContext }, notes: [note] };
}

/** Argo CD makes the project `default` in its own namespace. */
export async function findArgoCdNamespace(client: KubeClient): Promise<string | undefined> {
  const query = { fieldSelector: 'metadata.name=default' };
  const projects = await unless([403, 404], client.list({ ...APP_PROJECTS, schema: anyObject }, query));
  const namespaces = (projects ?? []).map(({ metadata }) => metadata.namespace);
  return namespaces.includes('argocd') ? 'argocd' : namespaces[0];
}
