import type { SemVer } from 'semver';
import { remember } from '../../model/collections.ts';
import type { Selection } from '../../model/watch.ts';
import { parseConstraint } from '../constraint.ts';
import { partsAfterVersion, textOfParts } from '../suffix.ts';
import { leadingVersion, parseTagVersion, versionFromNumbers } from '../version.ts';
import { compareNumerically } from './numeric.ts';
import type { Entry, Strategy } from './strategy.ts';

const DIGITS_ALONE = /^\d+$/;
const ONE_NUMBER = /^v?\d+$/;
const DOTTED = /^v?\d+\./;
const SHORT_COMMIT_LENGTH = 6;

/** A tag's version, apart from what makes no prerelease of it. */
interface Release {
  written: SemVer;
  /** Without the flavour that is kept, and without a counter like the current tag's. */
  version: SemVer;
  flavour: string;
  counters: string;
  /** What is left of the suffix. A commit id tells nothing of the order, so it is left out. */
  prerelease: string;
}

const suffixOf = (version: SemVer): string => version.prerelease.join('.');
/** Suffixes that differ in their numbers alone are of one kind: `dev.5` and `dev.10`. */
const kindOfSuffix = (suffix = ''): string => suffix.replaceAll(/\d+/g, '0');
const countersOf = (text: string): string => textOfParts(partsAfterVersion(text), 'counter');

function releaseOf(
  text: string,
  flavours: readonly string[],
  counterKinds: readonly string[],
): Release | undefined {
  const written = parseTagVersion(text);
  if (!written) return undefined;
  const whole = { written, version: written, flavour: '', counters: '', prerelease: suffixOf(written) };
  if (!whole.prerelease) return whole;
  const parts = partsAfterVersion(text);
  const [flavour, counters] = [textOfParts(parts, 'flavour', 'word'), textOfParts(parts, 'counter')];
  if (!flavours.includes(flavour) || (counters && !counterKinds.includes(kindOfSuffix(counters))))
    return { ...whole, flavour };
  const version = versionFromNumbers(
    [written.major, written.minor, written.patch],
    textOfParts(parts, 'prerelease', 'commit'),
  );
  const prerelease = [textOfParts(parts, 'prerelease'), textOfParts(parts, 'commit') && 'commit'].join('');
  return version ? { written, version, flavour, counters, prerelease } : { ...whole, flavour };
}

/** What to do if some of the tags that were left out may only have a suffix against them. */
export function suffixAdvice({ strategy, constraint = '', sortKey }: Selection, leftOut: string[]): string {
  const isSettled = strategy !== 'semver' || sortKey !== undefined || /\S-\S/.test(constraint);
  if (isSettled || !leftOut.some((tag) => parseTagVersion(tag)?.prerelease.length)) return '';
  return ' A suffix that the current tag lacks makes a prerelease. For another flavour, set a sort-key like "^(.+)-alpine$"; to take prereleases, end the constraint in "-0", as in "1.x-0".';
}

export const semver: Strategy = ({ selection, entries, current, outside, flavours }) => {
  const allows = parseConstraint(selection.constraint);
  const counterKinds = [...current, ...outside].flatMap(({ text }) => kindOfSuffix(countersOf(text)) || []);
  const releases = new Map<Entry, Release | undefined>();
  const read = (entry: Entry): Release | undefined =>
    remember(releases, entry, () => releaseOf(entry.text, flavours, counterKinds));

  const majors = entries.flatMap((entry) => (DOTTED.test(entry.text) && read(entry)?.written) || []);
  const topMajor = majors.reduce((top, { major }) => Math.max(top, major), -1);
  const runsDotted = [...current, ...outside].some((entry) => DOTTED.test(entry.text) && read(entry));
  const runsNumber = current.some(({ text }) => DIGITS_ALONE.test(text));
  // A build number, or a short commit id without a letter, would outrank every release.
  function isOtherNumber(entry: Entry): boolean {
    if (runsNumber || topMajor < 0 || !ONE_NUMBER.test(entry.text)) return false;
    if (runsDotted && (read(entry)?.written.major ?? 0) > topMajor + 1) return true;
    return entry.text.length >= SHORT_COMMIT_LENGTH && DIGITS_ALONE.test(entry.text);
  }
  // Beside `7.2.0-debian-12-r3`, the tag `7.2-debian-12` moves.
  const isMoving = (entry: Entry): boolean =>
    flavours.length > 0 &&
    counterKinds.length > 0 &&
    !read(entry)?.counters &&
    !/^v?\d+\.\d+\.\d/.test(entry.text);

  const hasRelease = entries.some((entry) => read(entry)?.prerelease === '' && !isOtherNumber(entry));
  // Some projects give every tag a prerelease's suffix. Those of the current tag's kind are then their releases.
  const kinds =
    selection.constraint || hasRelease
      ? []
      : current.flatMap((entry) => kindOfSuffix(read(entry)?.prerelease) || []);
  const notAllowed = selection.constraint ? `outside ${selection.constraint}` : 'a prerelease';

  // By the letter, semantic versioning puts `rc9` after `rc10`. That must not take a step back from what runs.
  const runningKinds = [...current, ...outside].map((entry) => kindOfSuffix(read(entry)?.prerelease));
  const differInNumbers = (a: Release, b: Release): boolean =>
    /[a-z]\d/i.test(a.prerelease) &&
    kindOfSuffix(a.prerelease) === kindOfSuffix(b.prerelease) &&
    runningKinds.includes(kindOfSuffix(a.prerelease));
  const compareSuffixes = (a: Release, b: Release): number =>
    (kinds.length > 0 || differInNumbers(a, b)
      ? compareNumerically(a.prerelease, b.prerelease)
      : a.version.comparePre(b.version)) || compareNumerically(a.counters, b.counters);
  return {
    excludes(entry) {
      const release = read(entry);
      if (!release) return 'not a version';
      if (isOtherNumber(entry)) return 'digits alone, like a commit id or a build number';
      if (isMoving(entry)) return 'without a rebuild counter';
      const isAllowed = allows(release.version) || allows(release.written);
      return isAllowed || kinds.includes(kindOfSuffix(release.prerelease)) ? undefined : notAllowed;
    },
    compare(a, b) {
      const [first, second] = [read(a), read(b)];
      return first && second
        ? first.version.compareMain(second.version) || compareSuffixes(first, second)
        : 0;
    },
    isOlder(entry, running) {
      const [next, last] = [read(entry), read(running)];
      const loose = last ? undefined : leadingVersion(running.text);
      if (next && loose) return next.version.compareMain(loose) < 0;
      // A build number tells nothing of a release.
      if (!next || !last || (/^\d{3,}$/.test(running.text) && DOTTED.test(entry.text))) return false;
      const bySuffix = next.flavour === last.flavour ? compareSuffixes(next, last) : 0;
      return (next.version.compareMain(last.version) || bySuffix) < 0;
    },
  };
};
