import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { describe, expect, it } from 'vitest';
import { createDynamoStore } from '../../../../lib/adapters/store/dynamodb.ts';
import { groupBy } from '../../../../lib/core/model/collections.ts';
import { tableInMemory } from '../../../support/dynamodb-stand-in.ts';
import { testClock } from '../../../support/platform.ts';
import { startAwsStandIn } from '../../../support/stack-stand-in.ts';
import { startStandIn } from '../../../support/stand-in.ts';
import { storeContract } from '../../../support/store-contract.ts';

const item = (key, v = 1) => ({ key: { S: key }, v: { N: String(v) }, value: { S: '"value"' } });
const P = { name: 'p', version: 1 } as const;
const SPREAD = { name: 'fleet', version: 2, spread: true } as const;
const KEYS = Array.from({ length: 20 }, (_, index) => `key-${index}`);

async function open(answer) {
  const dynamo = await startAwsStandIn((_, input) => answer(input));
  return {
    calls: dynamo.calls,
    store: createDynamoStore('t', testClock(), new DynamoDBClient(dynamo.client)),
  };
}

describe('the DynamoDB store', () => {
  it('writes again what a throttled table left unprocessed', async () => {
    const { store, calls } = await open(({ RequestItems }) => ({
      UnprocessedItems: { t: RequestItems.t.slice(1) },
    }));
    await store.put(
      P,
      KEYS.map((key) => ({ key, value: 1 })),
    );
    expect(calls.map(({ input }) => input.RequestItems.t[0].PutRequest.Item.key.S)).toEqual(KEYS);
  });

  it('reads again what was left unprocessed, consistently', async () => {
    const { store, calls } = await open(({ RequestItems: { t } }) => ({
      Responses: { t: [{ ...item(t.Keys[0].sk.S.slice(1)), ...t.Keys[0] }] },
      UnprocessedKeys: { t: { Keys: t.Keys.slice(1) } },
    }));
    expect([...(await store.get(P, KEYS)).keys()]).toEqual(KEYS.toSorted());
    expect(calls.map(({ input }) => input.RequestItems.t.ConsistentRead)).toEqual(KEYS.map(() => true));
  });

  it('fails for now when the table takes nothing', async () => {
    const { store } = await open(({ RequestItems }) => ({ UnprocessedItems: RequestItems }));
    await expect(store.delete(P, KEYS)).rejects.toMatchObject({ reason: 'cloud-error', retryable: true });
  });

  it("gives only entries that expire a time to live, in the table's seconds", async () => {
    const { store, calls } = await open(() => ({}));
    await store.put(P, [
      { key: 'cache', value: 1, expiresAt: 1_800_000_000_001 },
      { key: 'hold', value: 1 },
    ]);
    expect(calls[0].input.RequestItems.t.map(({ PutRequest }) => PutRequest.Item.ttl)).toEqual([
      { N: '1800000001' },
      undefined,
    ]);
  });

  it('refuses an entry of a later format', async () => {
    const { store } = await open(() => ({ Items: [item('k', 4)] }));
    await expect(store.list(P)).rejects.toThrow('from a later tagwire');
  });

  it('names the table that it cannot read', async () => {
    const { store } = await open(() => ({ __type: 'ResourceNotFoundException', message: 'Not found' }));
    await expect(store.list(P)).rejects.toThrow('reading the table t: Not found');
  });
});

/**
 * Two stores on one table. `around` stands between the first store and the table: it gets each operation,
 * and a function that performs it and gives the answer.
 */
async function sharedTable(clock = testClock(), maxAttempts = 3) {
  const table = tableInMemory();
  const scene = { calls: [], around: (_operation, perform): any => perform() };
  const server = await startStandIn(async ({ headers, body }) => {
    const [operation, input] = [String(headers['x-amz-target']).split('.')[1], JSON.parse(body.toString())];
    scene.calls.push({ operation, input });
    const json = await scene.around(operation, () => table[operation](input));
    return json === 'lost' ? { status: 500, json: {} } : { status: json.__type ? 400 : 200, json };
  });
  const direct = await startAwsStandIn((operation, input) => table[operation](input));
  const client = new DynamoDBClient({ ...direct.client, endpoint: server.url, maxAttempts });
  return Object.assign(scene, {
    table,
    store: createDynamoStore('store', clock, client),
    other: createDynamoStore('store', clock, new DynamoDBClient(direct.client)),
    /** Stands around the next conditional write alone. */
    aroundNextWrite: (around) => {
      scene.around = (operation, perform) => {
        if (!/^(PutItem|DeleteItem)$/.test(operation)) return perform();
        scene.around = (_, later) => later();
        return around(perform);
      };
    },
  });
}
const append =
  (word) =>
  (words = []) => ({ value: [...words, word] });

describe('the DynamoDB store, on the table that the benchmark uses', () => {
  storeContract(async (clock) => (await sharedTable(clock as any)).store, SPREAD);
});

describe('the items in the table', () => {
  it('keep the keys and shape that the first release reads, in format 1', async () => {
    const { store, calls } = await sharedTable();
    const expiresAt = 4_000_000_000_001;
    await store.put(P, [{ key: 'k', value: [], expiresAt }]);
    await store.update(P, ['k'], () => ({ value: ['a'], expiresAt }));
    const released = {
      pk: { S: 'p' },
      sk: { S: '#k' },
      v: { N: '1' },
      key: { S: 'k' },
      expiresAt: { N: '4000000000001' },
      ttl: { N: '4000000001' },
    };
    expect(calls[0].input.RequestItems.store[0].PutRequest.Item).toEqual({ ...released, value: { S: '[]' } });
    expect(calls.at(-1).input.Item).toEqual({ ...released, value: { S: '["a"]' } });
  });

  it('are spread evenly over 16 partition keys, and each stays under its own', async () => {
    const { store, calls } = await sharedTable();
    await store.put(
      SPREAD,
      Array.from({ length: 800 }, (_, index) => ({ key: `main/argocd/app-${index}/app`, value: 1 })),
    );
    const items = calls.flatMap(({ input }) =>
      input.RequestItems.store.map(({ PutRequest }) => PutRequest.Item),
    );
    const sizes = [...groupBy(items, ({ pk }) => pk.S).values()].map(({ length }) => length);
    expect(sizes).toHaveLength(16);
    expect(Math.max(...sizes)).toBeLessThan(75);
    expect(items.find(({ key }) => key.S === 'main/argocd/app-0/app').pk).toEqual({ S: '#a#fleet' });
  });

  it.each([
    [2, 'S'],
    [3, 'B'],
  ] as const)('have a long value of format %i as %s, and give it back whole', async (version, type) => {
    const { store, calls } = await sharedTable();
    const [partition, long] = [{ name: 'p', version }, ['ü'.repeat(2000)]];
    await store.put(partition, [{ key: 'k', value: long }]);
    await store.update(partition, ['k'], (value) => ({ value }));
    expect(calls.map(({ operation }) => operation)).toEqual(['BatchWriteItem', 'BatchGetItem']);
    await store.update(partition, ['k'], append('a'));
    expect(Object.keys(calls.at(-1).input.Item.value)).toEqual([type]);
    expect([...(await store.list(partition))]).toEqual([['k', [...long, 'a']]]);
  });

  it('are written without a read where none is expected, and lose nothing if there is one', async () => {
    const { store, other, calls } = await sharedTable();
    const expectingNone = (key) => store.update(SPREAD, [key], append('a'), new Map([[key, undefined]]));
    expect((await expectingNone('new')).get('new')).toEqual(['a']);
    expect(calls.map(({ operation }) => operation)).toEqual(['PutItem']);
    await other.put(SPREAD, [{ key: 'taken', value: ['b'] }]);
    expect((await expectingNone('taken')).get('taken')).toEqual(['b', 'a']);
  });

  it('are named and left alone when they are damaged', async () => {
    const { store, table } = await sharedTable();
    table.PutItem({ Item: { ...item('zip'), pk: { S: 'p' }, sk: { S: '#zip' }, value: { B: 'H4sI' } } });
    table.PutItem({ Item: { ...item('cut'), pk: { S: 'p' }, sk: { S: '#cut' }, value: { S: '["a' } } });
    table.PutItem({ Item: { pk: { S: 'p' }, sk: { S: '#bare' } } });
    const keys = ['cut', 'bare', 'zip', 'whole'];
    const updated = await store.update(P, keys, append('a'));
    for (const entries of [updated, await store.list(P), await store.get(P, keys)])
      expect([[...entries], entries.damaged]).toEqual([[['whole', ['a']]], ['bare', 'cut', 'zip']]);
  });
});

describe.each([P, SPREAD])('an update in format $version', (partition) => {
  it('takes one read, and one write for each entry that changes', async () => {
    const { store, other, calls } = await sharedTable();
    await other.put(
      partition,
      KEYS.map((key) => ({ key, value: 1 })),
    );
    const changes = { 'key-0': { value: 2 }, 'key-1': { value: 1 }, 'key-2': 'delete', absent: 'delete' };
    await store.update(partition, [...KEYS, 'absent'], (_, key) => changes[key]);
    expect(calls.map(({ operation }) => String(operation)).sort()).toEqual([
      'BatchGetItem',
      'DeleteItem',
      'PutItem',
    ]);
  });

  describe('of entries that the caller has seen', () => {
    const count = ({ n } = { n: 0 }) => ({ value: { n: n + 1 } });

    it('takes no read, after a get or an update', async () => {
      const { store, other, calls } = await sharedTable();
      await other.update(partition, ['k'], count);
      const once = await store.update(partition, ['k'], count, await store.get(partition, ['k']));
      expect((await store.update(partition, ['k'], count, once)).get('k')).toEqual({ n: 3 });
      expect(calls.map(({ operation }) => operation)).toEqual(['BatchGetItem', 'PutItem', 'PutItem']);
    });

    it('changes each once, when one is outdated and another was absent', async () => {
      const { store, other } = await sharedTable();
      await other.update(partition, KEYS, count);
      const seen = await store.get(partition, [...KEYS, 'new']);
      await other.update(partition, ['key-0', 'new'], count);
      await store.update(partition, [...KEYS, 'new'], count, seen);
      const counts = [...(await other.list<any>(partition)).values()].map(({ n }) => n);
      expect(counts).toEqual([3, ...Array(20).fill(2)]);
    });
  });

  describe.each([
    ['is absent', async () => {}, []],
    ['was put', (other) => other.put(partition, [{ key: 'k', value: ['old'] }]), ['old']],
    ['was updated', (other) => other.update(partition, ['k'], append('old')), ['old']],
  ])('of an entry that %s', (_, prepare, old) => {
    it.each([
      ['an update', (other) => other.update(partition, ['k'], append('theirs')), [...old, 'theirs', 'ours']],
      ['a put', (other) => other.put(partition, [{ key: 'k', value: ['theirs'] }]), ['theirs', 'ours']],
      ['a delete', (other) => other.delete(partition, ['k']), ['ours']],
      [
        'the same update',
        (other) => other.update(partition, ['k'], append('ours')),
        [...old, 'ours', 'ours'],
      ],
    ])('starts again after %s that was faster', async (__, race, expected) => {
      const { store, other, aroundNextWrite } = await sharedTable();
      await prepare(other);
      aroundNextWrite((perform) => race(other).then(perform));
      expect((await store.update(partition, ['k'], append('ours'))).get('k')).toEqual(expected);
      expect((await other.get(partition, ['k'])).get('k')).toEqual(expected);
    });

    it('is applied once when its answer is lost and the SDK sends it again', async () => {
      const { store, other, calls, aroundNextWrite } = await sharedTable();
      await prepare(other);
      aroundNextWrite((perform) => perform() && 'lost');
      expect((await store.update(partition, ['k'], append('ours'))).get('k')).toEqual([...old, 'ours']);
      expect(calls.filter(({ operation }) => operation === 'PutItem')).toHaveLength(2);
    });
  });

  describe('of many entries', () => {
    const operations = (calls) => calls.map(({ operation }) => operation);

    it('applies each write once when an answer is lost', async () => {
      const { store, other, calls, aroundNextWrite } = await sharedTable();
      aroundNextWrite((perform) => perform() && 'lost');
      await store.update(partition, KEYS, append('ours'));
      expect(operations(calls).filter((one) => one === 'PutItem')).toHaveLength(KEYS.length + 1);
      expect([...(await other.list(partition)).values()]).toEqual(KEYS.map(() => ['ours']));
    });

    it("keeps another writer's change of one of them, and still changes them all", async () => {
      const { store, other, aroundNextWrite } = await sharedTable();
      aroundNextWrite((perform) => other.update(partition, ['key-0'], append('theirs')).then(perform));
      await store.update(partition, KEYS, append('ours'));
      expect([...(await other.list(partition)).values()]).toEqual(
        KEYS.map((key) => (key === 'key-0' ? ['theirs', 'ours'] : ['ours'])),
      );
    });

    it('shares one request among reads that are asked for together', async () => {
      const { store, other, calls } = await sharedTable();
      await other.put(
        partition,
        KEYS.map((key) => ({ key, value: key })),
      );
      const found = await Promise.all([...KEYS, 'key-0', 'absent'].map((key) => store.get(partition, [key])));
      expect(found.map((entries) => [...entries.values()])).toEqual([
        ...KEYS.map((key) => [key]),
        ['key-0'],
        [],
      ]);
      expect(operations(calls)).toEqual(['BatchGetItem']);
    });
  });

  it('deletes once when the answer is lost', async () => {
    const { store, other, aroundNextWrite } = await sharedTable();
    await other.put(partition, [{ key: 'k', value: 1 }]);
    aroundNextWrite((perform) => perform() && 'lost');
    expect((await store.update(partition, ['k'], (value) => (value ? 'delete' : { value: 2 }))).size).toBe(0);
  });

  it('fails for now when it loses every race', async () => {
    const scene = await sharedTable();
    scene.around = (operation, perform) =>
      operation === 'PutItem'
        ? scene.other.update(partition, ['k'], append('theirs')).then(perform)
        : perform();
    await expect(scene.store.update(partition, ['k'], append('ours'))).rejects.toMatchObject({
      retryable: true,
      message: expect.stringContaining('20 times in a row'),
    });
  });
});

it('applies an update of format 2 once, when another follows it before it is sent again', async () => {
  const { store, other, aroundNextWrite } = await sharedTable();
  aroundNextWrite(async (perform) => {
    perform();
    await other.update(SPREAD, ['k'], append('theirs'));
    return 'lost';
  });
  expect((await store.update(SPREAD, ['k'], append('ours'))).get('k')).toEqual(['ours', 'theirs']);
});

describe('a table that throttles whole requests', () => {
  const THROTTLED = { __type: 'ProvisionedThroughputExceededException', message: 'Rate exceeded' };

  it('gets each again, after growing pauses', async () => {
    const clock = testClock();
    const scene = await sharedTable(clock, 1);
    scene.around = (_, perform) => (scene.calls.length % 5 === 0 ? perform() : THROTTLED);
    await scene.store.put(P, [{ key: 'k', value: ['a'] }]);
    expect(clock.slept).toHaveLength(4);
    expect(clock.slept[3]).toBeGreaterThan(clock.slept[0] * 2);
    await scene.store.update(P, ['k'], append('b'));
    expect([...(await scene.store.list(P))]).toEqual([['k', ['a', 'b']]]);
  });

  it('fails the call for now if it never lets up', async () => {
    const scene = await sharedTable(testClock(), 1);
    scene.around = () => THROTTLED;
    await expect(scene.store.delete(P, ['k'])).rejects.toMatchObject({
      reason: 'cloud-error',
      retryable: true,
    });
  });
});
