import { usesSideBranch } from '../../core/ledger/side-branch.ts';
import { currentEntry } from '../../core/ledger/versions.ts';
import { groupBy, unique } from '../../core/model/collections.ts';
import { progressSeenBy } from '../../core/releases/facts.ts';
import { partsInTurn } from '../../core/releases/progress.ts';
import { groupKeyOf, targetKeyOf, valueKeyOf } from '../../core/writing/keys.ts';
import { branchKeyOf } from '../lanes.ts';
import { applicationKeyOf, watchIdOf } from '../../core/watches/watch-check.ts';
import { Round } from './round.ts';
import type { Update } from '../../core/writing/update.ts';

/** The watches that nobody asked for, but that must be decided with those that are pending. */

/** Gives the pending update that shares a value or a pull request with a target, if one does. */
function partnerFinder(asked: readonly Update[]): (values: string[], files: string[]) => Update | undefined {
  const byValue = new Map(
    asked.flatMap((update) =>
      (update.reading?.places ?? []).map((place) => [valueKeyOf(update, place), update]),
    ),
  );
  const byRequest = new Map(
    asked.flatMap((update) =>
      update.reading && usesSideBranch(update.watch) ? [[targetKeyOf(update.reading), update]] : [],
    ),
  );
  return (values, files) =>
    values.map((value) => byValue.get(value)).find(Boolean) ??
    (byRequest.size > 0 ? byRequest.get(targetKeyOf({ files })) : undefined);
}

/** Its siblings may have to move or go back with it, or be freed by it. */
function concernsSiblings({ record, watch }: Update): boolean {
  if (watch.together ?? watch.release) return true;
  return !!currentEntry(record)?.failure?.blamed || record.holds.some(({ release }) => release);
}

/** Co-owners in other Applications are known from the cache. With new settings they count, unless those took them to another branch. */
async function knownCoOwners(round: Round, asked: readonly Update[]): Promise<Update[]> {
  if (round.branch === undefined) return [];
  const partnerOf = partnerFinder(asked);
  const askedIds = new Set(asked.map(({ id }) => id));
  const found = [...(await round.cachedTargets())].map(async ([id, cached]) => {
    const partner = askedIds.has(id) ? undefined : partnerOf(cached.places, cached.files);
    if (!partner) return [];
    const isInLane = (other: Update): boolean =>
      other.fingerprint === cached.fingerprint || branchKeyOf(other) === branchKeyOf(partner);
    return (await round.read(cached, partner.trace)).updates.filter(
      (other) => other.id === id && isInLane(other),
    );
  });
  return (await Promise.all(found)).flat();
}

async function siblingsInLane(round: Round, asked: readonly Update[]): Promise<Update[]> {
  const applications = groupBy(asked, (update) => `${applicationKeyOf(update)} ${branchKeyOf(update)}`);
  const found = [...applications.values()].map(async ([update]) =>
    (await round.read(watchIdOf(update), update.trace)).updates.filter(
      (other) => branchKeyOf(other) === branchKeyOf(update),
    ),
  );
  return (await Promise.all(found)).flat();
}

/** The members of a release that go at the same time, and to the same branch, share a commit. */
async function membersInTurn(round: Round, asked: readonly Update[]): Promise<Update[]> {
  if (round.branch === undefined) return [];
  const found = [
    ...groupBy(
      asked.filter(({ release }) => release),
      ({ releaseKey }) => releaseKey,
    ).values(),
  ].map(async ([update]) => {
    const applications = unique(
      partsInTurn(progressSeenBy(update, round.context.clock.now())).map(({ application }) => application),
    );
    const reads = await Promise.all(
      applications.map((application) => round.read({ ...watchIdOf(update), application }, update.trace)),
    );
    return reads
      .flatMap(({ updates }) => updates)
      .filter(
        (other) => other.releaseKey === update.releaseKey && branchKeyOf(other) === branchKeyOf(update),
      );
  });
  return (await Promise.all(found)).flat();
}

/** `observe` reads the candidates, and those that turn out to be unrelated or unreadable are dropped. */
export async function loadRelated(
  round: Round,
  asked: readonly Update[],
  observe: (updates: Update[]) => Promise<Update[]>,
): Promise<Update[]> {
  const read = asked.filter(({ reading }) => reading);
  const members = membersInTurn(round, read);
  const candidates = new Map(
    (await Promise.all([knownCoOwners(round, read), siblingsInLane(round, read), members]))
      .flat()
      .map((update) => [update.id, update]),
  );
  for (const { id } of asked) candidates.delete(id);
  const partnerOf = partnerFinder(read);
  const needingSiblings = new Set(
    [...read.filter(concernsSiblings), ...(await members)].map(applicationKeyOf),
  );
  const observed = await observe([...candidates.values()]);
  const related = observed.filter((update) => {
    if (!update.reading) return false;
    const values = update.reading.places.map((place) => valueKeyOf(update, place));
    return needingSiblings.has(applicationKeyOf(update)) || !!partnerOf(values, update.reading.files);
  });
  // An alias that was decided without its group would seem to be held back by it.
  const groups = new Set(related.map(groupKeyOf));
  return observed.filter((update) => update.reading && groups.has(groupKeyOf(update)));
}
