/** Go's values: a Map is a map, any other object a struct, and undefined is "no value". */
export type Value = string | number | boolean | undefined | Value[] | Map<string, string> | Struct;

export interface Struct {
  [field: string]: Value;
}

export class TemplateError extends Error {}

/** An index that other data might satisfy. Validation goes on with `instead`. */
export class OutOfRange extends TemplateError {
  readonly instead: Value;

  constructor(index: number, instead: Value) {
    super(`index ${index} is out of range`);
    this.instead = instead;
  }
}

export const MAX_TEXT_LENGTH = 65_536;

export function bounded(text: string): string {
  if (text.length <= MAX_TEXT_LENGTH) return text;
  throw new TemplateError(`its text grows past ${MAX_TEXT_LENGTH} characters`);
}

/** Go orders strings by their bytes. */
export const compareBytes = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b));

export function sortedEntries(map: Map<string, string>): [string, string][] {
  return [...map].sort(([a], [b]) => compareBytes(a, b));
}

export function typeOf(value: Value): string {
  if (value === undefined) return 'nil';
  if (typeof value === 'number') return Number.isInteger(value) ? 'int' : 'float64';
  if (typeof value !== 'object') return typeof value === 'string' ? 'string' : 'bool';
  if (Array.isArray(value)) return 'list';
  return value instanceof Map ? 'map' : 'struct';
}

export function isTrue(value: Value): boolean {
  if (Array.isArray(value)) return value.length > 0;
  return value instanceof Map ? value.size > 0 : Boolean(value);
}

/** Go's `%v`. */
export function show(value: Value): string {
  if (value === undefined) return '<nil>';
  if (typeof value !== 'object') return String(value);
  if (Array.isArray(value)) return `[${value.map(show).join(' ')}]`;
  if (!(value instanceof Map)) return `{${Object.values(value).map(show).join(' ')}}`;
  const pairs = sortedEntries(value).map((pair) => pair.join(':'));
  return `map[${pairs.join(' ')}]`;
}

/** What Go prints for a key that a map lacks. */
export const NO_VALUE = '<no value>';
