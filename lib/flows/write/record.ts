import { settledOrderEvents } from '../../core/status/order-events.ts';
import { withFault } from '../../core/watches/watch-check.ts';
import { changeAfterWrite, deliveryOf, liveAfterWrite } from '../../core/writing/after-write.ts';
import { commit } from '../commit/commit.ts';
import { reportOf } from '../../core/reports/report.ts';
import { ledgerChangeOf, type WatchChange } from '../commit/reports.ts';
import type { Context } from '../context.ts';
import type { Update, WriteResult } from '../../core/writing/update.ts';

/** Step 5: records each write as it ends, through `commit`. */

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
