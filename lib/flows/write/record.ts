import { liveOf } from '../../core/ledger/observe-rollout.ts';
import { statusSeen } from '../../core/ledger/rollout-facts.ts';
import { withSettlement, type Settlement } from '../../core/ledger/settlements.ts';
import { dropIntent, dropProposal, markProposed, markWritten } from '../../core/ledger/writes.ts';
import { judgeByPods } from '../../core/live/by-application.ts';
import { runsVersion } from '../../core/live/versions.ts';
import type { Live } from '../../core/model/live.ts';
import type { UpdateDelivery } from '../../core/model/watch-status.ts';
import { settledOrderEvents } from '../../core/status/order-events.ts';
import { mergeAwaitedSince, withFault } from '../../core/watches/watch-check.ts';
import { commit } from '../commit/commit.ts';
import { ledgerChangeOf, reportOf, type WatchChange } from '../commit/reports.ts';
import type { Context } from '../context.ts';
import type { RecordChange } from '../store/ledger.ts';
import { isUndecided, type Update, type WriteResult } from '../../core/writing/update.ts';

/** Step 5: records each write as it ends, through `commit`. */

/** The status is from before the write. This says what a check would say of it, so that a quiet one stores nothing. */
function liveAfterWrite({ intent, observation, ...update }: Update): Live {
  const status = observation ? statusSeen(update.record, observation) : update.status;
  const isJudgedByPods = !!intent && !status.comparison && !runsVersion(status.running, intent.version);
  if (isJudgedByPods) {
    return liveOf(judgeByPods({ entry: intent, status, now: intent.at }), status.running);
  }
  const detail = status.health ? 'Argo CD has not read this version yet' : 'Argo CD has reported no health';
  return liveOf({ state: status.health ? 'pending' : 'unknown', detail }, status.running);
}

function deliveryOf(result: WriteResult): UpdateDelivery | undefined {
  switch (result.status) {
    case 'written':
      return { commit: result.commit?.commit, url: result.commit?.url, ...result.merge };
    case 'proposed':
      return { ...(result.pushed ?? result.verdict), mergeAwaitedSince: result.mergeAwaitedSince };
    case 'previewed':
      return { isPreview: true, message: result.verdict?.message, mentions: result.verdict?.mentions };
    default:
      // A pull request that could not be looked at just now is still waited for.
      return ('fault' in result ? result.fault : result.update.fault)?.retryable
        ? { mergeAwaitedSince: mergeAwaitedSince(result.update) }
        : undefined;
  }
}

export const isDeclinedRollback = (result: WriteResult): boolean =>
  result.status === 'proposed' &&
  result.verdict.reason === 'pull-request-declined' &&
  result.update.decision?.cause === 'order';

function changeAfterWrite(result: WriteResult, at: number): RecordChange | undefined {
  const { update, commit } = result;
  const id = update.intent?.id;
  if (result.status === 'unchanged') return isUndecided(update) ? undefined : dropProposal;
  if (id === undefined) return undefined;
  if (result.status === 'written')
    return (record) =>
      dropProposal(markWritten(record, id, { at, commit: (result.merge ?? commit)?.commit }));
  if (result.status === 'proposed' && isDeclinedRollback(result)) {
    const message = result.verdict.message;
    const refusal: Settlement = { is: 'refused', at: update.record.rollback?.at ?? 0, message };
    return (record) => withSettlement(dropProposal(dropIntent(record, id)), refusal);
  }
  if (result.status === 'proposed')
    return (record) =>
      markProposed(record, id, { verdict: result.verdict, mergeAwaitedSince: result.mergeAwaitedSince });
  // After any other failure the write may have been carried out all the same, so its intent stays.
  return result.status === 'failed' && !result.fault.retryable
    ? (record) => dropIntent(record, id)
    : undefined;
}

/** The update as its write leaves it, and what to store of that. */
function endOfWrite(
  { redactor }: Context,
  result: WriteResult,
  at: number,
): { update: Update; change: WatchChange } {
  const change = changeAfterWrite(result, at);
  const record = change?.(result.update.record) ?? result.update.record;
  const update = {
    ...('fault' in result ? withFault(result.update, result.fault) : result.update),
    record,
    // After a write, no reading from before it may take the place of this one.
    ...(result.status === 'written' && { live: liveAfterWrite(result.update), readAt: at }),
  };
  const diff = result.status === 'previewed' ? redactor.redact(result.diff) : undefined;
  const report = { ...reportOf(update, deliveryOf(result)), diff, entry: update.intent?.id };
  return {
    update,
    change: {
      events: settledOrderEvents(report.status, result.update.record, record),
      report,
      ledger: change && record !== result.update.record ? ledgerChangeOf(update, change) : undefined,
    },
  };
}

async function recordBatch(context: Context, results: readonly WriteResult[]): Promise<WriteResult[]> {
  const at = context.clock.now();
  const ends = results.map((result) => ({ result, ...endOfWrite(context, result, at) }));
  await commit(
    context,
    ends.map(({ change }) => change),
  );
  return ends.map(({ result, update: { live, record } }) => ({
    ...result,
    update: { ...result.update, live, record },
  }));
}

/** With `mayDefer`, an update that lost a race is not reported on, since the next round takes it. */
export async function record(
  context: Context,
  batches: AsyncIterable<WriteResult[]> | WriteResult[][],
  mayDefer: boolean,
): Promise<WriteResult[]> {
  const all: WriteResult[] = [];
  for await (const batch of batches) {
    const stays = ({ status }: WriteResult): boolean => mayDefer && status === 'deferred';
    all.push(
      ...batch.filter(stays),
      ...(await recordBatch(
        context,
        batch.filter((result) => !stays(result)),
      )),
    );
  }
  return all;
}
