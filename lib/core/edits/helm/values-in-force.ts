import type { Path } from '../../model/change.ts';
import { mergeValues } from '../merge-values.ts';
import { valueSetOfTree, type ValueSet } from '../tools/value-sets.ts';
import { startsWith, textAt, valueAt, withChange } from '../tree.ts';
import type { ValueFile } from '../value-files.ts';
import { disabledCharts, type Chart } from './chart.ts';
import { defaultsOf, type SourceValues } from './source-values.ts';

/** All the values of one source, as Helm lays them over each other. */
export interface ValuesInForce {
  /** From the highest precedence down to the first that could not be read, which may override the rest. */
  valueSets: ValueSet[];
  /** All that could be read, from the highest precedence down. */
  trees: unknown[];
  /** The same, merged, without the values of disabled subcharts. */
  merged: unknown;
  /** The same, without the parameters. */
  declared: unknown;
  /** The enabled charts. */
  charts: Chart[];
  /** The charts' own values. */
  defaults: ValueSet[];
  /** What could not be read, in whole sentences. */
  gaps: string[];
}

/** A values file that is to be written, in the place of the one that was read from the same path. */
export interface WrittenFile {
  valueSet: ValueSet;
  file: ValueFile;
}

export const isSameFile = (a: ValueFile | undefined, b: ValueFile): boolean =>
  a?.source === b.source && a.path === b.path;

/** `above` are the parameters and then the inline values. */
export function valuesInForce(
  above: readonly ValueSet[],
  { files, charts }: SourceValues,
  written?: WrittenFile,
): ValuesInForce {
  const listed = files.map(({ origin, file, values }) => {
    if (written && isSameFile(file, written.file)) return written.valueSet;
    return values === undefined ? undefined : valueSetOfTree(origin, values);
  });
  const isListed = !!written && listed.includes(written.valueSet);
  const defaults = charts.flatMap((chart) => {
    const isWritten = !isListed && chart.at.length === 0 && chart.origin === written?.file.path;
    if (isWritten) return written.valueSet;
    return chart.values === undefined ? [] : valueSetOfTree(chart.origin, defaultsOf(chart));
  });
  const all = [...above, ...listed, ...defaults];
  const trees = all.map((valueSet) => valueSet?.tree());
  const disabled = disabledCharts(charts, mergeValues(trees));
  const enabled = charts.filter((chart) => !disabled.includes(chart));
  const withoutDisabled = (values: unknown): unknown =>
    disabled.toReversed().reduce((rest, { at }) => withChange(rest, { path: at, value: undefined }), values);
  // The file that is written is known, even beneath one that is not.
  const known = Math.max(written ? all.indexOf(written.valueSet) : 0, 0);
  const end = all.indexOf(undefined, known);
  return {
    valueSets: all.slice(0, end < 0 ? undefined : end).filter((valueSet) => valueSet !== undefined),
    trees,
    merged: withoutDisabled(mergeValues(trees)),
    declared: withoutDisabled(mergeValues(trees.slice(above.length > 0 ? 1 : 0))),
    charts: enabled,
    defaults,
    gaps: [...enabled, ...files].flatMap(({ origin, unread }) =>
      unread ? `Could not read ${origin}. ${unread}` : [],
    ),
  };
}

export const isFullyRead = ({ charts, gaps }: ValuesInForce): boolean =>
  gaps.length === 0 && charts.every(({ unread }) => !unread);

/** The innermost chart whose values hold the path. */
export const chartAt = ({ charts }: ValuesInForce, path: Path): Chart | undefined =>
  charts.findLast(({ at }) => startsWith(path, at));

/** The outermost chart's `global` value overrides a subchart's. */
export function pathInForce({ merged }: ValuesInForce, path: Path): Path {
  const outermost = path.slice(Math.max(path.indexOf('global'), 0));
  return valueAt(merged, outermost) === undefined ? path : outermost;
}

export const textInForce = (values: ValuesInForce, path: Path | undefined): string =>
  (path && textAt(values.merged, pathInForce(values, path))?.trim()) ?? '';
