import type { ApplicationSummary } from '../model/application.ts';
import { invalidSettings } from '../model/fault.ts';
import { formatVersion, type Version } from '../model/image.ts';
import { parseTemplate } from '../templates/template.ts';
import { NO_VALUE, type Struct } from '../templates/values.ts';

/** Fills an Application's names and labels into the operator's templates. A tenant writes them, so they must stay text. */

export interface VerificationFields extends Struct {
  Name: string;
  Namespace: string;
  Project: string;
  DestinationNamespace: string;
  Cluster: string;
  Version: string;
  Labels: Map<string, string>;
}

export function fieldsOf(
  { name, namespace, project, destination, labels }: ApplicationSummary,
  cluster: string,
  version: Version,
): VerificationFields {
  return {
    Name: name,
    Namespace: namespace,
    Project: project,
    DestinationNamespace: destination.namespace ?? '',
    Cluster: cluster,
    Version: version.tag ?? formatVersion(version),
    Labels: new Map(Object.entries(labels)),
  };
}

const SAMPLE = fieldsOf(
  { name: 'a', namespace: 'a', project: 'a', destination: { namespace: 'a' }, labels: {} },
  'a',
  { tag: 'a' },
);

// From Unicode's private range, so that no query has it.
const MARK = '\uE000';
const TOKEN = /#[^\n]*|([=!]~\s*)?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|`[^`]*`|\uE000/g;

/** PromQL reads these escapes in both kinds of quotes. */
export const asPromQlString = (text: string): string =>
  text.replaceAll(/[^\w.:/@+-]/gu, (character) =>
    `\\U${(character.codePointAt(0) ?? 0).toString(16).padStart(8, '0')}`.replace(
      /^\\U000000([0-7])/,
      '\\x$1',
    ),
  );

const asRegex = (text: string): string =>
  asPromQlString(text.replaceAll(/[\\^$.*+?()[\]{}|]/g, '\\$&')).replaceAll('\\x5c', '\\\\');

/** An empty value would match nothing, and so find no errors. */
function present(value: string): string {
  if (value && value !== NO_VALUE) return value;
  throw invalidSettings('It needs a label or a destination namespace that this Application does not have.');
}

function fill(query: string, fields: VerificationFields, check: (value: string) => string): string {
  const values: string[] = [];
  const marked = parseTemplate(query, 'The query').render(
    fields,
    (value) => (values.push(check(value)), MARK),
  );
  return marked.replaceAll(TOKEN, (token, operator?: string, quoted?: string) => {
    if (token.startsWith('#')) return token.replaceAll(MARK, () => (values.shift(), ''));
    if (!quoted && token.includes(MARK))
      throw invalidSettings(
        'A value stands outside double quotes, where it would be read as PromQL. Write it like namespace="{{ .DestinationNamespace }}".',
      );
    return token.replaceAll(MARK, () => (operator ? asRegex : asPromQlString)(values.shift() ?? ''));
  });
}

/** Fails with `invalid-settings`. */
export const renderQuery = (query: string, fields: VerificationFields): string =>
  fill(query, fields, present);

/** For a value that is compared here, and sent nowhere. */
export const renderLabel = (value: string, fields: VerificationFields): string =>
  parseTemplate(value, 'The label').render(fields, present);

export const checkLabel = (value: string): void => parseTemplate(value, 'The label').validate(SAMPLE);

export function checkQuery(query: string): void {
  parseTemplate(query, 'The query').validate(SAMPLE);
  fill(query, SAMPLE, String);
}
