import type { Change, PathStep } from '../../model/change.ts';
import { halves } from '../../model/collections.ts';
import { unlessInvalid } from '../faults.ts';
import { isMapping, under, valueAt } from '../tree.ts';
import { cannotSet } from './check-path.ts';
import { claimedPath, Claims } from './claims.ts';
import type { YamlFile } from './file.ts';
import { parsingYamlOnce } from './parsed-files.ts';
import { atOnce, type Sliced } from './slices.ts';
import { spliced } from './splice.ts';
import { removesKey, sameValue, stepFor, type Step } from './step.ts';
import { literalValue, MERGE_KEY } from './values.ts';

/** The changes that can be made to the text at once, and those that must wait for them. */
interface Pass {
  steps: Step[];
  later: Change[];
}

function nextPass(file: YamlFile, changes: readonly Change[]): Pass {
  const pass: Pass = { steps: [], later: [] };
  const claims = new Claims();
  let altersAnchor = false;
  for (const change of changes) {
    // What cannot be made now may become possible by an earlier change, such as an item after a new one.
    const step = pass.steps.length === 0 ? stepFor(file, change) : ifValid(() => stepFor(file, change));
    if (!step || claims.overlaps(step.claim) || (altersAnchor && step.usesAnchor)) {
      pass.later.push(change);
      claims.add(claimedPath(change));
    } else if (step.splices.length > 0) {
      pass.steps.push(step);
      claims.add(step.claim);
      // A merge may bring the key back.
      if (removesKey(step.change)) pass.later.push(change);
    } else {
      continue;
    }
    altersAnchor ||= step?.altersAnchor ?? true;
  }
  return pass;
}

function ifValid<T>(make: () => T): T | undefined {
  try {
    return make();
  } catch (error) {
    return unlessInvalid(error);
  }
}

function* literalOf({ body, documents }: YamlFile): Sliced<unknown[]> {
  const isAsWritten = !documents[0]?.root?.table.hasAliases && !body.includes(MERGE_KEY);
  if (isAsWritten) return documents.map(({ data }) => data);
  const values: unknown[] = [];
  for (const { root } of documents) values.push(root && (yield* literalValue(root.table, root.id)));
  return values;
}

function* parsedIfValid(name: string, text: string): Sliced<YamlFile | undefined> {
  try {
    return yield* parsingYamlOnce(name, text);
  } catch (error) {
    return unlessInvalid(error);
  }
}

const setOwn = (holder: unknown, step: PathStep, value: unknown): boolean =>
  Reflect.defineProperty(Object(holder), step, {
    value,
    enumerable: true,
    configurable: true,
    writable: true,
  });

/** What is on the way is copied once and then changed in place, since a copy for each of a thousand changes would take too long. */
function setIn(documents: unknown[], { path, value, newItem }: Change, copies: Set<unknown>): void {
  let holder: unknown = documents;
  for (const step of path.slice(0, -1)) {
    let child = valueAt(holder, [step]);
    if (!copies.has(child) && (Array.isArray(child) || isMapping(child))) {
      child = Array.isArray(child) ? [...child] : { ...child };
      copies.add(child);
      setOwn(holder, step, child);
    }
    holder = child;
  }
  const step = path.at(-1) ?? 0;
  if (Array.isArray(holder))
    holder.splice(
      newItem === undefined ? Number(step) : holder.length,
      1,
      ...(value === undefined ? [] : [value]),
    );
  else if (value === undefined) Reflect.deleteProperty(Object(holder), step);
  else setOwn(holder, step, value);
}

function isInForce({ documents }: YamlFile, { path: [index, ...path], value, newItem }: Change): boolean {
  if (value === undefined || newItem !== undefined) return true;
  return sameValue(valueAt(documents[Number(index)]?.data, path), value);
}

/** The file with one of each step's splices, if it then differs in those steps alone. */
function* verified(file: YamlFile, steps: readonly Step[], choice: number): Sliced<YamlFile | undefined> {
  // Where a mapping and the one around it end together, the inner one's new lines come first.
  const splices = steps
    .toSorted((a, b) => b.written.path.length - a.written.path.length)
    .flatMap((step) => step.splices[choice] ?? [])
    .sort((a, b) => a.from - b.from || a.to - b.to);
  const edited = yield* parsedIfValid(file.name, file.mark + spliced(file.body, splices));
  if (!edited) return undefined;

  const expected = yield* literalOf(file);
  const copies = new Set<unknown>();
  for (const { written } of steps) setIn(expected, written, copies);
  const isExact = sameValue(yield* literalOf(edited), expected);
  return isExact && steps.every(({ change }) => isInForce(edited, change)) ? edited : undefined;
}

function* takeStep(file: YamlFile, step: Step): Sliced<YamlFile> {
  for (const choice of step.splices.keys()) {
    const edited = yield* verified(file, [step], choice);
    if (edited) return edited;
  }
  const problem = 'the edit would change other values too. Write it as a plain `key: value`.';
  throw cannotSet(file, step.change.path.slice(1), problem);
}

function* takeSteps(file: YamlFile, steps: readonly Step[]): Sliced<YamlFile> {
  if (steps.length <= 1) return steps[0] ? yield* takeStep(file, steps[0]) : file;
  const together = yield* verified(file, steps, 0);
  if (together) return together;
  let edited = file;
  for (const half of halves(steps.map(({ change }) => change)))
    edited = yield* editingDocuments(edited, half);
  return edited;
}

/**
 * Makes the changes, as if in order, by splicing the text, so that no other byte moves. Each path starts with a
 * document's index. Changes that do not depend on each other are made at once. The result is parsed again, and must
 * differ in those changes alone. Fails with `invalid-target`.
 */
export function* editingDocuments(file: YamlFile, changes: readonly Change[]): Sliced<YamlFile> {
  let [edited, waiting] = [file, changes];
  while (waiting.length > 0) {
    const { steps, later } = nextPass(edited, waiting);
    [edited, waiting] = [yield* takeSteps(edited, steps), later];
  }
  return edited;
}

export const editDocuments = (file: YamlFile, changes: readonly Change[]): YamlFile =>
  atOnce(editingDocuments(file, changes));

/** Like `editDocuments`, in one document. */
export function editYaml(file: YamlFile, index: number, changes: readonly Change[]): YamlFile {
  return editDocuments(file, under([index], changes));
}
