import { liveOf } from '../ledger/observe-rollout.ts';
import { statusSeen } from '../ledger/rollout-facts.ts';
import { withSettlement, type Settlement } from '../ledger/settlements.ts';
import { proposedEntry } from '../ledger/versions.ts';
import { dropIntent, dropProposal, markProposed, markWritten } from '../ledger/writes.ts';
import { judgeByPods } from '../live/by-application.ts';
import { runsVersion } from '../live/versions.ts';
import type { Live } from '../model/live.ts';
import type { RecordChange } from '../model/record.ts';
import type { UpdateDelivery } from '../model/watch-status.ts';
import { mergeAwaitedSince } from '../watches/watch-check.ts';
import { isUndecided, type Update, type WriteResult } from './update.ts';

/** What the end of a write means for its watch's record and status. */

/** The status is from before the write. This says what a check would say of it, so that a quiet one stores nothing. */
export function liveAfterWrite({ intent, observation, ...update }: Update): Live {
  const status = observation ? statusSeen(update.record, observation) : update.status;
  const isJudgedByPods = !!intent && !status.comparison && !runsVersion(status.running, intent.version);
  if (isJudgedByPods) {
    return liveOf(judgeByPods({ entry: intent, status, now: intent.at }), status.running);
  }
  const detail = status.health ? 'Argo CD has not read this version yet' : 'Argo CD has reported no health';
  return liveOf({ state: status.health ? 'pending' : 'unknown', detail }, status.running);
}

export function deliveryOf(result: WriteResult): UpdateDelivery | undefined {
  switch (result.status) {
    case 'written':
      return { commit: result.commit?.commit, url: result.commit?.url, ...result.merge };
    case 'proposed':
      return { ...(result.pushed ?? result.verdict), mergeAwaitedSince: result.mergeAwaitedSince };
    case 'previewed':
      return { isPreview: true, message: result.verdict?.message, mentions: result.verdict?.mentions };
    default:
      // A pull request that could not be looked at just now is still waited for.
      return ('fault' in result ? result.fault : result.update.fault)?.retryable
        ? {
            mergeAwaitedSince: mergeAwaitedSince(result.update),
            checkEveryMs: proposedEntry(result.update.record)?.proposal?.verdict?.checkEveryMs,
          }
        : undefined;
  }
}

export const isDeclinedRollback = (result: WriteResult): boolean =>
  result.status === 'proposed' &&
  result.verdict.reason === 'pull-request-declined' &&
  result.update.decision?.cause === 'order';

export function changeAfterWrite(result: WriteResult, at: number): RecordChange | undefined {
  const { update, commit } = result;
  const id = update.intent?.id;
  if (result.status === 'unchanged') return isUndecided(update) ? undefined : dropProposal;
  if (id === undefined) return undefined;
  if (result.status === 'written')
    return (record) =>
      dropProposal(markWritten(record, id, { at, commit: (result.merge ?? commit)?.commit }));
  if (result.status === 'proposed' && isDeclinedRollback(result)) {
    const message = result.verdict.message;
    const refusal: Settlement = { is: 'refused', at: update.record.rollback?.at ?? 0, message };
    return (record) => withSettlement(dropProposal(dropIntent(record, id)), refusal);
  }
  if (result.status === 'proposed')
    return (record) =>
      markProposed(record, id, { verdict: result.verdict, mergeAwaitedSince: result.mergeAwaitedSince });
  // After any other failure the write may have been carried out all the same, so its intent stays.
  return result.status === 'failed' && !result.fault.retryable
    ? (record) => dropIntent(record, id)
    : undefined;
}
