import type { SemVer } from 'semver';
import { ARTIFACT_KINDS } from '../artifacts/index.ts';
import type { ArtifactKindName } from '../model/watch.ts';
import { compareNumerically } from '../selection/strategies/numeric.ts';
import { suffixKind, suffixOf } from '../selection/strategies/semver.ts';
import { parseTagVersion } from '../selection/version.ts';

/** Which tags are later releases of the same kind as a running one. */

// `20240101` is a date and `7654321` a commit, beside a major version of one or two digits.
const MAX_EXTRA_DIGITS = 2;

const PRERELEASE = /^(?:alpha|beta|rc|pre|preview|dev|snapshot)(?![a-z])/i;

const numbersIn = (tag: string): number => (/[\d.]+/.exec(tag)?.[0] ?? '').split('.').length;

/** The suffix of a variant, such as `alpine3.20`. Empty for a release or a prerelease. */
export function variantOf(tag: string): string {
  const suffix = suffixOf(parseTagVersion(tag));
  return PRERELEASE.test(suffix) ? '' : suffix;
}

/**
 * The later ones, newest first, or undefined if the tag is no version. They keep its suffix but for the numbers in
 * that, and an image's have as many numbers, since `1.25` and `1.25.3` are tags of different kinds.
 */
export function laterReleases(
  kind: ArtifactKindName,
  tag: string,
  tags: readonly string[],
): string[] | undefined {
  const current = parseTagVersion(tag);
  if (!current) return undefined;
  const { hasFlavours } = ARTIFACT_KINDS[kind].catalog;
  const isVariant = variantOf(tag) !== '';
  const suffixes = [suffixKind(current), ...(isVariant && hasFlavours ? [] : [''])];
  const isSameKind = (other: string, version: SemVer): boolean =>
    suffixes.includes(suffixKind(version)) &&
    (!hasFlavours || numbersIn(other) === numbersIn(tag)) &&
    String(version.major).length <= String(current.major).length + MAX_EXTRA_DIGITS;
  const compare = (a: SemVer, b: SemVer): number =>
    a.compareMain(b) ||
    (suffixOf(a) && suffixOf(b) ? compareNumerically(suffixOf(a), suffixOf(b)) : a.comparePre(b));
  const hasSamePrefix = (other: string): number => Number(other.startsWith('v') === tag.startsWith('v'));

  return tags
    .flatMap((other) => {
      const version = parseTagVersion(other);
      return version && isSameKind(other, version) && compare(version, current) > 0
        ? [{ other, version }]
        : [];
    })
    .sort((a, b) => compare(b.version, a.version) || hasSamePrefix(b.other) - hasSamePrefix(a.other))
    .map(({ other }) => other);
}
