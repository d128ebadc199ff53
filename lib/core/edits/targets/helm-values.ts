import type { Change } from '../../model/change.ts';
import type { Files } from '../../model/target.ts';
import { nearest } from '../../model/words.ts';
import { openYaml, plannedEdits, valuesOf } from '../documents.ts';
import { invalidTarget } from '../faults.ts';
import { givenPaths } from '../helm/image-values.ts';
import { inspectHelmValues } from '../helm/inspect-values.ts';
import { readSourceValues, UNREAD_SOURCE, type SourceValues } from '../helm/source-values.ts';
import { isSameFile, valuesInForce, type ValuesInForce } from '../helm/values-in-force.ts';
import { isInGit, sameCheckout, type SourceRef } from '../sources.ts';
import { inlineValueSets, valueSetOfParameters } from '../tools/helm-parameters.ts';
import type { Tool } from '../tools/tool.ts';
import { pathIn, valueSetOfTree, type ValueSet } from '../tools/value-sets.ts';
import type { Tracked } from '../tracked.ts';
import { textAt, valueAt } from '../tree.ts';
import { targetValueFile, valueFilesOf, type ValueFile } from '../value-files.ts';
import { checkPath } from '../yaml/check-path.ts';
import { mainDocument, type YamlFile } from '../yaml/file.ts';
import { listInForce, readListInForce, type ListInForce } from './override-files.ts';
import { checkoutOf, gitTarget, readingOf, type Loaded, type TargetFor } from './target.ts';

const PARAMETERS = ['helm', 'parameters'] as const;
const VALUE_FILES = ['helm', 'valueFiles'] as const;

/** The values around the file. */
interface Surroundings {
  values: ValuesInForce;
  /** Why the source does not read the file, if that is sure. */
  refusal?: string;
  notes: string[];
}

/** For a file of which it is not known which chart reads it. */
function alone(own: ValueSet): ValuesInForce {
  const merged = own.tree();
  return {
    valueSets: [own],
    trees: [merged],
    merged,
    declared: merged,
    charts: UNREAD_SOURCE.charts,
    defaults: [],
    gaps: [],
  };
}

/**
 * A file that the source does not list may still reach it: through a pattern or a link, as a subchart's values, or as
 * what the Application itself is made from.
 */
function mayBeRead(tracked: Tracked, { source }: SourceRef, read: SourceValues, own: ValueSet): boolean {
  const hasOwnValues = !!(source.helm?.valuesObject ?? source.helm?.values ?? source.helm?.parameters);
  const isUnseen = read.files.length === 0 && (!!read.charts[0]?.unread || !isInGit(source));
  return (
    isUnseen ||
    read.files.some(({ unread, file }) => unread && (!file || file.source === source)) ||
    read.charts.some(({ origin }) => origin === own.origin) ||
    (hasOwnValues && givenPaths(tracked).some((path) => own.get(path)))
  );
}

function unreadFileRefusal({ label }: SourceRef, { files }: SourceValues, { path }: ValueFile): string {
  const listed = files.flatMap(({ file }) => file?.path ?? []);
  const meant = nearest(path, listed);
  const fix = meant ? `Set write-back-target to "helmvalues:/${meant}"` : 'Correct write-back-target';
  return `The source does not read ${path}, so a write would have no effect. ${fix}, or add the file to ${label}.helm.valueFiles.`;
}

async function surroundings(
  files: Files,
  tracked: Tracked,
  sourceRef: SourceRef,
  target: ValueFile,
  opening: Promise<ValueSet>,
): Promise<Surroundings> {
  if (sourceRef.kind !== 'Helm') return { values: alone(await opening), notes: [] };
  const inForce = async (list: Tool['list']): Promise<ListInForce> =>
    sameCheckout(sourceRef.source, target.source)
      ? readListInForce(files, tracked, sourceRef, list)
      : listInForce(sourceRef, list, []);
  const [own, parameters, valueFiles, read] = await Promise.all([
    opening,
    inForce(PARAMETERS),
    inForce(VALUE_FILES),
    readSourceValues(tracked, sourceRef, { source: target.source, files, written: target.path }),
  ]);
  if (valueFilesOf(tracked.app, sourceRef).some((file) => isSameFile(file, target))) {
    const above = [
      valueSetOfParameters(parameters.origin, parameters.entries, 'spec'),
      ...inlineValueSets(sourceRef.source),
    ];
    return { values: valuesInForce(above, read, { valueSet: own, file: target }), notes: [] };
  }
  const isOverridden = !valueFiles.origin.startsWith(sourceRef.label);
  return {
    values: alone(own),
    refusal:
      isOverridden || mayBeRead(tracked, sourceRef, read, own)
        ? undefined
        : unreadFileRefusal(sourceRef, read, target),
    notes: [`${sourceRef.label}.helm.valueFiles does not name ${target.path}; Argo CD may not read it.`],
  };
}

/** A change goes in the last document that has its key, or else the most of the way to it. */
function inItsDocument(file: YamlFile, change: Change): Change {
  const holders = change.path.map((_, index) =>
    file.documents.findLastIndex(({ data }) => valueAt(data, change.path.slice(0, index + 1)) !== undefined),
  );
  return {
    ...change,
    path: [holders.findLast((index) => index >= 0) ?? mainDocument(file).index, ...change.path],
  };
}

/** A single document stays as it is, so that one which is no mapping is refused. */
const dataOf = (file: YamlFile): unknown =>
  file.documents.length > 1 ? valuesOf(file) : mainDocument(file).data;

function checkSlot(file: YamlFile, data: unknown, key: string): void {
  const path = pathIn(data, key);
  // One step further, so that an index must be of an item that exists.
  if (typeof path.at(-1) === 'number' && valueAt(data, path) === undefined)
    checkPath(file, data, [...path, '']);
  checkPath(file, data, path);
  if ((valueAt(data, path) ?? null) !== null && textAt(data, path) === undefined) {
    throw invalidTarget(`${key} in ${file.name} is a mapping or a list, not a value. Correct the Helm path.`);
  }
}

async function load(
  files: Files,
  tracked: Tracked,
  sourceRef: SourceRef,
  target: ValueFile,
): Promise<Loaded> {
  const opening = openYaml(files, target.path);
  const opened = opening.then((file) => valueSetOfTree(target.path, dataOf(file)));
  const [file, own, { values, refusal, notes }] = await Promise.all([
    opening,
    opened,
    surroundings(files, tracked, sourceRef, target, opened),
  ]);
  const found = inspectHelmValues(tracked, values, own);
  for (const key of [...found.places, ...givenPaths(tracked)]) checkSlot(file, own.tree(), key);
  return {
    reading: readingOf(found, file.name, notes),
    edits(version) {
      const changes = found.changes(version);
      if (refusal && changes.length > 0) throw invalidTarget(refusal);
      return plannedEdits(
        file,
        changes.map((change) => inItsDocument(file, change)),
      );
    },
  };
}

export const helmValues: TargetFor = (tracked, sourceRef) => {
  const target = targetValueFile(tracked, sourceRef, tracked.git.target?.path);
  return gitTarget(checkoutOf(tracked, target.source), (files) => load(files, tracked, sourceRef, target));
};
