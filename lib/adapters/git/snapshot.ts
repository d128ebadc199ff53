import { isUtf8 } from 'node:buffer';
import { fingerprint, groupBy, remember } from '../../core/model/collections.ts';
import { asFault, Fault, messageOf } from '../../core/model/fault.ts';
import type { CommitFiles } from '../../core/model/ports/git.ts';
import type { DirectoryEntry, FileEdit } from '../../core/model/target.ts';
import { excerpt } from '../../core/model/words.ts';
import {
  DIRECTORY_MODE,
  FILE_MODE,
  fromEntryName,
  entryKindOf,
  objectOf,
  toEntryName,
  treeObject,
  type Commit,
  type GitObject,
  type TreeEntry,
} from './format/objects.ts';
import { MAX_FILE_BYTES, MIB } from './limits.ts';
import type { ObjectStore } from './object-store.ts';

/** What a commit needs beside its message: the new root tree, and the objects that its parent lacks. */
export interface TreeChange {
  parent: string;
  tree: string;
  objects: GitObject[];
  edits: FileEdit[];
}

// `git fsck` refuses these, also in the spellings that Windows and macOS take for `.git`.
const FORBIDDEN_NAME = /^(\.{0,2}|(\.git|git~1)[. ]*)$|[\p{Cc}\p{Cf}\\]/iu;

const unusable = (path: string, problem: string): Fault =>
  new Fault('invalid-target', `${excerpt(path)} ${problem}.`);

/** The files of one commit. */
export class Snapshot implements CommitFiles {
  readonly commit: Commit;
  readonly #store: ObjectStore;
  readonly #states = new Map<string, Promise<unknown>>();
  readonly #texts = new Map<Buffer, string>();

  private constructor(store: ObjectStore, commit: Commit) {
    this.#store = store;
    this.commit = commit;
  }

  static async of(store: ObjectStore, id: string): Promise<Snapshot> {
    return new Snapshot(store, await store.commit(id));
  }

  /** The deepest entry on the way to a path, and whether it is the path's own. */
  async #walk(path: string): Promise<{ entry: TreeEntry; reached: boolean }> {
    const names = path === '' ? [] : path.split('/');
    let entry: TreeEntry = { mode: DIRECTORY_MODE, id: this.commit.tree };
    for (const [depth, name] of names.entries()) {
      const next =
        entryKindOf(entry) === 'directory' && (await this.#store.tree(entry.id)).get(toEntryName(name));
      if (!next) return { entry, reached: false };
      entry = next;
      const [here, kind] = [names.slice(0, depth + 1).join('/'), entryKindOf(entry)];
      if (kind === 'symlink') throw unusable(here, 'is a symbolic link. Name the path that it leads to');
      if (kind === 'submodule')
        throw unusable(here, 'is a submodule. Name its repository with git-repository');
    }
    return { entry, reached: true };
  }

  async readBytes(path: string): Promise<Buffer | undefined> {
    const { entry, reached } = await this.#walk(path);
    if (!reached || entryKindOf(entry) !== 'file') return undefined;
    const { body } = await this.#store.get(entry.id);
    if (body.length > MAX_FILE_BYTES)
      throw unusable(path, `is larger than ${MAX_FILE_BYTES / MIB} MiB. Split it`);
    return body;
  }

  /** All who read a file get one string, so that a thousand of them need no thousand copies. */
  async read(path: string): Promise<string | undefined> {
    const body = await this.readBytes(path);
    if (!body) return undefined;
    return remember(this.#texts, body, () => {
      if (!isUtf8(body)) throw unusable(path, 'is not UTF-8 text. Save it as UTF-8');
      return body.toString();
    });
  }

  async list(directory: string): Promise<DirectoryEntry[] | undefined> {
    const { entry, reached } = await this.#walk(directory);
    if (!reached || entryKindOf(entry) !== 'directory') return undefined;
    const tree = await this.#store.tree(entry.id);
    return [...tree].map(([name, child]) => ({ name: fromEntryName(name), kind: entryKindOf(child) }));
  }

  async idOf(path: string): Promise<string | undefined> {
    const folder = await this.#walk(path.split('/').slice(0, -1).join('/'));
    if (path === '' || !folder.reached || entryKindOf(folder.entry) !== 'directory')
      return path === '' ? folder.entry.id : undefined;
    return (await this.#store.tree(folder.entry.id)).get(toEntryName(path.slice(path.lastIndexOf('/') + 1)))
      ?.id;
  }

  /** What reading or listing the path depends on. A folder's own id would change with every file beneath it. */
  async #stateOf(path: string): Promise<unknown> {
    try {
      const { entry, reached } = await this.#walk(path);
      if (!reached) return null;
      return entryKindOf(entry) === 'file' ? entry : fingerprint(await this.list(path));
    } catch (error) {
      // It is or leads through a link or a submodule.
      if (asFault(error).reason === 'invalid-target') return messageOf(error);
      throw error;
    }
  }

  fingerprintOf(paths: readonly string[]): Promise<string | undefined> {
    const states = paths.map((path) => remember(this.#states, path, () => this.#stateOf(path)));
    return Promise.all(states).then(fingerprint, () => undefined);
  }

  async after(edits: FileEdit[]): Promise<Snapshot> {
    if (edits.length === 0) return this;
    const { tree, objects } = await this.change(edits);
    this.#store.add(objects);
    return new Snapshot(this.#store, { ...this.commit, tree });
  }

  /** The mode that a file written here would have. Fails with `invalid-target` if none can be. */
  async modeFor(path: string): Promise<string> {
    if (path.split('/').some((name) => FORBIDDEN_NAME.test(name))) {
      throw unusable(path, 'is not a path that git can store. Correct it');
    }
    const { entry, reached } = await this.#walk(path);
    const isFile = entryKindOf(entry) === 'file';
    if (reached === isFile) return isFile ? entry.mode : FILE_MODE;
    throw unusable(
      path,
      isFile ? 'leads through a file. Correct the path' : 'is a directory. Name a file in it',
    );
  }

  /** Rewrites the trees above the edited files alone. Every other entry stays as it is. */
  async change(edits: FileEdit[]): Promise<TreeChange> {
    const objects: GitObject[] = [];
    const keep = (object: GitObject): string => (objects.push(object), object.id);

    const rewrite = async (id: string | undefined, below: FileEdit[], depth: number): Promise<string> => {
      const tree = new Map(id ? await this.#store.tree(id) : []);
      for (const [name, group] of groupBy(below, ({ path }) => toEntryName(path.split('/')[depth] ?? ''))) {
        const old = tree.get(name);
        const file = group.find(({ path }) => path.split('/').length === depth + 1);
        if (file && group.length > 1)
          throw unusable(file.path, 'is written both as a file and as a directory');
        const mode = old?.mode ?? (file ? FILE_MODE : DIRECTORY_MODE);
        const content = file
          ? keep(objectOf('blob', Buffer.from(file.after)))
          : await rewrite(old?.id, group, depth + 1);
        tree.set(name, { mode, id: content });
      }
      return keep(treeObject(tree));
    };
    return { parent: this.commit.id, tree: await rewrite(this.commit.tree, edits, 0), objects, edits };
  }
}
