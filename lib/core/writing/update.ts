import type { Inspect } from '../edits/tools/tool.ts';
import { isWaiting } from '../ledger/side-branch.ts';
import type { Application } from '../model/application.ts';
import type { CommitList } from '../model/commits.ts';
import { asFault, Fault, type Verdict } from '../model/fault.ts';
import type { WritePolicy } from '../model/ports/access.ts';
import type { Delivery, GitLogin, Workspace } from '../model/ports/git.ts';
import type { VersionRecord } from '../model/record.ts';
import type { Edit, GitTarget, Target } from '../model/target.ts';
import type { UpdateDelivery } from '../model/watch-status.ts';
import type { WatchCheck } from '../watches/watch-check.ts';

/** What is fetched of a version before it is written. */
export interface ImageDetails {
  digest?: string;
  labels?: Record<string, string>;
  /** Only for a pull request. */
  commits?: CommitList;
}

/** One watch on the write path, with its Application read afresh. Each step fills in more of it. */
export interface Update extends WatchCheck, ImageDetails {
  application: Application;
  target: Target;
  /** The ImageUpdater resources that claim the Application. */
  updaters: string[];
  checkout?: Checkout;
  /** For a patch: reads the source's list over the chart or the kustomization beneath it. */
  inspect?: Inspect;
  /** In git: what it alone would change on the tracked branch. Absent if that could not be worked out. */
  edits?: Edit[];
  /** The ledger's entry for the version to write. */
  intent?: VersionRecord;
  /** Its failed version is not rolled back, since another image of the Application gets a newer one that may mend both. */
  isJudgedAnew?: boolean;
}

/** The lane's branch, open under the login that the Application may use. */
export interface Checkout {
  target: GitTarget;
  login: GitLogin;
  workspace: Workspace;
  policy: WritePolicy;
  /** The files and folders that its target was read from. */
  reads: string[];
  /** It was also read from the same repository by another way, which `reads` does not cover. */
  readsMore: boolean;
}

export type GitUpdate = Update & { checkout: Checkout };

export const isCheckedOut = (update: Update): update is GitUpdate => !!update.checkout;

/** A commit of ours. `edits` are all that it changed. */
export type OwnCommit = Omit<Extract<Delivery, { status: 'committed' }>, 'status'>;

/** What a writer did for one update. Without a version, a commit only keeps carried entries in step. */
export type WriteResult = { update: Update; commit?: OwnCommit } &
  /** `merge` says how to report it, if it came by a pull request that was merged just now. */
  (
    | { status: 'written'; merge?: UpdateDelivery }
    /** The version waits on a side branch. `pushed` says how to report it if it came there just now. */
    | { status: 'proposed'; verdict: Verdict; pushed?: UpdateDelivery; mergeAwaitedSince?: number }
    | { status: 'previewed'; diff: string; verdict?: Verdict }
    /** There was nothing to write, or the update had failed already. */
    | { status: 'unchanged' }
    /** Another writer was faster, or others had their turn first. It stays pending. */
    | { status: 'deferred'; fault: Fault }
    | { status: 'failed'; fault: Fault }
  );

export function failedWrite(update: Update, error: unknown): WriteResult {
  const fault = asFault(error);
  return { update, fault, status: fault.reason === 'write-conflict' ? 'deferred' : 'failed' };
}

export const unchangedWrite = (update: Update): WriteResult => ({ update, status: 'unchanged' });

/** Nothing can be said of it just now, so what it proposed before stays as it is. */
export const isUndecided = ({ fault, decision }: Update): boolean =>
  !!fault || !decision || isWaiting(decision);
