import {
  BatchGetItemCommand,
  BatchWriteItemCommand,
  DeleteItemCommand,
  PutItemCommand,
  QueryCommand,
  type DynamoDBClient,
  type DynamoDBServiceException,
  type PutItemInput,
  type QueryInput,
  type QueryOutput,
  type WriteRequest,
} from '@aws-sdk/client-dynamodb';
import DataLoader from 'dataloader';
import { chunks } from '../../core/model/collections.ts';
import type { Clock } from '../../core/model/ports/platform.ts';
import { awsFault } from '../net/aws.ts';
import { inBatches, retryBusy } from '../net/aws-batches.ts';
import type { Item } from './dynamodb-items.ts';

const KEYS_PER_READ = 100;
const ITEMS_PER_WRITE = 25;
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

const idOfItem = ({ pk, sk }: Item): string => JSON.stringify([pk?.S, sk?.S]);

/** The requests to one DynamoDB table, in any number and size. */
export class DynamoTable {
  readonly #name: string;
  readonly #clock: Clock;
  readonly #client: DynamoDBClient;
  readonly #reads = new DataLoader((keys: readonly Item[]) => this.#read(keys), { cache: false });

  constructor(name: string, clock: Clock, client: DynamoDBClient) {
    this.#name = name;
    this.#clock = clock;
    this.#client = client;
  }

  /** Reads that are asked for at the same moment share their requests. Nothing is kept. */
  async get(primaryKeys: Item[]): Promise<Item[]> {
    const items = await Promise.all(primaryKeys.map((key) => this.#reads.load(key)));
    return items.filter((item) => item !== undefined);
  }

  async #read(wanted: readonly Item[]): Promise<(Item | undefined)[]> {
    const primaryKeys = [...new Map(wanted.map((key) => [idOfItem(key), key])).values()];
    const table = this.#name;
    const items: Item[] = [];
    const read = async (Keys: Item[]): Promise<Item[]> => {
      const request = { RequestItems: { [table]: { Keys, ConsistentRead: true } } };
      const answer = await this.#client.send(new BatchGetItemCommand(request));
      items.push(...(answer.Responses?.[table] ?? []));
      return answer.UnprocessedKeys?.[table]?.Keys ?? [];
    };
    await inBatches(`reading the table ${table}`, chunks(primaryKeys, KEYS_PER_READ), read, this.#clock);
    const found = new Map(items.map((item) => [idOfItem(item), item]));
    return wanted.map((key) => found.get(idOfItem(key)));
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

  /** One by one: a transaction would cost double, and one lost race would fail it whole. */
  async writeIf<Write extends ConditionalWrite>(writes: Write[]): Promise<RefusedWrite<Write>[]> {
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
