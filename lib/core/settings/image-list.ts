import { unique } from '../model/collections.ts';
import { invalidSettings } from '../model/fault.ts';
import { isImageName, repositoryOf, type Naming } from '../model/image.ts';
import { oneLine } from '../model/words.ts';
import { checkLimit } from './limits.ts';
import { CHART_LIST, PREFIX } from './prefixes.ts';
import { quoted } from './values.ts';

/** One `[alias=]image[:constraint]`, split but not yet checked. */
export interface ListedArtifact {
  alias: string;
  image: string;
  constraint?: string;
  origin: string;
}

// A comma before an operator belongs to a range, as in ">=1.2, <2". A forgotten one before "alias=" is forgiven.
const SEPARATOR = /,(?!\s*[<>=!~^])|(?<=[^\s,])\s+(?=[\w./-]+=\w)/;

/** A digest in the list says nothing about what to follow, and is dropped. */
export function splitImage(text: string): { image: string; constraint?: string } {
  const reference = text.replace(/@[a-z0-9]+:[0-9a-f]{32,}\s*$/, '');
  const colon = reference.indexOf(':', reference.lastIndexOf('/') + 1);
  if (colon < 0) return { image: reference.trim() };
  const constraint = reference.slice(colon + 1).trim();
  return { image: reference.slice(0, colon).trim(), constraint: constraint || undefined };
}

/** Fails with `invalid-settings` past a limit. Names are shown in tables and messages, so each is made one line. */
export function withinLimits(images: readonly ListedArtifact[], origin: string): ListedArtifact[] {
  checkLimit(origin, images.length, 'images', 'images');
  return images.map((listed) => {
    const { alias, image, constraint = '' } = listed;
    const longest = Math.max(alias.length, image.length, constraint.length);
    checkLimit(
      `An entry of ${origin}`,
      longest,
      'entryLength',
      'characters in its alias, name or constraint',
    );
    return { ...listed, alias: oneLine(alias), image: oneLine(image) };
  });
}

/** Fails with `invalid-settings` past a limit. */
export function parseImageList(text: string, origin: string): ListedArtifact[] {
  checkLimit(origin, text.length, 'listLength', 'characters');
  const entries = text.split(SEPARATOR).map((entry) => entry.trim());
  const images = unique(entries.filter(Boolean)).map((entry) => {
    const named = /^([^:=]*)=(.*)$/s.exec(entry);
    const { image, constraint } = splitImage(named?.[2] ?? entry);
    return { alias: named?.[1]?.trim() || image, image, constraint, origin };
  });
  return withinLimits(images, origin);
}

/** Fails with `invalid-settings`. */
export function repositoryNamed(image: string, naming: Naming): string {
  if (isImageName(image)) return repositoryOf(image, naming);
  if (/^oci:/i.test(image)) {
    throw invalidSettings(
      `${quoted(image)} is the address of a chart, not an image. Move it to ${PREFIX}${CHART_LIST}, or list the images that the chart runs.`,
    );
  }
  const guess = image
    .replace(/^\w+:\/\//, '')
    .replaceAll(/^["'/]+|(?<!["'/])["'/]+$/g, '')
    .toLowerCase();
  const advice = isImageName(guess)
    ? `Did you mean "${guess}"?`
    : 'Write it like "app=registry.example.com/acme/shop:1.x", with commas between images.';
  throw invalidSettings(`${quoted(image)} is not an image name. ${advice}`);
}
