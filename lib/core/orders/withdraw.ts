import { withoutVotes } from '../ledger/approvals.ts';
import { currentEntry } from '../ledger/versions.ts';
import { writesUnderWay } from '../ledger/writes.ts';
import { formatVersion, sameVersion, type Version } from '../model/image.ts';
import { noLongerApplies, type Order } from '../model/order.ts';
import type { VersionRecord, Vote, WatchRecord } from '../model/record.ts';
import { describeWatch } from '../status/order-events.ts';
import { onlyWatch, type OrderedWatch, type WatchRule } from './rule.ts';

/** A person's rollback that is in the target, and that Argo CD has not applied. */
export function undeployedRollback(record: WatchRecord): VersionRecord | undefined {
  const entry = currentEntry(record);
  const isWaiting = entry?.write?.cause === 'order' && !(entry.appliedAt ?? entry.firstHealthyAt);
  return isWaiting && record.holds.some(({ version }) => sameVersion(version, entry.replaces))
    ? entry
    : undefined;
}

const hasRollback = ({ record }: OrderedWatch, { rights }: Order): boolean =>
  (rights?.mayOperate ?? true) && !!(record.rollback ?? undeployedRollback(record));

const isOwn =
  ({ by }: Order) =>
  ({ actor }: Vote): boolean =>
    actor.toLowerCase() === by.actor.toLowerCase();

const approvedBy = ({ record }: OrderedWatch, order: Order): Version[] =>
  (record.approvals ?? [])
    .filter(({ votes }) => votes.some(isOwn(order)))
    .map(({ version }) => ({ tag: version.tag }));

function withoutRollback({ status, record }: OrderedWatch, { by }: Order): ReturnType<WatchRule['apply']> {
  const [{ rollback, pin }, entry] = [record, undeployedRollback(record)];
  const { from = {}, to = {} } = rollback ?? { from: entry?.replaces, to: entry?.version };
  if (writesUnderWay(record, by.at).some((version) => sameVersion(version, to)))
    throw noLongerApplies(
      `The rollback to ${formatVersion(to)} is being written just now. Try again in a moment.`,
    );
  const withdrawn = `The rollback of ${describeWatch(status)} to ${formatVersion(to)} is withdrawn.`;
  if (rollback)
    return {
      record: { ...record, rollback: undefined },
      version: to,
      message: `${withdrawn} It stays on ${formatVersion(from)}.`,
    };
  const holds = record.holds.filter(({ version }) => !sameVersion(version, from));
  return {
    record: { ...record, holds, pin: pin && { ...pin, ...by, version: from } },
    version: to,
    message: `${withdrawn} ${formatVersion(from)} is no longer held, and is written again as soon as the gates allow.`,
  };
}

/** Takes back a rollback that is not deployed yet, or else the person's own approvals. */
export const withdrawRule: WatchRule = {
  restsOn: ['version', 'pin'],

  select(watches, order) {
    const rollingBack = watches.filter((watch) => hasRollback(watch, order));
    const approved = watches.filter((watch) => approvedBy(watch, order).length > 0);
    if (rollingBack.length + approved.length > 0)
      return rollingBack.length > 0 ? onlyWatch(rollingBack) : approved;
    throw noLongerApplies(
      `${order.application?.application} has no approval of yours, and no rollback that waits and that you may withdraw. To undo one that is deployed, run "tagwire retry".`,
    );
  },

  apply(watch, order) {
    if (hasRollback(watch, order)) return withoutRollback(watch, order);
    const versions = approvedBy(watch, order);
    const message = `Your approval of ${versions.map(formatVersion).join(' and ')} for ${describeWatch(watch.status)} is withdrawn.`;
    const record = withoutVotes(watch.record, isOwn(order));
    return { record, version: versions[0], message: versions[0] ? message : 'Nothing is left to withdraw.' };
  },
};
