import { branchOf, isInGit, sameRepository, sourceRefsOf } from '../../core/edits/sources.ts';
import type { Application } from '../../core/model/application.ts';
import type { Git, GitLogin } from '../../core/model/ports/git.ts';
import type { Checkout, Update } from './update.ts';

/** Tenancy on the write path. docs/security.md has the rules. */

/** Whether one of the Application's sources follows the branch. */
async function isTracked(
  git: Git,
  application: Application,
  url: string,
  login: GitLogin,
  branch: string,
): Promise<boolean> {
  const inGit = sourceRefsOf(application)
    .map(({ source }) => source)
    .filter(isInGit);
  const here = inGit.filter(({ repoURL }) => sameRepository(repoURL, url));
  const tracked = (here.length > 0 ? here : inGit).map(({ targetRevision }) => branchOf(targetRevision));
  if (tracked.includes(branch)) return true;
  const followsDefault = tracked.length === 0 || tracked.includes(undefined);
  return followsDefault && (await git.head(url, undefined, login)).branch === branch;
}

/** Fails with `not-permitted` unless the watch may start from this branch. It needs nothing that is on it. */
export async function permitBaseBranch(
  git: Git,
  { application, watch: { writeBack } }: Pick<Update, 'application' | 'watch'>,
  { target, login, policy }: Pick<Checkout, 'target' | 'login' | 'policy'>,
  branch: string,
): Promise<void> {
  const isInDoubt = writeBack.method === 'git' && !!writeBack.baseBranch && !!policy.ownerOn(branch);
  policy.permitBranch(branch, !isInDoubt || (await isTracked(git, application, target.url, login, branch)));
}
