import type { ArtifactEditor, Tracked } from '../edits/tracked.ts';
import type { ObjectMeta } from '../model/application.ts';
import type { ChartLocation, RunningChart } from '../model/chart.ts';
import type { Naming, Version } from '../model/image.ts';
import type { RolloutStatus } from '../model/live.ts';
import type { SourceCheckout } from '../model/revision.ts';
import type { Artifact, Watch } from '../model/watch.ts';
import type { ListedArtifact } from '../settings/image-list.ts';
import { Layers, type Layer } from '../settings/keys.ts';
import { ChartReview, type ReviewAccess } from './chart/review/review.ts';
import type { ChartUse } from './chart/review/set-values.ts';

/** What an Application's status says that it has deployed. */
export interface Deployed {
  /** Those of its pods. */
  images: readonly string[];
  charts: readonly RunningChart[];
  checkouts: readonly SourceCheckout[];
}

/** What an Application shows of a watch. The watch gains whatever only the Application's sources tell. */
export interface Shown extends Pick<RolloutStatus, 'running' | 'shownBy' | 'checkout'> {
  watch: Watch;
  inUse: boolean;
}

/** The kinds of server that list versions. */
export interface CatalogReaders<T> {
  registry(repository: string): T;
  chartRepository(chart: ChartLocation): T;
  /** What the watch's upstreams ran. */
  upstreams(): T;
}

/** All that differs between images, charts and revisions. A new kind is a folder beside this file, and a line in `ARTIFACT_KINDS`. */
export interface ArtifactKind {
  settings: {
    /** The annotation that lists them, without its prefix. */
    list: string;
    /** Whether Argo CD Image Updater's annotations and resources can list them too. */
    isKnownToImageUpdater: boolean;
    entries: (annotations: ObjectMeta['annotations'], prefix: string) => ListedArtifact[];
    /** Fails with `invalid-settings`. */
    artifactOf(written: string, naming: Naming): Omit<Artifact, 'kind'>;
    /** As much as can be told of an entry that may not be valid. */
    nameOf(written: string, naming: Naming): { name: string; repository?: string };
    /** Which of the alias's and the Application's settings count. Fails with `invalid-settings`. */
    layers(own: Layer, general: Layer): Layer[];
    /** The targets that mean nothing for a patch, and are passed over rather than refused. */
    ignoredTargets: readonly string[];
    /** Fails with `invalid-settings` on a setting that cannot work for this kind. */
    check(watch: Watch, layers: Layers): void;
    /** Leaves out what an environment requires of all watches, and this kind has no use for. */
    adapt?(watch: Watch): Watch;
  };

  catalog: {
    /** Whether it is known yet where its versions are listed. If not, `read` fails with `no-target`. */
    isLocated(artifact: Artifact): boolean;
    read<T>(artifact: Artifact, readers: CatalogReaders<T>): T;
    /** `HOST/PATH`. Artifacts with the same one are listed by one request. */
    listingOf(artifact: Artifact): string;
    /** The `repository` of the watches that a push to a registry may concern. */
    repositoryOfPush(pushed: string): string;
    isPushed(artifact: Artifact, pushed: string): boolean;
    /** Whether a version can be written with its digest. */
    takesDigest: boolean;
    /** Whether a suffix such as `-alpine` names a flavour, and not a prerelease. */
    hasFlavours: boolean;
    /** Whether a copy under another name counts as the same artifact, if its digest is equal. */
    mayBeCopied: boolean;
  };

  running: {
    /** Fails with `invalid-settings` or `source-ambiguous`. */
    shown(tracked: Tracked): Shown;
    /** Its versions among the images of a template. Absent if no image shows it, and all workloads are its own. */
    versionsIn?: (images: readonly string[], repository: string, naming: Naming) => Version[];
    /** For an Application that does not watch it. */
    unwatched(
      deployed: Deployed,
      watch: Watch,
      naming: Naming,
    ): Pick<Shown, 'running' | 'shownBy' | 'checkout'>;
  };

  editor: ArtifactEditor;
  /** Compares two versions under what the Application sets. */
  review?: (use: ChartUse, access: ReviewAccess) => ChartReview;

  display: {
    /** Stands beside its name, where the kind is not obvious. */
    label?: string;
    /** Stands before the versions that run. */
    runs: string;
    /** Its whole name, as far as that is known. */
    addressOf(artifact: Artifact): string;
    /** Whether a name that a person typed means it. */
    isNamed(artifact: Artifact, written: string, naming: Naming): boolean;
  };
}
