import { lineEndOf, nextLine } from './layout.ts';
import type { ScalarNode } from './nodes.ts';
import { renderString, type Quoting } from './scalars.ts';

const QUOTING: Record<string, Quoting> = { PLAIN: 'plain', QUOTE_SINGLE: 'single' };

function commonEnds(a: readonly string[], b: readonly string[]): { head: number; tail: number } {
  const shortest = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shortest && a[head] === b[head]) head++;
  while (head + tail < shortest && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return { head, tail };
}

/** A `|` scalar has one line of text for each line of its value, so the lines that differ are swapped. */
function swapLines(written: string, before: string, after: string, eol: string): string {
  const [oldLines, newLines] = [before.split('\n'), after.split('\n')];
  const { head, tail } = commonEnds(oldLines, newLines);
  const rows = written.split(/\r?\n/);
  const filled = oldLines.findIndex((line) => line.trim() !== '');
  const indent = ' '.repeat((rows[filled + 1]?.length ?? 0) - (oldLines[filled]?.length ?? 0));
  const added = newLines.slice(head, newLines.length - tail).map((line) => line && indent + line);
  return rows.toSpliced(head + 1, oldLines.length - head - tail, ...added).join(eol);
}

/** In a folded or quoted text, the one word that differs is swapped where it stands. */
function swapWord(written: string, before: string, after: string, from: number): string | undefined {
  const [oldWords, newWords] = [before.split(/(\s+)/), after.split(/(\s+)/)];
  const { head, tail } = commonEnds(oldWords, newWords);
  const word = oldWords.slice(head, oldWords.length - tail).join('');
  if (word === '') return undefined;
  const earlier = oldWords.slice(0, head).join('').split(word).length - 1;
  const parts = written.slice(from).split(word);
  const replacement = newWords.slice(head, newWords.length - tail).join('');
  const [left, right] = [parts.slice(0, earlier + 1), parts.slice(earlier + 1)];
  return written.slice(0, from) + left.join(word) + replacement + right.join(word);
}

/** Texts that may stand in place of the scalar to give it a new value, the smallest change first. */
export function rewritings(body: string, node: ScalarNode, value: string): string[] {
  const written = body.slice(node.range[0], node.range[1]);
  const isBlock = node.kind === 'BLOCK_LITERAL' || node.kind === 'BLOCK_FOLDED';
  const whole = renderString(value, QUOTING[node.kind] ?? 'double');
  if (!isBlock && !/\s/.test(node.source)) return [whole];
  return [
    node.kind === 'BLOCK_LITERAL' ? swapLines(written, node.source, value, lineEndOf(body)) : undefined,
    swapWord(written, node.source, value, isBlock ? nextLine(written, 1) : 0),
    whole + written.slice(written.trimEnd().length),
  ].filter((text) => text !== undefined);
}
