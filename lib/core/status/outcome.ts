import type { Version } from '../model/image.ts';
import { REASONS, type Reason } from '../model/reasons/index.ts';
import type { FailureCause } from '../model/record.ts';
import type { Result } from '../model/result.ts';
import type { RolloutProgress, WatchStatus } from '../model/watch-status.ts';

const REASON_OF_FAILURE: Record<FailureCause, Reason> = {
  missing: 'rollout-failed',
  blocked: 'sync-blocked',
  degraded: 'rollout-failed',
  sync: 'rollout-failed',
  render: 'rollout-failed',
  deadline: 'rollout-stuck',
  stuck: 'rollout-stuck',
  'no-effect': 'no-effect',
};

/** A version of ours that failed outweighs whatever keeps the watch where it is. */
export function outweighingFailure({
  rollout,
  update,
  delivery,
  fault,
}: WatchStatus): RolloutProgress['failure'] {
  const reason = fault?.reason ?? delivery?.reason ?? update?.reason ?? 'up-to-date';
  const stays = ['unchanged', 'skipped'].includes(REASONS[reason].outcome) || reason === 'promotion-stalled';
  return stays ? rollout.failure : undefined;
}

/** The one reason code that sums a status up. */
export function outcomeOf(status: WatchStatus): Pick<Result, 'outcome' | 'reason'> {
  const { update, delivery, fault } = status;
  const failure = outweighingFailure(status);
  if (failure) return { outcome: 'failed', reason: REASON_OF_FAILURE[failure.cause] };
  const reason = fault?.reason ?? delivery?.reason ?? update?.reason ?? 'up-to-date';
  const { outcome } = REASONS[reason];
  return { outcome: outcome === 'updated' && delivery?.isPreview ? 'would-update' : outcome, reason };
}

/** The version that the target has after this status. */
export function versionInTarget(status: WatchStatus): Version | undefined {
  const { update, current } = status;
  const { outcome, reason } = outcomeOf(status);
  if (outcome === 'updated' && reason !== 'pull-request-opened') return update?.to;
  return update ? update.from : current;
}
