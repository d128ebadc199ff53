import { fingerprint, unique } from '../../../core/model/collections.ts';
import { formatVersion } from '../../../core/model/image.ts';
import type { ImageChange } from '../../../core/model/ports/git.ts';
import type { FileEdit } from '../../../core/model/target.ts';
import type { Commit } from '../format/objects.ts';

/** All that tagwire knows of a pull request stands in its description and in its commit. */
export interface Marker {
  target: string;
  /** An id for each version that it proposes. None once tagwire has withdrawn it. */
  versions: string[];
  /** An id of its title, description and labels. */
  text: string;
}

// A link definition, which no forge shows. Bitbucket would show an HTML comment.
const MARKER = /^\[\/\/\]: # \(tagwire v1 target (\w+) text (\w+) versions ([\w,]*)\)/m;
const TRAILER = /^Tagwire-Update: v1 target=(\w+) tree=(\w+)$/m;
// Azure DevOps lists only the first 400 characters of a description.
const MAX_VERSIONS = 25;

export const markerId = (...values: unknown[]): string => fingerprint(...values).slice(0, 10);

export const targetId = (base: string, targetKey: string): string =>
  fingerprint(base, targetKey).slice(0, 16);

/** Where no image moves, the new content stands for a version. */
export function versionIds(changes: readonly ImageChange[], edits: readonly FileEdit[]): string[] {
  const ids = unique(changes.map(({ image, to }) => markerId(image, formatVersion(to)))).sort();
  if (ids.length === 0) return [markerId(edits.map(({ after }) => after))];
  return ids.length > MAX_VERSIONS ? [markerId(ids)] : ids;
}

export function formatMarker({ target, text, versions }: Marker): string {
  return `[//]: # (tagwire v1 target ${target} text ${text} versions ${versions.join(',')})`;
}

export function readMarker(body: string): Marker | undefined {
  const [, target, text = '', versions = ''] = MARKER.exec(body) ?? [];
  return target ? { target, text, versions: versions.split(',').filter(Boolean) } : undefined;
}

export const formatTrailer = (target: string, tree: string): string =>
  `Tagwire-Update: v1 target=${target} tree=${tree}`;

/** The target for which tagwire made a commit. Amending keeps the trailer but changes the tree. */
export function targetOfCommit({ message, tree, parents }: Commit): string | undefined {
  const [, target, signedTree] = TRAILER.exec(message.slice(message.lastIndexOf('Tagwire-Update:'))) ?? [];
  return signedTree === tree && parents.length === 1 ? target : undefined;
}
