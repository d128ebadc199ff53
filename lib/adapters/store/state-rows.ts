import { fingerprint } from '../../core/model/collections.ts';
import type { KeyRange, Partition } from '../../core/model/ports/store.ts';
import type { EncodedEntry } from './entries.ts';
import type { Sqlite } from './sqlite.ts';

const SELECT = `
  SELECT CAST(key AS BLOB), CAST(version AS INTEGER), CAST(expires_at AS REAL), CAST(json AS BLOB)
  FROM entries WHERE partition_id = ?1`;

type Row = [key: Buffer | null, version: number, expiresAt: number | null, json: Buffer | null];

/** The name of the partition's folder in version 1, from which its scope cannot be read back. */
export function partitionIdOf({ name }: Partition<unknown>): string {
  const [kind = '', ...scope] = name.split('#');
  const readable = /^[\w-]+$/.test(kind) ? kind : fingerprint(kind);
  return scope.length > 0 ? `${readable}.${fingerprint(scope)}` : readable;
}

/** One partition's rows in the state database. */
export class PartitionRows {
  readonly #database: Sqlite;
  readonly #id: string;

  constructor(database: Sqlite, partitionId: string) {
    this.#database = database;
    this.#id = partitionId;
  }

  withKeys(keys: readonly string[]): EncodedEntry[] {
    return this.#select('key IN (SELECT value FROM json_each(?2))', JSON.stringify(keys));
  }

  withPrefix(prefix: string): EncodedEntry[] {
    // No UTF-8 text holds the byte FF, so this ends the range of the prefix.
    return this.#select("key >= ?2 AND key < ?2 || x'FF'", prefix);
  }

  last({ after, before }: KeyRange, limit: number): EncodedEntry[] {
    return this.#select('key > ?2 AND key < ?3 ORDER BY key DESC LIMIT ?4', after, before, limit);
  }

  /** Those of the keys whose file could not be imported, and which have not been written since. */
  withDamagedFile(keys: readonly string[]): string[] {
    const rows = this.#database.rows<[Buffer]>(
      'SELECT CAST(key_fingerprint AS BLOB) FROM damaged_files WHERE partition_id = ?',
      this.#id,
    );
    const damaged = new Set(rows.map(String));
    return damaged.size === 0 ? [] : keys.filter((key) => damaged.has(fingerprint(key)));
  }

  keepDamagedFile(keyFingerprint: string, content: string): void {
    this.#database.run(
      'INSERT OR REPLACE INTO damaged_files VALUES (?, ?, ?)',
      this.#id,
      keyFingerprint,
      content,
    );
  }

  put(entries: readonly EncodedEntry[]): void {
    for (const { key, version, expiresAt = null, json } of entries)
      this.#database.run(
        'INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?)',
        this.#id,
        key,
        version,
        expiresAt,
        json,
      );
    this.#forgetDamagedFiles(entries.map(({ key }) => key));
  }

  delete(keys: readonly string[]): void {
    for (const key of keys)
      this.#database.run('DELETE FROM entries WHERE partition_id = ? AND key = ?', this.#id, key);
    this.#forgetDamagedFiles(keys);
  }

  #forgetDamagedFiles(keys: readonly string[]): void {
    const sql = 'DELETE FROM damaged_files WHERE partition_id = ? AND key_fingerprint = ?';
    for (const key of this.withDamagedFile(keys)) this.#database.run(sql, this.#id, fingerprint(key));
  }

  #select(condition: string, ...parameters: (string | number)[]): EncodedEntry[] {
    return this.#database
      .rows<Row>(`${SELECT} AND ${condition}`, this.#id, ...parameters)
      .map(([key, version, expiresAt, json]) => ({
        key: key?.toString() ?? '',
        version,
        expiresAt: expiresAt ?? undefined,
        json: json?.toString() ?? '',
      }));
  }
}
