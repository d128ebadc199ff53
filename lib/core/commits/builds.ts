import { fingerprint } from '../model/collections.ts';
import type { AllowedSource, BuildStep, KnownBuilds, VersionBuild } from '../model/commits.ts';
import { withoutLogin } from '../model/git-url.ts';
import { anyOf } from '../model/glob.ts';
import { sameVersion, type Version } from '../model/image.ts';
import type { ImageMetadata } from '../model/ports/registry.ts';
import type { WatchRecord } from '../model/record.ts';
import type { Watch } from '../model/watch.ts';
import { excerpt } from '../model/words.ts';
import { compileSortKey } from '../selection/patterns.ts';
import { sourceCovering } from './sources.ts';

/** Finds the commit that a version was built from. */

const SOURCE_KEYS = ['org.opencontainers.image.source', 'org.label-schema.vcs-url'];
const REVISION_KEYS = ['org.opencontainers.image.revision', 'org.label-schema.vcs-ref'];
// Flux writes `BRANCH@sha1:ID`, and buildx adds `-dirty`.
const COMMIT_ID = /^(?:.*@?sha1:)?([\da-f]{7,64})(?:-dirty)?$/i;

export const parseCommitId = (text: string): string | undefined =>
  COMMIT_ID.exec(text.trim().slice(0, 300))?.[1]?.toLowerCase();

/** Either may be the start of an id. */
export const sameCommit = (a: string, b: string): boolean => a.startsWith(b) || b.startsWith(a);

export const needsLabels = ({ builtFrom }: Pick<Watch, 'builtFrom'>): boolean =>
  !builtFrom?.repository || !builtFrom.commitPattern;

/** An annotation comes before a label, since only labels are inherited from a base image. */
function valueOf(image: ImageMetadata | undefined, keys: readonly string[]): string | undefined {
  const values = [image?.annotations, image?.labels].flatMap((all) => keys.map((key) => all?.[key]?.trim()));
  return values.find(Boolean);
}

export function buildOf(
  version: Version,
  image: ImageMetadata | undefined,
  { builtFrom = {} }: Pick<Watch, 'builtFrom'>,
  sources: readonly AllowedSource[],
  project: string,
): VersionBuild {
  const unknown = (why: string): VersionBuild => ({ version, why });
  const address = builtFrom.repository ?? valueOf(image, SOURCE_KEYS);
  if (!address)
    return unknown(`has no label ${SOURCE_KEYS[0]}. Add it to the build, or set source-repository`);
  const covered = sourceCovering(sources, address);
  const named = `names the repository "${excerpt(withoutLogin(address), 100)}"`;
  if (!covered)
    return unknown(
      `${named}, which is not under "sources". Add it there, or set source-repository if that is its base image's`,
    );
  const { repository, source } = covered;
  if (source.projects && !anyOf(source.projects)(project))
    return unknown(
      `${named}, whose entry of "sources" is not for the project ${project}. Add it to "projects" there`,
    );
  const { commitPattern } = builtFrom;
  const written = commitPattern
    ? compileSortKey(commitPattern)(version.tag ?? '')
    : valueOf(image, REVISION_KEYS);
  const commit = parseCommitId(written ?? '');
  if (commit) return { version, build: { repository, forge: source.forge, commit } };
  return unknown(
    commitPattern
      ? 'has no commit id of 7 or more digits where commit-from-tag looks for one'
      : `has no commit id in its label ${REVISION_KEYS[0]}. Add it to the build, or set commit-from-tag`,
  );
}

/** A digest decides where both have one. */
export function knownBuild(
  all: readonly VersionBuild[] = [],
  version: Version | undefined,
): VersionBuild | undefined {
  if (!version) return undefined;
  const fits = ({ version: { tag, digest } }: VersionBuild): boolean =>
    digest && version.digest ? digest === version.digest : !!tag && tag === version.tag;
  return all.find((one) => sameVersion(one.version, version)) ?? all.find(fits);
}

export function stepBetween(
  all: readonly VersionBuild[] | undefined,
  from: Version | undefined,
  to: Version | undefined,
): BuildStep | undefined {
  const [old, next] = [from, to].map((version) => knownBuild(all, version)?.build);
  if (!next) return undefined;
  const { repository, forge, commit } = next;
  return { repository, forge, from: old?.repository === repository ? old.commit : undefined, to: commit };
}

/** Gives the same record if nothing is new. Null forgets them. */
export function withBuilds(record: WatchRecord, builds: KnownBuilds | null): WatchRecord {
  return fingerprint(record.builds ?? null) === fingerprint(builds)
    ? record
    : { ...record, builds: builds ?? undefined };
}
