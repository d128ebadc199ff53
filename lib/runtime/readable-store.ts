import { createMemoryStore } from '../adapters/store/memory.ts';
import type { Store } from '../core/model/ports/store.ts';
import type { StoreContext } from '../flows/context.ts';
import { isMigrated, migrate } from '../flows/migrate/migrate.ts';

/** For readers, which may lack the right to write. A store that nobody has migrated yet is migrated in memory. */
export async function readableStore(context: StoreContext): Promise<Store> {
  if (await isMigrated(context.store)) return context.store;
  const store = createMemoryStore(context.clock, context.store);
  await migrate({ ...context, store });
  return store;
}
