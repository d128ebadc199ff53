import { randomUUID } from 'node:crypto';
import type { ForgeQuestion } from './commits.ts';
import type { Version } from './image.ts';
import type { Order } from './order.ts';
import type { Notice } from './ports/notifier.ts';
import type { Subject } from './subject.ts';
import type { Upstream } from './upstream.ts';
import type { WatchId } from './watch-id.ts';

/** Messages name things to look at. They never hold a secret or a version to write. */
export const MESSAGE_VERSION = 3;

interface Envelope {
  v: typeof MESSAGE_VERSION;
  /** Follows the work through the logs, from webhook to commit. */
  id: string;
  /** When the work began, in milliseconds. */
  at: number;
  /** How often it was tried before; 0 at first. */
  attempt: number;
}

export interface PushMessage extends Envelope {
  kind: 'push';
  /** The webhook's name, or `ecr-event`. */
  sender: string;
  /** In the spelling of `repositoryOf`. */
  repository: string;
  /** Only a hint. */
  tag?: string;
  /** In a retry: the instances that have yet to be asked. Absent: all. */
  instances?: string[];
}

/** A part of a sweep. */
export interface ShardMessage extends Envelope {
  kind: 'shard';
  instance: string;
  shard: string;
  /** The host that all its subjects are listed from. */
  registry?: string;
  subjects: Subject[];
  /** Those that its subjects are promoted from. */
  upstreams?: Upstream[];
}

/** Applications to look at again, as `namespace/name`. */
export interface ApplicationsMessage extends Envelope {
  kind: 'applications';
  instance: string;
  applications: string[];
  /** Only the images with these aliases; absent: all. */
  aliases?: string[];
  /** What began the work. What a sweep began is left to the next sweep rather than dead-lettered. */
  origin?: 'push' | 'sweep';
}

/** Watches whose next look is due. One without an alias stands for a whole check of its Application. */
export interface DueMessage extends Envelope {
  kind: 'due';
  instance: string;
  watches: Pick<WatchId, 'application' | 'alias'>[];
}

/** Asks what these watches would make of a version, for `tagwire wait`. Nothing is written. */
export interface LookupMessage extends Envelope {
  kind: 'lookup';
  instance: string;
  watches: Pick<WatchId, 'application' | 'alias'>[];
  version: Version;
}

/** Asks what these watches would come to after an order. Nothing is written. */
export interface PreviewMessage extends Omit<LookupMessage, 'kind' | 'version'> {
  kind: 'preview';
  order: Order;
  /** Those of `watches` that the order does not name, and that are only in a group with one that it does. */
  companions?: string[];
}

/** Tells the channels of orders. Whoever takes an order may reach neither a channel nor its outbox. */
export interface NoticesMessage extends Envelope {
  kind: 'notices';
  notices: Notice[];
}

/** Has forges asked, for a function that may not ask them itself. The answers go in the store. */
export interface ForgeMessage extends Envelope {
  kind: 'forge';
  questions: ForgeQuestion[];
}

/** Wakes a lane after a delay, which the writes queue cannot do. */
export interface WakeMessage extends Envelope {
  kind: 'wake';
  lane: string;
}

/** A sweep that a person asked for. */
export interface SweepMessage extends Envelope {
  kind: 'sweep';
}

export type CheckMessage =
  | SweepMessage
  | PushMessage
  | ShardMessage
  | ApplicationsMessage
  | DueMessage
  | LookupMessage
  | PreviewMessage
  | NoticesMessage
  | ForgeMessage
  | WakeMessage;

/** Wakes a lane; the work itself is in the store. */
export interface WriteMessage {
  v: Envelope['v'];
  lane: string;
}

/** Where a piece of work came from, and how often it has been tried. */
export interface Trace extends Omit<Envelope, 'v'> {
  origin: 'push' | 'sweep';
}

/** For the first message of a new piece of work. */
export const newEnvelope = (at: number): Envelope => ({
  v: MESSAGE_VERSION,
  id: randomUUID(),
  at,
  attempt: 0,
});
