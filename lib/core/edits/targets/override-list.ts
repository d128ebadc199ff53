import type { Change, Path } from '../../model/change.ts';
import type { FileEdit } from '../../model/target.ts';
import { editsOf, type Opened } from '../documents.ts';
import { invalidTarget } from '../faults.ts';
import type { Tool } from '../tools/tool.ts';
import { listAt, spelledAs, under, valueAt, withChange } from '../tree.ts';
import { checkPath } from '../yaml/check-path.ts';
import { editYaml } from '../yaml/edit.ts';
import { mainDocument } from '../yaml/file.ts';
import { markedNames, withMark } from './carried-mark.ts';
import { carry, hiddenNames, refuseSecrets, type Carrying } from './carry.ts';
import type { ListInForce } from './override-files.ts';

/** A tool's list in an Application's override file, whether or not it is there yet. */
export interface OverrideList {
  file: Opened;
  tool: Tool;
  path: Path;
  exists: boolean;
  beneath: ListInForce;
  /** Whether the entries beneath are copied in, and whether `carry-parameters` said so. */
  carries: boolean;
  isDecided: boolean;
  /** What is due to bring the copies in step. */
  carrying: Carrying;
  /** What is in force once that is done. */
  entries: unknown[];
}

const changed = (entries: readonly unknown[], changes: readonly Change[]): unknown[] =>
  changes.reduce<unknown>(withChange, entries) as unknown[];

export function overrideList(
  file: Opened,
  tool: Tool,
  beneath: ListInForce,
  carryParameters?: boolean,
): OverrideList {
  const { data } = mainDocument(file);
  const path = spelledAs(data, tool.list);
  checkPath(file, data, path);
  const written = listAt(data, path);
  if (!written && (valueAt(data, path) ?? null) !== null) {
    throw invalidTarget(`${path.join('.')} in ${file.name} is not a list. Mend the file.`);
  }
  const marked = written ? markedNames(file, tool.list.join('.')) : [];
  const carries = carryParameters ?? marked !== undefined;
  // Until the file has a list, the one beneath is in force, whether or not it will be carried.
  const carrying =
    carries || !written
      ? carry(tool, written ?? [], marked ?? [], beneath.entries)
      : { changes: [], names: marked ?? [], incoming: [] };
  const entries = changed(written ?? [], carrying.changes);
  return {
    file,
    tool,
    path,
    exists: !!written,
    beneath,
    carries,
    isDecided: carryParameters !== undefined,
    carrying,
    entries,
  };
}

/** `own` names the image's entries, and `changes` are to `entries`. Copies are brought in step in any case. */
export function editsOfList(
  list: OverrideList,
  own: readonly string[],
  changes: readonly Change[],
): FileEdit[] {
  const { file, tool, path, exists, carries, carrying } = list;
  if (changes.length === 0 && (!exists || carrying.changes.length === 0)) return [];
  const isOwn = (entry: unknown): boolean => own.includes(tool.keyOf(entry));
  if (!list.isDecided) {
    refuseSecrets(
      tool,
      carrying.incoming.filter((entry) => !isOwn(entry)),
      list.beneath,
      file.name,
    );
  }

  const inFile = exists
    ? under(path, [...carrying.changes, ...changes])
    : [{ path, value: changed(list.entries, changes).filter((entry) => carries || isOwn(entry)) }];
  const edited = editYaml(file, mainDocument(file).index, inFile);
  if (!carries && (!exists || carrying.names.length === 0)) return editsOf(file, edited);
  // From its first update on, the image's own entries are no longer copies.
  const copies = carrying.names.filter((name) => changes.length === 0 || !own.includes(name));
  return editsOf(file, withMark(edited, tool.list.join('.'), copies));
}

export function notesOfList(
  { file, tool, exists, carries, entries, beneath }: OverrideList,
  own: readonly string[],
): string[] {
  const hidden = hiddenNames(tool, exists || carries ? entries : [], beneath.entries, own);
  if (hidden.length === 0) return [];
  return [
    `${file.name} ${exists ? 'hides' : 'will hide'} these entries of ${beneath.origin}: ${hidden.join(', ')}.`,
  ];
}
