import type { ForgeAccess } from './api.ts';

export interface PullRequest {
  number: number;
  /** Its page. */
  url: string;
  /** The branch that it comes from. */
  branch: string;
  /** The last commit of that branch, or the start of its id. */
  commit: string | undefined;
  title: string;
  /** At least its first 400 characters. */
  body: string;
  merged: boolean;
}

export interface NewPullRequest {
  title: string;
  /** Markdown. */
  body: string;
  labels: string[];
}

export interface ClosedQuery {
  branch: string;
  /** A word of the description, for a forge that cannot search by branch. */
  mark: string;
  /** Also the latest ones from any branch, since a branch's name may change with its versions. */
  anyBranch: boolean;
}

export interface CommitCheck {
  name: string;
  state: 'pending' | 'passed' | 'failed';
}

/** Why a pull request may not be merged, checks aside. */
export interface Obstacle {
  /** It completes "since". */
  why: string;
  /** It does not end by itself. */
  needsPerson?: boolean;
  /** It may end once the commit is made again on the base. */
  isOutdated?: boolean;
}

/** What a forge says of merging a pull request at one commit. */
export interface Readiness {
  checks: CommitCheck[];
  /** To save requests, it may be left out while a check has not passed. */
  obstacle?: Obstacle;
}

export interface Merging {
  readiness(request: PullRequest, commit: string): Promise<Readiness>;
  /** Merges now, provided that the branch is at this commit. False if the forge has yet to finish. */
  merge(request: PullRequest, commit: string): Promise<boolean>;
}

/** The pull requests into one branch of one repository. Those from forks are never listed. */
export interface Forge extends Merging {
  maxBodyLength: number;
  listOpen(): Promise<PullRequest[]>;
  /** Merged or not. It may answer with more than was asked for. */
  listClosed(query: ClosedQuery): Promise<PullRequest[]>;
  create(branch: string, draft: NewPullRequest): Promise<PullRequest>;
  update(request: PullRequest, draft: NewPullRequest): Promise<void>;
  /** Replaces the description no later than it closes the request. */
  close(request: PullRequest, body: string): Promise<void>;
  /** Adds labels, on a forge that takes them in a call of their own. */
  label?(request: PullRequest, labels: string[]): Promise<void>;
}

export type OpenForge = (access: ForgeAccess, base: string) => Forge;

/** `listClosed` for a forge that can list the latest closed requests, of one branch or of all. */
export function closedBy(list: (branch?: string) => Promise<PullRequest[]>): Forge['listClosed'] {
  return async ({ branch, anyBranch }) => [...(await list(branch)), ...(anyBranch ? await list() : [])];
}
