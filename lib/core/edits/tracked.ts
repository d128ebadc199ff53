import type { Application } from '../model/application.ts';
import type { Change } from '../model/change.ts';
import type { ChartLocation } from '../model/chart.ts';
import {
  formatVersion,
  parseImage,
  repositoryOf,
  sameVersion,
  splitName,
  type ImageReference,
  type Naming,
  type Version,
} from '../model/image.ts';
import type { GitTarget } from '../model/target.ts';
import type { GitWriteBack, Watch } from '../model/watch.ts';
import { parseConstraint } from '../selection/constraint.ts';
import { tagFilter } from '../selection/filter.ts';
import { parseTagVersion } from '../selection/version.ts';
import type { Opened } from './documents.ts';
import type { Charge } from './parse-budget.ts';
import type { EarlierWrites } from './recall.ts';
import type { SourceReader } from './source-reader.ts';
import type { SourceRef } from './sources.ts';
import type { Inspect, ListLocation } from './tools/tool.ts';

export interface EditContext {
  argocdNamespace: string;
  naming: Naming;
  /** Without it, nothing is read but the Application and the branch that is written to. */
  reader?: SourceReader;
  earlier?: EarlierWrites;
  /** Counts what is parsed for this Application against its batch's budget. */
  charge?: Charge;
}

/** One watch of one Application, as the edits see it. */
export interface Tracked extends EditContext {
  app: Application;
  watch: Watch;
  editor: ArtifactEditor;
}

export interface TrackedInGit extends Tracked {
  git: GitWriteBack;
}

/** What one list or file says of the image, and how to change that. */
export interface EditableReading {
  versions: Version[];
  named: boolean;
  /** It sets another image where this one would go. */
  foreign?: boolean;
  /** Where the version was read. */
  origin: string;
  /** The names of the values that hold the version. */
  places: string[];
  /** The names of all the entries that belong to the image. */
  keys: string[];
  /** See `Reading`. */
  notes?: string[];
  isGuess?: boolean;
  /** See `SpecState`. */
  versionsByPlace?: Record<string, Version>;
  /** None if the version stands there already. */
  changes(version: Version): Change[];
}

/** The value that a target `yaml:PATH#KEY` names. */
export interface YamlValue {
  origin: string;
  text: string;
  file: Opened;
  /** The mapping or the list that holds it. */
  parent: unknown;
}

/** What the value says, and how it would say another version. */
export interface VersionValue {
  version: Version | undefined;
  textOf(version: Version): string;
  chart?: ChartLocation;
}

/** Where and how one kind of artifact is written. */
export interface ArtifactEditor {
  /** The one source of the Application that has it. */
  source(tracked: Tracked): SourceRef;
  inspect(tracked: Tracked, sourceRef: SourceRef, location: ListLocation, inspect?: Inspect): EditableReading;
  /** Reads the files beneath the source, where those tell more. */
  withFiles?(tracked: Tracked, sourceRef: SourceRef): Promise<Inspect> | undefined;
  /** Its target in git, unless that is `yaml:`. */
  locateInGit(tracked: TrackedInGit): GitTarget;
  valueInYaml(tracked: Tracked, value: YamlValue): VersionValue;
  /** Whether Helm values can set it. If not, its target reads only the files that it writes. */
  isSetByValues: boolean;
  /** Completes "Set git-repository", for a source that is not in git. */
  repositoryAdvice: string;
}

/** What every spelling of an image's name ends in, and so a key to look it up by among thousands. */
export const lastPartOf = (name: string): string => name.slice(name.lastIndexOf('/') + 1);

export const isOurs = ({ watch, naming }: Tracked, name: string): boolean =>
  repositoryOf(name, naming) === watch.repository;

export function liveImages({ app }: Tracked): ImageReference[] {
  return (app.status?.summary?.images ?? []).flatMap((image) => parseImage(image) ?? []);
}

/** Charts often keep the registry, or more of the name, in a value of its own. */
export function namesImage(tracked: Tracked, name: string): boolean {
  const isTail = splitName(name).host === undefined && tracked.watch.repository.endsWith(`/${name}`);
  return isTail || isOurs(tracked, name);
}

export const isRunning = (tracked: Tracked): boolean =>
  liveImages(tracked).some(({ name }) => isOurs(tracked, name));

export const runningTags = (tracked: Tracked): string[] =>
  liveImages(tracked).flatMap(({ name, tag }) => (tag && isOurs(tracked, name) ? tag : []));

export const otherRunningImages = (tracked: Tracked): ImageReference[] =>
  liveImages(tracked).filter(({ name }) => !isOurs(tracked, name));

export const annotationFor = ({ watch }: Tracked, key: string): string =>
  `tagwire/${watch.alias === watch.name ? '' : `${watch.alias.replaceAll('/', '_')}.`}${key}`;

/** The distinct versions, without their images' names, and without those that say nothing. */
export function distinct(versions: readonly (Version | undefined)[]): Version[] {
  const given = versions.flatMap((version) => {
    const { tag, digest } = version ?? {};
    return tag || digest ? [{ ...(tag && { tag }), ...(digest && { digest }) }] : [];
  });
  return [...new Map(given.map((version) => [formatVersion(version), version])).values()];
}

export const isAtVersion = (versions: readonly Version[], wanted: Version): boolean =>
  versions.length === 1 && sameVersion(versions[0], wanted);

function fitsPolicy({ selection }: Watch): (tag: string) => boolean {
  const { strategy, constraint } = selection;
  if (strategy === 'digest') return (tag) => tag === constraint;
  const filter = tagFilter(selection);
  const allows = strategy === 'semver' ? parseConstraint(constraint) : undefined;
  return (tag) => {
    const entry = filter(tag);
    if (typeof entry === 'string') return false;
    const version = parseTagVersion(entry.text);
    return !allows || (!!version && allows(version));
  };
}

/** Where several images of the list share a repository, each takes the mentions whose tag fits its own policy. */
export function ownMentions<Mention extends Version>({ watch }: Tracked, mentions: Mention[]): Mention[] {
  if (!watch.placement.sharesRepository) return mentions;
  const fits = fitsPolicy(watch);
  const fitting = mentions.filter(({ tag }) => tag && fits(tag));
  return fitting.length > 0 ? fitting : mentions;
}
