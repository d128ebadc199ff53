import { Bare, isMapping, textAt } from '../tree.ts';
import { isMapKind, isSeqKind, NO_NODE, type NodeTable } from './nodes.ts';
import { readsAsString } from './scalars.ts';
import type { Sliced } from './slices.ts';

/** How many values a document's aliases may stand for. */
const MAX_ALIASED_VALUES = 100_000;
const VALUES_IN_A_SLICE = 8192;
export const MERGE_KEY = '<<';

const STRING_TAG = 'tag:yaml.org,2002:str';

function scalarValue(table: NodeTable, id: number): unknown {
  const [source, tag] = [table.sourceOf(id), table.propertiesOf(id)?.tag];
  if (tag) return tag === STRING_TAG ? source : new Bare(source);
  if (table.kindOf(id) !== 'PLAIN' || readsAsString(source)) return source;
  return /^(?:~|null|Null|NULL|)$/.test(source) ? null : new Bare(source);
}

export const literalAlias = (name: string): Bare => new Bare(`*${name}`);

/** What differs between the data as it is written and as a program sees it. */
interface View {
  alias(name: string): unknown;
  mapping(entries: [key: string, value: unknown][]): unknown;
  keyOf(id: number, value: unknown): string;
  /** Hears of each value, with the count of all so far before it. */
  made?(id: number, value: unknown, seenBefore: number): void;
}

function* valueOf(table: NodeTable, root: number, view: View, count: { seen: number }): Sliced<unknown> {
  let sincePause = 0;
  const isLeaf = (id: number): boolean =>
    id === NO_NODE || !(isMapKind(table.kindOf(id)) || isSeqKind(table.kindOf(id)));
  function leaf(id: number): unknown {
    if (id === NO_NODE) return null;
    if (table.kindOf(id) === 'alias') return view.alias(table.sourceOf(id));
    const value = scalarValue(table, id);
    view.made?.(id, value, count.seen++);
    return value;
  }
  function entriesOf(children: Int32Array, values: readonly unknown[]): [string, unknown][] {
    const entries: [string, unknown][] = [];
    for (let at = 0; at < values.length; at += 2)
      entries.push([view.keyOf(children[at] ?? NO_NODE, values[at]), values[at + 1]]);
    return entries;
  }
  function* collection(id: number): Sliced<unknown> {
    const [before, children] = [count.seen++, table.childrenOf(id)];
    const values: unknown[] = [];
    for (const child of children) {
      values.push(isLeaf(child) ? leaf(child) : yield* collection(child));
      if (++sincePause % VALUES_IN_A_SLICE === 0) yield;
    }
    // A copy has no room to grow, which is most of a short list.
    const value = isMapKind(table.kindOf(id)) ? view.mapping(entriesOf(children, values)) : values.slice();
    view.made?.(id, value, before);
    return value;
  }
  return isLeaf(root) ? leaf(root) : yield* collection(root);
}

/** The data as it is written: an alias stays `*name`, and `<<` is a key like any other. */
export function literalValue(table: NodeTable, root: number): Sliced<unknown> {
  const keyOf = (id: number): string => (id === NO_NODE ? '' : table.sourceOf(id));
  return valueOf(table, root, { alias: literalAlias, mapping: Object.fromEntries, keyOf }, { seen: 0 });
}

function withMerges(entries: [string, unknown][]): unknown {
  if (!entries.some(([key]) => key === MERGE_KEY)) return Object.fromEntries(entries);
  const merged = entries.flatMap(([key, value]) => (key === MERGE_KEY ? [value].flat().toReversed() : []));
  const own = entries.filter(([key]) => key !== MERGE_KEY);
  return Object.fromEntries([...merged.filter(isMapping).flatMap(Object.entries), ...own]);
}

/** The data as a program sees it, with aliases and merge keys resolved. Throws on aliases past the limit. */
export function resolvedValue(table: NodeTable, root: number): Sliced<unknown> {
  const anchors = new Map<string, { value: unknown; size: number }>();
  const count = { seen: 0, aliased: 0 };
  function alias(name: string): unknown {
    const anchor = anchors.get(name);
    if (!anchor) throw new Error(`the alias *${name} has no complete anchor before it`);
    count.seen += anchor.size;
    count.aliased += anchor.size;
    if (count.aliased <= MAX_ALIASED_VALUES) return anchor.value;
    throw new Error(`its aliases stand for more than the limit of ${MAX_ALIASED_VALUES} values`);
  }
  function made(id: number, value: unknown, seenBefore: number): void {
    const anchor = table.propertiesOf(id)?.anchor;
    if (anchor) anchors.set(anchor, { value, size: count.seen - seenBefore });
  }
  const keyOf = (_: number, key: unknown): string => textAt(key) ?? '';
  return valueOf(table, root, { alias, made, keyOf, mapping: withMerges }, count);
}
