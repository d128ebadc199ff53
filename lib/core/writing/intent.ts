import { randomUUID } from 'node:crypto';
import type { RecordChange } from '../model/record.ts';
import { keepAsRollbackTarget, troubleBefore } from '../ledger/observe-rollout.ts';
import { placeOf, predatesRecord } from '../ledger/observe-target.ts';
import { fixedSideBranch, usesSideBranch } from '../ledger/side-branch.ts';
import { currentEntry, hasReachedTarget, samePlace } from '../ledger/versions.ts';
import { addIntent, restartRollout } from '../ledger/writes.ts';
import { Fault } from '../model/fault.ts';
import { sameVersion } from '../model/image.ts';
import type { VersionRecord } from '../model/record.ts';
import { applicationKeyOf, wantedVersion } from '../watches/watch-check.ts';
import { isCheckedOut, type Update } from './update.ts';

/** What the ledger is told of a write before it begins. */

export const randomId = (): string => randomUUID().replaceAll('-', '').slice(0, 16);

export function intentOf(update: Update, release: string, now: number): VersionRecord | undefined {
  const { record, decision, observation, status, trace, watch } = update;
  const version = wantedVersion(update);
  if (!version || !decision || !observation) return undefined;
  const place = placeOf(observation);
  const isSame = (entry: VersionRecord): boolean =>
    sameVersion(entry.version, version) && samePlace(entry.place, place);
  const earlier = record.versions.findLast((entry) => !hasReachedTarget(entry) && isSame(entry));
  if (earlier?.state === 'proposed') return earlier;
  const rollback = decision.cause === 'order' ? record.rollback : undefined;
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
      orderedBy: (decision.reason === 'pin-written' ? record.pin : rollback)?.actor,
      release,
      ...troubleBefore(record, status),
      revisionBefore: status.comparison?.revision,
      pushedAt: trace.origin === 'push' ? trace.at : undefined,
    },
  };
}

export function changeBeforeWrite(
  { intent, observation, isJudgedAnew }: Update,
  release: string,
  now: number,
): RecordChange | undefined {
  if (isJudgedAnew) return (record) => restartRollout(record, release, now);
  if (intent?.state !== 'intended' || !observation) return undefined;
  return (record) => {
    // A command beside a deployment may have made this very write since the read.
    const isDone =
      predatesRecord(record, observation) && sameVersion(currentEntry(record)?.version, intent.version);
    return isDone ? record : addIntent(keepAsRollbackTarget(record, observation), intent);
  };
}

export const orderCame = (): Fault =>
  new Fault('write-conflict', 'A person gave an order while the update was being prepared.', {
    retryable: true,
  });

/** Whether the two go out in one patch, one value or one pull request. */
export function goTogether(a: Update, b: Update): boolean {
  const shared = usesSideBranch(a.watch) && usesSideBranch(b.watch) ? 'files' : 'places';
  const isShared = isCheckedOut(a) && !!a.reading?.[shared].some((one) => b.reading?.[shared].includes(one));
  return isShared || applicationKeyOf(a) === applicationKeyOf(b);
}
