import type { Change, Path } from '../../model/change.ts';
import { groupBy, oncePer } from '../../model/collections.ts';
import { formatImage, parseImage, type ImageReference } from '../../model/image.ts';
import type { Files } from '../../model/target.ts';
import { parseFrom, plannedEdits, type Opened } from '../documents.ts';
import { invalidTarget } from '../faults.ts';
import { resolvePath } from '../paths.ts';
import { directoryOf, type SourceRef } from '../sources.ts';
import { distinct, isOurs, lastPartOf, ownMentions, type Tracked } from '../tracked.ts';
import { formatPath, isMapping, textAt } from '../tree.ts';
import type { YamlFile } from '../yaml/file.ts';
import { manifestFiles } from './manifest-files.ts';
import { checkoutOf, gitTarget, type Loaded, type TargetFor } from './target.ts';

/** Keys that hold containers: a pod's own, and those of Argo Workflows, Tekton and the like. */
const HOLDS_CONTAINERS = /containers?$|^sidecars?$|^steps$|^script$/i;
const NOT_DESIRED_STATE = new Set(['metadata', 'status']);
const SKIP_MARK = '+argocd:skip-file-rendering';

interface Mention extends ImageReference {
  file: Opened;
  document: number;
  path: Path;
}

function* imagePaths(value: unknown, path: Path, isContainer: boolean): Generator<Path> {
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) yield* imagePaths(item, [...path, index], isContainer);
  } else if (isMapping(value)) {
    if (isContainer) yield [...path, 'image'];
    for (const [key, child] of Object.entries(value)) {
      if (!NOT_DESIRED_STATE.has(key)) yield* imagePaths(child, [...path, key], HOLDS_CONTAINERS.test(key));
    }
  }
}

/** By the last part of their names. */
const imagesIn = oncePer((documents: YamlFile['documents']) => {
  const images = documents.flatMap(({ data }, document) =>
    [...(textAt(data, ['kind']) ? imagePaths(data, [], false) : [])].flatMap((path) => {
      const image = parseImage(textAt(data, path)?.trim() ?? '');
      return image ? [{ ...image, document, path }] : [];
    }),
  );
  return groupBy(images, ({ name }) => lastPartOf(name));
});

function mentionsIn(tracked: Tracked, file: Opened): Mention[] {
  return (imagesIn(file.documents).get(lastPartOf(tracked.watch.repository)) ?? [])
    .filter(({ name }) => isOurs(tracked, name))
    .map((image) => ({ ...image, file }));
}

async function load(files: Files, tracked: Tracked, { source }: SourceRef, place: string): Promise<Loaded> {
  const { paths, symlinks } = await manifestFiles(files, place, directoryOf(source), source.directory);
  const texts = await Promise.all(paths.map((path) => files.read(path)));
  // Only a file with the name in it is parsed: a directory may hold megabytes of CRDs.
  const word = lastPartOf(tracked.watch.repository);
  const found = paths.map(async (path, index) => {
    const text = texts[index];
    if (!text?.includes(word) || text.includes(SKIP_MARK)) return [];
    return mentionsIn(tracked, await parseFrom(files, path, text));
  });
  const mentions = ownMentions(tracked, (await Promise.all(found)).flat());
  const byFile = groupBy(mentions, ({ file }) => file);
  const names = [...byFile.keys()].map(({ name }) => name);
  const notes = symlinks.length > 0 ? [`These are symlinks, and were not read: ${symlinks.join(', ')}.`] : [];
  return {
    reading: {
      versions: distinct(mentions),
      named: mentions.length > 0,
      origin: names.join(', ') || place || '/',
      places: mentions.map(({ file, document, path }) => `${file.name}#${document}#${formatPath(path)}`),
      files: names,
      notes,
    },
    edits(version) {
      if (mentions.length === 0) {
        const advice = 'Correct the image name, or the path in write-back-target.';
        throw invalidTarget(
          [`No container in "${place || '/'}" uses ${tracked.watch.name}.`, ...notes, advice].join(' '),
        );
      }
      const set = ({ name, document, path }: Mention): Change => ({
        path: [document, ...path],
        value: formatImage({ ...version, name }),
      });
      return [...byFile].flatMap(([file, found]) => plannedEdits(file, found.map(set)));
    },
  };
}

/** Plain YAML or JSON. */
export const manifests: TargetFor = (tracked, sourceRef) => {
  const place = resolvePath(directoryOf(sourceRef.source), tracked.git.target?.path ?? '');
  return gitTarget(checkoutOf(tracked, sourceRef.source), (files) => load(files, tracked, sourceRef, place));
};
