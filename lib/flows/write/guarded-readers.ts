import { sameRepository } from '../../core/edits/sources.ts';
import { groupBy, unique, type NonEmpty } from '../../core/model/collections.ts';
import { asFault, Fault } from '../../core/model/fault.ts';
import { sameVersion } from '../../core/model/image.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { Target } from '../../core/model/target.ts';
import { locate, track } from '../../core/watches/locate.ts';
import { wantedVersion, watchIdOf } from '../../core/watches/watch-check.ts';
import { asInGit, faultOfBystander, isMovedBy } from '../../core/writing/bystanders.ts';
import { valueKeyOf } from '../../core/writing/keys.ts';
import { faultOfCoOwner } from '../../core/writing/shared-values.ts';
import { isCheckedOut, type Checkout, type GitUpdate, type Update } from '../../core/writing/update.ts';
import { gitLoginOf } from '../lanes.ts';
import { inspectMended } from '../read/inspect.ts';
import { guardedWatchers } from '../read/watchers.ts';
import { checkOut, readGitTarget } from './check-out.ts';
import { Round, updateOf } from './round.ts';

/** A value waits for those who read it and have no say in this round: one that cannot be judged, and one with required gates. */

type Faults = [Update, Fault][];

const valuesOf = (update: Update): string[] =>
  (update.reading?.places ?? []).map((place) => valueKeyOf(update, place));

/** For the co-owners that the lane has read before, and could not read now. */
async function awaitKnown(
  round: Round,
  updates: readonly Update[],
  moving: readonly GitUpdate[],
): Promise<Faults> {
  const judged = new Set(updates.filter(({ reading }) => reading).map(({ id }) => id));
  const byValue = groupBy(
    moving.flatMap((update) => valuesOf(update).map((value) => ({ update, value }))),
    ({ value }) => value,
  );
  const found = [...(await round.cachedTargets())].map(async ([id, cached]): Promise<Faults> => {
    const shared = judged.has(id) ? [] : cached.places.flatMap((value) => byValue.get(value) ?? []);
    if (!shared[0]) return [];
    const { updates: own, refusals } = await round.read(cached, shared[0].update.trace);
    const refusal = refusals.find(({ status }) => status.alias === cached.alias) ?? refusals[0];
    const fault = own.some((update) => update.id === id) ? round.unread.get(id) : refusal?.fault;
    return fault ? shared.map(({ update }) => [update, faultOfCoOwner(fault, cached, update)]) : [];
  });
  return (await Promise.all(found)).flat();
}

/** It fails if the reader's project does not permit the repository. */
async function isInLane(
  { context, branch }: Round,
  reader: Update,
  target: Target,
  lane: Checkout,
): Promise<boolean> {
  if (target.kind !== 'git' || !sameRepository(target.url, lane.target.url)) return false;
  await gitLoginOf(reader, target.url);
  return (target.branch ?? (await context.git.head(target.url, undefined, lane.login)).branch) === branch;
}

/** The updates that write a value which this watch would write. It fails if the watch may not. */
async function sharing(round: Round, reader: Update, moving: NonEmpty<GitUpdate>): Promise<GitUpdate[]> {
  if (!(await isInLane(round, reader, reader.target, moving[0].checkout))) return [];
  const { places = [] } = (await checkOut(round, reader)).read?.reading ?? {};
  return moving.filter((update) => valuesOf(update).some((value) => places.includes(value)));
}

/** The updates that would change what this watch gets. It is read with the writer's login, and told nothing. */
async function reaching(round: Round, reader: Update, moving: NonEmpty<GitUpdate>): Promise<GitUpdate[]> {
  const [{ checkout: lane }, watch] = [moving[0], asInGit(reader.watch)];
  const tracked = track(reader.application, watch, round.editContext(reader));
  const target = locate(reader.application, watch, tracked);
  if (target.kind !== 'git' || !(await isInLane(round, reader, target, lane))) return [];
  const { files } = lane.workspace;
  const { reading: before, reads } = await readGitTarget(round, { ...reader, watch }, files);
  if (!before) return [];
  const mayReach = ({ edits = [] }: Update): boolean =>
    before.versions.length === 0 || edits.some(({ path }) => reads.includes(path));
  const candidates = moving.filter(
    (update) => update.watch.repository === watch.repository && mayReach(update),
  );
  const verdicts = await Promise.all(
    candidates.map(({ edits = [] }) => isMovedBy(edits, files, { tracked, target, before })),
  );
  return candidates.filter((_, index) => verdicts[index]);
}

/** For the Applications that the last sweep noted. What is left of broken settings tells where they read. */
async function awaitGuarded(
  round: Round,
  instance: Instance,
  updates: readonly Update[],
  moving: NonEmpty<GitUpdate>,
): Promise<Faults> {
  const [{ context }, [{ trace }]] = [round, moving];
  const applications = await guardedWatchers(
    context,
    instance,
    unique(moving.map(({ watch }) => watch.repository)),
  );
  const found = applications.map(async (application): Promise<Faults> => {
    const { updates: valid, refusals } = await round.read({ instance: instance.name, application }, trace);
    const [outage] = refusals.flatMap(({ fault }) => (fault?.retryable ? fault : []));
    if (outage)
      return moving.map((update) => [
        update,
        faultOfCoOwner(outage, { instance: instance.name, application }, update),
      ]);
    const mended =
      refusals.length > 0
        ? await inspectMended(context, instance, application).catch(() => undefined)
        : undefined;
    const faults = (mended?.map((watch) => updateOf(watch, trace)) ?? valid).map(
      async (reader): Promise<Faults> => {
        const [id, own] = [watchIdOf(reader), updates.find((update) => update.id === reader.id)];
        const fault = refusals.find(({ status }) => status.alias === id.alias)?.fault;
        // A co-owner has its say by itself, and one that moves to the same version has nothing against it.
        const [first, ...others] = moving.filter(
          (update) =>
            !own ||
            !(
              sameVersion(wantedVersion(own), wantedVersion(update)) ||
              valuesOf(own).some((value) => valuesOf(update).includes(value))
            ),
        );
        if (!first || (!fault && !reader.watch.rollout.environment)) return [];
        const reach = reader.watch.rollout.environment ? reaching : sharing;
        const reached = await reach(round, reader, [first, ...others]).catch((error: unknown) => {
          if (asFault(error).retryable) throw error;
          return [];
        });
        return reached.map((update) => [
          update,
          fault ? faultOfCoOwner(fault, id, update) : faultOfBystander(update, id),
        ]);
      },
    );
    return (await Promise.all(faults)).flat();
  });
  return (await Promise.all(found)).flat();
}

export async function awaitGuardedReaders(round: Round, updates: readonly Update[]): Promise<Update[]> {
  // Nobody else reads an Application's own override file.
  const [first, ...others] = updates
    .filter(isCheckedOut)
    .filter(
      (update) =>
        wantedVersion(update) && update.edits?.some(({ path }) => path !== update.checkout.target.ownFile),
    );
  if (!first) return [...updates];
  const moving: NonEmpty<GitUpdate> = [first, ...others];
  const guarded = round.instances.map((instance) =>
    awaitGuarded(round, instance, updates, moving).catch((error: unknown): Faults =>
      moving.map((update) => [update, asFault(error)]),
    ),
  );
  const faults = new Map((await Promise.all([awaitKnown(round, updates, moving), ...guarded])).flat());
  return updates.map((update) =>
    faults.has(update) ? { ...update, fault: faults.get(update), edits: [] } : update,
  );
}
