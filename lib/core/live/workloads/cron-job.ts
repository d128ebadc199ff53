import { containersOf, isOwnedBy, type PodSpec, type Workload } from '../../model/workload.ts';
import { timeOf } from '../versions.ts';
import { endOfJob } from './job.ts';
import { createdAt, hasVersionsOf } from './pods.ts';
import { ownTemplate, podsOwnedBy, type Stage, type WorkloadRule } from './rule.ts';

const templateOf = ({ spec }: Workload): PodSpec | undefined => spec?.jobTemplate?.spec?.template?.spec;

/** `runs` are its Jobs that have the images of its template, newest first. */
function stageOf({ spec, status }: Workload, runs: readonly Workload[], appliedAt: number): Stage {
  const ended = runs.find(endOfJob);
  const end = ended && endOfJob(ended);
  // Its Jobs may be deleted as soon as they end.
  const [scheduledAt = 0, succeededAt = 0] = [status?.lastScheduleTime, status?.lastSuccessfulTime].map(
    timeOf,
  );
  const hasSucceeded = scheduledAt >= appliedAt && succeededAt >= scheduledAt && succeededAt > (end?.at ?? 0);
  if (hasSucceeded) return { is: 'done', at: succeededAt };
  if (end?.is === 'failed')
    return { ...end, why: `has failed in its last run, the Job ${ended?.metadata.name}` };
  if (end) return end;
  if (runs.length > 0) return { is: 'rolling', why: 'is in its first run with this version' };
  return spec?.suspend
    ? { is: 'idle', why: 'is suspended' }
    : { is: 'waiting', why: 'takes the version at its next run' };
}

export const cronJobRule: WorkloadRule = {
  api: 'batch/v1',
  plural: 'cronjobs',
  isTask: true,
  template: templateOf,
  state(workload, all, appliedAt) {
    const { namespace, name } = workload.metadata;
    const jobs = all.jobs.filter((job) => isOwnedBy(job, 'CronJob', namespace, name));
    const runs = jobs
      .filter((job) => hasVersionsOf({ spec: ownTemplate(job) }, containersOf(templateOf(workload))))
      .sort((a, b) => createdAt(b) - createdAt(a));
    const stage = stageOf(workload, runs, appliedAt);
    const [pods = [], current = []] = [jobs, runs].map((some) =>
      some.flatMap((job) => podsOwnedBy(job, all)),
    );
    return { stage, desired: Number(stage.is !== 'idle'), ready: Number(stage.is === 'done'), pods, current };
  },
};
