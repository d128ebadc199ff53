import type { Workload } from '../../model/workload.ts';
import { toleratedOf } from './pods.ts';
import {
  isObserved,
  ON_DELETE,
  ownTemplate,
  podsOfNewestTemplate,
  podsOwnedBy,
  type Stage,
  type WorkloadRule,
} from './rule.ts';

function stageOf(workload: Workload): Stage {
  const {
    desiredNumberScheduled: desired = 0,
    updatedNumberScheduled: updated = 0,
    numberReady = 0,
  } = workload.status ?? {};
  if (!isObserved(workload)) return { is: 'rolling' };
  if (desired === 0) return { is: 'idle', why: 'fits no node' };
  // A large cluster nearly always has a node that is coming or going.
  if (Math.min(updated, numberReady) >= desired - toleratedOf(desired)) return { is: 'done' };
  return updated < desired && workload.spec?.updateStrategy?.type === 'OnDelete'
    ? ON_DELETE
    : { is: 'rolling' };
}

export const daemonSetRule: WorkloadRule = {
  api: 'apps/v1',
  plural: 'daemonsets',
  template: ownTemplate,
  state(workload, all) {
    const {
      desiredNumberScheduled: desired = 0,
      updatedNumberScheduled: updated = 0,
      numberReady: ready = 0,
    } = workload.status ?? {};
    const pods = podsOwnedBy(workload, all);
    const current = podsOfNewestTemplate(workload, pods, 'controller-revision-hash', updated, desired);
    return { stage: stageOf(workload), desired, ready, pods, current };
  },
};
