import { MINUTE } from '../../model/duration.ts';
import { parseImage } from '../../model/image.ts';
import {
  conditionOf,
  containersOf,
  type Container,
  type ContainerStatus,
  type Pod,
  type Workload,
} from '../../model/workload.ts';
import { runsVersion, timeOf } from '../versions.ts';

/** What a pod shows of some of its containers, now and since it began. */

const CRASHING = new Set<string | undefined>(['CrashLoopBackOff', 'RunContainerError']);
const CANNOT_START = new Set<string | undefined>([
  'ErrImagePull',
  'ImagePullBackOff',
  'InvalidImageName',
  'CreateContainerError',
  'CreateContainerConfigError',
]);
// One restart happens to any program.
export const RESTARTS_OF_A_LOOP = 2;
// A container that has restarted that often counts as well again once it has run this long.
const CALM_MS = MINUTE;

export const createdAt = ({ metadata }: Pod | Workload): number => timeOf(metadata.creationTimestamp) ?? 0;

/** One that is being deleted, was evicted or has finished says nothing of health. */
export const isLive = ({ metadata, status }: Pod): boolean =>
  !metadata.deletionTimestamp && status?.phase !== 'Succeeded' && status?.phase !== 'Failed';

export const isReady = ({ status }: Pod): boolean =>
  conditionOf(status?.conditions, 'Ready')?.status === 'True';

/** How many of so many pods may be unwell without counting against their version. */
export const toleratedOf = (pods: number): number => Math.floor(pods / 10);

/** By tag and digest alone, since an admission webhook may point pods at a mirror. */
export function hasVersionsOf({ spec }: Pick<Pod, 'spec'>, wanted: readonly Container[]): boolean {
  return wanted.every(({ name, image = '' }) => {
    const own = containersOf(spec).find((container) => container.name === name)?.image ?? '';
    const [found, version] = [own, image].map(parseImage);
    return own === image || (!!found && !!version && runsVersion([found], version));
  });
}

export interface PodHealth {
  createdAt: number;
  isReady: boolean;
  /** When it last turned ready or not ready, or restarted. */
  changedAt: number;
  restarts: number;
  /** Set while it keeps crashing, or cannot start. `lastAt` is the latest sign of that. */
  trouble?: { what: string; since: number; lastAt: number };
  /** What its containers were pulled as: an index, or one platform's image. */
  digests: string[];
}

const lastExitOf = ({
  state,
  lastState,
}: ContainerStatus): NonNullable<ContainerStatus['state']>['terminated'] =>
  state?.terminated?.exitCode ? state.terminated : lastState?.terminated;

function troubleOf(container: ContainerStatus, since: number, now: number): PodHealth['trouble'] {
  const [reason, exit] = [container.state?.waiting?.reason, lastExitOf(container)];
  if (CANNOT_START.has(reason)) return { what: `cannot start (${reason})`, since, lastAt: now };
  // An init container that has succeeded at last is done with.
  const hasSucceeded = container.state?.terminated?.exitCode === 0;
  const exitedAt = timeOf(exit?.finishedAt);
  const isLoop = (container.restartCount ?? 0) >= RESTARTS_OF_A_LOOP;
  const lastAt = CRASHING.has(reason) ? now : isLoop && !hasSucceeded ? (exitedAt ?? 0) : 0;
  if (now - lastAt >= CALM_MS) return undefined;
  const how = exit?.reason === 'OOMKilled' ? exit.reason : exit && `exit code ${exit.exitCode}`;
  // A slow start that ends in a first crash was no crashing all along.
  const start = isLoop ? Math.min(since, lastAt) : (exitedAt ?? since);
  return { what: `keep crashing (${[reason, how].filter(Boolean).join(', ')})`, since: start, lastAt };
}

/** `names` are the containers that have the version. */
export function healthOfPod(pod: Pod, names: readonly string[], now: number): PodHealth {
  const { conditions, initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const own = [...initContainerStatuses, ...containerStatuses].filter(({ name }) => names.includes(name));
  const changeOf = (type: string): number =>
    timeOf(conditionOf(conditions, type)?.lastTransitionTime) ?? createdAt(pod);
  // The time that it waited for a node or for its init containers was no trouble of this container's.
  const since = Math.max(...['Ready', 'PodScheduled', 'Initialized'].map(changeOf));
  return {
    createdAt: createdAt(pod),
    isReady: isReady(pod),
    changedAt: Math.max(
      changeOf('Ready'),
      ...own.map((container) => timeOf(lastExitOf(container)?.finishedAt) ?? 0),
    ),
    restarts: own.reduce((sum, { restartCount = 0 }) => sum + restartCount, 0),
    trouble: own.map((container) => troubleOf(container, since, now)).find(Boolean),
    // Without an `@` it is the id of a configuration, which no registry knows the image by.
    digests: own.flatMap(({ imageID = '' }) => imageID.split('@')[1] ?? []),
  };
}
