import { conditionOf, type Workload } from '../../model/workload.ts';
import { timeOf } from '../versions.ts';
import { ownTemplate, podsOwnedBy, type Stage, type WorkloadRule } from './rule.ts';

/** Undefined while it has not ended. */
export function endOfJob({ status }: Workload): Extract<Stage, { is: 'done' | 'failed' }> | undefined {
  const [complete, failed] = ['Complete', 'Failed'].map((type) => conditionOf(status?.conditions, type));
  if (complete?.status === 'True') return { is: 'done', at: timeOf(complete.lastTransitionTime) };
  if (failed?.status !== 'True') return undefined;
  return { is: 'failed', why: `has failed (${failed.reason})`, at: timeOf(failed.lastTransitionTime) };
}

export const jobRule: WorkloadRule = {
  api: 'batch/v1',
  plural: 'jobs',
  isTask: true,
  template: ownTemplate,
  state(workload, all) {
    const unfinished: Stage = workload.spec?.suspend
      ? { is: 'idle', why: 'is suspended' }
      : { is: 'rolling', why: 'is running' };
    const [stage, pods] = [endOfJob(workload) ?? unfinished, podsOwnedBy(workload, all)];
    return {
      stage,
      desired: Number(stage.is !== 'idle'),
      ready: Number(stage.is === 'done'),
      pods,
      current: pods,
    };
  },
};
