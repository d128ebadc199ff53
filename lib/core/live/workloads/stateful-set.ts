import type { Pod, Workload } from '../../model/workload.ts';
import { isLive, isReady } from './pods.ts';
import {
  isObserved,
  labelOf,
  ON_DELETE,
  ownTemplate,
  podsOwnedBy,
  SCALED_TO_ZERO,
  type Stage,
  type WorkloadRule,
} from './rule.ts';

function stageOf(workload: Workload, outdated: readonly Pod[]): Stage {
  const { replicas: desired = 1, updateStrategy } = workload.spec ?? {};
  const { updatedReplicas = 0, readyReplicas = 0 } = workload.status ?? {};
  if (desired === 0) return SCALED_TO_ZERO;
  if (!isObserved(workload)) return { is: 'rolling' };
  if (updatedReplicas >= desired) return { is: readyReplicas >= desired ? 'done' : 'rolling' };
  if (updateStrategy?.type === 'OnDelete' && outdated.length > 0) return ON_DELETE;
  const partition = updateStrategy?.rollingUpdate?.partition ?? 0;
  if (partition > 0 && updatedReplicas >= desired - partition)
    return { is: 'waiting', why: `keeps its earlier pods until its partition of ${partition} is lowered` };
  // Its controller replaces no pod while one is not ready, not even that one.
  const broken = outdated.find((pod) => isLive(pod) && !isReady(pod));
  if (!broken) return { is: 'rolling' };
  return {
    is: 'unsteady',
    why: `waits for its earlier pod ${broken.metadata.name}, which is not ready and must be deleted`,
  };
}

export const statefulSetRule: WorkloadRule = {
  api: 'apps/v1',
  plural: 'statefulsets',
  template: ownTemplate,
  state(workload, all) {
    const { updateRevision, readyReplicas: ready = 0 } = workload.status ?? {};
    const pods = podsOwnedBy(workload, all);
    const current = pods.filter(
      (pod) => isObserved(workload) && labelOf(pod, 'controller-revision-hash') === updateRevision,
    );
    const stage = stageOf(
      workload,
      pods.filter((pod) => !current.includes(pod)),
    );
    return { stage, desired: workload.spec?.replicas ?? 1, ready, pods, current };
  },
};
