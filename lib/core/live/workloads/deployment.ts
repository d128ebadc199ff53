import { conditionOf, type Workload } from '../../model/workload.ts';
import { timeOf } from '../versions.ts';
import {
  isObserved,
  ownTemplate,
  podsOfNewestTemplate,
  podsOfReplicaSets,
  SCALED_TO_ZERO,
  type Stage,
  type WorkloadRule,
} from './rule.ts';

const HASH = 'pod-template-hash';

function stageOf(workload: Workload): Stage {
  const { replicas: desired = 1, paused } = workload.spec ?? {};
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0, conditions } = workload.status ?? {};
  if (desired === 0) return SCALED_TO_ZERO;
  if (!isObserved(workload)) return { is: 'rolling' };
  if (updatedReplicas >= Math.max(desired, replicas) && availableReplicas >= desired) return { is: 'done' };
  if (paused) return { is: 'waiting', why: 'is paused' };
  const progress = conditionOf(conditions, 'Progressing');
  if (progress?.reason === 'ProgressDeadlineExceeded')
    return { is: 'failed', why: 'is past its progress deadline', at: timeOf(progress.lastTransitionTime) };
  const isRefused = conditionOf(conditions, 'ReplicaFailure')?.status === 'True';
  return {
    is: 'rolling',
    why: isRefused ? 'cannot create its pods. A quota or a policy may forbid them' : undefined,
  };
}

export const deploymentRule: WorkloadRule = {
  api: 'apps/v1',
  plural: 'deployments',
  template: ownTemplate,
  state(workload, all) {
    const { replicas = 0, updatedReplicas = 0, readyReplicas: ready = 0 } = workload.status ?? {};
    const pods = podsOfReplicaSets(workload, all, HASH);
    const current = podsOfNewestTemplate(workload, pods, HASH, updatedReplicas, replicas);
    return { stage: stageOf(workload), desired: workload.spec?.replicas ?? 1, ready, pods, current };
  },
};
