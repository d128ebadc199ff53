import type { Change } from '../model/change.ts';
import { groupBy, halves } from '../model/collections.ts';
import type { Edit, Files, PlannedEdit } from '../model/target.ts';
import { Draft, isPlanned, madeEdits } from './draft.ts';
import { claimedPath, Claims } from './yaml/claims.ts';

/** The edits of many watches, with one parse of a file that they share. A bad edit fails alone. */

/** Works out edits on the files that it is given. */
export type Editor = (files: Files) => Promise<Edit[]>;

const idOf = (file: string, change: Change): string => JSON.stringify([file, change]);

/** Planned edits that start from the same files and do not overlap, so that they can be made at once. */
class Batch {
  readonly edits: PlannedEdit[] = [];
  readonly #claims = new Claims();
  readonly #ids = new Set<string>();

  /** False, with nothing added, if they have to wait for these. Co-owners ask for one change, which is made once. */
  add(edits: readonly Edit[]): boolean {
    if (!edits.every(isPlanned)) return false;
    const fresh = edits.map((edit) => ({
      ...edit,
      changes: edit.changes.filter((change) => !this.#ids.has(idOf(edit.path, change))),
    }));
    const changes = fresh.flatMap(({ path, changes: own }) =>
      own.map((change) => ({ id: idOf(path, change), claim: [path, ...claimedPath(change)] })),
    );
    if (changes.some(({ claim }) => this.#claims.overlaps(claim))) return false;
    for (const { id, claim } of changes) {
      this.#ids.add(id);
      this.#claims.add(claim);
    }
    this.edits.push(...fresh);
    return true;
  }

  touches(file: string): boolean {
    return this.#claims.overlaps([file]);
  }
}

/** One editor's edits after another's, as those of one. They stay planned if they do not depend on each other. */
export async function combinedEdits(files: Files, editors: readonly Editor[]): Promise<Edit[]> {
  const [batch, draft] = [new Batch(), new Draft(files)];
  for (const [index, editor] of editors.entries()) {
    const edits = await editor(files);
    if (batch.add(edits)) continue;
    if (editors.length === 1) return edits;
    await draft.apply(batch.edits);
    for (const later of editors.slice(index)) await draft.apply(await later(draft));
    return draft.edits();
  }
  return batch.edits;
}

/**
 * Asks editors for as long as their planned edits fit one batch. Whole texts go straight into the draft, so that
 * those of other files do not cut the batch short. `rest` were not served.
 */
async function nextBatch(
  draft: Draft,
  editors: readonly Editor[],
  faults: Map<Editor, unknown>,
): Promise<{ batch: Batch; planners: Editor[]; rest: Editor[] }> {
  const [batch, planners] = [new Batch(), [] as Editor[]];
  for (const [index, editor] of editors.entries()) {
    try {
      const edits = await editor(draft);
      if (edits.length > 0 && batch.add(edits)) planners.push(editor);
      else if (!edits.some(({ path }) => batch.touches(path))) await draft.apply(edits);
      else return { batch, planners, rest: editors.slice(index) };
    } catch (error) {
      faults.set(editor, error);
    }
  }
  return { batch, planners, rest: [] };
}

/** Lays each editor's edits over the draft. An editor may be asked again. Gives the errors of those that fail. */
export async function applyEditors(
  draft: Draft,
  editors: readonly Editor[],
  faults = new Map<Editor, unknown>(),
): Promise<Map<Editor, unknown>> {
  for (let waiting = editors; waiting.length > 0;) {
    const { batch, planners, rest } = await nextBatch(draft, waiting, faults);
    waiting = rest;
    try {
      await draft.apply(batch.edits);
    } catch (error) {
      if (planners.length > 1) for (const half of halves(planners)) await applyEditors(draft, half, faults);
      else for (const editor of planners) faults.set(editor, error);
    }
  }
  return faults;
}

type Owned<Owner> = readonly [Owner, PlannedEdit];

/** One group after another, so that the texts of one are in memory at a time. */
async function culpritsOfEach<Owner>(groups: readonly Owned<Owner>[][]): Promise<[Owner, unknown][]> {
  const found: [Owner, unknown][] = [];
  for (const group of groups) found.push(...(await culprits(group)));
  return found;
}

async function culprits<Owner>(planned: readonly Owned<Owner>[]): Promise<[Owner, unknown][]> {
  const batch = new Batch();
  const [fitting, overlapping] = [[] as Owned<Owner>[], [] as Owned<Owner>[]];
  for (const one of planned) (batch.add([one[1]]) ? fitting : overlapping).push(one);
  const others = overlapping.length > 0 ? await culprits(overlapping) : [];
  try {
    await madeEdits(batch.edits);
    return others;
  } catch (error) {
    if (fitting.length > 1) return [...(await culpritsOfEach(halves(fitting))), ...others];
    return [...fitting.map(([owner]): [Owner, unknown] => [owner, error]), ...others];
  }
}

/** By owner: why its edits cannot be made, even alone. Those of one file are tried together, and halved if that fails. */
export async function faultsOfEdits<Owner>(
  edits: ReadonlyMap<Owner, readonly Edit[]>,
): Promise<Map<Owner, unknown>> {
  const planned = [...edits].flatMap(([owner, own]) =>
    own.filter(isPlanned).map((edit) => [owner, edit] as const),
  );
  // Two logins may have found the branch at different commits.
  const byFile = [...groupBy(planned, ([, { path }]) => path).values()].flatMap((some) => [
    ...groupBy(some, ([, { before }]) => before).values(),
  ]);
  return new Map(await culpritsOfEach(byFile));
}
