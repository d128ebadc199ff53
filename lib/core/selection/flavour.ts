import { unique } from '../model/collections.ts';
import type { Selection } from '../model/watch.ts';
import type { Entry } from './strategies/strategy.ts';
import { flavourBeforeVersion, partsAfterVersion, textOfParts, type Role } from './suffix.ts';
import { leadingVersion } from './version.ts';

/** A tag keeps its flavour, with the numbers in it, unless the settings ask for another. */

export interface Flavours {
  /** Those of the current tags. A plain tag has `''`. Empty if any will do. */
  kept: string[];
  excludes(text: string): string | undefined;
}

export const ANY_FLAVOUR: Flavours = { kept: [], excludes: () => undefined };

const flavourBy = (text: string, ...roles: Role[]): string =>
  [flavourBeforeVersion(text), textOfParts(partsAfterVersion(text), ...roles)].filter(Boolean).join('-');

export const flavourOf = (text: string): string => flavourBy(text, 'flavour', 'word');
const knownFlavourOf = (text: string): string => flavourBy(text, 'flavour');

/** Beside words of no known meaning, `windows` may be part of a branch's name. */
function flavourOfBuild(text: string): string {
  return !leadingVersion(text) && textOfParts(partsAfterVersion(text), 'word') ? '' : knownFlavourOf(text);
}

function keeping(kept: string[], flavourIn: (text: string) => string): Flavours {
  const rule = kept.some(Boolean)
    ? `not of the flavour ${kept.filter(Boolean).join(' or ')}`
    : 'of another flavour';
  return kept.length === 0
    ? ANY_FLAVOUR
    : { kept, excludes: (text) => (kept.includes(flavourIn(text)) ? undefined : rule) };
}

/** `listed` have passed the filters. `current` may not have, and then `isFiltered` holds. */
export function flavoursToKeep(
  { strategy, constraint = '' }: Selection,
  listed: readonly Entry[],
  current: readonly (Entry & { isFiltered?: boolean })[],
): Flavours {
  if (strategy === 'digest') return ANY_FLAVOUR;
  const isSemver = strategy === 'semver';
  const flavourIn = isSemver ? flavourOf : flavourOfBuild;
  const bounds = isSemver ? (constraint.match(/[\dxX*]-[\w.-]+/g) ?? []) : [];
  const asked = bounds.map((bound) => flavourOf(`0${bound.slice(1)}`)).filter(Boolean);
  const hasOther = (own: Entry): boolean =>
    listed.some(({ tag, text }) => tag !== own.tag && flavourIn(text) === flavourIn(own.text));

  // Filters that leave one other flavour ask for it.
  function onlyFlavourLeft(): string[] {
    const left = unique(listed.map(({ text }) => flavourIn(text)));
    return left.length === 1 ? left : [];
  }

  const kept = current.flatMap((entry) => {
    const { tag, text, isFiltered } = entry;
    if (!(isSemver ? (leadingVersion(text) ?? flavourBeforeVersion(text)) : /\d/.test(text))) return [];
    const flavour = flavourIn(text);
    if (asked.length > 0 && !asked.includes(flavour)) return [];
    if (isFiltered) return hasOther(entry) ? [flavour] : onlyFlavourLeft();
    if (!flavour || knownFlavourOf(text) || hasOther(entry)) return [flavour];
    // A suffix that no other tag has is a placeholder's if the tag does not exist, and else it may be a prerelease's.
    return bounds.length === 0 && listed.some((other) => other.tag === tag) ? [flavour] : [];
  });
  // From a plain version, the range decides on suffixes of no known meaning.
  return keeping(unique(kept), isSemver && !kept.some(Boolean) ? knownFlavourOf : flavourIn);
}
