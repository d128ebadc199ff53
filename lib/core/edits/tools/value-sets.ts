import type { Change, Path } from '../../model/change.ts';
import { once } from '../../model/collections.ts';
import { unlessInvalid } from '../faults.ts';
import {
  fieldOf,
  isMapping,
  listAt,
  parseValuePath,
  readValuePath,
  spelledAs,
  textAt,
  valueAt,
} from '../tree.ts';
import { mainDocument, parseYaml } from '../yaml/file.ts';

/** Somewhere that values stand by name: a list of parameters or variables, or a tree of Helm values. */
export interface ValueSet {
  origin: string;
  /** It sets single values, and so can change one item of another set's list. */
  isList?: boolean;
  /** Its values as Helm reads them. */
  tree(): unknown;
  get(key: string): string | undefined;
  set(values: readonly [key: string, value: string][]): Change[];
}

/** How a list spells its entries. */
interface EntryForm {
  /** The field with the value. */
  field: string;
  /** Other fields of a new entry. */
  extra?: Record<string, unknown>;
  /** Other changes to an entry that gets a new value. */
  alongside?(entry: unknown, value: string): Change[];
}

/** As `--set` does it: a list has holes where no item is set. */
function withItem(tree: unknown, [step, ...rest]: Path, value: string): unknown {
  if (step === undefined) return value;
  const child = withItem(valueAt(tree, [step]), rest, value);
  if (typeof step === 'string') return { ...(isMapping(tree) && tree), [step]: child };
  const items = listAt(tree, [])?.slice() ?? [];
  items[step] = child;
  return items;
}

export function valueSetOfList(origin: string, entries: readonly unknown[], form: EntryForm): ValueSet {
  const indexOf = (key: string): number => entries.findLastIndex((entry) => fieldOf(entry, 'name') === key);
  const addTo = (tree: unknown, entry: unknown): unknown => {
    const path = readValuePath(fieldOf(entry, 'name') ?? '');
    return path ? withItem(tree, path, fieldOf(entry, form.field) ?? '') : tree;
  };
  return {
    origin,
    isList: true,
    tree: once(() => entries.reduce(addTo, {})),
    get: (key) => (indexOf(key) < 0 ? undefined : (fieldOf(entries[indexOf(key)], form.field) ?? '')),
    set(values) {
      let end = entries.length;
      return values.flatMap(([name, value]): Change[] => {
        const index = indexOf(name);
        if (index < 0) return [{ path: [end++], value: { name, [form.field]: value, ...form.extra } }];
        const entry = entries[index];
        const changes = [
          { path: spelledAs(entry, [form.field]), value },
          ...(form.alongside?.(entry, value) ?? []),
        ];
        return changes.map((change) => ({ ...change, path: [index, ...change.path] }));
      });
    },
  };
}

/** A literal top-level key `a.b` counts too, where the nested one is absent. */
export function pathIn(data: unknown, key: string): Path {
  const nested = parseValuePath(key);
  const isLiteral = isMapping(data) && Object.hasOwn(data, key) && valueAt(data, nested) === undefined;
  return isLiteral ? [key] : nested;
}

export function valueSetOfTree(origin: string, data: unknown): ValueSet {
  return {
    origin,
    tree: () => data,
    // A null takes away what lies beneath it.
    get(key) {
      const value = valueAt(data, pathIn(data, key));
      return value === null ? '' : textAt(value)?.trim();
    },
    set: (values) => values.map(([key, value]) => ({ path: pathIn(data, key), value })),
  };
}

export function valueSetOfText(origin: string, text: string): ValueSet {
  try {
    return valueSetOfTree(origin, mainDocument(parseYaml(origin, text)).data);
  } catch (error) {
    return valueSetOfTree(origin, unlessInvalid(error));
  }
}
