import { remember, unique } from '../../core/model/collections.ts';
import type { Clock } from '../../core/model/ports/platform.ts';
import type { Entries, Partition, Store, StoreChange } from '../../core/model/ports/store.ts';
import { entriesOf } from './entries.ts';
import { inKeyOrder } from './key-order.ts';

interface Written {
  /** Undefined once deleted. */
  json: string | undefined;
  expiresAt: number;
}

/** A store that ends with the process. Over a `base`, it reads through and keeps its own writes to itself. */
export function createMemoryStore(clock: Clock, base?: Store): Store {
  const partitions = new Map<string, Map<string, Written>>();
  const writtenIn = ({ name }: Partition<unknown>): Map<string, Written> =>
    remember(partitions, name, () => new Map());

  function layOver<T>(
    found: Entries<T> | undefined,
    partition: Partition<T>,
    keys: readonly string[],
  ): Entries<T> {
    const own = writtenIn(partition);
    const values = entriesOf(
      found ?? [],
      found?.damaged.filter((key) => !own.has(key)),
    );
    for (const key of keys) {
      const written = own.get(key);
      if (written?.json !== undefined && written.expiresAt > clock.now())
        values.set(key, JSON.parse(written.json) as T);
      else if (written) values.delete(key);
    }
    return values;
  }

  function write(partition: Partition<unknown>, key: string, change: StoreChange<unknown>): void {
    if (change === undefined) return;
    const { value, expiresAt = Infinity } = change === 'delete' ? { value: undefined } : change;
    writtenIn(partition).set(key, { json: JSON.stringify(value), expiresAt });
  }

  return {
    get: async (partition, keys) => layOver(await base?.get(partition, keys), partition, keys),
    async list(partition, prefix = '') {
      const found = await base?.list(partition, prefix);
      const keys = [...writtenIn(partition).keys()].filter((key) => key.startsWith(prefix));
      const values = layOver(found, partition, keys);
      return entriesOf(inKeyOrder(values), values.damaged);
    },
    async last(partition, range, limit) {
      const keys = [...writtenIn(partition).keys()].filter((key) => range.after < key && key < range.before);
      // Those of the base that were deleted here must not make the answer short.
      const found = await base?.last(partition, range, limit + keys.length);
      return [...inKeyOrder(layOver(entriesOf(found ?? []), partition, keys))].slice(-limit).reverse();
    },
    async put(partition, entries) {
      for (const entry of entries) write(partition, entry.key, entry);
    },
    async delete(partition, keys) {
      for (const key of keys) write(partition, key, 'delete');
    },
    async update(partition, keys, change) {
      const found = await base?.get(partition, keys);
      const before = layOver(found, partition, keys);
      const whole = unique(keys).filter((key) => !before.damaged.includes(key));
      for (const key of whole) write(partition, key, change(before.get(key), key));
      return layOver(found, partition, keys);
    },
  };
}
