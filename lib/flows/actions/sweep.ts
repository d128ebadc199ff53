import type { Attribution } from '../../core/model/attribution.ts';
import { checkMessagesFor } from '../../core/model/check-messages.ts';
import { newEnvelope } from '../../core/model/messages.ts';
import { applicationKey } from '../../core/model/watch-id.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { plural } from '../../core/model/words.ts';
import { orderEvent, wholeOf } from '../../core/status/order-events.ts';
import { recordOrders } from './act.ts';
import type { OrderContext } from './context.ts';

/** Queues a check of these Applications, or with none given a whole sweep, which also finds new ones. */
export async function askForSweep(
  context: OrderContext,
  targets: readonly WatchStatus[] | undefined,
  by: Attribution,
): Promise<string> {
  const { at } = by;
  const named = new Map(targets?.map((target) => [applicationKey(target), target]));
  const [only] = named.size === 1 ? named.values() : [];
  const what = only?.application ?? plural(named.size, 'Application');
  const message = targets ? `A check of ${what} is queued.` : 'A sweep of every Application is queued.';
  await context.queues.check(
    targets ? checkMessagesFor(targets, at) : [{ ...newEnvelope(at), kind: 'sweep' }],
  );
  await recordOrders(context, [orderEvent('sweep', by, wholeOf(only, at), { detail: message })]);
  return message;
}
