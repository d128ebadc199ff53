import type { PathStep } from '../../model/change.ts';
import {
  beforeSpaces,
  columnOf,
  endOf,
  indentOf,
  lineStart,
  nextLine,
  startOf,
  startsLine,
  type Style,
} from './layout.ts';
import { isMap, isScalar, isSeq, YamlNode, type Collection } from './nodes.ts';
import { block, indented, inline, inlinePair, linesBelowKey, needsLines } from './render.ts';
import { rewritings } from './splice-string.ts';

/** Edits of the text at one node. Each offers splices, best first; the caller checks them. */

/** A text to stand in place of a range. */
export interface Splice {
  from: number;
  to: number;
  text: string;
}

const splice = (from: number, to: number, text: string): Splice => ({ from, to, text });

/** The splices are in the order of their ranges. */
export function spliced(body: string, splices: readonly Splice[]): string {
  const parts = splices.map(({ from, text }, index) => body.slice(splices[index - 1]?.to ?? 0, from) + text);
  return [...parts, body.slice(splices.at(-1)?.to ?? 0)].join('');
}

/** A file without a final line end stays without one. */
function insertLines(body: string, at: number, lines: string[], { eol }: Style): Splice {
  const text = lines.join(eol);
  return splice(at, at, at === 0 || body[at - 1] === '\n' ? text + eol : eol + text);
}

/** Gives content to a document that has none. */
export function fill(body: string, root: YamlNode | null, value: unknown, style: Style): Splice[] {
  const [from, to] = root?.range ?? [body.length, body.length];
  const lines = block(value, style);
  if (from < to) return [splice(from, to, lines.join(style.eol))];
  return [insertLines(body, nextLine(body, from), lines, style)];
}

export function replace(
  body: string,
  parent: Collection,
  node: YamlNode,
  value: unknown,
  style: () => Style,
): Splice[] {
  const [from, to] = [startOf(node), endOf(node)];
  // A number or null in JSON cannot stay bare.
  const isJsonLiteral = isScalar(node) && node.kind === 'PLAIN' && parent.flow && style().json;
  if (isScalar(node) && from < to && typeof value === 'string' && !isJsonLiteral) {
    return rewritings(body, node, value).map((text) => splice(from, to, text));
  }
  const afterIndicator = beforeSpaces(body, from);
  if (isScalar(node) && needsLines(value) && isMap(parent) && !parent.flow) {
    const lines = indented(linesBelowKey(value, style()), indentOf(body, parent));
    const end = from < to ? to : afterIndicator;
    // What follows the old value on its line, such as a comment, stays there.
    const rest = body.slice(end, body.indexOf('\n', end) + 1 || body.length);
    const { text: below } = insertLines(body, end + rest.length, lines, style());
    return [splice(afterIndicator, end + rest.length, rest + below)];
  }
  const text = inline(value, style());
  if (from === to) return [splice(afterIndicator, afterIndicator, ` ${text}`)];
  // A block list may stand in its key's column, where nothing else may.
  const isFlush = isSeq(node) && columnOf(body, from) === indentOf(body, parent);
  const end = body.slice(0, to).trimEnd().length;
  return [splice(from, end, ' '.repeat(isFlush ? style().mapIndent : 0) + text)];
}

function addToFlow(body: string, parent: Collection, item: string, style: Style): Splice {
  const last = parent.items.at(-1);
  if (last === undefined) return splice(parent.range[0] + 1, parent.range[0] + 1, item);
  const start = startOf(last);
  const gap = startsLine(body, start) ? style.eol + body.slice(lineStart(body, start), start) : ' ';
  return splice(endOf(last), endOf(last), `,${gap}${item}`);
}

/** Adds a key at the end of a mapping, or an item at the end of a list. */
export function add(
  body: string,
  parent: Collection,
  step: PathStep,
  value: unknown,
  style: Style,
): Splice[] {
  const isKey = typeof step === 'string';
  if (parent.flow) {
    return [addToFlow(body, parent, isKey ? inlinePair(step, value, style) : inline(value, style), style)];
  }
  const lines = indented(block(isKey ? { [step]: value } : [value], style), indentOf(body, parent));
  const atEnd = insertLines(body, nextLine(body, endOf(parent)), lines, style);
  const last = parent.items.at(-1);
  if (!isKey || !startsLine(body, startOf(last))) return [atEnd];
  const beforeLast = insertLines(body, lineStart(body, startOf(last)), lines, style);
  // After a block scalar that ends the file, a new line end would become part of its value.
  return endsInOpenBlock(body, parent) ? [beforeLast] : [atEnd, beforeLast];
}

function endsInOpenBlock(body: string, node: unknown): boolean {
  if (isMap(node)) return endsInOpenBlock(body, node.items.at(-1)?.value);
  if (isSeq(node)) return endsInOpenBlock(body, node.items.at(-1));
  return isScalar(node) && node.kind.startsWith('BLOCK') && body[endOf(node) - 1] !== '\n';
}

/** Where an item of a block collection starts: at its key, or at the dash before it. */
function blockItemStart(body: string, parent: Collection, index: number): number {
  if (isMap(parent)) return startOf(parent.items[index]);
  if (index === 0) return startOf(parent);
  const from = nextLine(body, endOf(parent.items[index - 1]));
  return from + body.slice(from).search(/(?<=^ *)-/m);
}

/** Removes an item from a collection that has others too. */
export function remove(body: string, parent: Collection, index: number): Splice[] {
  const [previous, item, next] = [index - 1, index, index + 1].map((at) => parent.items[at]);
  if (parent.flow) {
    const [from, to] = previous ? [endOf(previous), endOf(item)] : [startOf(item), startOf(next)];
    return [splice(from, to, '')];
  }
  const start = blockItemStart(body, parent, index);
  if (!startsLine(body, start)) return [splice(start, blockItemStart(body, parent, index + 1), '')];
  const end = nextLine(body, endOf(item));
  const from = lineStart(body, start);
  // A file without a final line end stays without one.
  const lineEnd = body[end - 1] === '\n' ? '' : (/\r?\n$/.exec(body.slice(0, from).slice(-2))?.[0] ?? '');
  return [splice(from - lineEnd.length, end, '')];
}
