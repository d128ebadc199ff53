import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { SECOND } from '../../core/model/duration.ts';
import { UsageError } from '../../core/model/fault.ts';
import type { Logger } from '../../core/model/ports/platform.ts';
import { damagedState, lockFile, unusableState, type Sqlite } from './sqlite.ts';
import {
  databaseFileIn,
  databaseInMemory,
  isOutdated,
  openDatabase,
  upgradeDatabase,
} from './state-database.ts';
import { copyStateFiles, moveStateFiles, stateFilesIn } from './state-files.ts';

// Long enough for the system to release the lock of a process that was killed just now.
const CLAIM_WAIT_MS = SECOND;

/** The `--state` folder, which several processes may use at once. Nothing is created in it before the first write. */
export class StateFolder {
  readonly #directory: string;
  readonly #file: string;
  readonly #log: Logger | undefined;
  #opened: { database: Sqlite; inode: number } | undefined;
  #preview: Sqlite | undefined;
  #isCurrent = false;

  constructor(directory: string, log?: Logger) {
    this.#directory = directory;
    this.#file = databaseFileIn(directory);
    this.#log = log;
  }

  /** Until there is a database, readers get a copy in memory of what version 1 left, and its files stay. */
  forReading(): Sqlite {
    if (!this.#hasDatabase()) {
      const preview = (this.#preview ??= this.#attempt(() => this.#copyToMemory()));
      // Another process may have begun to import, and so to delete the files, while they were read.
      if (!this.#hasDatabase()) return preview;
    }
    return this.#database();
  }

  /** A database of version 2 is upgraded, unless a `serve` of that version uses it, which would not see what is written. */
  forWriting(): Sqlite {
    const database = this.#database();
    if (!this.#isCurrent && isOutdated(database)) {
      const lock = this.#lockForServing(
        'An earlier release\'s "tagwire serve" is using the state in',
        'Upgrade it first.',
      );
      try {
        upgradeDatabase(database);
      } finally {
        lock.close();
      }
    }
    this.#isCurrent = true;
    return database;
  }

  #lockForServing(problem: string, advice: string): Sqlite {
    const lock = lockFile(join(this.#directory, 'serve.lock'), CLAIM_WAIT_MS);
    if (lock) return lock;
    throw new UsageError(`${problem} ${this.#directory}. ${advice}`);
  }

  #database(): Sqlite {
    return this.#attempt(() => {
      const { database, inode } = (this.#opened ??= this.#open());
      // Writes to a deleted file would succeed, and be lost.
      if (statSync(this.#file, { throwIfNoEntry: false })?.ino === inode) return database;
      throw new UsageError(`${this.#file} was deleted or replaced while in use. Start tagwire again.`);
    });
  }

  /** Makes this process the folder's only `serve`, until it ends or closes what is returned. */
  claim(): { close(): void } {
    const [[isWhole] = []] = this.forWriting().rows<number[]>(
      "SELECT quick_check = 'ok' FROM pragma_quick_check(1)",
    );
    if (!isWhole) throw damagedState(this.#file, 'it fails the integrity check');
    return this.#lockForServing(
      'Another "tagwire serve" is using the state in',
      'Stop it first, or name another folder with --state.',
    );
  }

  /** Throws if any call has met damage, though the rest of the database may still work. */
  assertUndamaged(): void {
    const { damage } = this.forWriting();
    if (damage) throw damage;
  }

  /** Deletes the expired entries. */
  tidy(now: number): void {
    if (this.#hasDatabase()) this.forWriting().run('DELETE FROM entries WHERE expires_at <= ?', now);
  }

  #hasDatabase(): boolean {
    return this.#opened !== undefined || existsSync(this.#file);
  }

  #open(): { database: Sqlite; inode: number } {
    const database = openDatabase(this.#directory);
    moveStateFiles(database, this.#directory, this.#log);
    this.#preview = undefined;
    return { database, inode: statSync(this.#file).ino };
  }

  #copyToMemory(): Sqlite {
    const database = databaseInMemory();
    copyStateFiles(database, stateFilesIn(this.#directory));
    return database;
  }

  #attempt<T>(action: () => T): T {
    try {
      return action();
    } catch (error) {
      throw unusableState(this.#directory, error);
    }
  }
}
