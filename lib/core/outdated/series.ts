import { ARTIFACT_KINDS } from '../artifacts/index.ts';
import type { ArtifactKindName, Selection } from '../model/watch.ts';
import { flavourOf } from '../selection/flavour.ts';
import { partsAfterVersion, partsOfSuffix, textOfParts, type SuffixPart } from '../selection/suffix.ts';
import { parseTagVersion } from '../selection/version.ts';

/** The tags that follow a running one. What `outdated` shows and what it suggests both come from here. */
export interface Series extends Pick<Selection, 'strategy' | 'allowTags'> {
  /** Of a version whose next major may break things. A year's does not. */
  major?: number;
  takesPrereleases?: boolean;
  /** The strategy picks the same without `allowTags`. */
  isFilterNeedless?: boolean;
}

const YEAR = /^v?(?:19|20)\d\d(?!\d)/;
const PADDED_MONTH = /^v?\d\d\.0\d(?!\d)/;
const DATE_LENGTH = 6;

const escaped = (text: string): string => text.replaceAll(/[.+]/g, String.raw`\$&`);
const withAnyNumbers = (text: string): string => escaped(text).replaceAll(/\d+/g, String.raw`\d+`);

function versionSeries(kind: ArtifactKindName, tag: string, major: number, tags: readonly string[]): Series {
  const { hasFlavours } = ARTIFACT_KINDS[kind].catalog;
  const [, numbers = '', suffix = ''] = /^([^-+]*)([^+]*)/.exec(tag) ?? [];
  const parts = partsAfterVersion(tag);
  const takesPrereleases = hasFlavours ? !!textOfParts(parts, 'prerelease') : !!suffix;
  const isCalendar =
    YEAR.test(tag) || (/^v?\d\d\./.test(tag) && [tag, ...tags].some((one) => PADDED_MONTH.test(one)));

  // `1.25` and `1.25.3` are tags of different kinds, and only one of them moves.
  const start = hasFlavours ? `^${withAnyNumbers(numbers)}` : String.raw`^v?[\d.]+`;
  const released = hasFlavours ? textOfParts(parts, 'flavour', 'word', 'counter') : '';
  const ends = takesPrereleases
    ? `(?:${withAnyNumbers(suffix)}|${released && `-${withAnyNumbers(released)}`})${hasFlavours ? '$' : String.raw`(?:\+|$)`}`
    : hasFlavours
      ? suffix
        ? '(?:-|$)'
        : '$'
      : '';
  const fits = new RegExp(start + ends);
  const isRival = (other: string): boolean =>
    !fits.test(other) &&
    flavourOf(other) === flavourOf(tag) &&
    !textOfParts(partsAfterVersion(other), 'prerelease') &&
    (isCalendar ? !!parseTagVersion(other) : parseTagVersion(other)?.major === major);
  const isWhole = !hasFlavours || numbers.split('.').length === 3;
  return {
    strategy: 'semver',
    allowTags: start + ends,
    major: isCalendar ? undefined : major,
    takesPrereleases,
    isFilterNeedless: isWhole && !takesPrereleases && !tags.some(isRival),
  };
}

/** A count may gain digits, but not so many that a date or a commit id passes for it. */
function patternOfNumber(digits: string): string {
  const { length } = digits;
  return length >= DATE_LENGTH
    ? String.raw`\d{${length}}`
    : String.raw`\d{1,${Math.max(length + 1, DATE_LENGTH - 1)}}`;
}

function patternOfPart({ text, role }: SuffixPart): string {
  if (role === 'commit')
    return `${text.startsWith('g') ? 'g' : ''}[0-9a-f]{${text.replace(/^g/, '').length}}`;
  const counts = role !== 'flavour' && (role === 'counter' || /^[a-z]?\d|\.\d/i.test(text));
  return counts ? escaped(text).replaceAll(/\d+/g, patternOfNumber) : escaped(text);
}

const patternOf = (parts: readonly SuffixPart[], separators: readonly string[]): string =>
  `^${parts.map((part, index) => patternOfPart(part) + (separators[index] ?? '')).join('')}$`;

/** Of tags that hold a date, a build number or a commit id. */
function buildSeries(tag: string, tags: readonly string[]): Series | undefined {
  const [texts, separators] = [tag.split(/[-_]/), tag.match(/[-_]/g) ?? []];
  // The next number is somebody else's pull request.
  if (texts.includes('') || /(?:^|[-_])[pm]r-?\d/i.test(tag)) return undefined;
  const read = texts.map((text, index): SuffixPart => {
    const parts = partsOfSuffix(texts.slice(Math.max(index - 1, 0), index + 1).join('-'));
    return { text, role: parts.at(-1)?.role ?? 'word' };
  });
  // A commit id may have no letter. Then the other tags tell.
  const parts = read.map((part, index): SuffixPart => {
    if (!/^(?:\d{7,40}|[a-f]{7,40})$/.test(part.text)) return part;
    const asCommit = { ...part, role: 'commit' as const };
    const fits = new RegExp(patternOf(read.with(index, asCommit), separators));
    const isCommit = (other: string): boolean =>
      partsOfSuffix(other.split(/[-_]/)[index] ?? '')[0]?.role === 'commit';
    return tags.some((other) => fits.test(other) && isCommit(other)) ? asCommit : part;
  });

  const allowTags = patternOf(parts, separators);
  const commit = parts.findIndex(({ role }) => role === 'commit');
  if (commit < 0) return allowTags.includes(String.raw`\d`) ? { strategy: 'numeric', allowTags } : undefined;
  // Two builds may share a version or a day, but not a build number.
  const isCounted = /^\d{1,5}$/.test(parts[commit - 1]?.text ?? '') && !/(?:19|20)\d\d-\d\d-/.test(tag);
  return {
    strategy: isCounted && parts[commit - 1]?.role !== 'flavour' ? 'numeric' : 'newest-build',
    allowTags,
  };
}

/** Undefined for a tag such as `latest`, which has no successors. `tags` are all that the repository has. */
export function seriesOf(kind: ArtifactKindName, tag: string, tags: readonly string[]): Series | undefined {
  const version = parseTagVersion(tag);
  if (!ARTIFACT_KINDS[kind].catalog.hasFlavours)
    return version && versionSeries(kind, tag, version.major, tags);
  // `16` is a major version beside `16.4`, and else it counts builds.
  const isMajor = (major: number): boolean =>
    major < 100 &&
    (tags.length === 0 ||
      tags.some((other) => /^v?\d+\./.test(other) && parseTagVersion(other)?.major === major));
  const builds = buildSeries(tag, tags);
  const hasCommit = !!builds?.allowTags?.includes('[0-9a-f]');
  const isVersion = version && !hasCommit && (/^v?\d+\./.test(tag) || isMajor(version.major));
  return isVersion ? versionSeries(kind, tag, version.major, tags) : builds;
}

/** The range that keeps to the major version, or with `anyMajor` the one that does not. */
export function constraintOf(
  { strategy, major, takesPrereleases }: Series,
  anyMajor = false,
): string | undefined {
  if (strategy !== 'semver') return undefined;
  const range = anyMajor || major === undefined ? '*' : `${major}.x`;
  return takesPrereleases ? `${range}-0` : range === '*' ? undefined : range;
}
