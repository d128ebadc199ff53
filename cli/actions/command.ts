import type { Config } from '../../lib/config/schema.ts';
import type { OneApplication } from '../../lib/core/model/application.ts';
import { UsageError } from '../../lib/core/model/fault.ts';
import type { Result } from '../../lib/core/model/result.ts';
import { EVERYTHING } from '../../lib/core/model/watch-id.ts';
import type { StatusReport, WatchStatus } from '../../lib/core/model/watch-status.ts';
import { resultOfReport } from '../../lib/core/status/result.ts';
import {
  act,
  orderOf,
  recordRefusal,
  type ActionName,
  type ActionRequest,
} from '../../lib/flows/actions/act.ts';
import {
  ActionRefused,
  onlyWatch,
  type ActionContext,
  type ActionOrder,
  type ActionOutcome,
} from '../../lib/flows/actions/action.ts';
import { readBeforeAction } from '../../lib/flows/actions/read-first.ts';
import type { Context } from '../../lib/flows/context.ts';
import { tryPin } from '../../lib/flows/decide/pin-trial.ts';
import { listStatuses } from '../../lib/flows/queries/status.ts';
import { inspectionContext } from '../../lib/runtime/inspection-context.ts';
import { OneShot } from '../../lib/runtime/local/one-shot.ts';
import { createServices } from '../../lib/runtime/services.ts';
import { findApplication, pickApplication } from '../application-name.ts';
import { openFleetSession, openSession, type Session } from '../options.ts';
import { NOT_IN_THIS_STORE, pickRecorded } from '../recorded.ts';
import { exitCodeOf, withRemedy } from '../results.ts';
import { orderOnServer } from '../server/commands.ts';
import { openServer } from '../server/open.ts';
import { sweepLines } from '../sweep.ts';
import { print, printable, printJson, progress } from '../terminal.ts';
import { askStack, STACK_IS_LOOKING, whoAndWhy, type ActionOptions, type TypedAction } from './request.ts';

/** An outcome, and the results of the check that followed it here. */
type Done = ActionOutcome & { results: Result[] };

function requestOf(
  { alias, version }: TypedAction,
  application: string | undefined,
  options: ActionOptions,
): ActionRequest {
  return {
    application: application ?? EVERYTHING,
    instance: options.instance,
    alias,
    version,
    ...whoAndWhy(options),
  };
}

/** Refuses a pin that could not be written. A registry that cannot be asked from here stops nothing. */
async function vetPin(session: Session, { watches, version = {} }: ActionOrder): Promise<void> {
  const context = inspectionContext(session.config, session.platform);
  progress('Asking the registry');
  const watch = onlyWatch(watches);
  const { reason, message, doubt } = await tryPin(context, watch, watch.artifact, version);
  if (reason === 'unknown-version' || reason === 'unsigned') throw new ActionRefused('bad-input', message);
  if (doubt)
    context.log.warn(`The version is pinned unchecked, so look at "tagwire status" afterwards. ${doubt}`);
}

/** Enters a refusal of the order in the journal, and fails with it all the same. */
async function recordingRefusal(
  context: ActionContext,
  name: ActionName,
  request: ActionRequest,
  known: readonly WatchStatus[],
  give: () => Promise<ActionOutcome>,
): Promise<ActionOutcome> {
  try {
    return await give();
  } catch (error) {
    if (error instanceof ActionRefused) await recordRefusal(context, name, request, known, error.message);
    throw error;
  }
}

async function actOnStack(
  stack: string,
  name: ActionName,
  typed: TypedAction,
  options: ActionOptions,
): Promise<Done> {
  const session = openSession(options);
  const { config, platform } = session;
  const context = { ...platform, ...(await session.openStore('write')) };
  const known = pickRecorded(await listStatuses(context.store), typed.name, options, config);
  const request = requestOf(typed, typed.name && known[0]?.application, options);
  const outcome = await recordingRefusal(context, name, request, known, async () => {
    if (name === 'pin') await vetPin(session, orderOf(name, request, known, platform.clock.now()));
    return act(context, name, request, known);
  });
  if (outcome.changed) await askStack(stack, outcome.changes, platform.clock.now());
  return { ...outcome, results: [] };
}

async function actHere(name: ActionName, typed: TypedAction, options: ActionOptions): Promise<Done> {
  const session = openFleetSession(options);
  const { config, platform } = session;
  if (config.dryRun)
    throw new UsageError('The configuration has "dryRun: true", so nothing may be stored. Remove it first.');
  const { store } = await session.openStore('write');
  const oneShot = (changed: Partial<Config>): OneShot =>
    new OneShot(createServices({ ...config, ...changed }, platform), store, platform.clock, progress);
  const checkOrSweep = (run: OneShot, targets: OneApplication[] | undefined): Promise<StatusReport[]> =>
    targets ? run.checkApplications(targets) : run.sweep();

  const run = oneShot({});
  const recorded = pickRecorded(await listStatuses(store), undefined, options, config);
  const targets =
    typed.name === undefined ? undefined : await findEvenIfDown(run.context, typed.name, recorded);
  // Paused, so that it reads the targets and waits for no registry.
  const read = await readBeforeAction(run.context, targets ?? [], () =>
    checkOrSweep(oneShot({ dryRun: true, pause: true }), targets),
  );
  const request = requestOf(typed, targets?.[0]?.application, options);
  const isNamed = ({ application }: WatchStatus): boolean => !targets || application === request.application;
  const known = read.some(({ alias }) => alias !== null) || !recorded.some(isNamed) ? read : recorded;

  const outcome = await recordingRefusal(run.context, name, request, known, async () => {
    const order = orderOf(name, request, known, platform.clock.now());
    if (!recorded.some(isNamed)) platform.log.warn(`${NOT_IN_THIS_STORE} An order here does not reach it.`);
    if (name === 'pin') await vetPin(session, order);
    return act(run.context, name, request, known).catch(async (error: unknown) => {
      const isAnswer = name === 'approve' || name === 'reject';
      if (!isAnswer || !(error instanceof ActionRefused) || error.kind !== 'no-longer-applies') throw error;
      // This store may not have seen the version yet. One that it has seen is answered as it was announced.
      await checkOrSweep(oneShot({}), targets);
      return act(run.context, name, request, known);
    });
  });
  const reports = outcome.changed ? await checkOrSweep(run, targets) : [];
  return { ...outcome, results: reports.map(resultOfReport) };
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

/** Here a person names themselves, so one person could be any number of approvers. */
function assertNoApprovers({ access }: Config): void {
  if (!access?.grants.some(({ can }) => can.includes('approve'))) return;
  throw new UsageError(
    'access.grants says who may approve, so an answer must go through the deployment. Use the console, or --server with $TAGWIRE_TOKEN.',
  );
}

export async function actionCommand(
  name: ActionName,
  typed: TypedAction,
  options: ActionOptions,
): Promise<number> {
  if ((typed.name === undefined) !== !!options.all)
    throw new UsageError('Name one Application, or give --all.');
  const server = openServer(options);
  if (server) return orderOnServer(server, name, typed, options);
  if (name === 'approve' || name === 'reject') assertNoApprovers(openSession(options).config);
  const { stack } = options;
  const { changed, message, results } = await (stack
    ? actOnStack(stack, name, typed, options)
    : actHere(name, typed, options));
  progress('');

  if (options.json) printJson({ action: name, changed, message, results: results.map(withRemedy) });
  else {
    print(printable(message));
    if (stack && changed) print(STACK_IS_LOOKING);
    if (results.length > 0) print('', ...sweepLines(results, false));
  }
  return exitCodeOf(results);
}
