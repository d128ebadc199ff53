import { isBlockedIn } from '../decision/rollback.ts';
import { rollbackTarget, withOvertaken } from '../ledger/rollback.ts';
import { deployedEntries, wasTakenBack } from '../ledger/taken-back.ts';
import { currentEntry, isRollback, setsVersion } from '../ledger/versions.ts';
import { writesUnderWay } from '../ledger/writes.ts';
import { rollbackWarning } from '../live/sync-blocker.ts';
import { describeAttribution } from '../model/attribution.ts';
import { MINUTE } from '../model/duration.ts';
import { formatVersion } from '../model/image.ts';
import { noLongerApplies, type Order } from '../model/order.ts';
import type { RollbackOrder, VersionRecord, WatchRecord } from '../model/record.ts';
import { describeWatch, droppedOrder } from '../status/order-events.ts';
import { onlyWatch, type OrderedWatch, type WatchRule } from './rule.ts';

// Two people who meet the same incident mean the same version.
const SAME_INCIDENT_MS = 5 * MINUTE;

function describeRollback(
  { status, record }: OrderedWatch,
  { from, to, overtaken = [], at }: RollbackOrder,
): string {
  const held = [from, ...overtaken].map(formatVersion);
  return [
    `${describeWatch(status)} goes back to ${formatVersion(to)}, and ${held.join(' and ')} ${held.length > 1 ? 'are' : 'is'} held.`,
    record.pin && `The pin moves to ${formatVersion(to)}.`,
    rollbackWarning(status, at),
  ]
    .filter(Boolean)
    .join(' ');
}

/** A pin to an earlier version is a rollback by other means. */
function hasGoneBack(record: WatchRecord, entry: VersionRecord): boolean {
  const entries = deployedEntries(record);
  const index = entries.indexOf(entry);
  return (
    isRollback(entry) ||
    (entry.write?.reason === 'pin-written' && index > 0 && wasTakenBack(entries, index - 1))
  );
}

/** Why a rollback that names no version is taken to mean one that somebody else has just had written. */
function whyDone({ status, record }: OrderedWatch, { by, seen, version }: Order): string | undefined {
  const entry = currentEntry(record);
  if (
    seen ||
    version ||
    !entry ||
    entry.failure ||
    by.at - entry.at > SAME_INCIDENT_MS ||
    !hasGoneBack(record, entry)
  )
    return undefined;
  if (entry.write?.orderedBy === by.actor) return undefined;
  const further = `To go further back, run "tagwire rollback ${status.application} ${status.alias} --from ${formatVersion(entry.version)}".`;
  return `${describeWatch(status)} was rolled back just now. ${entry.write?.detail} ${further}`;
}

/** With a version, it applies only while that is the current one, or is being written. */
export const rollbackRule: WatchRule = {
  restsOn: ['version', 'pin', 'target'],
  select: onlyWatch,

  apply(watch, order) {
    const [{ status, record, blocked }, { by, version: meant }] = [watch, order];
    const done = record.rollback
      ? `A rollback was ordered ${describeAttribution(record.rollback)}. ${describeRollback(watch, record.rollback)}`
      : whyDone(watch, order);
    if (done) return { record, message: done };

    const current = currentEntry(record)?.version;
    const intended = record.versions
      .filter(({ state, proposal }) => state === 'intended' && !proposal)
      .map(({ version }) => version);
    const inDoubt = [...intended, ...writesUnderWay(record, by.at)];
    const target = rollbackTarget(record, isBlockedIn(record, blocked));
    if (current && meant && !setsVersion([current, ...inDoubt], meant))
      throw noLongerApplies(
        `${describeWatch(status)} is on ${formatVersion(current)} now, not on ${formatVersion(meant)}.`,
      );
    const isOfWrite = meant ? !!current && !setsVersion([current], meant) : !target;
    if (isOfWrite && inDoubt[0])
      throw noLongerApplies(
        `${formatVersion(inDoubt[0])} is being written to ${describeWatch(status)}, and may have landed. Run "tagwire sweep --app ${status.application}", and then roll back.`,
      );
    if (!current || !target)
      throw noLongerApplies(
        `No earlier healthy version of ${describeWatch(status)} is known. Name one with "tagwire pin ${status.application} ${status.alias}=VERSION".`,
      );

    const { askedPin } = record;
    const detail = `The pin was dropped, since ${by.actor} rolled back before it was confirmed.`;
    const ordered = withOvertaken(
      { ...record, askedPin: undefined, rollback: { ...by, from: current, to: target } },
      inDoubt,
    );
    return {
      record: ordered,
      message: describeRollback(watch, ordered.rollback as RollbackOrder),
      version: target,
      dropped: askedPin && [droppedOrder(status, 'pin', askedPin, { to: askedPin.version, detail })],
    };
  },

  confirmed(watch, { by }) {
    const [{ rollback }, entry] = [watch.record, currentEntry(watch.record)];
    if (rollback?.at === by.at) return rollback.isChecked && describeRollback(watch, rollback);
    if (entry?.replaces && isRollback(entry) && entry.at >= by.at)
      return describeRollback(watch, { ...by, from: entry.replaces, to: entry.version });
    throw noLongerApplies(
      `The rollback was dropped, since ${describeWatch(watch.status)} had moved on. Look at it again.`,
    );
  },
};
