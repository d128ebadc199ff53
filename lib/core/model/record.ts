import type { OneApplication } from './application.ts';
import type { Attribution } from './attribution.ts';
import type { KnownBuilds } from './commits.ts';
import type { Decision } from './decision.ts';
import type { Verdict } from './fault.ts';
import type { Version } from './image.ts';
import type { Live } from './live.ts';
import type { VerificationRun } from './verification.ts';
import type { Evidence } from './waits.ts';
import type { WorkloadSummary } from './workload.ts';

/** Users' data about one watch. Changing a shape here needs a new STORE_VERSION and a migration. */
export interface WatchRecord {
  /** Tells apart the records of an Application that lists one repository several times. */
  alias?: string;
  /** That of the Application which the versions belong to. */
  uid?: string;
  /** Oldest first. */
  versions: VersionRecord[];
  holds: Hold[];
  /** Older versions that failed or were taken back, kept when their entries go. */
  withdrawn?: Version[];
  pin?: Pin;
  /** A pin that the registry has yet to confirm, or people to approve. Until then it only holds updates. */
  askedPin?: AskedPin;
  approvals?: ApprovalRequest[];
  /** How often a request for approval was used up or lost its votes. Asking again is then a new event. */
  approvalRound?: number;
  rollback?: RollbackOrder;
  /** How many orders have changed the record. A write goes ahead only if none has come since its decision. */
  orders?: number;
  /** When the last of them came. */
  orderedAt?: number;
  /** Of an upstream: the soaks that its downstreams wait for. */
  soaks?: SoakRequest[];
  /** Of an upstream: a release waits for the version of this entry to soak beside the others. */
  kept?: { entry: string; downstream: OneApplication; since: number; until: number };
  /** The last order that a check refused, for whoever waits for its answer. */
  refused?: { at: number; message: string };
  /** When the holds were last lifted. Earlier undoings no longer count. */
  retriedAt?: number;
  /** Its gates by setting, and when they were read. The journal tells when they change. */
  gates?: { settings: Record<string, string>; readAt: number };
  seen?: WorkloadsSeen;
  /** Kept here, since a rollback asks no registry and old tags get deleted. */
  builds?: KnownBuilds;
  /** When a sweep first missed the watch. The record expires some time after that. */
  goneAt?: number;
  /** Ids of the data of format version 1 that the record has taken in. */
  migrated?: string[];
  /** Ids of the parts of its record of format version 2, as they were last taken in. */
  imported?: string[];
}

/** Left with an upstream by the downstreams that have one soak and the same upstreams. */
export interface SoakRequest {
  id: string;
  /** One of them. */
  downstream: OneApplication;
  soakMs: number;
  at: number;
  /** The id of a version here that another of their upstreams has passed by, so that keeping it would prove nothing. */
  lost?: string;
}

/** What the last reading of an Application's workloads showed. */
export interface WorkloadsSeen {
  /** An id of the Application's status at the time. */
  mark: string;
  /** The id of the version that the target had. */
  entry?: string;
  /** Those in the templates. */
  versions: Version[];
  /** Absent if it did not rest on them. With `isOpen` it may change while the Application's status stays as it is. */
  verdict?: Pick<Live, 'state' | 'detail'> & { workloads: WorkloadSummary[]; isOpen?: boolean };
  /** Why they could not be read. */
  unreadable?: string;
}

/** The records of one repository in one Application. Nearly always there is one. */
export interface LedgerEntry {
  records: WatchRecord[];
}

export type VersionState =
  | 'intended'
  | 'proposed'
  | 'written'
  | 'healthy'
  | 'failed'
  | 'undone'
  | 'rolled-back';

/** Where a version is written. */
export interface Place {
  /** An id of the image repository, the branch and the kind of target. Absent if that is not known. */
  target?: string;
  /** The values that hold the version. None if that is not known. */
  values: string[];
}

export interface VersionRecord {
  id: string;
  version: Version;
  /** What the tag pointed to at the time. */
  digest?: string;
  replaces?: Version;
  place: Place;
  state: VersionState;
  /** When it reached this place; until then, when it was intended or proposed. */
  at: number;
  /** Absent for a version that somebody else deployed. */
  write?: OwnWrite;
  /** Set while it goes to, or waits on, a side branch. */
  proposal?: SideBranchState;
  /** A commit that has it: ours, or the head at which it was found. */
  commit?: string;
  /** Argo CD has compared a revision that has it. */
  compared?: true;
  appliedAt?: number;
  firstHealthyAt?: number;
  /** The start of its latest unbroken time of health. */
  healthySince?: number;
  /** When that time ended, until the next begins. */
  unwellSince?: number;
  /** Set while most of its pods keep crashing or cannot start, or else while the Application is Degraded. */
  crashingSince?: number;
  /** What its healthy pods were pulled as. */
  ranDigests?: string[];
  verifications?: VerificationRun[];
  /** A check has found that it has passed them all, and has told of that. */
  isVerified?: true;
  /** It ran before its verifications were named, and a downstream now waits for them. */
  isWanted?: true;
  /** When a person had its verifications start again. */
  retriedAt?: number;
  /** Stays until it is healthy again. */
  failure?: RolloutFailure;
  /** When the status was read that last changed the fields above. */
  judgedAt?: number;
  /** When it left the target. */
  endedAt?: number;
  /** Somebody went back from it to an earlier version. */
  isTakenBack?: true;
}

export interface OwnWrite extends Pick<Decision, 'reason' | 'detail' | 'evidence' | 'cause'> {
  /** Equal for the versions of one Application that went out in one patch or commit. */
  release: string;
  /** The Application was failing already, and not because of an update of ours. */
  failingBefore: boolean;
  /** Only its sync or its render was, which excuses no pod. */
  wasOnlySyncFailing?: true;
  /** The revision that Argo CD had compared before the write. */
  revisionBefore?: string;
  /** Of a rollback or a pin: the person who ordered it. */
  orderedBy?: string;
  /** When the webhook came, if one began the work. */
  pushedAt?: number;
}

export interface SideBranchState {
  /** A side branch with a fixed name, on which a person may revert the version. */
  branch?: string;
  /** What to report while it waits. */
  verdict?: Verdict;
  /** Set while tagwire means to merge its pull request: when the wait began. */
  mergeAwaitedSince?: number;
  /** When tagwire began to merge it. */
  mergingAt?: number;
}

/** `missing` is of a workload that was deleted, and `blocked` of a rollback that Argo CD cannot sync. */
export type FailureCause =
  | 'missing'
  | 'blocked'
  | 'degraded'
  | 'sync'
  | 'render'
  | 'deadline'
  | 'stuck'
  | 'no-effect'
  | 'verification';

export interface RolloutFailure {
  cause: FailureCause;
  detail: string;
  at: number;
  /** Our write is the likely cause. */
  blamed: boolean;
}

export interface Pin extends Attribution {
  version: Version;
  /** It ends once a later build passes every gate. That must also be later than those that pins have `left`. */
  untilNewer?: { left?: Version[] };
  /** It went past the approvals that an update would have needed. */
  overrode?: true;
}

export interface AskedPin extends Pin {
  mayOverride?: true;
  awaitsApproval?: true;
}

/** A person asked for the current version to be rolled back. */
export interface RollbackOrder extends Attribution {
  from: Version;
  to: Version;
  /** The versions that were being written when it came. They are taken back and held too. */
  overtaken?: Version[];
  /** A check has asked the registry whether it still has `to`. */
  isChecked?: true;
}

export interface Vote extends Attribution {
  /** The entries of a grant's `who` that meant the person. Absent if no grant was asked. */
  subjects?: string[];
}

/** An update that waits, or waited, for people to agree. */
export interface ApprovalRequest {
  /** With its digest. */
  version: Version;
  replaces?: Version;
  /** How many people must agree. */
  needed: number;
  evidence?: Evidence;
  /** The page that compares the sources of the two versions. */
  changesUrl?: string;
  /** What the check of a chart found. A vote accepts these, and no others. */
  findings?: string[];
  at: number;
  isAnnounced: boolean;
  votes: Vote[];
}

/** A version that is not written again unasked. */
export interface Hold {
  version: Version;
  /** Completes a sentence that starts with the version. */
  why: string;
  /** Absent: `reverted`. */
  reason?: 'rejected';
  /** When the version was written. */
  writtenAt: number;
  /** Only inferred from a target, so it ends with the Application and with the next update. */
  isRevert: boolean;
  /** The versions below it are held too. */
  isFloor: boolean;
  /** It holds only while the watch is written there. Absent: everywhere. */
  place?: Place;
  /** Equal for holds that began together. A newer version of one of those watches frees the others. */
  release?: string;
  /** Who made it, if not a person's order on this watch. That of a block ends with the block. */
  madeBy?: 'tagwire' | 'block';
}

export const EMPTY_RECORD: WatchRecord = { versions: [], holds: [] };

export type RecordChange = (record: WatchRecord) => WatchRecord;
