import type { InstanceConfig } from '../../config/instances.ts';
import {
  keyOf,
  type Application,
  type ApplicationId,
  type ObjectMeta,
} from '../../core/model/application.ts';
import { Fault } from '../../core/model/fault.ts';
import { anyOf, namespaceMatcher } from '../../core/model/glob.ts';
import type { Marks } from '../../core/model/mark.ts';
import type { ArgoCd } from '../../core/model/ports/argocd.ts';
import { matchesSelector, parseSelector } from '../../core/settings/label-selector.ts';
import type { AppProject } from './resources.ts';
import type { WorkloadBackend } from './workloads.ts';

export interface ScopedCluster {
  name: string;
  server: string;
  /** None means all. */
  namespaces?: string[];
}

/** The AppProjects of an instance, and what else widens them. For one batch. */
export interface ProjectSource {
  list(): Promise<AppProject[]>;
  /**
   * What holds for an Application whose project is not listed. `hidden`: Argo CD has admitted it, but we cannot
   * tell what it permits. `open`: it permits everything.
   */
  unlisted: 'missing' | 'hidden' | 'open';
  globalProjects(project: AppProject): Promise<AppProject[]>;
  scopedRepositories(project: string): Promise<string[]>;
  scopedClusters(project: string): Promise<ScopedCluster[]>;
  /** Those that Applications can name. Undefined if the instance does not tell. */
  clusters(): Promise<ScopedCluster[] | undefined>;
}

/** How an instance is read and written: through Kubernetes, its REST API or a folder. */
export interface Backend {
  argocd: ArgoCd;
  projects: ProjectSource;
  /** Where the instance itself gives them. */
  workloads?: WorkloadBackend;
  marks?: Marks;
}

/** Whether an Application is in the instance's namespaces and fits its selector. */
export function scopeOf(
  { namespace, selector }: InstanceConfig,
  patterns: readonly string[],
): (metadata: ObjectMeta) => boolean {
  const inNamespaces = anyOf([namespace, ...patterns], namespaceMatcher);
  const requirements = parseSelector(selector ?? '');
  return (metadata) => inNamespaces(metadata.namespace) && matchesSelector(requirements, metadata.labels);
}

export function refreshPatch({ spec }: Application): object {
  const annotations = {
    'argocd.argoproj.io/refresh': 'normal',
    ...(spec.sourceHydrator && { 'argocd.argoproj.io/hydrate': 'normal' }),
  };
  return { metadata: { annotations } };
}

export function applicationConflict(what: ApplicationId): Fault {
  return new Fault('write-conflict', `${keyOf(what)} changed while it was being updated.`, {
    retryable: true,
  });
}

/** For the backends that have no Kubernetes API behind them. */
export const WITHOUT_KUBERNETES: Pick<ArgoCd, 'recordEvent' | 'imageUpdaters' | 'setImageUpdaterStatus'> = {
  recordEvent: () => Promise.resolve(),
  imageUpdaters: () => Promise.resolve([]),
  setImageUpdaterStatus: () => Promise.resolve(),
};

const none = (): Promise<never[]> => Promise.resolve([]);

export const NO_PROJECTS: ProjectSource = {
  list: none,
  unlisted: 'open',
  globalProjects: none,
  scopedRepositories: none,
  scopedClusters: none,
  clusters: () => Promise.resolve(undefined),
};
