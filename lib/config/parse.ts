import { isNode, LineCounter, parseAllDocuments, type Document } from 'yaml';
import type * as z from 'zod/mini';
import { formatPath } from '../core/edits/tree.ts';
import type { Path } from '../core/model/change.ts';
import { isRecord } from '../core/model/collections.ts';
import { messageOf, UsageError } from '../core/model/fault.ts';
import { excerpt, nearest } from '../core/model/words.ts';
import { configSchema, type Config } from './schema.ts';

const KINDS: Record<string, string> = {
  string: 'text (put quotes around a number)',
  boolean: 'true or false',
  number: 'a number',
  int: 'a whole number',
  array: 'a list',
  object: 'a mapping of keys to values',
  record: 'a mapping of names to settings',
};

const ENVIRONMENT_KEYS = new Set<PropertyKey | undefined>([
  'match',
  'defaults',
  'require',
  'after',
  'pairBy',
]);

function describe(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return 'is missing. Add it.';
  if (issue.code === 'invalid_type') return `must be ${KINDS[issue.expected] ?? issue.expected}.`;
  if (issue.code !== 'invalid_value') return undefined;
  const words = issue.values.map(String);
  const guess = typeof issue.input === 'string' ? ` Did you mean "${nearest(issue.input, words)}"?` : '';
  return `must be one of ${words.join(', ')}.${guess}`;
}

/**
 * A top-level key whose entries are all commented out reads as null, and means the same as no key.
 * Deeper down a null stays an error: an empty `selector:` must not come to mean every Application.
 */
function withoutEmptySections(value: unknown): unknown {
  if (!isRecord(value)) return value ?? {};
  const isSwitch = (key: string): boolean => ['dryRun', 'pause', 'window'].includes(key);
  const isEmpty = (key: string): boolean =>
    value[key] === null && key in configSchema.shape && !isSwitch(key);
  return Object.fromEntries(Object.entries(value).filter(([key]) => !isEmpty(key)));
}

function offsetOf(document: Document | undefined, path: PropertyKey[]): number {
  for (let length = path.length; length > 0; length--) {
    const node = document?.getIn(path.slice(0, length), true);
    if (isNode(node) && node.range) return node.range[0];
  }
  return 0;
}

/** Fails with a UsageError that names the file, line, key and fix of each problem. */
export function parseConfig(source: string, file: string): Config {
  const lineCounter = new LineCounter();
  const at = (offset: number): string => `${file}:${Math.max(lineCounter.linePos(offset).line, 1)}`;
  const documents = parseAllDocuments(source, { lineCounter, merge: true, prettyErrors: false });
  // Text from a web page or a chat has these, and YAML reads them as part of a key.
  const pasted = source.search(/^[ -]*(?:[\w.-]+:)?\u00A0/m);
  const causes = pasted < 0 ? [] : [`${at(pasted)}: has a no-break space. Type that line's spaces again.`];
  const refusal = (...problems: string[]): UsageError => new UsageError([...causes, ...problems].join('\n'));
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error?.code === 'DUPLICATE_KEY') {
    const [key] = source.slice(error.pos[0]).split(/[:\r\n]/, 1);
    throw refusal(`${at(error.pos[0])}: ${excerpt(key ?? '')} is there twice. Merge the two into one.`);
  }
  if (error) throw refusal(`${at(error.pos[0])}: not valid YAML: ${error.message}. Mend that line.`);

  let filled: { document: Document; value: unknown }[];
  try {
    filled = documents.map((document) => ({ document, value: document.toJS() as unknown }));
  } catch (cause) {
    throw new UsageError(`${file}: not valid YAML: ${messageOf(cause)}.`);
  }
  const [first, second] = filled.filter(({ value }) => value !== null);
  if (second) throw new UsageError(`${file}: has several YAML documents. Remove the "---" between them.`);

  const parsed = configSchema.safeParse(withoutEmptySections(first?.value), { error: describe });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map((issue) => {
    const place =
      issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
    const isOfEnvironment = place.length === 1 && ENVIRONMENT_KEYS.has(place[0]);
    const message = isOfEnvironment
      ? `"${String(place[0])}" belongs in an item of "environments". Move it there.`
      : issue.message;
    return `${at(offsetOf(first?.document, place))}: ${formatPath(issue.path as Path) || 'the file'}: ${message}`;
  });
  throw refusal(...problems);
}
