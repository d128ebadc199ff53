import { stepBetween } from '../../core/commits/builds.ts';
import { commitsOfStep } from '../../core/commits/history.ts';
import { faultsOfEdits } from '../../core/edits/batch.ts';
import { batchAsCompleted } from '../../core/model/batches.ts';
import { outOfTime } from '../../core/model/cancellation.ts';
import { groupBy } from '../../core/model/collections.ts';
import { decided } from '../../core/model/decision.ts';
import { SECOND } from '../../core/model/duration.ts';
import { inTime, type Context } from '../context.ts';
import { Evaluator } from '../decide/evaluator.ts';
import { watchesInTurn } from '../decide/turns.ts';
import { applicationKeyOf, wantedVersion, withFault } from '../../core/watches/watch-check.ts';
import { decideGroups } from '../../core/writing/groups.ts';
import { decideSiblings } from '../../core/writing/siblings.ts';
import type { Update } from '../../core/writing/update.ts';
import { forgeReplies } from '../read/forge-replies.ts';
import { patchOf } from './writers/patch.ts';
import { guardedEdits } from '../../core/writing/proposals.ts';

/** Step 2: asks the registries. That comes after the targets were read, so any version in them is known there. */

const FORGE_PATIENCE_MS = 2 * SECOND;

function wantsLabels({ git }: Context, { watch: { writeBack } }: Update): boolean {
  return writeBack.method === 'git' && (git.needsLabels || !!writeBack.pullRequest);
}

async function decideOne(context: Context, evaluator: Evaluator, update: Update): Promise<Update> {
  if (update.fault) return update;
  const evaluated = await evaluator.evaluate(update);
  return inTime(context, () => evaluator.detailsOf(evaluated, wantsLabels(context, update))).then(
    (details) => ({ ...evaluated, ...details }),
    (error: unknown) => withFault(evaluated, evaluated.fault ?? error),
  );
}

/** Once there is something to write, a slow registry is not waited for. Its watches are tried again later. */
async function decideAll(
  context: Context,
  evaluator: Evaluator,
  updates: readonly Update[],
): Promise<Update[]> {
  const made = new Map<string, Update>();
  const { slowRegistryMs } = context.pace;
  const inTurn = watchesInTurn();
  const tasks = updates.map((update) => inTurn(update, () => decideOne(context, evaluator, update)));
  for await (const batch of batchAsCompleted(tasks, {
    windowMs: slowRegistryMs,
    maxDelayMs: slowRegistryMs,
  })) {
    for (const update of batch) made.set(update.id, update);
    if (batch.some(wantedVersion)) break;
  }
  return updates.map((update) => made.get(update.id) ?? withFault(update, outOfTime()));
}

/** Works out what an update alone would change. */
async function planEdits(context: Context, update: Update): Promise<Update> {
  if (!update.reading) return update;
  const version = wantedVersion(update);
  try {
    const edits =
      update.checkout && (await guardedEdits(update.checkout, update.checkout.workspace.files, version));
    if (!version || (edits ?? patchOf(context, [update])).length > 0) return { ...update, edits };
    return {
      ...update,
      edits,
      decision: decided('up-to-date', 'The target says so already.', update.decision?.from),
    };
  } catch (error) {
    return withFault(update, update.fault ?? error);
  }
}

/** Tries the edits before they are written, so that a bad one fails only its own watch. */
async function validateEdits(context: Context, updates: readonly Update[]): Promise<Update[]> {
  const planned = await Promise.all(updates.map((update) => planEdits(context, update)));
  // In the order of the commit, which then finds its text parsed already.
  const inOrder = planned.toSorted((a, b) => (a.id < b.id ? -1 : 1));
  const faults = await faultsOfEdits(new Map(inOrder.map((update) => [update, update.edits ?? []])));
  return planned.map((update) =>
    faults.has(update)
      ? withFault({ ...update, edits: undefined }, update.fault ?? faults.get(update))
      : update,
  );
}

/** A pull request that is opened without its commits gets them when it is next looked at. */
function withProposedCommits(context: Context, updates: readonly Update[]): Promise<Update[]> {
  const ask = forgeReplies(context, FORGE_PATIENCE_MS);
  const described = updates.map(async (update) => {
    const {
      watch: { writeBack },
      record,
      decision,
    } = update;
    const isProposed = writeBack.method === 'git' && writeBack.pullRequest && !context.config.dryRun;
    const step = isProposed && stepBetween(record.builds?.all, decision?.from, wantedVersion(update));
    return step ? { ...update, commits: await commitsOfStep(step, ask) } : update;
  });
  return Promise.all(described);
}

export async function decideUpdates(context: Context, updates: readonly Update[]): Promise<Update[]> {
  const unneeded = new AbortController();
  const asking = context.withSignal(unneeded.signal);
  const evaluator = new Evaluator(asking, undefined, true);
  try {
    const alone = await decideAll(asking, evaluator, updates);
    const loaded = new Map(updates.map((update) => [update.id, update]));
    const grouped = await decideGroups(alone, (update, group) =>
      update.fault
        ? Promise.resolve(update)
        : decideOne(asking, evaluator, { ...(loaded.get(update.id) ?? update), group }),
    );
    const applications = [...groupBy(grouped, applicationKeyOf).values()];
    const together = await Promise.all(
      applications.map((siblings) =>
        decideSiblings(siblings, (update) => decideOne(asking, evaluator, update)),
      ),
    );
    return await validateEdits(context, await withProposedCommits(context, together.flat()));
  } finally {
    unneeded.abort();
  }
}
