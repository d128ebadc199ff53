import * as z from 'zod/mini';
import type { SyncEvent } from '../../core/live/sync-events.ts';
import { WORKLOAD_RULES } from '../../core/live/workloads/index.ts';
import { lenient } from '../../core/model/parsing.ts';
import type { Pod, Workload, WorkloadKind } from '../../core/model/workload.ts';
import { objectMeta, type Resource } from './resources.ts';
/** Workloads, pods and Events, with only the fields that tell of a rollout. A pod's environment is never kept. */

const text = lenient(z.string());
const count = lenient(z.number());
const flag = lenient(z.boolean());
const part = <Shape extends z.core.$ZodLooseShape>(
  shape: Shape,
): z.ZodMiniType<z.output<z.ZodMiniObject<Shape>> | undefined> => lenient(z.object(shape));

const metadata = z.extend(
  z.pick(objectMeta, {
    name: true,
    namespace: true,
    generation: true,
    deletionTimestamp: true,
    labels: true,
    ownerReferences: true,
  }),
  { creationTimestamp: text },
);
const conditions = lenient(
  z.array(z.object({ type: text, status: text, reason: text, lastTransitionTime: text })),
);
const containers = lenient(z.array(z.object({ name: z.string(), image: text })));
const podSpec = part({ containers, initContainers: containers });
const template = part({ spec: podSpec });
const terminated = part({ exitCode: count, reason: text, finishedAt: text });
const containerStatuses = lenient(
  z.array(
    z.object({
      name: z.string(),
      imageID: text,
      restartCount: count,
      state: part({ waiting: part({ reason: text }), terminated }),
      lastState: part({ terminated }),
    }),
  ),
);

export const PODS: Resource<Pod> = {
  api: 'v1',
  plural: 'pods',
  schema: z.object({
    metadata,
    spec: podSpec,
    status: part({ phase: text, conditions, containerStatuses, initContainerStatuses: containerStatuses }),
  }),
};

const workload = z.object({
  metadata,
  spec: part({
    replicas: count,
    paused: flag,
    suspend: flag,
    selector: part({ matchLabels: lenient(z.record(z.string(), z.string())) }),
    template,
    jobTemplate: part({ spec: part({ template }) }),
    updateStrategy: part({ type: text, rollingUpdate: part({ partition: count }) }),
    workloadRef: part({ name: text }),
  }),
  status: part({
    observedGeneration: lenient(z.union([z.number(), z.string()])),
    conditions,
    replicas: count,
    updatedReplicas: count,
    readyReplicas: count,
    availableReplicas: count,
    updateRevision: text,
    desiredNumberScheduled: count,
    updatedNumberScheduled: count,
    numberReady: count,
    lastScheduleTime: text,
    lastSuccessfulTime: text,
    phase: text,
    message: text,
    abort: flag,
    abortedAt: text,
    currentPodHash: text,
    workloadObservedGeneration: text,
  }),
});

/** The items of a list do not name their kind. */
export function workloadResource(kind: WorkloadKind): Resource<Workload> {
  const { api, plural } = WORKLOAD_RULES[kind];
  return {
    api,
    plural,
    schema: z.pipe(
      workload,
      z.transform((fields) => ({ kind, ...fields })),
    ),
  };
}

export const SYNC_EVENTS: Resource<SyncEvent & { involvedObject?: { uid?: string } }> = {
  api: 'v1',
  plural: 'events',
  schema: z.object({
    metadata: z.object({ name: z.string() }),
    involvedObject: part({ uid: text }),
    reason: text,
    type: text,
    message: text,
    lastTimestamp: text,
  }),
};
