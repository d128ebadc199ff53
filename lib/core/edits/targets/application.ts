import { keyOf, type Application } from '../../model/application.ts';
import type { Change } from '../../model/change.ts';
import { unique } from '../../model/collections.ts';
import type { Files } from '../../model/target.ts';
import { parseFrom, plannedEdits, type Opened } from '../documents.ts';
import { invalidTarget } from '../faults.ts';
import { inspectHelmValues } from '../helm/inspect-values.ts';
import { readSourceValues } from '../helm/source-values.ts';
import { valuesInForce } from '../helm/values-in-force.ts';
import { findManifest, type ManifestLocation } from '../manifest.ts';
import { inRepository, resolvePath } from '../paths.ts';
import { directoryOf, isInGit, sameRepository, sourceRefsOf, type SourceRef } from '../sources.ts';
import { inlineValueSets, valueSetOfParameters } from '../tools/helm-parameters.ts';
import type { ValueSet } from '../tools/value-sets.ts';
import type { EditableReading, Tracked } from '../tracked.ts';
import { Bare, isMapping, listAt, under, valueAt } from '../tree.ts';
import { editYaml } from '../yaml/edit.ts';
import { mainDocument, parseYaml, textOf } from '../yaml/file.ts';
import { checkoutOf, gitTarget, readingOf, type Loaded, type TargetFor } from './target.ts';

function inText(values: string, changes: readonly Change[]): string {
  const file = parseYaml('helm.values', values);
  return textOf(editYaml(file, mainDocument(file).index, changes));
}

/** The inline values, if the version stands there and no parameter overrides it. */
async function inspectInline(tracked: Tracked, sourceRef: SourceRef): Promise<EditableReading | undefined> {
  const { source, at, label } = sourceRef;
  const parameters = valueSetOfParameters(
    'helm.parameters',
    listAt(source, ['helm', 'parameters']) ?? [],
    'manifest',
  );
  const [inline] = inlineValueSets(source);
  if (!inline) return undefined;
  const inForce = valuesInForce([parameters, inline], await readSourceValues(tracked, sourceRef, undefined));
  const found = inspectHelmValues(tracked, inForce, inline, [parameters, inline]);
  const sets = (valueSet: ValueSet): boolean => found.places.some((key) => valueSet.get(key) !== undefined);
  if (!sets(inline) || sets(parameters)) return undefined;
  const { values = '', valuesObject } = source.helm ?? {};
  return {
    ...found,
    places: found.places.map((place) => `${label}.helm#${place}`),
    changes(version) {
      const changes = found.changes(version);
      if (valuesObject) return under([...at, 'helm', 'valuesObject'], changes);
      return [{ path: [...at, 'helm', 'values'], value: inText(values, changes) }];
    },
  };
}

function asStrings(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asStrings);
  if (!isMapping(value)) return value instanceof Bare ? value.text : value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, asStrings(item)]));
}

async function open(
  files: Files,
  { app }: Tracked,
  paths: readonly string[],
): Promise<[Opened, ManifestLocation]> {
  const texts = await Promise.all(paths.map((path) => files.read(path)));
  for (const [index, path] of paths.entries()) {
    const file = await parseFrom(files, path, texts[index]);
    const manifest = findManifest(file, app.metadata);
    if (manifest) return [file, manifest];
  }
  const problem = texts.some((text) => text !== undefined)
    ? `has no Application ${keyOf(app.metadata)}`
    : 'does not exist';
  throw invalidTarget(
    `${paths[0]} ${problem}. Correct the path in write-back-target, git-repository or git-branch.`,
  );
}

async function load(files: Files, live: Tracked, paths: readonly string[]): Promise<Loaded> {
  const [file, { document, at, data }] = await open(files, live, paths);
  // The file may be ahead of the cluster, so the source is chosen among its own.
  const spec = (asStrings(valueAt(data, ['spec'])) ?? {}) as Application['spec'];
  const tracked = { ...live, app: { ...live.app, spec } };
  const { editor } = tracked;
  const sourceRef = editor.source(tracked);
  const mayBeInline = editor.isSetByValues && sourceRef.kind === 'Helm';
  const found =
    (mayBeInline && (await inspectInline(tracked, sourceRef))) ||
    editor.inspect(tracked, sourceRef, 'manifest', await editor.withFiles?.(tracked, sourceRef));
  const places = found.places.map((place) => `${keyOf(live.app.metadata)}#${place}`);
  return {
    reading: readingOf({ ...found, places, origin: `${file.name}: ${found.origin}` }, file.name),
    edits: (version) => plannedEdits(file, under([document, ...at], found.changes(version))),
  };
}

/** The Application's own manifest. It seldom lies near its source, so the path is tried from the root first. */
export const applicationTarget: TargetFor = (tracked, { source }) => {
  const { repository = source.repoURL, target } = tracked.git;
  const home = sourceRefsOf(tracked.app).find(
    (sourceRef) => isInGit(sourceRef.source) && sameRepository(sourceRef.source.repoURL, repository),
  );
  const [written, base] = [target?.path ?? '', home ? directoryOf(home.source) : ''];
  const paths = [inRepository('', written), inRepository(base, written)].filter((path) => path !== undefined);
  const found = paths.length > 0 ? unique(paths) : [resolvePath(base, written)];
  // The revision of a source in another repository says nothing about the branch of this one.
  const checkout = checkoutOf(tracked, home?.source ?? { ...source, targetRevision: undefined });
  return gitTarget(checkout, (files) => load(files, tracked, found));
};
