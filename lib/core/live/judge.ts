import type { FailureCause, VersionRecord } from '../model/record.ts';
import { MINUTE, SECOND } from '../model/duration.ts';
import { formatVersion, type Version } from '../model/image.ts';
import type { Comparison, LiveState, RolloutStatus, SyncOperation } from '../model/live.ts';
import { formatDuration, shortVersion } from '../model/words.ts';

// Argo CD updates health, pods and syncs in separate loops. A state counts once it has lasted this long.
const SETTLE_MS = 5 * SECOND;
// An Application that was Degraded before a sync gets this long to show the new version's health.
const OLD_HEALTH_MS = 30 * SECOND;
const STUCK_MS = 30 * MINUTE;

export interface RolloutFacts {
  /** The version that the target holds, and what the ledger knows of it. */
  entry: VersionRecord;
  status: RolloutStatus;
  /** Whether Argo CD's last comparison had the version. */
  isCompared: boolean;
  deadlineMs: number | undefined;
  now: number;
}

export interface Judgement {
  state: LiveState;
  detail: string;
  /** Since when it is healthy. */
  since?: number;
  /** It turned Healthy with this version, but only a moment ago. */
  isSettling?: boolean;
  appliedAt?: number;
  failure?: { cause: FailureCause; at: number };
}

type Compared = RolloutFacts & { comparison: Comparison };

const withoutPrefix = (tag: string | undefined): string | undefined => tag?.replace(/^v(?=\d)/, '');

/** Pods may show only the tag or only the digest, and a chart may put a `v` before the tag. */
export function runsVersion(running: readonly Version[], { tag, digest }: Version): boolean {
  return running.some((other) =>
    digest && other.digest
      ? other.digest === digest
      : !!tag && withoutPrefix(other.tag) === withoutPrefix(tag),
  );
}

// Argo CD's times have whole seconds.
const toSecond = (ms: number): number => ms - (ms % SECOND);

/** Whether it happened after our write. Of another's write the time is not known. */
export const followsWrite = ({ write, at }: VersionRecord, time: number): boolean =>
  !!write && time >= toSecond(at);

const pending = (detail: string): Judgement => ({ state: 'pending', detail });
const progressing = (detail: string): Judgement => ({ state: 'progressing', detail });
const unknown = (detail: string): Judgement => ({ state: 'unknown', detail });

function failed(cause: FailureCause, at: number, detail: string): Judgement {
  return { state: cause === 'no-effect' ? 'no-effect' : 'failed', detail, failure: { cause, at } };
}

const podsRun = ({ running, shownBy }: RolloutStatus): string =>
  `${shownBy ? 'it runs' : 'the pods run'} ${running.map((version) => shortVersion(formatVersion(version))).join(' and ')}`;

export const nothingRuns = ({ shownBy }: RolloutStatus): Judgement =>
  unknown(shownBy ? 'Argo CD does not tell which version of this chart runs' : 'No pod runs this image');

/** A status without comparisons tells only which pods there are, and how they do. */
function judgeByPods({ entry, status, now }: RolloutFacts): Judgement {
  const { running, health, healthSince } = status;
  if (!health) return unknown('Argo CD has reported no health');
  if (running.length === 0) return nothingRuns(status);
  if (!runsVersion(running, entry.version)) return pending(`Not applied yet: ${podsRun(status)}`);
  const changedAt = Math.min(healthSince ?? now, now);
  if (health === 'Degraded') return failed('degraded', changedAt, 'the Application is Degraded');
  if (health !== 'Healthy') return progressing(`The Application is ${health}`);
  const since = entry.healthySince ?? Math.max(changedAt, entry.write ? entry.at : 0);
  return { state: 'healthy', detail: 'Healthy', since };
}

/** A render that fails says nothing against a version that has been running well. */
function judgeRenderError({ entry, comparison, isCompared, now }: Compared): Judgement | undefined {
  const { error, coversSpec } = comparison;
  if (!error || entry.healthySince !== undefined) return undefined;
  if (error.isOutage) return pending(`Argo CD cannot read its sources: ${error.message}`);
  const isOfVersion = isCompared || !entry.write || (coversSpec && followsWrite(entry, error.at));
  if (!isOfVersion || now - Math.max(error.at, entry.write ? entry.at : 0) < SETTLE_MS) return undefined;
  return failed('render', error.at, `Argo CD cannot render it: ${error.message}`);
}

/** A later commit that changes no manifest starts no sync, and so does not mend one that failed. */
function syncOfVersion({ entry, comparison: { operation } }: Compared): SyncOperation | undefined {
  if (!operation) return undefined;
  const failedBefore = entry.failure?.cause === 'sync' && operation.startedAt <= entry.failure.at;
  const appliedSince = operation.phase === 'succeeded' && followsWrite(entry, operation.startedAt);
  return operation.isLatest || failedBefore || appliedSince ? operation : undefined;
}

function judgeProgress({ entry, deadlineMs, now }: Compared, since: number, detail: string): Judgement {
  const limit = deadlineMs ?? STUCK_MS;
  const start = Math.max(since, entry.write ? entry.at : 0);
  if (now - start >= limit) {
    const at = start + limit;
    const late = `it is not healthy after ${formatDuration(limit)}`;
    if (deadlineMs) return failed('deadline', at, `${late}, its deadline (${detail})`);
    return { ...progressing(`${late} (${detail})`), failure: { cause: 'stuck', at } };
  }
  // Scaling makes an Application Progressing, which is no break in a version's health.
  if (entry.healthySince !== undefined) return { state: 'healthy', detail, since: entry.healthySince };
  return progressing(detail);
}

function judgeDegraded({ entry, status, now }: Compared, sync: SyncOperation | undefined): Judgement {
  const changedAt = status.healthSince ?? now;
  const appliedAt = Math.max(sync?.startedAt ?? 0, entry.write ? toSecond(entry.at) : 0);
  const mayBeOld = changedAt < appliedAt && !entry.failure && entry.firstHealthyAt === undefined;
  if (mayBeOld && now - Math.max(sync?.finishedAt ?? 0, appliedAt) < OLD_HEALTH_MS)
    return progressing('Still Degraded from before this version');
  return failed('degraded', Math.max(changedAt, appliedAt), 'the Application is Degraded');
}

function judgeOtherPods({ entry, status, comparison }: Compared, at: number): Judgement {
  if (status.running.length === 0) return nothingRuns(status);
  const changedManifests = !entry.write || followsWrite(entry, comparison.operation?.startedAt ?? 0);
  if (comparison.hasCronJob && changedManifests)
    return unknown(`Synced, but ${podsRun(status)}. A CronJob takes the version at its next run`);
  return failed('no-effect', at, `Argo CD is Synced and Healthy, but ${podsRun(status)}`);
}

function judgeHealthy(facts: Compared, sync: SyncOperation | undefined): Judgement {
  const { entry, status, comparison, now } = facts;
  const runs = runsVersion(status.running, entry.version);
  const detail = `${comparison.isSynced ? 'Synced' : 'OutOfSync'} and Healthy`;
  if (runs && entry.healthySince !== undefined)
    return { state: 'healthy', detail, since: entry.healthySince };
  if (!comparison.isSynced) return pending('The Application is OutOfSync');
  const syncedAt = comparison.operation?.finishedAt ?? 0;
  const since = Math.max(status.healthSince ?? 0, syncedAt, entry.write ? entry.at : 0) || entry.at;
  if (comparison.reconciledAt >= syncedAt && now - since >= SETTLE_MS)
    return runs ? { state: 'healthy', detail, since } : judgeOtherPods(facts, since);
  if (entry.failure?.cause === 'no-effect' && !runs) return judgeOtherPods(facts, since);
  const isSettling = runs && (status.healthSince ?? 0) >= (sync?.startedAt ?? Infinity);
  return { ...progressing('Synced, and its health is not certain yet'), isSettling };
}

function judgeApplied(facts: Compared, sync: SyncOperation | undefined): Judgement {
  const { health = 'Unknown', healthSince } = facts.status;
  if (sync?.phase === 'failed')
    return failed('sync', sync.finishedAt ?? sync.startedAt, `the sync failed: ${sync.message}`);
  if (health === 'Degraded') return judgeDegraded(facts, sync);
  if (health === 'Unknown') return unknown('Argo CD cannot tell its health');
  if (health === 'Suspended') {
    const since = facts.entry.healthySince;
    const detail = 'Suspended, as in a paused canary';
    return since === undefined ? progressing(detail) : { state: 'healthy', detail, since };
  }
  const { operation } = facts.comparison;
  if (operation?.phase === 'running') return judgeProgress(facts, operation.startedAt, 'Argo CD is syncing');
  if (health === 'Healthy') return judgeHealthy(facts, sync);
  const since = Math.max(healthSince ?? facts.entry.at, sync?.startedAt ?? 0);
  return judgeProgress(facts, since, `The Application is ${health}`);
}

/** Whether a version is deployed and healthy, and since when, from one reading of the Application. */
export function judgeRollout(rollout: RolloutFacts): Judgement {
  const { entry, status, isCompared } = rollout;
  const { comparison } = status;
  if (!comparison) return judgeByPods(rollout);
  const facts = { ...rollout, comparison };
  const renderError = judgeRenderError(facts);
  if (renderError) return renderError;
  if (!isCompared) return pending('Argo CD has not read this version yet');
  const sync = syncOfVersion(facts);
  const ranAlready = !entry.write && runsVersion(status.running, entry.version);
  if (!comparison.isSynced && !sync && !ranAlready && entry.appliedAt === undefined)
    return pending('The Application is OutOfSync, and waits for a sync');
  const appliedAt = entry.appliedAt ?? Math.max(sync?.startedAt ?? 0, entry.at);
  return { appliedAt, ...judgeApplied(facts, sync) };
}
