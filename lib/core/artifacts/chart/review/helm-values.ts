import { isForced, needsForceString } from '../../../edits/tools/helm-parameters.ts';
import { Bare, fieldOf, isMapping, listAt, readValuePath, valueAt, withChange } from '../../../edits/tree.ts';
import type { Source } from '../../../model/application.ts';
import type { Path } from '../../../model/change.ts';

/** Values as Helm has them once they are read: plain JSON, laid over each other. */

export type HelmValues = Record<string, unknown>;

function typedScalar(text: string): unknown {
  if (/^(?:y|yes|true|on)$/i.test(text)) return true;
  if (/^(?:n|no|false|off)$/i.test(text)) return false;
  const number = Number(text.replaceAll('_', ''));
  return Number.isFinite(number) ? number : text;
}

function plainTree(data: unknown): unknown {
  if (data instanceof Bare) return typedScalar(data.text);
  if (Array.isArray(data)) return data.map(plainTree);
  return isMapping(data) ? plainValues(data) : data;
}

export const plainValues = (data: unknown): HelmValues =>
  isMapping(data)
    ? Object.fromEntries(Object.entries(data).map(([key, value]) => [key, plainTree(value)]))
    : {};

/** Mappings merge, and all else is replaced. With `dropsNull`, a null takes away the default beneath it. */
export function overlay(above: HelmValues, beneath: HelmValues, dropsNull = false): HelmValues {
  const merged = new Map(Object.entries(beneath));
  for (const [key, value] of Object.entries(above)) {
    const under = merged.get(key);
    if (value === null && dropsNull && merged.has(key)) merged.delete(key);
    else merged.set(key, isMapping(value) && isMapping(under) ? overlay(value, under, dropsNull) : value);
  }
  return Object.fromEntries(merged);
}

/** From the lowest precedence up. */
export const layered = (layers: readonly HelmValues[]): HelmValues =>
  layers.reduce((beneath, above) => overlay(above, beneath), {});

export const mappingAt = (values: unknown, path: Path): HelmValues => {
  const found = valueAt(values, path);
  return isMapping(found) ? found : {};
};

/** As `--set` reads a value. */
function parameterValue(text: string, isString: boolean): unknown {
  const list = /^\{(.*)\}$/.exec(text)?.[1];
  if (list !== undefined) return list.split(',').map((item) => parameterValue(item, isString));
  return !isString && needsForceString(text) ? JSON.parse(text.toLowerCase()) : text;
}

/** The content of a file parameter is not read, and stands as its path. */
export function withParameters(values: HelmValues, { helm }: Source): HelmValues {
  const entries = [...(listAt(helm, ['parameters']) ?? []), ...(listAt(helm, ['fileParameters']) ?? [])];
  return entries.reduce((tree: HelmValues, entry) => {
    const path = readValuePath(fieldOf(entry, 'name') ?? '');
    const value = fieldOf(entry, 'path') ?? parameterValue(fieldOf(entry, 'value') ?? '', isForced(entry));
    return path ? mappingAt(withChange(tree, { path, value }), []) : tree;
  }, values);
}
