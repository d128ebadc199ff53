import type { ApplicationSummary } from '../application.ts';
import type { Fault } from '../fault.ts';
import type { Version } from '../image.ts';
import type { Reason } from '../reasons/index.ts';
import type { Edit, FileEdit, Files } from '../target.ts';
import type { PullRequestSettings } from '../watch.ts';

export interface GitLogin {
  /** Equal for equal logins, so that their changes may share a push. Holds no secret. */
  id: string;
  /** Where it came from, for people. */
  source: string;
  /** False for a `git:secret:` that the Application brought itself. */
  shared: boolean;
  /** The keys of an Argo CD repository secret: `username`, `password`, `sshPrivateKey`, `githubAppID`… */
  fields: Readonly<Record<string, string | undefined>>;
  /** From argocd-ssh-known-hosts-cm. */
  knownHosts?: string;
  /** From argocd-tls-certs-cm, for this host. */
  ca?: string;
}

export interface BranchHead {
  /** Resolved, where the default branch was asked for. */
  branch: string;
  commit: string;
}

export interface ImageChange {
  alias: string;
  /** As the user wrote it. */
  image: string;
  from: Version | undefined;
  to: Version;
  /** The new image's labels; only fetched when `Git.needsLabels` or for a pull request. */
  labels: Record<string, string>;
  /** For a pull request: its commits, or a chart's findings and notes. It holds outside text. */
  details?: string[];
  /** Unless it is a plain update: what kind of change it is, and why it is made. */
  cause?: { reason: Reason; message: string };
}

export interface BranchPolicy {
  /** Where it may only have the branch if that is its own: an id of the tenant and the branch, to mark it with. */
  ownerOn(branch: string): string | undefined;
  /** Fails with `not-permitted`. `isOwn`: its source tracks the branch, or the branch is new, or it made it. */
  permitBranch(branch: string, isOwn: boolean): void;
}

/** What one Application wants in one repository. */
export interface Proposal {
  app: ApplicationSummary;
  /** Empty when only carried parameters move, or when nothing is wanted and an open pull request should close. */
  changes: ImageChange[];
  /** Equal for proposals that edit the same files; they share a pull request. */
  targetKey: string;
  targetBranch?: string;
  pullRequest?: PullRequestSettings;
  /** Its pull request may be merged now. That takes the word of every proposal in it. */
  mayMerge?: boolean;
  /** Called last before the merge, which its failure prevents. */
  beforeMerge?(): Promise<void>;
  /** Says which target branches it may have. Absent: any. */
  policy?: BranchPolicy;
  /** The edits, on whichever files the commit starts from. It only computes them. */
  edit(files: Files): Promise<Edit[]>;
}

/** Why a pull request that may be merged is still open. `since` is when its commit was made. */
export type MergeWait =
  | { kind: 'checks'; since: number }
  | { kind: 'failed-checks'; since: number; names: string[] }
  /** `why` completes "since". */
  | { kind: 'forge'; since: number; why: string; needsPerson?: boolean }
  /** A person has committed to its branch. */
  | { kind: 'edited' };

export type Delivery =
  /** A new commit, on the base branch or on the target branch. `edits` are all that it changed. */
  | { status: 'committed'; branch: string; commit: string; url?: string; edits: FileEdit[] }
  /** A pull request was opened, or got a new version. */
  | { status: 'proposed'; commit: string; url: string; wait?: MergeWait }
  /** The pull request at `url` was merged just now, and `commit` of the base has it. */
  | { status: 'merged'; commit: string; url: string }
  /** Nothing new to push: the branch, or the open pull request at `url`, has it. */
  | { status: 'present'; url?: string; wait?: MergeWait }
  /** Also `pull-request-declined` and `branch-edited`, and `write-conflict` when the branch moved meanwhile. */
  | { status: 'failed'; fault: Fault };

export interface CommitFiles extends Files {
  /**
   * Equal in two commits if each path gives the same: a file's content, a folder's names, or nothing. It fetches trees
   * and no file. Undefined if it cannot tell.
   */
  fingerprintOf(paths: readonly string[]): Promise<string | undefined>;
  /** The files of a commit of these edits. Pushes nothing. */
  after(edits: FileEdit[]): Promise<CommitFiles>;
}

/** A branch as it stood when it was opened. */
export interface Workspace extends BranchHead {
  files: CommitFiles;
  /** One commit per branch that is pushed to, and one delivery per proposal, in order. Call it once. */
  deliver(proposals: readonly Proposal[]): Promise<Delivery[]>;
  close(): void;
}

/** A `branch` of undefined means the remote's default branch. */
export interface Git {
  /** Whether the commit template reads `.Labels`. */
  readonly needsLabels: boolean;
  /** A ref lookup; fetches nothing. */
  head(url: string, branch: string | undefined, login: GitLogin): Promise<BranchHead>;
  open(url: string, branch: string | undefined, login: GitLogin): Promise<Workspace>;
  /** The id that a branch, a tag or a whole commit id stands for. A ref lookup; fetches nothing. */
  resolve(url: string, revision: string | undefined, login: GitLogin): Promise<string>;
  /** The files at an id from `resolve`, only to read. */
  browse(url: string, id: string, login: GitLogin): Promise<Pick<Workspace, 'files' | 'close'>>;
  /** Whether a commit is the tip or one of its ancestors. */
  contains(url: string, login: GitLogin, tip: string, commit: string): Promise<boolean>;
  /** Fails as a delivery from `base` would, if the target branch is not permitted. Pushes nothing. */
  trySideBranch(url: string, base: string, login: GitLogin, proposal: Omit<Proposal, 'edit'>): Promise<void>;
  /** Fails unless the login may push. Pushes nothing. */
  probePush(url: string, login: GitLogin): Promise<void>;
}
