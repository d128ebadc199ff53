import { posix } from 'node:path';
import type { ApplicationId } from '../../model/application.ts';
import type { Files } from '../../model/target.ts';
import { peek } from '../documents.ts';
import { childOf } from '../paths.ts';
import { directoryOf, type SourceRef } from '../sources.ts';
import type { Tool } from '../tools/tool.ts';
import type { Tracked } from '../tracked.ts';
import { listAt, spelledAs } from '../tree.ts';

export interface ListInForce {
  origin: string;
  entries: unknown[];
}

/** The files that Argo CD lays over the source: first the shared one, then the Application's own. */
export function overrideFiles(
  { app, argocdNamespace }: Tracked,
  { source }: SourceRef,
): { shared: string; own: string } {
  const { namespace, name } = app.metadata;
  const directory = directoryOf(source);
  return {
    shared: childOf(directory, '.argocd-source.yaml'),
    own: childOf(
      directory,
      `.argocd-source-${namespace === argocdNamespace ? '' : `${namespace}_`}${name}.yaml`,
    ),
  };
}

/** Lists are replaced whole, so only the first of the files that has one counts, or else the source's. */
export function listInForce(
  sourceRef: SourceRef,
  list: Tool['list'],
  files: [path: string, data: unknown][],
): ListInForce {
  for (const [origin, data] of files) {
    const entries = listAt(data, spelledAs(data, list));
    if (entries) return { origin, entries };
  }
  return { origin: `${sourceRef.label}.${list.join('.')}`, entries: listAt(sourceRef.source, list) ?? [] };
}

/** The list that Argo CD applies on top of the source's files. `files` must be of the source's own checkout. */
export async function readListInForce(
  files: Files,
  tracked: Tracked,
  sourceRef: SourceRef,
  list: Tool['list'],
): Promise<ListInForce> {
  const { own, shared } = overrideFiles(tracked, sourceRef);
  const [ownData, sharedData] = await Promise.all([peek(files, own), peek(files, shared)]);
  return listInForce(sourceRef, list, [
    [own, ownData],
    [shared, sharedData],
  ]);
}

/** The Application whose own override file this is. `namespace` is Argo CD's. */
export function readerOf({ namespace }: { namespace: string }, file: string): ApplicationId {
  const [first = '', second] = posix.basename(file, '.yaml').replace('.argocd-source-', '').split('_');
  return second ? { namespace: first, name: second } : { namespace, name: first };
}
