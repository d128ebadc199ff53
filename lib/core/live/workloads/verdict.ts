import { MINUTE } from '../../model/duration.ts';
import type { VersionRecord } from '../../model/record.ts';
import { plural } from '../../model/words.ts';
import {
  containersOf,
  idOfWorkload,
  type Container,
  type Pod,
  type Workload,
  type Workloads,
  type WorkloadSummary,
} from '../../model/workload.ts';
import { followsWrite } from '../versions.ts';
import { templateContainers, WORKLOAD_RULES } from './index.ts';
import {
  createdAt,
  hasVersionsOf,
  healthOfPod,
  isLive,
  isReady,
  RESTARTS_OF_A_LOOP,
  toleratedOf,
  type PodHealth,
} from './pods.ts';
import type { WorkloadState } from './rule.ts';

/** What one workload that has a version shows of it. */

const CRASHING_FOR_MS = 2 * MINUTE;
// How long a pod that replaces the last ready one may take, as after an eviction.
const REPLACEMENT_MS = 2 * MINUTE;

export interface WorkloadFacts {
  entry: VersionRecord;
  all: Workloads;
  /** Its containers that have the version. Undefined for a chart, which has them all. */
  containers: Container[] | undefined;
  /** When the template came, at the latest. */
  appliedAt: number;
  deadlineMs: number | undefined;
  now: number;
}

export type WorkloadVerdict = {
  summary: WorkloadSummary;
  isTask: boolean;
  /** When its first pod of the version was made. */
  startedAt?: number;
  /** Set while most of those pods keep crashing, or cannot start. */
  crashingSince?: number;
  digests: string[];
} & Finding;

type Finding = { problem?: string } & (
  | { is: 'healthy'; since: number }
  | { is: 'failed'; at: number; isPastDeadline?: boolean }
  /** `unsteady`: most of its pods are well, or something else is at fault, so only doubt speaks against it. */
  | { is: 'rolling' | 'unsteady' | 'waiting' | 'idle' }
);

const isMost = (some: readonly unknown[], all: readonly unknown[]): boolean => 2 * some.length > all.length;

const latest = (pods: readonly PodHealth[]): number => Math.max(0, ...pods.map(({ changedAt }) => changedAt));

function describeTrouble(pods: readonly PodHealth[]): string | undefined {
  const troubled = pods.filter(({ trouble }) => trouble);
  const what = troubled[0]?.trouble?.what;
  return what && `has pods that ${what}: ${troubled.length} of ${pods.length}`;
}

/** From when most of the pods were in trouble, and until when at least. */
function crashOf(
  pods: readonly PodHealth[],
  { crashingSince = Infinity }: VersionRecord,
): { since: number; lastAt: number } | undefined {
  const troubles = pods.flatMap(({ trouble }) => trouble ?? []);
  if (!isMost(troubles, pods)) return undefined;
  const starts = troubles.map(({ since }) => since).sort((a, b) => a - b);
  return {
    since: Math.min(starts[Math.floor(pods.length / 2)] ?? Infinity, crashingSince),
    lastAt: Math.max(...troubles.map(({ lastAt }) => lastAt)),
  };
}

/** Its pods alone tell whether health has lasted. A new pod is no break, and neither is a later rollout of something else. */
function judgeRunning(state: WorkloadState, pods: readonly PodHealth[], since: number, now: number): Finding {
  const isReplacing = state.pods.some(
    (pod) =>
      !!pod.metadata.deletionTimestamp ||
      (isLive(pod) && createdAt(pod) > since && now - createdAt(pod) < REPLACEMENT_MS),
  );
  const tried = pods.filter((pod) => pod.createdAt <= since || pod.restarts > 0);
  const isDown = state.desired > 0 && state.ready === 0 && !isReplacing;
  if (
    isDown ||
    isMost(
      tried.filter((pod) => !pod.isReady),
      pods,
    )
  )
    return { is: 'rolling' };

  const interrupted = tried.filter(({ changedAt }) => changedAt > since);
  const restarting = interrupted.filter(({ restarts }) => restarts >= RESTARTS_OF_A_LOOP);
  const hadBreak = isMost(interrupted, pods) || restarting.length > toleratedOf(pods.length);
  return { is: 'healthy', since: hadBreak ? latest(interrupted) : since };
}

function judgeStage(
  { stage }: WorkloadState,
  pods: readonly PodHealth[],
  { entry, now }: WorkloadFacts,
): Finding {
  if (stage.is === 'done')
    return { is: 'healthy', since: stage.at ?? latest(pods.filter((pod) => pod.isReady)) };
  if (stage.is !== 'failed') return { is: stage.is, problem: stage.why };
  // A controller clears the failure of the template before only once the new one gets on.
  const isOld = !!entry.write && stage.at !== undefined && !followsWrite(entry, stage.at);
  return isOld ? { is: 'rolling' } : { is: 'failed', at: stage.at ?? now, problem: stage.why };
}

function judgePods(
  state: WorkloadState,
  pods: readonly PodHealth[],
  isTask: boolean,
  facts: WorkloadFacts,
): Finding {
  const { entry, now } = facts;
  const staged = judgeStage(state, pods, facts);
  const trouble = describeTrouble(pods);
  if (staged.is === 'failed' && (isTask || entry.firstHealthyAt === undefined))
    return { ...staged, problem: [staged.problem, trouble].filter(Boolean).join(', and ') };
  if (pods.filter((pod) => pod.trouble).length > toleratedOf(pods.length))
    return {
      is:
        isMost(
          pods.filter((pod) => pod.trouble),
          pods,
        ) || entry.firstHealthyAt === undefined
          ? 'rolling'
          : 'unsteady',
      problem: trouble,
    };
  if (entry.firstHealthyAt === undefined) return staged;
  if (isTask) return entry.healthySince === undefined ? staged : { is: 'healthy', since: entry.healthySince };
  if (entry.healthySince !== undefined) return judgeRunning(state, pods, entry.healthySince, now);
  // After a break, most of its pods have to be ready again.
  const ready = pods.filter((pod) => pod.isReady);
  return isMost(ready, pods)
    ? { is: 'healthy', since: latest(ready) }
    : { is: staged.is === 'idle' ? 'idle' : 'rolling' };
}

/** The pods of a version are not ready while another of their containers crashes, which is no evidence against it. */
function excused(finding: Finding, live: readonly Pod[], names: readonly string[], now: number): Finding {
  if (
    (finding.is !== 'failed' && finding.is !== 'rolling') ||
    live.some((pod) => healthOfPod(pod, names, now).trouble)
  )
    return finding;
  const [other] = live.flatMap((pod) =>
    containersOf(pod.spec).flatMap(({ name }) => {
      const { trouble } = healthOfPod(pod, [name], now);
      return trouble ? `has pods that ${trouble.what} in another container, ${name}` : [];
    }),
  );
  return other ? { is: 'unsteady', problem: other } : finding;
}

export function judgeWorkload(workload: Workload, facts: WorkloadFacts): WorkloadVerdict {
  const { entry, all, containers, deadlineMs, now } = facts;
  const rule = WORKLOAD_RULES[workload.kind];
  const [state, isTask] = [rule.state(workload, all, facts.appliedAt), !!rule.isTask];
  const hasVersion = (pod: Pod): boolean =>
    state.current.includes(pod) || (!!containers && hasVersionsOf(pod, containers));
  const names = (containers ?? templateContainers(workload, all)).map(({ name }) => name);
  const own = state.pods.filter(hasVersion);
  const pods = own.filter(isLive).map((pod) => healthOfPod(pod, names, now));

  const crash = crashOf(pods, entry);
  const finding: Finding =
    crash && crash.lastAt - crash.since >= (deadlineMs ?? CRASHING_FOR_MS)
      ? {
          is: 'failed',
          at: crash.since,
          problem: describeTrouble(pods),
          isPastDeadline: deadlineMs !== undefined,
        }
      : excused(judgePods(state, pods, isTask, facts), own.filter(isLive), names, now);
  // A later template, as when another image goes back, gets the whole deadline.
  const started = state.current.length > 0 ? state.current : own;
  const earlierReady = isTask
    ? 0
    : state.pods.filter((pod) => isLive(pod) && isReady(pod) && !hasVersion(pod)).length;
  const [ready, { desired }] = [Math.max(state.ready - earlierReady, 0), state];
  const problem =
    finding.problem ??
    (finding.is === 'healthy' ? undefined : `has ${ready} of ${plural(desired, 'pod')} ready`);
  return {
    ...finding,
    problem,
    summary: {
      ...idOfWorkload(workload),
      ready,
      desired,
      restarts: pods.reduce((sum, { restarts }) => sum + restarts, 0),
      problem: problem ?? null,
    },
    isTask,
    startedAt: started.length > 0 ? Math.min(...started.map(createdAt)) : undefined,
    crashingSince: crash?.since,
    digests: containers ? own.flatMap((pod) => healthOfPod(pod, names, now).digests) : [],
  };
}
