import pLimit from 'p-limit';
import { patchApplication } from '../../../core/watches/patch.ts';
import { recalledReading } from '../../../core/edits/recall.ts';
import { setsVersion } from '../../../core/ledger/versions.ts';
import { keyOf, type JsonPatch } from '../../../core/model/application.ts';
import { batchAsCompleted, type BatchLimits } from '../../../core/model/batches.ts';
import { outOfTime } from '../../../core/model/cancellation.ts';
import { groupBy, type NonEmpty } from '../../../core/model/collections.ts';
import { asFault } from '../../../core/model/fault.ts';
import { isLate, type Context } from '../../context.ts';
import { inspectByName } from '../../read/inspect.ts';
import { applicationKeyOf, wantedVersion } from '../../../core/watches/watch-check.ts';
import { failedWrite, unchangedWrite, type Update, type WriteResult } from '../../../core/writing/update.ts';
import type { Writer } from './writer.ts';

// Few enough that none waits for a connection, so that what has not begun at the deadline is never sent.
const PATCHES_AT_ONCE = 16;
const RECORDED_TOGETHER: BatchLimits = { windowMs: 100, maxDelayMs: 500 };

/** All of one Application's changes go in one patch, and so in one rollout. */
export function patchOf({ naming }: Context, updates: NonEmpty<Update>): JsonPatch {
  const [{ application, instance }] = updates;
  const versions = updates.flatMap((update) => {
    const version = wantedVersion(update);
    return version ? [{ watch: update.watch, version, inspect: update.inspect }] : [];
  });
  return patchApplication(application, versions, { argocdNamespace: instance.namespace, naming });
}

/** A patch whose answer was lost may have been applied. */
async function isApplied(context: Context, updates: NonEmpty<Update>): Promise<boolean> {
  const [{ instance, app }] = updates;
  const { watches } = await inspectByName(context, instance, keyOf(app));
  return updates.every((update) => {
    const target = watches.find(({ subject }) => subject.watch.alias === update.watch.alias)?.target;
    if (target?.kind !== 'spec' || !update.intent) return false;
    const { versions } = recalledReading(target, [update.intent], update.status.running);
    return setsVersion(versions, update.intent.version);
  });
}

async function patchOne(context: Context, updates: NonEmpty<Update>): Promise<WriteResult[]> {
  const [{ instance, app }] = updates;
  try {
    if (isLate(context)) throw outOfTime();
    await instance.argocd.patchApplication(app, patchOf(context, updates));
  } catch (error) {
    const { retryable, reason } = asFault(error);
    const isInDoubt = retryable && reason !== 'write-conflict' && !isLate(context);
    if (!isInDoubt || !(await isApplied(context, updates)))
      return updates.map((update) => failedWrite(update, error));
  }
  return updates.map((update) => ({ update, status: 'written' }));
}

/** Write-back `argocd`: a guarded patch for each Application. */
export const patchWriter: Writer = async function* (context, updates) {
  const inTurn = pLimit(updates[0]?.instance.argocd.patchesAtOnce ?? PATCHES_AT_ONCE);
  const applications = [...groupBy(updates.filter(wantedVersion), applicationKeyOf).values()];
  const tasks = applications.map((some) => inTurn(patchOne, context, some));
  const staying = Promise.resolve(updates.filter((update) => !wantedVersion(update)).map(unchangedWrite));
  for await (const batch of batchAsCompleted([staying, ...tasks], RECORDED_TOGETHER)) yield batch.flat();
};
