import { RE2JS } from 're2js';
import { invalidSettings, messageOf } from '../model/fault.ts';
import { regexSize } from './regex-size.ts';

/** Users' patterns. All run on RE2, whose time is linear whatever they write. Each fails with `invalid-settings`. */

const MAX_LENGTH = 2000;

function compile(expression: string, written: string, kind: string): RE2JS {
  if (expression.length > MAX_LENGTH) throw invalidSettings(`This ${kind} is too long. Shorten it.`);
  try {
    return RE2JS.compile(expression);
  } catch (error) {
    const problem = messageOf(error).replace(/^error parsing regexp: /, '');
    throw invalidSettings(`"${written}" is not a valid ${kind}: ${problem}.`);
  }
}

function compileRegex(expression: string): RE2JS {
  if (regexSize(expression) > MAX_LENGTH) {
    throw invalidSettings(
      `This regular expression is too long: with its repeats written out, it is past the limit of ${MAX_LENGTH} characters. Shorten it, or use + for a count.`,
    );
  }
  return compile(expression, expression, "regular expression in Go's syntax");
}

/** Unanchored, as in Go. */
export function compilePattern(expression: string): (text: string) => boolean {
  const pattern = compileRegex(expression);
  return (text) => pattern.test(text);
}

/** Gives the text of the one group, or undefined where the tag does not match. */
export function compileSortKey(expression: string): (tag: string) => string | undefined {
  const pattern = compileRegex(expression);
  if (pattern.groupCount() !== 1) {
    throw invalidSettings(
      `"${expression}" must have exactly one group, as "^(.+)-alpine$" has. Write any other as "(?:...)".`,
    );
  }
  return (tag) => {
    const matcher = pattern.matcher(tag);
    return (matcher.find() && matcher.group(1)) || undefined;
  };
}

function globPart(part: string): string {
  if (part === '*') return '.*';
  if (part === '?') return '.';
  if (part.startsWith('[')) return part.replace(/^\[!/, '[^');
  return RE2JS.quote(part.replace(/^\\/, ''));
}

/** `*`, `?` and `[a-z]`, over the whole text. */
export function compileGlob(glob: string): (text: string) => boolean {
  const parts = glob.match(/\[[^\]]*\]?|\\?./gs) ?? [];
  const pattern = compile(`^${parts.map(globPart).join('')}$`, glob, 'pattern of *, ? and [a-z]');
  return (text) => pattern.test(text);
}

/** A glob, or `regexp:EXPR`. */
export function compileIgnoredTag(pattern: string): (tag: string) => boolean {
  const expression = pattern.replace(/^regexp:/, '');
  return expression === pattern ? compileGlob(pattern) : compilePattern(expression);
}
