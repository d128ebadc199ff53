import { anyOf } from '../../lib/core/model/glob.ts';

/** Stands where a file has `{{ ... }}`, which Helm or an ApplicationSet has yet to fill in. */
export const TEMPLATE = 'tagwiretemplate';

const MAX_ACTION_LENGTH = 4000;
const ONLY_ACTIONS = new RegExp(`^([ \\t]*)(?:${TEMPLATE}[ \\t]*)+(?=\\r?$)`, 'gm');

export const isTemplate = (value: unknown): boolean => JSON.stringify(value ?? '').includes(TEMPLATE);

/** The text as YAML that a parser takes, with every line where it was. A line of actions alone, such as `{{ end }}`, becomes a comment. */
export function withoutTemplates(text: string): string {
  const [first = '', ...rest] = text.split('{{');
  const parts = rest.map((part) => {
    const end = part.indexOf('}}');
    if (end < 0 || end > MAX_ACTION_LENGTH) return `{{${part}`;
    return TEMPLATE + part.slice(0, end).replaceAll(/[^\n]/g, '') + part.slice(end + 2);
  });
  return [first, ...parts].join('').replaceAll(ONLY_ACTIONS, `$1# ${TEMPLATE}`);
}

/** Whether a text may become `filled`. */
export function mayBeFilledAs(text: string, filled: string): boolean {
  return anyOf([text.replaceAll(TEMPLATE, '*')])(filled);
}

/** For messages. */
export const asWritten = (text: string): string => text.replaceAll(TEMPLATE, '{{…}}');
