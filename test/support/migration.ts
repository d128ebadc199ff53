import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { expect } from 'vitest';
import { DynamoTable } from '../../lib/adapters/store/dynamodb-table.ts';
import { createDynamoStore } from '../../lib/adapters/store/dynamodb.ts';
import { once } from '../../lib/core/model/collections.ts';
import { HOUR } from '../../lib/core/model/duration.ts';
import { continueMigration, migrate } from '../../lib/flows/migrate/migrate.ts';
import { OLD } from '../../lib/flows/migrate/old-data.ts';
import { tableInMemory } from './dynamodb-stand-in.ts';
import { killedAfter } from './kills.ts';
import { startMoto } from './moto.ts';
import { testClock } from './platform.ts';
import { startAwsStandIn } from './stack-stand-in.ts';
import { journalIn, recordsIn, resultsIn, storeContextOf } from './stored.ts';

export const sharedMoto = once(startMoto);

export async function tableInMoto() {
  const { createTable, client } = await sharedMoto();
  return { name: await createTable(), client };
}

/** For the test that needs a new table for each call that may be killed, which takes moto a minute. */
export async function tableInStandIn() {
  const table = tableInMemory();
  const { client } = await startAwsStandIn((operation, input) => table[operation](input));
  return { name: 'store', client };
}

/** A table that holds these items as DynamoDB gave them. `add` stores more. */
export async function tableWith(items, clock, createTable = tableInMoto) {
  const { name, client: options } = await createTable();
  const client = new DynamoDBClient(options);
  const add = (more) =>
    new DynamoTable(name, clock, client).write(more.map((Item) => ({ PutRequest: { Item } })));
  await add(items);
  return { store: createDynamoStore(name, clock, client), add };
}

export const oldEntriesIn = async (store) =>
  (await Promise.all(Object.values(OLD).map((partition) => store.list(partition)))).flatMap((entries) => [
    ...entries,
  ]);

/**
 * Kills the first copy, and then the deletion an hour later, after each of their calls. A new process must then find
 * all that one which was never killed finds. Gives that content.
 */
export async function contentAfterEveryKill(open: (clock) => Promise<any>, at: number) {
  const [clock, later] = [at, at + HOUR].map((now) => ({ ...testClock(), now: () => now }));
  // A new object, as a new process has.
  const steps = [
    (store) => migrate(storeContextOf({ ...store }, clock)),
    (store) => continueMigration(storeContextOf({ ...store }, later), Infinity, 'sweep'),
  ];
  const contentOf = async (store) => ({
    records: [...(await recordsIn(store))],
    results: [...(await resultsIn(store))],
    journal: await journalIn({ store, clock }),
    old: await oldEntriesIn(store),
  });
  const unharmed = await open(clock);
  for (const step of steps) await step(unharmed);
  const expected = await contentOf(unharmed);
  expect(expected.old).toEqual([]);

  for (const [index, killed] of steps.entries()) {
    for (let calls = 1, died = true; died; calls++) {
      const store = await open(clock);
      for (const step of steps.slice(0, index)) await step(store);
      died = await killedAfter(calls, (mortal) => killed(mortal(store)));
      for (const step of steps) await step(store);
      expect(await contentOf(store), `step ${index}, killed after ${calls} calls`).toEqual(expected);
    }
  }
  return expected;
}
