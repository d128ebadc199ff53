import { createHash } from 'node:crypto';
import { malformed } from './faults.ts';

export const ID_BYTES = 20;
export const DIRECTORY_MODE = '40000';
export const FILE_MODE = '100644';

export interface GitObject {
  id: string;
  type: 'commit' | 'tree' | 'blob' | 'tag';
  body: Buffer;
}

export interface TreeEntry {
  /** In octal, as it is stored. */
  mode: string;
  id: string;
}

/** By name, one character for each byte, so that a name which is not UTF-8 is written back as it was. */
export type Tree = Map<string, TreeEntry>;

export interface Commit {
  id: string;
  tree: string;
  parents: string[];
  /** When it was committed, in milliseconds. */
  at: number;
  message: string;
}

export const toEntryName = (name: string): string => Buffer.from(name).toString('latin1');
export const fromEntryName = (name: string): string => Buffer.from(name, 'latin1').toString();

export function objectOf(type: GitObject['type'], body: Buffer): GitObject {
  return { id: createHash('sha1').update(`${type} ${body.length}\0`).update(body).digest('hex'), type, body };
}

export function entryKindOf({ mode }: TreeEntry): 'file' | 'directory' | 'symlink' | 'submodule' {
  const format = Number.parseInt(mode, 8) & 0o170_000;
  if (format === 0o40_000) return 'directory';
  if (format === 0o120_000) return 'symlink';
  return format === 0o160_000 ? 'submodule' : 'file';
}

export function parseTree({ type, body }: GitObject): Tree {
  if (type !== 'tree') throw malformed(`a ${type} in place of a tree`);
  const tree: Tree = new Map();
  for (let at = 0; at < body.length;) {
    const end = body.indexOf(0, at);
    const [, mode, name] = /^([0-7]{5,6}) (.+)$/s.exec(body.toString('latin1', at, Math.max(end, at))) ?? [];
    at = end + 1 + ID_BYTES;
    if (!mode || !name || tree.has(name) || at > body.length) throw malformed('a damaged tree');
    tree.set(name, { mode, id: body.toString('hex', end + 1, at) });
  }
  return tree;
}

export function treeObject(tree: Tree): GitObject {
  const entries = [...tree].map(([name, entry]) => ({
    order: entryKindOf(entry) === 'directory' ? `${name}/` : name,
    bytes: `${entry.mode} ${name}\0${Buffer.from(entry.id, 'hex').toString('latin1')}`,
  }));
  entries.sort((a, b) => (a.order < b.order ? -1 : 1));
  return objectOf('tree', Buffer.from(entries.map(({ bytes }) => bytes).join(''), 'latin1'));
}

export function parseCommit({ id, type, body }: GitObject): Commit {
  const text = body.toString();
  const end = text.includes('\n\n') ? text.indexOf('\n\n') : text.length;
  const [first = '', ...headers] = text.slice(0, end).split('\n');
  if (type !== 'commit' || !/^tree [\da-f]{40}$/.test(first)) throw malformed('a damaged commit');
  const parents = headers.filter((line) => line.startsWith('parent ')).map((line) => line.slice(7));
  const seconds = headers
    .find((line) => line.startsWith('committer '))
    ?.split(' ')
    .at(-2);
  return {
    id,
    tree: first.slice(5),
    parents,
    at: (Number(seconds) || 0) * 1000,
    message: text.slice(end + 2),
  };
}
