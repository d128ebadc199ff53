import { remember } from '../../lib/core/model/collections.ts';

const PAGE_BYTES = 1024 * 1024;

const sizeOf = (item) =>
  Object.entries<any>(item ?? {}).reduce(
    (sum, [name, { S, N, B }]) => sum + name.length + (S ?? N ?? atob(B)).length,
    0,
  );
export const billedUnits = (bytes, unitKb) => Math.max(Math.ceil(bytes / 1024 / unitKb), 1);

/** Knows `attribute_not_exists(a)` and `a = :b`, joined by AND. */
function holds(item, { ConditionExpression, ExpressionAttributeNames, ExpressionAttributeValues }) {
  const attribute = (name) => JSON.stringify(item?.[ExpressionAttributeNames?.[name] ?? name]);
  return ConditionExpression.split(' AND ').every((clause) => {
    const [, absent, name, value] = /^(?:attribute_not_exists\((\S+)\)|(\S+) = (\S+))$/.exec(clause);
    return absent ? !attribute(absent) : attribute(name) === JSON.stringify(ExpressionAttributeValues[value]);
  });
}

/** DynamoDB's operations on a table named `store`, in memory. `billed` counts the units that AWS would charge for. */
export function tableInMemory(billed = { readUnits: 0, writeUnits: 0 }) {
  const table = new Map<string, Map<string, any>>();
  const partition = ({ S }) => remember(table, S, () => new Map<string, any>());

  function write({ Item, Key = Item, ...condition }: any) {
    const [items, key] = [partition(Key.pk), Key.sk.S];
    billed.writeUnits += billedUnits(sizeOf(Item), 1);
    if (condition.ConditionExpression && !holds(items.get(key), condition))
      return { __type: 'ConditionalCheckFailedException', message: 'The conditional request failed' };
    if (Item) items.set(key, Item);
    else items.delete(key);
    return {};
  }

  return {
    PutItem: write,
    DeleteItem: write,
    BatchGetItem({ RequestItems }) {
      const items = RequestItems.store.Keys.map(({ pk, sk }) => partition(pk).get(sk.S));
      for (const item of items) billed.readUnits += billedUnits(sizeOf(item), 4);
      return { Responses: { store: items.filter(Boolean) } };
    },
    BatchWriteItem({ RequestItems }) {
      for (const { PutRequest, DeleteRequest } of RequestItems.store) write(PutRequest ?? DeleteRequest);
      return {};
    },
    Query({ ExpressionAttributeValues: values, ExclusiveStartKey: after, Limit }) {
      const all = partition(values[':partition']);
      const isWanted = (key) =>
        Limit
          ? values[':low'].S <= key && key <= values[':high'].S
          : key.startsWith(values[':prefix'].S) && key > (after?.sk.S ?? '');
      const inOrder = [...all.keys()].filter(isWanted).sort();
      const keys = Limit ? inOrder.reverse() : inOrder;
      let bytes = 0;
      const Items = keys
        .slice(0, Limit)
        .map((key) => all.get(key))
        .filter((item) => bytes < PAGE_BYTES && (bytes += sizeOf(item)));
      billed.readUnits += billedUnits(bytes, 4);
      const { pk, sk } = Items.at(-1) ?? {};
      return { Items, LastEvaluatedKey: Items.length < keys.length ? { pk, sk } : undefined };
    },
  };
}
