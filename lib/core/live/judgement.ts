import { MINUTE, SECOND } from '../model/duration.ts';
import { formatVersion, type Version } from '../model/image.ts';
import type { Comparison, LiveState, RolloutStatus, SyncOperation } from '../model/live.ts';
import type { FailureCause, VersionRecord } from '../model/record.ts';
import { formatDuration, shortVersion } from '../model/words.ts';
import type { Workloads, WorkloadSummary } from '../model/workload.ts';
import { syncBlocker } from './sync-blocker.ts';

/** What the rules in this folder take and give. */

// Argo CD updates health, pods and syncs in separate loops. A state counts once it has lasted this long.
export const SETTLE_MS = 5 * SECOND;
const STUCK_MS = 30 * MINUTE;

export interface RolloutFacts {
  /** `namespace/name`. */
  application: string;
  /** The version that the target holds, and what the ledger knows of it. */
  entry: VersionRecord;
  status: RolloutStatus;
  /** Whether Argo CD's last comparison had the version. */
  isCompared: boolean;
  /** Argo CD's last sync, if that had the version. */
  sync?: SyncOperation;
  /** An earlier sync of the version that failed. */
  failedSync?: SyncOperation;
  /** The Application's workloads, if they were read. */
  workloads?: Workloads & { readAt: number };
  /** The versions of the artifact in a list of images. Undefined for a chart, which no image shows. */
  versionsIn?: (images: readonly string[]) => Version[];
  deadlineMs: number | undefined;
  now: number;
}

export type ComparedFacts = RolloutFacts & { comparison: Comparison };

export interface Judgement extends Pick<VersionRecord, 'appliedAt' | 'crashingSince' | 'ranDigests'> {
  state: LiveState;
  detail: string;
  /** Since when it is healthy. */
  since?: number;
  /** It turned healthy with this version, but only a moment ago. */
  isSettling?: boolean;
  /** It was healthy, and is not now. */
  isBreak?: boolean;
  /** The verdict may change while the Application's status stays as it is. */
  isOpen?: boolean;
  failure?: { cause: FailureCause; at: number };
  /** Set if the workloads gave the verdict. */
  workloads?: WorkloadSummary[];
}

export const pending = (detail: string): Judgement => ({ state: 'pending', detail });
export const progressing = (detail: string): Judgement => ({ state: 'progressing', detail });
export const undetermined = (detail: string): Judgement => ({ state: 'unknown', detail });

export function failedBy(cause: FailureCause, at: number, detail: string): Judgement {
  return { state: cause === 'no-effect' ? 'no-effect' : 'failed', detail, failure: { cause, at } };
}

export const describeVersions = (versions: readonly Version[]): string =>
  versions.map((version) => shortVersion(formatVersion(version))).join(' and ');

/** Still not healthy. Past its `deadline` that is a failure if `mayFail`, and otherwise a reason to tell somebody. */
export function judgeProgress(
  { entry, deadlineMs, now }: RolloutFacts,
  since: number,
  detail: string,
  mayFail: boolean,
): Judgement {
  const limit = deadlineMs ?? STUCK_MS;
  const at = Math.max(since, entry.write ? entry.at : 0) + limit;
  if (now < at) return progressing(detail);
  const late = `it is not healthy after ${formatDuration(limit)}`;
  if (deadlineMs && mayFail) return failedBy('deadline', at, `${late}, its deadline (${detail})`);
  return { ...progressing(`${late} (${detail})`), failure: { cause: 'stuck', at } };
}

/** Argo CD has not applied the version, and no sync is doing so. A rollback that cannot land is a failure. */
export function notApplied(
  { application, entry, status, comparison, now }: ComparedFacts,
  plain: string,
): Judgement {
  if (comparison.error) return pending(`Argo CD cannot compare it just now: ${comparison.error.message}`);
  const rules = status.syncRules;
  const blocker = rules && syncBlocker(rules, application, now);
  if (!blocker) return pending(plain);
  // Most syncs end by themselves within a minute.
  const mayEnd = !!rules.running && !rules.running.isHeld && now - rules.running.since < MINUTE;
  const isBlocked = entry.write?.reason === 'rolled-back' && !mayEnd;
  return {
    ...pending(blocker),
    isOpen: !!rules.running,
    failure: isBlocked ? { cause: 'blocked', at: now } : undefined,
  };
}
