import type { Path } from '../../model/change.ts';
import { isTag, parseImage, parseVersion } from '../../model/image.ts';
import { pathIn, type ValueSet } from '../tools/value-sets.ts';
import type { ValuePaths } from '../tools/version-values.ts';
import {
  annotationFor,
  isRunning,
  namesImage,
  otherRunningImages,
  runningTags,
  type Tracked,
} from '../tracked.ts';
import { formatValuePath, isMapping, parseValuePath, readValuePath, valueAt } from '../tree.ts';
import { findPlaces, type Findings, type FoundPlace } from './find-places.ts';
import { givenPaths } from './image-values.ts';
import { GLOBAL_REGISTRIES, isTagKey, keyOfPart, stemOfTag } from './spellings.ts';
import { givesTag, tagFormOf } from './tag-form.ts';
import { chartAt, isFullyRead, textInForce, type ValuesInForce } from './values-in-force.ts';

/** Which Helm values to set: those that the settings name, those that name the image, or else the default. */

const [DEFAULT_NAME, DEFAULT_TAG] = ['image.name', 'image.tag'];

export interface ChosenPaths {
  paths: ValuePaths[];
  notes: string[];
  /** Why a write cannot work, if it cannot. */
  refusal?: string;
}

/** The paths around a value with a version. */
export function pathsAround(
  tracked: Tracked,
  values: ValuesInForce,
  path: Path,
  isWhole: boolean,
): ValuePaths {
  const version = formatValuePath(path);
  if (isWhole) return { tool: 'helm', version, isWhole };
  const [at, key] = [path.slice(0, -1), String(path.at(-1))];
  const beside = (part: 'digest' | 'registry'): string | undefined => {
    const found = isTagKey(key) ? keyOfPart(valueAt(values.merged, at), stemOfTag(key), part) : undefined;
    const usual = key === 'tag' ? part : undefined;
    const sibling = found ?? usual;
    return sibling && formatValuePath([...at, sibling]);
  };
  const tags = values.valueSets.flatMap((valueSet) => valueSet.get(version)?.replace(/@.*/, '') ?? []);
  const global = GLOBAL_REGISTRIES.find((one) => textInForce(values, one));
  return {
    tool: 'helm',
    version,
    isWhole,
    digest: beside('digest'),
    registry: global ? formatValuePath(global) : beside('registry'),
    form: tagFormOf(tracked, tags, path, chartAt(values, path)),
  };
}

function givenOrDefault(tracked: Tracked, values: ValuesInForce): ValuePaths {
  const { spec, name, tag = DEFAULT_TAG } = tracked.watch.placement.helm;
  if (spec) return { tool: 'helm', version: spec, isWhole: true };
  const parent = /^(.*\.|)tag$/.exec(tag)?.[1];
  // Beside the tag of another block, `image.name` would be some other image's. A chart without it may refuse it.
  const mayHaveName = !isFullyRead(values) || valueAt(values.merged, ['image', 'name']) !== undefined;
  return {
    ...pathsAround(tracked, values, parseValuePath(tag), false),
    version: tag,
    name: name ?? (/^image\.[^.]+$/.test(tag) && mayHaveName ? DEFAULT_NAME : undefined),
    nameIsImplied: name === undefined,
    repository: parent === undefined ? undefined : `${parent}repository`,
  };
}

function adviceFor(tracked: Tracked, { path, isWhole }: FoundPlace): string {
  return `${annotationFor(tracked, isWhole ? 'helm.image-spec' : 'helm.image-tag')} to "${formatValuePath(path)}"`;
}

/** A path that no values have, in a chart that could be read and has the image elsewhere. */
function refusalOfGiven(
  tracked: Tracked,
  values: ValuesInForce,
  { version }: ValuePaths,
): string | undefined {
  const path = pathIn(values.declared, version);
  const parent = valueAt(values.declared, path.slice(0, -1));
  const isLeftOpen = isMapping(parent) && Object.keys(parent).length === 0;
  const isDeclared = isLeftOpen || valueAt(values.declared, path) !== undefined;
  const isUnseen = chartAt(values, path)?.unread ?? (path[0] === 'global' && !isFullyRead(values));
  if (isDeclared || isUnseen) return undefined;

  const found = findPlaces(tracked, values).places;
  const [first] = found;
  if (!first || found.some((place) => formatValuePath(place.path) === version)) return undefined;
  // A value that works is its own proof, if no block would give the same tag.
  const gives = (at: Path): boolean => givesTag(textInForce(values, at), runningTags(tracked));
  const works = gives(path) && !found.some((place) => gives(place.path));
  if (works) return undefined;
  return `The chart has no ${version}, so a write would have no effect: ${first.why}. Remove the helm.* annotations, or set ${adviceFor(tracked, first)}.`;
}

/** The default path, where the pods run other images that it might be meant for. */
function doubtOfDefault(
  tracked: Tracked,
  values: ValuesInForce,
  { unnamedOthers }: Findings,
): string | undefined {
  const hasName = ['repository', 'name'].some((key) => textInForce(values, ['image', key]));
  if (hasName || unnamedOthers.length === 0 || !isRunning(tracked)) return undefined;
  const tag = parseVersion(textInForce(values, pathIn(values.merged, DEFAULT_TAG)))?.tag;
  const theirs = otherRunningImages(tracked).filter(({ name }) => unnamedOthers.includes(name));
  const isTheirs = theirs.some((image) => image.tag === tag);
  if (givesTag(tag, runningTags(tracked)) && !isTheirs) return undefined;
  const setting = annotationFor(tracked, 'helm.image-tag');
  return [
    `The pods also run ${unnamedOthers.slice(0, 3).join(', ')}, and no value says whether ${DEFAULT_TAG} is the tag of ${tracked.watch.name}. Set ${setting} to the value that is.`,
    ...values.gaps,
  ].join(' ');
}

/** Where tagwire wrote before, as far as those values are still set and the chart cannot be asked. */
function earlierPlaces(tracked: Tracked, values: ValuesInForce, seen: readonly FoundPlace[]): FoundPlace[] {
  return (tracked.earlier?.paths ?? []).flatMap((written) => {
    const path = readValuePath(written) ?? [];
    const text = textInForce(values, path);
    const image = isTag(text) ? undefined : parseImage(text);
    const isWhole = !!image && namesImage(tracked, image.name);
    const isUnseen = seen.length === 0 ? !isFullyRead(values) : chartAt(values, path)?.unread;
    const isNew = !seen.some((place) => formatValuePath(place.path) === written);
    const why = 'tagwire wrote there before';
    return (isWhole || parseVersion(text)) && isUnseen && isNew ? [{ path, isWhole, why }] : [];
  });
}

/** Helm replaces a list whole, so an item is only set where the list stands, or by a parameter over a user's list. */
function holderOfForeignList(values: ValuesInForce, own: ValueSet, { path }: FoundPlace): string | undefined {
  const list = path.slice(
    0,
    Math.max(
      path.findIndex((step) => typeof step === 'number'),
      0,
    ),
  );
  if (list.length === 0) return undefined;
  const holder = [...values.valueSets, ...values.defaults].find((one) => valueAt(one.tree(), list));
  const isReachable = holder === own || (own.isList && holder && !values.defaults.includes(holder));
  return isReachable ? undefined : holder?.origin;
}

/** A tag that is named by an annotation is written whole. */
function doubtOfForm(tracked: Tracked, paths: readonly ValuePaths[]): string | undefined {
  const { version, form } = paths.find((one) => one.form?.doubtful) ?? {};
  if (!form) return undefined;
  return `The chart makes ${form.doubtful} of its appVersion, and its templates do not show what they add to ${version}. Set that value to what gives the running tag, or set ${annotationFor(tracked, 'helm.image-tag')} to "${version}" if they add nothing.`;
}

/** A key that no values have, while one of another name has the running tag. */
function doubtOfNewKey(
  tracked: Tracked,
  values: ValuesInForce,
  paths: readonly ValuePaths[],
): string | undefined {
  const version = paths[0]?.version ?? '';
  const path = pathIn(values.merged, version);
  if (paths.length !== 1 || !isFullyRead(values) || valueAt(values.merged, path) !== undefined)
    return undefined;
  const rival = [path.slice(0, -1), ['global'], []]
    .flatMap((at) => ['tag', 'release', 'version'].map((key) => [...at, key]))
    .find((other) => runningTags(tracked).includes(textInForce(values, other)));
  if (!rival) return undefined;
  return `The chart's values have no ${version}, and ${formatValuePath(rival)} has the running tag. Set ${annotationFor(tracked, 'helm.image-tag')} to the one of the two that its templates read.`;
}

function foundPaths(
  tracked: Tracked,
  values: ValuesInForce,
  own: ValueSet,
  found: FoundPlace[],
): ChosenPaths {
  const obstacles = found.map((place) => {
    const holder = holderOfForeignList(values, own, place);
    return (
      holder &&
      `${formatValuePath(place.path)} is in a list of ${holder}, which Helm would replace whole. Copy the list to your own values, or write to that file.`
    );
  });
  const places = found.filter((_, index) => !obstacles[index]);
  const blocked = obstacles.filter((obstacle) => obstacle !== undefined);
  return {
    paths: places.map(({ path, isWhole }) => ({
      ...pathsAround(tracked, values, path, isWhole),
      isFound: true,
    })),
    notes: [
      ...places.map(({ path, why }) => `The version goes in ${formatValuePath(path)}: ${why}.`),
      ...blocked,
    ],
    refusal: places.length === 0 ? blocked[0] : undefined,
  };
}

function foundOrDefault(
  tracked: Tracked,
  values: ValuesInForce,
  own: ValueSet,
  usual: ValuePaths,
): ChosenPaths {
  const findings = findPlaces(tracked, values);
  if (findings.doubt) {
    const advice = `Set ${annotationFor(tracked, 'helm.image-tag')} to the value that gives the running image its tag.`;
    return { paths: [], notes: findings.passedOver, refusal: `${findings.doubt} ${advice}` };
  }
  const earlier = earlierPlaces(tracked, values, findings.places);
  const wasDefault = tracked.earlier?.paths.includes(DEFAULT_TAG);
  const found = [...findings.places, ...earlier.filter(({ path }) => formatValuePath(path) !== DEFAULT_TAG)];
  if (found.length > 0) {
    const chosen = foundPaths(tracked, values, own, [...findings.places, ...earlier]);
    return { ...chosen, notes: [...chosen.notes, ...findings.passedOver] };
  }
  const [stuck] = isFullyRead(values) ? findings.passedOver : [];
  const hasDefault = valueAt(values.declared, ['image', 'tag']) !== undefined;
  const advice = `Set ${annotationFor(tracked, 'helm.image-tag')} to the value that gives it one.`;
  if (stuck && !hasDefault) return { paths: [], notes: [stuck], refusal: `${stuck} ${advice}` };
  const refusal = wasDefault ? undefined : doubtOfDefault(tracked, values, findings);
  if (refusal) return { paths: [], notes: [], refusal };
  return {
    paths: [usual],
    notes: [`The version goes in ${DEFAULT_TAG}, the default: no value names the image.`],
  };
}

/** `own` is the one of the value sets that is to change. */
export function chooseValuePaths(tracked: Tracked, values: ValuesInForce, own: ValueSet): ChosenPaths {
  const usual = givenOrDefault(tracked, values);
  if (givenPaths(tracked).length > 0)
    return { paths: [usual], notes: [], refusal: refusalOfGiven(tracked, values, usual) };
  const chosen = foundOrDefault(tracked, values, own, usual);
  return {
    ...chosen,
    refusal:
      chosen.refusal ?? doubtOfForm(tracked, chosen.paths) ?? doubtOfNewKey(tracked, values, chosen.paths),
  };
}
