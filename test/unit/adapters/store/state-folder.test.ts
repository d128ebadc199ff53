import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { createLocalStore } from '../../../../lib/adapters/store/local.ts';
import { createMemoryStore } from '../../../../lib/adapters/store/memory.ts';
import { StateFolder } from '../../../../lib/adapters/store/state-folder.ts';
import { fingerprint } from '../../../../lib/core/model/collections.ts';
import { Fault, UsageError } from '../../../../lib/core/model/fault.ts';
import stored from '../../../cases/stored-v1.json' with { type: 'json' };
import { ROOT } from '../../../support/environment.ts';
import { testClock, testPlatform } from '../../../support/platform.ts';
import { run, tempFolder } from '../../../support/processes.ts';

const P = { name: 'p', version: 1 } as const;
const COUNTER = { name: 'counter', version: 2 } as const;

const open = (path, clock = testClock()) => createLocalStore(new StateFolder(path), clock);
const inOwnProcess = (path, options = {}) =>
  run(process.execPath, [join(ROOT, 'test/support/state-process.ts'), path, JSON.stringify(options)]);
const contentsOf = (path) => readdirSync(path, { recursive: true, encoding: 'utf8' }).sort();
const oldFilesIn = (path) => contentsOf(path).filter((name) => name.endsWith('.entry'));
const numbers = (count) => Array.from({ length: count }, (_, index) => index);

function writeFiles(path, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return path;
}
const fileOf = (key) => `p/${fingerprint(key)}.entry`;
const oldEntries = (count) =>
  Object.fromEntries(numbers(count).map((value) => [fileOf(`k${value}`), { v: 1, key: `k${value}`, value }]));

/** The bytes of a database of 300 entries. */
async function databaseBytes() {
  const path = tempFolder();
  const folder = new StateFolder(path);
  await createLocalStore(folder, testClock()).put(
    P,
    numbers(300).map((n) => ({ key: `k${n}`, value: 'é'.repeat(40) })),
  );
  folder.forWriting().exec('PRAGMA wal_checkpoint(TRUNCATE)');
  return readFileSync(join(path, 'state.db'));
}
function withDatabase(bytes) {
  const path = tempFolder();
  writeFileSync(join(path, 'state.db'), bytes);
  return path;
}

describe('a state folder', () => {
  it('is created by the first write alone, and a reader that came before sees that write', async () => {
    const path = join(tempFolder(), 'state');
    const reader = open(path);
    expect([(await reader.list(P)).size, (await reader.get(P, ['k'])).size]).toEqual([0, 0]);
    new StateFolder(path).tidy(Date.now());
    expect(existsSync(path)).toBe(false);
    await open(path).put(P, [{ key: 'k', value: 1 }]);
    expect(readFileSync(join(path, '.gitignore'), 'utf8')).toBe('*\n');
    expect([...(await reader.list(P))]).toEqual([['k', 1]]);
  });

  it('loses no update of several processes that create it and write at once', async () => {
    const path = join(tempFolder(), 'state');
    const ended = await Promise.all(numbers(3).map(() => inOwnProcess(path, { times: 300 })));
    expect(ended.map(({ stderr }) => stderr)).toEqual(['', '', '']);
    expect((await open(path).get(COUNTER, ['k'])).get('k')).toBe(900);
  });

  it('is rid of expired entries by tidying, and of no others', async () => {
    const [folder, clock] = [new StateFolder(tempFolder()), testClock()];
    const store = createLocalStore(folder, clock);
    const lives = { expired: -1, valid: 60_000, lasting: undefined };
    await store.put(
      P,
      Object.entries(lives).map(([key, ms]) => ({ key, value: 1, expiresAt: ms && clock.now() + ms })),
    );
    folder.tidy(clock.now());
    clock.advance(-60_000);
    expect([...(await store.list(P)).keys()]).toEqual(['lasting', 'valid']);
  });

  it('names a damaged entry and leaves it alone, also under a dry run', async () => {
    const folder = new StateFolder(tempFolder());
    const store = createLocalStore(folder, testClock());
    await store.put(
      P,
      ['cut', 'whole'].map((key) => ({ key, value: [1] })),
    );
    folder.forWriting().exec("UPDATE entries SET json = CAST(x'5BFF' AS TEXT) WHERE key = 'cut'");
    for (const one of [createMemoryStore(testClock(), store), store]) {
      const updated = await one.update(P, ['cut', 'whole'], () => ({ value: [2] }));
      for (const entries of [updated, await one.list(P)])
        expect([[...entries], entries.damaged]).toEqual([[['whole', [2]]], ['cut']]);
      await one.put(P, [{ key: 'cut', value: [3] }]);
      expect((await one.list(P)).damaged).toEqual([]);
    }
  });

  it.each(['UPDATE entries SET version = 4', 'PRAGMA user_version = 4'])(
    'is refused after a later release ran %s',
    async (sql) => {
      const path = tempFolder();
      await open(path).put(P, [{ key: 'k', value: 1 }]);
      new StateFolder(path).forWriting().exec(sql);
      await expect(open(path).get(P, ['k'])).rejects.toThrow('a later tagwire. Upgrade this one.');
    },
  );
});

describe('a state folder that cannot be used', () => {
  it('names the flag when a file is in its place', async () => {
    const store = open(join(writeFiles(tempFolder(), { file: '' }), 'file'));
    await expect(store.list(P)).rejects.toThrow('--state');
    await expect(store.put(P, [{ key: 'k', value: 1 }])).rejects.toThrow('--state');
  });

  it.each([
    ['is empty', async () => tempFolder()],
    ['has a database', async () => withDatabase(await databaseBytes())],
    ['is of version 1', async () => writeFiles(tempFolder(), oldEntries(1))],
  ])('names the flag when it is read-only and %s', async (_, make) => {
    const path = await make();
    const before = contentsOf(path);
    chmodSync(path, 0o555);
    const { code, stderr } = await inOwnProcess(path, { unprivileged: true });
    chmodSync(path, 0o755);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^Cannot use the state in .* --state\.$/)]);
    expect(contentsOf(path)).toEqual(before);
  });

  it.each([
    ['is empty', (bytes) => bytes.subarray(0, 0)],
    ['is cut short', (bytes) => bytes.subarray(0, bytes.length / 2)],
    ['is garbage', (bytes) => bytes.fill('garbage')],
    ['has lost a page', (bytes) => bytes.fill(0, bytes.length - 4096)],
  ])('says how to restore it when the database %s', async (_, damage) => {
    const path = withDatabase(damage(await databaseBytes()));
    const words = /state\.db is damaged: .*Restore/;
    await expect(open(path).list(P)).rejects.toThrow(words);
    expect(() => new StateFolder(path).claim()).toThrow(words);
  });

  it('gives entries or a clear error, whichever bytes of the database are overwritten', async () => {
    const bytes = await databaseBytes();
    const position = fc.oneof(fc.nat(4095), fc.nat(bytes.length - 1));
    const overwrites = fc.array(fc.tuple(position, fc.nat(255)), {
      minLength: 1,
      maxLength: 40,
      size: 'max',
    });
    const property = fc.asyncProperty(overwrites, async (changes) => {
      const copy = Buffer.from(bytes);
      for (const [at, byte] of changes) copy[at] = byte;
      const store = open(withDatabase(copy));
      for (const call of [() => store.list(P), () => store.update(P, ['k7'], () => ({ value: 1 }))]) {
        const result = await call().catch((error) => error);
        expect(
          [Map, UsageError, Fault].some((type) => result instanceof type),
          String(result),
        ).toBe(true);
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });

  it('refuses writes once it was deleted, since they would be lost', async () => {
    const path = tempFolder();
    const store = open(path);
    await store.put(P, [{ key: 'k', value: 1 }]);
    rmSync(path, { recursive: true });
    await expect(store.put(P, [{ key: 'k', value: 2 }])).rejects.toThrow('deleted or replaced while in use');
  });
});

describe('a state folder of version 1', () => {
  it('is read without a change, and imported whole by the first write', async () => {
    const others = {
      'notes/todo.txt': 'mine',
      'queue-checks/0b7e4a52-6f1d-4c36-9d0e-1f2a3b4c5d6e.draft': '{',
      tidied: '1',
    };
    const path = writeFiles(tempFolder(), { ...stored, ...others });
    const before = contentsOf(path);
    const clock = testClock(Date.parse('2026-12-01T12:00:00Z'));
    const digests = { name: 'digests#registry.test/aged', version: 1 } as const;
    const writes = { name: 'writes', version: 1 } as const;
    const read = async () => [
      [...(await open(path, clock).list(digests))],
      [...(await open(path, clock).list(writes)).keys()],
    ];
    const previewed = await read();
    expect(previewed).toEqual([
      [[expect.stringMatching(/^1\.1\.0#/), expect.stringMatching(/^sha256:/)]],
      ['main/argocd/undone/app'],
    ]);
    expect(contentsOf(path)).toEqual(before);

    const rows = new StateFolder(path)
      .forWriting()
      .rows('SELECT partition_id, key, version, expires_at, json FROM entries');
    const expected = Object.entries<any>(stored).map(([file, { key, v, expiresAt = null, value }]) => [
      dirname(file),
      key,
      v,
      expiresAt,
      JSON.stringify(value),
    ]);
    expect(new Set(rows)).toEqual(new Set(expected));
    expect(await read()).toEqual(previewed);
    expect(contentsOf(path).filter((name) => !/^state\.db|\.lock$/.test(name))).toEqual([
      'notes',
      'notes/todo.txt',
    ]);
  });

  it('loses nothing when its import is killed, at each step in turn', async () => {
    const path = writeFiles(tempFolder(), oldEntries(1100));
    const steps = [
      ['renameSync', 1],
      ['readFileSync', 300],
      ['parse', 300],
      ['parse', 200],
      ['readFileSync', 1050],
      ['rmSync', 1],
      ['rmSync', 400],
      ['rmdirSync', 1],
    ];
    for (const killAt of steps) {
      expect(await inOwnProcess(path, { killAt }), String(killAt)).toMatchObject({ code: null, stderr: '' });
      // Looking would finish the import, so it is a copy that is looked at.
      const copy = tempFolder();
      cpSync(path, copy, { recursive: true });
      expect(new Set((await open(copy).list(P)).values()), String(killAt)).toEqual(new Set(numbers(1100)));
    }
    expect(oldFilesIn(path)).toEqual([]);
  });

  it('is imported by several processes at once', async () => {
    const counter = { [`counter/${fingerprint('k')}.entry`]: { v: 1, key: 'k', value: 1000 } };
    const path = writeFiles(tempFolder(), { ...oldEntries(3000), ...counter });
    const ended = await Promise.all(numbers(3).map(() => inOwnProcess(path, { times: 10 })));
    expect(ended.map(({ stderr }) => stderr)).toEqual(['', '', '']);
    expect(oldFilesIn(path)).toEqual([]);
    expect([(await open(path).list(P)).size, (await open(path).get(COUNTER, ['k'])).get('k')]).toEqual([
      3000, 1030,
    ]);
  });

  it('brings back nothing that was changed or deleted since, when its files turn up again', async () => {
    const path = writeFiles(tempFolder(), oldEntries(3));
    await open(path).update(P, ['k0', 'k1'], (_, key) => (key === 'k0' ? 'delete' : { value: 'changed' }));
    writeFiles(path, oldEntries(3));
    expect(Object.fromEntries(await open(path).list(P))).toEqual({ k1: 'changed', k2: 2 });
    expect(oldFilesIn(path)).toEqual([]);
  });

  it('names a truncated entry as damaged until it is put or deleted', async () => {
    const path = writeFiles(tempFolder(), { ...oldEntries(3), [fileOf('empty')]: '' });
    for (const key of ['k0', 'k1']) truncateSync(join(path, fileOf(key)), 9);
    const keys = ['k0', 'k1', 'k2', 'empty'];
    expect((await open(path).get(P, keys)).damaged).toEqual(['k0', 'k1']);

    const { log, logs, clock } = testPlatform();
    const updated = await createLocalStore(new StateFolder(path, log), clock).update(P, keys, () => ({
      value: 'new',
    }));
    expect([Object.fromEntries(updated), updated.damaged]).toEqual([
      { k2: 'new', empty: 'new' },
      ['k0', 'k1'],
    ]);
    expect(logs.join('')).toContain(`${fileOf('k0')} is damaged`);

    const store = open(path);
    await store.put(P, [{ key: 'k0', value: 'mended' }]);
    expect((await store.get(P, keys)).damaged).toEqual(['k1']);
    await store.delete(P, ['k0', 'k1']);
    expect((await store.get(P, keys)).damaged).toEqual([]);
  });

  it('keeps all its files when one is of a format that is not known', async () => {
    const path = writeFiles(tempFolder(), { ...oldEntries(2), [fileOf('k')]: { v: 3, key: 'k', value: 1 } });
    await expect(open(path).delete(P, ['k'])).rejects.toThrow('was written by a later tagwire');
    expect(oldFilesIn(path)).toHaveLength(3);
  });
});
