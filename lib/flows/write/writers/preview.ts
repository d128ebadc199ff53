import { madeEdits } from '../../../core/edits/draft.ts';
import { groupBy } from '../../../core/model/collections.ts';
import type { Context } from '../../context.ts';
import { applicationKeyOf, wantedVersion } from '../../../core/watches/watch-check.ts';
import { failedWrite, unchangedWrite, type Update, type WriteResult } from '../../../core/writing/update.ts';
import type { MergePlan } from '../../../core/writing/auto-merge.ts';
import { diffOfFiles, diffOfPatch } from '../../../core/edits/diff.ts';
import { mergeStandingOf } from '../../../core/writing/merge-reports.ts';
import { patchOf } from './patch.ts';
import { mergePlansOf, proposalsOf } from '../../../core/writing/proposals.ts';
import type { Writer } from './writer.ts';

/** By update: why it cannot go in one patch or commit with the others of its Application, though it works alone. */
async function jointFaults(context: Context, updates: readonly Update[]): Promise<Map<Update, unknown>> {
  const patches = groupBy(
    updates.filter((update) => update.target.kind === 'spec' && wantedVersion(update)),
    applicationKeyOf,
  );
  const trials: (readonly [Update[], () => unknown])[] = [
    ...[...patches.values()].map((own) => [own, () => patchOf(context, own)] as const),
    ...[...proposalsOf(updates)].map(
      ([proposal, own]) =>
        [own, () => proposal.edit(own[0].checkout.workspace.files).then(madeEdits)] as const,
    ),
  ];
  const faults = new Map<Update, unknown>();
  for (const [own, attempt] of trials.filter(([{ length }]) => length > 1)) {
    try {
      await attempt();
    } catch (error) {
      for (const update of own) faults.set(update, error);
    }
  }
  return faults;
}

/** By update: why its target branch would be refused. */
async function branchFaults({ git }: Context, updates: readonly Update[]): Promise<[Update, unknown][]> {
  const named = [...proposalsOf(updates)].filter(
    ([{ targetBranch, changes }]) => targetBranch && changes.length > 0,
  );
  const faults = named.map(([proposal, own]) => {
    const { target, workspace, login } = own[0].checkout;
    return git.trySideBranch(target.url, workspace.branch, login, proposal).then(
      () => [],
      (error: unknown) => own.map((update): [Update, unknown] => [update, error]),
    );
  });
  return (await Promise.all(faults)).flat();
}

async function previewOf(
  context: Context,
  update: Update,
  plan: MergePlan | undefined,
): Promise<WriteResult> {
  if (update.edits?.length) {
    const verdict = mergeStandingOf(update, plan)?.verdict;
    return { update, status: 'previewed', diff: await diffOfFiles(await madeEdits(update.edits)), verdict };
  }
  if (update.target.kind !== 'spec' || !wantedVersion(update)) return unchangedWrite(update);
  return {
    update,
    status: 'previewed',
    diff: await diffOfPatch(update.application, patchOf(context, [update])),
  };
}

/** A dry run: shows the changes, and writes nothing. */
export const previewWriter: Writer = async function* (context, updates) {
  const faults = new Map([
    ...(await jointFaults(context, updates)),
    ...(await branchFaults(context, updates)),
  ]);
  const plans = mergePlansOf(updates);
  yield await Promise.all(
    updates.map((update) =>
      faults.has(update)
        ? Promise.resolve(failedWrite(update, faults.get(update)))
        : previewOf(context, update, plans.get(update)).catch((error: unknown) => failedWrite(update, error)),
    ),
  );
};
