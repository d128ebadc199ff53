import { onlySource } from '../../edits/choose-source.ts';
import { inspectSource, toolFor } from '../../edits/tools/index.ts';
import { runningVersions } from '../../live/versions.ts';
import { invalidAt } from '../../model/fault.ts';
import { isImageName, repositoryOf } from '../../model/image.ts';
import type { Watch } from '../../model/watch.ts';
import { listedImages } from '../../settings/annotations.ts';
import { repositoryNamed } from '../../settings/image-list.ts';
import { Layers } from '../../settings/keys.ts';
import { LIST } from '../../settings/prefixes.ts';
import type { ArtifactKind } from '../kind.ts';
import { locateImageInGit } from './locate.ts';
import { imageShown } from './running.ts';
import { imageValue } from './yaml-value.ts';

function refuseChartTarget({ alias, writeBack }: Watch, { origins }: Layers): void {
  if (writeBack.method === 'git' && writeBack.target?.kind === 'chart')
    throw invalidAt(
      origins['write-back-target'],
      `"chart" sets a chart's version, and ${alias} is an image. Set it for the chart's alias alone, or give this image a target of its own.`,
    );
}

export const imageKind: ArtifactKind = {
  settings: {
    list: LIST,
    isKnownToImageUpdater: true,
    entries: (annotations, prefix) => listedImages(annotations, prefix) ?? [],
    artifactOf: (name, naming) => ({ name, repository: repositoryNamed(name, naming) }),
    nameOf: (name, naming) => ({
      name,
      repository: isImageName(name) ? repositoryOf(name, naming) : undefined,
    }),
    layers: (own, general) => [own, general],
    // Image Updater ignores its own two kinds of target there, and Applications rely on that.
    ignoredTargets: ['helmvalues', 'kustomization', 'override'],
    check: refuseChartTarget,
  },
  catalog: {
    isLocated: () => true,
    read: ({ repository }, readers) => readers.registry(repository),
    listingOf: ({ repository }) => repository,
    repositoryOfPush: (pushed) => pushed,
    isPushed: ({ repository }, pushed) => repository === pushed,
    takesDigest: true,
    hasFlavours: true,
    mayBeCopied: true,
  },
  running: {
    shown: imageShown,
    versionsIn: runningVersions,
    unwatched: ({ images }, { repository }, naming) => ({
      running: runningVersions(images, repository, naming),
    }),
  },
  editor: {
    source: onlySource,
    inspect: inspectSource,
    withFiles: (tracked, sourceRef) => toolFor(tracked, sourceRef).withFiles?.(),
    locateInGit: locateImageInGit,
    valueInYaml: imageValue,
    isSetByValues: true,
    repositoryAdvice: 'and "write-back-target: helmvalues:/PATH" to the values file in git',
  },
  display: {
    runs: 'pods run',
    addressOf: ({ repository }) => repository,
    isNamed: ({ repository }, written, naming) => repository === repositoryOf(written, naming),
  },
};
