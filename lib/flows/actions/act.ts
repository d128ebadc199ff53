import type { Attribution } from '../../core/model/attribution.ts';
import { parseChartVersion } from '../../core/model/chart.ts';
import { unique } from '../../core/model/collections.ts';
import { parseVersion, type Version } from '../../core/model/image.ts';
import type { NewEvent, OrderName } from '../../core/model/journal.ts';
import { EVERYTHING } from '../../core/model/watch-id.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { excerpt } from '../../core/model/words.ts';
import { orderEvent, wholeOf } from '../../core/status/events.ts';
import { versionInTarget } from '../../core/status/outcome.ts';
import { bestEffort } from '../context.ts';
import {
  ActionRefused,
  recordOrders,
  type Action,
  type ActionContext,
  type ActionOrder,
  type ActionOutcome,
} from './action.ts';
import { approveAction } from './approve.ts';
import { pauseAction } from './pause.ts';
import { pinAction } from './pin.ts';
import { rejectAction } from './reject.ts';
import { resumeAction } from './resume.ts';
import { retryAction } from './retry.ts';
import { rollbackAction } from './rollback.ts';
import { unpinAction } from './unpin.ts';

const ACTIONS = {
  rollback: rollbackAction,
  pin: pinAction,
  unpin: unpinAction,
  pause: pauseAction,
  resume: resumeAction,
  retry: retryAction,
  approve: approveAction,
  reject: rejectAction,
} satisfies Partial<Record<OrderName, Action>>;

export type ActionName = keyof typeof ACTIONS;

export const MAX_NOTE_LENGTH = 500;

/** As a person gave it. */
export interface ActionRequest {
  /** `namespace/name`, or `EVERYTHING`. */
  application: string;
  /** Needed only where several instances have the Application. */
  instance?: string;
  alias?: string;
  version?: string;
  actor: string;
  note?: string;
}

const badInput = (message: string): ActionRefused => new ActionRefused('bad-input', message);

function versionOf(text: string | undefined): Version | undefined {
  const version =
    text === undefined ? undefined : (parseVersion(text.trim()) ?? parseChartVersion(text.trim()));
  if (version || text === undefined) return version;
  throw badInput(
    `"${excerpt(text)}" is not a version. Give a tag or a digest without the image's name, such as 1.2.3.`,
  );
}

export function attributionOf(
  { actor, note = '' }: Pick<ActionRequest, 'actor' | 'note'>,
  at: number,
): Attribution {
  if (note.length > MAX_NOTE_LENGTH) throw badInput(`Shorten the reason to ${MAX_NOTE_LENGTH} characters.`);
  // Both end up in commit messages and in the journal.
  return { actor: excerpt(actor), at, note: excerpt(note, MAX_NOTE_LENGTH) || undefined };
}

function watchesOf(
  request: ActionRequest,
  known: readonly WatchStatus[],
): Pick<ActionOrder, 'application' | 'watches'> {
  const { application, instance, alias } = request;
  if (application === EVERYTHING) {
    if (instance)
      throw badInput('An action on everything applies to every instance. Leave the instance out.');
    return { watches: known.filter((status) => status.application) };
  }
  const own = known.filter(
    (one) => one.application === application && one.instance === (instance ?? one.instance),
  );
  const [only, ...others] = unique(own.map((status) => status.instance));
  if (!only) throw new ActionRefused('unknown-application', `No Application "${application}" is watched.`);
  if (others.length > 0)
    throw badInput(`${application} is in the instances ${[only, ...others].join(' and ')}. Name one.`);
  const watches = own.filter((result) => alias === undefined || result.alias === alias);
  if (watches[0])
    return { application: { instance: only, instanceId: watches[0].instanceId, application }, watches };
  const aliases = own.flatMap((status) => status.alias ?? []).join(', ');
  throw badInput(
    `${application} has no watch "${alias}". ${aliases ? `It has: ${aliases}.` : own[0]?.fault?.message}`,
  );
}

/** Checks a request against the statuses that are known, and stores nothing. */
export function orderOf(
  name: ActionName,
  request: ActionRequest,
  known: readonly WatchStatus[],
  now: number,
): ActionOrder {
  const { takes }: Action = ACTIONS[name];
  const extra = (['alias', 'version'] as const).find(
    (part) => request[part] !== undefined && !takes.includes(part),
  );
  if (extra) throw badInput(`"${name}" takes no ${extra}.`);
  if (request.application === EVERYTHING && !takes.includes('all'))
    throw badInput(`"${name}" needs one Application.`);
  return {
    version: versionOf(request.version),
    by: attributionOf(request, now),
    ...watchesOf(request, known),
  };
}

/** One event for each watch that it changed. An order that takes no alias is about the whole Application, or about all. */
function eventsOfOrder(
  name: ActionName,
  { application, by }: ActionOrder,
  { message, changes }: ActionOutcome,
): NewEvent[] {
  const { takes }: Action = ACTIONS[name];
  if (!takes.includes('alias'))
    return [orderEvent(name, by, wholeOf(application, by.at), { detail: message })];
  return changes.flatMap(({ watch, message: detail, version: to, dropped = [] }) => [
    ...dropped,
    orderEvent(name, by, watch, { detail, from: versionInTarget(watch), to }),
  ]);
}

/**
 * Stores what a person ordered, and then enters it in the journal, or fails with `ActionRefused`. `known` are the latest
 * statuses. The caller then has the Applications of the `changes` checked.
 */
export async function act(
  context: ActionContext,
  name: ActionName,
  request: ActionRequest,
  known: readonly WatchStatus[],
): Promise<ActionOutcome> {
  const order = orderOf(name, request, known, context.clock.now());
  const outcome = await ACTIONS[name].run(context, order);
  if (outcome.changed) await recordOrders(context, eventsOfOrder(name, order, outcome));
  return outcome;
}

/** Enters in the journal that an order was refused, if it named an Application that is known, or all. It never fails. */
export async function recordRefusal(
  context: ActionContext,
  name: OrderName,
  request: ActionRequest,
  known: readonly WatchStatus[],
  message: string,
): Promise<void> {
  const { application, instance, alias, actor, note } = request;
  const own = known.filter(
    (one) => one.application === application && one.instance === (instance ?? one.instance),
  );
  if (own.length === 0 && application !== EVERYTHING) return;
  const by = attributionOf({ actor, note: note?.slice(0, MAX_NOTE_LENGTH) }, context.clock.now());
  const [only, ...others] = own.filter((one) => one.alias === (alias ?? one.alias));
  const status = only && others.length === 0 ? only : wholeOf(own[0], by.at);
  const to = request.version ? { tag: excerpt(request.version, 200) } : undefined;
  const event = orderEvent(
    name,
    by,
    status,
    { detail: excerpt(message, 1000), from: versionInTarget(status), to },
    'order-refused',
  );
  await bestEffort(context, 'record a refused order', recordOrders(context, [event]));
}
