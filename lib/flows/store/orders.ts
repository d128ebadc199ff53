import type { StoredPause } from '../../core/model/attribution.ts';
import type { Block } from '../../core/model/block.ts';
import { NEW_STORE, type StoreIdentity } from '../../core/model/mark.ts';
import type { Entries, Store } from '../../core/model/ports/store.ts';
import { ORDERS, PAUSES } from './partitions.ts';

export const IDENTITY = 'identity';

/** What stands for the whole fleet. */
export interface FleetOrders {
  pauses: Entries<StoredPause>;
  blocks: Block[];
  identity: StoreIdentity;
  /** The keys in `ORDERS` that cannot be read. */
  damaged: string[];
}

export async function readFleetOrders(store: Store): Promise<FleetOrders> {
  const [pauses, orders] = await Promise.all([store.list(PAUSES), store.list(ORDERS)]);
  const blocks = [...orders].flatMap(([key, block]) => (key === IDENTITY ? [] : [block as Block]));
  return {
    pauses,
    blocks,
    identity: (orders.get(IDENTITY) ?? NEW_STORE) as StoreIdentity,
    damaged: orders.damaged,
  };
}

export async function changeIdentity(
  store: Store,
  change: (stored: StoreIdentity) => StoreIdentity,
): Promise<StoreIdentity> {
  const after = await store.update(ORDERS, [IDENTITY], (stored = NEW_STORE) => {
    const value = change(stored as StoreIdentity);
    return value === stored ? undefined : { value };
  });
  return (after.get(IDENTITY) ?? NEW_STORE) as StoreIdentity;
}

/** Follows each order and each new hold. It puts them on the disk, and tells an older copy of the store from this one. */
export const countOrder = (store: Store): Promise<StoreIdentity> =>
  changeIdentity(store, (identity) => ({ ...identity, orders: identity.orders + 1 }));
