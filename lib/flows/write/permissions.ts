import { posix } from 'node:path';
import { kindOf } from '../../core/artifacts/index.ts';
import { inRepository } from '../../core/edits/paths.ts';
import { branchOf, isInGit, isRefOnly, sameRepository, sourceRefsOf } from '../../core/edits/sources.ts';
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

/**
 * Of the files that a failed reading opened, those that it would have written. Its fault may quote them, so they
 * must be permitted before it is shown.
 */
export function filesMeant({ application, watch }: Update, opened: readonly string[]): string[] {
  const { kind, path } = (watch.writeBack.method === 'git' && watch.writeBack.target) || {};
  if (!kindOf(watch).editor.isSetByValues || kind === 'yaml') return [...opened];
  const sourceRefs = sourceRefsOf(application);
  const named = sourceRefs.flatMap(
    ({ source }) => inRepository(inRepository('', source.path ?? '') ?? '', path ?? '') ?? [],
  );
  const isOverride = (file: string): boolean => posix.basename(file).startsWith('.argocd-source');
  const isUnder = (file: string): boolean =>
    named.some((one) => one === '' || `${file}/`.startsWith(`${one}/`));

  if (kind === 'override')
    return opened.filter((file) => posix.basename(file) === posix.basename(path ?? ''));
  if (kind === 'kustomization')
    return opened.filter(
      (file) =>
        named.includes(posix.dirname(file).replace(/^\.$/, '')) &&
        /^kustomization/i.test(posix.basename(file)),
    );
  const mayWriteOtherFiles = sourceRefs.some((ref) => ref.kind === 'Directory' || isRefOnly(ref.source));
  if (!kind && !mayWriteOtherFiles) return [];
  const candidates = opened.filter((file) => !isOverride(file) && posix.basename(file) !== 'Chart.yaml');
  return path && candidates.some(isUnder) ? candidates.filter(isUnder) : candidates;
}
