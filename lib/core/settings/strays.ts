import { excerpt, isSlipOf, nearest } from '../model/words.ts';
import { KEYS, type SettingNote } from './keys.ts';
import { LIST, OLD_PREFIX, OWN_LISTS, PREFIX } from './prefixes.ts';

/** An annotation under one of the prefixes that sets nothing. */
export interface Stray extends SettingNote {
  /** Whether it may be a mistyped setting. If not, it is a warning. */
  fails: boolean;
  /** The images that it may have been meant for. Undefined: all of them. */
  aliases?: string[];
}

export interface StrayContext {
  /** The prefix that it has, or nearly has. */
  prefix: string;
  /** By the way in which a key spells them. */
  aliases: ReadonlyMap<string, string>;
  isSet: (alias: string, key: string) => boolean;
}

const ALIASES_NAMED = 20;
const NAMES = [...KEYS, LIST, ...OWN_LISTS];
const LONGEST_NAME = Math.max(...NAMES.map((name) => name.length));

/** The ways to read a name as `ALIAS.KEY`, with any separator, and as `KEY`. */
function readings(name: string): { alias: string; key: string }[] {
  const start = Math.max(name.length - LONGEST_NAME - 3, 1);
  const cuts = [...name.slice(start).matchAll(/[._-]/g)].map(({ index }) => start + index);
  return [
    { alias: '', key: name },
    ...cuts.map((cut) => ({ alias: name.slice(0, cut), key: name.slice(cut + 1) })),
  ];
}

/** The alias as it was written, and the real key that the rest is or nearly is. */
function meaningOf(name: string): { alias: string; key: string } | undefined {
  for (const { alias, key: written } of readings(name)) {
    const key = nearest(
      written,
      NAMES.filter((real) => isSlipOf(written, real)),
    );
    if (key) return { alias, key };
  }
  return undefined;
}

/**
 * Image Updater passes over what it does not know, so under its prefix only a near miss fails. A key of an alias
 * that is gone is no near miss of a listed alias that has this key too.
 */
export function strayOf(annotation: string, { prefix, aliases, isSet }: StrayContext): Stray {
  const name = annotation.slice(annotation.indexOf('/') + 1);
  const meaning = meaningOf(name);
  const written = meaning?.alias ?? name.slice(0, Math.max(name.indexOf('.'), 0));
  const key = meaning?.key ?? nearest(written ? name.slice(written.length + 1) : name, NAMES) ?? LIST;
  const near = aliases.has(written)
    ? [written]
    : [...aliases.keys()].filter((alias) => isSlipOf(written, alias));
  const meant = near.flatMap((alias) => aliases.get(alias) ?? []);

  const hasPrefix = annotation.startsWith(prefix);
  const isUnlisted = hasPrefix && name === `${written}.${key}` && !aliases.has(written);
  const problem =
    OWN_LISTS.includes(key) && written && name.endsWith(key)
      ? 'is for the whole Application'
      : isUnlisted
        ? `names the alias "${written}", which is not in the image list (${excerpt([...aliases.values()].slice(0, ALIASES_NAMED).join(', '))})`
        : 'is not a setting';
  const mayBeMeant = !written || aliases.has(written) || meant.some((alias) => !isSet(alias, key));
  if (prefix === OLD_PREFIX && hasPrefix && !(meaning && mayBeMeant)) {
    return {
      origin: annotation,
      fails: false,
      message: `${excerpt(annotation)} ${problem}. It is ignored, as Image Updater ignores it.`,
    };
  }
  const alias = written && nearest(written, near.length > 0 ? near : [...aliases.keys()]);
  const guess = OWN_LISTS.includes(key) ? PREFIX + key : `${prefix}${alias ? `${alias}.` : ''}${key}`;
  return {
    origin: annotation,
    fails: true,
    message: `${excerpt(annotation)} ${problem}. Did you mean "${guess}"?`,
    aliases: written && meant.length > 0 ? meant : undefined,
  };
}
