import pLimit from 'p-limit';
import { outOfTime } from '../../../core/model/cancellation.ts';
import { unique } from '../../../core/model/collections.ts';
import { Fault } from '../../../core/model/fault.ts';
import { isWithheld } from '../../../core/model/ports/registry.ts';
import type { Partition } from '../../../core/model/ports/store.ts';
import { isLate, type Context } from '../../context.ts';

// Fewer than a host's connections, so that a long scan leaves room for its other repositories.
const FETCHES_AT_ONCE = 12;

interface Source<T> {
  partition: Partition<T>;
  storeKey(key: string): string;
  fetch(key: string): Promise<T | undefined>;
  lifetimeMs: number;
}

/** Values from the batch's memory, else from the store, else from the registry. */
export class Lookup<T> {
  readonly #context: Context;
  readonly #source: Source<T>;
  readonly #known = new Map<string, Promise<T | undefined>>();
  readonly #inTurn = pLimit(FETCHES_AT_ONCE);
  /** A registry that has said "too many" is not asked for the rest. */
  #throttled: Fault | undefined;

  constructor(context: Context, source: Source<T>) {
    this.#context = context;
    this.#source = source;
  }

  /**
   * A key with no value has no entry, nor has a withheld one that is not `needed`. If any other fails, so does
   * the whole, once nothing is in flight any more.
   */
  async get(keys: readonly string[], needed = keys): Promise<Map<string, T>> {
    const source = this.#source;
    const unknown = unique(keys.filter((key) => !this.#known.has(key)));
    if (unknown.length > 0) {
      const stored = this.#context.store.get(
        source.partition,
        unknown.map((key) => source.storeKey(key)),
      );
      for (const key of unknown) {
        this.#known.set(
          key,
          stored.then((values) => values.get(source.storeKey(key)) ?? this.#inTurn(() => this.#fetch(key))),
        );
      }
    }
    const found = new Map<string, T>();
    const outcomes = await Promise.allSettled(keys.map(async (key) => this.#known.get(key)));
    for (const [index, outcome] of outcomes.entries()) {
      const key = keys[index] ?? '';
      if (outcome.status === 'fulfilled') {
        if (outcome.value !== undefined) found.set(key, outcome.value);
      } else if (!isWithheld(outcome.reason) || needed.includes(key)) throw outcome.reason;
    }
    return found;
  }

  /** Replaces what was remembered, if it was asked for and differs. A failure of `fresh` takes its place too. */
  async correct(key: string, fresh: Promise<T | undefined>): Promise<void> {
    const remembered = this.#known.get(key);
    this.#known.set(key, fresh);
    const [before, now] = await Promise.all(
      [remembered, fresh].map(async (value) => value?.catch(() => undefined)),
    );
    if (before !== undefined && before !== now)
      await this.#context.store.delete(this.#source.partition, [this.#source.storeKey(key)]);
  }

  /** Each value is stored as it comes, so that a scan which is cut short goes on from there. */
  async #fetch(key: string): Promise<T | undefined> {
    const { store, clock } = this.#context;
    const source = this.#source;
    if (this.#throttled) throw this.#throttled;
    if (isLate(this.#context)) throw outOfTime();
    const value = await source.fetch(key).catch((error: unknown) => {
      if (error instanceof Fault && error.status === 429) this.#throttled = error;
      throw error;
    });
    // Spread out, so that a thousand entries do not expire in one sweep.
    const expiresAt = clock.now() + source.lifetimeMs * (0.5 + Math.random() / 2);
    if (value !== undefined)
      await store.put(source.partition, [{ key: source.storeKey(key), value, expiresAt }]);
    return value;
  }
}
