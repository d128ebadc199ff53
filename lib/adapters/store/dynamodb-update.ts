import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { backoffMs } from '../../core/model/duration.ts';
import { Fault } from '../../core/model/fault.ts';
import type { Clock } from '../../core/model/ports/platform.ts';
import type { Entries, Partition, StoreChange } from '../../core/model/ports/store.ts';
import {
  decodeAndRemember,
  decodeItems,
  itemBehind,
  itemOf,
  keyOfItem,
  primaryKey,
  type Item,
} from './dynamodb-items.ts';
import type { Condition, ConditionalWrite, DynamoTable, RefusedWrite } from './dynamodb-table.ts';

const MAX_RACES = 20;
// An item's `updates` holds the ids of its last updates, newest first. A writer whose answer was lost finds its
// own among them, even if others have written since. Items of format 1 keep their shape, and so have none.
const UPDATE_IDS_KEPT = 8;

type EntryWrite = ConditionalWrite & { key: string };

const updateIdsOf = (item: Item | undefined): string[] => item?.updates?.S?.split(' ') ?? [];

function withUpdateId(item: Item, before: Item | undefined): Item {
  const ids = [randomBytes(6).toString('base64url'), ...updateIdsOf(before)];
  return { ...item, updates: { S: ids.slice(0, UPDATE_IDS_KEPT).join(' ') } };
}

const contentOf = (item: Item | undefined): unknown => item?.value?.S ?? Buffer.from(item?.value?.B ?? []);

const sameContent = (a: Item | undefined, b: Item | undefined): boolean =>
  isDeepStrictEqual(contentOf(a), contentOf(b)) && a?.expiresAt?.N === b?.expiresAt?.N;

/** A put leaves no update id, so what it wrote is told by its content. */
function unchangedSince(read: Item | undefined): Condition {
  if (!read) return { ConditionExpression: 'attribute_not_exists(pk)' };
  const names = read.updates ? ['updates'] : ['v', 'value', 'expiresAt', 'updates'];
  const clauses = names.map((name) =>
    read[name] ? `#${name} = :${name}` : `attribute_not_exists(#${name})`,
  );
  const present = Object.entries(read).filter(([name]) => names.includes(name));
  return {
    ConditionExpression: clauses.join(' AND '),
    ExpressionAttributeNames: Object.fromEntries(names.map((name) => [`#${name}`, name])),
    ExpressionAttributeValues: Object.fromEntries(present.map(([name, value]) => [`:${name}`, value])),
  };
}

function wasApplied({ item, replayed }: RefusedWrite<EntryWrite>, found: Item | undefined): boolean {
  const [id] = updateIdsOf(item);
  return id ? updateIdsOf(found).includes(id) : replayed && sameContent(item, found);
}

/** Reads the entries, writes those that change unless another writer was faster, and repeats for those. */
export async function updateItems<T>(
  { table, clock }: { table: DynamoTable; clock: Clock },
  partition: Partition<T>,
  keys: readonly string[],
  change: (value: T | undefined, key: string) => StoreChange<T>,
  seen?: ReadonlyMap<string, T | undefined>,
): Promise<Entries<T>> {
  /** By key: the item as it was last read or written. */
  const items = new Map(keys.map((key) => [key, itemBehind(seen?.get(key))]));

  async function read(wanted: string[]): Promise<void> {
    const found = await table.get(wanted.map((key) => primaryKey(partition, key)));
    for (const key of wanted) items.set(key, undefined);
    for (const item of found) items.set(keyOfItem(item), item);
  }

  function writeFor(key: string): EntryWrite | undefined {
    const before = items.get(key);
    const current = decodeItems<T>(before ? [before] : [], clock.now());
    const next = current.damaged.length > 0 ? undefined : change(current.get(key), key);
    if (next === undefined) return undefined;
    const after = next === 'delete' ? undefined : itemOf(partition, { ...next, key });
    if (sameContent(before, after)) return undefined;
    const item = after && partition.version > 1 ? withUpdateId(after, before) : after;
    return { key, item, primaryKey: primaryKey(partition, key), condition: unchangedSince(before) };
  }

  const writesFor = (some: string[]): EntryWrite[] => some.flatMap((key) => writeFor(key) ?? []);

  // A write's condition finds out whether the item that was seen is outdated. Without a write, only a read does.
  const wasAbsent = (key: string): boolean => !!seen?.has(key) && seen.get(key) === undefined;
  const unreadWrites = writesFor([...items.keys()].filter((key) => items.get(key) ?? wasAbsent(key)));
  const spared = new Set(unreadWrites.map(({ key }) => key));
  const unknown = [...items.keys()].filter((key) => !spared.has(key));
  await read(unknown);
  let writes = [...unreadWrites, ...writesFor(unknown)];
  for (let races = 0; writes.length > 0; races++) {
    if (races === MAX_RACES) {
      const message = `Other writers changed "${writes[0]?.key}" in the store first, ${races} times in a row.`;
      throw new Fault('cloud-error', message, { retryable: true });
    }
    const refused = await table.writeIf(writes);
    for (const { key, item } of writes) items.set(key, item);
    if (refused.length === 0) break;
    await clock.sleep(backoffMs(races, 10, 500));
    await read(refused.map(({ key }) => key));
    const lost = refused.filter((write) => !wasApplied(write, items.get(write.key)));
    writes = writesFor(lost.map(({ key }) => key));
  }
  const remaining = [...items.values()].filter((item) => item !== undefined);
  return decodeAndRemember(remaining, clock.now());
}
