import { ARTIFACT_KINDS, kindOf } from '../artifacts/index.ts';
import {
  assertSoakHasUpstream,
  defaultLayerOf,
  enforce,
  gatesOf,
  verificationsOf,
} from '../environments/settings.ts';
import type { ObjectMeta } from '../model/application.ts';
import { groupBy, unique, type NonEmpty } from '../model/collections.ts';
import type { Membership } from '../model/environment.ts';
import { Fault, invalidAt } from '../model/fault.ts';
import type { ImageUpdater } from '../model/image-updater.ts';
import type { Naming } from '../model/image.ts';
import type { Verification } from '../model/verification.ts';
import { ARTIFACT_KIND_NAMES, type Artifact, type Watch } from '../model/watch.ts';
import { misspelledList, readAnnotations, type AnnotatedSettings } from '../settings/annotations.ts';
import type { ListedArtifact } from '../settings/image-list.ts';
import { Layers, readAt, SettingValues, type Layer, type SettingNote } from '../settings/keys.ts';
import { LIST, OLD_PREFIX, PREFIX } from '../settings/prefixes.ts';
import {
  claimedImages,
  claimedLayers,
  defersToAnnotations,
  updaterOrigin,
} from '../settings/updater-layers.ts';
import { claimsOn, type UpdaterClaim } from '../settings/updaters.ts';
import { watchOf } from '../settings/watch.ts';
import { checkAcrossWatches } from './across-watches.ts';

export interface SettingsOptions {
  updaters: readonly ImageUpdater[];
  legacy: boolean;
  naming: Naming;
  verifications?: Record<string, Verification>;
}

export type WatchSettings = Pick<Watch, 'alias' | 'kind' | 'name'> &
  /** `origins` tells, by annotation key, where each setting that is not a default came from. */
  (
    | { repository: string; watch: Watch; origins: Record<string, string>; overruled: SettingNote[] }
    | { repository?: string; fault: Fault }
  );

type Listed = ListedArtifact & Pick<Artifact, 'kind'>;

export interface Settings {
  /** `namespace/name` of the ImageUpdater resources that claim the Application. */
  updaters: string[];
  /** Set when nothing can be read, and then there are no images. */
  fault?: Fault;
  images: WatchSettings[];
  /** What is passed over, and had better be removed. */
  warnings?: SettingNote[];
}

/** The settings of an Application that is ours, not yet read. */
export interface FoundSettings extends Pick<Settings, 'updaters'> {
  read(membership?: Membership): Settings;
}

/** Who lists the Application's images. A resource that defers to annotations which are not there claims nothing. */
function listsOf(
  metadata: ObjectMeta,
  { updaters, legacy }: SettingsOptions,
): { listPrefix: string | undefined; claims: UpdaterClaim[] } {
  const listPrefix = listPrefixes(legacy).find(
    (prefix) => metadata.annotations?.[prefix + LIST] !== undefined,
  );
  const claims = legacy ? claimsOn(metadata, updaters) : [];
  return { listPrefix, claims: claims.filter((claim) => listPrefix ?? !defersToAnnotations(claim)) };
}

export const listPrefixes = (legacy: boolean): string[] => (legacy ? [PREFIX, OLD_PREFIX] : [PREFIX]);

/** The entries of every kind's list. `claimed` takes the place of the list that Image Updater knows. */
function listedIn(
  { annotations }: ObjectMeta,
  listPrefix: string | undefined,
  claimed?: ListedArtifact[],
): Listed[] {
  return ARTIFACT_KIND_NAMES.flatMap((kind) => {
    const { entries, isKnownToImageUpdater } = ARTIFACT_KINDS[kind].settings;
    const listed = isKnownToImageUpdater
      ? (claimed ?? (listPrefix ? entries(annotations, listPrefix) : []))
      : entries(annotations, PREFIX);
    return listed.map((entry) => ({ ...entry, kind }));
  });
}

function claimFault([claim, ...others]: UpdaterClaim[]): Fault | undefined {
  if (claim && others.length > 0) {
    const names = [claim, ...others.slice(0, 9)].map(({ key }) => key).join(' and ');
    return new Fault(
      'claimed-twice',
      `The ImageUpdater resources ${names} all select it. Narrow them until one does.`,
    );
  }
  if (!claim?.problem) return undefined;
  const resource = updaterOrigin(claim.key);
  return new Fault('invalid-settings', `${resource} ${claim.problem}`, { origin: `${resource} spec` });
}

/** What all the watches of an Application are read from. */
interface Sources extends AnnotatedSettings {
  claim: UpdaterClaim | undefined;
  membership: Membership | undefined;
  defaults: Layer;
  naming: Naming;
  verifications: Record<string, Verification>;
  values: SettingValues;
}

function readWatch(
  [listed, ...twins]: NonEmpty<Listed>,
  { general, byAlias, strays, claim, membership, defaults, naming, verifications, values }: Sources,
): WatchSettings {
  const { alias, kind, image, origin } = listed;
  const rules = kindOf(listed).settings;
  try {
    const artifact = { kind, ...readAt(origin, () => rules.artifactOf(image, naming)) };
    if (twins.length > 0) {
      throw invalidAt(origin, `"${alias}" stands for several entries. Give each an alias of its own.`);
    }
    const stray = strays.find(({ fails, aliases }) => fails && (aliases?.includes(alias) ?? true));
    if (stray) throw new Fault('invalid-settings', stray.message, stray);
    const own = byAlias.get(alias) ?? {};
    const claimed = claim && rules.isKnownToImageUpdater ? claimedLayers(claim, alias) : [];
    const written = [...claimed, ...rules.layers(own, general)];
    const unenforced = [...written, ...rules.layers({}, defaults)];
    const { layer, overruled } = enforce(
      membership?.requiring ?? [],
      new Layers(unenforced, values),
      written.length,
    );
    const layers = new Layers([layer, ...unenforced], values);
    const { gates, after, origins } = membership ? gatesOf(membership) : {};
    const whole = watchOf(listed, artifact, layers, rules.ignoredTargets, after);
    if (gates) whole.rollout.environment = gates;
    const watch = rules.adapt?.(whole) ?? whole;
    const verify = verificationsOf(layers, membership?.requiring ?? [], verifications);
    if (verify) watch.rollout.verify = verify;
    rules.check(watch, layers);
    assertSoakHasUpstream(watch, membership?.requiring ?? []);
    return {
      alias,
      kind,
      name: watch.name,
      repository: watch.repository,
      watch,
      origins: { image: origin, ...layers.origins, ...origins },
      overruled,
    };
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    return { alias, kind, ...rules.nameOf(image, naming), fault: error };
  }
}

/** Tells each image of the others in its list, so that it leaves their values alone. */
function markNeighbours(all: readonly WatchSettings[]): void {
  const images = all.filter((entry) => kindOf(entry).editor.isSetByValues);
  for (const image of images) {
    if (!('watch' in image)) continue;
    const listed = images.flatMap((other) => (other === image ? [] : (other.repository ?? [])));
    const others = unique(listed).filter((repository) => repository !== image.repository);
    if (listed.includes(image.repository)) image.watch.placement.sharesRepository = true;
    if (others.length > 0) image.watch.placement.otherRepositories = others;
  }
}

function markTwins(all: readonly WatchSettings[]): void {
  for (const twins of groupBy(all, ({ repository }) => repository).values()) {
    for (const entry of twins)
      if ('watch' in entry && twins.length > 1) entry.watch.twins = twins.map(({ alias }) => alias);
  }
}

function readWatches(
  metadata: ObjectMeta,
  listPrefix: string | undefined,
  claim: UpdaterClaim | undefined,
  { naming, verifications = {} }: SettingsOptions,
  membership: Membership | undefined,
): Omit<Settings, 'updaters'> {
  const claimed = claim && claimedImages(claim);
  const listed = listedIn(metadata, listPrefix, claimed);
  const entries = groupBy(listed, ({ alias }) => alias);
  const prefixes = claimed ? [PREFIX] : [PREFIX, OLD_PREFIX];
  const annotations = readAnnotations(metadata.annotations, prefixes, [...entries.keys()]);
  const defaults = membership ? defaultLayerOf(membership.environment) : {};
  const sources = {
    ...annotations,
    claim,
    membership,
    defaults,
    naming,
    verifications,
    values: new SettingValues(),
  };
  const images = [...entries.values()].map((twins) => readWatch(twins, sources));
  markNeighbours(images);
  markTwins(images);
  const notes = [
    ...annotations.strays.filter(({ fails }) => !fails),
    ...images.flatMap((image) => ('watch' in image ? image.overruled : [])),
  ];
  const warnings = [...groupBy(notes, ({ origin }) => origin).values()].map(([first]) => first);
  return { images: checkAcrossWatches(images, annotations, defaults), warnings };
}

/** Undefined: the Application is not ours. It parses no setting, so it may run before the Application is admitted. */
export function findSettings(metadata: ObjectMeta, options: SettingsOptions): FoundSettings | undefined {
  const { listPrefix, claims } = listsOf(metadata, options);
  const hasList = Object.values(ARTIFACT_KINDS).some(
    ({ settings }) => metadata.annotations?.[PREFIX + settings.list] !== undefined,
  );
  const isListed = !!listPrefix || hasList || claims.length > 0;
  const fault = isListed
    ? claimFault(claims)
    : misspelledList(metadata.annotations, listPrefixes(options.legacy));
  if (!isListed && !fault) return undefined;
  const updaters = claims.map(({ key }) => key);
  return {
    updaters,
    read(membership) {
      try {
        if (fault) throw fault;
        return { updaters, ...readWatches(metadata, listPrefix, claims[0], options, membership) };
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        return { updaters, fault: error, images: [] };
      }
    },
  };
}

/** The Application's settings, from its annotations and the resource that claims it. Undefined: it is not ours. */
export const readSettings = (metadata: ObjectMeta, options: SettingsOptions): Settings | undefined =>
  findSettings(metadata, options)?.read();

/** The repositories whose pushes concern the Application. It reads the lists alone; one past a limit names none. */
export function watchedRepositories(metadata: ObjectMeta, options: SettingsOptions): string[] {
  const { listPrefix, claims } = listsOf(metadata, options);
  try {
    const lists = claims.length > 0 ? claims.map((claim) => claimedImages(claim)) : [undefined];
    const listed = lists.flatMap((claimed) => listedIn(metadata, listPrefix, claimed));
    return unique(
      listed.flatMap((entry) => kindOf(entry).settings.nameOf(entry.image, options.naming).repository ?? []),
    );
  } catch (error) {
    if (error instanceof Fault) return [];
    throw error;
  }
}
