import { isDeepStrictEqual } from 'node:util';
import { recordAmong } from '../../core/ledger/entries.ts';
import { pauseAmong } from '../../core/ledger/pause-in-force.ts';
import { withOvertaken } from '../../core/ledger/rollback.ts';
import { dropIntent, markMerging } from '../../core/ledger/writes.ts';
import type { WatchRecord } from '../../core/model/record.ts';
import { recordIdOfSubject, watchIdOf } from '../../core/watches/watch-check.ts';
import { goTogether, orderCame } from '../../core/writing/intent.ts';
import { ledgerChangeOf } from '../commit/reports.ts';
import type { Context } from '../context.ts';
import { changeRecords, type LedgerChange } from '../store/ledger.ts';
import { readFleetOrders } from '../store/orders.ts';
import { LEDGER } from '../store/partitions.ts';
import type { Update } from '../../core/writing/update.ts';

/**
 * Keeps a write from overtaking an order. A writer first notes in the ledger what it is about to do, and then reads the
 * orders again. An order is stored first, and then reads those notes. So one of the two always learns of the other.
 */

/** `justStored` are the records that the writer has changed a moment ago, and so need no read. */
async function withNewOrders(
  context: Context,
  updates: readonly Update[],
  justStored: ReadonlyMap<string, WatchRecord>,
): Promise<Update[]> {
  const loaded = updates.filter(({ gates }) => gates);
  const [{ pauses, blocks, identity }, entries] = await Promise.all([
    readFleetOrders(context.store),
    context.store.get(
      LEDGER,
      loaded.filter(({ id }) => !justStored.has(id)).map((update) => recordIdOfSubject(update).key),
    ),
  ]);
  return loaded.filter((update) => {
    const record = justStored.get(update.id) ?? recordAmong(entries, recordIdOfSubject(update));
    const paused = pauseAmong(
      pauses,
      { ...watchIdOf(update), instanceId: update.instanceId },
      context.config.environments,
    );
    const own = blocks.filter(({ repository }) => repository === update.watch.repository);
    return (
      !!identity.lost ||
      !isDeepStrictEqual([record?.orders, paused, own], [update.stored.orders, update.paused, update.blocks])
    );
  });
}

/** The updates that must be decided again, since an order has come for one of them or for one that they go with. */
export async function overtakenAmong(
  context: Context,
  updates: readonly Update[],
  justStored: ReadonlyMap<string, WatchRecord>,
): Promise<Set<Update>> {
  const overtaken = new Set(await withNewOrders(context, updates, justStored));
  for (const one of overtaken)
    for (const other of updates) if (!overtaken.has(other) && goTogether(other, one)) overtaken.add(other);
  return overtaken;
}

/** Takes back the note of a write that will not begin. A rollback that came in its way also holds its version. */
export const callOff = (update: Update): LedgerChange =>
  ledgerChangeOf(update, (record) => {
    const { intent, stored } = update;
    // An earlier try of the same write may have landed.
    const isFirstTry = intent && !stored.versions.some(({ id }) => id === intent.id);
    const unnoted = markMerging(isFirstTry ? dropIntent(record, intent.id) : record, undefined);
    return intent && !stored.rollback ? withOvertaken(unnoted, [intent.version]) : unnoted;
  });

/** Called last before the pull request of `merged` is merged. It fails if an order has come. */
export async function fenceMerge(
  context: Context,
  merged: readonly Update[],
  all: readonly Update[],
): Promise<void> {
  const now = context.clock.now();
  await changeRecords(
    context,
    merged.map((update) => ledgerChangeOf(update, (record) => markMerging(record, now))),
  );
  const overtaken = await overtakenAmong(context, all, new Map());
  if (!merged.some((update) => overtaken.has(update))) return;
  await changeRecords(
    context,
    merged.map((update) => ({ ...callOff(update), seen: undefined })),
  );
  throw orderCame();
}
