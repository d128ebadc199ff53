import type { Version } from './image.ts';
import type { SourceCheckout } from './revision.ts';
import type { VerificationStatus } from './verification.ts';
import type { WorkloadKind, WorkloadSummary } from './workload.ts';

export type LiveState = 'pending' | 'progressing' | 'healthy' | 'failed' | 'no-effect' | 'unknown';

/** What runs. `state` speaks of the version that the target holds. */
export interface Live {
  state: LiveState;
  /** The versions that the pods run. */
  versions: string[];
  /** Of a healthy version: since when it has been, in milliseconds. */
  since?: number;
  detail: string;
  /** Those that have the version, with any that has a problem first. Absent if they were not read. */
  workloads?: WorkloadSummary[];
  /** Absent if it has none. */
  verifications?: VerificationStatus[];
}

export const NOT_READ: Live = { state: 'unknown', versions: [], detail: 'Its target has not been read' };

/** Argo CD's last sync. A dry run does not count. */
export interface SyncOperation {
  phase: 'running' | 'succeeded' | 'failed';
  startedAt: number;
  finishedAt?: number;
  message: string;
  /** Of the repository that the watch is written to. */
  revision?: string;
  /** It applied the sources that the spec has now. */
  coversSpec?: boolean;
  /** An outage or a person ended it. */
  isInterrupted?: boolean;
  /** It applied the revisions and sources of the last comparison. */
  isLatest: boolean;
  /** It applied only some resources, as a self-heal does. */
  isPartial: boolean;
}

/** Argo CD's last comparison of git with the cluster. */
export interface Comparison {
  isSynced: boolean;
  /** It was made with the sources that the spec has now. */
  coversSpec: boolean;
  reconciledAt: number;
  /** The commit that it read, of the repository that the watch is written to. */
  revision?: string;
  /** Where the watch is written to the Application's own manifest: the versions that have reached its spec. */
  specVersions?: Version[];
  /** The version may also arrive by a way that leaves the spec as it is. */
  mayBypassSpec?: true;
  error?: { message: string; at: number; isOfRendering: boolean };
  operation?: SyncOperation;
  /** The kinds of its workloads. */
  kinds: WorkloadKind[];
}

export interface SyncWindow {
  kind?: string;
  schedule?: string;
  duration?: string;
  timeZone?: string;
  manualSync?: boolean;
}

/** An entry of an AppProject's `syncWindows`. */
export interface ProjectWindow extends SyncWindow {
  applications?: string[];
  clusters?: string[];
  namespaces?: string[];
  andOperator?: boolean;
}

/** What may keep Argo CD from starting a sync. */
export interface SyncRules {
  isManual?: true;
  windows?: SyncWindow[];
  /** The sync that is under way. `isHeld` if a window has stopped it. */
  running?: { since: number; isHeld?: true };
}

/** One reading of an Application's status, as far as it concerns one watch. */
export interface RolloutStatus {
  /** The versions that run. */
  running: Version[];
  /** What shows a chart's version, since no pod does: a source of the Application, or only the commit that is synced. */
  shownBy?: 'source' | 'commit';
  /** Of a revision: its source. */
  checkout?: SourceCheckout;
  health?: string;
  /** When the health last changed. */
  healthSince?: number;
  /** Absent where the status lacks the fields, as that of an older Argo CD or of a `directory` instance. */
  comparison?: Comparison;
  /** A running Argo CD has listed its resources, so its workloads can be asked for. */
  hasWorkloads?: true;
  syncRules?: SyncRules;
}
