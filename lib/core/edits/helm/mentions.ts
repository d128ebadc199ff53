import type { Path } from '../../model/change.ts';
import { groupBy, oncePer, remember } from '../../model/collections.ts';
import { parseImage } from '../../model/image.ts';
import { lastPartOf } from '../tracked.ts';
import { isMapping, textAt, valueAt } from '../tree.ts';
import { isBareNameKey, isImagePath, isRepositoryKey, keyOfPart, stemOf } from './spellings.ts';
import type { ValuesInForce } from './values-in-force.ts';

/** One place at which values speak of an image: a block of name and tag, or one string. */
export interface Mention {
  /** The block, or the string. */
  at: Path;
  /** As it is written, without registry or version. Empty in a block that inherits it. */
  name: string;
  /** A second name beside a `repository`, which may be the rest of it. */
  rest?: string;
  /** The registry beside it. */
  registry?: string;
  isWhole: boolean;
  /** The value with the version. Absent if the block has no key for it. */
  version?: Path;
  /** It stands beneath `enabled: false`, or a switch like it. */
  isDisabled: boolean;
}

type Found = Omit<Mention, 'isDisabled'>;

/** `name` alone is too common a key to count wherever it stands. */
export function isNameKey(block: unknown, at: Path, key: string): boolean {
  if (!isBareNameKey(key)) return stemOf(key) !== undefined;
  return isImagePath(at) || !!keyOfPart(block, '', 'tag')?.match(/tag$/i) || hasSlash(block, key);
}

const hasSlash = (block: unknown, key: string): boolean => !!textAt(block, [key])?.includes('/');

function wholeAt(at: Path, text: string): Found | undefined {
  if (!/[:@]/.test(text)) return undefined;
  const { name, tag, digest } = parseImage(text) ?? {};
  // Elsewhere `redis:6379` is an address.
  const isImage = name?.includes('/') || isImagePath(at);
  return name && (tag ?? digest) && isImage ? { at, name, isWhole: true, version: at } : undefined;
}

/** `keys` are the block's keys for a name that share the stem. */
function blockAt(at: Path, block: unknown, stem: string, keys: string[]): Found | undefined {
  const text = (key: string | undefined): string => (key && textAt(block, [key])?.trim()) || '';
  const repository = text(keys.find((key) => isRepositoryKey(key) && text(key))).replace(/@sha256$/, '');
  const others = keys.filter((key) => !isRepositoryKey(key) && text(key));
  const rest = text(others.find((key) => !isBareNameKey(key)) ?? others[0]);
  const tag = keyOfPart(block, stem, 'tag');
  if (!tag && !(isImagePath(at) || keys.some((key) => isImagePath([key])))) return undefined;
  return {
    at,
    name: repository || rest,
    rest: repository && rest ? rest : undefined,
    registry: text(keyOfPart(block, stem, 'registry')) || undefined,
    isWhole: false,
    version: tag ? [...at, tag] : undefined,
  };
}

function blocksAt(at: Path, node: Record<string, unknown>): Found[] {
  const keys = Object.keys(node).filter((key) => {
    const text = node[key] === null ? '' : textAt(node[key]);
    return text !== undefined && isNameKey(node, at, key) && !wholeAt([...at, key], text);
  });
  return [...groupBy(keys, (key) => stemOf(key) ?? '')].flatMap(
    ([stem, alike]) => blockAt(at, node, stem, alike) ?? [],
  );
}

const SWITCHES = [
  ['enabled', 'false'],
  ['enable', 'false'],
  ['disabled', 'true'],
] as const;

const isSwitchedOff = (node: unknown, at: Path): boolean =>
  at.length > 0 && SWITCHES.some(([key, off]) => textAt(node, [key]) === off);

/** Every mention of any image, at any depth. */
export function mentionsIn(node: unknown, at: Path = [], isOff = false): Mention[] {
  if (Array.isArray(node)) return node.flatMap((item, index) => mentionsIn(item, [...at, index], isOff));
  if (!isMapping(node)) {
    const whole = wholeAt(at, textAt(node)?.trim() ?? '');
    return whole ? [{ ...whole, isDisabled: isOff }] : [];
  }
  const isDisabled = isOff || isSwitchedOff(node, at);
  return [
    ...blocksAt(at, node).map((block) => ({ ...block, isDisabled })),
    ...Object.entries(node).flatMap(([key, child]) =>
      key ? mentionsIn(child, [...at, key], isDisabled) : [],
    ),
  ];
}

/** By the last part of a name: the strings and the blocks of one tree that may hold it. */
const placesOfNames = oncePer((tree: object) => {
  const places = new Map<string, Path[]>();
  const note = (name: string, at: Path): unknown => remember(places, lastPartOf(name), () => []).push(at);
  function visit(node: unknown, at: Path): void {
    if (Array.isArray(node)) return node.forEach((item, index) => visit(item, [...at, index]));
    if (isMapping(node)) return Object.keys(node).forEach((key) => key && visit(node[key], [...at, key]));
    const text = textAt(node)?.trim() ?? '';
    const whole = wholeAt(at, text);
    if (whole) note(whole.name, at);
    else if (typeof at.at(-1) === 'string' && stemOf(String(at.at(-1))) !== undefined)
      note(text.replace(/@sha256$/, ''), at.slice(0, -1));
  }
  visit(tree, []);
  return places;
});

/** The mentions that stand right at a path. */
function mentionsAt(values: unknown, at: Path): Mention[] {
  const node = valueAt(values, at);
  const found = isMapping(node) ? blocksAt(at, node) : [wholeAt(at, textAt(node)?.trim() ?? '') ?? []].flat();
  const way = at.map((_, index) => at.slice(0, index + 1));
  const isDisabled = way.some((path) => isSwitchedOff(valueAt(values, path), path));
  return found.map((mention) => ({ ...mention, isDisabled }));
}

/**
 * The mentions whose name ends in a part; `''` gives those without a name. A tree is searched once for all who share
 * it, so this takes no longer in a file of a thousand Applications.
 */
export function mentionsEndingIn(
  { trees, merged }: Pick<ValuesInForce, 'trees' | 'merged'>,
  lastPart: string,
): Mention[] {
  const places = trees.filter(isMapping).flatMap((tree) => placesOfNames(tree).get(lastPart) ?? []);
  return [...groupBy(places, (at) => JSON.stringify(at)).values()]
    .flatMap(([at]) => mentionsAt(merged, at))
    .filter(({ name, rest = name }) => [name, rest].map(lastPartOf).includes(lastPart));
}
