import type { Version } from './image.ts';

/** A git source's revision, as an artifact. */

/** The alias, the name in lists and the `repository` of the watch that `promote-revision` makes. */
export const REVISION = 'revision';

/** What decides which files of a repository an Application reads. Paths count from the root. */
export interface Layout {
  /** Absent for a source that only lends its values files. */
  folder?: string;
  /** Those that its Helm sources take from this repository, and what `manifest-generate-paths` names. */
  paths: string[];
  /** The name of its own override file. */
  overrideFile: string;
  /** It is rendered from all that lies beneath its folder, as by a plugin. */
  readsAll: boolean;
}

/** A git source of an Application. */
export interface SourceCheckout {
  url: string;
  layout: Layout;
  /** Its `targetRevision` is a commit. */
  isHeld: boolean;
  /** The commit that Argo CD last deployed, or found to change nothing. */
  running?: Version;
}

/** By path: the id of the file or the tree there. */
export type Trees = Record<string, string>;

/** What a watch has seen of its upstreams' commits. */
export interface SeenCommits {
  /** Each that brought a new configuration when it was the newest, oldest first. */
  tips: string[];
  /** By the id of a configuration: the first commit that had it, which stands for all that do. */
  firsts: Record<string, { commit: string; at: number }>;
}

export const isCommitId = (text: string | undefined): boolean => /^[\da-f]{40}$/i.test(text ?? '');
