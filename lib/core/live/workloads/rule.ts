import {
  containersOf,
  isOwnedBy,
  type Pod,
  type PodSpec,
  type Workload,
  type Workloads,
} from '../../model/workload.ts';
import { createdAt, hasVersionsOf } from './pods.ts';

/** How far a workload's controller has got with its template. `why` completes a sentence that starts with the workload. */
export type Stage =
  | { is: 'rolling'; why?: string }
  /** Something else keeps it from going on. People are told at its deadline, and nothing is rolled back. */
  | { is: 'unsteady'; why: string }
  /** For a person or a schedule, so no deadline applies. */
  | { is: 'waiting'; why: string }
  | { is: 'failed'; why: string; at?: number }
  /** `at` is when a task succeeded. */
  | { is: 'done'; at?: number }
  /** It runs nothing, and so proves nothing. */
  | { is: 'idle'; why: string };

export interface WorkloadState {
  stage: Stage;
  desired: number;
  ready: number;
  /** All its pods, and those of them that were made from its present template. */
  pods: Pod[];
  current: Pod[];
}

/** All that differs between the kinds of workload. A new kind is a file beside this one, and a line in `WORKLOAD_RULES`. */
export interface WorkloadRule {
  /** `GROUP/VERSION`, and the name in the API. */
  api: string;
  plural: string;
  /** Its pods end by themselves. */
  isTask?: true;
  template(workload: Workload, all: Workloads): PodSpec | undefined;
  /** `appliedAt` is when the template came, at the latest. */
  state(workload: Workload, all: Workloads, appliedAt: number): WorkloadState;
}

export const ownTemplate = ({ spec }: Workload): PodSpec | undefined => spec?.template?.spec;

/** Until its controller has seen the template, its status is that of the one before. */
export const isObserved = ({ metadata, status }: Workload): boolean =>
  Number(status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);

export const podsOwnedBy = ({ kind, metadata }: Workload, { pods }: Workloads): Pod[] =>
  pods.filter((pod) => isOwnedBy(pod, kind, metadata.namespace, metadata.name));

export const labelOf = (pod: Pod | undefined, label: string): string | undefined =>
  pod?.metadata.labels?.[label];

/** A ReplicaSet is named after its owner and the hash that its pods carry in this label. */
export const podsOfReplicaSets = ({ metadata }: Workload, { pods }: Workloads, label: string): Pod[] =>
  pods.filter((pod) =>
    isOwnedBy(pod, 'ReplicaSet', metadata.namespace, `${metadata.name}-${labelOf(pod, label)}`),
  );

/** For a kind whose status does not name its present template: the pods that share this label with the newest that fits. */
export function podsOfNewestTemplate(
  workload: Workload,
  pods: readonly Pod[],
  label: string,
  updated: number,
  total: number,
): Pod[] {
  if (!isObserved(workload) || updated === 0) return [];
  const fitting =
    updated >= total ? pods : pods.filter((pod) => hasVersionsOf(pod, containersOf(ownTemplate(workload))));
  const [newest] = fitting
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .toSorted((a, b) => createdAt(b) - createdAt(a));
  return newest ? pods.filter((pod) => labelOf(pod, label) === labelOf(newest, label)) : [];
}

export const SCALED_TO_ZERO: Stage = { is: 'idle', why: 'is scaled to zero' };

export const ON_DELETE: Stage = {
  is: 'waiting',
  why: 'has the strategy OnDelete, so its pods must be deleted before they take the version',
};
