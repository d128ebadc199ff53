import type { ManagedResource } from '../../model/application.ts';
import {
  containersOf,
  WORKLOAD_KINDS,
  type Container,
  type Workload,
  type WorkloadId,
  type WorkloadKind,
  type Workloads,
} from '../../model/workload.ts';
import { argoRolloutRule } from './argo-rollout.ts';
import { cronJobRule } from './cron-job.ts';
import { daemonSetRule } from './daemon-set.ts';
import { deploymentRule } from './deployment.ts';
import { jobRule } from './job.ts';
import type { WorkloadRule } from './rule.ts';
import { statefulSetRule } from './stateful-set.ts';

export const WORKLOAD_RULES: Record<WorkloadKind, WorkloadRule> = {
  Deployment: deploymentRule,
  StatefulSet: statefulSetRule,
  DaemonSet: daemonSetRule,
  Job: jobRule,
  CronJob: cronJobRule,
  Rollout: argoRolloutRule,
};

/** Undefined for any other resource, such as the StatefulSet of another API group. */
export function workloadKindOf({ group, kind }: ManagedResource): WorkloadKind | undefined {
  return WORKLOAD_KINDS.find(
    (known) => known === kind && (!group || WORKLOAD_RULES[known].api.startsWith(`${group}/`)),
  );
}

/** Those of an Application's resources by which a version is judged. */
export function managedWorkloads(resources: readonly ManagedResource[] = []): WorkloadId[] {
  return resources.flatMap((resource) => {
    const { namespace, name, hook, requiresPruning } = resource;
    const kind = workloadKindOf(resource);
    return kind && namespace && name && !hook && !requiresPruning ? [{ kind, namespace, name }] : [];
  });
}

export const templateContainers = (workload: Workload, all: Workloads): Container[] =>
  containersOf(WORKLOAD_RULES[workload.kind].template(workload, all));
