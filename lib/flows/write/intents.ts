import { randomUUID } from 'node:crypto';
import { keepAsRollbackTarget, isFailingByItself } from '../../core/ledger/observe-rollout.ts';
import { placeOf } from '../../core/ledger/observe-target.ts';
import type { VersionRecord } from '../../core/model/record.ts';
import { fixedSideBranch, usesSideBranch } from '../../core/ledger/side-branch.ts';
import { hasReachedTarget, samePlace } from '../../core/ledger/versions.ts';
import { addIntent, restartRollout } from '../../core/ledger/writes.ts';
import { sameVersion } from '../../core/model/image.ts';
import type { Context } from '../context.ts';
import { storeNews } from '../ledger/news.ts';
import { hasChanged, observedChange, requestedApprovals, withRecord } from '../ledger/observe.ts';
import { changeRecords, type RecordChange } from '../ledger/records.ts';
import { wantedVersion } from '../watch-check.ts';
import type { Update } from './update.ts';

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
      message: decision.message,
      release,
      failingBefore: isFailingByItself(record, status),
      revisionBefore: status.comparison?.revision,
      pushedAt: trace.origin === 'push' ? trace.at : undefined,
    },
  };
}

function changeBeforeWrite(update: Update, release: string, now: number): RecordChange {
  const { intent, observation, restarts } = update;
  return (stored) => {
    const observed = observedChange(update)(stored);
    if (restarts) return restartRollout(observed, release, now);
    if (intent?.state !== 'intended' || !observation) return observed;
    return addIntent(keepAsRollbackTarget(observed, observation), intent);
  };
}

/** Stores the intents, and with them what was observed. */
export async function storeIntents(context: Context, decided: readonly Update[]): Promise<Update[]> {
  const [release, now] = [randomId(), context.clock.now()];
  const updates = decided.map((update) => ({ ...update, intent: intentOf(update, release, now) }));
  await storeNews(context, requestedApprovals(updates));
  const changing = updates.filter(
    (update) => hasChanged(update) || update.restarts || update.intent?.state === 'intended',
  );
  const records = await changeRecords(
    context,
    new Map(changing.map((update) => [update.id, changeBeforeWrite(update, release, now)])),
    new Map(changing.map(({ id, stored }) => [id, stored])),
  );
  return updates.map((update) => {
    const record = records.get(update.id);
    return record ? withRecord(update, record) : update;
  });
}
