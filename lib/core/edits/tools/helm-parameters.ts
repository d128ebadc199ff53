import type { Source } from '../../model/application.ts';
import type { Change } from '../../model/change.ts';
import { fieldOf, spelledAs } from '../tree.ts';
import type { ListLocation } from './tool.ts';
import { valueSetOfList, valueSetOfText, valueSetOfTree, type ValueSet } from './value-sets.ts';

/** The values that stand in a source's own `helm` block. */

/** Whether `--set` would turn the value into a number, a boolean or null. */
export const needsForceString = (value: string): boolean => /^(?:0|[1-9]\d*|true|false|null)$/i.test(value);

export const isForced = (entry: unknown): boolean =>
  /^(?:true|yes|on|y)$/i.test(fieldOf(entry, 'forceString') ?? '');

export function valueSetOfParameters(
  origin: string,
  entries: readonly unknown[],
  location: ListLocation,
): ValueSet {
  const force = location.endsWith('override') ? 'forcestring' : 'forceString';
  const writesAll = location === 'spec' || location === 'new-override';
  const alongside = (entry: unknown, value: string): Change[] =>
    !isForced(entry) && (writesAll || needsForceString(value))
      ? [{ path: spelledAs(entry, [force]), value: true }]
      : [];
  return valueSetOfList(origin, entries, { field: 'value', extra: { [force]: true }, alongside });
}

/** `valuesObject` if there is one, since Argo CD then ignores `values`. */
export function inlineValueSets({ helm }: Source): ValueSet[] {
  if (helm?.valuesObject) return [valueSetOfTree('helm.valuesObject', helm.valuesObject)];
  return typeof helm?.values === 'string' ? [valueSetOfText('helm.values', helm.values)] : [];
}
