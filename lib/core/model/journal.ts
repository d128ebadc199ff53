import type { LeadTime } from './commits.ts';
import type { Mentions } from './fault.ts';
import { EVERYTHING } from './watch-id.ts';
import type { WatchStatus } from './watch-status.ts';

/** By order: the event that records it. */
export const EVENT_OF_ORDER = {
  rollback: 'rollback-requested',
  pin: 'pinned',
  unpin: 'unpinned',
  pause: 'paused',
  resume: 'resumed',
  retry: 'retried',
  approve: 'approved',
  reject: 'rejected',
  withdraw: 'withdrawn',
  verdict: 'verdict-given',
  forget: 'forgotten',
  block: 'blocked',
  unblock: 'unblocked',
  adopt: 'adopted',
  import: 'imported',
  sweep: 'sweep-requested',
} as const;

export type OrderName = keyof typeof EVENT_OF_ORDER;

/** Those that channels can hear of. */
export const ANNOUNCED_EVENTS = [
  'updated',
  'rolled-back',
  'deployed',
  'failed',
  'recovered',
  'approval-needed',
  'verify-needed',
] as const;

export type EventName =
  | (typeof ANNOUNCED_EVENTS)[number]
  | (typeof EVENT_OF_ORDER)[OrderName]
  | 'verified'
  | 'commits-arrived'
  | 'changed-by-others'
  | 'gates-changed'
  | 'pin-requested'
  | 'order-unneeded'
  | 'order-refused'
  | 'order-dropped'
  | 'removed';

/** These move nothing, so they are shown with their version alone. */
export const EVENTS_OF_ONE_VERSION: ReadonlySet<string> = new Set<EventName>([
  'deployed',
  'verified',
  'verify-needed',
  'approved',
  'rejected',
  'retried',
  'withdrawn',
  'blocked',
  'unblocked',
  'order-refused',
]);

/** One thing that happened. Changing its shape needs a new STORE_VERSION and a migration. */
export interface JournalEvent {
  /** Equal for one thing, however often it is found. */
  id: string;
  at: number;
  event: EventName;
  /** The watch as the event left it, without what a decision rests on. An order on everything has the Application `EVERYTHING`. */
  status: WatchStatus;
  /** Of an order, also one that was refused or dropped: which, by whom and why. */
  order?: { name: OrderName; actor: string; note?: string };
  /** Of `commits-arrived`. */
  commits?: LeadTime[];
}

/** A position sorts by time, and is the same in every view of the journal. */
export type PositionedEvent = [position: string, event: JournalEvent];

/** The journal dates it when it is first stored. */
export type NewEvent = Omit<JournalEvent, 'at'>;

/** Those that can be given for one Application. */
export const APPLICATION_ORDERS = [
  'rollback',
  'pin',
  'unpin',
  'pause',
  'resume',
  'retry',
  'approve',
  'reject',
  'withdraw',
  'verdict',
  'forget',
  'sweep',
] as const;
/** Those that name none. */
export const FLEET_ORDERS = ['pause', 'resume', 'sweep', 'block', 'unblock', 'adopt'] as const;

/** The message of an order on everything may name any Application. */
export const fleetMentions = (application: string): Mentions | undefined =>
  application === EVERYTHING ? { instead: { message: 'This applies to every Application.' } } : undefined;
