import { MINUTE, SECOND } from '../model/duration.ts';
import type { RolloutStatus } from '../model/live.ts';
import {
  describeVersions,
  failedBy,
  judgeProgress,
  notApplied,
  pending,
  progressing,
  SETTLE_MS,
  undetermined,
  type ComparedFacts,
  type Judgement,
  type RolloutFacts,
} from './judgement.ts';
import { followsWrite, runsVersion, toSecond } from './versions.ts';

/**
 * Judges a version by its Application's status alone. That has one word for all resources, so on a running Argo CD
 * (`isWary`) any change of it is a break, and Degraded has to last. A status in a file is taken at its word.
 */

const DEGRADED_FOR_MS = MINUTE;
// An Application that was Degraded before a sync gets this long to show the new version's health.
const OLD_HEALTH_MS = 30 * SECOND;

const isWary = ({ status }: RolloutFacts): boolean => !!status.hasWorkloads;

const podsRun = ({ running, shownBy }: RolloutStatus): string =>
  `${shownBy ? 'it runs' : 'the pods run'} ${describeVersions(running)}`;

export const nothingRuns = ({ shownBy }: RolloutStatus): Judgement =>
  undetermined(shownBy ? 'Argo CD does not tell which version of it runs' : 'No pod runs this image');

/** A status without comparisons tells only which pods there are, and how they do. */
export function judgeByPods({
  entry,
  status,
  now,
}: Pick<RolloutFacts, 'entry' | 'status' | 'now'>): Judgement {
  const { running, health, healthSince } = status;
  if (!health) return undetermined('Argo CD has reported no health');
  if (running.length === 0) return nothingRuns(status);
  if (!runsVersion(running, entry.version)) return pending(`Not applied yet: ${podsRun(status)}`);
  const changedAt = Math.min(healthSince ?? now, now);
  if (health === 'Degraded') return failedBy('degraded', changedAt, 'the Application is Degraded');
  if (health !== 'Healthy') return progressing(`The Application is ${health}`);
  const since = entry.healthySince ?? Math.max(changedAt, entry.write ? entry.at : 0);
  return { state: 'healthy', detail: 'Healthy', since };
}

/** The start of a time of health that this reading does not end. */
function lastingSince(facts: ComparedFacts, isHealthy: boolean): number | undefined {
  const {
    entry: { healthySince },
    status,
  } = facts;
  const hasChanged =
    !isHealthy ||
    (status.healthSince ?? 0) > (healthySince ?? 0) ||
    !runsVersion(status.running, facts.entry.version);
  return isWary(facts) && hasChanged ? undefined : healthySince;
}

function judgeUnready(facts: ComparedFacts, start: number, detail: string, isHealthy = false): Judgement {
  const { entry, status } = facts;
  const mayFail = !isWary(facts) || runsVersion(status.running, entry.version);
  const [judged, since] = [judgeProgress(facts, start, detail, mayFail), lastingSince(facts, isHealthy)];
  return since === undefined || (judged.failure && !isWary(facts))
    ? judged
    : { state: 'healthy', detail, since };
}

function judgeDegraded(facts: ComparedFacts): Judgement {
  const { entry, status, sync, now } = facts;
  const changedAt = status.healthSince ?? entry.crashingSince ?? now;
  const appliedAt = Math.max(sync?.startedAt ?? 0, entry.write ? toSecond(entry.at) : 0);
  const isNew = entry.firstHealthyAt === undefined;
  const syncedAt = Math.max(sync?.finishedAt ?? 0, appliedAt);
  if (entry.failure?.cause !== 'degraded' && isWary(facts)) {
    const isSyncing = isNew && sync?.phase === 'running';
    const { operation } = facts.comparison;
    if (
      !isNew &&
      !!operation &&
      !operation.isPartial &&
      operation.startedAt > (entry.firstHealthyAt ?? 0) &&
      operation.startedAt <= changedAt
    )
      return progressing('The Application has been Degraded since a later sync');
    if (isSyncing || now - Math.max(changedAt, isNew ? syncedAt : 0) < DEGRADED_FOR_MS)
      return {
        ...judgeUnready(
          facts,
          Math.max(changedAt, appliedAt),
          'The Application is Degraded, which counts once it has lasted a minute past the sync',
        ),
        crashingSince: changedAt,
      };
  }
  if (changedAt < appliedAt && !entry.failure && isNew && now - syncedAt < OLD_HEALTH_MS)
    return progressing('Still Degraded from before this version');
  return failedBy('degraded', Math.max(changedAt, isNew ? appliedAt : 0), 'the Application is Degraded');
}

function judgeOtherPods(facts: ComparedFacts, at: number): Judgement {
  const { entry, status, comparison } = facts;
  if (status.running.length === 0) return nothingRuns(status);
  const changedManifests = !entry.write || followsWrite(entry, comparison.operation?.startedAt ?? 0);
  if (comparison.kinds.includes('CronJob') && changedManifests)
    return undetermined(`Synced, but ${podsRun(status)}. A CronJob takes the version at its next run`);
  if (isWary(facts) && changedManifests)
    return judgeProgress(
      facts,
      at,
      `Synced, but ${podsRun(status)}. An operator may have yet to replace them, or they must be deleted`,
      false,
    );
  return failedBy('no-effect', at, `Argo CD is Synced and Healthy, but ${podsRun(status)}`);
}

function judgeHealthy(facts: ComparedFacts): Judgement {
  const { entry, status, comparison, sync, now } = facts;
  const runs = runsVersion(status.running, entry.version);
  const detail = `${comparison.isSynced ? 'Synced' : 'OutOfSync'} and ${status.health}`;
  const lasting = lastingSince(facts, true);
  if (runs && lasting !== undefined) return { state: 'healthy', detail, since: lasting };
  // Without pruning, or with a field that a controller changes, a good sync leaves it OutOfSync.
  if (!comparison.isSynced && !(runs && (sync?.phase === 'succeeded' || entry.firstHealthyAt !== undefined)))
    return notApplied(facts, 'The Application is OutOfSync');
  if (isWary(facts) && runs && String(comparison.kinds) === 'CronJob')
    return undetermined('Only its Jobs can tell whether a run has succeeded');
  const syncedAt = comparison.operation?.finishedAt ?? 0;
  const since =
    Math.max(status.healthSince ?? entry.unwellSince ?? 0, syncedAt, entry.write ? entry.at : 0) || entry.at;
  if (comparison.reconciledAt >= syncedAt && now - since >= SETTLE_MS)
    return runs
      ? {
          state: 'healthy',
          detail,
          since: status.healthSince === undefined && entry.unwellSince ? now : since,
        }
      : judgeOtherPods(facts, since);
  if (entry.failure?.cause === 'no-effect' && !runs) return judgeOtherPods(facts, since);
  const isSettling = runs && (status.healthSince ?? 0) >= (sync?.startedAt ?? Infinity);
  return { ...progressing('Synced, and its health is not certain yet'), isSettling };
}

function judgeApplied(facts: ComparedFacts): Judgement {
  const { entry, status, comparison, sync } = facts;
  const { health = 'Unknown', healthSince } = status;
  if (health === 'Degraded') return judgeDegraded(facts);
  if (health === 'Unknown') return undetermined('Argo CD cannot tell its health');
  // Suspended hides nothing worse. Where no canary can be meant and the pods have the version, it is a suspended Job.
  const isOfJob =
    comparison.kinds.includes('Job') &&
    !comparison.kinds.includes('Rollout') &&
    runsVersion(status.running, entry.version);
  if (health === 'Suspended' && !isOfJob) {
    const [since, detail] = [lastingSince(facts, false), 'Suspended, as in a paused canary'];
    return since === undefined ? progressing(detail) : { state: 'healthy', detail, since };
  }
  const [{ operation }, isHealthy] = [comparison, health === 'Healthy' || health === 'Suspended'];
  if (operation?.phase === 'running')
    return judgeUnready(facts, operation.startedAt, 'Argo CD is syncing', isHealthy);
  if (isHealthy) return judgeHealthy(facts);
  return judgeUnready(
    facts,
    Math.max(healthSince ?? entry.unwellSince ?? entry.at, sync?.startedAt ?? 0),
    `The Application is ${health}`,
  );
}

export function judgeByApplication(facts: ComparedFacts): Judgement {
  const { entry, status, comparison, sync } = facts;
  if (comparison.error && entry.healthySince === undefined) return notApplied(facts, '');
  const ranAlready = !entry.write && runsVersion(status.running, entry.version);
  if (!comparison.isSynced && !sync && !ranAlready && entry.appliedAt === undefined)
    return notApplied(facts, 'The Application is OutOfSync, and waits for a sync');
  const judged = judgeApplied(facts);
  const isBreak = isWary(facts) && judged.state !== 'healthy';
  return { appliedAt: Math.max(sync?.startedAt ?? 0, entry.at), isBreak, ...judged };
}
