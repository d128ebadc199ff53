import { HOUR, MINUTE } from '../../core/model/duration.ts';
import type { JournalEvent } from '../../core/model/journal.ts';
import type { Store } from '../../core/model/ports/store.ts';
import { underPresentName } from '../../core/status/history.ts';
import type { StoreContext } from '../context.ts';
import { eventsOfView, OUTCOMES_KEPT_MS } from '../store/journal.ts';
import { INSTANCES } from '../store/partitions.ts';

// One request reads no more than this, whatever the fleet has done.
const MAX_READ = 20_000;
// An event is dated before it is stored, and by another machine's clock.
const LATE_BY_MS = 2 * MINUTE;
// An import adds events in the past.
const RELOAD_AFTER_MS = HOUR;

export interface RecentOutcomes {
  /** Deployments, failed rollouts and arrivals of commits. */
  events: JournalEvent[];
  /** From when on none is missing. */
  since: number;
}

interface Reading extends RecentOutcomes {
  readAt: number;
  loadedAt: number;
}

const readings = new WeakMap<Store, Reading>();

/** Those of the last 30 days. A process keeps its copy, and then reads only what is new. It is the same array while nothing is. */
export async function recentOutcomes(context: StoreContext): Promise<RecentOutcomes> {
  const { store, clock, config } = context;
  const [now, last] = [clock.now(), readings.get(store)];
  const known = last && now - last.loadedAt < RELOAD_AFTER_MS ? last : undefined;
  const start = known?.since ?? now - Math.min(OUTCOMES_KEPT_MS, config.journal.retention);
  const from = known ? known.readAt - LATE_BY_MS : start;

  const fresh: JournalEvent[] = [];
  let since = start;
  for await (const [, event] of eventsOfView(context, 'outcomes', { since: from, expected: MAX_READ })) {
    if (fresh.push(event) < MAX_READ) continue;
    since = event.at;
    break;
  }
  const instances = await store.list(INSTANCES);
  const reread = new Set(known?.events.slice(0, fresh.length).map(({ id }) => id));
  const events =
    known && fresh.every(({ id }) => reread.has(id))
      ? known.events
      : [
          ...fresh.map((event) => underPresentName(event, instances)),
          ...(known?.events.filter(({ at }) => at < Math.floor(from)) ?? []),
        ].filter(({ at }) => at >= since);
  readings.set(store, { events, since, readAt: now, loadedAt: known?.loadedAt ?? now });
  return { since, events };
}
