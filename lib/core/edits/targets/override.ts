import type { Files } from '../../model/target.ts';
import { excerpt } from '../../model/words.ts';
import { openYaml, type Opened } from '../documents.ts';
import { invalidTarget, noTarget } from '../faults.ts';
import { inRepository } from '../paths.ts';
import { directoryOf, isInGit, isRefOnly, type SourceRef } from '../sources.ts';
import { toolFor } from '../tools/index.ts';
import type { Tool } from '../tools/tool.ts';
import type { TrackedInGit } from '../tracked.ts';
import { listAt, spelledAs } from '../tree.ts';
import { mainDocument } from '../yaml/file.ts';
import { listInForce, overrideFiles, type ListInForce } from './override-files.ts';
import { editsOfList, notesOfList, overrideList, type OverrideList } from './override-list.ts';
import { checkoutOf, gitTarget, readingOf, type Loaded, type TargetFor } from './target.ts';

/** Whether `write-back-target` names the file that every Application of the folder reads. */
function namesSharedFile(tracked: TrackedInGit, sourceRef: SourceRef): boolean {
  const written = tracked.git.target?.path;
  if (written === undefined) return false;
  const { own, shared } = overrideFiles(tracked, sourceRef);
  const meant = ['', directoryOf(sourceRef.source)].map((base) => inRepository(base, written));
  const isRead = isInGit(sourceRef.source) && !isRefOnly(sourceRef.source);
  if (isRead && (meant.includes(own) || meant.includes(shared))) return meant.includes(shared);
  const advice = isRead
    ? `Name ${own} or ${shared}, or remove write-back-target.`
    : 'Use "helmvalues:/PATH".';
  throw noTarget(`Argo CD does not read ${excerpt(written, 200)} for ${sourceRef.label}. ${advice}`);
}

/** Copies in the shared file would reach other Applications, so it gets them only when asked. */
function sharedList(
  file: Opened,
  tool: Tool,
  beneath: ListInForce,
  ownFile: Opened,
  carries = false,
): OverrideList {
  const { data } = mainDocument(ownFile);
  if (listAt(data, spelledAs(data, tool.list))) {
    throw invalidTarget(
      `${ownFile.name} has ${tool.list.join('.')} too, which hides that of ${file.name}. Remove it there, or remove write-back-target.`,
    );
  }
  return overrideList(file, tool, beneath, carries);
}

async function load(
  files: Files,
  tracked: TrackedInGit,
  sourceRef: SourceRef,
  tool: Tool,
  isShared: boolean,
): Promise<Loaded> {
  const paths = overrideFiles(tracked, sourceRef);
  const [own, shared, inspect] = await Promise.all([
    openYaml(files, paths.own),
    openYaml(files, paths.shared),
    tool.withFiles?.({ source: sourceRef.source, files }) ?? tool.inspect,
  ]);
  const { carryParameters } = tracked.watch.placement;
  const beneath = listInForce(
    sourceRef,
    tool.list,
    isShared ? [] : [[paths.shared, mainDocument(shared).data]],
  );
  const list = isShared
    ? sharedList(shared, tool, beneath, own, carryParameters)
    : overrideList(own, tool, beneath, carryParameters);
  const { file } = list;
  const found = list.exists
    ? inspect(list.entries, file.name, 'override')
    : inspect(list.entries, beneath.origin, 'new-override');
  const wouldHide = !list.exists && beneath.entries.some((entry) => !found.keys.includes(tool.keyOf(entry)));
  if (isShared && wouldHide && carryParameters === undefined) {
    throw invalidTarget(
      `A list in ${file.name} would hide ${beneath.origin}, and a copy of it would reach every Application of that folder. Remove write-back-target, or set carry-parameters to "true" or "false".`,
    );
  }
  const places = found.places.map((place) => `${tool.list.join('.')}#${place}`);
  return {
    reading: readingOf({ ...found, places }, file.name, notesOfList(list, found.keys)),
    edits: (version) => editsOfList(list, found.keys, found.changes(version)),
    upkeep: () => editsOfList(list, found.keys, []),
  };
}

/** `.argocd-source-NAME.yaml` or `.argocd-source.yaml`, which Argo CD merges into the source. */
export const override: TargetFor = (tracked, sourceRef) => {
  const isShared = namesSharedFile(tracked, sourceRef);
  const tool = toolFor(tracked, sourceRef);
  const ownFile = overrideFiles(tracked, sourceRef).own;
  return gitTarget(
    checkoutOf(tracked, sourceRef.source),
    (files) => load(files, tracked, sourceRef, tool, isShared),
    ownFile,
  );
};
