import { letsAnyoneAct, type Permission } from '../config/access.ts';
import { messageOf } from '../core/model/fault.ts';
import type { OrderName } from '../core/model/journal.ts';
import { EVERYTHING } from '../core/model/watch-id.ts';
import type { WatchStatus } from '../core/model/watch-status.ts';
import {
  act,
  attributionOf,
  recordRefusal,
  type ActionName,
  type ActionRequest,
} from '../flows/actions/act.ts';
import { ActionRefused, type ActionOutcome } from '../flows/actions/action.ts';
import { askForSweep } from '../flows/actions/sweep.ts';
import { checkMessagesFor } from '../core/model/check-messages.ts';
import type { Caller } from './access/rights.ts';
import type { Exchange } from './context.ts';
import { RequestRefused } from './refusal.ts';

/** The one way from the API and the console to the actions: it asks the grants, stores the order and queues a check. */

/** Those that may be given for every Application at once. */
export const FLEET_ORDERS = ['pause', 'resume', 'sweep'] as const;

export type OrderInput = Omit<ActionRequest, 'actor'>;

const STATUS_OF_REFUSAL = { 'bad-input': 400, 'unknown-application': 404, 'no-longer-applies': 409 } as const;

export const permissionFor = (name: OrderName): Permission =>
  name === 'approve' || name === 'reject' ? 'approve' : 'operate';

export function notGranted({ actor }: Caller, name: OrderName, what: string): RequestRefused {
  const advice = `Ask whoever runs tagwire for an entry in access.grants that can "${permissionFor(name)}" there.`;
  return new RequestRefused(403, `${actor} may not ${name} ${what}. ${advice}`);
}

/** The watches that an order is about, if the caller may give it. */
async function permittedStatuses(
  { var: { caller, fleet } }: Exchange,
  name: OrderName,
  { application, instance }: OrderInput,
): Promise<readonly WatchStatus[]> {
  const { rights } = fleet;
  const isPermitted = (status: WatchStatus): boolean => rights.may(permissionFor(name), status);
  if (application !== EVERYTHING) {
    const statuses = await fleet.application(application, instance);
    if (statuses.some(isPermitted)) return statuses.filter(isPermitted);
    throw notGranted(caller, name, application);
  }
  if (rights.mayEverywhere('operate')) return fleet.statuses;
  // A team's sweep takes the team's Applications.
  const own = name === 'sweep' ? fleet.statuses.filter(isPermitted) : [];
  if (own.length > 0) return own;
  throw notGranted(caller, name, 'every Application');
}

async function sweepOrder(
  { env: { context }, var: { caller, fleet } }: Exchange,
  input: OrderInput,
  statuses: readonly WatchStatus[],
): Promise<ActionOutcome> {
  const { application, instance, alias, version, note } = input;
  if (alias !== undefined || version !== undefined)
    throw new ActionRefused('bad-input', '"sweep" takes no alias and no version.');
  const isWhole = application === EVERYTHING && !instance && fleet.rights.mayEverywhere('operate');
  const targets = statuses.filter((status) => status.instance === (instance ?? status.instance));
  if (!isWhole && targets.length === 0)
    throw new ActionRefused('unknown-application', `No Application of the instance "${instance}" is known.`);
  const by = attributionOf({ actor: caller.actor, note }, context.clock.now());
  return {
    changed: true,
    message: await askForSweep(context, isWhole ? undefined : targets, by),
    changes: [],
  };
}

async function storeAndQueue(
  { env: { context }, var: { caller } }: Exchange,
  name: ActionName,
  input: OrderInput,
  statuses: readonly WatchStatus[],
): Promise<ActionOutcome> {
  const outcome = await act(context, name, { ...input, actor: caller.actor }, statuses);
  const checks = checkMessagesFor(
    outcome.changes.map(({ watch }) => watch),
    context.clock.now(),
  );
  await context.queues.check(checks).catch((error: unknown) => {
    context.log.error(`Cannot queue the check after an action: ${messageOf(error)}`);
    throw new RequestRefused(
      503,
      'The order is stored, but its check could not be queued. The next sweep carries it out.',
    );
  });
  return outcome;
}

export async function giveOrder(
  exchange: Exchange,
  name: OrderName,
  input: OrderInput,
): Promise<ActionOutcome> {
  const {
    env: { context },
    var: { caller, fleet },
  } = exchange;
  try {
    const statuses = await permittedStatuses(exchange, name, input);
    return await (name === 'sweep'
      ? sweepOrder(exchange, input, statuses)
      : storeAndQueue(exchange, name, input, statuses));
  } catch (error) {
    const refusal =
      error instanceof ActionRefused
        ? new RequestRefused(STATUS_OF_REFUSAL[error.kind], error.message)
        : error;
    // Where nobody may act, the function has no right to write.
    if (refusal instanceof RequestRefused && refusal.status !== 503 && letsAnyoneAct(context.config.access)) {
      const isHidden = refusal.status === 404 && input.application !== EVERYTHING;
      const { message } = isHidden ? notGranted(caller, name, input.application) : refusal;
      await recordRefusal(context, name, { ...input, actor: caller.actor }, fleet.unfiltered, message);
    }
    throw refusal;
  }
}
