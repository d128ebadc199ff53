import { recordAmong } from '../../core/ledger/entries.ts';
import { pauseAmong } from '../../core/ledger/pause-in-force.ts';
import { blocksOn } from '../../core/model/block.ts';
import { SECOND } from '../../core/model/duration.ts';
import { noLongerApplies, type Order } from '../../core/model/order.ts';
import { EMPTY_RECORD } from '../../core/model/record.ts';
import { recordIdOfStatus, type WatchStatus } from '../../core/model/watch-status.ts';
import type { OrderedWatch, OrderOutcome } from '../../core/orders/rule.ts';
import type { Context, StoreContext } from '../context.ts';
import { readLedger } from '../read/records.ts';
import { readFleetOrders } from '../store/orders.ts';
import { INSTANCES } from '../store/partitions.ts';

/** An order needs the store and the queue alone: no cluster, registry or git login. */
export type OrderContext = StoreContext & Pick<Context, 'log' | 'metrics' | 'queues'>;

/** An order whose input is checked, with the latest statuses of the watches that it names. */
export interface CheckedOrder {
  order: Order;
  watches: WatchStatus[];
}

/** What an order would do, from what is stored now, and the way to store it. */
export interface OrderPlan {
  /** It changes a release alone, so what one member would then do says nothing. */
  isOfRelease?: boolean;
  outcome: OrderOutcome;
  /** Gives the outcome anew, since the store may have changed since it was read. */
  store(): Promise<OrderOutcome>;
}

// A check answers within a moment, unless a registry or a cluster is down.
const PATIENCE_MS = 4 * SECOND;

/** A record that is damaged, or not there, is given as an empty one. */
export async function readOrdered(
  context: StoreContext,
  statuses: readonly WatchStatus[],
): Promise<OrderedWatch[]> {
  const ids = statuses.map(recordIdOfStatus);
  const [entries, { pauses, blocks }] = await Promise.all([
    readLedger(
      context,
      ids.flatMap((id) => id ?? []),
    ),
    readFleetOrders(context.store),
  ]);
  return statuses.map((status, index) => ({
    status,
    record: (ids[index] && recordAmong(entries, ids[index])) ?? EMPTY_RECORD,
    paused: pauseAmong(pauses, status, context.config.environments),
    blocked: blocksOn(
      blocks.filter(({ repository }) => repository === status.artifact?.repository),
      status,
    ),
  }));
}

/** Asks until a check has answered. Undefined if none does in time. */
export async function awaitCheck<T>(
  { clock }: StoreContext,
  ask: () => Promise<T | undefined>,
): Promise<T | undefined> {
  for (let [waited, pause] = [0, 25]; ; pause = Math.min(2 * pause, 400)) {
    const answer = await ask();
    if (answer !== undefined || waited >= PATIENCE_MS) return answer;
    await clock.sleep(pause);
    waited += pause;
  }
}

/** A status that was stored in an outage may have the instance's name for its id, under which an order would hold nothing. */
export async function withStoredInstanceIds(
  { store }: StoreContext,
  { order, watches }: CheckedOrder,
): Promise<CheckedOrder> {
  const ids = new Map([...(await store.list(INSTANCES))].map(([id, { name }]) => [name, id]));
  const withId = <T extends { instance: string; instanceId: string }>(one: T): T => ({
    ...one,
    instanceId: ids.get(one.instance) ?? one.instanceId,
  });
  const { application } = order;
  if (application && ids.size > 0 && !ids.has(application.instance))
    throw noLongerApplies(
      `Nothing was done, because the instance "${application.instance}" has not answered yet under that name. "tagwire pause --all" holds it too.`,
    );
  return {
    order: { ...order, application: application && withId(application) },
    watches: watches.map(withId),
  };
}
