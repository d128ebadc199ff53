import type { Source } from '../../model/application.ts';
import { withoutLogin } from '../../model/git-url.ts';
import type { Version } from '../../model/image.ts';
import type { Edit, FileEdit, Files, GitTarget, Reading } from '../../model/target.ts';
import { noTarget } from '../faults.ts';
import { branchOf, isInGit, sameRepository, sourceRefsOf, type SourceRef } from '../sources.ts';
import type { EditableReading, TrackedInGit } from '../tracked.ts';

export type TargetFor = (tracked: TrackedInGit, sourceRef: SourceRef) => GitTarget;

/** A target's files as they stand in one commit. */
export interface Loaded {
  reading: Reading;
  edits(version: Version): Edit[];
  /** The edits that are due even when no version moves. */
  upkeep?(): FileEdit[];
}

type Checkout = Pick<GitTarget, 'url' | 'branch'>;

/** Where the source's files are committed to. A chart's `targetRevision` is a version, never a branch. */
export function checkoutOf({ app, git, editor, watch }: TrackedInGit, source: Source): Checkout {
  const url = git.repository ?? (isInGit(source) ? source.repoURL : undefined);
  if (!url) {
    throw noTarget(
      `The source is a packaged chart, not a git repository. Set git-repository ${editor.repositoryAdvice}.`,
    );
  }
  const inGit = [source, ...sourceRefsOf(app).map((sourceRef) => sourceRef.source)].filter(isInGit);
  const tracking =
    inGit.find(({ repoURL }) => sameRepository(repoURL, url)) ?? (isInGit(source) ? source : undefined);
  // The URL travels in messages and reports, where a password must not.
  const hasPassword = /^\w+:\/\/[^/:]*:[^/]*@/.test(url);
  return {
    url: hasPassword ? withoutLogin(url) : url,
    branch: branchOf(
      git.baseBranch ?? (watch.placement.holdsRevision ? undefined : tracking?.targetRevision),
    ),
  };
}

export function gitTarget(
  checkout: Checkout,
  load: (files: Files) => Promise<Loaded>,
  ownFile?: string,
): GitTarget {
  return {
    kind: 'git',
    ...checkout,
    ownFile,
    read: async (files) => (await load(files)).reading,
    async write(files, version) {
      const loaded = await load(files);
      return version ? loaded.edits(version) : (loaded.upkeep?.() ?? []);
    },
  };
}

/** A target that only the files can decide on. */
export function deferredTarget(
  { url, branch, ownFile }: Checkout & Pick<GitTarget, 'ownFile'>,
  decide: (files: Files) => Promise<GitTarget>,
): GitTarget {
  return {
    kind: 'git',
    url,
    branch,
    ownFile,
    read: async (files) => (await decide(files)).read(files),
    write: async (files, version) => (await decide(files)).write(files, version),
  };
}

export function readingOf(found: EditableReading, file: string, more: string[] = []): Reading {
  const { versions, named, origin, places, notes = [], isGuess } = found;
  return {
    versions,
    named,
    origin,
    places: places.map((place) => `${file}#${place}`),
    files: [file],
    notes: [...notes, ...more],
    ...(isGuess && { isGuess }),
  };
}
