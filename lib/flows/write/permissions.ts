import { branchOf, isInGit, sameRepository, sourceRefsOf } from '../../core/edits/sources.ts';
import type { Application } from '../../core/model/application.ts';
import { remember, unique } from '../../core/model/collections.ts';
import { asFault } from '../../core/model/fault.ts';
import type { Git, GitLogin } from '../../core/model/ports/git.ts';
import { coOwnersByValue } from '../../core/writing/shared-values.ts';
import type { Checkout, Update } from '../../core/writing/update.ts';
import { inTime, type Context } from '../context.ts';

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

/** A co-owner that may not write a value must not block it. So where they have several logins, each login is tried. */
export async function failReadOnlyCoOwners(context: Context, updates: readonly Update[]): Promise<Update[]> {
  const mixed = coOwnersByValue(updates).filter(
    (coOwners) => unique(coOwners.map(({ checkout }) => checkout?.login.id)).length > 1,
  );
  const inDoubt = new Set(mixed.flat());
  const probes = new Map<string, Promise<void>>();
  return Promise.all(
    updates.map(async (update) => {
      if (!inDoubt.has(update) || !update.checkout) return update;
      const { login, target } = update.checkout;
      try {
        await remember(probes, login.id, () =>
          inTime(context, () => context.git.probePush(target.url, login)),
        );
        return update;
      } catch (error) {
        // If the server could not tell just now, the others wait as for any co-owner that is undecided.
        const fault = asFault(error);
        return { ...update, fault, edits: undefined, reading: fault.retryable ? update.reading : undefined };
      }
    }),
  );
}
