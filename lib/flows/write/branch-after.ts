import { posix } from 'node:path';
import { HOUR, SECOND } from '../../core/model/duration.ts';
import type { CachedTarget } from '../../core/model/stored-work.ts';
import { nextMergeCheckAt } from '../../core/status/next-check.ts';
import type { Context } from '../context.ts';
import { storeTargets, type BranchAfter } from '../read/target-cache.ts';
import { mergeAwaitedSince, watchIdOf } from '../../core/watches/watch-check.ts';
import { readGitTarget, type GitTargetRead } from './check-out.ts';
import { Round } from './round.ts';
import type { Checkout, WriteResult } from '../../core/writing/update.ts';

// How long a pull request or a target branch is trusted to be as we left it.
const SIDE_BRANCH_LIFETIME_MS = HOUR;
// A message may come a little early by another machine's clock.
const EARLY_MS = 2 * SECOND;
// An entry must fit the store. A target that rests on more files is read by `write` every time.
const MAX_READS = 1000;

function foldersOf(path: string): string[] {
  const folder = posix.dirname(path);
  return folder === '.' ? [''] : [folder, ...foldersOf(folder)];
}

/** Whether nothing is left to do for it at this head, so that `check` may decide from the cache. */
function isDone({ update, status }: WriteResult): boolean {
  const isDelivered = status === 'written' || status === 'proposed' || status === 'unchanged';
  return isDelivered && !!update.edits && update.fault?.reason !== 'target-conflict';
}

/** What `check` may decide from. */
function contentOf(
  result: WriteResult,
  { reading, fault }: GitTargetRead,
): Pick<CachedTarget, 'reading' | 'unreadable'> {
  if (reading) return { reading: isDone(result) ? reading : undefined };
  const isLasting = fault && !fault.retryable && !fault.reason.startsWith('git-');
  return { unreadable: isLasting ? { reason: fault.reason, message: fault.message } : undefined };
}

function sideBranchAfter(
  { clock, pace }: Context,
  result: WriteResult,
  head: string,
  earlier: CachedTarget['sideBranch'],
): CachedTarget['sideBranch'] {
  if (result.status !== 'proposed') return earlier;
  // A command looks at a merge every time, so a later time would only be a write to the store.
  const awaitedSince = mergeAwaitedSince(result.update);
  if (!pace.requeues && awaitedSince !== undefined) return { head, until: 0 };
  const nextCheck = nextMergeCheckAt(awaitedSince, clock.now(), result.verdict.checkEveryMs);
  return { head, until: nextCheck ? nextCheck - EARLY_MS : clock.now() + SIDE_BRANCH_LIFETIME_MS };
}

/** Undefined if the round never opened the branch. */
async function branchAfter(round: Round, results: readonly WriteResult[]): Promise<BranchAfter | undefined> {
  const committed = results.find(({ commit }) => commit && commit.branch === round.branch);
  const workspace = (committed ?? results.find(({ update }) => update.checkout))?.update.checkout?.workspace;
  if (!workspace) return undefined;
  const { commit = workspace.commit, edits = [] } = committed?.commit ?? {};
  const touched = new Set(
    edits.flatMap(({ path, before }) => (before === undefined ? [path, ...foldersOf(path)] : [path])),
  );
  return {
    base: workspace.commit,
    commit,
    files: await workspace.files.after(edits),
    touches: (reads) => reads.some((path) => touched.has(path)),
  };
}

/** The entry for a watch of this round. */
async function entryOf(
  round: Round,
  branch: BranchAfter,
  result: WriteResult,
  checkout: Checkout,
): Promise<CachedTarget> {
  const { update } = result;
  const read = branch.touches(checkout.reads)
    ? await readGitTarget(round, update, branch.files)
    : { ...checkout, reading: update.reading, fault: update.fault };
  const earlier = (await round.cachedTargets()).get(update.id);
  const entry = {
    ...watchIdOf(update),
    fingerprint: update.fingerprint,
    policy: checkout.policy.id,
    sideBranch: sideBranchAfter(round.context, result, branch.base, earlier?.sideBranch),
    places: read.reading?.places ?? [],
    files: read.reading?.files ?? [],
  };
  if (read.reads.length > MAX_READS) return { ...entry, reads: [] };
  const objects = read.readsMore ? undefined : await branch.files.fingerprintOf(read.reads);
  return { ...entry, reads: read.reads, objects, ...contentOf(result, read) };
}

/** Stores what the round's targets say now, so that `check` needs no fetch until somebody else commits. */
export async function cacheTargets(round: Round, results: readonly WriteResult[]): Promise<void> {
  const branch = await branchAfter(round, results);
  if (!branch) return;
  const entries = results.map(async (result) => {
    const { checkout, id } = result.update;
    // Another login may have found the branch at another commit. Its targets are read again next time.
    return checkout?.workspace.commit === branch.base
      ? [[id, await entryOf(round, branch, result, checkout)] as const]
      : [];
  });
  await storeTargets(
    round.context,
    round.lane,
    branch,
    new Map((await Promise.all(entries)).flat()),
    await round.cachedTargets(),
  );
}
