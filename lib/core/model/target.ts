import type { Change } from './change.ts';
import type { ChartLocation } from './chart.ts';
import type { Version } from './image.ts';

export interface DirectoryEntry {
  name: string;
  kind: 'file' | 'directory' | 'symlink' | 'submodule';
}

/** The files of one commit. Paths are normalised and relative to the root, which is `''`. */
export interface Files {
  /**
   * The text, with any byte order mark, or undefined if there is no such file. Calls made together share
   * requests. Fails with `invalid-target` on or through a symlink, past the size limit, or if it is not UTF-8.
   */
  read(path: string): Promise<string | undefined>;
  /** For a file that is not text. Absent where there can be none. */
  readBytes?(path: string): Promise<Buffer | undefined>;
  /** Of the file or the whole folder. Only in git. */
  idOf?(path: string): Promise<string | undefined>;
  list(directory: string): Promise<DirectoryEntry[] | undefined>;
}

export interface FileEdit {
  path: string;
  /** Undefined for a new file. */
  before: string | undefined;
  after: string;
}

/** Changes to a YAML file that are yet to be made and verified, so that those of many watches share one parse. */
export interface PlannedEdit extends Pick<FileEdit, 'path' | 'before'> {
  /** Each path starts with a document's index. */
  changes: Change[];
}

export type Edit = FileEdit | PlannedEdit;

/** What a target says of an image now. Plain JSON, with no value from the target but versions. */
export interface Reading {
  /** The distinct versions that it sets; none when it leaves the version to a default. */
  versions: Version[];
  /** Whether it names the image, so that `force-update` is not needed. */
  named: boolean;
  /** Where it was read, for people: `app/values.yaml: image.tag`. */
  origin: string;
  /** An id for each value that a write sets. Two watches with one in common edit the same thing. */
  places: string[];
  /** The files that a write may change. */
  files: string[];
  /** What `explain` should mention, such as entries that an override file hides. */
  notes: string[];
  /** The places were chosen without seeing the whole chart. */
  isGuess?: true;
  /** Where the file says that a chart is listed. */
  chart?: ChartLocation;
  /** See `Selection`. */
  dependencyRange?: string;
}

/** What an Application alone says of an image, without the chart or the kustomization beneath it. */
export interface SpecState {
  reading: Reading;
  /** Each version that its Helm values set, in case the ledger knows that place to be the image's. */
  versionsByPlace?: Record<string, Version>;
}

/** The image is set on the Application itself. */
export interface SpecTarget extends SpecState {
  kind: 'spec';
}

export interface GitTarget {
  kind: 'git';
  url: string;
  /** Undefined: the remote's default branch. */
  branch: string | undefined;
  /** The Application's own override file, which a tenant may write without `allow`. */
  ownFile: string | undefined;
  read(files: Files): Promise<Reading>;
  /** The edits that set the version; none if it stands there. Without a version: only keeps carried entries in step. */
  write(files: Files, version: Version | undefined): Promise<Edit[]>;
}

export type Target = SpecTarget | GitTarget;
