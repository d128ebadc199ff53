import { randomUUID } from 'node:crypto';
import {
  BatchGetItemCommand,
  BatchWriteItemCommand,
  DeleteItemCommand,
  PutItemCommand,
  QueryCommand,
  TransactWriteItemsCommand,
  type DynamoDBClient,
  type DynamoDBServiceException,
  type PutItemInput,
  type QueryInput,
  type QueryOutput,
  type WriteRequest,
} from '@aws-sdk/client-dynamodb';
import { chunks } from '../../core/model/collections.ts';
import type { Clock } from '../../core/model/ports/platform.ts';
import { awsFault } from '../net/aws.ts';
import { inBatches, retryBusy } from '../net/aws-batches.ts';
import type { Item } from './dynamodb-items.ts';

const KEYS_PER_READ = 100;
const ITEMS_PER_WRITE = 25;
const ITEMS_PER_TRANSACTION = 100;
// A transaction costs double, and one lost race fails it whole. From this size on, the requests that it saves weigh more.
const SMALLEST_TRANSACTION = 10;
const TRANSACTIONS_AT_ONCE = 4;
const CONDITIONAL_WRITES_AT_ONCE = 40;

export type Condition = Pick<
  PutItemInput,
  'ConditionExpression' | 'ExpressionAttributeNames' | 'ExpressionAttributeValues'
>;

export interface ConditionalWrite {
  primaryKey: Item;
  /** Undefined deletes the item. */
  item: Item | undefined;
  condition: Condition;
}

/** A write whose condition did not hold. If the SDK `replayed` it, its own first sending may be the cause. */
export type RefusedWrite<Write> = Write & { replayed: boolean };

/** The requests to one DynamoDB table, in any number and size. */
export class DynamoTable {
  readonly #name: string;
  readonly #clock: Clock;
  readonly #client: DynamoDBClient;

  constructor(name: string, clock: Clock, client: DynamoDBClient) {
    this.#name = name;
    this.#clock = clock;
    this.#client = client;
  }

  async get(primaryKeys: Item[]): Promise<Item[]> {
    const table = this.#name;
    const items: Item[] = [];
    const read = async (Keys: Item[]): Promise<Item[]> => {
      const request = { RequestItems: { [table]: { Keys, ConsistentRead: true } } };
      const answer = await this.#client.send(new BatchGetItemCommand(request));
      items.push(...(answer.Responses?.[table] ?? []));
      return answer.UnprocessedKeys?.[table]?.Keys ?? [];
    };
    await inBatches(`reading the table ${table}`, chunks(primaryKeys, KEYS_PER_READ), read, this.#clock);
    return items;
  }

  async query(partitionKey: string, sortPrefix: string, after?: Item): Promise<Item[]> {
    const { Items = [], LastEvaluatedKey } = await this.#query({
      KeyConditionExpression: 'pk = :partition AND begins_with(sk, :prefix)',
      ExpressionAttributeValues: { ':partition': { S: partitionKey }, ':prefix': { S: sortPrefix } },
      ExclusiveStartKey: after,
    });
    if (!LastEvaluatedKey) return Items;
    return [...Items, ...(await this.query(partitionKey, sortPrefix, LastEvaluatedKey))];
  }

  /** One page of the items between two sort keys, both included, from the highest down. */
  queryDown(partitionKey: string, low: string, high: string, Limit: number): Promise<QueryOutput> {
    return this.#query({
      KeyConditionExpression: 'pk = :partition AND sk BETWEEN :low AND :high',
      ExpressionAttributeValues: {
        ':partition': { S: partitionKey },
        ':low': { S: low },
        ':high': { S: high },
      },
      ScanIndexForward: false,
      Limit,
    });
  }

  #query(query: Omit<QueryInput, 'TableName'>): Promise<QueryOutput> {
    const request = { ...query, TableName: this.#name, ConsistentRead: true };
    return retryBusy(() => this.#client.send(new QueryCommand(request)), this.#clock).catch(
      (error: unknown) => {
        throw awsFault(`reading the table ${this.#name}`, error);
      },
    );
  }

  write(requests: WriteRequest[]): Promise<void> {
    const table = this.#name;
    const send = async (batch: WriteRequest[]): Promise<WriteRequest[]> => {
      const answer = await this.#client.send(new BatchWriteItemCommand({ RequestItems: { [table]: batch } }));
      return answer.UnprocessedItems?.[table] ?? [];
    };
    return inBatches(`writing to the table ${table}`, chunks(requests, ITEMS_PER_WRITE), send, this.#clock);
  }

  async writeIf<Write extends ConditionalWrite>(writes: Write[]): Promise<RefusedWrite<Write>[]> {
    const left: Write[] = [];
    for (const some of chunks(chunks(writes, ITEMS_PER_TRANSACTION), TRANSACTIONS_AT_ONCE)) {
      const tried = await Promise.allSettled(some.map((part) => this.#writeTogether(part)));
      for (const outcome of tried) {
        if (outcome.status === 'rejected')
          throw awsFault(`writing to the table ${this.#name}`, outcome.reason);
        left.push(...outcome.value);
      }
    }
    return this.#writeEach(left);
  }

  /** Writes all in one transaction, or else gives them back. */
  async #writeTogether<Write extends ConditionalWrite>(writes: Write[]): Promise<Write[]> {
    if (writes.length < SMALLEST_TRANSACTION) return writes;
    const TransactItems = writes.map(({ primaryKey, item, condition }) => {
      const request = { TableName: this.#name, ...condition };
      return item ? { Put: { ...request, Item: item } } : { Delete: { ...request, Key: primaryKey } };
    });
    // With one token, a transaction whose answer was lost succeeds again without being applied again.
    const request = { TransactItems, ClientRequestToken: randomUUID() };
    try {
      await retryBusy(() => this.#client.send(new TransactWriteItemsCommand(request)), this.#clock);
      return [];
    } catch (error) {
      // A condition failed, or together they pass 4 MB.
      if (['TransactionCanceledException', 'ValidationException'].includes((error as Error).name))
        return writes;
      throw error;
    }
  }

  async #writeEach<Write extends ConditionalWrite>(writes: Write[]): Promise<RefusedWrite<Write>[]> {
    const refused: RefusedWrite<Write>[] = [];
    const send = (write: Write): Promise<unknown> =>
      retryBusy(() => this.#sendConditional(write), this.#clock).catch((error: unknown) => {
        const { name, $metadata } = error as DynamoDBServiceException;
        if (name !== 'ConditionalCheckFailedException') throw error;
        refused.push({ ...write, replayed: Number($metadata.attempts) > 1 });
      });
    for (const some of chunks(writes, CONDITIONAL_WRITES_AT_ONCE)) {
      const failure = (await Promise.allSettled(some.map(send))).find((sent) => sent.status === 'rejected');
      if (failure) throw awsFault(`writing to the table ${this.#name}`, failure.reason);
    }
    return refused;
  }

  #sendConditional({ primaryKey, item, condition }: ConditionalWrite): Promise<unknown> {
    const request = { TableName: this.#name, ...condition };
    return item
      ? this.#client.send(new PutItemCommand({ ...request, Item: item }))
      : this.#client.send(new DeleteItemCommand({ ...request, Key: primaryKey }));
  }
}
