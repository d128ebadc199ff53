import type { Config } from '../../lib/config/schema.ts';
import type { OneApplication } from '../../lib/core/model/application.ts';
import { UsageError } from '../../lib/core/model/fault.ts';
import type { OrderName } from '../../lib/core/model/journal.ts';
import type { CheckMessage } from '../../lib/core/model/messages.ts';
import type { Result } from '../../lib/core/model/result.ts';
import type { StatusReport, WatchStatus } from '../../lib/core/model/watch-status.ts';
import { standInsFor } from '../../lib/core/orders/orphans.ts';
import { resultOfReport } from '../../lib/core/status/result.ts';
import type { OrderContext } from '../../lib/flows/actions/context.ts';
import { readBeforeAction } from '../../lib/flows/actions/read-first.ts';
import type { Context, StoreContext } from '../../lib/flows/context.ts';
import { findOrphans, listStatuses } from '../../lib/flows/queries/status.ts';
import { leaveWork } from '../../lib/runtime/local/left-work.ts';
import { OneShot } from '../../lib/runtime/local/one-shot.ts';
import { createServices } from '../../lib/runtime/services.ts';
import { findApplication, pickApplication } from '../application-name.ts';
import { openFleetSession, openSession } from '../options.ts';
import { openOwnStore, openToAdopt } from '../own-store.ts';
import { NOT_IN_THIS_STORE, pickRecorded } from '../recorded.ts';
import { progress } from '../terminal.ts';
import type { ActionOptions, TypedAction } from './request.ts';

/** Where a command gives an order by itself: on a stack's store, or on a local one. */
export interface OrderPlace {
  context: OrderContext;
  /** The latest statuses of the Application that the order names, or else of all. */
  known: WatchStatus[];
  /** On a local store: the results of the checks that ran here. */
  results: Result[];
  /** On a local store: checks the Application, so that the store learns what waits for approval. */
  catchUp?(): Promise<unknown>;
}

/** `forget` may name an Application that has nothing left but orders. */
async function recordedIn({ store }: StoreContext, name: OrderName): Promise<WatchStatus[]> {
  const statuses = await listStatuses(store);
  return name === 'forget' ? [...standInsFor(await findOrphans(store, '', statuses)), ...statuses] : statuses;
}

async function onStack(
  stack: string,
  name: OrderName,
  typed: TypedAction,
  options: ActionOptions,
): Promise<OrderPlace> {
  const { config, platform, openStore } = openSession(options);
  const [stored, { openStackQueues }] = await Promise.all([
    openStore('write'),
    import('../../lib/runtime/aws/stack.ts'),
  ]);
  const context = { ...platform, ...stored, queues: await openStackQueues(stack) };
  return {
    context,
    known: pickRecorded(await recordedIn(stored, name), typed.name, options, config),
    results: [],
  };
}

/** A pause must be possible while the cluster does not answer. */
function findEvenIfDown(
  context: Context,
  name: string,
  recorded: readonly WatchStatus[],
): Promise<OneApplication[]> {
  return findApplication(context, name).catch((error: unknown) => {
    if (error instanceof UsageError || recorded.length === 0) throw error;
    return pickApplication(recorded, name, context.config);
  });
}

/** It reads the Applications first, and runs the checks that the order asks for at once. */
async function here(name: OrderName, typed: TypedAction, options: ActionOptions): Promise<OrderPlace> {
  const session = openFleetSession(options);
  const { config, platform } = session;
  if (config.dryRun)
    throw new UsageError('The configuration has "dryRun: true", so nothing may be stored. Remove it first.');
  const stored = await (name === 'adopt' && options.state
    ? openToAdopt(session)
    : openOwnStore(session, options));
  const oneShot = (changed: Partial<Config>): OneShot =>
    new OneShot(createServices({ ...config, ...changed }, platform), stored.store, platform.clock, progress);
  const [run, results] = [oneShot({}), [] as Result[]];
  // These need only the store, and leave what follows to the next sweep. So adopting the wrong store deploys nothing.
  const isStoreOnly = name === 'retry' || name === 'forget' || name === 'adopt';
  async function check(messages: readonly CheckMessage[]): Promise<void> {
    const isSweep = typed.name === undefined && !typed.image && !isStoreOnly;
    const checked = await run.take(
      messages.filter(({ kind }) => kind !== 'applications' || !(isSweep || isStoreOnly)),
    );
    const reports = isSweep ? await run.sweep() : checked;
    results.push(...reports.map(resultOfReport));
    await leaveWork(stored, reports);
  }
  const context = { ...run.context, queues: { ...run.context.queues, check } };
  const all = await recordedIn(stored, name);
  if (isStoreOnly) return { context, known: pickRecorded(all, typed.name, options, config), results };

  const recorded = pickRecorded(all, undefined, options, config);
  const targets =
    typed.name === undefined ? undefined : await findEvenIfDown(run.context, typed.name, recorded);
  const checkOrSweep = (one: OneShot): Promise<StatusReport[]> =>
    targets ? one.checkApplications(targets) : one.sweep();
  // Paused, so that it reads the targets and waits for no registry.
  const read = await readBeforeAction(run.context, targets ?? [], () =>
    checkOrSweep(oneShot({ dryRun: true, pause: true })),
  );
  const own = recorded.filter(({ application }) => !targets || application === targets[0]?.application);
  if (own.length === 0) platform.log.warn(`${NOT_IN_THIS_STORE} An order here does not reach it.`);
  if (targets && read.length + own.length === 0)
    throw new UsageError(`No Application "${targets[0]?.application}" is watched.`);
  const known = read.some(({ alias }) => alias !== null) || own.length === 0 ? read : own;
  return { context, known, results, catchUp: () => checkOrSweep(oneShot({})) };
}

export const openPlace = (name: OrderName, typed: TypedAction, options: ActionOptions): Promise<OrderPlace> =>
  options.stack ? onStack(options.stack, name, typed, options) : here(name, typed, options);

export const STACK_IS_LOOKING = 'The stack is looking at it now.';
