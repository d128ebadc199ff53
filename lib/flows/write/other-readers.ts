import { posix } from 'node:path';
import { childOf, inRepository } from '../../core/edits/paths.ts';
import { branchOf, isInGit, isRefOnly, sameRepository, sourceRefsOf } from '../../core/edits/sources.ts';
import { readerOf } from '../../core/edits/targets/override-files.ts';
import { placeOf } from '../../core/ledger/observe-target.ts';
import { keyOf } from '../../core/model/application.ts';
import { within } from '../../core/model/batches.ts';
import { SECOND } from '../../core/model/duration.ts';
import { asFault, Fault, mentionsOf } from '../../core/model/fault.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { GitTarget, Reading } from '../../core/model/target.ts';
import { Round } from './round.ts';
import type { GitUpdate, Update } from '../../core/writing/update.ts';

/** An override file goes by its Application's name, which an Application of another Argo CD may have too. */

const LOOKUP_MS = 3 * SECOND;

async function readsFile(
  other: Instance,
  { url }: GitTarget,
  file: string,
  isBranch: (tracked: string | undefined) => Promise<boolean>,
): Promise<boolean> {
  const application = await other.argocd.getApplication(readerOf(other, file)).catch((error: unknown) => {
    // A namespace that is hidden from us has no Application that we know.
    if (asFault(error).status !== 403) throw error;
  });
  for (const { source } of application ? sourceRefsOf(application) : []) {
    const folder = isInGit(source) && !isRefOnly(source) ? inRepository('', source.path ?? '') : undefined;
    const isSameFile = folder !== undefined && childOf(folder, posix.basename(file)) === file;
    if (
      isSameFile &&
      sameRepository(source.repoURL, url) &&
      (await isBranch(branchOf(source.targetRevision)))
    )
      return true;
  }
  return false;
}

/** Whoever was there first keeps the file, so that nobody can stop an Application by taking its name elsewhere. */
function hasUsed(update: Update, reading: Reading, file: string): boolean {
  const { target } = placeOf({ subject: update, reading });
  return update.stored.versions.some(
    ({ place }) => place.target === target && place.values.some((value) => value.startsWith(`${file}#`)),
  );
}

/** Fails with `not-permitted` if a tenant's own override file is also that of an Application of another instance. */
export async function permitOwnFile(round: Round, update: GitUpdate, reading: Reading): Promise<void> {
  const { target, policy, login, workspace } = update.checkout;
  const file = reading.files.find((path) => path === target.ownFile);
  if (!file || !policy.needsAllow(file) || hasUsed(update, reading, file)) return;
  const isBranch = async (tracked: string | undefined): Promise<boolean> =>
    workspace.branch === (tracked ?? (await round.context.git.head(target.url, undefined, login)).branch);
  const remedy = `To permit it anyway, add this under "allow" in tagwire.yaml: - {projects: ["${update.app.project}"], paths: ["${file}"]}`;

  const others = round.instances.filter(({ name }) => name !== update.instance.name);
  await Promise.all(
    others.map(async (other) => {
      const reads = await within(
        LOOKUP_MS,
        readsFile(other, target, file, isBranch).catch(() => undefined),
      );
      if (reads)
        throw new Fault(
          'not-permitted',
          `An Application of the instance ${other.name} reads ${file} too. Use another name or folder. ${remedy}`,
          {
            mentions: mentionsOf(
              [{ instance: other.name, application: keyOf(readerOf(other, file)) }],
              `It may not write ${file}. Use another name or folder. ${remedy}`,
            ),
          },
        );
      if (reads !== undefined) return;
      const message = `The instance ${other.name} did not tell whether one of its Applications reads ${file}. Mend that instance. ${remedy}`;
      throw new Fault('cluster-unreachable', message, { retryable: true });
    }),
  );
}
