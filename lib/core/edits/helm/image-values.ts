import type { Path, PathStep } from '../../model/change.ts';
import { groupBy, remember } from '../../model/collections.ts';
import { isImageName, parseImage, parseVersion } from '../../model/image.ts';
import { lastPartOf, namesImage, type Tracked } from '../tracked.ts';
import { isMapping, parseValuePath, textAt, valueAt } from '../tree.ts';
import { atOnce, withPauses, type Sliced } from '../yaml/slices.ts';
import { isNameKey } from './mentions.ts';
import { isDigestKey, isImagePath, isRegistryKey, isTagKey, TEMPLATED } from './spellings.ts';

/** Cuts Helm values down to what tells of images. The rest may be secret, and is never cached. */

const isSwitch = (text: string): boolean => text === 'true' || text === 'false';
const isShapedLikeName = (text: string): boolean =>
  isImageName(text.replace(/@sha256$|\/$/, '')) ||
  !!parseImage(text) ||
  /^[\w.-]+:\d+$/.test(text) ||
  (TEMPLATED.test(text) && !/\n|:\/\//.test(text));

function tellsOfImage(block: unknown, path: Path, text: string): boolean {
  const key = String(path.at(-1));
  if (isSwitch(text)) return true;
  if (isTagKey(key) || isDigestKey(key) || key === 'release')
    return text === '' || !!parseVersion(text) || text.startsWith('{{');
  const holdsName = isRegistryKey(key) || isNameKey(block, path.slice(0, -1), key) || isImagePath(path);
  return holdsName && (text === '' || isShapedLikeName(text));
}

/** The paths that the settings name. */
export function givenPaths({ watch }: Tracked): string[] {
  return Object.values(watch.placement.helm).filter((path) => path !== undefined);
}

/** What the result of `imageValues` depends on, beside the values. */
export const imageValuesKey = (tracked: Tracked): unknown => [
  tracked.watch.repository,
  tracked.naming,
  givenPaths(tracked),
];

const textOfValue = (node: unknown): string => textAt(node)?.trim() ?? '';

/** A list or a mapping of what `cut` leaves of each child. Undefined if it leaves nothing. */
function cutChildren(node: object, cut: (child: unknown, step: PathStep) => unknown): unknown {
  if (Array.isArray(node)) {
    const items = node.map((item, index) => cut(item, index) ?? null);
    return items.some((item) => item !== null) ? items : undefined;
  }
  const entries = Object.entries(node)
    .map(([key, child]) => [key, cut(child, key)])
    .filter(([, child]) => child !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

interface Survey {
  /** What tells of any image. */
  common: unknown;
  /** By the last part of their names: the other texts that may be an image's reference. */
  others: Map<string, { path: Path; name: string }[]>;
}

const VALUES_IN_A_SLICE = 4096;
/** Made once for all who read the values. */
const surveys = new WeakMap<object, Survey>();
const underWay = new WeakMap<object, Promise<Survey>>();

function* surveying(values: object): Sliced<Survey> {
  const others: Survey['others'] = new Map();
  let seen = 0;
  function leaf(node: unknown, path: Path, parent: unknown): string | undefined {
    const text = textOfValue(node);
    if (tellsOfImage(parent, path, text)) return text;
    const name = /[:@]/.test(text) ? parseImage(text)?.name : undefined;
    if (name) remember(others, lastPartOf(name), () => []).push({ path, name });
    return undefined;
  }
  function* cut(node: object, path: Path): Sliced<unknown> {
    const kept = new Map<PathStep, unknown>();
    for (const step of Array.isArray(node) ? node.keys() : Object.keys(node)) {
      const [child, own] = [Reflect.get(node, step) as unknown, [...path, step]];
      const left = Array.isArray(child) || isMapping(child) ? yield* cut(child, own) : leaf(child, own, node);
      if (left !== undefined) kept.set(step, left);
      if (++seen % VALUES_IN_A_SLICE === 0) yield;
    }
    if (kept.size === 0) return undefined;
    return Array.isArray(node) ? node.map((_, index) => kept.get(index) ?? null) : Object.fromEntries(kept);
  }
  return { common: (yield* cut(values, [])) ?? {}, others };
}

/** `kept` of the node, with the values at these paths too, and with any empty block on the way to them. */
function withPaths(node: unknown, kept: unknown, paths: readonly Path[]): unknown {
  if (!Array.isArray(node) && !isMapping(node))
    return paths.some(({ length }) => length === 0) ? textOfValue(node) : kept;
  if (kept === undefined && isMapping(node) && Object.keys(node).length === 0) return {};

  const keptAt = (step: PathStep): unknown => valueAt(kept, [step]) ?? undefined;
  const changed = new Map<PathStep, unknown>();
  for (const [step, some] of groupBy(paths, ([first]) => first)) {
    if (step === undefined || valueAt(node, [step]) === undefined) continue;
    const child = withPaths(
      valueAt(node, [step]),
      keptAt(step),
      some.map((path) => path.slice(1)),
    );
    if (child !== keptAt(step)) changed.set(step, child);
  }
  return changed.size === 0 ? kept : cutChildren(node, (_, step) => changed.get(step) ?? keptAt(step));
}

/** Plain JSON, with text for every value. */
export function imageValues(tracked: Tracked, values: unknown): unknown {
  const given = givenPaths(tracked).map(parseValuePath);
  if (!isMapping(values)) return {};
  const { common, others } = remember(surveys, values, () => atOnce(surveying(values)));
  const naming = others
    .get(lastPartOf(tracked.watch.repository))
    ?.filter(({ name }) => namesImage(tracked, name));
  return withPaths(values, common, [...given, ...(naming ?? []).map(({ path }) => path)]);
}

/** Like `imageValues`, with pauses for the rest of the process. */
export async function imageValuesInTurn(tracked: Tracked, values: unknown): Promise<unknown> {
  if (isMapping(values))
    surveys.set(values, await remember(underWay, values, () => withPauses(surveying(values))));
  return imageValues(tracked, values);
}
