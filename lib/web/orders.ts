import { letsAnyoneAct, type Permission } from '../config/access.ts';
import type { NonEmpty } from '../core/model/collections.ts';
import type { OrderName } from '../core/model/journal.ts';
import {
  badInput,
  noLongerApplies,
  OrderRefused,
  OrderUnqueued,
  type OrderRequest,
} from '../core/model/order.ts';
import { EVERYTHING } from '../core/model/watch-id.ts';
import type { WatchStatus } from '../core/model/watch-status.ts';
import { excerpt } from '../core/model/words.ts';
import { standInsFor } from '../core/orders/orphans.ts';
import { attributionOf } from '../core/orders/request.ts';
import type { OrderOutcome } from '../core/orders/rule.ts';
import { isSeenOf } from '../core/orders/seen.ts';
import { act, planOrder, recordRefusal } from '../flows/actions/act.ts';
import { previewOrder, type OrderPreview } from '../flows/actions/preview.ts';
import { askForSweep } from '../flows/actions/sweep.ts';
import type { Caller } from './access/caller.ts';
import type { Exchange } from './context.ts';
import { RequestRefused } from './refusal.ts';

/** The one way from the API and the console to the orders: it asks the grants, and answers a refusal in HTTP's terms. */

export type OrderInput = Omit<OrderRequest, 'actor' | 'rights'> & {
  /** In place of an alias: the `seen` of each watch of a group, which gets one answer. */
  group?: string[];
};

const STATUS_OF_REFUSAL = { 'bad-input': 400, 'unknown-application': 404, 'no-longer-applies': 409 } as const;

const PERMISSIONS_FOR: Partial<Record<OrderName, NonEmpty<Permission>>> = {
  approve: ['approve'],
  reject: ['approve'],
  withdraw: ['operate', 'approve'],
  verdict: ['verify'],
};

/** Any one of them is enough. */
const permissionsFor = (name: OrderName): NonEmpty<Permission> => PERMISSIONS_FOR[name] ?? ['operate'];

function notGranted(
  { actor }: Caller,
  name: OrderName,
  what: string,
  permission = permissionsFor(name)[0],
): RequestRefused {
  const advice = `Ask whoever runs tagwire for an entry in access.grants that can "${permission}" there.`;
  return new RequestRefused(
    403,
    `${actor} may not ${name === 'verdict' ? 'give a verdict on' : name} ${what}. ${advice}`,
  );
}

/** The watches that an order is about, if the caller may give it. */
async function permittedStatuses(
  { var: { caller, fleet } }: Exchange,
  name: OrderName,
  { application, instance, environment }: OrderInput,
): Promise<readonly WatchStatus[]> {
  const { rights } = fleet;
  const isPermitted = (status: WatchStatus): boolean =>
    permissionsFor(name).some((permission) => rights.may(permission, status));
  if (application !== EVERYTHING) {
    const orphaned = name === 'forget' ? standInsFor(await fleet.orphans(), application) : [];
    const statuses = orphaned.length > 0 ? orphaned : await fleet.application(application, instance);
    if (statuses.some(isPermitted)) return statuses.filter(isPermitted);
    throw notGranted(caller, name, application);
  }
  if (rights.mayEverywhere('operate')) return fleet.statuses;
  if (environment !== undefined) {
    if (rights.mayThroughout('operate', environment)) return fleet.statuses.filter(isPermitted);
    throw notGranted(caller, name, `the environment ${excerpt(environment, 80)}`);
  }
  // These take the team's Applications.
  const own = ['sweep', 'block', 'unblock'].includes(name) ? fleet.statuses.filter(isPermitted) : [];
  if (own.length > 0) return own;
  throw notGranted(caller, name, 'every Application');
}

/** The request with all that the grants say of its caller. */
function requestOf(
  {
    var: {
      caller,
      fleet: { rights },
    },
  }: Exchange,
  name: OrderName,
  input: OrderInput,
  statuses: readonly WatchStatus[],
): OrderRequest {
  const may = (permission: Permission): boolean => statuses.every((status) => rights.may(permission, status));
  const override = name === 'pin' && may('override');
  if (input.override && !override) throw notGranted(caller, name, 'past the approvals', 'override');
  return {
    ...input,
    override,
    actor: caller.actor,
    rights: {
      subjects: rights.subjects,
      mayOperate: may('operate'),
      applications: rights.patternsFor('operate'),
    },
  };
}

/** Only the watches of the input's group, each of which must be as the person saw it. */
async function withinGroup(
  exchange: Exchange,
  name: OrderName,
  input: OrderInput,
  statuses: readonly WatchStatus[],
): Promise<readonly WatchStatus[]> {
  const { group } = input;
  if (!group) return statuses;
  const members = statuses.filter((status) => group.some((seen) => isSeenOf(seen, status)));
  if (members.length !== group.length)
    throw noLongerApplies(
      'Nothing was done, because its images have changed since you looked. Look at it again.',
    );
  for (const seen of group)
    await planOrder(
      exchange.env.context,
      name,
      requestOf(exchange, name, { ...input, seen }, members),
      members,
    );
  return members;
}

async function sweepOrder(
  { env: { context }, var: { caller, fleet } }: Exchange,
  input: OrderInput,
  statuses: readonly WatchStatus[],
): Promise<OrderOutcome> {
  const { application, instance, alias, version, note } = input;
  if ((alias ?? version ?? input.environment) !== undefined)
    throw badInput('"sweep" takes no alias, version or environment.');
  const isWhole = application === EVERYTHING && !instance && fleet.rights.mayEverywhere('operate');
  const targets = statuses.filter((status) => status.instance === (instance ?? status.instance));
  if (!isWhole && targets.length === 0)
    throw new OrderRefused('unknown-application', `No Application of the instance "${instance}" is known.`);
  const by = attributionOf({ actor: caller.actor, note }, context.clock.now());
  return {
    changed: true,
    message: await askForSweep(context, isWhole ? undefined : targets, by),
    changes: [],
  };
}

function asHttp(error: unknown): never {
  if (error instanceof OrderUnqueued) throw new RequestRefused(503, error.message);
  throw error instanceof OrderRefused
    ? new RequestRefused(STATUS_OF_REFUSAL[error.kind], error.message)
    : error;
}

export async function giveOrder(
  exchange: Exchange,
  name: OrderName,
  input: OrderInput,
): Promise<OrderOutcome> {
  const [{ context }, { caller, fleet }] = [exchange.env, exchange.var];
  try {
    const statuses = await permittedStatuses(exchange, name, input);
    if (name === 'sweep') return await sweepOrder(exchange, input, statuses).catch(asHttp);
    const named = await withinGroup(exchange, name, input, statuses).catch(asHttp);
    return await act(context, name, requestOf(exchange, name, input, named), named);
  } catch (error) {
    // `act` enters its own refusals in the journal. Where nobody may act, the function has no right to write.
    if (error instanceof RequestRefused && letsAnyoneAct(context.config.access)) {
      const isHidden = error.status === 404 && input.application !== EVERYTHING;
      const { message } = isHidden ? notGranted(caller, name, input.application) : error;
      await recordRefusal(context, name, { ...input, actor: caller.actor }, fleet.unfiltered, message);
    }
    return asHttp(error);
  }
}

/** What `giveOrder` would do. It stores nothing. */
export async function previewFor(
  exchange: Exchange,
  name: OrderName,
  input: OrderInput,
): Promise<OrderPreview> {
  const statuses = await permittedStatuses(exchange, name, input);
  if (name === 'sweep')
    return {
      changed: true,
      message: 'The registries are asked now, and what the rules allow is deployed.',
      changes: [],
      effects: [],
    };
  const named = await withinGroup(exchange, name, input, statuses).catch(asHttp);
  const request = requestOf(exchange, name, input, named);
  return previewOrder(exchange.env.context, name, request, named, exchange.var.fleet.viewer).catch(asHttp);
}

/** Fails unless the caller may give the order. */
export const assertMayOrder = (exchange: Exchange, name: OrderName, input: OrderInput): Promise<unknown> =>
  permittedStatuses(exchange, name, input);
