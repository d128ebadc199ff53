import { versionToWrite } from '../../core/model/decision.ts';
import type { OrderName } from '../../core/model/journal.ts';
import { newEnvelope } from '../../core/model/messages.ts';
import { badInput, noLongerApplies, type OrderRequest } from '../../core/model/order.ts';
import { watchKey } from '../../core/model/watch-id.ts';
import type { Viewer, WatchStatus } from '../../core/model/watch-status.ts';
import { describeEffect } from '../../core/orders/outcome-events.ts';
import type { OrderOutcome } from '../../core/orders/rule.ts';
import { lookupsFor } from '../store/partitions.ts';
import { planOrder } from './act.ts';
import { awaitCheck, type OrderContext } from './context.ts';

const WATCHES_PREVIEWED = 20;
const NO_ANSWER = 'No check has answered in time, so what would be deployed is not known.';

export interface OrderPreview extends OrderOutcome {
  /** What the decision function makes of each watch after the order. */
  effects: string[];
}

/** What an order would do. It stores nothing, and fails with `OrderRefused` where the order would. */
export async function previewOrder(
  context: OrderContext,
  name: OrderName,
  request: OrderRequest,
  known: readonly WatchStatus[],
  viewer: Viewer,
): Promise<OrderPreview> {
  const { order, outcome } = await planOrder(context, name, request, known);
  const watches = outcome.changes
    .map(({ watch }) => watch)
    .filter(({ artifact }) => artifact)
    .slice(0, WATCHES_PREVIEWED);
  if (!order.application || watches.length === 0 || name === 'pause') return { ...outcome, effects: [] };

  const [envelope, { instance }] = [newEnvelope(order.by.at), order.application];
  const named = watches.map(({ application, alias }) => ({ application, alias }));
  await context.queues.check([{ ...envelope, kind: 'preview', instance, order, watches: named }]);
  const answers = await awaitCheck(context, async () => {
    const found = await context.store.get(lookupsFor(envelope.id), watches.map(watchKey));
    return found.size === watches.length ? [...found.values()] : undefined;
  });
  const refusal = answers?.find(({ missing }) => missing)?.missing;
  if (refusal) throw (name === 'pin' ? badInput : noLongerApplies)(refusal);
  // The registry may no longer have the version that the store would go back to.
  const { update } = answers?.[0]?.status ?? {};
  const to = name === 'rollback' && update ? versionToWrite(update) : undefined;
  const changes = outcome.changes.map((change) => ({ ...change, version: to ?? change.version }));
  return {
    ...outcome,
    changes,
    effects: answers?.map(({ status }) => describeEffect(status, viewer)) ?? [NO_ANSWER],
  };
}
