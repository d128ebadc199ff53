import { unique } from '../../model/collections.ts';
import { Fault } from '../../model/fault.ts';
import type { FileEdit, Files } from '../../model/target.ts';
import { excerpt, nearest } from '../../model/words.ts';
import { rangeTest } from '../../selection/constraint.ts';
import { parseTagVersion } from '../../selection/version.ts';
import { editsOf, openYaml, type Opened } from '../../edits/documents.ts';
import { invalidTarget } from '../../edits/faults.ts';
import { childOf } from '../../edits/paths.ts';
import type { Loaded } from '../../edits/targets/target.ts';
import { distinct, type Tracked } from '../../edits/tracked.ts';
import { fieldOf, listAt, spelledAs, textAt } from '../../edits/tree.ts';
import { editYaml } from '../../edits/yaml/edit.ts';
import { mainDocument, type YamlFile } from '../../edits/yaml/file.ts';
import { chartOfEntries, exactChartVersion, refuseVendoredCopy, usesOfAlias } from './entries.ts';
import { helm2LockDigest, lockDigest } from './lock-digest.ts';

/** The target `chart`: a dependency in Chart.yaml, with its lock. */

/** A file with a list of `dependencies`. */
interface DependencyFile {
  file: Opened;
  document: number;
  data: unknown;
  entries: unknown[];
}

interface Dependencies {
  listed: DependencyFile;
  lock: DependencyFile | undefined;
  /** It is a chart of `apiVersion: v1`, whose files have other names. */
  isOld: boolean;
}

// To Helm, `1.2` is a range.
const isExact = (text: string): boolean => /^v?\d+\.\d+\.\d/.test(text) && !!parseTagVersion(text);

async function openList(files: Files, path: string): Promise<DependencyFile | undefined> {
  const file = await openYaml(files, path);
  const { index, data } = mainDocument(file);
  if (file.before === undefined) return undefined;
  return { file, document: index, data, entries: listAt(data, ['dependencies']) ?? [] };
}

/** Undefined if the folder holds no chart. */
export async function openDependencies(files: Files, folder: string): Promise<Dependencies | undefined> {
  const open = (name: string): Promise<DependencyFile | undefined> => openList(files, childOf(folder, name));
  const [manifest, lock] = await Promise.all([open('Chart.yaml'), open('Chart.lock')]);
  if (!manifest) return undefined;
  if ((textAt(manifest.data, ['apiVersion']) ?? 'v1') !== 'v1')
    return { listed: manifest, lock, isOld: false };
  const [requirements, oldLock] = await Promise.all([open('requirements.yaml'), open('requirements.lock')]);
  return { listed: requirements ?? manifest, lock: oldLock ?? lock, isOld: true };
}

export function dependencyIndexes(
  tracked: Tracked,
  { listed: { entries } }: Dependencies,
): readonly number[] {
  const indexes = [...entries.keys()].filter(
    (index) => fieldOf(entries[index], 'name') === tracked.watch.name,
  );
  return usesOfAlias(tracked, indexes, (index) => fieldOf(entries[index], 'alias') ?? tracked.watch.name);
}

/** A dependency's field as Helm fetches it: from the lock, if there is one. */
export const fieldInForce = ({ listed, lock }: Dependencies, index: number, field: string): string =>
  fieldOf((lock ?? listed).entries[index], field) ?? '';

/** The rule by which the lock's digest was made. Fails with `invalid-target` if it was made of other dependencies. */
function digestRuleOf({ listed, isOld }: Dependencies, lock: DependencyFile): typeof lockDigest {
  const rule = [lockDigest, ...(isOld ? [helm2LockDigest] : [])].find(
    (digestOf) => digestOf(listed.entries, lock.entries) === textAt(lock.data, ['digest']),
  );
  if (rule) return rule;
  throw invalidTarget(
    `${lock.file.name} is out of sync with ${listed.file.name}, so Helm refuses it. Run "helm dependency update", and commit the lock.`,
  );
}

/** The range that a locked dependency keeps to. Without a lock, a range fails with `invalid-target`. */
function rangeOf(
  tracked: Tracked,
  { listed, lock }: Dependencies,
  indexes: readonly number[],
): string | undefined {
  const written = indexes.map((index) => fieldOf(listed.entries[index], 'version') || '*');
  const [range, ...others] = unique(written.filter((text) => !isExact(text)));
  if (range === undefined) return undefined;
  const { name: image } = tracked.watch;
  if (!lock) {
    throw invalidTarget(
      `${listed.file.name} asks for ${image} in the range "${excerpt(range, 80)}" and has no lock, so no gate could stop a version. Write the exact version that runs, or commit the lock that "helm dependency update" makes.`,
    );
  }
  if (others.length === 0) return range;
  throw invalidTarget(
    `${listed.file.name} asks for ${image} in several ranges. List it in chart-list once for each of its aliases.`,
  );
}

function withVersion(
  { file, document, entries }: DependencyFile,
  indexes: readonly number[],
  tag: string,
): YamlFile {
  const changes = indexes.map((index) => ({
    path: ['dependencies', index, ...spelledAs(entries[index], ['version'])],
    value: tag,
  }));
  return editYaml(file, document, changes);
}

/** A range stays as it is, and the lock moves within it. `generated` stays too, since no digest covers it. */
function editsFor(found: Dependencies, indexes: readonly number[], tag: string): FileEdit[] {
  const { listed, lock } = found;
  const exact = indexes.filter((index) => isExact(fieldOf(listed.entries[index], 'version') ?? ''));
  const newList = withVersion(listed, exact, tag);
  if (!lock) return editsOf(listed.file, newList);
  const newLock = withVersion(lock, indexes, tag);
  const entriesOf = (file: YamlFile): unknown[] => listAt(mainDocument(file).data, ['dependencies']) ?? [];
  const value = digestRuleOf(found, lock)(entriesOf(newList), entriesOf(newLock));
  return [
    ...editsOf(listed.file, newList),
    ...editsOf(lock.file, editYaml(newLock, lock.document, [{ path: ['digest'], value }])),
  ];
}

function notADependency({ watch }: Tracked, folder: string, found: Dependencies | undefined): Fault {
  if (!found) {
    return invalidTarget(
      `There is no Chart.yaml at "${folder || '/'}". Correct the directory in write-back-target; it counts from the source's path, or with a leading / from the root.`,
    );
  }
  const guess = nearest(
    watch.name,
    found.listed.entries.flatMap((entry) => fieldOf(entry, 'name') ?? []),
  );
  const advice = guess ? `Did you mean "${guess}"?` : 'Correct chart-list or write-back-target.';
  return invalidTarget(`${found.listed.file.name} has no dependency ${watch.name}. ${advice}`);
}

export async function loadDependency(files: Files, tracked: Tracked, folder: string): Promise<Loaded> {
  const found = await openDependencies(files, folder);
  const indexes = found ? dependencyIndexes(tracked, found) : [];
  if (!found || indexes.length === 0) throw notADependency(tracked, folder, found);
  const { listed, lock } = found;
  if (lock) digestRuleOf(found, lock);
  const urls = indexes.map((index) => fieldInForce(found, index, 'repository'));
  const chart = chartOfEntries(tracked, listed.file.name, urls);
  await refuseVendoredCopy(files, tracked, childOf(folder, 'charts'));
  const dependencyRange = rangeOf(tracked, found, indexes);
  const origin = `${(lock ?? listed).file.name}: the version of ${tracked.watch.name}`;
  const nameAt = (index: number): string => fieldOf(listed.entries[index], 'alias') ?? tracked.watch.name;
  const reading = {
    versions: distinct(
      indexes.map((index) => exactChartVersion(tracked, origin, fieldInForce(found, index, 'version'))),
    ),
    named: true,
    origin,
    places: indexes.map((index) => `${listed.file.name}#dependencies#${nameAt(index)}`),
    files: [listed, lock].flatMap((one) => one?.file.name ?? []),
    notes: dependencyRange
      ? [`Only the lock moves, within the range "${dependencyRange}" of ${listed.file.name}.`]
      : [],
    chart,
    dependencyRange,
  };
  return {
    reading,
    edits({ tag = '' }) {
      if (!dependencyRange || rangeTest(dependencyRange)(tag)) return editsFor(found, indexes, tag);
      throw invalidTarget(
        `${tag} is outside the range "${dependencyRange}" of ${listed.file.name}. Widen the range first.`,
      );
    },
  };
}
