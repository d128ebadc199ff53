import type { OneApplication } from './application.ts';
import type { Build, CommitState } from './commits.ts';
import type { Verdict } from './fault.ts';
import type { Trace } from './messages.ts';
import type { Notice } from './ports/notifier.ts';
import type { Reading } from './target.ts';
import type { WatchId } from './watch-id.ts';

/** The stored shapes of work that is under way, and of its caches. Changing one needs a new STORE_VERSION and a migration. */

/** A watch that may need a change. */
export interface Pending extends WatchId {
  trace: Trace;
  /** In a git lane: the resolved branch, and the settings under which the watch belongs to this lane. */
  git?: { branch: string; fingerprint: string };
}

/** The watches that one check handed to one lane. */
export interface PendingBatch {
  watches: Pending[];
  /** On one entry of a lane: how many invocations in a row ran out of time with none of their work done. */
  stalls?: number;
}

/** Notices that a channel has yet to get. */
export interface OutboxEntry {
  at: number;
  notices: Notice[];
  /** Set before the first try: the id of the message that they go in. */
  notification?: string;
  tries?: number;
  /** When the next try is scheduled for. */
  retryAt?: number;
  /** The last try found the receiver down, so later messages wait too. */
  receiverDown?: boolean;
}

/** What `write` last found in a git target. */
export interface CachedTarget extends WatchId, Pick<Reading, 'places' | 'files'> {
  fingerprint: string;
  /** The id of the policy that permitted the reading. */
  policy?: string;
  /** The files and folders that were read. */
  reads: string[];
  /** Their fingerprint. Absent if it rests on more of the repository, and so holds at one commit alone. */
  objects?: string;
  /** With neither of these two, `write` has to read it again. */
  reading?: Reading;
  unreadable?: Verdict;
  /** Its side branch is trusted to be as we left it while the base stays at `head`, up to the time `until`. */
  sideBranch?: { head: string; until: number };
}

/** The commit at which all of a lane's cached targets are known to hold. */
export interface CachedHead {
  commit: string;
}

/** What one watch has told a source. */
export interface WatchCommits {
  /** Of the status that it told. */
  at: number;
  /** The last commit that was healthy. */
  healthy?: Pick<Build, 'repository' | 'commit'>;
  /** Those that were last told as waiting, deploying or rolled back. A later build may bring them. */
  open: string[];
  /** Those that were last told as healthy. */
  arrived: string[];
}

/** One commit in one context. */
export interface CommitReport {
  /** By a short id of each watch. */
  states: Record<string, CommitState>;
  /** The latest words for each state, and the Application that they are of. */
  said: Partial<Record<CommitState, OneApplication & { words: string }>>;
  /** An id of the status that the forge has. */
  posted?: string;
  /** A post has begun, and may have got through. */
  isPosting?: true;
  deployment?: number;
}
