import { formatVersion, isDigest, parseVersion, type Version } from '../../model/image.ts';
import { invalidTarget } from '../faults.ts';
import { TEMPLATED } from '../helm/spellings.ts';
import { PLAIN_TAG, type TagForm } from '../helm/tag-form.ts';
import { annotationFor, distinct, isOurs, liveImages, type Tracked } from '../tracked.ts';
import type { ValueSet } from './value-sets.ts';

/** How a version is spread over named values, and in which form each holds its part. */

/** An image that is set through named values: one for the whole reference, or a name and a tag. */
export interface ValuePaths {
  tool: 'helm' | 'plugin';
  /** The value with the version. */
  version: string;
  isWhole: boolean;
  name?: string;
  /** The name's place is only a default, and the chart may well use another. */
  nameIsImplied?: boolean;
  /** The values around it name the image, so no name is written. */
  isFound?: boolean;
  /** Values that charts commonly have beside the tag. */
  repository?: string;
  registry?: string;
  digest?: string;
  form?: TagForm;
}

export type Assignment = [key: string, value: string];

const VERSION_AT_END = /(?::[^/:@]*)?(?:@[^/@]*)?$/;
const BARE_SHA256 = /^[\da-f]{64}$/;

export const valueSetWith = (valueSets: readonly ValueSet[], key: string): ValueSet | undefined =>
  valueSets.find((valueSet) => valueSet.get(key) !== undefined);

export const valueIn = (valueSets: readonly ValueSet[], key: string | undefined): string | undefined =>
  key === undefined ? undefined : valueSetWith(valueSets, key)?.get(key);

/** The name in a value with the whole reference. */
export function nameInReference(text: string): string | undefined {
  const name = text.replace(VERSION_AT_END, '');
  // A lone variable stands for the version too, so nothing of it can stay.
  const isVariable = name === text && TEMPLATED.test(text.slice(text.lastIndexOf('/') + 1));
  return isVariable ? undefined : name || undefined;
}

function digestIn(text = ''): string | undefined {
  if (BARE_SHA256.test(text)) return `sha256:${text}`;
  return isDigest(text) ? text : undefined;
}

/** A template that writes `@sha256:` itself takes the digits alone. */
const digestLike = (example: string, digest: string): string =>
  BARE_SHA256.test(example) ? digest.replace(/^sha256:/, '') : digest;

/** Digits alone may be a tag too, so they count only where the pods run by digest alone. */
function isDigestInTag(tracked: Tracked, text: string): boolean {
  const running = liveImages(tracked).filter(({ name }) => isOurs(tracked, name));
  return isDigest(text) || (BARE_SHA256.test(text) && running.some(({ tag }) => !tag));
}

/** The version that the values set, as the registry spells it. */
export function versionAt(
  tracked: Tracked,
  paths: ValuePaths,
  valueSets: readonly ValueSet[],
): Version | undefined {
  const text = valueIn(valueSets, paths.version) ?? '';
  if (paths.isWhole) return parseVersion(text.slice(nameInReference(text)?.length).replace(/^:/, ''));
  if (isDigestInTag(tracked, text)) return { digest: digestIn(text) };
  const { tag, digest: inTag } = parseVersion(text) ?? {};
  const { prefix, suffix } = paths.form ?? PLAIN_TAG;
  const digest = digestIn(valueIn(valueSets, paths.digest)) ?? inTag;
  return distinct([{ tag: tag && prefix + tag + suffix, digest }])[0];
}

function tagValue(tracked: Tracked, { version, form = PLAIN_TAG }: ValuePaths, tag: string): string {
  const { prefix, suffix } = form;
  if (tag.startsWith(prefix) && tag.endsWith(suffix))
    return tag.slice(prefix.length, tag.length - suffix.length);
  throw invalidTarget(
    `The chart makes "${prefix}VALUE${suffix}" of ${version}, so it cannot deploy the tag ${tag}. Admit only tags of that form with ${annotationFor(tracked, 'allow-tags')}.`,
  );
}

/** The tag and the digest, each in the form that its value has now. */
export function tagAssignments(
  tracked: Tracked,
  paths: ValuePaths,
  valueSets: readonly ValueSet[],
  { tag, digest }: Version,
): Assignment[] {
  const written = valueIn(valueSets, paths.version) ?? '';
  if (isDigestInTag(tracked, written)) {
    if (digest) return [[paths.version, digestLike(written, digest)]];
    throw invalidTarget(
      `${paths.version} contains a digest, so the chart takes no tag there. Set ${annotationFor(tracked, 'pin-digest')} to "true".`,
    );
  }
  // A template puts a colon before the tag, so a digest needs some tag to follow.
  const shown = tag ? tagValue(tracked, paths, tag) : (parseVersion(written)?.tag ?? 'latest');
  const key = paths.digest ?? '';
  const held = key ? valueSets.flatMap((valueSet) => valueSet.get(key) ?? []) : [];
  const example = held.find(digestIn);
  const isInTag = written.includes('@');
  // Charts differ on whether a `sha` takes `sha256:`, so one that never held a digest stays empty.
  const isOpen = !!digest && !isInTag && held.length > 0 && (!!example || /digest$/i.test(key));
  if (!digestIn(held[0]) && !isOpen) {
    if (digest && paths.form?.suffix) {
      throw invalidTarget(
        `The chart puts "${paths.form.suffix}" after ${paths.version}, so no digest can stand there. Update by tag alone.`,
      );
    }
    return [[paths.version, formatVersion({ tag: shown, digest })]];
  }
  const use = key.replace(/digest$/, 'useDigest');
  if (!digest && use !== key && valueIn(valueSets, use) === 'true')
    throw invalidTarget(
      `${use} is true, so the chart needs a digest in ${key}. Set ${annotationFor(tracked, 'pin-digest')} to "true", or ${use} to false.`,
    );
  return [
    [paths.version, formatVersion({ tag: shown, digest: isInTag ? digest : undefined })],
    [key, digestLike(example ?? '', digest ?? '')],
  ];
}
