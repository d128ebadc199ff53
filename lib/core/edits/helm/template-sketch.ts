import { remember } from '../../model/collections.ts';

/**
 * A rough rendering of templates in which every tag is set. Marks stand for the tags, for `appVersion` and for all that
 * is not known, so the result shows what is written around a tag.
 */

export const [OPEN, CLOSE, UNKNOWN] = ['\ue000', '\ue001', '\ue002'];
const APP_VERSION = '\ue003';
/** Among a mark's paths: the `appVersion` that stands in for an empty tag has nothing of its own on that side. */
export const [BARE_BEFORE, BARE_AFTER] = ['<', '>'];
/** Starts the path of a value that a helper was handed, of which only the last key is known. */
export const ANY_BLOCK = '*.';

const MAX_DEPTH = 40;
const MAX_VALUE_LENGTH = 2000;
const TOKEN = /"(?:\\.|[^"\\])*"?|`[^`]*`?|[()|]|[^\s()|]+/g;
const CHOOSES = new Set(['default', 'coalesce', 'or', 'ternary']);
const OPENS_BLOCK = new Set(['if', 'with', 'range', 'define', 'block']);

type Part = string | { words: string[]; branches?: Part[][] };
type Variables = Map<string, string>;

const hasTag = (text: string): boolean => text.includes(OPEN);
const isOnlyTag = (text: string): boolean => text.startsWith(OPEN) && text.indexOf(CLOSE) === text.length - 1;

function partsOf(text: string): Part[] {
  const [first = '', ...pieces] = text.split('{{');
  const top: Part[] = [];
  const open: Part[][][] = [];
  const add = (part: Part): unknown => (open.at(-1)?.at(-1) ?? top).push(part);
  let literal = first;
  for (const piece of pieces) {
    const [action = '', ...rest] = piece.split('}}');
    add(action.startsWith('-') ? literal.trimEnd() : literal);
    literal = action.endsWith('-') ? rest.join('}}').trimStart() : rest.join('}}');
    const words = action.replaceAll(/^-|-$/g, '').match(TOKEN) ?? [];
    const [keyword = '/*'] = words;
    if (keyword === 'end') open.pop();
    else if (keyword === 'else') open.at(-1)?.push([]);
    else if (OPENS_BLOCK.has(keyword)) {
      const branches = [[]];
      add({ words, branches });
      open.push(branches);
    } else if (!keyword.startsWith('/*')) add({ words });
  }
  add(literal);
  return top;
}

/** Of values that stand in for each other: the one with a tag, which notes what takes its place when it is empty. */
function chosen(values: readonly string[]): string | undefined {
  const fallback = values.find((value) => value.includes(APP_VERSION));
  const tags = values.filter(hasTag);
  if (tags.length === 0) return fallback;
  if (!tags.every(isOnlyTag)) return tags.join('\n');
  const sides = [
    fallback?.startsWith(APP_VERSION) && BARE_BEFORE,
    fallback?.endsWith(APP_VERSION) && BARE_AFTER,
  ];
  return OPEN + [...tags.map((tag) => tag.slice(1, -1)), ...sides].filter(Boolean).join(' ') + CLOSE;
}

function valueOfWord(word: string, variables: Variables): string {
  if (/^["`]/.test(word)) return word.slice(1, -1);
  if (word.endsWith('.Chart.AppVersion')) return APP_VERSION;
  if (!word.includes('.') || !/(?:tag|version)$/i.test(word) || /\.(?:Chart|Capabilities)\./.test(word))
    return variables.get(word) ?? UNKNOWN;
  const path = word.split('.Values.')[1] ?? ANY_BLOCK + word.slice(word.lastIndexOf('.') + 1);
  return OPEN + path + CLOSE;
}

class Sketch {
  readonly #definitions = new Map<string, Part[]>();
  readonly #included = new Map<string, string>();
  readonly #files: Part[][];
  #depth = 0;

  constructor(texts: readonly string[]) {
    this.#files = texts.map(partsOf);
    for (const part of this.#files.flat()) {
      if (typeof part !== 'string' && part.words[0] === 'define')
        this.#definitions.set(part.words[1]?.slice(1, -1) ?? '', part.branches?.[0] ?? []);
    }
  }

  text(): string {
    const files = this.#files.map((parts) => this.#render(parts, new Map()));
    const unused = [...this.#definitions.keys()].filter((name) => !this.#included.has(name));
    return [...files, ...unused.map((name) => this.#include(name))].join('\n');
  }

  #deeper(make: () => string): string {
    if (this.#depth >= MAX_DEPTH) return UNKNOWN;
    this.#depth++;
    const made = make();
    this.#depth--;
    return made;
  }

  #include(name: string): string {
    return remember(this.#included, name, () => {
      // A helper may include itself.
      this.#included.set(name, UNKNOWN);
      const text = this.#render(this.#definitions.get(name) ?? [UNKNOWN], new Map());
      if (text.length <= MAX_VALUE_LENGTH) return text;
      return `${text.split('\n').filter(hasTag).join('\n').slice(0, MAX_VALUE_LENGTH)}\n`;
    });
  }

  #render(parts: readonly Part[], variables: Variables): string {
    const textOf = (part: Part): string => {
      if (typeof part === 'string') return part;
      return part.branches
        ? this.#block(part.words, part.branches, variables)
        : this.#action(part.words, variables);
    };
    return this.#deeper(() => parts.map(textOf).join(''));
  }

  #block([keyword, ...condition]: string[], branches: Part[][], variables: Variables): string {
    if (keyword === 'define') return '';
    const [tested, dot] = [this.#pipeline(condition.values(), variables), variables.get('.') ?? UNKNOWN];
    if (keyword === 'with') variables.set('.', tested);
    const texts = branches.map((parts) => this.#render(parts, variables));
    variables.set('.', dot);
    const withVersion = chosen(texts);
    if (withVersion && hasTag(withVersion)) return withVersion;
    if (hasTag(tested)) return texts[Number(condition.includes('not') || condition.includes('empty'))] ?? '';
    // Only what could be part of a tag matters, and not a digest or a new line.
    const mayAdd = texts.some((text) => /^[\w.\ue002-]/.test(text));
    return withVersion ?? (mayAdd ? UNKNOWN : (texts[0] ?? ''));
  }

  #action(words: string[], variables: Variables): string {
    const [name = '', sign] = words;
    if (sign !== ':=' && sign !== '=') return this.#pipeline(words.values(), variables);
    const [before = '', value] = [variables.get(name), this.#pipeline(words.slice(2).values(), variables)];
    // An assignment is most often under a condition, so a tag that the variable had may stay.
    const isAlternative = sign === '=' && (!hasTag(before) || !hasTag(value));
    variables.set(name, (isAlternative && chosen([before, value])) || value);
    return '';
  }

  /** Reads up to the closing parenthesis. */
  #pipeline(words: Iterator<string>, variables: Variables): string {
    let [name, values, piped] = ['', [] as string[], [] as string[]];
    for (;;) {
      const word = words.next().value as string | undefined;
      if (word === undefined || word === ')' || word === '|') {
        const result = this.#call(name, [...values, ...piped]).slice(0, MAX_VALUE_LENGTH + 1);
        if (word !== '|') return result;
        [name, values, piped] = ['', [], [result]];
      } else if (word === '(') values.push(this.#deeper(() => this.#pipeline(words, variables)));
      else if (!name && values.length === 0 && /^[a-z]/i.test(word)) name = word;
      else values.push(valueOfWord(word, variables));
    }
  }

  #call(name: string, values: string[]): string {
    const [first = UNKNOWN, ...rest] = values;
    if (CHOOSES.has(name)) return chosen(values) ?? UNKNOWN;
    if (name === 'printf') return first.replaceAll(/%[a-z]/g, () => rest.shift() ?? UNKNOWN);
    if (name === 'print') return values.join('');
    if (name === 'include' || name === 'template') return this.#include(first);
    // Most functions, such as `quote` and `toString`, leave a version as it is.
    return (
      values.find(hasTag) ?? values.find((value) => value.includes(APP_VERSION)) ?? (name ? UNKNOWN : first)
    );
  }
}

export const sketchOf = (texts: readonly string[]): string => new Sketch(texts).text();
