import * as yaml from 'yaml';
import { lexemesOf } from './lexemes.ts';
import { NO_NODE, NodeTable } from './nodes.ts';
import type { Sliced } from './slices.ts';

/**
 * Parses a text into a table of nodes. The library would keep every token until the end, which takes 250 times the
 * text's size. So after each slice, the finished items of the open collections are taken from it and composed.
 */

// So few that they are garbage before V8 would move them to its old generation.
const TOKENS_IN_A_SLICE = 128;
const SLICES_BETWEEN_PAUSES = 16;
const MAX_DEPTH = 400;

// The check for unique keys takes quadratic time; an edit checks the keys on its own path instead.
// Go's parser, which Helm and Kustomize use, is not strict either.
const OPTIONS = {
  schema: 'failsafe',
  uniqueKeys: false,
  resolveKnownTags: false,
  strict: false,
  keepSourceTokens: true,
};

type Token = yaml.CST.Token;
type OpenCollection = yaml.CST.BlockMap | yaml.CST.BlockSequence | yaml.CST.FlowCollection;

const madeUp = (
  type: yaml.CST.SourceToken['type'],
  source: string,
  offset: number,
): yaml.CST.SourceToken => ({
  type,
  source,
  offset,
  indent: 0,
});

/** Stands for the items that were taken from a flow collection, since the next one starts with a comma. */
const placeholderAt = (offset: number): yaml.CST.CollectionItem => ({
  start: [],
  key: { type: 'scalar', source: 'x', offset, indent: 0 },
  sep: [],
});

function withClosingBracket(open: OpenCollection): OpenCollection {
  if (open.type !== 'flow-collection') return open;
  const end =
    open.start.source === '{'
      ? madeUp('flow-map-end', '}', open.offset)
      : madeUp('flow-seq-end', ']', open.offset);
  return { ...open, end: [end] };
}

class Composition {
  readonly table: NodeTable;
  readonly roots: number[] = [];
  readonly #parser = new yaml.Parser();
  readonly #composer = new yaml.Composer(OPTIONS);
  /** Those of the document that is open. */
  #directives: Token[] = [];
  /** By collection: the children that were taken from it. */
  readonly #taken = new Map<Token, number[]>();

  constructor(text: string) {
    this.table = new NodeTable(text);
  }

  read(lexeme: string): void {
    for (const token of this.#parser.next(lexeme)) this.#compose(token);
    if (this.#parser.stack.length > MAX_DEPTH)
      throw new Error(`it nests deeper than the limit of ${MAX_DEPTH}`);
  }

  end(): void {
    for (const token of this.#parser.end()) this.#compose(token);
    for (const document of this.#composer.end()) this.roots.push(this.#add(this.#contentOf(document)));
  }

  /** The parser goes on with the last item alone. */
  takeFinishedItems(): void {
    for (const open of this.#parser.stack) {
      if (!('items' in open)) continue;
      const isFlow = open.type === 'flow-collection';
      const items: yaml.CST.CollectionItem[] = open.items;
      const taken = this.#taken.get(open);
      const lastFinished = items.at(-2);
      const isDue = items.length > (isFlow && taken ? 2 : 1) && !!(lastFinished?.sep ?? lastFinished?.value);
      if (!isDue) continue;
      const finished = items.splice(0, items.length - 1, ...(isFlow ? [placeholderAt(open.offset)] : []));
      const piece = this.#composeAlone({ ...open, items: finished } as OpenCollection);
      this.#taken.set(open, this.#addChildren(piece, taken));
    }
  }

  #compose(token: Token): void {
    if (token.type === 'directive') this.#directives.push(token);
    if (token.type === 'document') this.#directives = [];
    for (const document of this.#composer.next(token)) this.roots.push(this.#add(this.#contentOf(document)));
  }

  #composeAlone(piece: OpenCollection): yaml.YAMLMap | yaml.YAMLSeq {
    const { offset } = piece;
    const start = [madeUp('doc-start', '---', offset), madeUp('newline', '\n', offset)];
    const closing = new yaml.Parser();
    closing.stack.push({ type: 'document', offset, start }, withClosingBracket(piece));
    const [document] = new yaml.Composer(OPTIONS).compose([...this.#directives, ...closing.end()]);
    return this.#contentOf(document as yaml.Document.Parsed) as yaml.YAMLMap | yaml.YAMLSeq;
  }

  /** The parser's own words quote the file, which may hold secrets. */
  #contentOf({ errors: [error], contents }: yaml.Document.Parsed): unknown {
    if (!error) return contents;
    const line = this.table.text.slice(0, error.pos[0]).split('\n').length;
    throw new Error(
      `it is not valid YAML at line ${line} (${error.code.toLowerCase().replaceAll('_', ' ')})`,
    );
  }

  /** Appends to `taken`, whose placeholder is left out. */
  #addChildren({ items, flow }: yaml.YAMLMap | yaml.YAMLSeq, taken: number[] | undefined): number[] {
    const children = taken ?? [];
    for (const item of flow && taken ? items.slice(1) : items) {
      if (yaml.isPair(item)) children.push(this.#add(item.key), this.#add(item.value));
      else children.push(this.#add(item));
    }
    return children;
  }

  #add(node: unknown): number {
    if (!yaml.isNode(node)) return NO_NODE;
    const range = node.range ?? [0, 0];
    if (yaml.isAlias(node)) return this.table.add('alias', range, { source: node.source });
    const { tag, anchor, srcToken } = node;
    if (yaml.isScalar(node))
      return this.table.add(node.type ?? 'PLAIN', range, { source: node.source, tag, anchor });
    const children = this.#addChildren(node, srcToken && this.#taken.get(srcToken));
    if (srcToken) this.#taken.delete(srcToken);
    const kind = yaml.isMap(node) ? 'map' : 'seq';
    return this.table.add(node.flow ? `flow-${kind}` : kind, range, { tag, anchor }, children);
  }
}

/** The id of each document's root. Throws an error whose message completes "The file was left alone:". */
export function* composeNodes(
  text: string,
  tokensInASlice = TOKENS_IN_A_SLICE,
): Sliced<{ table: NodeTable; roots: number[] }> {
  const composition = new Composition(text);
  let count = 0;
  for (const lexeme of lexemesOf(text)) {
    composition.read(lexeme);
    if (++count % tokensInASlice > 0) continue;
    composition.takeFinishedItems();
    if (count % (tokensInASlice * SLICES_BETWEEN_PAUSES) === 0) yield;
  }
  composition.end();
  return { table: composition.table, roots: composition.roots };
}
