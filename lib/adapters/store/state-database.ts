import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SECOND } from '../../core/model/duration.ts';
import { UsageError } from '../../core/model/fault.ts';
import { damagedState, lockFile, Sqlite } from './sqlite.ts';

const LOCK_WAIT_MS = 30 * SECOND;
/** The version of these tables. Each entry has the version of its own format besides. */
const SCHEMA_VERSION = 3;

/** From version 2. The journal makes the table long, and finding what has expired must not take longer for that. */
const TO_VERSION_3 = `
  CREATE INDEX IF NOT EXISTS entries_by_expiry ON entries (expires_at) WHERE expires_at IS NOT NULL;
  PRAGMA user_version = ${SCHEMA_VERSION};`;
const SCHEMA = `
  CREATE TABLE entries (
    partition_id TEXT NOT NULL, key TEXT NOT NULL, version INTEGER NOT NULL, expires_at REAL, json TEXT NOT NULL,
    PRIMARY KEY (partition_id, key)
  );
  CREATE TABLE imported_files (fingerprint TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE damaged_files (
    partition_id TEXT NOT NULL, key_fingerprint TEXT NOT NULL, content TEXT NOT NULL,
    PRIMARY KEY (partition_id, key_fingerprint)
  );
  ${TO_VERSION_3}`;

export const databaseFileIn = (directory: string): string => join(directory, 'state.db');

/** The file appears whole or not at all, so an empty one is known to be damaged rather than new. */
function createDatabase(directory: string): void {
  if (mkdirSync(directory, { recursive: true, mode: 0o700 }))
    writeFileSync(join(directory, '.gitignore'), '*\n');
  const lock = lockFile(join(directory, 'create.lock'), LOCK_WAIT_MS);
  if (!lock)
    throw new UsageError(`Another process has been creating the state in ${directory} for too long.`);
  try {
    const file = databaseFileIn(directory);
    if (existsSync(file)) return;
    const draft = `${file}.new`;
    // A killed process may have left a draft. The log of a deleted database would be applied to the new one.
    for (const left of [draft, `${draft}-journal`, `${file}-wal`, `${file}-shm`])
      rmSync(left, { force: true });
    const database = new Sqlite(draft, 0);
    database.exec(`BEGIN; ${SCHEMA} COMMIT; PRAGMA journal_mode = WAL`);
    database.close();
    renameSync(draft, file);
  } finally {
    lock.close();
  }
}

const versionOf = (database: Sqlite): number => database.rows<number[]>('PRAGMA user_version')[0]?.[0] ?? 0;

export const isOutdated = (database: Sqlite): boolean => versionOf(database) < SCHEMA_VERSION;

/** From then on, an earlier release refuses the database. */
export const upgradeDatabase = (database: Sqlite): void =>
  database.transaction(() => database.exec(TO_VERSION_3));

/** Creates the folder and the database where they are missing. */
export function openDatabase(directory: string): Sqlite {
  const file = databaseFileIn(directory);
  if (!existsSync(file)) createDatabase(directory);
  const database = new Sqlite(file, LOCK_WAIT_MS);
  const version = versionOf(database);
  if (version > SCHEMA_VERSION)
    throw new UsageError(`${file} was written by a later tagwire. Upgrade this one.`);
  if (version < 2) throw damagedState(file, 'it has none of the tables');
  // A commit survives a kill without waiting for the disk. A power cut may undo the last ones, but damages nothing.
  database.exec('PRAGMA synchronous = NORMAL');
  return database;
}

/** The write, and all before it, is on the disk afterwards. It is also out of the log, whose damage would drop it silently. */
export function durably<T>(database: Sqlite, write: () => T): T {
  database.exec('PRAGMA synchronous = FULL');
  try {
    const result = write();
    database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    return result;
  } finally {
    database.exec('PRAGMA synchronous = NORMAL');
  }
}

export function databaseInMemory(): Sqlite {
  const database = new Sqlite(':memory:', 0);
  database.exec(SCHEMA);
  return database;
}
