import { outOfTime } from '../../../core/model/cancellation.ts';
import { groupBy, unique, type NonEmpty } from '../../../core/model/collections.ts';
import { asFault, Fault } from '../../../core/model/fault.ts';
import type { Delivery, Proposal, Workspace } from '../../../core/model/ports/git.ts';
import { isLate, type Context } from '../../context.ts';
import { fenceMerge } from '../fence.ts';
import { failedWrite, type GitUpdate, type Update, type WriteResult } from '../../../core/writing/update.ts';
import type { MergePlan } from '../../../core/writing/auto-merge.ts';
import { deliveredWrite, leftOutWrite } from '../../../core/writing/git-results.ts';
import { mergePlansOf, proposalsOf } from '../../../core/writing/proposals.ts';
import { paceMerges } from '../pace-merges.ts';
import type { Writer } from './writer.ts';

// Each costs several requests to the forge, and a round has to fit one invocation.
const PULL_REQUESTS_PER_ROUND = 10;

const nextRound = (why: string): Fault => new Fault('write-conflict', why, { retryable: true });

/** A proposal, and the updates that it carries. */
type Carried = [Proposal, NonEmpty<GitUpdate>];

/** Sets aside the pull requests for which this round has no room. */
function byTurn(all: readonly Carried[]): { due: Carried[]; waiting: Carried[] } {
  const requests = unique(all.flatMap(([{ pullRequest, targetKey }]) => (pullRequest ? [targetKey] : [])));
  const later = new Set(requests.slice(PULL_REQUESTS_PER_ROUND));
  const waits = ([{ pullRequest, targetKey }]: Carried): boolean => !!pullRequest && later.has(targetKey);
  return { due: all.filter((one) => !waits(one)), waiting: all.filter(waits) };
}

const updatesOf = (carried: readonly Carried[]): Update[] => carried.flatMap(([, own]) => own);

const failAll = (carried: readonly Carried[], error: unknown): Delivery[] =>
  carried.map(() => ({ status: 'failed', fault: asFault(error) }));

async function deliver(
  context: Context,
  workspace: Workspace,
  carried: readonly Carried[],
): Promise<Delivery[]> {
  if (isLate(context)) return failAll(carried, outOfTime());
  return workspace
    .deliver(carried.map(([proposal]) => proposal))
    .catch((error: unknown) => failAll(carried, error));
}

/** A change is only ever pushed with its own login. Once one login has moved the branch, the others start over. */
async function* deliverByLogin(
  context: Context,
  due: readonly Carried[],
  plans: ReadonlyMap<Update, MergePlan>,
): AsyncIterable<WriteResult[]> {
  let hasMoved = false;
  for (const [workspace, carried] of groupBy(due, ([, [first]]) => first.checkout.workspace)) {
    const deliveries: Delivery[] = hasMoved
      ? failAll(carried, nextRound('Another login was pushing to the branch.'))
      : await deliver(context, workspace, carried);
    hasMoved ||= deliveries.some((one) => one.status === 'committed' && one.branch === workspace.branch);
    const delivered = deliveries.flatMap((delivery, index) => {
      const [, own = []] = carried[index] ?? [];
      const wait = 'wait' in delivery ? delivery.wait : undefined;
      return own.map((update) => ({ result: deliveredWrite(update, delivery, plans.get(update)), wait }));
    });
    yield await paceMerges(context, delivered);
  }
}

/** Write-back `git`: one commit for the lane's branch, and one for each target branch or pull request. */
export const gitWriter: Writer = async function* (context, updates) {
  const plans = mergePlansOf(updates);
  const all = [...proposalsOf(updates, plans)].map(([proposal, own]): Carried => [
    { ...proposal, beforeMerge: () => fenceMerge(context, own, updates) },
    own,
  ]);
  const { due, waiting } = byTurn(all);
  yield* deliverByLogin(context, due, plans);

  const queued = nextRound('Other pull requests were ahead of this one.');
  const proposed = new Set(updatesOf(all));
  const leftOut = updates.filter((update) => !proposed.has(update));
  yield [
    ...updatesOf(waiting).map((update) => failedWrite(update, queued)),
    ...leftOut.map((update) => leftOutWrite(update, plans.get(update))),
  ];
};
