import { runInNewContext } from 'node:vm';
import type { ErrorObject, Options } from 'ajv';
import { RE2JS } from 're2js';
import { formatValuePath } from '../../../edits/tree.ts';
import { unique } from '../../../model/collections.ts';
import { SECOND } from '../../../model/duration.ts';
import { messageOf } from '../../../model/fault.ts';
import { excerpt } from '../../../model/words.ts';
import { mappingAt, overlay, type HelmValues } from './helm-values.ts';
import { defaultsOfParts, enabledParts, type ChartPart } from './parts.ts';

/** Checks values against a chart's `values.schema.json`, as Helm does before it renders. */

const SCHEMA_MS = 5 * SECOND;

// Helm's patterns are Go's, whose time is linear.
const goPattern = Object.assign(
  (pattern: string) => {
    const compiled = RE2JS.compile(pattern);
    return { test: (text: string) => compiled.test(text), toString: () => pattern };
  },
  { code: '' },
);

const OPTIONS: Options = {
  allErrors: true,
  strict: false,
  validateSchema: false,
  validateFormats: false,
  logger: false,
  inlineRefs: false,
  code: { regExp: goPattern, optimize: false },
};

/** Leaves out each reference to another document, so that nothing is fetched, and the keywords of draft 4 that later drafts refuse. */
function localSchema(text: string): object {
  return JSON.parse(text, (key, value: unknown) => {
    if (typeof value === 'boolean') return /^exclusiveM(?:in|ax)imum$/.test(key) ? undefined : value;
    if (typeof value !== 'string') return value;
    return key === 'id' || key === '$id' || (key === '$ref' && !value.startsWith('#')) ? undefined : value;
  }) as object;
}

function describeViolation(
  { instancePath, keyword, message, params }: ErrorObject,
  at: readonly string[],
): string {
  const inner = instancePath
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  const name = (...more: unknown[]): string =>
    excerpt(formatValuePath([...at, ...inner, ...more.map(String)]), 120) || 'the values';
  if (keyword === 'additionalProperties')
    return `its schema does not allow ${name(params.additionalProperty)}`;
  if (keyword === 'required') return `its schema requires ${name(params.missingProperty)}`;
  const allowed = keyword === 'enum' ? `: ${excerpt(JSON.stringify(params.allowedValues), 100)}` : '';
  return `by its schema, ${name()} ${excerpt(message ?? 'is wrong', 120)}${allowed}`;
}

async function violationsOf(text: string, values: HelmValues, at: readonly string[]): Promise<string[]> {
  const { Ajv2019, Ajv2020 } = await import('./validators.ts');
  // The validator of draft 2019-09 also takes the drafts before it.
  const Validator = text.includes('draft/2020-12') ? Ajv2020 : Ajv2019;
  const check = (): ErrorObject[] => {
    const validate = new Validator(OPTIONS).compile({ ...localSchema(text), $async: false });
    return validate(values) ? [] : (validate.errors ?? []);
  };
  // A schema can take exponential time, and only this can stop code that does not yield.
  const errors = runInNewContext('check()', { check }, { timeout: SCHEMA_MS }) as ErrorObject[];
  const choices = errors.filter(({ keyword }) => keyword === 'anyOf' || keyword === 'oneOf');
  const isOfBranch = ({ schemaPath }: ErrorObject): boolean =>
    choices.some((one) => schemaPath.startsWith(`${one.schemaPath}/`));
  return errors
    .filter((error) => error.keyword !== 'if' && !isOfBranch(error))
    .map((error) => describeViolation(error, at));
}

export interface SchemaVerdict {
  violations: string[];
  /** Sentences on the schemas that could not be applied. */
  unchecked: string[];
}

/** Each enabled subchart's schema applies to its own part of the values. */
export async function checkSchemas(parts: readonly ChartPart[], set: HelmValues): Promise<SchemaVerdict> {
  const enabled = enabledParts(parts, set);
  const all = overlay(set, defaultsOfParts(enabled), true);
  const verdict: SchemaVerdict = { violations: [], unchecked: [] };
  for (const { at, schema } of enabled) {
    if (!schema?.trim()) continue;
    const own = mappingAt(all, at);
    const values =
      at.length > 0
        ? { ...own, global: overlay(mappingAt(all, ['global']), mappingAt(own, ['global'])) }
        : own;
    await violationsOf(schema, values, at).then(
      (found) => verdict.violations.push(...found.slice(0, 1000)),
      (error: unknown) =>
        verdict.unchecked.push(
          `The values.schema.json of ${at.join('.') || 'the chart'} could not be applied: ${excerpt(messageOf(error), 200)}`,
        ),
    );
  }
  return { ...verdict, violations: unique(verdict.violations) };
}
