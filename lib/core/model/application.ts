import { formatOwner, ownerOf } from './owner.ts';

/** The parts of Argo CD's resources that tagwire reads. */

export interface ObjectMeta {
  name: string;
  namespace: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: { kind: string; name: string }[];
}

export interface HelmParameter {
  name?: string;
  value?: string;
  forceString?: boolean;
}

export interface PluginParameter {
  name?: string;
  string?: string;
  array?: string[];
  map?: Record<string, string>;
}

export interface Source {
  repoURL: string;
  path?: string;
  chart?: string;
  targetRevision?: string;
  name?: string;
  ref?: string;
  helm?: {
    parameters?: HelmParameter[];
    valueFiles?: string[];
    values?: string;
    valuesObject?: Record<string, unknown>;
    ignoreMissingValueFiles?: boolean;
  };
  kustomize?: { images?: string[] };
  plugin?: { name?: string; env?: { name: string; value: string }[]; parameters?: PluginParameter[] };
  directory?: { recurse?: boolean; include?: string; exclude?: string };
}

export interface Destination {
  server?: string;
  name?: string;
  namespace?: string;
}

export interface Health {
  status?: string;
  lastTransitionTime?: string;
}

/** One source has one revision, and several sources have one each. */
export interface Revisions {
  revision?: string;
  revisions?: string[];
}

type Sources = Pick<Application['spec'], 'source' | 'sources'>;

export interface OperationState {
  phase?: string;
  message?: string;
  startedAt?: string;
  finishedAt?: string;
  operation?: { sync?: { dryRun?: boolean; resources?: unknown[] } };
  /** Of its `resources`, only the first hook that failed is kept. */
  syncResult?: Revisions & Sources & { resources?: SyncedResource[] };
}

/** An entry of `status.resources`. */
export interface ManagedResource {
  group?: string;
  kind?: string;
  namespace?: string;
  name?: string;
  hook?: boolean;
  requiresPruning?: boolean;
}

export interface Application {
  metadata: ObjectMeta;
  /** A sync that was asked for and has not ended. */
  operation?: object;
  spec: {
    project?: string;
    destination?: Destination;
    source?: Source;
    sources?: Source[];
    sourceHydrator?: { drySource: Source };
    syncPolicy?: { automated?: { enabled?: boolean } };
  };
  status?: {
    sourceType?: string;
    sourceTypes?: string[];
    summary?: { images?: string[] };
    health?: Health;
    reconciledAt?: string;
    sync?: Revisions & { status?: string; comparedTo?: Sources };
    operationState?: OperationState;
    /** The syncs that succeeded, oldest first. Only the last one is kept. */
    history?: (Revisions & Sources)[];
    conditions?: { type?: string; message?: string; lastTransitionTime?: string }[];
    /** Only its workloads are kept. */
    resources?: ManagedResource[];
    sourceHydrator?: {
      lastSuccessfulOperation?: { drySHA?: string; hydratedSHA?: string };
      currentOperation?: { phase?: string; message?: string; startedAt?: string };
    };
  };
}

export type SyncedResource = Partial<Record<'kind' | 'name' | 'hookType' | 'hookPhase', string>>;

export interface ApplicationId {
  namespace: string;
  name: string;
}

/** Who an Application is. It holds nothing secret, so it may travel in a message. */
export interface ApplicationSummary extends ApplicationId {
  uid?: string;
  project: string;
  destination: Destination;
  labels: Record<string, string>;
  /** `Kind/name` of its owner, such as an ApplicationSet or a parent Application. */
  owner?: string;
  environment?: string;
}

export type JsonPatch = { op: 'test' | 'add' | 'replace' | 'remove'; path: string; value?: unknown }[];

/** `namespace/name`, the form in every key, log line and report. */
export function keyOf({ namespace, name }: ApplicationId): string {
  return `${namespace}/${name}`;
}

export function idOf(key: string): ApplicationId {
  const slash = key.indexOf('/');
  return { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

export function applicationSummary({ metadata, spec }: Application): ApplicationSummary {
  const owner = ownerOf(metadata);
  return {
    namespace: metadata.namespace,
    name: metadata.name,
    uid: metadata.uid,
    project: spec.project || 'default',
    destination: spec.destination ?? {},
    labels: metadata.labels ?? {},
    owner: owner && formatOwner(owner),
  };
}

export interface OneApplication {
  instance: string;
  /** `namespace/name`. */
  application: string;
  /** As far as it was known when this was read. It is no part of any key. */
  environment?: string | null;
}
