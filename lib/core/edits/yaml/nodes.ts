import { chunks } from '../../model/collections.ts';

/** Where each value stands in a text. As objects, the nodes of a large file would take 50 times its size. */

const KINDS = [
  'PLAIN',
  'QUOTE_SINGLE',
  'QUOTE_DOUBLE',
  'BLOCK_LITERAL',
  'BLOCK_FOLDED',
  'alias',
  'map',
  'flow-map',
  'seq',
  'flow-seq',
] as const;
export type NodeKind = (typeof KINDS)[number];

/** The id of a value that is left out, as in `{a}`. */
export const NO_NODE = -1;

interface Properties {
  /** A scalar's text without quotes and escapes, or an alias's name. */
  source?: string;
  tag?: string;
  anchor?: string;
}

/** The nodes of one text. An id is where a node's numbers start: its kind, its range, and its children with their count. */
export class NodeTable {
  readonly text: string;
  #numbers = new Int32Array(16);
  hasAliases = false;
  #length = 0;
  /** Only of the few nodes whose text does not tell them. */
  readonly #properties = new Map<number, Properties>();

  constructor(text: string) {
    this.text = text;
  }

  /** A mapping's children are its keys and values in turn. */
  add(kind: NodeKind, [from, to]: Range, properties: Properties, children: readonly number[] = []): number {
    const id = this.#length;
    this.hasAliases ||= kind === 'alias';
    this.#length += 4 + children.length;
    if (this.#length > this.#numbers.length) {
      const grown = new Int32Array(Math.ceil(this.#length * 1.5));
      grown.set(this.#numbers);
      this.#numbers = grown;
    }
    this.#numbers.set([KINDS.indexOf(kind), from, to, children.length], id);
    this.#numbers.set(children, id + 4);
    const { source, tag, anchor } = properties;
    if (tag || anchor || (source !== undefined && source !== this.sourceOf(id)))
      this.#properties.set(id, properties);
    return id;
  }

  kindOf(id: number): NodeKind {
    return KINDS[this.#numbers[id] ?? 0] ?? 'PLAIN';
  }

  rangeOf(id: number): Range {
    return [this.#numbers[id + 1] ?? 0, this.#numbers[id + 2] ?? 0];
  }

  childrenOf(id: number): Int32Array {
    return this.#numbers.subarray(id + 4, id + 4 + (this.#numbers[id + 3] ?? 0));
  }

  propertiesOf(id: number): Properties | undefined {
    return this.#properties.get(id);
  }

  /** Of a collection, its text. */
  sourceOf(id: number): string {
    const [kind, [from, to]] = [this.kindOf(id), this.rangeOf(id)];
    const quote = Number(kind === 'QUOTE_SINGLE' || kind === 'QUOTE_DOUBLE');
    return (
      this.#properties.get(id)?.source ?? this.text.slice(from + (kind === 'alias' ? 1 : quote), to - quote)
    );
  }

  nodeAt(id: number): YamlNode | null {
    return id === NO_NODE ? null : new YamlNode(this, id);
  }
}

type Range = readonly [from: number, to: number, ...unknown[]];

export interface Pair {
  key: YamlNode | null;
  value: YamlNode | null;
}

/** One node of a table. Its items become objects only when they are asked for. */
export class YamlNode {
  readonly table: NodeTable;
  readonly id: number;
  #items: (Pair | YamlNode | null)[] | undefined;

  constructor(table: NodeTable, id: number) {
    this.table = table;
    this.id = id;
  }

  get kind(): NodeKind {
    return this.table.kindOf(this.id);
  }

  get range(): Range {
    return this.table.rangeOf(this.id);
  }

  get source(): string {
    return this.table.sourceOf(this.id);
  }

  get anchor(): string | undefined {
    return this.table.propertiesOf(this.id)?.anchor;
  }

  get flow(): boolean {
    return this.kind.startsWith('flow');
  }

  get items(): (Pair | YamlNode | null)[] {
    if (this.#items) return this.#items;
    const children = Array.from(this.table.childrenOf(this.id), (id) => this.table.nodeAt(id));
    this.#items = isMapKind(this.kind)
      ? chunks(children, 2).map(([key, value = null]) => ({ key, value }))
      : children;
    return this.#items;
  }
}

type Of<Kind, Item = never> = { kind: Kind; items: Item[] } & YamlNode;
export type MapNode = Of<'map' | 'flow-map', Pair>;
export type SeqNode = Of<'seq' | 'flow-seq', YamlNode>;
export type ScalarNode = Of<Exclude<NodeKind, 'alias' | Collection['kind']>>;
export type Collection = MapNode | SeqNode;

export const isMapKind = (kind: NodeKind): boolean => kind === 'map' || kind === 'flow-map';
export const isSeqKind = (kind: NodeKind): boolean => kind === 'seq' || kind === 'flow-seq';

export const isMap = (node: unknown): node is MapNode => node instanceof YamlNode && isMapKind(node.kind);
export const isSeq = (node: unknown): node is SeqNode => node instanceof YamlNode && isSeqKind(node.kind);
export const isCollection = (node: unknown): node is Collection => isMap(node) || isSeq(node);
export const isAlias = (node: unknown): node is Of<'alias'> =>
  node instanceof YamlNode && node.kind === 'alias';
export const isScalar = (node: unknown): node is ScalarNode =>
  node instanceof YamlNode && !isCollection(node) && !isAlias(node);
export const isPair = (item: unknown): item is Pair => !!item && !(item instanceof YamlNode);
