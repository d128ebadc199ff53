import type { Version } from './image.ts';
import type { ForgeName } from './watch.ts';

/** The commits that versions were built from, and what a forge says of them. */

/** An entry of `sources`, as far as the rules need it. */
export interface AllowedSource {
  /** A prefix of web addresses. */
  url: string;
  forge: ForgeName;
  /** Globs. Absent: every project. */
  projects?: string[];
}

/** Where a version comes from. `repository` is a web address, and `commit` may be the start of an id. */
export interface Build {
  repository: string;
  forge: ForgeName;
  commit: string;
}

/** Without a build, `why` completes a sentence that starts with the version. */
export interface VersionBuild {
  version: Version;
  build?: Build;
  why?: string;
}

/** The builds that matter to a watch now. `basis` is an id of the settings under which they were found. */
export interface KnownBuilds {
  basis: string;
  all: VersionBuild[];
}

/** A step from one build to another. `from` is absent unless it is known, and of the same repository. */
export interface BuildStep extends Omit<Build, 'commit'> {
  from?: string;
  to: string;
}

export interface ForgeCommit {
  sha: string;
  subject: string;
  author: string;
  /** When it was committed. */
  at?: number;
}

export const COMMITS_KEPT = 250;

/** The commits that a head has and its base lacks. */
export interface CommitRange {
  /** Newest first, and `COMMITS_KEPT` at most. */
  commits: ForgeCommit[];
  total: number;
  /** The base is known to be an ancestor of the head. */
  containsBase: boolean;
}

export interface PullRequestLink {
  number: number;
  url: string;
}

/** By kind of question: the answer. Null means that the forge knows no such thing. */
export interface ForgeAnswers {
  commit: ForgeCommit | null;
  range: CommitRange | null;
  pull: PullRequestLink | null;
}

/** Only a range has a `base`. */
export interface ForgeQuestion<Kind extends keyof ForgeAnswers = keyof ForgeAnswers> {
  kind: Kind;
  repository: string;
  commit: string;
  base?: string;
}

/** With neither field, the forge has not answered yet. */
export interface ForgeReply<Kind extends keyof ForgeAnswers = keyof ForgeAnswers> {
  answer?: ForgeAnswers[Kind];
  failure?: string;
  /** The whole forge is down or busy, and not only this repository. */
  isOutage?: boolean;
}

/** Never fails for the forge's sake. The replies are in the order of the questions. */
export type AskForge = <Kind extends keyof ForgeAnswers>(
  questions: readonly ForgeQuestion<Kind>[],
) => Promise<ForgeReply<Kind>[]>;

export interface ListedCommit extends Omit<ForgeCommit, 'at'> {
  url: string;
  pullRequest?: PullRequestLink;
  /** The step takes it out, as a rollback does. */
  removed?: true;
}

/** What a step brings and takes out. */
export interface CommitList {
  /** The forge's page for it. */
  url: string;
  /** Those that it brings come first, newest first. */
  commits: ListedCommit[];
  /** The counts, which include those that are not listed. */
  added: number;
  removed: number;
  /** A sentence on why the list is missing or partial. */
  note?: string;
}

/** From the best to the worst. */
export const COMMIT_STATES = ['healthy', 'waiting', 'deploying', 'rolled-back', 'failed'] as const;
export type CommitState = (typeof COMMIT_STATES)[number];

/** How far a commit has come in one place. */
export interface CommitStanding {
  state: CommitState;
  words: string;
}

/** From a commit to its first healthy rollout in an environment. */
export interface LeadTime {
  sha: string;
  leadTimeMs: number;
}
