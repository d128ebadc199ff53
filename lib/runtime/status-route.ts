import { namingOf } from '../config/registries.ts';
import type { Config } from '../config/schema.ts';
import type { Platform } from '../core/model/ports/platform.ts';
import type { Queues } from '../core/model/ports/queues.ts';
import type { Store } from '../core/model/ports/store.ts';
import type { Route } from '../core/model/web.ts';
import { isMigrated } from '../flows/migrate/migrate.ts';
import { StatusCache } from '../flows/store/statuses.ts';
import type { StoreView } from '../web/context.ts';
import { webRoute } from '../web/route.ts';
import { readableStore } from './readable-store.ts';

export function createStatusRoute(config: Config, platform: Platform, store: Store, queues: Queues): Route {
  const context = { ...platform, config, queues, store, naming: namingOf(config.registries) };
  const viewOf = (readable: Store): StoreView => ({
    store: readable,
    cache: new StatusCache({ ...context, store: readable }),
  });
  let view: StoreView | undefined;

  // This function may not migrate the store. Until another has, it shows a copy.
  async function openView(): Promise<StoreView> {
    if (view?.store !== store && (await isMigrated(store))) view = viewOf(store);
    return (view ??= viewOf(await readableStore(context)));
  }
  return webRoute({ ...context, openView });
}
