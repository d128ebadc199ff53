import pLimit from 'p-limit';
import { inKeyOrder } from '../../adapters/store/key-order.ts';
import { createMemoryStore } from '../../adapters/store/memory.ts';
import type { OneApplication } from '../../core/model/application.ts';
import { SECOND } from '../../core/model/duration.ts';
import type { CheckMessage } from '../../core/model/messages.ts';
import type { Clock } from '../../core/model/ports/platform.ts';
import type { Queues } from '../../core/model/ports/queues.ts';
import type { Store } from '../../core/model/ports/store.ts';
import { watchKey } from '../../core/model/watch-id.ts';
import type { StatusReport } from '../../core/model/watch-status.ts';
import { outcomeOf } from '../../core/status/outcome.ts';
import { checkMessagesFor } from '../../core/model/check-messages.ts';
import { check } from '../../flows/check/check.ts';
import { drainOutbox } from '../../flows/commit/outbox.ts';
import { allChannels } from '../../flows/commit/sources/channels.ts';
import type { Context, Pace } from '../../flows/context.ts';
import { isChannelLane } from '../../flows/lanes.ts';
import { sweep, SweepFailure } from '../../flows/sweep/sweep.ts';
import { write } from '../../flows/write/write.ts';
import type { Services } from '../services.ts';

const LANES_AT_ONCE = 8;

/** A command has no later try to leave anything to, and keeps the fleet in one batch for as long as checks go on ending. */
const WHILE_A_PERSON_WAITS: Pace = {
  tries: { push: 1, sweep: 1 },
  checks: { windowMs: 3 * SECOND, maxDelayMs: Infinity },
  slowRegistryMs: Infinity,
  requeues: false,
};

/** Runs the flows to completion in this process: one check of everything, and the writes that it asks for. */
export class OneShot {
  readonly context: Context;
  readonly #checks: CheckMessage[] = [];
  /** By lane: its latest write, which follows those before it. */
  readonly #writes = new Map<string, Promise<void>>();
  readonly #inTurn = pLimit(LANES_AT_ONCE);
  readonly #lastActions: (() => Promise<void>)[] = [];
  readonly #results = new Map<string, StatusReport>();
  readonly #progress: (step: string) => void;

  constructor(services: Services, store: Store, clock: Clock, progress: (step: string) => void = () => {}) {
    const queues: Queues = {
      // What is put off until later is left to the next run.
      check: async (messages, delayMs) => void this.#checks.push(...(delayMs ? [] : messages)),
      // Channels wait for the end, so that each gets one message.
      wake: async (lanes) =>
        lanes.filter((lane) => !isChannelLane(lane)).forEach((lane) => this.#write(lane)),
      deadLetter: () =>
        Promise.reject(new Error('A command gives up on nothing, so it has no dead letters.')),
    };
    const context = services.begin({ store, queues, deadline: Infinity });
    this.#progress = progress;
    this.context = {
      ...context,
      store: context.config.dryRun ? createMemoryStore(clock, context.store) : context.store,
      // Its pending work is its own, apart from that of a running stack or `serve`.
      work: createMemoryStore(clock),
      pace: WHILE_A_PERSON_WAITS,
      onReport: (report) => this.#keep(report),
      afterChecks: async (action) => void this.#lastActions.push(action),
    };
  }

  /** One result per watch, in the order of instance, Application and alias. */
  async sweep(): Promise<StatusReport[]> {
    this.#progress('Listing the Applications');
    await sweep(this.context).catch((error: unknown) => {
      if (!(error instanceof SweepFailure)) throw error;
      for (const report of error.reports) this.#keep(report);
    });
    return this.#finish();
  }

  checkApplications(targets: readonly OneApplication[]): Promise<StatusReport[]> {
    return this.take(checkMessagesFor(targets, this.context.clock.now()));
  }

  take(messages: readonly CheckMessage[]): Promise<StatusReport[]> {
    this.#checks.push(...messages);
    return this.#finish();
  }

  async #finish(): Promise<StatusReport[]> {
    this.#progress('Asking the registries');
    while (this.#checks.length > 0) {
      await check(this.context, this.#checks.splice(0));
      await Promise.all(this.#writes.values());
    }
    await Promise.all(this.#lastActions.splice(0).map((action) => action()));
    await Promise.all(allChannels(this.context).map((channel) => drainOutbox(this.context, channel)));
    return [...inKeyOrder(this.#results).values()];
  }

  #write(lane: string): void {
    const writing = Promise.resolve(this.#writes.get(lane)).then(() =>
      this.#inTurn(() => {
        this.#progress(this.context.config.dryRun ? 'Working out the changes' : 'Writing');
        return write(this.context, lane);
      }),
    );
    // Its failure is heard of once the check has ended.
    writing.catch(() => {});
    this.#writes.set(lane, writing);
  }

  #keep(report: StatusReport): void {
    const key = watchKey(report.status);
    // A watch is looked at again after its own update, if it shares a value with another.
    const isUpdate = (one: StatusReport | undefined): boolean =>
      !!one && outcomeOf(one.status).outcome === 'updated';
    if (isUpdate(report) || !isUpdate(this.#results.get(key))) this.#results.set(key, report);
  }
}
