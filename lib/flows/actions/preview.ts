import { syncBlocker } from '../../core/live/sync-blocker.ts';
import { versionToWrite } from '../../core/model/decision.ts';
import type { OrderName } from '../../core/model/journal.ts';
import { newEnvelope } from '../../core/model/messages.ts';
import { badInput, noLongerApplies, type OrderRequest } from '../../core/model/order.ts';
import { applicationKey, watchKey } from '../../core/model/watch-id.ts';
import type { Viewer, WatchStatus } from '../../core/model/watch-status.ts';
import { describeEffect } from '../../core/orders/outcome-events.ts';
import { effectsOnRelease } from '../../core/orders/releases.ts';
import type { OrderOutcome } from '../../core/orders/rule.ts';
import type { VersionLookup } from '../../core/status/version-standing.ts';
import { lookupsFor } from '../store/partitions.ts';
import { planOrder } from './act.ts';
import { awaitCheck, type OrderContext } from './context.ts';

const WATCHES_PREVIEWED = 20;
const NO_ANSWER = 'No check has answered in time, so what would be deployed is not known.';

export interface OrderPreview extends OrderOutcome {
  /** What the decision function makes of each watch after the order. */
  effects: string[];
}

const PROPOSALS = {
  'pull-request': 'That goes in a pull request, so nothing is deployed until it is merged.',
  branch: 'That goes on another branch, so nothing is deployed until it is merged.',
};

/** With what stands between a write and its deployment. */
export function describePreview({ status, proposal }: VersionLookup, viewer: Viewer, now: number): string {
  const { update, fault, rollout, application } = status;
  const isWritten = !!update && !fault && !!versionToWrite(update);
  // The answer to a rollback has that warning already.
  const blocker =
    isWritten &&
    update.reason !== 'rolled-back' &&
    rollout.sync &&
    syncBlocker(rollout.sync, application, now);
  return [
    describeEffect(status, viewer),
    isWritten && proposal && PROPOSALS[proposal],
    blocker && `It cannot land by itself: ${blocker}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** The other watches of their groups, which may move or stay with them. */
function companionsOf(watches: readonly WatchStatus[], known: readonly WatchStatus[]): WatchStatus[] {
  return known.filter(
    (other) =>
      !watches.some((one) => watchKey(one) === watchKey(other)) &&
      watches.some(
        (one) =>
          applicationKey(one) === applicationKey(other) &&
          one.basis?.gates?.together?.includes(other.alias ?? ''),
      ),
  );
}

/** What an order would do. It stores nothing, and fails with `OrderRefused` where the order would. */
export async function previewOrder(
  context: OrderContext,
  name: OrderName,
  request: OrderRequest,
  known: readonly WatchStatus[],
  viewer: Viewer,
): Promise<OrderPreview> {
  const { order, outcome, isOfRelease } = await planOrder(context, name, request, known);
  const watches = outcome.changes
    .map(({ watch }) => watch)
    .filter(({ artifact }) => artifact)
    .slice(0, WATCHES_PREVIEWED);
  const onRelease = effectsOnRelease(name, outcome, known);
  if (!order.application || watches.length === 0 || name === 'pause' || isOfRelease)
    return { ...outcome, effects: onRelease };

  const [envelope, { instance }] = [newEnvelope(order.by.at), order.application];
  const others = companionsOf(watches, known);
  const [all, companions] = [[...watches, ...others], others.flatMap(({ alias }) => alias ?? [])];
  const named = all.map(({ application, alias }) => ({ application, alias }));
  await context.queues.check([{ ...envelope, kind: 'preview', instance, order, watches: named, companions }]);
  const answers = await awaitCheck(context, async () => {
    const found = await context.store.get(lookupsFor(envelope.id), all.map(watchKey));
    return found.size === all.length ? all.flatMap((watch) => found.get(watchKey(watch)) ?? []) : undefined;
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
    effects: [
      ...(answers?.map((answer) => describePreview(answer, viewer, order.by.at)) ?? [NO_ANSWER]),
      ...onRelease,
    ],
  };
}
