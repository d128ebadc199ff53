import { randomUUID } from 'node:crypto';
import { chunks, unique } from '../../core/model/collections.ts';
import { MINUTE, minuteOf, SECOND } from '../../core/model/duration.ts';
import { isWholeStatus, type WatchStatus } from '../../core/model/watch-status.ts';
import type { Context } from '../context.ts';
import { STATUS_CHANGES, STATUSES } from './partitions.ts';

// A note is lost if its writer crashes just before it, so everything is read again after this long.
const RELOAD_AFTER_MS = 10 * MINUTE;
// A note is dated before it is stored, and by another machine's clock.
const LATE_BY_MS = 30 * SECOND;
const KEYS_PER_NOTE = 250;

type StoreAndClock = Pick<Context, 'store' | 'clock'>;

/** Whoever has stored or deleted statuses calls this afterwards, so that every `StatusCache` reads them again. */
export async function noteChangedStatuses(
  { store, clock }: StoreAndClock,
  keys: readonly string[],
): Promise<void> {
  if (keys.length === 0) return;
  const at = clock.now();
  const expiresAt = at + 2 * RELOAD_AFTER_MS;
  await store.put(
    STATUS_CHANGES,
    chunks(keys, KEYS_PER_NOTE).map((value) => ({
      key: `${minuteOf(at)}/${randomUUID()}`,
      value,
      expiresAt,
    })),
  );
}

/** A process's copy of every status. After its first call it reads only those that have changed. */
export class StatusCache {
  readonly #context: StoreAndClock;
  readonly #seenNotes = new Set<string>();
  #byKey = new Map<string, WatchStatus>();
  #statuses: readonly WatchStatus[] = [];
  #loadedAt = -Infinity;
  #refreshedAt = -Infinity;
  #lastRefresh: Promise<unknown> = Promise.resolve();

  constructor(context: StoreAndClock) {
    this.#context = context;
  }

  /** In the order of their keys. It is the same array for as long as nothing changes. */
  statuses(): Promise<readonly WatchStatus[]> {
    // One at a time, so that an older reading never replaces a newer one.
    const refresh = this.#lastRefresh.then(() => this.#refresh());
    this.#lastRefresh = refresh.catch(() => {});
    return refresh;
  }

  async #refresh(): Promise<readonly WatchStatus[]> {
    const now = this.#context.clock.now();
    const isOld = now - this.#loadedAt > RELOAD_AFTER_MS;
    const notes = await this.#notesBetween((isOld ? now : this.#refreshedAt) - LATE_BY_MS, now + SECOND);
    if (isOld) await this.#reload(now);
    else await this.#readAgain(unique(notes.flatMap(([id, keys]) => (this.#seenNotes.has(id) ? [] : keys))));
    for (const [id] of notes) this.#seenNotes.add(id);
    this.#refreshedAt = now;
    return this.#statuses;
  }

  async #notesBetween(from: number, to: number): Promise<[id: string, keys: string[]][]> {
    const minutes = Array.from(
      { length: minuteOf(to) - minuteOf(from) + 1 },
      (_, step) => minuteOf(from) + step,
    );
    const lists = await Promise.all(
      minutes.map((minute) => this.#context.store.list(STATUS_CHANGES, `${minute}/`)),
    );
    return lists.flatMap((notes) => [...notes]);
  }

  async #reload(now: number): Promise<void> {
    this.#byKey = await this.#context.store.list(STATUSES);
    this.#statuses = [...this.#byKey.values()].filter(isWholeStatus);
    this.#seenNotes.clear();
    this.#loadedAt = now;
  }

  async #readAgain(keys: readonly string[]): Promise<void> {
    if (keys.length === 0) return;
    const found = await this.#context.store.get(STATUSES, keys);
    const hasNewKey = [...found.keys()].some((key) => !this.#byKey.has(key));
    for (const key of keys) if (!found.has(key)) this.#byKey.delete(key);
    for (const [key, status] of found) this.#byKey.set(key, status);
    if (hasNewKey) this.#byKey = new Map([...this.#byKey].sort(([a], [b]) => (a < b ? -1 : 1)));
    this.#statuses = [...this.#byKey.values()].filter(isWholeStatus);
  }
}

export async function deleteStatuses(context: StoreAndClock, keys: readonly string[]): Promise<void> {
  if (keys.length === 0) return;
  await context.store.delete(STATUSES, keys);
  await noteChangedStatuses(context, keys);
}
