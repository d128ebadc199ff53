import { posix } from 'node:path';
import { groupBy } from '../model/collections.ts';
import type { DirectoryEntry, Edit, FileEdit, Files, PlannedEdit } from '../model/target.ts';
import { editsOf } from './documents.ts';
import { editingDocuments } from './yaml/edit.ts';
import { parseYamlInTurn } from './yaml/parsed-files.ts';
import { withPauses } from './yaml/slices.ts';

export const isPlanned = (edit: Edit): edit is PlannedEdit => 'changes' in edit;

/** The edits as texts. The planned ones must all start from the same files. Fails with `invalid-target`. */
export async function madeEdits(edits: readonly Edit[]): Promise<FileEdit[]> {
  const made: FileEdit[] = [];
  for (const [path, planned] of groupBy(edits.filter(isPlanned), (edit) => edit.path)) {
    const [{ before }, changes] = [planned[0], planned.flatMap((edit) => edit.changes)];
    const file = { ...(await parseYamlInTurn(path, before ?? '')), before };
    made.push(...editsOf(file, await withPauses(editingDocuments(file, changes))));
  }
  return [...edits.filter((edit): edit is FileEdit => !isPlanned(edit)), ...made];
}

/** Files with edits laid over them, so that each edit of a batch sees the ones before it. */
export class Draft implements Files {
  readonly #base: Files;
  readonly #edits = new Map<string, FileEdit>();

  constructor(base: Files) {
    this.#base = base;
  }

  async read(path: string): Promise<string | undefined> {
    return this.#edits.get(path)?.after ?? this.#base.read(path);
  }

  async readBytes(path: string): Promise<Buffer | undefined> {
    return this.#base.readBytes?.(path);
  }

  async list(directory: string): Promise<DirectoryEntry[] | undefined> {
    const listed = await this.#base.list(directory);
    const created = [...this.#edits.values()]
      .filter(({ path, before }) => before === undefined && posix.dirname(path) === (directory || '.'))
      .map(({ path }): DirectoryEntry => ({ name: posix.basename(path), kind: 'file' }));
    return created.length > 0 ? [...(listed ?? []), ...created] : listed;
  }

  /** Makes all the edits or none. Planned ones of one file are made together. Fails with `invalid-target`. */
  async apply(edits: readonly Edit[]): Promise<void> {
    for (const edit of await madeEdits(edits)) {
      const { before } = this.#edits.get(edit.path) ?? edit;
      this.#edits.set(edit.path, { ...edit, before });
    }
  }

  /** The net change against the base. */
  edits(): FileEdit[] {
    return [...this.#edits.values()].filter(({ before, after }) => before !== after);
  }
}
