import { randomUUID } from 'node:crypto';
import { PIN_GOES_PAST, PIN_OVERRODE } from '../decision/pin.ts';
import { isRequestFor } from '../ledger/approvals.ts';
import { currentEntry, isRollback, setsVersion, transitionsBetween } from '../ledger/versions.ts';
import type { OneApplication } from '../model/application.ts';
import type { Attribution } from '../model/attribution.ts';
import { decided } from '../model/decision.ts';
import { formatVersion, sameVersion, type Version } from '../model/image.ts';
import {
  EVENT_OF_ORDER,
  fleetMentions,
  type EventName,
  type NewEvent,
  type OrderName,
} from '../model/journal.ts';
import type { Reason } from '../model/reasons/index.ts';
import type { WatchRecord } from '../model/record.ts';
import { EVERYTHING, type WatchId } from '../model/watch-id.ts';
import { blankStatus, type DecidedUpdate, type WatchStatus } from '../model/watch-status.ts';
import { eventOf, telling } from './events.ts';

/** The events of people's orders: given, confirmed, refused and dropped. */

/** Stands for an Application as a whole, or without one for all. */
export function wholeOf(
  target: (OneApplication & { instanceId: string }) | undefined,
  at: number,
): WatchStatus {
  const { instance = '', instanceId = instance, application = EVERYTHING, environment } = target ?? {};
  return blankStatus({ instance, application, environment, alias: null }, instanceId, at);
}

export function orderEvent(
  name: OrderName,
  { actor, note }: Attribution,
  about: WatchStatus,
  said: Partial<Pick<DecidedUpdate, 'detail' | 'from' | 'to'>>,
  event: EventName & Reason = EVENT_OF_ORDER[name],
): NewEvent {
  const update = {
    ...decided(event, said.detail, said.from, said.to),
    mentions: fleetMentions(about.application),
  };
  return { id: randomUUID(), event, status: telling(about, update), order: { name, actor, note } };
}

type Said = Partial<Pick<DecidedUpdate, 'detail' | 'from' | 'to'>>;

/** Of an order that was given earlier. It has the same id however often it is found. */
function laterEvent(
  status: WatchStatus,
  event: EventName & Reason,
  name: OrderName,
  { actor, note, at }: Attribution,
  said: Said,
): NewEvent {
  return {
    ...eventOf(
      event,
      telling(status, { from: undefined, to: undefined, ...said, reason: event }),
      name,
      actor,
      at,
    ),
    order: { name, actor, note },
  };
}

export const droppedOrder = (status: WatchStatus, name: OrderName, by: Attribution, said: Said): NewEvent =>
  laterEvent(status, 'order-dropped', name, by, said);

export const describeWatch = ({ application, alias }: WatchId): string => `${application} (${alias})`;

export function describePin(watch: WatchId, { pin, holds }: WatchRecord): string {
  const { version = {}, untilNewer, overrode } = pin ?? {};
  const isHeld = holds.some((hold) => setsVersion([hold.version], version));
  return [
    `${describeWatch(watch)} is pinned to ${formatVersion(version)}${untilNewer ? ' until a later build passes every gate' : ''}${isHeld ? ', although that version is held' : ''}.`,
    PIN_GOES_PAST,
    ...(overrode ? [PIN_OVERRODE] : []),
  ].join(' ');
}

function pinEvents(status: WatchStatus, before: WatchRecord, after: WatchRecord): NewEvent[] {
  const [{ askedPin, pin }, from] = [before, currentEntry(before)?.version];
  if (askedPin && after.pin?.at === askedPin.at)
    return [
      laterEvent(status, 'pinned', 'pin', askedPin, {
        detail: describePin(status, after),
        from,
        to: askedPin.version,
      }),
    ];
  if (askedPin && after.refused?.at === askedPin.at)
    return [
      laterEvent(status, 'order-refused', 'pin', askedPin, {
        detail: after.refused.message,
        from,
        to: askedPin.version,
      }),
    ];
  if (!pin?.untilNewer || after.pin) return [];
  const to = currentEntry(after)?.version;
  const detail = `The pin has ended by itself, since ${formatVersion(to ?? {})} was built later and passed every gate.`;
  return [laterEvent(status, 'unpinned', 'pin', pin, { detail, from, to })];
}

function rollbackEvents(status: WatchStatus, { rollback }: WatchRecord, after: WatchRecord): NewEvent[] {
  const current = currentEntry(after);
  if (
    !rollback ||
    after.rollback ||
    sameVersion(current?.version, rollback.to) ||
    (current && isRollback(current) && current.at >= rollback.at)
  )
    return [];
  const { from, to, at } = rollback;
  const dropped = `The rollback to ${formatVersion(to)} was dropped`;
  const cause =
    after.pin && after.pin.at > at
      ? `${after.pin.actor} pinned ${formatVersion(after.pin.version)} before it was written`
      : `${formatVersion(from)} had been replaced already`;
  const detail =
    after.refused?.at === at ? `${dropped}. ${after.refused.message}` : `${dropped}, since ${cause}.`;
  return [droppedOrder(status, 'rollback', rollback, { from, to, detail })];
}

function voteEvents(status: WatchStatus, before: WatchRecord, after: WatchRecord): NewEvent[] {
  const isStill = (version: Version | undefined): boolean =>
    sameVersion(currentEntry(after)?.version, version);
  return (before.approvals ?? []).flatMap(({ version, replaces, votes }) => {
    const kept = after.approvals?.find((request) => isRequestFor(request, version, replaces));
    const wasUsed = transitionsBetween(before, after).some(
      ({ after: entry }) => entry.write && entry.version.tag === version.tag,
    );
    const isRepushed = after.approvals?.some((request) => request.version.tag === version.tag);
    const causes = [
      [kept, 'its giver may no longer approve'],
      [!isStill(replaces), 'the Application has since moved to another version'],
      [isRepushed, 'the tag was pushed again'],
      [true, 'the version was withdrawn upstream'],
    ] as const;
    const detail = `The approval of ${version.tag} no longer counts, because ${causes.find(([holds]) => holds)?.[1]}.`;
    return votes
      .filter((vote) => !wasUsed && !kept?.votes.some(({ actor }) => actor === vote.actor))
      .map((vote) =>
        droppedOrder(status, 'approve', vote, { from: replaces, to: { tag: version.tag }, detail }),
      );
  });
}

/** What a check or a write has made of the orders in a record. */
export const settledOrderEvents = (
  status: WatchStatus,
  before: WatchRecord,
  after: WatchRecord,
): NewEvent[] =>
  [pinEvents, rollbackEvents, voteEvents].flatMap((eventsOf) => eventsOf(status, before, after));
