import type { Path } from '../../model/change.ts';
import { parseImage, type Version } from '../../model/image.ts';
import { invalidTarget } from '../faults.ts';
import { inspectValuePaths } from '../tools/value-paths.ts';
import type { ValueSet } from '../tools/value-sets.ts';
import { versionAt } from '../tools/version-values.ts';
import { namesImage, type EditableReading, type Tracked } from '../tracked.ts';
import { isMapping, parseValuePath, textAt, valueAt } from '../tree.ts';
import { givenPaths } from './image-values.ts';
import { isTagKey } from './spellings.ts';
import { chooseValuePaths, pathsAround } from './value-paths.ts';
import { isFullyRead, type ValuesInForce } from './values-in-force.ts';

/** What Helm values say of the image. `own`, one of the value sets, is the one to change. */
export function inspectHelmValues(
  tracked: Tracked,
  values: ValuesInForce,
  own: ValueSet,
  reported?: readonly ValueSet[],
): EditableReading {
  const { paths, notes, refusal } = chooseValuePaths(tracked, values, own);
  const found = inspectValuePaths(tracked, paths, values.valueSets, own, reported);
  return {
    ...found,
    notes: [...notes, ...values.gaps],
    isGuess: !isFullyRead(values) && givenPaths(tracked).length === 0,
    changes(version) {
      if (refusal) throw invalidTarget(refusal);
      return found.changes(version);
    },
  };
}

function versionPathsIn(tracked: Tracked, node: unknown, path: Path): { path: Path; isWhole: boolean }[] {
  if (Array.isArray(node) || isMapping(node)) {
    const steps = Array.isArray(node) ? [...node.keys()] : Object.keys(node).filter(Boolean);
    return steps.flatMap((step) => versionPathsIn(tracked, valueAt(node, [step]), [...path, step]));
  }
  const isWhole = namesImage(tracked, parseImage(textAt(node) ?? '')?.name ?? '');
  return isWhole || isTagKey(String(path.at(-1))) ? [{ path, isWhole }] : [];
}

/** By path: each version that these values set, and that a chart may reveal to be the image's. */
export function versionsByPath(tracked: Tracked, values: ValuesInForce): Record<string, Version> {
  const { spec, tag, name } = tracked.watch.placement.helm;
  const given = spec ?? tag ?? (name && 'image.tag');
  const candidates = given
    ? [{ path: parseValuePath(given), isWhole: !!spec }]
    : versionPathsIn(tracked, values.merged, []);
  return Object.fromEntries(
    candidates.flatMap(({ path, isWhole }) => {
      const paths = { ...pathsAround(tracked, values, path, isWhole), form: undefined };
      const version = versionAt(tracked, paths, values.valueSets);
      return version ? [[given || paths.version, version]] : [];
    }),
  );
}
