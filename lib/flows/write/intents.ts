import type { WatchRecord } from '../../core/model/record.ts';
import { commit } from '../commit/commit.ts';
import { findingsOf } from '../commit/reports.ts';
import type { Context } from '../context.ts';
import { withRecord } from '../read/observe.ts';
import { changeRecords } from '../store/ledger.ts';
import { changeBeforeWrite, intentOf, orderCame, randomId } from '../../core/writing/intent.ts';
import { callOff, overtakenAmong } from './fence.ts';
import { failedWrite, type Update, type WriteResult } from '../../core/writing/update.ts';

/** Before the writer: what is about to be written goes in the ledger, so that no crash or lost answer hides it. */

/** Stores the intents, and with them what was observed. Those that an order has overtaken are taken back, and `deferred`. */
export async function storeIntents(
  context: Context,
  decided: readonly Update[],
): Promise<{ intended: Update[]; deferred: WriteResult[] }> {
  const [release, now] = [randomId(), context.clock.now()];
  const updates = decided.map((update) => ({ ...update, intent: intentOf(update, release, now) }));
  const changes = updates.map((update) =>
    findingsOf(context, update, changeBeforeWrite(update, release, now)),
  );
  const { records } = await commit(context, changes);
  const justStored = new Map<string, WatchRecord>();
  const stored = updates.map((update, index) => {
    const changed = records[index];
    if (changed && update.intent?.state === 'intended') justStored.set(update.id, changed.after);
    return changed ? withRecord({ ...update, ledgerEntry: changed.entry }, changed.after) : update;
  });
  const overtaken = stored.some(({ intent }) => intent)
    ? await overtakenAmong(context, stored, justStored)
    : new Set<Update>();
  await changeRecords(context, [...overtaken].map(callOff));
  return {
    intended: stored.filter((update) => !overtaken.has(update)),
    deferred: [...overtaken].map((update) => failedWrite(update, orderCame())),
  };
}
