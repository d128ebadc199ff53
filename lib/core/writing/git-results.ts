import type { Verdict } from '../model/fault.ts';
import { formatVersion } from '../model/image.ts';
import type { Delivery } from '../model/ports/git.ts';
import { REASONS } from '../model/reasons/index.ts';
import type { UpdateDelivery } from '../model/watch-status.ts';
import { wantedVersion } from '../watches/watch-check.ts';
import { failedWrite, unchangedWrite, type GitUpdate, type Update, type WriteResult } from './update.ts';
import type { MergePlan } from './auto-merge.ts';
import { mergedDelivery, mergeStandingOf } from './merge-reports.ts';

/** What a delivery to git means for each update that it carried. */

/** What later checks report of a version that waits beside the tracked branch; undefined if it does not wait. */
function waitingVerdict(
  { watch: { writeBack }, checkout }: GitUpdate,
  version: string,
  delivery: Delivery,
): Verdict | undefined {
  if (delivery.status === 'failed') {
    const { reason, message } = delivery.fault;
    return REASONS[reason].outcome === 'skipped' ? { reason, message } : undefined;
  }
  if (writeBack.method !== 'git') return undefined;
  if (writeBack.pullRequest)
    return {
      reason: 'pull-request-open',
      message: `${version} waits in a pull request. Review and merge it.`,
      url: delivery.url,
    };
  const isOnTracked = delivery.status === 'committed' && delivery.branch === checkout.workspace.branch;
  if (!writeBack.targetBranch || isOnTracked) return undefined;
  return {
    reason: 'on-target-branch',
    message: `${version} is on the branch that git-branch names. Merge that branch.`,
  };
}

/** How to report a version that came to its side branch just now, or in a try whose answer was lost. */
function pushedDelivery(
  { stored, intent, watch: { writeBack } }: GitUpdate,
  delivery: Delivery,
  verdict: Verdict,
): UpdateDelivery | undefined {
  const wasInDoubt = stored.versions.some(({ id, state }) => id === intent?.id && state === 'intended');
  if (delivery.status === 'failed' || (delivery.status === 'present' && !wasInDoubt)) return undefined;
  const commit = delivery.status === 'present' ? undefined : delivery.commit;
  if (writeBack.method !== 'git' || !writeBack.pullRequest) return { commit, url: delivery.url };
  return { ...verdict, reason: 'pull-request-opened', commit };
}

function mergedWrite(update: Update, { commit, url }: { commit: string; url: string }): WriteResult {
  const decision = wantedVersion(update) && update.decision;
  return decision
    ? { update, status: 'written', merge: mergedDelivery(decision, commit, url) }
    : unchangedWrite(update);
}

/** For an update that no proposal carries. */
export function leftOutWrite(update: Update, plan: MergePlan | undefined): WriteResult {
  const standing = plan === 'stands-back' && mergeStandingOf(update, plan);
  return standing ? { update, status: 'proposed', ...standing } : unchangedWrite(update);
}

export function deliveredWrite(
  update: GitUpdate,
  delivery: Delivery,
  plan: MergePlan | undefined,
): WriteResult {
  if (delivery.status === 'merged') return mergedWrite(update, delivery);
  const standing = delivery.status === 'failed' ? undefined : mergeStandingOf(update, plan, delivery);
  const commit = delivery.status === 'committed' ? delivery : undefined;
  const version = wantedVersion(update);
  const verdict = standing?.verdict ?? (version && waitingVerdict(update, formatVersion(version), delivery));
  if (verdict)
    return {
      update,
      commit,
      status: 'proposed',
      verdict,
      mergeAwaitedSince: standing?.mergeAwaitedSince,
      pushed: pushedDelivery(update, delivery, verdict),
    };
  if (delivery.status !== 'failed') return { update, commit, status: version ? 'written' : 'unchanged' };
  return failedWrite(update, update.fault ?? delivery.fault);
}
