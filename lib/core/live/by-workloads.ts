import { unique } from '../model/collections.ts';
import { SECOND } from '../model/duration.ts';
import type { Version } from '../model/image.ts';
import {
  containersOf,
  describeWorkload,
  idOfWorkload,
  isSameWorkload,
  type Pod,
  type WorkloadId,
  type Workloads,
} from '../model/workload.ts';
import {
  describeVersions,
  failedBy,
  judgeProgress,
  notApplied,
  pending,
  progressing,
  SETTLE_MS,
  undetermined,
  type ComparedFacts,
  type Judgement,
  type RolloutFacts,
} from './judgement.ts';
import { runsVersion } from './versions.ts';
import { templateContainers, WORKLOAD_RULES } from './workloads/index.ts';
import { createdAt } from './workloads/pods.ts';
import { judgeWorkload, type WorkloadVerdict } from './workloads/verdict.ts';

/** Judges a version by the workloads that have it. Another resource's trouble is only a note. */

const WORKLOADS_LISTED = 10;
const MAX_DIGESTS = 4;
// A self-heal or a sync with Replace makes a deleted workload again within this time.
const MISSING_FOR_MS = 30 * SECOND;

type Facts = ComparedFacts & Required<Pick<RolloutFacts, 'workloads'>>;

const sentenceOn = ({ summary }: WorkloadVerdict): string =>
  `${describeWorkload(summary)} ${summary.problem}`;

/** The versions that the templates have. Empty for a chart. */
export function templateVersions(all: Workloads, versionsIn: RolloutFacts['versionsIn']): Version[] {
  const images = all.workloads.flatMap((workload) =>
    templateContainers(workload, all).map(({ image }) => image ?? ''),
  );
  return versionsIn?.(unique(images)) ?? [];
}

/** Whether the templates have the version. No template shows a chart's, so that rests on Argo CD's syncs. */
export function isApplied({ entry, status, workloads, versionsIn }: RolloutFacts): boolean {
  if (!workloads) return false;
  return runsVersion(versionsIn ? templateVersions(workloads, versionsIn) : status.running, entry.version);
}

export function ranBefore({ entry, workloads, versionsIn }: RolloutFacts, time: number): boolean {
  const imagesOf = ({ spec }: Pod): string[] => containersOf(spec).map(({ image }) => image ?? '');
  return !!workloads?.pods.some(
    (pod) => createdAt(pod) < time && runsVersion(versionsIn?.(imagesOf(pod)) ?? [], entry.version),
  );
}

function verdictsOf({
  entry,
  workloads: all,
  versionsIn,
  comparison,
  sync,
  deadlineMs,
}: Facts): WorkloadVerdict[] {
  const appliedAt = Math.max(
    entry.appliedAt ?? 0,
    entry.at,
    entry.firstHealthyAt === undefined ? (sync?.finishedAt ?? 0) : 0,
  );
  const facts = { entry, all, appliedAt, deadlineMs, now: Math.max(all.readAt, comparison.reconciledAt) };
  return all.workloads.flatMap((workload) => {
    const containers =
      versionsIn &&
      templateContainers(workload, all).filter(({ image = '' }) =>
        runsVersion(versionsIn([image]), entry.version),
      );
    return containers?.length === 0 ? [] : judgeWorkload(workload, { ...facts, containers });
  });
}

function noteOnOthers(
  { status: { health }, workloads: all, entry }: Facts,
  own: readonly WorkloadVerdict[],
): string {
  if (
    health === undefined ||
    health === 'Healthy' ||
    health === 'Suspended' ||
    own.some(({ summary }) => summary.ready < summary.desired)
  )
    return '';
  const unwell = all.workloads.find((workload) =>
    ['failed', 'rolling'].includes(WORKLOAD_RULES[workload.kind].state(workload, all, entry.at).stage.is),
  );
  if (health === 'Progressing' && !unwell) return '';
  return `. The Application is ${health} because of ${unwell ? describeWorkload(idOfWorkload(unwell)) : 'another resource'}, which does not count against this version`;
}

function judgeMissing({ entry, comparison, now }: Facts, missing: WorkloadId): Judgement {
  const [detail, since] = [
    `${describeWorkload(missing)} is missing. Sync the Application to make it again`,
    entry.unwellSince ?? (entry.healthySince ? now : entry.at),
  ];
  const workloads = [{ ...missing, ready: 0, desired: 1, restarts: 0, problem: 'is missing' }];
  const isLasting = now - since >= MISSING_FOR_MS && comparison.operation?.phase !== 'running';
  return {
    ...(isLasting ? failedBy('missing', since, detail) : progressing(detail)),
    isOpen: !isLasting,
    workloads,
  };
}

function judgeHealthy(
  facts: Facts,
  healthy: readonly Extract<WorkloadVerdict, { is: 'healthy' }>[],
  all: readonly WorkloadVerdict[],
): Judgement {
  const { entry, sync, now } = facts;
  const isFirst = entry.firstHealthyAt === undefined;
  const digests = unique(healthy.flatMap((verdict) => verdict.digests)).sort();
  // Pods that are made anew pull whatever the tag points to by then.
  const isOtherImage =
    digests.length > 0 && entry.ranDigests?.some((digest) => digests.includes(digest)) === false;
  const since =
    Math.max(
      ...healthy.flatMap((verdict) => [verdict.since, isOtherImage ? (verdict.startedAt ?? 0) : 0]),
      // Another chart or revision may leave the pods as they are.
      entry.write || (!facts.versionsIn && entry.replaces) ? entry.at : 0,
      isFirst && entry.write ? (sync?.finishedAt ?? 0) : 0,
    ) || entry.at;
  if (since !== entry.healthySince && now - since < SETTLE_MS)
    return { ...progressing('Its pods have only just turned ready'), isSettling: isFirst, isOpen: true };
  const aside = all.find((verdict) => verdict.is === 'failed');
  const detail = `${healthy.every(({ isTask }) => isTask) ? 'It has run successfully' : 'Its pods are ready'}${aside ? `. But ${sentenceOn(aside)}` : noteOnOthers(facts, all)}`;
  return {
    state: 'healthy',
    detail,
    since,
    ranDigests: digests.length > 0 ? digests.slice(0, MAX_DIGESTS) : undefined,
  };
}

function combine(facts: Facts, verdicts: readonly WorkloadVerdict[], startedAt: number): Judgement {
  const { entry, comparison, sync, versionsIn, now } = facts;
  // Beside pods that run all the time, nobody waits for a CronJob's next night.
  const hasService = verdicts.some(({ isTask, is }) => !isTask && is !== 'idle');
  const counting = verdicts.filter(({ summary }) => !hasService || summary.kind !== 'CronJob');
  const first = (...states: WorkloadVerdict['is'][]): WorkloadVerdict | undefined =>
    counting.find(({ is }) => states.includes(is));

  const failed = first('failed');
  // A chart's workloads also run whatever was synced after it, such as another image.
  const isOvertaken =
    !versionsIn && (comparison.operation?.startedAt ?? 0) > (entry.firstHealthyAt ?? Infinity);
  if (failed?.is === 'failed')
    return isOvertaken
      ? progressing(sentenceOn(failed))
      : failedBy(failed.isPastDeadline ? 'deadline' : 'degraded', failed.at, sentenceOn(failed));

  const unready = first('rolling') ?? first('unsteady');
  const since = entry.unwellSince ?? (entry.firstHealthyAt === undefined ? startedAt : now);
  // While a sync goes on, a pod that is fine may only wait for the next wave.
  if (unready)
    return {
      ...judgeProgress(facts, since, sentenceOn(unready), unready.is === 'rolling' && !isOvertaken),
      isOpen: true,
    };
  const waiting = first('waiting');
  if (waiting) return { ...(waiting.isTask ? undetermined : progressing)(sentenceOn(waiting)), isOpen: true };
  if (sync?.phase === 'running' && entry.firstHealthyAt === undefined)
    return {
      ...judgeProgress(facts, since, 'its pods are ready, and Argo CD is still syncing', false),
      isOpen: true,
    };

  const healthy = counting.filter((verdict) => verdict.is === 'healthy');
  const idle = first('idle');
  return idle && healthy.length === 0
    ? undetermined(`${sentenceOn(idle)}, so nothing shows that the version works`)
    : judgeHealthy(facts, healthy, verdicts);
}

function judgeUnapplied(facts: Facts, inTemplates: readonly Version[]): Judgement {
  const { entry, comparison, sync, workloads: all, versionsIn, now } = facts;
  if (sync?.phase === 'running')
    return {
      ...judgeProgress(facts, sync.startedAt, 'Argo CD is syncing, and has not applied it yet', false),
      isOpen: true,
    };
  const other = all.workloads.find(
    (workload) => templateVersions({ ...all, workloads: [workload] }, versionsIn).length > 0,
  );
  // A sync that began just after the write may still be that of the version before.
  const hasSynced =
    (sync?.phase === 'succeeded' && !sync.isPartial && sync.isLatest) ||
    (comparison.isSynced && comparison.operation?.phase !== 'running');
  if (!hasSynced || !other) return notApplied(facts, 'The Application is OutOfSync, and waits for a sync');

  const has = `${describeWorkload(idOfWorkload(other))} has ${describeVersions(inTemplates)}`;
  if (entry.firstHealthyAt !== undefined) return pending(`It ran, but now ${has}`);
  const syncedAt = Math.max(sync?.finishedAt ?? 0, entry.at);
  if (now - syncedAt < SETTLE_MS && entry.failure?.cause !== 'no-effect')
    return { ...pending(`Synced, but ${has}`), isOpen: true };
  return {
    ...failedBy('no-effect', syncedAt, `Argo CD has synced it, and still ${has}`),
    appliedAt: syncedAt,
  };
}

/** Undefined if no workload has the artifact, as when an operator makes its pods. `known` had the version at the last reading. */
export function judgeByWorkloads(facts: Facts, known: readonly WorkloadId[]): Judgement | undefined {
  const { entry, status, workloads: all, versionsIn, sync, now } = facts;
  const inTemplates = templateVersions(all, versionsIn);
  const hasAny = versionsIn ? inTemplates.length > 0 : all.workloads.length > 0;
  // A finished Job may be deleted by its own time to live.
  const mayHaveHadIt = (id: WorkloadId): boolean =>
    known.some((one) => isSameWorkload(one, id)) || (!hasAny && status.running.length === 0);
  const missing = all.missing.find((id) => id.kind !== 'Job' && mayHaveHadIt(id));
  if (missing && (entry.firstHealthyAt !== undefined || known.length > 0))
    return judgeMissing(facts, missing);
  if (!hasAny) return undefined;
  if (!isApplied(facts)) return { ...judgeUnapplied(facts, inTemplates), workloads: [] };

  const verdicts = verdictsOf(facts);
  const podsBeganAt = Math.min(...verdicts.map(({ startedAt }) => startedAt ?? Infinity));
  const startedAt = Math.max(
    entry.at,
    versionsIn && podsBeganAt < Infinity ? podsBeganAt : (sync?.finishedAt ?? entry.appliedAt ?? now),
  );
  const crashes = verdicts.flatMap(({ crashingSince }) => crashingSince ?? []);
  const summaries = verdicts
    .map(({ summary }) => summary)
    .sort((a, b) => Number(!a.problem) - Number(!b.problem));
  return {
    ...combine(facts, verdicts, startedAt),
    appliedAt: Math.min(startedAt, now),
    crashingSince: crashes.length > 0 ? Math.min(...crashes) : undefined,
    workloads: summaries.slice(0, WORKLOADS_LISTED),
  };
}
