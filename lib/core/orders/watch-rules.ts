import { jsonBytes } from '../model/collections.ts';
import type { OrderName } from '../model/journal.ts';
import { badInput, noLongerApplies, type Order } from '../model/order.ts';
import type { WatchRecord } from '../model/record.ts';
import { plural } from '../model/words.ts';
import { describeWatch } from '../status/order-events.ts';
import { approveRule, rejectRule } from './approvals.ts';
import { pinRule, unpinRule } from './pin.ts';
import { RELEASE_RULES } from './releases.ts';
import { retryRule } from './retry.ts';
import { rollbackRule } from './rollback.ts';
import type { OrderChange, OrderedWatch, WatchRule } from './rule.ts';
import { assertAsSeen } from './seen.ts';
import { verdictRule } from './verdict.ts';
import { withdrawRule } from './withdraw.ts';

// A record must fit one entry of the store, and one message. Rollbacks and pins still have room when other orders have none.
const MAX_RECORD_BYTES = 100 * 1024;
const ROOM_FOR_INCIDENTS = 50 * 1024;

export const WATCH_RULES: Partial<Record<OrderName, WatchRule>> = {
  rollback: rollbackRule,
  pin: pinRule,
  unpin: unpinRule,
  retry: retryRule,
  approve: approveRule,
  reject: rejectRule,
  withdraw: withdrawRule,
  verdict: verdictRule,
};

/** The watches that the order changes, or a sentence on why none needs to. */
export function selectWatches(
  rule: WatchRule,
  watches: readonly OrderedWatch[],
  order: Order,
): OrderedWatch[] | string {
  for (const watch of watches) assertAsSeen(order.seen, watch, rule.restsOn);
  return rule.select(watches, order);
}

/** What the order makes of one watch's record. It may fail with a refusal. */
export function applyRule(
  rule: WatchRule,
  watch: OrderedWatch,
  order: Order,
): OrderChange & { record: WatchRecord; isUnneeded: boolean } {
  assertAsSeen(order.seen, watch, rule.restsOn);
  const { record, ...change } = rule.apply(watch, order);
  if (record === watch.record) return { ...change, watch: watch.status, record, isUnneeded: true };
  const [before, after] = [jsonBytes(watch.record), jsonBytes(record)];
  if (after > before && after > MAX_RECORD_BYTES + (rule.confirmed ? ROOM_FOR_INCIDENTS : 0))
    throw noLongerApplies(
      `${describeWatch(watch.status)} has no room for another order: it has ${plural(record.holds.length, 'hold')}. Run "tagwire retry" to lift them, after excluding the bad versions with ignore-tags.`,
    );
  return {
    ...change,
    watch: watch.status,
    record: {
      ...record,
      orders: (record.orders ?? 0) + 1,
      orderedAt: order.name === 'verdict' ? record.orderedAt : order.by.at,
    },
    isUnneeded: false,
  };
}

/** The answer to an order that a check confirms. Undefined until it has, and a refusal if it has not. */
export function confirmationOf(rule: WatchRule, watch: OrderedWatch, order: Order): string | undefined {
  const { refused } = watch.record;
  if (refused?.at !== order.by.at) return rule.confirmed?.(watch, order);
  throw (order.name === 'pin' ? badInput : noLongerApplies)(refused.message);
}

/** The record and the pause of a watch as they would be after the order. */
export function supposing(order: Order, watch: OrderedWatch): Pick<OrderedWatch, 'record' | 'paused'> {
  const [rule, { record, paused }] = [WATCH_RULES[order.name], watch];
  // An answer to a release's request leaves the watch's record as it is.
  const isOfRelease =
    watch.status.release &&
    order.name in RELEASE_RULES &&
    order.name !== 'retry' &&
    !record.approvals?.length &&
    !record.rollback;
  if (rule && !isOfRelease) return { paused, record: rule.apply(watch, order).record };
  const isEnded = order.name === 'resume' && paused?.everything === !order.application && !paused.environment;
  return { record, paused: isEnded ? undefined : paused };
}
