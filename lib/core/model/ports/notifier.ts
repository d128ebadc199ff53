import { ANNOUNCED_EVENTS, type OrderName } from '../journal.ts';
import type { Result } from '../result.ts';

export interface Notice {
  /** Equal for one event, however often it is recorded or sent. */
  id: string;
  /** `recovered` ends a failure that was announced, and goes to whoever hears of `failed`. */
  event: (typeof ANNOUNCED_EVENTS)[number] | 'ordered';
  /** Of an order, it also says which, by whom and why. */
  result: Result & { action?: OrderName; actor?: string; note?: string };
  /** The Application's. */
  uid?: string;
}

/** One message. Its id is the same at each try. */
export interface Notification {
  id: string;
  notices: readonly Notice[];
}

/** Where notices go: an entry under `notifications`, or an instance's Kubernetes Events. */
export interface Channel {
  /** Names its outbox, so it stays the same across deploys. */
  id: string;
  /** For the log. */
  name: string;
  /** The receiver itself ignores what it has had, so a first try needs no marks in the store. */
  isIdempotent?: boolean;
  accepts(notice: Notice): boolean;
  /** Fails if the message should be tried again. One that sends it in parts names each part that got through. */
  send(notification: Notification, onDelivered?: (part: readonly Notice[]) => void): Promise<void>;
}
