import type { Change, Path } from '../model/change.ts';
import { isRecord } from '../model/collections.ts';
import { invalidSettings } from '../model/fault.ts';
import { excerpt } from '../model/words.ts';

/** Plain data, from an Application or a file, and changes to it. */

/** An unquoted YAML scalar that is not surely a string, kept as written: `1.10` must not become 1.1. */
export class Bare {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return isRecord(value) && !(value instanceof Bare);
}

export function valueAt(data: unknown, path: Path): unknown {
  return path.reduce((parent, step) => {
    if (typeof step === 'number') return Array.isArray(parent) ? parent[step] : undefined;
    return isMapping(parent) && Object.hasOwn(parent, step) ? parent[step] : undefined;
  }, data);
}

export function textAt(data: unknown, path: Path = []): string | undefined {
  const value = valueAt(data, path);
  if (value instanceof Bare) return value.text;
  const isScalar = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
  return isScalar ? String(value) : undefined;
}

export function listAt(data: unknown, path: Path): unknown[] | undefined {
  const value = valueAt(data, path);
  return Array.isArray(value) ? value : undefined;
}

/** The path in the data's own letter case, since Argo CD and Kustomize read keys in any. */
export function spelledAs(data: unknown, [step, ...rest]: readonly string[]): string[] {
  if (step === undefined) return [];
  const keys = isMapping(data) && !Object.hasOwn(data, step) ? Object.keys(data) : [];
  const key = keys.find((written) => written.toLowerCase() === step.toLowerCase()) ?? step;
  return [key, ...spelledAs(valueAt(data, [key]), rest)];
}

export function fieldOf(entry: unknown, key: string): string | undefined {
  return textAt(entry, spelledAs(entry, [key]));
}

/** A copy with the change made, and with whatever is missing on the way to it. */
export function withChange(data: unknown, { path: [step, ...rest], value }: Change): unknown {
  if (step === undefined) return value;
  const child = withChange(valueAt(data, [step]), { path: rest, value });
  if (typeof step === 'number') {
    return (listAt(data, []) ?? []).toSpliced(step, 1, ...(child === undefined ? [] : [child]));
  }
  const mapping = { ...(isMapping(data) ? data : {}), [step]: child };
  if (child === undefined) delete mapping[step];
  return mapping;
}

/** The same changes, for data that holds theirs at `prefix`. */
export function under(prefix: Path, changes: readonly Change[]): Change[] {
  return changes.map((change) => ({ ...change, path: [...prefix, ...change.path] }));
}

export function formatPath(path: Path): string {
  return path
    .map((step, index) => (typeof step === 'number' ? `[${step}]` : `${index > 0 ? '.' : ''}${step}`))
    .join('');
}

export const startsWith = (path: Path, prefix: Path): boolean =>
  prefix.every((step, index) => step === path[index]);

/** Deep equality, with a rule of the caller's for what is neither a list nor a mapping. */
export function sameTree(a: unknown, b: unknown, sameLeaf: (a: unknown, b: unknown) => boolean): boolean {
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => sameTree(item, b[index], sameLeaf));
  }
  if (!isMapping(a) || !isMapping(b)) return sameLeaf(a, b);
  const keys = Object.keys(a);
  return (
    keys.length === Object.keys(b).length &&
    keys.every((key) => Object.hasOwn(b, key) && sameTree(a[key], b[key], sameLeaf))
  );
}

const KEY = String.raw`(?:[^.[\]\\\s]|\\.)+`;
const INDEX = String.raw`\[\d{1,5}\]`;
const WHOLE = new RegExp(String.raw`^${KEY}(?:${INDEX}|\.${KEY})*$`);
// By far the most common form, which is read for each value of each Application.
const PLAIN_KEYS = /^[\w-]+(?:\.[\w-]+)*$/;
const STEP = new RegExp(`${INDEX}|${KEY}`, 'g');

/** Reads a Helm value path as `--set` does: `pods[1].image`, `labels.example\.com`. */
export function readValuePath(text: string): Path | undefined {
  if (PLAIN_KEYS.test(text)) return text.split('.');
  if (!WHOLE.test(text)) return undefined;
  return (text.match(STEP) ?? []).map((step) =>
    step.startsWith('[') ? Number(step.slice(1, -1)) : step.replaceAll(/\\(.)/g, '$1'),
  );
}

/** Fails with `invalid-settings`. */
export function parseValuePath(text: string): Path {
  const path = readValuePath(text);
  if (path) return path;
  throw invalidSettings(
    `"${excerpt(text, 120)}" is not a value path. Write it like "image.tag" or "pods[1].image".`,
  );
}

export const formatValuePath = (path: Path): string =>
  formatPath(
    path.map((step) => (typeof step === 'number' ? step : step.replaceAll(/[.[\]\\\s,=]/g, '\\$&'))),
  );

export const jsonPointerOf = (path: Path): string =>
  path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
