import type { Attribution } from './attribution.ts';
import type { Block } from './block.ts';
import type { Version } from './image.ts';
import type { Vote, WatchRecord } from './record.ts';
import type { RecordId } from './watch-id.ts';
import type { Rollout } from './watch.ts';

/** A release is the promoted watches of its members. They take only a combination of versions that ran together. */

export const MAX_MEMBERS = 50;

/** One watch in a combination. It moves unless it has that version already. */
export interface Part {
  application: string;
  record: RecordId;
  order: number;
  from: Version;
  /** With its digest, if it moves. */
  to: Version;
  moves: boolean;
  /** The id of its version in the ledger before it moved. */
  after?: string;
  /** See `ReleaseFacts`. */
  forgiven?: string[];
  rollout: Pick<Rollout, 'rollbackMs' | 'deadlineMs' | 'verify'>;
  /** The page that compares the sources of its two versions. */
  changesUrl?: string;
}

export interface Combination {
  /** People can name it by this. */
  id: string;
  /** Of the versions alone, whatever they replace. A rejection holds by this. */
  versionsId: string;
  parts: Part[];
  /** For how long it had been healthy upstream when it was found. */
  provenForMs: number;
  at: number;
}

export interface ReleaseRequest extends Combination {
  needed: number;
  /** The members whose approval it needs. A vote counts only if its giver may approve them all. */
  askedBy: string[];
  votes: Vote[];
}

/** Why a release does not go. `member` is left out for a reader who may not view it, and `why` completes a sentence on it. */
export type ReleaseWait = { until?: number } & (
  | { cause: 'member'; member?: string; why: string }
  /** No newer combination has been healthy upstream for long enough. `member` lacks a healthy version there now. */
  | { cause: 'unproven'; member?: string }
  /** One of `askedBy` that the reader may not view is empty. */
  | { cause: 'approval'; needed: number; approvers: string[]; askedBy: string[] }
  | { cause: 'rejected'; by: Attribution }
  | { cause: 'other-version'; version: Version }
);

/** Users' data about one release. Changing its shape needs a new STORE_VERSION and a migration. */
export interface ReleaseRecord {
  /** The last combination that was let go. How far it has come is told by the ledger. */
  run?: Combination & { approvers?: string[] };
  /** Newest first. */
  requests?: ReleaseRequest[];
  rejected?: (Attribution & { versionsId: string })[];
  /** What the next combination waits for, if some member has a newer version upstream. */
  next?: { wait: ReleaseWait; combination?: Combination };
  /** Which members a person holds, as the others were last told. */
  held?: string;
  /** Counts runs, rejections and requests that were dropped. Asking again is then a new event. */
  round?: number;
}

/** `stays` has nothing to move, and `left` was set to another version by a person. */
export type PartState =
  | 'stays'
  | 'due'
  | 'rolling-out'
  | 'healthy'
  | 'failed'
  | 'going-back'
  | 'rolled-back'
  | 'left';

export type ReleaseState =
  | 'idle'
  | 'waiting'
  | 'rolling-out'
  | 'failed'
  | 'rolling-back'
  | 'rolled-back'
  | 'stopped'
  | 'done';

/** What a release allows one watch. */
export interface ReleaseFacts {
  name: string;
  /** Its version in the combination that goes or is next. */
  version?: Version;
  /** Absent: that version may go. */
  wait?: ReleaseWait;
  evidence?: { forMs: number; approvers?: string[] };
  /** The ids of the writes whose holds do not count, since another watch of the Application brings a fix. */
  forgiven?: string[];
  /** The release is being taken back, and it is this watch's turn to go to that version. */
  back?: Version;
  /** Later members go back first. */
  keepsFailed?: true;
}

export interface MemberStatus extends Pick<Part, 'application' | 'order' | 'from' | 'to' | 'changesUrl'> {
  alias: string;
  state: PartState;
}

/** A release as one thing. Each of its watches has it in its status. */
export interface ReleaseStatus {
  key: string;
  /** Absent for an Application that only holds its own revision and images together. */
  name?: string;
  state: ReleaseState;
  /** That of the combination which `members` shows. */
  id?: string;
  /** Of a combination that waits. */
  provenForMs?: number;
  wait?: ReleaseWait /** After a run that did not get through: why no other combination goes. */;
  nextWait?: ReleaseWait;
  members: MemberStatus[];
  /** How many Applications are left out of `members`, since the reader may not view them. */
  unseen?: number;
}

/** A release's record, with what the store has of the watches in its run. */
export interface ReleaseRead {
  record: ReleaseRecord;
  /** In the order of the run's parts. A damaged record is undefined. */
  parts: { record: WatchRecord | undefined; paused: boolean; blocked: Block[] }[];
}
