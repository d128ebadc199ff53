import type { Change } from '../../model/change.ts';
import { halves } from '../../model/collections.ts';
import { unlessInvalid } from '../faults.ts';
import { under, valueAt } from '../tree.ts';
import { cannotSet } from './check-path.ts';
import { claimedPath, Claims } from './claims.ts';
import type { YamlFile } from './file.ts';
import { parseYamlOnce } from './parsed-files.ts';
import { spliced } from './splice.ts';
import { removesKey, sameValue, stepFor, type Step } from './step.ts';
import { literalValue } from './values.ts';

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

const literalOf = ({ documents }: YamlFile): unknown[] => documents.map(({ root }) => literalValue(root));

/** Changes the data in place, since a copy for each of a thousand changes would take too long. */
function setIn(data: unknown, { path, value, newItem }: Change): void {
  const [holder, step = 0] = [valueAt(data, path.slice(0, -1)), path.at(-1)];
  if (Array.isArray(holder))
    holder.splice(
      newItem === undefined ? Number(step) : holder.length,
      1,
      ...(value === undefined ? [] : [value]),
    );
  else if (value === undefined) Reflect.deleteProperty(Object(holder), step);
  else Reflect.defineProperty(Object(holder), step, { value, enumerable: true, configurable: true });
}

function isInForce({ documents }: YamlFile, { path: [index, ...path], value, newItem }: Change): boolean {
  if (value === undefined || newItem !== undefined) return true;
  return sameValue(valueAt(documents[Number(index)]?.data, path), value);
}

/** The file with one of each step's splices, if it then differs in those steps alone. */
function verified(file: YamlFile, steps: readonly Step[], choice: number): YamlFile | undefined {
  // Where a mapping and the one around it end together, the inner one's new lines come first.
  const splices = steps
    .toSorted((a, b) => b.written.path.length - a.written.path.length)
    .flatMap((step) => step.splices[choice] ?? [])
    .sort((a, b) => a.from - b.from || a.to - b.to);
  const edited = ifValid(() => parseYamlOnce(file.name, file.mark + spliced(file.body, splices)));
  if (!edited) return undefined;

  const expected = literalOf(file);
  for (const { written } of steps) setIn(expected, written);
  const isExact = sameValue(literalOf(edited), expected);
  return isExact && steps.every(({ change }) => isInForce(edited, change)) ? edited : undefined;
}

function takeStep(file: YamlFile, step: Step): YamlFile {
  for (const choice of step.splices.keys()) {
    const edited = verified(file, [step], choice);
    if (edited) return edited;
  }
  const problem = 'the edit would change other values too. Write it as a plain `key: value`.';
  throw cannotSet(file, step.change.path.slice(1), problem);
}

function takeSteps(file: YamlFile, steps: readonly Step[]): YamlFile {
  if (steps.length <= 1) return steps.reduce(takeStep, file);
  return verified(file, steps, 0) ?? halves(steps.map(({ change }) => change)).reduce(editDocuments, file);
}

/**
 * Makes the changes, as if in order, by splicing the text, so that no other byte moves. Each path starts with a
 * document's index. Changes that do not depend on each other are made at once. The result is parsed again, and must
 * differ in those changes alone. Fails with `invalid-target`.
 */
export function editDocuments(file: YamlFile, changes: readonly Change[]): YamlFile {
  let [edited, waiting] = [file, changes];
  while (waiting.length > 0) {
    const { steps, later } = nextPass(edited, waiting);
    [edited, waiting] = [takeSteps(edited, steps), later];
  }
  return edited;
}

/** Like `editDocuments`, in one document. */
export function editYaml(file: YamlFile, index: number, changes: readonly Change[]): YamlFile {
  return editDocuments(file, under([index], changes));
}
