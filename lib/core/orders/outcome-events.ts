import { describeAttribution } from '../model/attribution.ts';
import { versionToWrite } from '../model/decision.ts';
import { formatVersion } from '../model/image.ts';
import type { JournalEvent, NewEvent, OrderName } from '../model/journal.ts';
import type { Order, OrderRequest } from '../model/order.ts';
import { EVERYTHING, type WatchId } from '../model/watch-id.ts';
import type { Viewer, WatchStatus } from '../model/watch-status.ts';
import { excerpt } from '../model/words.ts';
import { describe } from '../status/describe.ts';
import { describeWatch, orderEvent, wholeOf } from '../status/order-events.ts';
import { versionInTarget } from '../status/outcome.ts';
import { attributionOf, MAX_NOTE_LENGTH } from './request.ts';
import type { OrderChange, OrderOutcome } from './rule.ts';
import { WATCH_RULES } from './watch-rules.ts';

/** What the journal is told of an order at the time that it is given. */

// An order on more watches than this is one event.
const MAX_EVENTS = 200;

/** One event for each watch that it changed. A pause and the like are about the whole Application, or about all. */
export function outcomeEvents(
  { name, application, environment, by }: Order,
  { changed, message, changes }: OrderOutcome,
): NewEvent[] {
  const whole = { ...wholeOf(application, by.at), ...(environment && { environment }) };
  if (!changed) return [orderEvent(name, by, whole, { detail: message }, 'order-unneeded')];
  const isByWatch = name in WATCH_RULES || name === 'block' || name === 'unblock';
  if (!isByWatch || changes.length === 0 || changes.length > MAX_EVENTS)
    return [orderEvent(name, by, whole, { detail: excerpt(message, 1000) })];
  return changes.flatMap(({ watch, message: detail, version: to, dropped = [] }) => [
    ...dropped,
    // The check that confirms a pin enters it.
    ...(name === 'pin' ? [] : [orderEvent(name, by, watch, { detail, from: versionInTarget(watch), to })]),
  ]);
}

/** None unless the request named an Application that is known, or all. */
export function refusalEvents(
  name: OrderName,
  request: OrderRequest,
  known: readonly WatchStatus[],
  message: string,
  now: number,
): NewEvent[] {
  const { application, instance, alias, actor, note } = request;
  const own = known.filter(
    (one) => one.application === application && one.instance === (instance ?? one.instance),
  );
  if (own.length === 0 && application !== EVERYTHING) return [];
  const by = attributionOf({ actor, note: note?.slice(0, MAX_NOTE_LENGTH) }, now);
  const [only, ...others] = own.filter((one) => one.alias === (alias ?? one.alias));
  const status = only && others.length === 0 ? only : wholeOf(own[0], now);
  const to = request.version ? { tag: excerpt(request.version, 200) } : undefined;
  return [
    orderEvent(
      name,
      by,
      status,
      { detail: excerpt(message, 1000), from: versionInTarget(status), to },
      'order-refused',
    ),
  ];
}

/** For a refusal, so that the person learns who was faster. */
export function describeLastOrder({ order, at, status }: JournalEvent): string {
  const to = status.update?.to && order?.name !== 'retry' ? ` ${formatVersion(status.update.to)}` : '';
  return order ? ` The last order was "${order.name}${to}", ${describeAttribution({ ...order, at })}.` : '';
}

/** What a decision on a supposed order comes to. */
export function describeEffect(status: WatchStatus, viewer: Viewer): string {
  const { update, fault, waits } = status;
  const to = update && !fault && versionToWrite(update);
  if (to)
    return `${describeWatch(status)} then gets ${formatVersion(to)}${update.from ? ` in place of ${formatVersion(update.from)}` : ''}.${update.reason === 'pin-written' ? ` ${update.detail}` : ''}`;
  const why = fault || waits.length > 0 ? ` ${describe(status, viewer)}` : '';
  return `${describeWatch(status)} then stays on ${formatVersion(versionInTarget(status) ?? { tag: 'what it runs' })}.${why}`;
}

/** A change as programs get it. */
export function namedChange({
  watch: { instance, application, alias },
  version,
}: OrderChange): WatchId & { version?: string } {
  return { instance, application, alias, version: version && formatVersion(version) };
}
