import { distance } from 'fastest-levenshtein';
import { groupBy, once, remember } from '../model/collections.ts';
import { Fault } from '../model/fault.ts';
import { excerpt } from '../model/words.ts';
import { parseImageList, type ListedArtifact } from './image-list.ts';
import { isKey, type Key, type Layer } from './keys.ts';
import { checkLimit } from './limits.ts';
import { LIST, OLD_PREFIX, OWN_LISTS, PREFIX } from './prefixes.ts';
import { strayOf, type Stray } from './strays.ts';

/** How many letters a word may be off and still count as a slip of the pen. */
const SLIP = 2;
const OLD_KEYS = new Map<string, Key>([
  ['cluster', 'pull-secret-cluster'],
  ['tag-match', 'allow-tags'],
]);

type Annotations = Record<string, string> | undefined;

export interface AnnotatedSettings {
  general: Layer;
  byAlias: Map<string, Layer>;
  strays: Stray[];
}

/** Files that no API server has checked may hold booleans, numbers and nulls. */
const asText = (value: string | null | undefined): string => String(value ?? '');

/** A `/` cannot stand in an annotation's name. */
const inKey = (alias: string): string => alias.replaceAll('/', '_');

export function listedImages(annotations: Annotations, prefix: string): ListedArtifact[] | undefined {
  const origin = prefix + LIST;
  return annotations?.[origin] === undefined
    ? undefined
    : parseImageList(asText(annotations[origin]), origin);
}

/** The prefix that an annotation has, or nearly has. */
function intendedPrefix(annotation: string, prefixes: readonly string[]): string | undefined {
  const written = annotation.slice(0, annotation.indexOf('/') + 1).toLowerCase();
  const isNear = (prefix: string): boolean =>
    written.startsWith(`${prefix.replace(/[./].*/, '')}.`) ||
    (Math.abs(written.length - prefix.length) <= SLIP && distance(written, prefix) <= SLIP);
  return prefixes.find((prefix) => written === prefix || isNear(prefix));
}

const nameOf = (annotation: string): string => annotation.slice(annotation.indexOf('/') + 1);

/** For an Application without a list: whether one was meant. */
export function misspelledList(annotations: Annotations, prefixes: readonly string[]): Fault | undefined {
  for (const annotation of Object.keys(annotations ?? {})) {
    const prefix = intendedPrefix(annotation, prefixes);
    const isNear = (list: string): boolean =>
      distance(nameOf(annotation).toLowerCase(), nameOf(list)) <= SLIP;
    const meant = prefix && [prefix + LIST, ...OWN_LISTS.map((list) => PREFIX + list)].find(isNear);
    const message = `${excerpt(annotation)} is not a setting. Did you mean "${meant}"?`;
    if (meant) return new Fault('invalid-settings', message, { origin: annotation });
  }
  return undefined;
}

const keyNamed = (name: string): Key | undefined => (isKey(name) ? name : OLD_KEYS.get(name));

/** Whether it has an old key, and the same setting stands beside it under today's. */
function isSuperseded(annotation: string, annotations: Annotations): boolean {
  const renamed = annotation.replace(/(?<=[./])[^./]+$/, (key) => OLD_KEYS.get(key) ?? key);
  return renamed !== annotation && annotations?.[renamed] !== undefined;
}

/** Aliases and keys may both hold dots, so each way to split the name is tried. */
function splits(name: string): { alias: string; key: Key }[] {
  // No key has more than one dot.
  return [...name.matchAll(/\./g)].slice(-2).flatMap(({ index }) => {
    const key = keyNamed(name.slice(index + 1));
    return key ? [{ alias: name.slice(0, index), key }] : [];
  });
}

/**
 * Sorts the annotations under the prefixes, of which the first wins, by the image that they are for. Those for
 * an alias of a list that is not in force are left alone.
 */
export function readAnnotations(
  annotations: Annotations,
  prefixes: readonly string[],
  aliases: readonly string[],
): AnnotatedSettings {
  const settings: AnnotatedSettings = { general: {}, byAlias: new Map(), strays: [] };
  const byKey = new Map([...groupBy(aliases, inKey)].map(([written, [alias]]) => [written, alias]));
  const inAnyList = once(() => {
    const listed = [PREFIX, OLD_PREFIX].flatMap((prefix) => listedImages(annotations, prefix) ?? []);
    return new Set(listed.map(({ alias }) => inKey(alias)));
  });

  function place(name: string, entry: NonNullable<Layer[Key]>, wins: boolean): boolean {
    const set = (layer: Layer, key: Key): true => {
      if (wins || !layer[key]) layer[key] = entry;
      return true;
    };
    for (const { alias: written, key } of splits(name)) {
      const alias = byKey.get(written);
      if (alias !== undefined)
        return set(
          remember(settings.byAlias, alias, () => ({})),
          key,
        );
    }
    const key = keyNamed(name);
    return key
      ? set(settings.general, key)
      : name === LIST || splits(name).some(({ alias }) => inAnyList().has(alias));
  }

  const unplaced: [annotation: string, prefix: string][] = [];
  for (const [origin, value] of Object.entries(annotations ?? {})) {
    const prefix = intendedPrefix(origin, prefixes);
    if (!prefix || OWN_LISTS.some((list) => origin === PREFIX + list)) continue;
    checkLimit(`The name of ${excerpt(origin, 80)}`, nameOf(origin).length, 'keyLength', 'characters');
    if (isSuperseded(origin, annotations)) continue;
    const entry = { value: asText(value), origin };
    const isPlaced = origin.startsWith(prefix) && place(nameOf(origin), entry, prefix === prefixes[0]);
    if (!isPlaced) unplaced.push([origin, prefix]);
  }
  checkLimit('The Application', unplaced.length, 'strays', 'annotations that are not settings');
  const isSet = (alias: string, key: string): boolean => key in (settings.byAlias.get(alias) ?? {});
  settings.strays = unplaced.map(([origin, prefix]) => strayOf(origin, { prefix, aliases: byKey, isSet }));
  return settings;
}
