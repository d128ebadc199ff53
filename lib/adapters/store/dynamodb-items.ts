import { gunzipSync, gzipSync } from 'node:zlib';
import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import { fingerprint, isRecord } from '../../core/model/collections.ts';
import { SECOND } from '../../core/model/duration.ts';
import type { Entries, Partition, StoreEntry } from '../../core/model/ports/store.ts';
import { decodeEntries, type EncodedEntry } from './entries.ts';

const CHARACTERS_IN_SORT_KEY = 240;
// One partition key takes 1,000 writes a second. The first digit of a key's fingerprint picks one of these.
const SPREAD_DIGITS = Array.from('0123456789abcdef');

export type Item = Record<string, AttributeValue>;

/** No partition's name starts with `#`, so these meet no other partition key. */
const spreadKey = (name: string, digit: string): string => `#${digit}#${name}`;

export const partitionKeysOf = ({ name, spread }: Partition<unknown>): string[] =>
  spread ? SPREAD_DIGITS.map((digit) => spreadKey(name, digit)) : [name];

/** A sort key is neither empty nor over 1,024 bytes. Ours keep enough of the key to list by prefix. */
export const sortPrefix = (key: string): string =>
  `#${Array.from(key).slice(0, CHARACTERS_IN_SORT_KEY).join('')}`;

export function primaryKey({ name, spread }: Partition<unknown>, key: string): Item {
  const prefix = sortPrefix(key);
  return {
    pk: { S: spread ? spreadKey(name, fingerprint(key).charAt(0)) : name },
    sk: { S: prefix === `#${key}` ? prefix : prefix + fingerprint(key) },
  };
}

// A write is billed by the KB, and a record or a status is a little over one. Earlier formats are read as text.
const LONGEST_TEXT = 700;
const FIRST_COMPRESSED_VERSION = 3;
// By default each call takes 16 KB for its result and 256 KB to work in, and a batch makes thousands.
const ZLIB = { chunkSize: 1024, memLevel: 4 };

function attributeOf({ version }: Partition<unknown>, value: unknown): AttributeValue {
  const json = JSON.stringify(value);
  return version >= FIRST_COMPRESSED_VERSION && json.length > LONGEST_TEXT
    ? { B: gzipSync(json, ZLIB) }
    : { S: json };
}

/** Empty if it is damaged. */
function jsonOfItem({ value }: Item): string {
  try {
    return value?.B ? gunzipSync(value.B, ZLIB).toString() : (value?.S ?? '');
  } catch {
    return '';
  }
}

export function itemOf(partition: Partition<unknown>, { key, value, expiresAt }: StoreEntry<unknown>): Item {
  return {
    ...primaryKey(partition, key),
    v: { N: String(partition.version) },
    key: { S: key },
    value: attributeOf(partition, value),
    // The table deletes by `ttl`, in seconds and up to days late, so readers go by `expiresAt`.
    ...(expiresAt !== undefined && {
      expiresAt: { N: String(expiresAt) },
      ttl: { N: String(Math.ceil(expiresAt / SECOND)) },
    }),
  };
}

export const keyOfItem = ({ key, sk }: Item): string => key?.S ?? sk?.S?.slice(1) ?? '';

export const encodedOfItem = (item: Item): EncodedEntry => ({
  key: keyOfItem(item),
  version: Number(item.v?.N),
  json: jsonOfItem(item),
  expiresAt: item.expiresAt && Number(item.expiresAt.N),
});

export const decodeItems = <T>(items: readonly Item[], now: number): Entries<T> =>
  decodeEntries(items.map(encodedOfItem), now);

const itemsByValue = new WeakMap<object, Item>();

/** Like `decodeItems`, and `itemBehind` then knows each value that is an object, for as long as somebody keeps it. */
export function decodeAndRemember<T>(items: readonly Item[], now: number): Entries<T> {
  const entries = decodeItems<T>(items, now);
  for (const item of items) {
    const value = entries.get(keyOfItem(item));
    if (isRecord(value)) itemsByValue.set(value, item);
  }
  return entries;
}

export const itemBehind = (value: unknown): Item | undefined =>
  isRecord(value) ? itemsByValue.get(value) : undefined;
