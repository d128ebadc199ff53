import type { SourceRef } from '../edits/sources.ts';
import type { Inspect } from '../edits/tools/tool.ts';
import type { EditContext } from '../edits/tracked.ts';
import { jsonPointerOf, valueAt, withChange } from '../edits/tree.ts';
import type { Application, JsonPatch } from '../model/application.ts';
import type { Change, Path } from '../model/change.ts';
import type { Version } from '../model/image.ts';
import type { Watch } from '../model/watch.ts';
import { track } from './locate.ts';

/** How many steps of the path lead to something. */
function depthReached(app: Application, path: Path): number {
  const missing = path.findIndex((_, index) => (valueAt(app, path.slice(0, index + 1)) ?? null) === null);
  return missing < 0 ? path.length : missing;
}

function operationFor(app: Application, change: Change): JsonPatch[number] {
  const depth = depthReached(app, change.path);
  if (depth === change.path.length)
    return { op: 'replace', path: jsonPointerOf(change.path), value: change.value };
  const path = change.path.slice(0, depth + 1);
  const value = valueAt(withChange(app, change), path);
  return {
    op: 'add',
    path: jsonPointerOf(typeof path.at(-1) === 'number' ? path.with(-1, '-') : path),
    value,
  };
}

/**
 * What must be as it was read: the list that changes, or else what would hold it, since a patch cannot test for
 * absence; and what tells this source from one that took its place. Argo CD's writes to the status pass.
 */
function guardedPaths(app: Application, { at }: SourceRef, { path }: Change): Path[] {
  const depth = Math.min(depthReached(app, path), at.length + 2);
  const identity =
    depth === at.length ? [] : ['repoURL', 'path', 'chart', 'name'].map((field) => [...at, field]);
  return [...identity, path.slice(0, depth)].filter((guarded) => valueAt(app, guarded) !== undefined);
}

/** The JSON patch that sets the versions on the Application itself. Empty if they all stand there. */
export function patchApplication(
  app: Application,
  updates: readonly { watch: Watch; version: Version; inspect?: Inspect }[],
  { argocdNamespace, naming }: EditContext,
): JsonPatch {
  const guards = new Map<string, unknown>();
  const operations: JsonPatch = [];
  let patched = app;
  for (const { watch, version, inspect } of updates) {
    const tracked = track(app, watch, { argocdNamespace, naming });
    const { editor } = tracked;
    // The source is chosen on the Application as it was read, so that one update does not steer the next.
    const chosen = editor.source(tracked);
    const sourceRef = { ...chosen, source: valueAt(patched, chosen.at) as SourceRef['source'] };
    for (const change of editor.inspect(tracked, sourceRef, 'spec', inspect).changes(version)) {
      for (const path of guardedPaths(app, sourceRef, change))
        guards.set(jsonPointerOf(path), valueAt(app, path));
      operations.push(operationFor(patched, change));
      patched = withChange(patched, change) as Application;
    }
  }
  return [...[...guards].map(([path, value]) => ({ op: 'test' as const, path, value })), ...operations];
}

/** The fields that a patch of this watch changes, such as a source's `kustomize.images`. */
export function patchedFields(app: Application, watch: Watch, context: EditContext): Path[] {
  const tracked = track(app, watch, context);
  const { editor } = tracked;
  const source = editor.source(tracked);
  const changes = editor.inspect(tracked, source, 'spec').changes({ tag: 'any-other-version' });
  return changes.map(({ path }) => path.slice(0, source.at.length + 2));
}
