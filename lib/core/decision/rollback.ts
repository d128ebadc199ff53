import { isTakenBackBy, rollbackTarget } from '../ledger/rollback.ts';
import type { Settlement } from '../ledger/settlements.ts';
import { setsVersion, withKnownDigest } from '../ledger/versions.ts';
import { describeAttribution } from '../model/attribution.ts';
import { blockOf, type Block } from '../model/block.ts';
import type { DecisionInput } from '../model/decision-input.ts';
import { decided, type Decision } from '../model/decision.ts';
import { formatVersion, sameVersion, type Version } from '../model/image.ts';
import type { RollbackOrder, WatchRecord } from '../model/record.ts';

/** Whether the registry still has a version. Undefined if it does not tell in time, which stops no rollback. */
export type HasVersion = (version: Version) => Promise<boolean | undefined>;

export const isBlockedIn =
  (record: WatchRecord, blocked: readonly Block[] | undefined) =>
  (version: Version): boolean =>
    !!blockOf(blocked, withKnownDigest(record, version));

/** The best version to go back to that is not blocked and still exists, and those that have left the registry. */
export async function existingTarget(
  record: WatchRecord,
  { blocked }: DecisionInput,
  has: HasVersion,
  order?: RollbackOrder,
): Promise<{ to?: Version; gone: Version[] }> {
  const gone: Version[] = [];
  const isOut = (version: Version): boolean =>
    gone.some((one) => sameVersion(one, version)) ||
    isBlockedIn(record, blocked)(version) ||
    (!!order && isTakenBackBy(order, [version]));
  for (;;) {
    const to = order && !isOut(order.to) ? order.to : rollbackTarget(record, isOut);
    if (!to || (await has(to)) !== false) return { to, gone };
    gone.push(to);
  }
}

export const describeGone = (gone: readonly Version[]): string =>
  `The registry no longer has ${gone.map(formatVersion).join(' or ')}`;

/** A decision to carry out a person's rollback, unless no version is left to go back to. */
export async function orderedRollback(
  record: WatchRecord,
  order: RollbackOrder,
  input: DecisionInput,
  has: HasVersion,
): Promise<{ decision?: Decision; settlement: Settlement }> {
  const [{ at }, { to, gone }] = [order, await existingTarget(record, input, has, order)];
  if (!to) {
    const cause =
      gone.length > 0 ? `${describeGone(gone)} (version-gone)` : `${formatVersion(order.to)} is blocked`;
    const message = `${cause}, and no other healthy version is known. Name one with "tagwire pin".`;
    return { settlement: { is: 'refused', at, message } };
  }
  const from = order.overtaken?.find((version) => setsVersion(input.current, version)) ?? order.from;
  const message = `${formatVersion(from)} is rolled back to ${formatVersion(to)} ${describeAttribution(order)}.${gone.length > 0 ? ` ${describeGone(gone)}.` : ''}`;
  return {
    decision: { ...decided('rolled-back', message, from, to), cause: 'order' },
    settlement: { is: 'rollback-checked', at, to },
  };
}

/** Whether an order is against the version that the target has. */
export function isUnwanted(record: WatchRecord, blocked: readonly Block[], version: Version): boolean {
  const isBlocked = isBlockedIn(record, blocked);
  const isPinnedElsewhere =
    !!record.pin && !setsVersion([version], record.pin.version) && !isBlocked(record.pin.version);
  return !!record.rollback || isPinnedElsewhere || isBlocked(version);
}
