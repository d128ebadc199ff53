import { posix } from 'node:path';
import { groupBy } from '../../model/collections.ts';
import {
  formatImage,
  parseImage,
  repositoryOf,
  sameVersion,
  splitName,
  splitRepository,
  type Version,
} from '../../model/image.ts';
import { invalidTarget } from '../faults.ts';
import { TEMPLATED } from '../helm/spellings.ts';
import {
  annotationFor,
  distinct,
  isOurs,
  isRunning,
  liveImages,
  namesImage,
  type EditableReading,
  type Tracked,
} from '../tracked.ts';
import type { ValueSet } from './value-sets.ts';
import {
  valueSetWith,
  nameInReference,
  tagAssignments,
  valueIn,
  versionAt,
  type Assignment,
  type ValuePaths,
} from './version-values.ts';

/** What one set of paths says of the image, and what to assign for another version. */
interface PathsReading {
  version: Version | undefined;
  named: boolean;
  foreign: boolean;
  assignments(version: Version): Assignment[];
}

/** The name that the values give the image now, and the key that gives it. */
function currentName(paths: ValuePaths, valueSets: readonly ValueSet[]): { key?: string; name?: string } {
  const get = (key: string | undefined): string => valueIn(valueSets, key) ?? '';
  if (paths.isWhole) return { key: paths.version, name: nameInReference(get(paths.version)) };
  const key = [paths.nameIsImplied ? paths.repository : undefined, paths.name].find(get);
  return { key, name: get(key).replace(/@sha256$/, '') || undefined };
}

/** The image's name for a value that has none yet, or another image's. A registry beside it is not repeated. */
function nameAssignments(
  { watch, naming }: Tracked,
  paths: ValuePaths,
  key: string,
  registry: string | undefined,
): Assignment[] {
  if (!registry || !paths.registry) return [[key, watch.name]];
  const { host, path } = splitRepository(watch.repository);
  const tails = path.split('/').map((_, index, parts) => parts.slice(index).join('/'));
  const tail = tails.find((rest) => repositoryOf(`${registry}/${rest}`, naming) === watch.repository);
  if (tail) return [[key, tail]];
  if (!paths.registry.startsWith('global.') || key.startsWith('global.')) {
    return [
      [paths.registry, host],
      [key, path],
    ];
  }
  throw invalidTarget(
    `${paths.registry} puts every image of the chart in ${registry}, so it cannot deploy ${watch.name}. Watch the image in that registry, or remove the value.`,
  );
}

/** Why the image that a value names must stay there, if it must. */
function reasonToKeep(tracked: Tracked, other: string, mayReplace: boolean): string | undefined {
  const { watch, naming } = tracked;
  const isOther = (repository: string): boolean =>
    repository.endsWith(`/${other}`) || repository === repositoryOf(other, naming);
  const live = liveImages(tracked).map(({ name }) => repositoryOf(name, naming));
  const runs = live.includes(watch.repository);
  if ((runs || !mayReplace) && live.some(isOther)) return 'runs';
  // The two would take the value from each other at every sweep.
  const isListed = watch.placement.otherRepositories?.some(isOther);
  return isListed && (runs || watch.forceUpdate) ? 'is watched' : undefined;
}

function refuseToReplace(
  tracked: Tracked,
  valuePaths: ValuePaths,
  key: string | undefined,
  other: string,
): void {
  // Without a setting for the name, only a mirror of the image may stand there.
  const isMirror = posix.basename(other) === posix.basename(tracked.watch.repository);
  const reason = reasonToKeep(tracked, other, key === valuePaths.name || valuePaths.isWhole || isMirror);
  if (!reason) return;
  const settings = ['name', 'tag'].map((part) => annotationFor(tracked, `${valuePaths.tool}.image-${part}`));
  const alias = tracked.watch.alias === tracked.watch.name ? 'Give each image an alias. ' : '';
  throw invalidTarget(
    `${key} names ${other}, which ${reason} beside ${tracked.watch.name} and would be replaced. ${alias}Set ${settings.join(' and ')} to this image's own values.`,
  );
}

function refuseIfOverridden(above: readonly ValueSet[], own: ValueSet, [key, value]: Assignment): void {
  const valueSet = valueSetWith(above, key);
  if (!valueSet || valueSet.get(key) === value) return;
  throw invalidTarget(
    `${key} is also set in ${valueSet.origin}, which overrides ${own.origin}, so a write would have no effect. Remove it there, or write there instead.`,
  );
}

/** Helm would turn the text into a mapping, and the chart would render that as the image. */
function refuseToSplit(tracked: Tracked, valuePaths: ValuePaths, valueSets: readonly ValueSet[]): void {
  const parent = valuePaths.tool === 'helm' ? /^(.*[^\\])\.[^.]+$/.exec(valuePaths.version)?.[1] : undefined;
  const held = parseImage(valueIn(valueSets, parent) ?? '');
  if (!held || !namesImage(tracked, held.name)) return;
  throw invalidTarget(
    `${parent} contains the image itself, so the chart has no ${valuePaths.version}. Set ${annotationFor(tracked, 'helm.image-spec')} to "${parent}", or helm.image-name and helm.image-tag to the chart's own values.`,
  );
}

function readPaths(tracked: Tracked, paths: ValuePaths, valueSets: readonly ValueSet[]): PathsReading {
  const { key: nameKey, name } = currentName(paths, valueSets);
  const registry = valueIn(valueSets, paths.registry);
  const runs = isRunning(tracked);
  const isMoving = !runs && !paths.nameIsImplied && !!registry && !TEMPLATED.test(registry);
  const named =
    !!paths.isFound ||
    (name !== undefined &&
      (isMoving && !splitName(name).host
        ? isOurs(tracked, `${registry}/${name}`)
        : namesImage(tracked, name)));
  // A name with a template or a variable in it is neither ours nor another's, and stays as it is.
  const foreign = name !== undefined && !named && !TEMPLATED.test(name);
  if (foreign) refuseToReplace(tracked, paths, nameKey, name);
  // A name that the settings do not point at is never written. It may be a mirror of the image.
  const isElsewhere = paths.nameIsImplied && nameKey !== undefined && nameKey !== paths.name;
  const replaces = foreign && !isElsewhere;
  // A chart whose pods run the image has its name somewhere, and a second one could only do harm.
  const isKnownToChart = paths.tool === 'helm' && runs;
  const standsAlone = paths.nameIsImplied && !!valueIn(valueSets, paths.version);
  const lacksName = name === undefined && !isKnownToChart && !standsAlone;
  return {
    version: replaces ? undefined : versionAt(tracked, paths, valueSets),
    named,
    foreign,
    assignments(version) {
      if (!paths.isFound) refuseToSplit(tracked, paths, valueSets);
      const spelling = (!replaces && name) || tracked.watch.name;
      if (paths.isWhole) return [[paths.version, formatImage({ ...version, name: spelling })]];
      const key = replaces || lacksName ? paths.name : undefined;
      return [
        ...(key ? nameAssignments(tracked, paths, key, registry) : []),
        ...tagAssignments(tracked, paths, valueSets, version),
      ];
    },
  };
}

/**
 * `valueSets` go from the highest precedence to the lowest; `own`, one of them, is the one to change.
 * The reading has versions only if one of `reported` sets any.
 */
export function inspectValuePaths(
  tracked: Tracked,
  all: readonly ValuePaths[],
  valueSets: readonly ValueSet[],
  own: ValueSet,
  reported = valueSets,
): EditableReading {
  const readings = all.map((paths) => readPaths(tracked, paths, valueSets));
  const places = all.map(({ version }) => version);
  const isReported = reported === valueSets || places.some((key) => valueSetWith(reported, key));
  const byHolder = groupBy(places, (key) => (valueSetWith(valueSets, key) ?? own).origin);
  return {
    versions: isReported ? distinct(readings.map(({ version }) => version)) : [],
    named: readings.some(({ named }) => named),
    foreign: readings.some(({ foreign }) => foreign),
    origin: [...byHolder].map(([origin, keys]) => `${origin}: ${keys.join(', ')}`).join('; ') || own.origin,
    places,
    keys: all
      .flatMap(({ version, name, digest }) => [version, name, digest])
      .filter((key) => key !== undefined),
    changes(version) {
      const due = readings.filter((reading) => !isReported || !sameVersion(reading.version, version));
      const wanted = [...new Map(due.flatMap((reading) => reading.assignments(version)))];
      for (const assignment of wanted)
        refuseIfOverridden(valueSets.slice(0, valueSets.indexOf(own)), own, assignment);
      return own.set(wanted.filter(([key, value]) => own.get(key) !== value));
    },
  };
}
