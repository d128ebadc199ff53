import { autoMergeOf } from '../ledger/side-branch.ts';
import type { Decision } from '../model/decision.ts';
import { mentionsOf, type Verdict } from '../model/fault.ts';
import { formatVersion } from '../model/image.ts';
import type { MergeWait } from '../model/ports/git.ts';
import type { UpdateDelivery } from '../model/watch-status.ts';
import { excerpt } from '../model/words.ts';
import { wantedVersion } from '../watches/watch-check.ts';
import type { Update } from './update.ts';
import type { Hindrance, MergePlan } from './auto-merge.ts';

/** What is reported of a pull request under `auto-merge`. The words stay the same for as long as the wait does. */

const CHECKS_NAMED = 5;

export interface MergeStanding {
  verdict: Verdict;
  /** Absent once it is left to a person. */
  mergeAwaitedSince?: number;
}

function whyOpen(plan: MergePlan, wait: MergeWait | undefined): Hindrance | undefined {
  if (plan === 'stands-back')
    return { needs: 'time', why: 'a rollback or a pin in the same files goes first' };
  if (plan !== 'merge') return plan;
  if (wait?.kind === 'edited') return { needs: 'review', why: 'a person has committed to its branch' };
  return wait?.kind === 'forge' ? { needs: 'time', why: wait.why } : undefined;
}

function mergeVerdict(version: string, plan: MergePlan, wait?: MergeWait): Verdict {
  if (wait?.kind === 'failed-checks') {
    const names = wait.names
      .slice(0, CHECKS_NAMED)
      .map((name) => excerpt(name))
      .join(', ');
    return {
      reason: 'checks-failed',
      message: `The pull request of ${version} stays open, since checks failed: ${names}.`,
    };
  }
  const { needs, why, about } = whyOpen(plan, wait) ?? {};
  const sentence = (cause: string | undefined): string => {
    if (needs === 'review') return `The pull request of ${version} is left for review, since ${cause}.`;
    return `The pull request of ${version} ${cause ? `is not merged yet, since ${cause}` : 'is merged once its checks pass'}.`;
  };
  const mentions = about && mentionsOf([about], sentence('it holds an update of another Application'));
  return { reason: needs === 'review' ? 'needs-review' : 'awaiting-merge', message: sentence(why), mentions };
}

/** Undefined where the watch has nothing to do with auto-merge, or wants no version. */
export function mergeStandingOf(
  update: Update,
  plan: MergePlan | undefined,
  { url, wait }: { url?: string; wait?: MergeWait } = {},
): MergeStanding | undefined {
  const version = wantedVersion(update);
  if (!version || !plan || (plan !== 'stands-back' && !autoMergeOf(update.watch))) return undefined;
  const verdict = { ...mergeVerdict(formatVersion(version), plan, wait), url };
  if (verdict.reason === 'needs-review') return { verdict };
  return { verdict, mergeAwaitedSince: wait && 'since' in wait ? wait.since : update.intent?.at };
}

/** A rollback keeps its reason, by which channels hear of it. */
export const mergedDelivery = ({ reason }: Decision, commit?: string, url?: string): UpdateDelivery => ({
  reason: reason === 'rolled-back' ? reason : 'pull-request-merged',
  isMerged: true,
  commit,
  url,
});
