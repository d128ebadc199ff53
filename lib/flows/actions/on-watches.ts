import { kindOf } from '../../core/artifacts/index.ts';
import { noLongerApplies, type Order } from '../../core/model/order.ts';
import { recordIdOfStatus } from '../../core/model/watch-status.ts';
import { alreadySo, type OrderedWatch, type OrderOutcome, type WatchRule } from '../../core/orders/rule.ts';
import { applyRule, selectWatches } from '../../core/orders/watch-rules.ts';
import { describeWatch } from '../../core/status/order-events.ts';
import { countRecordChange } from '../commit/metrics.ts';
import { discardDamagedSightings } from '../decide/catalog/sightings.ts';
import type { RecordChange } from '../../core/model/record.ts';
import { changeRecords, discardDamagedRecord } from '../store/ledger.ts';
import { readOrdered, type CheckedOrder, type OrderContext, type OrderPlan } from './context.ts';

type Applied = ReturnType<typeof applyRule>;

function outcomeOfChanges(all: readonly Applied[]): OrderOutcome {
  const changes = all.filter(({ isUnneeded }) => !isUnneeded);
  return { changed: changes.length > 0, message: all.map(({ message }) => message).join('\n'), changes };
}

/** By a conditional write, so the rule sees the record that it changes. */
async function changeWatch(
  context: OrderContext,
  rule: WatchRule,
  watch: OrderedWatch,
  order: Order,
): Promise<Applied> {
  const [{ status }, id] = [watch, recordIdOfStatus(watch.status)];
  // The damage may be in its record, or in the first-seen times of its repository.
  if (id && status.artifact && order.name === 'retry' && status.fault?.reason === 'record-damaged') {
    await discardDamagedRecord(context, id);
    await discardDamagedSightings(context.store, kindOf(status.artifact).display.addressOf(status.artifact));
  }
  let applied: Applied | undefined;
  const change: RecordChange = (record) => (applied = applyRule(rule, { ...watch, record }, order)).record;
  const [changed] = (await changeRecords(context, id ? [{ id, change }] : [])).values();
  if (!changed || !applied)
    throw noLongerApplies(
      `The record of ${describeWatch(status)} is damaged. Run "tagwire retry ${status.application}" to start it afresh.`,
    );
  countRecordChange(context.metrics, changed);
  return applied;
}

/** For the orders that change the records of watches. */
export async function planOnWatches(
  context: OrderContext,
  { order, watches }: CheckedOrder,
  rule: WatchRule,
): Promise<OrderPlan> {
  const selected = selectWatches(rule, await readOrdered(context, watches), order);
  const some = typeof selected === 'string' ? [] : selected;
  return {
    outcome:
      typeof selected === 'string'
        ? alreadySo(selected)
        : outcomeOfChanges(some.map((watch) => applyRule(rule, watch, order))),
    store: async () =>
      outcomeOfChanges(await Promise.all(some.map((watch) => changeWatch(context, rule, watch, order)))),
  };
}
