import type { CommitStanding, CommitState, ForgeAnswers } from '../commits.ts';

export interface CommitStatus extends CommitStanding {
  context: string;
  url?: string;
}

export interface Deployments {
  /** Gives the id of tagwire's deployment of the commit, which is made unless it exists. */
  ensure(sha: string, environment: string): Promise<number>;
  /** `replaced` ends one whose commit no longer runs. */
  setState(
    id: number,
    state: CommitState | 'replaced',
    about: Pick<CommitStatus, 'words' | 'url'>,
  ): Promise<void>;
}

/** A repository that images are built from. Each request gets one try. */
export interface SourceForge {
  commit(id: string): Promise<ForgeAnswers['commit']>;
  range(base: string, head: string): Promise<ForgeAnswers['range']>;
  pull(sha: string): Promise<ForgeAnswers['pull']>;
  postStatus(sha: string, status: CommitStatus): Promise<void>;
  /** Whether the latest status of that context says the same. */
  hasStatus(sha: string, status: CommitStatus): Promise<boolean>;
  deployments?: Deployments;
}

export interface SourceForges {
  /** Fails with `not-permitted` unless an entry of `sources` covers it, with a forge that tagwire can ask. */
  open(repository: string): Promise<SourceForge>;
}
