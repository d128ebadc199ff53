import { isDeepStrictEqual } from 'node:util';
import type { Path } from '../../model/change.ts';
import { groupBy, once, unique } from '../../model/collections.ts';
import { parseImage, parseVersion, repositoryOf, splitName } from '../../model/image.ts';
import {
  isOurs,
  isRunning,
  lastPartOf,
  namesImage,
  otherRunningImages,
  ownMentions,
  runningTags,
  type Tracked,
} from '../tracked.ts';
import { formatValuePath, valueAt } from '../tree.ts';
import { mentionsEndingIn, mentionsIn, type Mention } from './mentions.ts';
import { GLOBAL_REGISTRIES, isImagePath, SHARED_TAGS } from './spellings.ts';
import { givesTag } from './tag-form.ts';
import { chartAt, isFullyRead, pathInForce, textInForce, type ValuesInForce } from './values-in-force.ts';

/** Finds the values that set the watched image's version, among those in force. */

/** A value that holds the version, and why it is taken to. */
export interface FoundPlace {
  path: Path;
  isWhole: boolean;
  why: string;
}

export interface Findings {
  places: FoundPlace[];
  /** The mentions that are left alone, in whole sentences. */
  passedOver: string[];
  /** The other images that run, and that no value names. A value without a name may be theirs. */
  unnamedOthers: string[];
  /** Why neither these places nor the default may be what sets the running image. */
  doubt?: string;
}

const shown = (path: Path): string => formatValuePath(path) || 'the top level';

/** The names that a mention may render as. */
function namesOf(values: ValuesInForce, { at, name, rest, registry }: Mention): string[] {
  const scope = chartAt(values, at)?.at ?? [];
  const globals = GLOBAL_REGISTRIES.map((path) => textInForce(values, [...scope, ...path]));
  const registries = [...globals, registry].flatMap((one) => (one ? one.replace(/\/$/, '') : []));
  return [name, ...(rest ? [`${name}/${rest}`] : [])].flatMap((own) => [
    ...registries.map((one) => `${one}/${own}`),
    ...(registry && !splitName(own).host ? [] : [own]),
  ]);
}

/** Those with the whole name. Failing that, those with its end, whose registry stands where no convention has it. */
function mentionsOfImage(tracked: Tracked, values: ValuesInForce): Mention[] {
  const named = mentionsEndingIn(values, lastPartOf(tracked.watch.repository));
  const exact = named.filter((mention) => namesOf(values, mention).some((name) => isOurs(tracked, name)));
  if (exact.length > 0) return exact;
  const others = otherRunningImages(tracked).map(({ name }) => repositoryOf(name, tracked.naming));
  const isOther = (name: string): boolean => others.includes(repositoryOf(name, tracked.naming));
  return named.filter(
    (mention) =>
      namesImage(tracked, mention.name.replace(/^.*\}\//, '')) &&
      (!mention.registry || isRunning(tracked)) &&
      !namesOf(values, mention).some(isOther),
  );
}

function preferring<T>(items: T[], test: (item: T) => boolean): T[] {
  return items.some(test) ? items.filter(test) : items;
}

class Finder {
  readonly #tracked: Tracked;
  readonly #values: ValuesInForce;
  readonly #all = once(() => mentionsIn(this.#values.merged));
  readonly #ours: Mention[];
  readonly #disabled: Mention[];
  readonly #passedOver: string[] = [];

  constructor(tracked: Tracked, values: ValuesInForce) {
    this.#tracked = tracked;
    this.#values = values;
    const naming = mentionsOfImage(tracked, values);
    // Image Updater sets `image.name` and `image.tag` whether or not the chart reads them.
    const isLeftOver = ({ at }: Mention): boolean =>
      String(at) === 'image' && valueAt(values.declared, at) === undefined;
    const real = preferring(naming, (mention) => !isFullyRead(values) || !isLeftOver(mention));
    // What is switched off cannot be what the pods run.
    const isOn = ({ isDisabled }: Mention): boolean => !isDisabled;
    const enabled = isRunning(tracked) ? real.filter(isOn) : preferring(real, isOn);
    this.#disabled = real.filter((mention) => !enabled.includes(mention));
    for (const { at } of this.#disabled)
      this.#passedOver.push(
        `${shown(at)} names the image${enabled.length > 0 ? ' too' : ''}, but is not enabled.`,
      );
    const tagged = enabled.map((mention) => ({ mention, tag: this.#tagOf(mention) }));
    this.#ours = ownMentions(tracked, tagged).map(({ mention }) => mention);
  }

  findings(): Findings {
    const places = [...this.#ours.flatMap((mention) => this.#placeOf(mention) ?? []), ...this.#overrides()];
    const inForce = places.map((place) => ({ ...place, path: pathInForce(this.#values, place.path) }));
    return {
      places: [...groupBy(inForce, ({ path }) => formatValuePath(path)).values()].map(([first]) => first),
      passedOver: this.#passedOver,
      unnamedOthers: this.#unnamedOthers(),
      doubt: this.#doubt(places),
    };
  }

  /** A template may give the running image its name, while the values name it only for a job or a test. */
  #doubt(places: readonly FoundPlace[]): string | undefined {
    if (!isRunning(this.#tracked)) return undefined;
    const [disabled] = this.#disabled;
    if (this.#ours.length === 0 && disabled) {
      const hasName = ['repository', 'name'].some((key) => textInForce(this.#values, ['image', key]));
      const isProven = !hasName && this.#givesRunningTag(['image', 'tag'], false);
      return isProven ? undefined : `Only ${shown(disabled.at)} names the image, and it is not enabled.`;
    }
    const [first] = places;
    if (!first || places.some(({ path, isWhole }) => this.#givesRunningTag(path, isWhole))) return undefined;
    const unnamed = mentionsEndingIn(this.#values, '').find(
      ({ name, version, isDisabled }) =>
        !name && !isDisabled && version && this.#givesRunningTag(version, false),
    );
    return (
      unnamed &&
      `${shown(first.path)} has a tag that no pod runs, and ${shown(unnamed.at)} has the running tag but no name.`
    );
  }

  #givesRunningTag(path: Path, isWhole: boolean): boolean {
    const text = textInForce(this.#values, path);
    const tag = (isWhole ? parseImage(text) : parseVersion(text))?.tag;
    const isDeclared = valueAt(this.#values.merged, path.slice(0, -1)) !== undefined;
    const fallback = isDeclared && !text ? chartAt(this.#values, path)?.appVersion : undefined;
    return this.#isInUse(path) || givesTag(tag ?? fallback, runningTags(this.#tracked));
  }

  #tagOf({ version, isWhole }: Mention): string | undefined {
    const text = textInForce(this.#values, version);
    return isWhole ? parseImage(text)?.tag : text || undefined;
  }

  /** Whether the pods run what the value says, or tagwire wrote it. */
  #isInUse(path: Path): boolean {
    const isWritten = this.#tracked.earlier?.paths.includes(formatValuePath(pathInForce(this.#values, path)));
    return isWritten || givesTag(textInForce(this.#values, path), runningTags(this.#tracked));
  }

  #runsAppVersion({ at }: Mention): boolean {
    return givesTag(chartAt(this.#values, at)?.appVersion, runningTags(this.#tracked));
  }

  #placeOf(mention: Mention): FoundPlace | undefined {
    const { at, version, isWhole } = mention;
    const why = `${shown(at)} names the image`;
    if (version && (isWhole || this.#tagOf(mention))) return { path: version, isWhole, why };
    const parent = this.#ours.find((other) => other !== mention && this.#inherits(mention, other));
    if (parent?.version) {
      this.#passedOver.push(`${shown(at)} inherits its tag from ${shown(parent.version)}.`);
      return undefined;
    }
    const shared = this.#sharedTag(mention);
    if (shared) return { path: shared, isWhole, why: `${why}, and takes its tag from there` };
    if (version || isImagePath(at)) return { path: version ?? [...at, 'tag'], isWhole, why };
    this.#passedOver.push(`${why}, but has no value for a tag.`);
    return undefined;
  }

  /** Whether a block without a tag takes that of another block of the same image. */
  #inherits(child: Mention, parent: Mention): boolean {
    if (parent.isWhole || !parent.version) return false;
    const chart = chartAt(this.#values, child.at);
    const isSameChart = chart === chartAt(this.#values, parent.at);
    if (child.at.includes('global')) return false;
    if (parent.at.includes('global')) return isSameChart || parent.at[0] === 'global';
    if (!isSameChart) return false;
    const paths = [child, parent].map(({ at, version = [...at, 'tag'] }) =>
      version.slice(chart?.at.length).join('.'),
    );
    const isChained = !!chart?.hints?.fallbacks.some((chain) => paths.every((path) => chain.includes(path)));
    if (!this.#tagOf(parent)) return isChained && parent.at.length < child.at.length;
    return isChained || !this.#runsAppVersion(child);
  }

  /** The chart's common tag, if the block takes it and no other image would move with it. */
  #sharedTag(mention: Mention): Path | undefined {
    const chart = chartAt(this.#values, mention.at);
    const isOwnedByName = (path: Path): boolean =>
      this.#all().some(({ name, version }) => name && String(version) === String(path));
    const candidates = SHARED_TAGS.map((path) => pathInForce(this.#values, [...(chart?.at ?? []), ...path]))
      .filter((path) => valueAt(this.#values.merged, path) !== undefined)
      .filter((path) => !isOwnedByName(path));
    const isTaken = (path: Path): boolean =>
      !!textInForce(this.#values, path) && (this.#isInUse(path) || !this.#runsAppVersion(mention));
    const shared = candidates.find(isTaken) ?? (mention.version ? undefined : candidates[0]);
    if (!shared) return undefined;

    const isOwn = (other: Mention): boolean => this.#ours.some((own) => isDeepStrictEqual(own, other));
    const isSharedByOthers = this.#all().some(
      (other) => other.name && !other.isDisabled && !isOwn(other) && !this.#tagOf(other),
    );
    const isOnlyWay = !mention.version && String(shared) === 'image,tag';
    return isSharedByOthers && !isOnlyWay ? undefined : shared;
  }

  /** Blocks that inherit the name, and give the image a tag of their own. */
  #overrides(): FoundPlace[] {
    if (this.#ours.length === 0) return [];
    return mentionsEndingIn(this.#values, '').flatMap(({ at, name, version, isDisabled }) => {
      if (name || isDisabled || !version || !textInForce(this.#values, version)) return [];
      const why = `${shown(at)} inherits the name, and has a tag of its own`;
      return this.#isInUse(version) ? [{ path: version, isWhole: false, why }] : [];
    });
  }

  #unnamedOthers(): string[] {
    const { naming } = this.#tracked;
    const isNamed = (repository: string): boolean =>
      mentionsEndingIn(this.#values, lastPartOf(repository)).some(
        ({ name }) => repository.endsWith(`/${name}`) || repository === repositoryOf(name, naming),
      );
    const others = otherRunningImages(this.#tracked).map(({ name }) => name);
    return unique(others).filter((name) => !isNamed(repositoryOf(name, naming)));
  }
}

export const findPlaces = (tracked: Tracked, values: ValuesInForce): Findings =>
  new Finder(tracked, values).findings();
