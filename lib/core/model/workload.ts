import type { ObjectMeta } from './application.ts';

/** The parts of Kubernetes' workloads and pods that tagwire reads. */

export const WORKLOAD_KINDS = [
  'Deployment',
  'StatefulSet',
  'DaemonSet',
  'Job',
  'CronJob',
  'Rollout',
] as const;

export type WorkloadKind = (typeof WORKLOAD_KINDS)[number];

export interface WorkloadId {
  kind: WorkloadKind;
  namespace: string;
  name: string;
}

interface Metadata extends Pick<
  ObjectMeta,
  'name' | 'namespace' | 'generation' | 'deletionTimestamp' | 'labels' | 'ownerReferences'
> {
  creationTimestamp?: string;
}

export interface StatusCondition {
  type?: string;
  status?: string;
  reason?: string;
  lastTransitionTime?: string;
}

export interface Container {
  name: string;
  image?: string;
}

export interface PodSpec {
  containers?: Container[];
  initContainers?: Container[];
}

interface Termination {
  exitCode?: number;
  reason?: string;
  finishedAt?: string;
}

export interface ContainerStatus {
  name: string;
  imageID?: string;
  restartCount?: number;
  state?: { waiting?: { reason?: string }; terminated?: Termination };
  lastState?: { terminated?: Termination };
}

export interface Pod {
  metadata: Metadata;
  spec?: PodSpec;
  status?: {
    phase?: string;
    conditions?: StatusCondition[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export interface WorkloadSpec {
  replicas?: number;
  paused?: boolean;
  suspend?: boolean;
  selector?: { matchLabels?: Record<string, string> };
  template?: { spec?: PodSpec };
  jobTemplate?: { spec?: { template?: { spec?: PodSpec } } };
  updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } };
  /** Of a Rollout that takes its template from a Deployment. */
  workloadRef?: { name?: string };
}

export interface WorkloadStatus {
  /** A Rollout's is text. */
  observedGeneration?: number | string;
  conditions?: StatusCondition[];
  replicas?: number;
  updatedReplicas?: number;
  readyReplicas?: number;
  availableReplicas?: number;
  // StatefulSet
  updateRevision?: string;
  // DaemonSet
  desiredNumberScheduled?: number;
  updatedNumberScheduled?: number;
  numberReady?: number;
  // CronJob
  lastScheduleTime?: string;
  lastSuccessfulTime?: string;
  // Rollout
  phase?: string;
  message?: string;
  abort?: boolean;
  abortedAt?: string;
  currentPodHash?: string;
  workloadObservedGeneration?: string;
}

export interface Workload {
  kind: WorkloadKind;
  metadata: Metadata;
  spec?: WorkloadSpec;
  status?: WorkloadStatus;
}

/** One reading of what an Application manages. Hooks, and what only waits to be pruned, are left out. */
export interface Workloads {
  workloads: Workload[];
  /** Those that it should have, and that do not exist. */
  missing: WorkloadId[];
  /** The Jobs of its CronJobs. */
  jobs: Workload[];
  /** Those of the workloads that were asked about, and perhaps others. */
  pods: Pod[];
}

/** What came of asking for them. `isPassing` tells an outage from a missing right. */
export type WorkloadsRead = (Workloads & { readAt: number }) | { unreadable: string; isPassing: boolean };

/** One workload that has a version, as results show it. */
export interface WorkloadSummary extends WorkloadId {
  ready: number;
  desired: number;
  restarts: number;
  /** Completes a sentence that starts with the workload. */
  problem: string | null;
}

export const idOfWorkload = ({ kind, metadata: { namespace, name } }: Workload): WorkloadId => ({
  kind,
  namespace,
  name,
});

export const isSameWorkload = (a: WorkloadId, b: WorkloadId): boolean =>
  a.kind === b.kind && a.namespace === b.namespace && a.name === b.name;

export const describeWorkload = ({ kind, namespace, name }: WorkloadId): string =>
  `the ${kind} ${namespace}/${name}`;

export const containersOf = ({ initContainers = [], containers = [] }: PodSpec = {}): Container[] => [
  ...initContainers,
  ...containers,
];

export const isOwnedBy = (
  { metadata }: { metadata: Metadata },
  kind: string,
  namespace: string,
  name: string,
): boolean =>
  metadata.namespace === namespace &&
  !!metadata.ownerReferences?.some((owner) => owner.kind === kind && owner.name === name);

export const conditionOf = (
  conditions: readonly StatusCondition[] | undefined,
  type: string,
): StatusCondition | undefined => conditions?.find((condition) => condition.type === type);
