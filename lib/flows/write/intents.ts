import { randomUUID } from 'node:crypto';
import { keepAsRollbackTarget, troubleBefore } from '../../core/ledger/observe-rollout.ts';
import { placeOf } from '../../core/ledger/observe-target.ts';
import { fixedSideBranch, usesSideBranch } from '../../core/ledger/side-branch.ts';
import { hasReachedTarget, samePlace } from '../../core/ledger/versions.ts';
import { addIntent, restartRollout } from '../../core/ledger/writes.ts';
import { sameVersion } from '../../core/model/image.ts';
import type { VersionRecord, WatchRecord } from '../../core/model/record.ts';
import { commit } from '../commit/commit.ts';
import { findingsOf } from '../commit/reports.ts';
import type { Context } from '../context.ts';
import { withRecord } from '../read/observe.ts';
import { changeRecords, type RecordChange } from '../store/ledger.ts';
import { wantedVersion } from '../../core/watches/watch-check.ts';
import { callOff, orderCame, overtakenAmong } from './fence.ts';
import { failedWrite, type Update, type WriteResult } from '../../core/writing/update.ts';

/** Before the writer: what is about to be written goes in the ledger, so that no crash or lost answer hides it. */

const randomId = (): string => randomUUID().replaceAll('-', '').slice(0, 16);

function intentOf(update: Update, release: string, now: number): VersionRecord | undefined {
  const { record, decision, observation, status, trace, watch } = update;
  const version = wantedVersion(update);
  if (!version || !decision || !observation) return undefined;
  const place = placeOf(observation);
  const isSame = (entry: VersionRecord): boolean =>
    sameVersion(entry.version, version) && samePlace(entry.place, place);
  const earlier = record.versions.findLast((entry) => !hasReachedTarget(entry) && isSame(entry));
  if (earlier?.state === 'proposed') return earlier;
  return {
    id: earlier?.id ?? randomId(),
    version,
    // A rollback asks no registry, and goes back to what the tag pointed to then.
    digest:
      update.digest ??
      (decision.reason === 'rolled-back' ? record.versions.findLast(isSame)?.digest : undefined),
    replaces: decision.from,
    place,
    state: 'intended',
    at: now,
    proposal: usesSideBranch(watch) ? { branch: fixedSideBranch(watch) } : undefined,
    write: {
      reason: decision.reason,
      detail: decision.detail,
      evidence: decision.evidence,
      cause: decision.cause,
      orderedBy: decision.cause === 'order' ? record.rollback?.actor : undefined,
      release,
      ...troubleBefore(record, status),
      revisionBefore: status.comparison?.revision,
      pushedAt: trace.origin === 'push' ? trace.at : undefined,
    },
  };
}

function changeBeforeWrite(
  { intent, observation, isJudgedAnew }: Update,
  release: string,
  now: number,
): RecordChange | undefined {
  if (isJudgedAnew) return (record) => restartRollout(record, release, now);
  if (intent?.state !== 'intended' || !observation) return undefined;
  return (record) => addIntent(keepAsRollbackTarget(record, observation), intent);
}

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
