import { isDeepStrictEqual } from 'node:util';
import type { Change } from '../../model/change.ts';
import { unique } from '../../model/collections.ts';
import { Fault } from '../../model/fault.ts';
import type { Tool } from '../tools/tool.ts';
import { isMapping, spelledAs, valueAt } from '../tree.ts';
import type { ListInForce } from './override-files.ts';
import { looksLikeSecret } from './secret-like.ts';

/** An override file's list hides the one beneath it, so that one's entries are copied in and kept in step. */

export interface Carrying {
  changes: Change[];
  /** The names of the entries that are copies once the changes are made. */
  names: string[];
  /** The entries that the changes bring into git. */
  incoming: unknown[];
}

function entryChanges(tool: Tool, index: number, entry: unknown, wanted: unknown): Change[] {
  const current = tool.carried(entry);
  if (isDeepStrictEqual(current, wanted)) return [];
  if (!isMapping(current) || !isMapping(wanted)) return [{ path: [index], value: wanted }];
  return unique([...Object.keys(wanted), ...Object.keys(current)])
    .filter((field) => !isDeepStrictEqual(current[field], wanted[field]))
    .map((field) => ({ path: [index, ...spelledAs(entry, [field])], value: valueAt(wanted, [field]) }));
}

const byName = (tool: Tool, entries: readonly unknown[]): Map<string, unknown> =>
  new Map(entries.map((entry) => [tool.keyOf(entry), tool.carried(entry)]));

/** Brings the copies in `entries`, named by `marked`, in step with `beneath`. All other entries stay. */
export function carry(
  tool: Tool,
  entries: readonly unknown[],
  marked: readonly string[],
  beneath: readonly unknown[],
): Carrying {
  const wanted = byName(tool, beneath);
  const present = entries.map((entry) => tool.keyOf(entry));
  const copies = [...present.entries()].filter(([, name]) => marked.includes(name));
  const kept = copies.filter(([, name]) => wanted.has(name));
  const updated = kept
    .map(([index, name]) => ({ name, changes: entryChanges(tool, index, entries[index], wanted.get(name)) }))
    .filter(({ changes }) => changes.length > 0);
  const added = [...wanted.keys()].filter((name) => !present.includes(name));
  const dropped = copies.filter(([, name]) => !wanted.has(name));
  return {
    changes: [
      ...updated.flatMap(({ changes }) => changes),
      ...added.map((name, offset) => ({ path: [entries.length + offset], value: wanted.get(name) })),
      ...dropped.toReversed().map(([index]) => ({ path: [index], value: undefined })),
    ],
    names: unique([...kept.map(([, name]) => name), ...added]),
    incoming: [...updated.map(({ name }) => name), ...added].map((name) => wanted.get(name)),
  };
}

export function refuseSecrets(
  tool: Tool,
  incoming: readonly unknown[],
  beneath: ListInForce,
  path: string,
): void {
  const names = incoming.filter(looksLikeSecret).map((entry) => tool.keyOf(entry));
  if (names.length === 0) return;
  throw new Fault(
    'secret-parameter',
    `${path} replaces the whole of ${beneath.origin}, so its entries must be copied into git, but these look like secrets: ${names.join(', ')}. Move them to helm.valuesObject or a Secret; or set tagwire/carry-parameters to "true" to copy them, or to "false" to let the file hide every entry.`,
  );
}

/** The names of the entries beneath that have no effect, the image's own aside. */
export function hiddenNames(
  tool: Tool,
  entries: readonly unknown[],
  beneath: readonly unknown[],
  own: readonly string[],
): string[] {
  const inForce = byName(tool, entries);
  return [...byName(tool, beneath)]
    .filter(([name, entry]) => !own.includes(name) && !isDeepStrictEqual(inForce.get(name), entry))
    .map(([name]) => name);
}
