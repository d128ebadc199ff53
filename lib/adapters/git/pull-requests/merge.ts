import { fingerprint, unique } from '../../../core/model/collections.ts';
import { MINUTE, SECOND } from '../../../core/model/duration.ts';
import type { Delivery, MergeWait, Proposal } from '../../../core/model/ports/git.ts';
import type { FileEdit } from '../../../core/model/target.ts';
import { isMergeRefusal } from '../../forges/faults.ts';
import type { Forge, Obstacle, PullRequest } from '../../forges/forge.ts';
import { deleteBranch, tipOf } from '../branches.ts';
import type { Commit } from '../format/objects.ts';
import type { GitSession } from '../session.ts';
import { Snapshot } from '../snapshot.ts';
import { stage, type BaseBranch, type Staged } from '../staging.ts';

// A quick check may pass before a slow one has shown up.
const CHECKS_APPEAR_MS = 30 * SECOND;
// With no check by then, the repository is taken to have none.
const NO_CHECKS_MS = 2 * MINUTE;
// How Gitea and Bitbucket refuse a request that must first catch up with its base.
const MUST_CATCH_UP = /behind|fast.?forward|diverg/i;
// How Gitea and GitHub refuse a request that they are still examining.
const NOT_YET = /try.* again/i;

/** An open pull request whose one commit is tagwire's, and makes just the change that is wanted. */
export interface MergeCandidate {
  session: GitSession;
  base: BaseBranch;
  forge: Forge;
  request: PullRequest;
  tip: Commit;
  /** How the base has moved since that commit: not at all, in other files, or in the request's own. */
  drift: 'none' | 'elsewhere' | 'same-files';
  proposals: readonly Proposal[];
}

/** Undefined if the commit would not be the wanted change, once it is merged. */
export async function driftOf(
  session: GitSession,
  { snapshot }: BaseBranch,
  tip: Commit,
  wanted: Staged,
): Promise<MergeCandidate['drift'] | undefined> {
  const [parent = ''] = tip.parents;
  if (parent === snapshot.commit.id)
    return (await snapshot.change(wanted.edits)).tree === tip.tree ? 'none' : undefined;
  // After a forced push to the base, a merge would bring back what that dropped.
  if (!(await session.objects.contains(snapshot.commit.id, parent))) return undefined;
  const earlier = await Snapshot.of(session.objects, parent);
  const { edits } = await stage(session, earlier, wanted.included, new Map());
  const pathsOf = (some: FileEdit[]): string => fingerprint(some.map(({ path }) => path));
  if (pathsOf(edits) !== pathsOf(wanted.edits)) return undefined;
  if ((await earlier.change(edits)).tree !== tip.tree) return undefined;
  return fingerprint(edits) === fingerprint(wanted.edits) ? 'elsewhere' : 'same-files';
}

/** The base's head after the merge. Undefined while the forge is still at it. */
async function merge({
  session,
  base,
  forge,
  request,
  tip,
  proposals,
}: MergeCandidate): Promise<string | undefined> {
  const before = await tipOf(session, base.branch);
  for (const proposal of proposals) await proposal.beforeMerge?.();
  if (!(await forge.merge(request, tip.id))) return undefined;
  const [head, left] = [await tipOf(session, base.branch), await tipOf(session, request.branch)];
  if (left === tip.id) await deleteBranch(session, request.branch, tip.id);
  return head === before ? undefined : head;
}

/** Merges it if its checks and the forge allow. Undefined if its commit should be made again on the base. */
export async function mergeIfReady(candidate: MergeCandidate): Promise<Delivery | undefined> {
  const { session, forge, request, tip, drift } = candidate;
  const [{ url }, since] = [request, tip.at];
  const waiting = (wait: MergeWait): Delivery => ({ status: 'present', url, wait });
  const heldByForge = ({ why, isOutdated, needsPerson }: Obstacle): Delivery | undefined => {
    const mayHelp = drift === 'same-files' || (drift === 'elsewhere' && isOutdated);
    return mayHelp ? undefined : waiting({ kind: 'forge', since, why, needsPerson });
  };

  const age = session.platform.clock.now() - since;
  if (age < CHECKS_APPEAR_MS) return waiting({ kind: 'checks', since });
  const { checks, obstacle } = await forge.readiness(request, tip.id);
  const names = unique(checks.filter(({ state }) => state === 'failed').map(({ name }) => name)).sort();
  // A newer base may have mended what failed.
  if (names.length > 0)
    return drift === 'none' ? waiting({ kind: 'failed-checks', since, names }) : undefined;
  const arePending =
    checks.length === 0 ? age < NO_CHECKS_MS : checks.some(({ state }) => state === 'pending');
  if (arePending) return waiting({ kind: 'checks', since });
  if (obstacle) return heldByForge(obstacle);

  try {
    const commit = await merge(candidate);
    if (commit) return { status: 'merged', commit, url };
    return waiting({ kind: 'forge', since, why: 'the forge is still merging it' });
  } catch (error) {
    if (!isMergeRefusal(error)) throw error;
    const words = error.message.replace(/\.$/, '');
    const needsPerson = error.status !== 409 && !NOT_YET.test(words);
    return heldByForge({ why: words, isOutdated: MUST_CATCH_UP.test(words), needsPerson });
  }
}
