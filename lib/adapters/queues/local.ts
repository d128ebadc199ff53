import { randomUUID } from 'node:crypto';
import { upgradeMessage } from '../../core/formats/messages.ts';
import { within } from '../../core/model/batches.ts';
import { groupBy, isRecord } from '../../core/model/collections.ts';
import { DAY, SECOND } from '../../core/model/duration.ts';
import { MESSAGE_VERSION, type CheckMessage, type WriteMessage } from '../../core/model/messages.ts';
import type { Platform } from '../../core/model/ports/platform.ts';
import type { Queues } from '../../core/model/ports/queues.ts';
import type { Partition, Store } from '../../core/model/ports/store.ts';
import { isShard, nextBatch, type CheckDelivery } from './check-batches.ts';
import { deliverBatch, type QueueDelivery } from './deliveries.ts';

interface Queued {
  message: CheckMessage;
  dueAt: number;
}

const CHECKS: Partition<Queued> = { name: 'queue-checks', version: 3 };
const WAKES: Partition<WriteMessage> = { name: 'queue-writes', version: 3 };
const DEAD_CHECKS: Partition<Queued> = { name: 'queue-dead', version: 3 };
/** By lane. */
const DEAD_WAKES: Partition<WriteMessage> = { name: 'queue-dead-writes', version: 3 };

// A batch that waits for a registry costs little, and must not keep the next push waiting.
const CHECKS_AT_ONCE = 32;
// Batches of shards take turns, which bounds a sweep's memory. One that takes longer goes on beside the next.
const SHARDS_TURN_MS = 3 * SECOND;
// A push is checked at once. Those that follow it closely wait until the pushes stop for a moment, up to a limit.
const QUIET_MS = 100;
const MAX_BATCH_DELAY_MS = SECOND;
const DEAD_LETTER_RETENTION_MS = 14 * DAY;

export interface Consumers {
  check(messages: CheckMessage[]): Promise<void>;
  write(lane: string): Promise<void>;
}

const isQueued = (value: unknown): boolean => isRecord(value) && isRecord(value.message);
const isWake = (value: unknown): boolean => isRecord(value) && typeof value.lane === 'string';
const wakeOf = (lane: string): WriteMessage => ({ v: MESSAGE_VERSION, lane });

/** The queues of `serve`. A message is in the store from before it is accepted until after it is handled. */
export class LocalQueues implements Queues {
  readonly #store: Store;
  readonly #platform: Platform;
  readonly #consumers: Consumers;
  readonly #ready = new Set<CheckDelivery>();
  readonly #checking = new Set<CheckDelivery[]>();
  /** By lane that is being written: the wakes that came meanwhile. */
  readonly #lanes = new Map<string, QueueDelivery[]>();
  readonly #running = new Set<Promise<void>>();
  readonly #timers = new Set<NodeJS.Timeout>();
  #gathering: { since: number; timer: NodeJS.Timeout; isBurst: boolean } | undefined;
  #lastArrival = -Infinity;
  #isShardsTurnTaken = false;
  #stopping = false;

  constructor(store: Store, platform: Platform, consumers: Consumers) {
    this.#store = store;
    this.#platform = platform;
    this.#consumers = consumers;
  }

  async check(messages: readonly CheckMessage[], delayMs = 0): Promise<void> {
    const dueAt = this.#platform.clock.now() + delayMs;
    const entries = messages.map((message) => ({ key: randomUUID(), value: { message, dueAt } }));
    await this.#store.put(CHECKS, entries);
    for (const { key, value } of entries) this.#schedule(key, value);
  }

  async wake(lanes: readonly string[]): Promise<void> {
    const entries = lanes.map((lane) => ({ key: randomUUID(), value: wakeOf(lane) }));
    await this.#store.put(WAKES, entries);
    for (const { key, value } of entries) this.#write(value.lane, [{ key, count: 1 }]);
  }

  async deadLetter(messages: readonly CheckMessage[]): Promise<void> {
    const dueAt = this.#platform.clock.now();
    const expiresAt = dueAt + DEAD_LETTER_RETENTION_MS;
    const entries = messages.map((message) => ({ key: randomUUID(), value: { message, dueAt }, expiresAt }));
    await this.#store.put(DEAD_CHECKS, entries);
  }

  /** Takes up what an earlier process left, and gives the dead letters another chance. */
  async resume(): Promise<void> {
    await this.#revive(DEAD_CHECKS, CHECKS, isQueued);
    await this.#revive(DEAD_WAKES, WAKES, isWake);
    const [checks, wakes] = [await this.#readable(CHECKS, isQueued), await this.#readable(WAKES, isWake)];
    for (const [key, queued] of checks) this.#schedule(key, queued);
    for (const [lane, ofLane] of groupBy(wakes, ([, wake]) => wake.lane))
      this.#write(
        lane,
        ofLane.map(([key]) => ({ key, count: 1 })),
      );
  }

  /** Finishes all that is due. What is delayed stays in the store for the next start. */
  async stop(): Promise<void> {
    this.#stopping = true;
    for (const timer of this.#timers) clearTimeout(timer);
    this.#startChecks();
    while (this.#running.size > 0) await Promise.all(this.#running);
  }

  /** A message only names things to look at, so the next sweep makes up for one that is damaged. */
  async #readable<T>(partition: Partition<T>, isWhole: (value: unknown) => boolean): Promise<[string, T][]> {
    const entries = await this.#store.list(partition);
    const misshapen = [...entries].filter(([, value]) => !isWhole(value)).map(([key]) => key);
    const damaged = [...entries.damaged, ...misshapen];
    if (damaged.length > 0) {
      const fields = { queue: partition.name, count: damaged.length };
      this.#platform.log.warn('Dropped damaged messages. The next sweep does their work.', fields);
      await this.#store.delete(partition, damaged);
    }
    return [...entries].filter(([, value]) => isWhole(value));
  }

  async #revive<T>(
    dead: Partition<T>,
    queue: Partition<T>,
    isWhole: (value: unknown) => boolean,
  ): Promise<void> {
    const letters = await this.#readable(dead, isWhole);
    await this.#store.put(
      queue,
      letters.map(([key, value]) => ({ key, value })),
    );
    await this.#store.delete(
      dead,
      letters.map(([key]) => key),
    );
  }

  #later(ms: number, action: () => void): void {
    if (this.#stopping) return;
    const timer = setTimeout(() => {
      this.#timers.delete(timer);
      action();
    }, ms);
    this.#timers.add(timer);
  }

  #schedule(key: string, { message, dueAt }: Queued): void {
    const waitMs = dueAt - this.#platform.clock.now();
    const gather = (): void => this.#gather({ key, message: upgradeMessage(message), count: 1 });
    // A timer cannot wait for much longer than 24 days. An early check is harmless.
    if (waitMs > 0) this.#later(Math.min(waitMs, 24 * DAY), gather);
    else gather();
  }

  #gather(delivery: CheckDelivery): void {
    this.#ready.add(delivery);
    if (this.#stopping) return this.#startChecks();
    const now = performance.now();
    const { since = now, isBurst = now - this.#lastArrival < QUIET_MS } = this.#gathering ?? {};
    const waitMs = isBurst ? Math.min(QUIET_MS, Math.max(since + MAX_BATCH_DELAY_MS - now, 0)) : 0;
    clearTimeout(this.#gathering?.timer);
    this.#gathering = { since, isBurst, timer: setTimeout(() => this.#startChecks(), waitMs) };
    this.#lastArrival = now;
  }

  #startChecks(): void {
    clearTimeout(this.#gathering?.timer);
    this.#gathering = undefined;
    while (this.#checking.size < CHECKS_AT_ONCE) {
      const ready = [...this.#ready].filter((one) => !this.#isShardsTurnTaken || !isShard(one));
      const batch = nextBatch(ready, [...this.#checking]);
      if (batch.length === 0) return;
      for (const delivery of batch) this.#ready.delete(delivery);
      this.#checking.add(batch);
      const delivering = deliverBatch(batch, this.#platform.log, {
        consume: () => this.#consumers.check(batch.map(({ message }) => message)),
        remove: (done) => this.#remove(CHECKS, done),
        deadLetter: (spent) => this.deadLetter(spent.map(({ message }) => message)),
        redeliver: (failed, ms) => this.#later(ms, () => failed.forEach((one) => this.#gather(one))),
      });
      this.#run(delivering, () => {
        this.#checking.delete(batch);
        if (!this.#gathering) this.#startChecks();
      });
      if (batch.some(isShard)) this.#takeShardsTurn(delivering);
    }
  }

  #takeShardsTurn(delivering: Promise<void>): void {
    this.#isShardsTurnTaken = true;
    this.#run(within(SHARDS_TURN_MS, delivering), () => {
      this.#isShardsTurnTaken = false;
      if (!this.#gathering) this.#startChecks();
    });
  }

  #write(lane: string, wakes: QueueDelivery[]): void {
    const waiting = this.#lanes.get(lane);
    if (waiting) return void waiting.push(...wakes);
    this.#lanes.set(lane, []);
    const expiresAt = this.#platform.clock.now() + DEAD_LETTER_RETENTION_MS;
    const delivering = deliverBatch(wakes, this.#platform.log, {
      consume: () => this.#consumers.write(lane),
      remove: (done) => this.#remove(WAKES, done),
      deadLetter: () => this.#store.put(DEAD_WAKES, [{ key: lane, value: wakeOf(lane), expiresAt }]),
      redeliver: (failed, ms) => this.#later(ms, () => this.#write(lane, failed)),
    });
    this.#run(delivering, () => {
      const since = this.#lanes.get(lane) ?? [];
      this.#lanes.delete(lane);
      if (since.length > 0) this.#write(lane, since);
    });
  }

  #run(delivering: Promise<void>, after: () => void): void {
    const running: Promise<void> = delivering.finally(() => {
      this.#running.delete(running);
      after();
    });
    this.#running.add(running);
  }

  #remove(queue: Partition<unknown>, done: readonly QueueDelivery[]): Promise<void> {
    return this.#store.delete(
      queue,
      done.map(({ key }) => key),
    );
  }
}
