import type { Context as HonoContext } from 'hono';
import type { Platform } from '../core/model/ports/platform.ts';
import type { Store } from '../core/model/ports/store.ts';
import type { WebRequest } from '../core/model/web.ts';
import type { Context } from '../flows/context.ts';
import type { StatusCache } from '../flows/store/statuses.ts';
import type { Caller } from './access/caller.ts';
import type { VisibleFleet } from './visible-fleet.ts';

/** The store as it is read. Orders go to the context's own. */
export interface StoreView {
  store: Store;
  cache: StatusCache;
}

/** All that a request may touch. It holds no cluster, registry or git login. */
export interface WebContext extends Platform, Pick<Context, 'config' | 'store' | 'queues' | 'naming'> {
  openView(): Promise<StoreView>;
}

/** What Hono hands to each handler. `caller` and `fleet` are set once the caller is known. */
export interface WebEnv {
  Bindings: { context: WebContext; request: WebRequest };
  Variables: { caller: Caller; fleet: VisibleFleet };
}

export type Exchange = HonoContext<WebEnv>;
