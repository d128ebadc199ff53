import { beforeEach, expect, it } from 'vitest';
import type { Clock } from '../../lib/core/model/ports/platform.ts';
import type { Partition, Store } from '../../lib/core/model/ports/store.ts';
import { testClock } from './platform.ts';

const numbered = (count, value = (index): unknown => index) =>
  Array.from({ length: count }, (_, index) => ({
    key: `key-${String(index).padStart(5, '0')}`,
    value: value(index),
  }));

/** What every store must do. Call it inside a `describe`; `open` gives an empty store on that clock. */
export function storeContract(
  open: (clock: Clock) => Store | Promise<Store>,
  P: Partition<unknown> = { name: 'p', version: 1 },
) {
  let store;
  let clock;
  beforeEach(async () => {
    clock = testClock();
    store = await open(clock);
  });

  it('gives the last entries of a range, without its ends and without those that have expired', async () => {
    const R = { ...P, spread: false };
    const expiresAt = (index) => (index >= 20 && index < 28 ? clock.now() + 1000 : undefined);
    await store.put(
      R,
      numbered(40).map((entry, index) => ({ ...entry, expiresAt: expiresAt(index) })),
    );
    const last = async (after, before, limit) =>
      (await store.last(R, { after: `key-000${after}`, before: `key-000${before}` }, limit)).map(
        ([, value]) => value,
      );
    expect(await last(10, 30, 3)).toEqual([29, 28, 27]);
    clock.advance(2000);
    expect([await last(10, 30, 3), await last(10, 14, 9), await last(14, 10, 9)]).toEqual([
      [29, 28, 19],
      [13, 12, 11],
      [],
    ]);
  });

  it('gives back the JSON that was put, and leaves out keys that it lacks', async () => {
    const values = { object: { a: [1, 'é😀', null], b: {} }, empty: '', zero: 0, no: false, nothing: null };
    await store.put(
      P,
      Object.entries(values).map(([key, value]) => ({ key, value })),
    );
    expect(Object.fromEntries(await store.get(P, [...Object.keys(values), 'absent']))).toEqual(values);
  });

  it('is not changed through a value that was put or read', async () => {
    const value = { tags: ['a'] };
    await store.put(P, [{ key: 'k', value }]);
    value.tags.push('b');
    (await store.get(P, ['k'])).get('k').tags.push('c');
    expect((await store.list(P)).get('k')).toEqual({ tags: ['a'] });
  });

  it('keeps partitions apart, also where one name starts another', async () => {
    await store.put({ ...P, name: 'a' }, [{ key: 'b/c', value: 1 }]);
    await store.put({ ...P, name: 'a/b' }, [{ key: 'c', value: 2 }]);
    await store.delete({ ...P, name: 'a' }, ['c']);
    expect([...(await store.list({ ...P, name: 'a' }))]).toEqual([['b/c', 1]]);
    expect([...(await store.list({ ...P, name: 'a/b' }))]).toEqual([['c', 2]]);
    expect((await store.list({ ...P, name: 'unused' })).size).toBe(0);
  });

  it('lists in the order of the keys, and by prefix', async () => {
    await store.put(
      P,
      ['b/2', 'a', 'b/10', 'B', 'b', 'bb'].map((key) => ({ key, value: key })),
    );
    expect([...(await store.list(P)).keys()]).toEqual(['B', 'a', 'b', 'b/10', 'b/2', 'bb']);
    expect([...(await store.list(P, 'b/')).keys()]).toEqual(['b/10', 'b/2']);
  });

  it('lets the last of two entries with one key win, and takes a key twice', async () => {
    await store.put(
      P,
      [1, 2].map((value) => ({ key: 'k', value })),
    );
    expect([...(await store.get(P, ['k', 'k']))]).toEqual([['k', 2]]);
    await store.delete(P, ['k', 'k', 'absent']);
    expect((await store.list(P)).size).toBe(0);
  });

  it('takes calls with no keys', async () => {
    await store.put(P, []);
    await store.delete(P, []);
    expect((await store.get(P, [])).size).toBe(0);
  });

  it('takes any text as a key', async () => {
    const long = '語'.repeat(1500);
    const keys = ['', '../up', '__proto__', 'a b#c\nd', `${long}1`, `${long}2`];
    await store.put(
      P,
      keys.map((key, value) => ({ key, value })),
    );
    expect(new Map(await store.get(P, keys))).toEqual(new Map(keys.map((key, value) => [key, value])));
    expect([...(await store.list(P, `${long}2`)).values()]).toEqual([5]);
  });

  it('never returns an expired entry, and a put without an expiry lifts it', async () => {
    const expiresAt = clock.now() + 3_600_000;
    await store.put(
      P,
      ['brief', 'renewed'].map((key) => ({ key, value: 1, expiresAt })),
    );
    await store.put(P, [{ key: 'renewed', value: 2 }]);
    expect((await store.list(P)).size).toBe(2);
    clock.advance(3_600_000);
    expect([...(await store.list(P))]).toEqual([['renewed', 2]]);
    expect((await store.get(P, ['brief'])).size).toBe(0);
  });

  it('puts, gets and deletes more keys than one request holds', async () => {
    const entries = numbered(260);
    const keys = entries.map(({ key }) => key);
    await store.put(P, entries);
    expect((await store.get(P, keys)).size).toBe(260);
    await store.delete(P, keys.slice(3));
    expect([...(await store.list(P)).values()]).toEqual([0, 1, 2]);
  });

  it('lists more bytes than one page holds', async () => {
    const entries = numbered(9, (index) => String(index).repeat(290_000));
    await store.put(P, entries);
    const listed = await store.list(P);
    expect(entries.filter(({ key, value }) => listed.get(key) === value)).toHaveLength(9);
  });

  it('loses none of many writes at once', async () => {
    await Promise.all(numbered(20).map((entry) => store.put(P, [entry])));
    expect((await store.list(P)).size).toBe(20);
  });

  it('adds, changes, deletes or leaves each entry in an update, and gives the values afterwards', async () => {
    await store.put(
      P,
      ['changed', 'deleted', 'left'].map((key) => ({ key, value: 1 })),
    );
    const changes = {
      added: () => ({ value: 0 }),
      changed: (n) => ({ value: n + 1 }),
      deleted: () => 'delete',
      left: () => undefined,
      absent: () => 'delete',
    };
    const after = await store.update(P, [...Object.keys(changes), 'changed'], (value, key) =>
      changes[key](value),
    );
    expect(Object.fromEntries(after)).toEqual({ added: 0, changed: 2, left: 1 });
    expect(after.damaged).toEqual([]);
    expect(Object.fromEntries(await store.list(P))).toEqual({ added: 0, changed: 2, left: 1 });
  });

  it('updates an expired entry as an absent one, and sets or lifts an expiry', async () => {
    const expiresAt = clock.now() + 1000;
    await store.update(P, ['brief', 'lifted'], () => ({ value: 1, expiresAt }));
    await store.update(P, ['lifted'], (value) => ({ value }));
    clock.advance(1000);
    const after = await store.update(P, ['brief', 'lifted'], (value = 10) => ({ value: value + 1 }));
    expect(Object.fromEntries(after)).toEqual({ brief: 11, lifted: 2 });
  });

  it('loses none of several updates of one entry at once', async () => {
    const writers = ['a', 'b', 'c', 'd', 'e'];
    await Promise.all(
      writers.map((name) => store.update(P, ['k'], (names = []) => ({ value: [...names, name] }))),
    );
    expect((await store.get(P, ['k'])).get('k').sort()).toEqual(writers);
  });

  it('updates more keys than one request holds', async () => {
    const entries = numbered(110);
    await store.put(P, entries.slice(0, 50));
    const after = await store.update(
      P,
      entries.map(({ key }) => key),
      (value) => (value === undefined ? { value: 'new' } : 'delete'),
    );
    expect([...after.values()]).toEqual(Array(60).fill('new'));
    expect([...(await store.list(P)).keys()]).toEqual(entries.slice(50).map(({ key }) => key));
  });

  it.each([
    ['changes', { step: 1 }, { step: 2 }, { step: 3 }],
    ['leaves', { step: 2 }, { step: 1 }, { step: 1 }],
    ['finds gone', { step: 2 }, undefined, undefined],
  ])('%s an entry as it is now, and not as the caller saw it', async (_, before, now, expected) => {
    const next = { value: { step: 3 } };
    await store.update(P, ['k'], () => ({ value: before }));
    const seen = await store.get(P, ['k']);
    await store.update(P, ['k'], () => (now ? { value: now } : 'delete'));
    const after = await store.update(P, ['k'], (value) => (value?.step === 2 ? next : undefined), seen);
    expect([after.get('k'), (await store.get(P, ['k'])).get('k')]).toEqual([expected, expected]);
  });

  it('changes nothing when the change throws', async () => {
    await store.put(P, [{ key: 'k', value: [1] }]);
    const failing = store.update(P, ['k'], (value) => {
      value.push(2);
      throw new Error('no');
    });
    await expect(failing).rejects.toThrow(/^no$/);
    expect((await store.get(P, ['k'])).get('k')).toEqual([1]);
  });
}
