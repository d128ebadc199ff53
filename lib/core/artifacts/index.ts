import type { Application } from '../model/application.ts';
import { unique } from '../model/collections.ts';
import type { Naming, Version } from '../model/image.ts';
import { ARTIFACT_KIND_NAMES, type Artifact, type ArtifactKindName } from '../model/watch.ts';
import { chartKind } from './chart/index.ts';
import { runningCharts } from './chart/running.ts';
import { imageKind } from './image/index.ts';
import type { ArtifactKind, Deployed } from './kind.ts';
import { checkoutsOf } from './revision/checkouts.ts';
import { revisionKind } from './revision/index.ts';

/** Where a name could mean several kinds, the earlier one counts. */
export const ARTIFACT_KINDS: Record<ArtifactKindName, ArtifactKind> = {
  image: imageKind,
  chart: chartKind,
  revision: revisionKind,
};

export const kindOf = ({ kind }: { kind: ArtifactKindName }): ArtifactKind => ARTIFACT_KINDS[kind];

/** Finds the artifact's versions among the images of a template. Undefined for a kind that no image shows. */
export function versionsInFor(
  artifact: Artifact,
  naming: Naming,
): ((images: readonly string[]) => Version[]) | undefined {
  const { versionsIn } = kindOf(artifact).running;
  return versionsIn && ((images) => versionsIn(images, artifact.repository, naming));
}

export const deployedBy = (application: Application): Deployed => ({
  images: application.status?.summary?.images ?? [],
  charts: runningCharts(application),
  checkouts: checkoutsOf(application),
});

/** The repositories under which what was pushed may be watched. */
export const watchedAs = (pushed: string): string[] =>
  unique(Object.values(ARTIFACT_KINDS).map(({ catalog }) => catalog.repositoryOfPush(pushed)));

/** Those that a typed name means. They are all of one kind. */
export function namedAmong<T>(
  items: readonly T[],
  artifactOf: (item: T) => Artifact | undefined,
  written: string,
  naming: Naming,
): T[] {
  const ofKind = (kind: ArtifactKindName): T[] =>
    items.filter((item) => {
      const artifact = artifactOf(item);
      return artifact?.kind === kind && ARTIFACT_KINDS[kind].display.isNamed(artifact, written, naming);
    });
  return ARTIFACT_KIND_NAMES.map(ofKind).find(({ length }) => length > 0) ?? [];
}
