import { remember } from '../../model/collections.ts';
import { parseJson } from '../../model/parsing.ts';
import type { YamlFile } from './file.ts';
import { isCollection, isMap, isPair, isSeq, NO_NODE, YamlNode } from './nodes.ts';

/** Where things stand in a file's text, and the habits that added lines follow. */

export interface Style {
  eol: string;
  /** How far a nested mapping, and a list under a key, are indented. */
  mapIndent: number;
  listIndent: number;
  json: boolean;
}

export const lineStart = (text: string, at: number): number =>
  at === 0 ? 0 : text.lastIndexOf('\n', at - 1) + 1;

export const columnOf = (text: string, at: number): number => at - lineStart(text, at);

export const startsLine = (text: string, at: number): boolean =>
  text.slice(lineStart(text, at), at).trim() === '';

/** Where the line after the one that ends at or beyond `at` starts, or the end of the text. */
export function nextLine(text: string, at: number): number {
  return text.indexOf('\n', Math.max(at - 1, 0)) + 1 || text.length;
}

export const lineEndOf = (text: string): string => /\r?\n/.exec(text)?.[0] ?? '\n';

/** Where a node, or a pair's key, starts. */
export function startOf(item: unknown): number {
  return ((isPair(item) ? item.key : item) as YamlNode).range[0];
}

/** The column of a block collection's items. An anchor or a tag on the first key stands before the key's own start. */
export function indentOf(text: string, collection: unknown): number {
  const start = startOf(collection);
  const before = text.slice(lineStart(text, start), start);
  const properties = before.search(/(?<!\S)[&!]/);
  return properties < 0 ? before.length : properties;
}

/** Where the last value inside ends. A block collection's own range takes in the comments after it. */
export function endOf(item: unknown): number {
  if (isPair(item)) return endOf(item.value ?? item.key);
  return isCollection(item) && !item.flow ? endOf(item.items.at(-1)) : (item as YamlNode).range[1];
}

/** Steps back over spaces, to just after what stands before them. */
export function beforeSpaces(text: string, at: number): number {
  let index = at;
  while (text[index - 1] === ' ' || text[index - 1] === '\t') index--;
  return index;
}

const styles = new WeakMap<YamlFile['documents'], Style>();

export const styleOf = (file: YamlFile): Style => remember(styles, file.documents, () => findStyle(file));

function findStyle({ body, documents }: YamlFile): Style {
  let mapIndent: number | undefined;
  let listIndent: number | undefined;
  function visit(node: YamlNode | null): void {
    if (!isCollection(node) || node.flow) return;
    const { table } = node;
    // By id, since `items` would keep an object for every node of the file.
    const children = table.childrenOf(node.id);
    for (const [index, id] of children.entries()) {
      if (mapIndent !== undefined && listIndent !== undefined) return;
      const value = table.nodeAt(id);
      const key = isMap(node) && index % 2 === 1 && table.nodeAt(children[index - 1] ?? NO_NODE);
      if (key && isCollection(value) && !value.flow) {
        const indent = indentOf(body, value) - indentOf(body, key);
        if (isMap(value) && indent > 0) mapIndent ??= indent;
        if (isSeq(value) && indent >= 0) listIndent ??= indent;
      }
      visit(value);
    }
  }
  for (const { root } of documents) visit(root);
  return {
    eol: lineEndOf(body),
    mapIndent: mapIndent ?? (listIndent || 2),
    listIndent: listIndent ?? 0,
    json: typeof parseJson(body) === 'object',
  };
}
