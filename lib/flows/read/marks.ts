import { randomUUID } from 'node:crypto';
import type { StoreIdentity } from '../../core/model/mark.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import { identityBeside, nextMark, stateLost } from '../../core/orders/marks.ts';
import type { Context } from '../context.ts';
import { changeIdentity, type FleetOrders } from '../store/orders.ts';

const isDeployment = ({ pace, config }: Context): boolean => pace.requeues && !config.dryRun;

/** Starts the read beside the batch's other first requests. A failure shows where the marks are used. */
export function readMarksAhead(context: Context, { marks }: Instance): void {
  if (isDeployment(context)) void marks?.read().catch(() => {});
}

/** Compares the store with the instance's mark, and brings the mark up to date. Fails with `state-lost`. */
export async function assertStoreIsWhole(
  context: Context,
  instance: Instance,
  reading: Promise<FleetOrders>,
): Promise<void> {
  const { store, config, clock, metrics } = context;
  readMarksAhead(context, instance);
  const { identity: seen, damaged } = await reading;
  // The store of a command has no mark.
  if (!seen.id && !isDeployment(context) && damaged.length === 0) return;
  const [marks, newId] = [await instance.marks?.read(), randomUUID()];
  const isAsSeen = identityBeside(seen, marks, newId) === seen;
  const change = (stored: StoreIdentity): StoreIdentity => identityBeside(stored, marks, newId);
  // The mark may be newer than what was read of the store, so a difference counts only on a fresh read.
  const identity =
    isAsSeen || damaged.length > 0
      ? seen
      : config.dryRun
        ? change(seen)
        : await changeIdentity(store, change);
  const lost =
    damaged.length > 0 ? 'A block in the store, or its count of orders, is damaged.' : identity.lost;
  if (lost) {
    metrics.stateLost();
    throw stateLost(lost);
  }
  const mark = marks && !config.dryRun && nextMark(identity, marks, config.server, clock.now());
  if (mark) await instance.marks?.write(mark);
}
