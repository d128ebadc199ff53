import { checkMessagesFor } from '../../core/model/check-messages.ts';
import { chunks } from '../../core/model/collections.ts';
import { messageOf } from '../../core/model/fault.ts';
import { EVENT_OF_ORDER, type NewEvent, type OrderName } from '../../core/model/journal.ts';
import { newEnvelope, type CheckMessage } from '../../core/model/messages.ts';
import {
  badInput,
  noLongerApplies,
  OrderRefused,
  OrderUnqueued,
  type Order,
  type OrderRequest,
} from '../../core/model/order.ts';
import { OPERATOR, type WatchStatus } from '../../core/model/watch-status.ts';
import { stateLost } from '../../core/orders/marks.ts';
import { describeLastOrder, outcomeEvents, refusalEvents } from '../../core/orders/outcome-events.ts';
import { effectsOnRelease } from '../../core/orders/releases.ts';
import { orderOf } from '../../core/orders/request.ts';
import { underWayNote, type OrderChange, type OrderOutcome } from '../../core/orders/rule.ts';
import { confirmationOf, WATCH_RULES } from '../../core/orders/watch-rules.ts';
import { noticeOf } from '../../core/status/events.ts';
import { orderEvent } from '../../core/status/order-events.ts';
import { versionInTarget } from '../../core/status/outcome.ts';
import { bestEffort } from '../context.ts';
import { readJournal } from '../queries/journal.ts';
import { positionOf, putEvents } from '../store/journal.ts';
import { countOrder, readFleetOrders } from '../store/orders.ts';
import {
  awaitCheck,
  readOrdered,
  withStoredInstanceIds,
  type CheckedOrder,
  type OrderContext,
  type OrderPlan,
} from './context.ts';
import { planAdoption, planBlocks, planForgetting, planPause } from './on-fleet.ts';
import { planOnRelease } from './on-releases.ts';
import { planOnWatches } from './on-watches.ts';

/** The one path of an order, from the command line, the API and the console alike. */

const NOTICES_PER_MESSAGE = 50;
const EVENTS_SEARCHED = 50;

const FLEET_PLANS: Partial<
  Record<OrderName, (context: OrderContext, checked: CheckedOrder) => Promise<OrderPlan>>
> = {
  pause: planPause,
  resume: planPause,
  block: planBlocks,
  unblock: planBlocks,
  adopt: planAdoption,
  forget: planForgetting,
};

/** Enters events of orders in the log and the journal. Each is given once, so none needs the guard against repeats. */
export async function recordOrders(
  context: Omit<OrderContext, 'queues'>,
  orders: readonly NewEvent[],
): Promise<void> {
  const at = context.clock.now();
  for (const { event, status, order } of orders) {
    const { instance, application, update } = status;
    const { name: action, actor, note } = order ?? {};
    context.log.info(update?.detail ?? '', {
      event,
      action,
      ...(instance && { instance, application }),
      actor,
      note,
    });
  }
  const events = orders.map((order) => ({ ...order, at }));
  await putEvents(
    context,
    events.map((event, index) => ({ event, position: positionOf(event, index) })),
  );
}

/** Enters in the journal that an order was refused. It never fails. */
export function recordRefusal(
  context: OrderContext,
  name: OrderName,
  request: OrderRequest,
  known: readonly WatchStatus[],
  message: string,
): Promise<void> {
  const events = refusalEvents(name, request, known, message, context.clock.now());
  return bestEffort(context, 'record a refused order', recordOrders(context, events));
}

/** A refusal for a change since the person looked also says who gave the last order. */
async function withLastOrder(
  context: OrderContext,
  { application, seen }: OrderRequest,
  error: unknown,
): Promise<unknown> {
  if (!seen || !(error instanceof OrderRefused) || error.kind !== 'no-longer-applies') return error;
  const { events } = await readJournal(context, {
    viewer: OPERATOR,
    applications: [application],
    limit: EVENTS_SEARCHED,
  });
  const last = events.find(
    ({ order, event }) =>
      order && [EVENT_OF_ORDER[order.name], 'pin-requested'].includes(event) && order.name !== 'sweep',
  );
  return last ? noLongerApplies(error.message + describeLastOrder(last)) : error;
}

/** A store that is lost cannot tell that an order has nothing to act on. */
async function assertNotLost({ store }: OrderContext, name: OrderName): Promise<void> {
  const { lost } = (await readFleetOrders(store)).identity;
  if (lost)
    throw noLongerApplies(
      `Nothing was done, so give "${name}" again once the store is whole. ${stateLost(lost).message}`,
    );
}

export const isBlank = (text: string): boolean => !/[^\s\p{Cc}\p{Default_Ignorable_Code_Point}]/u.test(text);

/** Checks a request, and works out what it would do. Nothing is stored yet. */
export async function planOrder(
  context: OrderContext,
  name: OrderName,
  request: OrderRequest,
  known: readonly WatchStatus[],
): Promise<OrderPlan & CheckedOrder> {
  if (request.note && isBlank(request.note))
    throw badInput('The reason is blank. Say why in a few words, or leave it out.');
  const checked = await withStoredInstanceIds(context, orderOf(name, request, known, context.clock.now()));
  if (context.config.dryRun)
    throw noLongerApplies(
      'The configuration has "dryRun: true", so no order would be carried out, and none is stored. Remove it first.',
    );
  const [rule, plan = planPause] = [WATCH_RULES[name], FLEET_PLANS[name]];
  const planning = rule
    ? planOnRelease(context, checked, () => planOnWatches(context, checked, rule))
    : plan(context, checked);
  const planned = await planning.catch(async (error: unknown) => {
    if (error instanceof OrderRefused && error.kind === 'no-longer-applies')
      await assertNotLost(context, name);
    throw await withLastOrder(context, request, error);
  });
  if (!planned.outcome.changed) await assertNotLost(context, name);
  return { ...checked, ...planned };
}

/** Has the changed watches checked, and the channels told. */
async function queueWork(
  { queues, config, clock }: OrderContext,
  changes: readonly OrderChange[],
  events: readonly NewEvent[],
): Promise<void> {
  const isHeard = config.notifications.some((channel) => channel.events.includes('ordered'));
  const notices = chunks(isHeard ? events.flatMap(noticeOf) : [], NOTICES_PER_MESSAGE);
  await queues.check([
    ...checkMessagesFor(
      changes.map(({ watch }) => watch),
      clock.now(),
    ),
    ...notices.map((some): CheckMessage => ({ ...newEnvelope(clock.now()), kind: 'notices', notices: some })),
  ]);
}

/** The answer of the check that confirms the order. A pin that is not in force by then goes in the journal as asked for. */
async function confirm(
  context: OrderContext,
  order: Order,
  { changes: [change], message }: OrderOutcome,
): Promise<string> {
  const rule = WATCH_RULES[order.name];
  if (!rule?.confirmed || !change) return message;
  let isAsked = false;
  const answer = await awaitCheck(context, async () => {
    const [watch] = await readOrdered(context, [change.watch]);
    isAsked = watch?.record.askedPin?.at === order.by.at;
    return watch && confirmationOf(rule, watch, order);
  });
  const said = { detail: answer ?? message, from: versionInTarget(change.watch), to: order.version };
  const events = isAsked ? [orderEvent('pin', order.by, change.watch, said, 'pin-requested')] : [];
  await recordOrders(context, events);
  if (isAsked) await bestEffort(context, 'announce a pin', queueWork(context, [], events));
  return [answer ?? message, change.replaces].filter(Boolean).join(' ');
}

/**
 * Stores what a person ordered, enters it in the journal, and has it carried out. `known` are the latest statuses. It
 * fails with `OrderRefused`, which is in the journal too.
 */
export async function act(
  context: OrderContext,
  name: OrderName,
  request: OrderRequest,
  known: readonly WatchStatus[],
): Promise<OrderOutcome> {
  const { order, outcome } = await planOrder(context, name, request, known)
    .then(async (plan) => ({ ...plan, outcome: plan.outcome.changed ? await plan.store() : plan.outcome }))
    .catch(async (error: unknown) => {
      if (error instanceof OrderRefused) await recordRefusal(context, name, request, known, error.message);
      throw error;
    });
  const events = outcomeEvents(order, outcome);
  await recordOrders(context, events);
  if (!outcome.changed) return outcome;

  const { lost } = await countOrder(context.store);
  // Read after the order is stored: a write that shows no note of itself here will find the order.
  const isFencing = ['pause', 'pin', 'rollback', 'block', 'withdraw'].includes(name);
  const watches = isFencing
    ? await readOrdered(
        context,
        outcome.changes.map(({ watch }) => watch),
      )
    : [];
  await queueWork(context, outcome.changes, events).catch((error: unknown) => {
    context.log.error(`Cannot queue the check after an order: ${messageOf(error)}`);
    throw new OrderUnqueued(
      'The order is stored, but its check could not be queued. The next sweep carries it out.',
    );
  });
  const message = lost
    ? `${outcome.message} ${stateLost(lost).message}`
    : await confirm(context, order, outcome);
  return {
    ...outcome,
    message: [message + underWayNote(watches, order.by.at), ...effectsOnRelease(name, outcome, known)].join(
      ' ',
    ),
  };
}
