import { kindOf } from '../artifacts/index.ts';
import { metered } from '../edits/parse-budget.ts';
import { yamlTarget } from '../edits/targets/yaml.ts';
import type { Inspect } from '../edits/tools/tool.ts';
import type { EditableReading, EditContext, Tracked } from '../edits/tracked.ts';
import type { Application } from '../model/application.ts';
import type { Reading, SpecTarget, Target } from '../model/target.ts';
import type { Watch } from '../model/watch.ts';

export const track = (app: Application, watch: Watch, context: EditContext): Tracked => ({
  ...context,
  app,
  watch,
  editor: kindOf(watch).editor,
});

function specTarget(found: EditableReading): SpecTarget {
  const { versions, named, origin, places, notes = [], isGuess, versionsByPlace } = found;
  const reading = { versions, named, origin, places, files: [], notes, ...(isGuess && { isGuess }) };
  return { kind: 'spec', reading, versionsByPlace };
}

/** Where the watch's version is set. Fails with `no-target`, `source-ambiguous`, `invalid-target` or `invalid-settings`. */
export function locate(app: Application, watch: Watch, context: EditContext): Target {
  const tracked = track(app, watch, context);
  const { editor } = tracked;
  if (watch.writeBack.method === 'git') {
    const inGit = { ...tracked, git: watch.writeBack };
    const target = inGit.git.target?.kind === 'yaml' ? yamlTarget(inGit) : editor.locateInGit(inGit);
    return { ...target, read: (files) => target.read(metered(files, context.charge)) };
  }
  return specTarget(editor.inspect(tracked, editor.source(tracked), 'spec'));
}

/** Reads a patched Application with the chart or the kustomization beneath it. `inspect` is for its patch. */
export async function readWithSource(
  app: Application,
  watch: Watch,
  context: EditContext,
): Promise<{ reading: Reading; inspect: Inspect | undefined }> {
  const tracked = track(app, watch, context);
  const { editor } = tracked;
  const sourceRef = editor.source(tracked);
  const inspect = await editor.withFiles?.(tracked, sourceRef);
  return { reading: specTarget(editor.inspect(tracked, sourceRef, 'spec', inspect)).reading, inspect };
}
