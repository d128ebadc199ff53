import type { Path, PathStep } from '../model/change.ts';
import { invalidSettings } from '../model/fault.ts';
import { excerpt } from '../model/words.ts';
import { listAt, readValuePath, textAt, valueAt } from './tree.ts';

/** The KEY of `yaml:PATH#KEY`: a value path, in which `[field=value]` picks an item of a list. */

type KeyStep = PathStep | { field: string; value: string };

const NAME = String.raw`(?:[^.[\]\\\s]|\\.)+`;
const ITEM = String.raw`\[(?:\d{1,5}|[^=[\]]+=[^[\]]+)\]`;
const WHOLE = new RegExp(String.raw`^(?:${NAME}|${ITEM})(?:${ITEM}|\.${NAME})*$`);
const STEP = new RegExp(`${ITEM}|${NAME}`, 'g');

function stepOf(text: string): KeyStep {
  if (!text.startsWith('[')) return text.replaceAll(/\\(.)/g, '$1');
  const [field = '', ...value] = text.slice(1, -1).split('=');
  if (value.length === 0) return Number(field);
  return {
    field: field.trim(),
    value: value
      .join('=')
      .trim()
      .replace(/^(["'])(.*)\1$/, '$2'),
  };
}

/** Fails with `invalid-settings`. It takes the leading dot of `yq` too. */
export function parseYamlKey(written: string): KeyStep[] {
  const text = written.replace(/^\$?\./, '');
  if (WHOLE.test(text)) return (text.match(STEP) ?? []).map(stepOf);
  throw invalidSettings(
    `"${excerpt(written, 120)}" is not a key. Write it like "chart.version", "releases[0].version" or "elements[env=production].version".`,
  );
}

function stepsInto(holder: unknown, step: KeyStep): PathStep[] {
  if (typeof step !== 'object')
    return [Array.isArray(holder) && /^\d+$/.test(String(step)) ? Number(step) : step];
  const field = readValuePath(step.field) ?? [step.field];
  return (listAt(holder, []) ?? []).flatMap((item, index) =>
    textAt(item, field) === step.value ? index : [],
  );
}

/** The paths of the values that the key leads to. */
export function pathsAtKey(data: unknown, [step, ...rest]: readonly KeyStep[]): Path[] {
  if (data === undefined) return [];
  if (step === undefined) return [[]];
  return stepsInto(data, step).flatMap((next) =>
    pathsAtKey(valueAt(data, [next]), rest).map((path) => [next, ...path]),
  );
}
