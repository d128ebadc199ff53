import type { Config } from '../config/schema.ts';
import type { BatchLimits } from '../core/model/batches.ts';
import { cancellable, WRAP_UP_MS } from '../core/model/cancellation.ts';
import { messageOf } from '../core/model/fault.ts';
import type { Naming } from '../core/model/image.ts';
import type { Trace } from '../core/model/messages.ts';
import type { Instance } from '../core/model/ports/access.ts';
import type { Charts } from '../core/model/ports/charts.ts';
import type { Git } from '../core/model/ports/git.ts';
import type { Channel } from '../core/model/ports/notifier.ts';
import type { Platform } from '../core/model/ports/platform.ts';
import type { Queues } from '../core/model/ports/queues.ts';
import type { Registries } from '../core/model/ports/registry.ts';
import type { SourceForges } from '../core/model/ports/source-forges.ts';
import type { Store } from '../core/model/ports/store.ts';
import type { StatusReport } from '../core/model/watch-status.ts';

/** What differs from one invocation to the next. */
export interface Invocation {
  store: Store;
  queues: Queues;
  /** When, by the clock, the flow must have returned. It hands back what is not done by then. */
  deadline: number;
  /** Aborts shortly before the deadline, when the flow must stop working and start to hand back its rest. */
  signal: AbortSignal;
}

/** How work is batched and tried again. */
export interface Pace {
  /** By what began the work. */
  tries: Record<Trace['origin'], number>;
  /** How long the watches that are checked wait for the rest, so that they share a commit. */
  checks: BatchLimits;
  /** How long a batch that has something to write waits for a slow registry. */
  slowRegistryMs: number;
  /** Whether a watch can be looked at again later. A command ends instead, and touches only what it was asked about. */
  requeues: boolean;
  /** A sweep may miss what changed a moment ago, since another sweep follows. */
  listsFromCache?: boolean;
  /** The store bills each read by key, so a sweep lists the entries for its checks. */
  listsEntries?: boolean;
}

/**
 * All that a flow may touch. Once the signal aborts, instances, registries, git and channels fail with
 * `out-of-time`. The store and the queues go on, so that the flow can record what it did.
 */
export interface Context extends Invocation, Pick<Platform, 'log' | 'clock' | 'metrics' | 'redactor'> {
  config: Config;
  naming: Naming;
  /** Each call starts afresh; what it gives reads each project, secret and cluster once. */
  openInstances(): Instance[];
  /** The instances that a command left out, which may still hold upstreams. */
  openUnselected(): Instance[];
  registries: Registries;
  charts: Charts;
  git: Git;
  /** For reading what Applications render from. An update can do without, so each request gets one try. */
  sources: { git: Git; charts: Charts };
  sourceForges: SourceForges;
  channels: Channel[];
  /** Holds the pending work, and the marks of running shards and of checks that are due. */
  work: Store;
  pace: Pace;
  /** Hears of every status that is found. `isNew` is false if the stored one says the same. */
  onReport(report: StatusReport, isNew: boolean): void;
  /** Runs what a sweep does with its results. Where checks go through a queue, those are the last sweep's. */
  afterChecks(action: () => Promise<void>): Promise<void>;
  /** The same context, to cancel a part of the work: what is opened through it also stops at this signal. */
  withSignal(signal: AbortSignal): Context;
}

/** For what comes after a write: its failure is logged, and neither fails nor repeats the update. */
export async function bestEffort(
  { log }: Pick<Context, 'log'>,
  doing: string,
  action: Promise<unknown>,
): Promise<void> {
  await action.catch((error: unknown) => log.warn(`Could not ${doing}`, { error: messageOf(error) }));
}

export const timeLeft = ({ deadline, clock }: Context): number => deadline - WRAP_UP_MS - clock.now();

export const isLate = (context: Context): boolean => context.signal.aborted || timeLeft(context) <= 0;

/** The work's value, or `out-of-time` when the signal aborts. */
export const inTime = <T>({ signal }: Context, work: () => Promise<T>): Promise<T> =>
  cancellable(signal, work);

/** For what needs the store alone: no cluster, registry or git login. */
export type StoreContext = Pick<Context, 'store' | 'clock' | 'config' | 'naming'>;

/** How long an invocation may spend on copying an old release's history. */
export const timeToMigrate = (context: Context): number => timeLeft(context) / 3;
