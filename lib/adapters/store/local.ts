import { unique } from '../../core/model/collections.ts';
import type { Clock } from '../../core/model/ports/platform.ts';
import type { Entries, Partition, Store, StoreEntry } from '../../core/model/ports/store.ts';
import { decodeEntries, entriesOf, lastEntries, type EncodedEntry } from './entries.ts';
import { durably } from './state-database.ts';
import type { StateFolder } from './state-folder.ts';
import { partitionIdOf, PartitionRows } from './state-rows.ts';

function encode(
  { version }: Partition<unknown>,
  { key, value, expiresAt }: StoreEntry<unknown>,
): EncodedEntry {
  return { key, version, json: JSON.stringify(value), expiresAt };
}

/** The store in a state folder. Each call that writes is one transaction. */
export function createLocalStore(folder: StateFolder, clock: Clock): Store {
  const reading = (partition: Partition<unknown>): PartitionRows =>
    new PartitionRows(folder.forReading(), partitionIdOf(partition));

  function writing<R>(partition: Partition<unknown>, action: (rows: PartitionRows) => R): R {
    const database = folder.forWriting();
    const write = (): R =>
      database.transaction(() => action(new PartitionRows(database, partitionIdOf(partition))));
    return partition.durable ? durably(database, write) : write();
  }

  function read<T>(rows: PartitionRows, keys: readonly string[]): Entries<T> {
    const entries = decodeEntries<T>(rows.withKeys(keys), clock.now());
    const missing = unique(keys).filter((key) => !entries.has(key));
    entries.damaged.push(...rows.withDamagedFile(missing));
    return entries;
  }

  return {
    get: async (partition, keys) => read(reading(partition), keys),

    list: async (partition, prefix = '') => decodeEntries(reading(partition).withPrefix(prefix), clock.now()),

    last(partition, range, limit) {
      const readPage = async (before: string): Promise<{ encoded: EncodedEntry[]; isLast: boolean }> => {
        const encoded = reading(partition).last({ ...range, before }, limit);
        return { encoded, isLast: encoded.length < limit };
      };
      return lastEntries(readPage, range, limit, clock.now());
    },

    async put(partition, entries) {
      const encoded = entries.map((entry) => encode(partition, entry));
      if (encoded.length > 0) writing(partition, (rows) => rows.put(encoded));
    },

    async delete(partition, keys) {
      if (keys.length > 0) writing(partition, (rows) => rows.delete(keys));
    },

    async update(partition, keys, change) {
      if (keys.length === 0) return entriesOf([]);
      return writing(partition, (rows) => {
        const before = read<NonNullable<typeof partition.values>>(rows, keys);
        const changes = unique(keys)
          .filter((key) => !before.damaged.includes(key))
          .map((key) => ({ key, next: change(before.get(key), key) }));
        rows.put(
          changes.flatMap(({ key, next }) =>
            typeof next === 'object' ? encode(partition, { ...next, key }) : [],
          ),
        );
        rows.delete(changes.filter(({ next }) => next === 'delete').map(({ key }) => key));
        return read(rows, keys);
      });
    },
  };
}
