import { randomUUID } from 'node:crypto';
import { checkMessagesFor } from '../../core/model/check-messages.ts';
import { HOUR } from '../../core/model/duration.ts';
import type { ApplicationsMessage } from '../../core/model/messages.ts';
import type { Queues } from '../../core/model/ports/queues.ts';
import type { Partition, Store } from '../../core/model/ports/store.ts';
import type { StatusReport } from '../../core/model/watch-status.ts';
import { nextCheckAt } from '../../core/status/next-check.ts';
import type { StoreContext } from '../../flows/context.ts';
import { readFleetOrders } from '../../flows/store/orders.ts';

/** A command cannot stay for a rollout or the end of a wait, so it leaves those to the `serve` on its state folder. */

const LEFT_WORK: Partition<ApplicationsMessage> = { name: 'queue-left', version: 3 };
// Long enough for `serve` to be restarted.
const KEPT_MS = HOUR;

export async function leaveWork(
  { store, clock }: StoreContext,
  reports: readonly StatusReport[],
): Promise<void> {
  const now = clock.now();
  const open = reports.map(({ status }) => status).filter((status) => nextCheckAt(status, now) !== undefined);
  // A store that `serve` has never used has no id.
  if (open.length === 0 || !(await readFleetOrders(store)).identity.id) return;
  await store.put(
    LEFT_WORK,
    checkMessagesFor(open, now).map((value) => ({ key: randomUUID(), value, expiresAt: now + KEPT_MS })),
  );
}

export async function takeLeftWork(store: Store, queues: Queues): Promise<void> {
  const left = await store.list(LEFT_WORK);
  await queues.check([...left.values()]);
  await store.delete(LEFT_WORK, [...left.keys()]);
}
