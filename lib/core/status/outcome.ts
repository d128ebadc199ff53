import type { Version } from '../model/image.ts';
import { REASONS, type Reason } from '../model/reasons/index.ts';
import type { FailureCause } from '../model/record.ts';
import type { Result } from '../model/result.ts';
import type { VerificationStatus } from '../model/verification.ts';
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
  verification: 'verification-failed',
};

/** Whether the decision only keeps the watch where it is, and so says less than what has become of its version. */
function stays({ update, delivery, fault }: WatchStatus): boolean {
  const reason = fault?.reason ?? delivery?.reason ?? update?.reason ?? 'up-to-date';
  return ['unchanged', 'skipped'].includes(REASONS[reason].outcome) || reason === 'promotion-stalled';
}

export const outweighingFailure = (status: WatchStatus): RolloutProgress['failure'] =>
  stays(status) ? status.rollout.failure : undefined;

export function stuckVerification(status: WatchStatus): VerificationStatus | undefined {
  return stays(status) ? status.rollout.verifications?.find(({ isStuck }) => isStuck) : undefined;
}

/** The one reason code that sums a status up. */
export function outcomeOf(status: WatchStatus): Pick<Result, 'outcome' | 'reason'> {
  const { update, delivery, fault } = status;
  const failure = outweighingFailure(status);
  if (failure) return { outcome: 'failed', reason: REASON_OF_FAILURE[failure.cause] };
  if (stuckVerification(status)) return { outcome: 'failed', reason: 'verification-no-data' };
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
