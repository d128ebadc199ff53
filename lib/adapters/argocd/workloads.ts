import { failedSyncsIn, type SyncEvent } from '../../core/live/sync-events.ts';
import { managedWorkloads, templateContainers } from '../../core/live/workloads/index.ts';
import { endOfJob } from '../../core/live/workloads/job.ts';
import {
  keyOf,
  type Application,
  type ApplicationId,
  type ApplicationSummary,
} from '../../core/model/application.ts';
import { unique } from '../../core/model/collections.ts';
import { SECOND } from '../../core/model/duration.ts';
import { asFault, Fault } from '../../core/model/fault.ts';
import type { Instance, WorkloadReader } from '../../core/model/ports/access.ts';
import type { ArgoCd } from '../../core/model/ports/argocd.ts';
import type { Platform } from '../../core/model/ports/platform.ts';
import { excerpt } from '../../core/model/words.ts';
import type { Pod, Workload, WorkloadId, Workloads } from '../../core/model/workload.ts';

/** Reads an Application's workloads, whichever way leads to them. */

// A cluster that does not answer is not asked again for this long, so that it delays no batch but the first.
const UNREACHABLE_FOR_MS = 30 * SECOND;

/** The objects of one Application's destination. For one batch. */
export interface WorkloadSource {
  workload(id: WorkloadId): Promise<Workload | undefined>;
  jobsOf(cronJob: Workload): Promise<Workload[]>;
  /** It may give other pods of the namespace too. */
  podsOf(workload: Workload): Promise<Pod[]>;
}

export interface WorkloadBackend {
  /** Fails with `not-permitted` if the Application may not deploy to one of these namespaces. */
  open(app: ApplicationSummary, namespaces: readonly string[]): Promise<WorkloadSource>;
  syncEvents(app: ApplicationSummary): Promise<SyncEvent[]>;
}

/** By destination: why it could not be reached, and until when that stands. It lasts as long as the process. */
export type Outages = Map<string, { fault: Fault; until: number }>;

async function readFrom(
  source: WorkloadSource,
  ids: readonly WorkloadId[],
  isWanted: (images: string[]) => boolean,
): Promise<Workloads> {
  const found = await Promise.all(ids.map((id) => source.workload(id)));
  const own = found.filter((workload) => workload !== undefined);
  const all: Workloads = {
    workloads: own,
    missing: ids.filter((_, index) => !found[index]),
    jobs: [],
    pods: [],
  };
  const wanted = own.filter((workload) =>
    isWanted(templateContainers(workload, all).map(({ image }) => image ?? '')),
  );
  const jobs = (
    await Promise.all(
      wanted.filter(({ kind }) => kind === 'CronJob').map((cronJob) => source.jobsOf(cronJob)),
    )
  ).flat();
  const owners = [
    ...wanted.filter(({ kind }) => kind !== 'CronJob'),
    ...jobs.filter((job) => !endOfJob(job) || job === jobs.at(-1)),
  ];
  const pods = await Promise.all(owners.map((owner) => source.podsOf(owner)));
  const distinct = new Map(
    unique(pods)
      .flat()
      .map((pod) => [keyOf(pod.metadata), pod]),
  );
  return { ...all, jobs, pods: [...distinct.values()] };
}

/** Gives the instance back too, now noting the resources of each Application that it reads, so that none is read twice. */
export function withWorkloadReader(
  argocd: ArgoCd,
  backend: WorkloadBackend,
  outages: Outages,
  { clock, redactor }: Pick<Platform, 'clock' | 'redactor'>,
): Required<Pick<Instance, 'argocd' | 'workloads'>> {
  const managed = new Map<string, WorkloadId[]>();
  async function getApplication(id: ApplicationId): Promise<Application | undefined> {
    const application = await argocd.getApplication(id);
    managed.set(keyOf(id), managedWorkloads(application?.status?.resources));
    return application;
  }
  const redacted = (workload: Workload): Workload =>
    workload.status?.message
      ? { ...workload, status: { ...workload.status, message: redactor.redact(workload.status.message) } }
      : workload;

  const workloads: WorkloadReader = {
    async read(app, isWanted) {
      const destination = app.destination.server ?? app.destination.name ?? '';
      const [known, readAt] = [outages.get(destination), clock.now()];
      try {
        if (known && readAt < known.until) throw known.fault;
        if (!managed.has(keyOf(app))) await getApplication(app);
        const ids = managed.get(keyOf(app)) ?? [];
        if (ids.length === 0) return { workloads: [], missing: [], jobs: [], pods: [], readAt };
        const all = await readFrom(
          await backend.open(app, unique(ids.map(({ namespace }) => namespace))),
          ids,
          isWanted,
        );
        return { ...all, workloads: all.workloads.map(redacted), readAt };
      } catch (error) {
        const fault = asFault(error);
        if (fault.reason === 'out-of-time') throw fault;
        if (fault.reason === 'cluster-unreachable' && fault !== known?.fault)
          outages.set(destination, { fault, until: clock.now() + UNREACHABLE_FOR_MS });
        return { unreadable: excerpt(redactor.redact(fault.message)), isPassing: fault.retryable };
      }
    },
    async failedSyncs(app) {
      const events = await backend.syncEvents(app).catch(() => []);
      return failedSyncsIn(
        events.map((event) => ({ ...event, message: redactor.redact(event.message ?? '') })),
      );
    },
  };
  return { argocd: { ...argocd, getApplication }, workloads };
}
