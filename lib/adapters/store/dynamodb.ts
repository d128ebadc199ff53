import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { unique } from '../../core/model/collections.ts';
import type { Clock } from '../../core/model/ports/platform.ts';
import type { Store } from '../../core/model/ports/store.ts';
import { cancellableClientOptions } from '../net/aws-client.ts';
import {
  decodeAndRemember,
  decodeItems,
  encodedOfItem,
  itemOf,
  keyOfItem,
  partitionKeysOf,
  primaryKey,
  sortPrefix,
} from './dynamodb-items.ts';
import { DynamoTable } from './dynamodb-table.ts';
import { updateItems } from './dynamodb-update.ts';
import { lastEntries, type EncodedEntry } from './entries.ts';

export const createDynamoClient = (currentSignal?: () => AbortSignal | undefined): DynamoDBClient =>
  new DynamoDBClient(cancellableClientOptions(currentSignal));

export function createDynamoStore(tableName: string, clock: Clock, client = createDynamoClient()): Store {
  const table = new DynamoTable(tableName, clock, client);
  return {
    async get(partition, keys) {
      const items = await table.get(unique(keys).map((key) => primaryKey(partition, key)));
      return decodeAndRemember(items, clock.now());
    },

    async list(partition, keyPrefix = '') {
      const queries = partitionKeysOf(partition).map((pk) => table.query(pk, sortPrefix(keyPrefix)));
      const items = (await Promise.all(queries)).flat();
      const wanted = items.filter((item) => keyOfItem(item).startsWith(keyPrefix));
      return decodeItems(wanted, clock.now());
    },

    last(partition, range, limit) {
      const readPage = async (before: string): Promise<{ encoded: EncodedEntry[]; isLast: boolean }> => {
        // DynamoDB's range includes both ends.
        const { Items = [], LastEvaluatedKey } = await table.queryDown(
          partition.name,
          sortPrefix(range.after),
          sortPrefix(before),
          limit + 1,
        );
        return {
          encoded: Items.map(encodedOfItem).filter(({ key }) => key !== before && key !== range.after),
          isLast: !LastEvaluatedKey,
        };
      };
      return range.after < range.before
        ? lastEntries(readPage, range, limit, clock.now())
        : Promise.resolve([]);
    },

    put(partition, entries) {
      const last = [...new Map(entries.map((entry) => [entry.key, entry])).values()];
      return table.write(last.map((entry) => ({ PutRequest: { Item: itemOf(partition, entry) } })));
    },

    delete: (partition, keys) =>
      table.write(unique(keys).map((key) => ({ DeleteRequest: { Key: primaryKey(partition, key) } }))),

    update: (...request) => updateItems({ table, clock }, ...request),
  };
}
