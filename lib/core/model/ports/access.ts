import type { ApplicationSummary, Destination } from '../application.ts';
import type { ClusterNames } from '../environment.ts';
import type { Fault } from '../fault.ts';
import type { ProjectWindow, SyncOperation } from '../live.ts';
import type { Marks } from '../mark.ts';
import type { GitWriteBack } from '../watch.ts';
import type { WorkloadsRead } from '../workload.ts';
import type { ArgoCd } from './argocd.ts';
import type { ChartLogin } from './charts.ts';
import type { BranchPolicy, GitLogin } from './git.ts';
import type { Prometheus } from './prometheus.ts';
import type { RegistryLogin } from './registry.ts';

export interface LoginRequest {
  /** Absent when the operator asks, as in `tagwire test`: tenancy does not apply. */
  app?: ApplicationSummary;
  repository: string;
  pullSecret?: string;
  pullSecretCluster?: string;
}

/** What one Application may write in git with one login. Each refusal is a `not-permitted`. */
export interface WritePolicy extends BranchPolicy {
  /** Changes whenever what is permitted does. Undefined: everything is. */
  id: string | undefined;
  /** Whether the file is closed to it, unless it is its own override file. */
  needsAllow(path: string): boolean;
  permitFiles(paths: readonly string[], ownFile?: string): void;
}

/** Credentials and tenancy of one instance, for one batch: each secret and cluster is asked once. */
export interface Access {
  /** Reads the AppProjects now, which otherwise the first call that needs them does. */
  readProjects(): Promise<unknown>;
  /** Fails unless the Application's project exists and admits its namespace. */
  admit(app: ApplicationSummary): Promise<void>;
  /**
   * Calls `use` with each login in the order of credentials, going on while it fails with
   * `registry-refused`. `source` says which one worked; a failure names each one tried.
   */
  withRegistryLogin<T>(
    request: LoginRequest,
    use: (login: RegistryLogin) => Promise<T>,
  ): Promise<{ value: T; source: string }>;
  /** By tag, from the cloud's own API. Undefined for a registry that has none, or a login that is not the cloud's. */
  pushTimes(repository: string, login: RegistryLogin): Promise<Map<string, number> | undefined>;
  /** The login that this Application may push to the URL with; anonymous if there is none. */
  gitLogin(app: ApplicationSummary, url: string, secret: GitWriteBack['secret']): Promise<GitLogin>;
  /** What Argo CD would read the chart repository with. Fails unless the project permits it. */
  chartLogin(app: ApplicationSummary, url: string): Promise<ChartLogin>;
  writePolicy(app: ApplicationSummary, login: GitLogin): Promise<WritePolicy>;
  /** Why the Application may not be promoted from that one, if it may not. */
  upstreamRefusal(
    app: ApplicationSummary,
    upstream: ApplicationSummary & { instance: string },
  ): Promise<Fault | undefined>;
  /** Whether its project permits every destination. Any other Application is a tenant's. */
  isTrusted(app: ApplicationSummary): Promise<boolean>;
  /** Whether an entry of `allow` names that upstream for the Application. */
  allowsUpstream(app: ApplicationSummary, upstream: ApplicationSummary & { instance: string }): boolean;
  clusterNames(destination: Destination): Promise<ClusterNames>;
  /** As its API server tells it. Undefined where tagwire cannot reach it. */
  clusterVersion(app: ApplicationSummary): Promise<string | undefined>;
  /** One value that an annotation refers to, such as a cosign key. Without an Application, the operator does. */
  secretValue(app: ApplicationSummary | undefined, reference: string): Promise<string>;
  /** Those of its project, and of the global projects that apply. */
  syncWindows(app: ApplicationSummary): Promise<ProjectWindow[]>;
  /** The destination, for people: its name, server and how it is logged in to. Never fails. */
  describeDestination(app: ApplicationSummary): Promise<string>;
}

/** What Applications deploy, for one batch. Equal requests are made once. */
export interface WorkloadReader {
  /** With the pods of the workloads whose images are wanted. Fails only with `out-of-time`. */
  read(app: ApplicationSummary, isWanted: (images: string[]) => boolean): Promise<WorkloadsRead>;
  /** From Argo CD's Events. None if those cannot be read. */
  failedSyncs(app: ApplicationSummary): Promise<SyncOperation[]>;
}

export interface Instance {
  name: string;
  /** Argo CD's own namespace. */
  namespace: string;
  legacy: boolean;
  argocd: ArgoCd;
  access: Access;
  prometheus: Prometheus;
  /** Absent for a `directory`. */
  workloads?: WorkloadReader;
  /** Absent for `api` and `directory`. */
  marks?: Marks;
}
