import type { Path } from '../../model/change.ts';
import { Fault } from '../../model/fault.ts';
import { plural } from '../../model/words.ts';
import { invalidTarget } from '../faults.ts';
import { formatPath, isMapping, valueAt } from '../tree.ts';
import type { YamlFile } from './file.ts';

export function cannotSet(file: YamlFile, path: Path, problem: string): Fault {
  return invalidTarget(`${formatPath(path)} cannot be set in ${file.name}: ${problem}`);
}

/** Fails unless each step finds the kind of collection that it needs, or room for one. */
export function checkPath(file: YamlFile, data: unknown, path: Path): void {
  for (const [depth, step] of path.entries()) {
    const holder = valueAt(data, path.slice(0, depth)) ?? (typeof step === 'number' ? [] : {});
    const name = formatPath(path.slice(0, depth)) || 'the document';
    if (typeof step === 'number' ? !Array.isArray(holder) : !isMapping(holder)) {
      const needed = typeof step === 'number' ? 'list' : 'mapping';
      throw cannotSet(file, path, `${name} is not a ${needed}. Correct the path or the file.`);
    }
    if (Array.isArray(holder) && Number(step) >= holder.length + (depth === path.length - 1 ? 1 : 0)) {
      throw cannotSet(file, path, `${name} has ${plural(holder.length, 'item')}. Correct the index.`);
    }
  }
}
