import type { Decision } from '../model/decision.ts';
import type { Reason } from '../model/reasons/index.ts';
import type { UpdateSize, Watch } from '../model/watch.ts';

/** Rules for versions that go to a target branch or a pull request rather than to the tracked branch. */

const WAITING = new Set<Reason>(['paused', 'outside-window', 'kept-for-soak', 'no-tags', 'no-build-times']);

export const usesSideBranch = ({ writeBack }: Watch): boolean =>
  writeBack.method === 'git' && !!(writeBack.targetBranch ?? writeBack.pullRequest);

/** The largest update whose pull request tagwire merges. */
export const autoMergeOf = ({ writeBack }: Watch): UpdateSize | undefined =>
  writeBack.method === 'git' ? writeBack.pullRequest?.autoMerge : undefined;

/** A target branch on which a person's revert counts. One whose name is a template is a new branch each time. */
export function fixedSideBranch({ writeBack }: Watch): string | undefined {
  const branch = writeBack.method === 'git' && !writeBack.pullRequest ? writeBack.targetBranch : undefined;
  return branch?.includes('{{') ? undefined : branch;
}

/** Such a decision says nothing of what was proposed before, which therefore stays as it is. */
export const isWaiting = ({ reason }: Decision): boolean => WAITING.has(reason);
