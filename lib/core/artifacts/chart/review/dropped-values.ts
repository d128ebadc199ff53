import { formatValuePath, isMapping, startsWith, valueAt } from '../../../edits/tree.ts';
import { oncePer } from '../../../model/collections.ts';
import { excerpt } from '../../../model/words.ts';
import { mappingAt, type HelmValues } from './helm-values.ts';
import { enabledParts, type ChartPart } from './parts.ts';
import { readsValue, templateReads } from './template-reads.ts';

/** Finds the values that an Application sets, that the old chart had, and that the new one neither has nor reads. */

/** A list counts as one value. A null sets nothing. */
export function leafPaths(values: HelmValues, at: string[] = []): string[][] {
  return Object.entries(values).flatMap(([key, value]) => {
    if (isMapping(value)) return leafPaths(value, [...at, key]);
    return value === null ? [] : [[...at, key]];
  });
}

/** A global value may be declared or read by any subchart, under its own `global`. */
function placesOf(
  parts: readonly ChartPart[],
  path: readonly string[],
): { part: ChartPart; inner: string[] }[] {
  return parts.flatMap((part) => {
    if (startsWith(path, part.at)) return { part, inner: path.slice(part.at.length) };
    return path[0] === 'global' ? { part, inner: [...path] } : [];
  });
}

/** As far as the chart's own values go along each path. Beneath that, a map is free-form or only templates know the key. */
export function declaredAmong(parts: readonly ChartPart[], set: HelmValues): string[][] {
  const declared = leafPaths(set).map((path) => {
    const depths = placesOf(parts, path).map(({ part, inner }) => {
      const missing = inner.findIndex(
        (_, index) => valueAt(part.defaults, inner.slice(0, index + 1)) === undefined,
      );
      return missing === 0 ? 0 : path.length - (missing < 0 ? 0 : inner.length - missing);
    });
    return path.slice(0, Math.max(...depths, 0));
  });
  const meaningful = declared.filter((path) => path.length > 0 && path.join() !== 'global');
  return [...new Map(meaningful.map((path) => [JSON.stringify(path), path])).values()];
}

/** Values may hold templates, which the chart passes through `tpl`. */
const templatesAmong = (values: HelmValues): string => JSON.stringify(values).replaceAll('\\"', '"');

export function droppedAmong(
  parts: readonly ChartPart[],
  declared: readonly string[][],
  set: HelmValues,
): string[][] {
  const readsOf = oncePer((part: ChartPart) =>
    templateReads(
      [part.templates, templatesAmong(part.defaults), templatesAmong(mappingAt(set, part.at))].join('\n'),
    ),
  );
  const switches = parts.flatMap(({ conditions, tags }) => [
    ...conditions,
    ...tags.map((tag) => ['tags', tag]),
  ]);
  const isKept = (path: string[]): boolean =>
    switches.some((one) => startsWith(one, path)) ||
    placesOf(parts, path).some(
      ({ part, inner }) =>
        valueAt(part.defaults, inner) !== undefined || readsValue(readsOf(part), part.defaults, inner),
    );
  return declared.filter((path) => !isKept(path));
}

/** Single values where the chart has a map, and takes fields from it without asking what it is. Helm fails on those. */
export function misshapenAmong(parts: readonly ChartPart[], set: HelmValues): string[] {
  const readsOf = oncePer((part: ChartPart) => templateReads(part.templates));
  const enabled = enabledParts(parts, set);
  const isMisshapen = (path: string[]): boolean =>
    placesOf(enabled, path).some(({ part, inner }) => {
      if (!isMapping(valueAt(part.defaults, inner))) return false;
      const { references } = readsOf(part);
      const own = references.filter((one) => startsWith(one.path, inner));
      return (
        own.some((one) => one.path.length > inner.length) &&
        own.every((one) => one.path.length > inner.length)
      );
    });
  return leafPaths(set)
    .filter(isMisshapen)
    .map(
      (path) =>
        `it takes ${excerpt(formatValuePath(path), 120)} as a map, and the Application sets something else`,
    );
}
