import { Fault, invalidSettings } from '../model/fault.ts';
import { nearest } from '../model/words.ts';
import { noTarget } from './faults.ts';
import { isRefOnly, sourceRefsOf, type SourceKind, type SourceRef } from './sources.ts';
import { inspectSource } from './tools/index.ts';
import { annotationFor, isOurs, liveImages, type Tracked } from './tracked.ts';
import { listedValueFile, valueFilesOf } from './value-files.ts';

const KIND_OF_TARGET: Record<string, SourceKind> = {
  helmvalues: 'Helm',
  kustomization: 'Kustomize',
  manifests: 'Directory',
};

/** The kinds of source that the settings speak of, the strongest hint first. */
function hintedKinds({ watch: { placement, writeBack } }: Tracked): SourceKind[] {
  const { helm, kustomize, plugin } = placement;
  const hints = [
    writeBack.method === 'git' && KIND_OF_TARGET[writeBack.target?.kind ?? ''],
    (plugin.spec ?? plugin.tag ?? plugin.name) && 'Plugin',
    (helm.spec ?? helm.tag ?? helm.name) && 'Helm',
    kustomize.name && 'Kustomize',
  ] as const;
  return hints.filter((hint): hint is SourceKind => !!hint);
}

/** How surely the source's own block shows that it uses the image. Below 0: it sets another. */
function evidence(tracked: Tracked, sourceRef: SourceRef): number {
  try {
    const { named, foreign, versions } = inspectSource(tracked, sourceRef, 'spec');
    const live = liveImages(tracked).filter(({ name }) => isOurs(tracked, name));
    if (named || foreign) return named ? 3 : -1;
    if (versions.some((version) => live.some(({ tag }) => tag === version.tag))) return 2;
    // Any chart may set `image.tag`; a path that the settings chose is more telling.
    return versions.length > 0 && sourceRef.kind && hintedKinds(tracked).includes(sourceRef.kind) ? 1 : 0;
  } catch (error) {
    if (error instanceof Fault) return error.reason === 'no-target' ? 0 : -1;
    throw error;
  }
}

const nameOf = ({ source, at }: SourceRef): string =>
  source.name ?? String(typeof at[2] === 'number' ? at[2] : 0);

export function namedSources(tracked: Tracked, sourceRefs: SourceRef[], wanted: string): SourceRef[] {
  const sourceRef =
    sourceRefs.find(({ source }) => source.name === wanted) ??
    (/^\d+$/.test(wanted)
      ? sourceRefs[Number(wanted)]
      : sourceRefs.find(({ source }) => source.ref === wanted));
  if (!sourceRef) {
    const names = sourceRefs.map(nameOf);
    throw invalidSettings(
      `${annotationFor(tracked, 'source')}: There is no source "${wanted}". Did you mean "${nearest(wanted, names)}"? The choices are ${names.join(', ')}.`,
    );
  }
  // A ref source renders nothing; it stands for those that read its files.
  const readers = isRefOnly(sourceRef.source)
    ? sourceRefs.filter(
        (other) =>
          other !== sourceRef &&
          valueFilesOf(tracked.app, other).some((file) => file?.source === sourceRef.source),
      )
    : [];
  return readers.length > 0 ? readers : [sourceRef];
}

function narrow(sourceRefs: SourceRef[], keep: (sourceRef: SourceRef) => unknown): SourceRef[] {
  const kept = sourceRefs.length > 1 ? sourceRefs.filter(keep) : sourceRefs;
  return kept.length > 0 ? kept : sourceRefs;
}

/** The sources that may be the one to edit: a single one, unless the Application alone cannot tell. */
export function likelySources(tracked: Tracked): [SourceRef, ...SourceRef[]] {
  const { placement, writeBack } = tracked.watch;
  const hints = hintedKinds(tracked);
  const all = sourceRefsOf(tracked.app).map((sourceRef) => ({
    ...sourceRef,
    kind: sourceRef.kind ?? hints[0],
  }));
  if (all.length === 0) throw noTarget('The Application has no source. Give it spec.source or spec.sources.');

  let sourceRefs = placement.source ? namedSources(tracked, all, placement.source) : all;
  sourceRefs = narrow(sourceRefs, ({ source }) => !isRefOnly(source));
  const target = writeBack.method === 'git' ? writeBack.target : undefined;
  if (target?.kind === 'helmvalues' && target.path) {
    sourceRefs = narrow(
      sourceRefs,
      (sourceRef) => sourceRef.kind === 'Helm' && listedValueFile(tracked, sourceRef, target.path),
    );
  }
  if (sourceRefs.length > 1) {
    const scores = new Map(sourceRefs.map((sourceRef) => [sourceRef, evidence(tracked, sourceRef)]));
    sourceRefs = narrow(sourceRefs, (sourceRef) => scores.get(sourceRef) === Math.max(...scores.values()));
  }
  for (const hint of hints) sourceRefs = narrow(sourceRefs, ({ kind }) => kind === hint);
  if (writeBack.method === 'argocd') {
    sourceRefs = narrow(
      sourceRefs,
      ({ kind }) => kind !== 'Directory' && (kind !== 'Plugin' || hints.includes(kind)),
    );
  }
  return sourceRefs as [SourceRef, ...SourceRef[]];
}

export function ambiguous(tracked: Tracked, sourceRefs: readonly SourceRef[]): Fault {
  return new Fault(
    'source-ambiguous',
    `It cannot be told which source uses ${tracked.watch.name}. Set ${annotationFor(tracked, 'source')} to one of: ${sourceRefs.map(nameOf).join(', ')}.`,
  );
}

export function onlySource(tracked: Tracked): SourceRef {
  const sourceRefs = likelySources(tracked);
  if (sourceRefs.length > 1) throw ambiguous(tracked, sourceRefs);
  return sourceRefs[0];
}

/** The sources among which to look: the one that `source` names, or else all. */
export function candidateSources(tracked: Tracked): SourceRef[] {
  const [all, wanted] = [sourceRefsOf(tracked.app), tracked.watch.placement.source];
  return wanted ? namedSources(tracked, all, wanted) : all;
}
