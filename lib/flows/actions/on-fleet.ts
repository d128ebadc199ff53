import { randomUUID } from 'node:crypto';
import { pauseAmong } from '../../core/ledger/pause-in-force.ts';
import { noLongerApplies } from '../../core/model/order.ts';
import { blockKeyOf, planBlock, planUnblock, watchesOfImage } from '../../core/orders/blocks.ts';
import { withoutOrders } from '../../core/orders/orphans.ts';
import { pauseKeyOf, pauseOutcome, storedPauseOf } from '../../core/orders/pauses.ts';
import { alreadySo, type OrderOutcome } from '../../core/orders/rule.ts';
import { assertAsSeen } from '../../core/orders/seen.ts';
import { findOrphans, listStatuses } from '../queries/status.ts';
import type { RecordChange } from '../../core/model/record.ts';
import { changeRecords } from '../store/ledger.ts';
import { changeIdentity, readFleetOrders } from '../store/orders.ts';
import { ORDERS, PAUSES } from '../store/partitions.ts';
import { readOrdered, type CheckedOrder, type OrderContext, type OrderPlan } from './context.ts';

/** The orders that are stored apart from the records: pauses, blocks, `adopt` and `forget`. */

const planned = (outcome: OrderOutcome, store: () => Promise<unknown>): OrderPlan => ({
  outcome,
  store: () => store().then(() => outcome),
});

export async function planPause(context: OrderContext, { order, watches }: CheckedOrder): Promise<OrderPlan> {
  const [{ store }, key] = [context, pauseKeyOf(order)];
  for (const watch of order.seen ? await readOrdered(context, watches) : [])
    assertAsSeen(order.seen, watch, ['pause']);
  const pauses = await store.list(PAUSES);
  const { environments } = context.config;
  // One that was renamed still holds Applications, which are now under another name.
  const isGone =
    order.environment !== undefined && !environments.some(({ name }) => name === order.environment);
  const held = isGone
    ? (await listStatuses(store)).filter(
        (status) => pauseAmong(pauses, status, environments)?.environment === order.environment,
      )
    : watches;
  return planned(pauseOutcome(order, pauses, held, environments), async () => {
    if (order.name === 'pause' && pauses.damaged.includes(key)) await store.delete(PAUSES, [key]);
    if (order.name === 'pause')
      return store.update(PAUSES, [key], (standing) => ({
        value: storedPauseOf(order, environments, standing),
      }));
    if (!pauses.has(key)) return store.delete(PAUSES, [key]);
    const left = await store.update(PAUSES, [key], (pause) =>
      pause?.at === pauses.get(key)?.at ? 'delete' : undefined,
    );
    if (left.has(key)) throw noLongerApplies('Nothing was done, because it was paused again just now.');
  });
}

export async function planBlocks(
  context: OrderContext,
  { order, watches }: CheckedOrder,
): Promise<OrderPlan> {
  const { store, naming } = context;
  const [named, stored] = await Promise.all([
    readOrdered(context, watchesOfImage(order, watches, naming)),
    readFleetOrders(store),
  ]);
  const { blocks, outcome } = (order.name === 'block' ? planBlock : planUnblock)(order, named, stored.blocks);
  const entries = blocks.map((value) => ({ key: blockKeyOf(value), value }));
  return planned(outcome, () =>
    order.name === 'block' ? store.put(ORDERS, entries) : store.delete(ORDERS, blocks.map(blockKeyOf)),
  );
}

export async function planAdoption(
  { store }: OrderContext,
  { order, watches }: CheckedOrder,
): Promise<OrderPlan> {
  const { identity, damaged } = await readFleetOrders(store);
  const isWhole =
    identity.id &&
    !identity.lost &&
    damaged.length === 0 &&
    !watches.some(({ fault }) => fault?.reason === 'state-lost');
  const message =
    'The store is accepted as it is. From the next check on, updates go past any pin, pause, rollback or block that it has lost, so give those again. "tagwire pause --all" gives you the time.';
  const outcome = { changed: true, message, changes: watches.map((watch) => ({ watch, message })) };
  return planned(
    isWhole ? alreadySo('The store is not known to be lost, so there is nothing to adopt.') : outcome,
    async () => {
      await store.delete(ORDERS, damaged);
      await changeIdentity(store, (stored) => ({
        id: randomUUID(),
        ...stored,
        lost: undefined,
        adoptedAt: order.by.at,
      }));
    },
  );
}

export async function planForgetting(context: OrderContext, { order }: CheckedOrder): Promise<OrderPlan> {
  const orphans = await findOrphans(context.store, pauseKeyOf(order));
  const name = order.application?.application;
  const outcome = {
    changed: true,
    message: `The orders of ${name} that belonged to no watch have ended.`,
    changes: [],
  };
  const change: RecordChange = (record) => withoutOrders(record, order.by.at);
  return planned(
    orphans.length > 0
      ? outcome
      : alreadySo(`There is nothing to forget: all orders of ${name} belong to a watch.`),
    async () => {
      await changeRecords(
        context,
        orphans.flatMap(({ record: id }) => (id ? [{ id, change }] : [])),
      );
      if (orphans.some(({ record }) => !record)) await context.store.delete(PAUSES, [pauseKeyOf(order)]);
    },
  );
}
