import type { WorkloadId } from '../model/workload.ts';
import { judgeByApplication, judgeByPods } from './by-application.ts';
import { isApplied, judgeByWorkloads, ranBefore } from './by-workloads.ts';
import {
  failedBy,
  notApplied,
  pending,
  SETTLE_MS,
  undetermined,
  type ComparedFacts,
  type Judgement,
  type RolloutFacts,
} from './judgement.ts';
import { followsWrite } from './versions.ts';

/** The one function that says whether a version works. It is healthy only on evidence for it, and failed only on evidence against it. */

/** A render that fails says nothing against a version that has been applied. */
function judgeRenderError(facts: ComparedFacts): Judgement | undefined {
  const {
    entry,
    comparison: { error, coversSpec },
    isCompared,
    now,
  } = facts;
  if (!error?.isOfRendering || entry.firstHealthyAt !== undefined || isApplied(facts)) return undefined;
  const isOfVersion = isCompared || !entry.write || (coversSpec && followsWrite(entry, error.at));
  if (!isOfVersion) return undefined;
  const detail = `Argo CD cannot render it: ${error.message}`;
  return now - Math.max(error.at, entry.write ? entry.at : 0) < SETTLE_MS
    ? { ...pending(detail), isOpen: true }
    : failedBy('render', error.at, detail);
}

/** A failed sync stands until a whole one succeeds, whatever later commits have started meanwhile. */
function judgeFailedSync(facts: ComparedFacts): Judgement | undefined {
  const { entry, sync, failedSync, now } = facts;
  if (entry.firstHealthyAt !== undefined || (sync?.phase === 'succeeded' && !sync.isPartial))
    return undefined;
  const failed = [sync, failedSync].find((one) => one?.phase === 'failed' && !one.isInterrupted);
  if (!failed) {
    const { failure } = entry;
    if (failure?.cause === 'sync') return failedBy('sync', failure.at, failure.detail);
    return sync?.phase === 'failed' ? pending(`Its sync did not finish: ${sync.message}`) : undefined;
  }
  const [at, detail] = [failed.finishedAt ?? failed.startedAt, `the sync failed: ${failed.message}`];
  // Somebody else's version that was running when it was first seen may be older than that sync.
  const mayBeOlder = !entry.write && !entry.replaces && ranBefore(facts, failed.startedAt);
  return mayBeOlder
    ? undetermined(detail)
    : { ...failedBy('sync', at, detail), appliedAt: Math.min(at, now) };
}

/** A sync that was failing already hides what the version does to its pods. Their failure says more. */
function judgeUnderFailedSync(facts: ComparedFacts, known: readonly WorkloadId[]): Judgement | undefined {
  const [ofSync, { workloads, entry }] = [judgeFailedSync(facts), facts];
  const ofPods =
    ofSync?.failure &&
    workloads &&
    entry.write?.failingBefore &&
    isApplied(facts) &&
    judgeByWorkloads({ ...facts, workloads }, known);
  if (!ofPods) return ofSync;
  const { workloads: summaries, crashingSince, isOpen } = ofPods;
  return ofPods.state === 'failed' ? ofPods : { ...ofSync, workloads: summaries, crashingSince, isOpen };
}

/** A sync that a window holds, or that began before the write, is going to apply something else or nothing. */
function isBehindSync({ entry, comparison: { operation }, status }: ComparedFacts): boolean {
  if (operation?.phase !== 'running' || entry.firstHealthyAt !== undefined) return false;
  return !!status.syncRules?.running?.isHeld || (!!entry.write && !followsWrite(entry, operation.startedAt));
}

/** From one reading. `known` are the workloads that had the version at the one before. */
export function judgeRollout(rollout: RolloutFacts, known: readonly WorkloadId[] = []): Judgement {
  const {
    status: { comparison },
    workloads,
    isCompared,
  } = rollout;
  if (!comparison) return judgeByPods(rollout);
  const facts = { ...rollout, comparison };
  const verdict =
    judgeRenderError(facts) ??
    (isCompared ? judgeUnderFailedSync(facts, known) : undefined) ??
    (isBehindSync(facts) || (!isCompared && comparison.error)
      ? notApplied(facts, 'Argo CD is syncing')
      : undefined) ??
    (isCompared ? undefined : pending('Argo CD has not read this version yet'));
  if (verdict) return verdict;
  const byWorkloads = workloads && judgeByWorkloads({ ...facts, workloads }, known);
  return byWorkloads
    ? { ...byWorkloads, isBreak: byWorkloads.state !== 'healthy' }
    : judgeByApplication(facts);
}
