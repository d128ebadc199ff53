import { sameRepository } from '../../core/edits/sources.ts';
import type { OneApplication } from '../../core/model/application.ts';
import { unique, type NonEmpty } from '../../core/model/collections.ts';
import { Fault } from '../../core/model/fault.ts';
import type { Trace } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import { wantedVersion } from '../../core/watches/watch-check.ts';
import { valueKeyOf } from '../../core/writing/keys.ts';
import { faultOfCoOwner } from '../../core/writing/shared-values.ts';
import type { Update } from '../../core/writing/update.ts';
import { gitLoginOf } from '../lanes.ts';
import { inspectMended } from '../read/inspect.ts';
import { brokenWatchers } from '../read/watchers.ts';
import { checkOut } from './check-out.ts';
import { Round, updateOf } from './round.ts';

/** A co-owner that cannot be judged may yet disagree, so a value that it reads waits for it. */

interface Unjudged extends OneApplication {
  fault: Fault;
  values: string[];
}

/** Those that the lane has read before, and could not read now. */
async function knownBefore(
  round: Round,
  judged: readonly Update[],
  values: ReadonlySet<string>,
  trace: Trace,
): Promise<Unjudged[]> {
  const ids = new Set(judged.map(({ id }) => id));
  const found = [...(await round.cachedTargets())].map(
    async ([id, { instance, application, alias, places }]) => {
      if (ids.has(id) || !places.some((value) => values.has(value))) return [];
      const { updates, refusals } = await round.read({ instance, application }, trace);
      const isListed = updates.some((update) => update.id === id);
      const fault = isListed
        ? round.unread.get(id)
        : (refusals.find(({ status }) => status.alias === alias) ?? refusals[0])?.fault;
      return fault ? [{ instance, application, fault, values: places }] : [];
    },
  );
  return (await Promise.all(found)).flat();
}

/** Those whose settings may never have been right. What is left of them tells where they read. */
async function brokenIn(round: Round, instance: Instance, moving: NonEmpty<Update>): Promise<Unjudged[]> {
  const [{ context }, [first]] = [round, moving];
  const repositories = unique(moving.map(({ watch }) => watch.repository));
  const found = (await brokenWatchers(context, instance, repositories)).map(async (application) => {
    const { refusals } = await round.read({ instance: instance.name, application }, first.trace);
    const mended =
      refusals.length > 0 ? await inspectMended(context, instance, application).catch(() => []) : [];
    const reads = mended.map(async (watch) => {
      const update = updateOf(watch, first.trace);
      const fault = refusals.find(({ status }) => status.alias === update.watch.alias)?.fault;
      if (!fault || !(await isInLane(round, update, first))) return [];
      // One that may not write there has no say.
      const { read } = await checkOut(round, update).catch(() => ({ read: undefined }));
      return {
        instance: instance.name,
        application,
        fault,
        values: read?.reading.places.map((place) => valueKeyOf(update, place)) ?? [],
      };
    });
    return (await Promise.all(reads)).flat();
  });
  return (await Promise.all(found)).flat();
}

async function isInLane(
  { context, branch }: Round,
  update: Update,
  { where: lane }: Update,
): Promise<boolean> {
  const { where } = update;
  if (where.kind !== 'git' || lane.kind !== 'git' || !sameRepository(where.url, lane.url)) return false;
  const head = async (): Promise<string> =>
    (await context.git.head(where.url, where.branch, await gitLoginOf(update, where.url))).branch;
  return (await head().catch(() => undefined)) === branch;
}

export async function awaitUnjudgedCoOwners(round: Round, updates: readonly Update[]): Promise<Update[]> {
  const [first, ...others] = updates.filter(wantedVersion);
  if (round.branch === undefined || !first) return [...updates];
  const valuesOf = (update: Update): string[] =>
    (update.reading?.places ?? []).map((place) => valueKeyOf(update, place));
  const moving: NonEmpty<Update> = [first, ...others];
  const found = await Promise.all([
    knownBefore(
      round,
      updates.filter(({ reading }) => reading),
      new Set(moving.flatMap(valuesOf)),
      first.trace,
    ),
    ...round.instances.map((instance) => brokenIn(round, instance, moving)),
  ]);
  const byValue = new Map(found.flat().flatMap((one) => one.values.map((value) => [value, one])));
  return updates.map((update) => {
    const coOwner =
      wantedVersion(update) &&
      valuesOf(update)
        .map((value) => byValue.get(value))
        .find(Boolean);
    return coOwner
      ? { ...update, fault: faultOfCoOwner(coOwner.fault, coOwner, update), edits: update.edits && [] }
      : update;
  });
}
