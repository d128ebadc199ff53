import { rollbackTarget } from '../../core/ledger/rollback.ts';
import { currentEntry, setsVersion } from '../../core/ledger/versions.ts';
import { rollbackWarning } from '../../core/live/sync-blocker.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { WatchRecord } from '../../core/model/record.ts';
import type { WatchId } from '../../core/model/watch-id.ts';
import {
  ActionRefused,
  changedOne,
  changeWatch,
  describeWatch,
  onlyWatch,
  type Action,
  type ActionOrder,
} from './action.ts';

function withRollback(record: WatchRecord, watch: WatchId, { version: meant, by }: ActionOrder): WatchRecord {
  const [from, to] = [currentEntry(record)?.version, rollbackTarget(record)];
  if (from && meant && !setsVersion([from], meant)) {
    const moved = `${describeWatch(watch)} is on ${formatVersion(from)} now, not on ${formatVersion(meant)}.`;
    throw new ActionRefused('no-longer-applies', moved);
  }
  if (!from || !to) {
    const advice = `Name one with "tagwire pin ${watch.application} ${watch.alias}=VERSION".`;
    throw new ActionRefused(
      'no-longer-applies',
      `No earlier healthy version of ${describeWatch(watch)} is known. ${advice}`,
    );
  }
  // A pin moves along, or it would bring its version straight back.
  return { ...record, rollback: { ...by, from, to }, pin: record.pin && { ...by, version: to } };
}

/** With a version, it applies only while that is the current one. */
export const rollbackAction: Action = {
  takes: ['alias', 'version'],
  async run(context, order) {
    const watch = onlyWatch(order.watches);
    const {
      after: { rollback, pin },
    } = await changeWatch(context, watch, (record) => withRollback(record, watch, order));
    const [from, to] = [rollback?.from, rollback?.to].map((version = {}) => formatVersion(version));
    const warning = rollbackWarning(watch, order.by.at);
    const pinned = pin ? ` The pin moves to ${to}.` : '';
    const message = `${describeWatch(watch)} goes back to ${to}, and ${from} is held.${pinned}${warning ? ` ${warning}` : ''}`;
    return changedOne({ watch, message, version: rollback?.to });
  },
};
