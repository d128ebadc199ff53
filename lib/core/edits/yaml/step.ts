import type { Change, Path } from '../../model/change.ts';
import { groupBy, oncePer } from '../../model/collections.ts';
import { Bare, listAt, sameTree, valueAt, withChange } from '../tree.ts';
import { cannotSet, checkPath } from './check-path.ts';
import { claimedPath } from './claims.ts';
import type { YamlFile } from './file.ts';
import { styleOf, type Style } from './layout.ts';
import {
  isAlias,
  isCollection,
  isMap,
  isScalar,
  isSeq,
  YamlNode,
  type Collection,
  type MapNode,
} from './nodes.ts';
import { add, fill, remove, replace, type Splice } from './splice.ts';
import { literalAlias, MERGE_KEY } from './values.ts';

/** One change, worked out on the text as it stands. Its paths start with the document's index. */
export interface Step {
  /** What must be in force afterwards. */
  change: Change;
  /** The same in terms of what is written, where an alias is a value like any other. */
  written: Change;
  /** What no other change may alter at the same time. */
  claim: Path;
  altersAnchor: boolean;
  usesAnchor: boolean;
  /** The ways to make it, best first. None if the value stands there already. */
  splices: Splice[];
}

/** How far a path is written out in the text: `depth` steps lead to `node`, which stands in `parent`. */
interface Reach {
  depth: number;
  node: YamlNode | null;
  parent?: Collection;
  position: number;
  /** Whether a node on the way has an anchor. */
  isAnchored: boolean;
}

const bareText = (value: unknown): string | undefined => {
  if (value instanceof Bare) return value.text;
  return typeof value === 'boolean' || typeof value === 'number' ? String(value) : undefined;
};

const sameScalar = (a: unknown, b: unknown): boolean =>
  a === b || (bareText(a) !== undefined && bareText(a) === bareText(b));

export const sameValue = (a: unknown, b: unknown): boolean => sameTree(a, b, sameScalar);

export const removesKey = ({ path, value }: Change): boolean =>
  value === undefined && typeof path.at(-1) === 'string';

const positionsIn = oncePer(({ items }: MapNode) =>
  groupBy(items.keys(), (position) => items[position]?.key?.source ?? ''),
);

function reach(file: YamlFile, root: YamlNode | null, path: Path): Reach {
  let found: Reach = { depth: 0, node: root, position: 0, isAnchored: !!root?.anchor };
  for (const step of path) {
    const { node: parent, depth, isAnchored } = found;
    if (!isMap(parent) && !isSeq(parent)) break;
    const [position = -1, again] = isMap(parent)
      ? (positionsIn(parent).get(String(step)) ?? [])
      : [Number(step)];
    if (again !== undefined) throw cannotSet(file, path, `the key "${step}" stands there twice. Remove one.`);
    const node = isMap(parent) ? parent.items[position]?.value : parent.items[position];
    if (!node) break;
    found = { depth: depth + 1, node, parent, position, isAnchored: isAnchored || !!node.anchor };
  }
  return found;
}

/**
 * The change in terms of what is written. Where the path goes on through an alias or a merge key, the value is
 * overridden at that place, so that other users of the anchor keep theirs.
 */
function asWritten(data: unknown, { depth, node, parent }: Reach, change: Change): Change {
  const { path, value } = change;
  const changed = (steps: number): unknown =>
    withChange(valueAt(data, path.slice(0, steps)), { path: path.slice(steps), value });
  if (depth === path.length) {
    const empties = value === undefined && parent?.items.length === 1;
    return empties ? { path: path.slice(0, -1), value: changed(depth - 1) } : change;
  }
  if (isCollection(node))
    return depth + 1 === path.length ? change : { path: path.slice(0, depth + 1), value: changed(depth + 1) };
  const step = path[depth];
  if (!isAlias(node) || typeof step !== 'string' || valueAt(data, path.slice(0, depth)) === null) {
    return { path: path.slice(0, depth), value: changed(depth) };
  }
  return {
    path: path.slice(0, depth),
    value: { [MERGE_KEY]: literalAlias(node.source), [step]: changed(depth + 1) },
  };
}

function candidates(file: YamlFile, root: YamlNode | null, { path, value }: Change): Splice[] {
  const { depth, node, parent, position } = reach(file, root, path);
  const style = (): Style => styleOf(file);
  const step = path[depth];
  if (step !== undefined) return add(file.body, node as Collection, step, value, style());
  if (!parent || !node) return fill(file.body, node, value, style());
  return value === undefined
    ? remove(file.body, parent, position)
    : replace(file.body, parent, node, value, style);
}

/** A `|` or `>` scalar keeps the line end that its header gives it. */
function keepingLineEnd({ depth, node }: Reach, change: Change): Change {
  const { path, value } = change;
  const isLine = typeof value === 'string' && !value.includes('\n');
  if (!isLine || depth < path.length || !isScalar(node) || !node.kind.startsWith('BLOCK')) return change;
  return { ...change, value: value + node.source.slice(node.source.trimEnd().length) };
}

/** An appended item goes where the list ends now. */
function atListEnd(data: unknown, change: Change): Change {
  if (change.newItem === undefined) return change;
  return { ...change, path: change.path.with(-1, listAt(data, change.path.slice(0, -1))?.length ?? 0) };
}

/** Whether what stands at or beneath the node may come from an anchor. */
const usesAnchor = (node: YamlNode | null): boolean =>
  isAlias(node) || (isMap(node) && positionsIn(node).has(MERGE_KEY));

/** How to make one change to the text. Its path starts with the document's index. Fails with `invalid-target`. */
export function stepFor(file: YamlFile, wanted: Change): Step {
  const [index = 0, ...inDocument] = wanted.path;
  const { root = null, data = null } = file.documents[Number(index)] ?? {};
  const inFile = (one: Change): Change => ({ ...one, path: [index, ...one.path] });
  const placed = atListEnd(data, { ...wanted, path: inDocument });
  const found = reach(file, root, placed.path);
  const change = keepingLineEnd(found, placed);
  const { path, value } = change;
  const anchors = { altersAnchor: found.isAnchored, usesAnchor: usesAnchor(found.node) };
  if (sameValue(valueAt(data, path), value))
    return { ...anchors, change: wanted, written: wanted, claim: claimedPath(wanted), splices: [] };

  checkPath(file, data, path);
  // A key that a merge brings cannot be removed here, only emptied.
  if (removesKey(change) && found.depth < path.length) return stepFor(file, { path: wanted.path, value: '' });

  const written = asWritten(data, found, change);
  // The first item of `{}` or `[]` has no comma before it, and a second one would need one.
  const isFirstItem = found.depth < path.length && isCollection(found.node) && found.node.items.length === 0;
  return {
    ...anchors,
    change: inFile(change),
    written: inFile(written),
    claim: [index, ...(isFirstItem ? path.slice(0, found.depth) : claimedPath(written))],
    splices: candidates(file, root, written),
  };
}
