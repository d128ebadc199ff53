import { excerpt } from '../../model/words.ts';
import type { Workload, Workloads } from '../../model/workload.ts';
import { timeOf } from '../versions.ts';
import {
  isObserved,
  labelOf,
  ownTemplate,
  podsOfReplicaSets,
  SCALED_TO_ZERO,
  type Stage,
  type WorkloadRule,
} from './rule.ts';

const HASH = 'rollouts-pod-template-hash';

/** The Deployment that it takes its template from. */
const referencedBy = ({ metadata, spec }: Workload, { workloads }: Workloads): Workload | undefined =>
  workloads.find(
    (other) =>
      other.kind === 'Deployment' &&
      other.metadata.namespace === metadata.namespace &&
      other.metadata.name === spec?.workloadRef?.name,
  );

function stageOf({ spec, status = {} }: Workload): Stage {
  const said = status.message ? `: ${excerpt(status.message)}` : '';
  if (spec?.replicas === 0) return SCALED_TO_ZERO;
  if (status.abort) return { is: 'failed', why: `was aborted${said}`, at: timeOf(status.abortedAt) };
  if (status.phase === 'Degraded') return { is: 'failed', why: `is Degraded${said}` };
  if (status.phase === 'Paused') return { is: 'waiting', why: `is paused${said}` };
  return { is: status.phase === 'Healthy' ? 'done' : 'rolling' };
}

export const argoRolloutRule: WorkloadRule = {
  api: 'argoproj.io/v1alpha1',
  plural: 'rollouts',
  template: (workload, all) => ownTemplate(referencedBy(workload, all) ?? workload),
  state(workload, all) {
    const { currentPodHash, workloadObservedGeneration, readyReplicas: ready = 0 } = workload.status ?? {};
    const generation = referencedBy(workload, all)?.metadata.generation ?? 0;
    const isSeen = isObserved(workload) && Number(workloadObservedGeneration ?? 0) >= generation;
    const pods = podsOfReplicaSets(workload, all, HASH);
    const current = pods.filter((pod) => isSeen && labelOf(pod, HASH) === currentPodHash);
    return {
      stage: isSeen ? stageOf(workload) : { is: 'rolling' },
      desired: workload.spec?.replicas ?? 1,
      ready,
      pods,
      current,
    };
  },
};
