import { Fault } from '../../core/model/fault.ts';
import { parseJson } from '../../core/model/parsing.ts';
import { STORE_VERSION, type Entries, type KeyRange } from '../../core/model/ports/store.ts';

/** An entry as a database holds it. */
export interface EncodedEntry {
  key: string;
  version: number;
  json: string;
  expiresAt: number | undefined;
}

export function entriesOf<T>(values: Iterable<readonly [string, T]>, damaged: string[] = []): Entries<T> {
  return Object.assign(new Map(values), { damaged });
}

/** The entries that have not expired, in the order of their keys. */
export function decodeEntries<T>(encoded: readonly EncodedEntry[], now: number): Entries<T> {
  const entries = entriesOf<T>([]);
  const live = encoded.filter(({ expiresAt = Infinity }) => expiresAt > now);
  for (const { key, version, json } of live.sort((a, b) => (a.key < b.key ? -1 : 1))) {
    if (version > STORE_VERSION) {
      const message = `The store has format ${version}, from a later tagwire. Upgrade this one.`;
      throw new Fault('internal-error', message);
    }
    const value = version >= 1 ? parseJson(json) : undefined;
    if (value === undefined) entries.damaged.push(key);
    else entries.set(key, value as T);
  }
  return entries;
}

/** Reads pages from the end of a range until it has `limit` entries, since some may have expired or be damaged. */
export async function lastEntries<T>(
  readPage: (before: string) => Promise<{ encoded: EncodedEntry[]; isLast: boolean }>,
  { before }: KeyRange,
  limit: number,
  now: number,
): Promise<[string, T][]> {
  const found: [string, T][] = [];
  for (let end: string | undefined = before; end !== undefined && found.length < limit;) {
    const { encoded, isLast }: Awaited<ReturnType<typeof readPage>> = await readPage(end);
    found.push(...[...decodeEntries<T>(encoded, now)].reverse());
    end = isLast ? undefined : encoded.at(-1)?.key;
  }
  return found.slice(0, limit);
}
