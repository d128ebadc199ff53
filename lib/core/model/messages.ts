import type { Subject } from './subject.ts';
import type { Upstream } from './upstream.ts';

/** Messages name things to look at. They never hold a secret or a version to write. */
export const MESSAGE_VERSION = 2;

interface Envelope {
  /** Version 1 differs only in the subjects of a shard, of which just the names are read. */
  v: 1 | typeof MESSAGE_VERSION;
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

/** One step of a chain that follows rollouts. `at` is when the chain began. */
export interface FollowMessage extends Envelope {
  kind: 'follow';
  instance: string;
  chain: string;
  applications: string[];
}

/** One step of a chain that waits for upstreams, on behalf of the watch `alias` of each Application. */
export interface SoakMessage extends Omit<FollowMessage, 'kind'> {
  kind: 'soak';
  alias: string;
  dueAt: number;
  /** An id of what the upstreams said. */
  state: string;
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
  | FollowMessage
  | SoakMessage
  | WakeMessage;

/** Wakes a lane; the work itself is in the store. */
export interface WriteMessage {
  v: Envelope['v'];
  lane: string;
}
