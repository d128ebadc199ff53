import { createHash } from 'node:crypto';

export type NonEmpty<T> = [T, ...T[]];

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, NonEmpty<T>> {
  const groups = new Map<K, T[]>();
  for (const item of items) remember(groups, keyOf(item), () => []).push(item);
  return groups as Map<K, NonEmpty<T>>;
}

type Cache<K, V> = Pick<Map<K, V>, 'has' | 'get'> & { set(key: K, value: V): unknown };

/** The map's value for the key, made on first use. With promises, callers share one attempt and its failure. */
export function remember<K, V>(map: Cache<K, V>, key: K, make: () => V): V {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as V;
}

export function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => (made ??= { value: make() }).value;
}

/** Works a result out once for each object, and keeps it for as long as the object lives. */
export function oncePer<K extends object, V>(make: (key: K) => V): (key: K) => V {
  const made = new WeakMap<K, V>();
  return (key) => remember(made, key, () => make(key));
}

export const halves = <T>(items: readonly T[]): NonEmpty<T>[] => chunks(items, Math.ceil(items.length / 2));

export function chunks<T>(items: readonly T[], size: number): NonEmpty<T>[] {
  return Array.from(
    { length: Math.ceil(items.length / size) },
    (_, index) => items.slice(index * size, (index + 1) * size) as NonEmpty<T>,
  );
}

/** In order, each as full as the limits allow. An item that is larger than `maxSize` is alone. */
export function chunksBySize<T>(
  items: Iterable<T>,
  sizeOf: (item: T) => number,
  maxSize: number,
  maxLength = Infinity,
): NonEmpty<T>[] {
  const all: NonEmpty<T>[] = [];
  let room = 0;
  for (const item of items) {
    const [size, open] = [sizeOf(item), all.at(-1)];
    const fits = open && open.length < maxLength && size <= room;
    if (fits) open.push(item);
    else all.push([item]);
    room = (fits ? room : maxSize) - size;
  }
  return all;
}

export const jsonBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

/** A stable id of JSON values, 128 bits in hex. */
export function fingerprint(...values: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 32);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export const compareText = (a: string, b: string): number => (a < b ? -1 : Number(a > b));
