import { randomUUID } from 'node:crypto';
import type { StoreIdentity } from '../../core/model/mark.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import { identityBeside, nextMark, stateLost } from '../../core/orders/marks.ts';
import type { Context } from '../context.ts';
import { changeIdentity, type FleetOrders } from '../store/orders.ts';

/** Compares the store with the instance's mark, and brings the mark up to date. Fails with `state-lost`. */
export async function assertStoreIsWhole(
  context: Context,
  instance: Instance,
  reading: Promise<FleetOrders>,
): Promise<void> {
  const { store, config, pace, clock, metrics } = context;
  const asking = instance.marks?.read();
  asking?.catch(() => {});
  const { identity: seen, damaged } = await reading;
  // A command or a dry run is no deployment, and its own store has no mark.
  if (!seen.id && (!pace.requeues || config.dryRun) && damaged.length === 0) return;
  const [marks, newId] = [await asking, randomUUID()];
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
