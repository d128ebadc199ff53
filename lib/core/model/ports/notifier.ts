import type { BuildStep, CommitList } from '../commits.ts';
import { ANNOUNCED_EVENTS, type OrderName } from '../journal.ts';
import type { Result } from '../result.ts';
import type { WatchStatus } from '../watch-status.ts';

export interface Notice {
  /** Equal for one event, however often it is recorded or sent. */
  id: string;
  /** `recovered` ends a failure that was announced, and goes to whoever hears of `failed`. */
  event: (typeof ANNOUNCED_EVENTS)[number] | 'ordered' | 'progress' | 'waiting';
  /** Of an order, it also says which, by whom and why. */
  result: Result & { action?: OrderName; actor?: string; note?: string; changes?: CommitList };
  /** The Application's. */
  uid?: string;
  /** Its commits are looked up when it is sent, and go in `changes`. */
  step?: BuildStep;
  /** Of `progress`, which only the entries of `sources` hear of. */
  status?: WatchStatus;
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
  /** It shows a notice's commits. */
  listsCommits?: boolean;
  accepts(notice: Notice): boolean;
  /** Fails if the message should be tried again. One that sends it in parts names each part that got through. */
  send(notification: Notification, onDelivered?: (part: readonly Notice[]) => void): Promise<void>;
}
