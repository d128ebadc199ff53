import { keyOf } from '../../core/model/application.ts';
import { groupBy, remember, unique } from '../../core/model/collections.ts';
import { asFault, Fault, mentionsOf } from '../../core/model/fault.ts';
import { formatVersion } from '../../core/model/image.ts';
import { inTime, type Context } from '../context.ts';
import { wantedVersion, watchIdOf } from '../../core/watches/watch-check.ts';
import { faultOfCoOwner, valueKeyOf } from './related.ts';
import type { Update } from './update.ts';

/** Step 3: the co-owners of one value must agree on it. */

const CO_OWNERS_NAMED = 5;

/** The version that a watch wants in its place, which may be the one that is there. */
const wishOf = (update: Update): string =>
  formatVersion(wantedVersion(update) ?? update.decision?.from ?? {});

function describeWish(update: Update): string {
  const staying = `stays on ${wishOf(update) || 'what it has'} (${update.decision?.reason})`;
  return `${keyOf(update.app)} (${update.watch.alias}) ${wantedVersion(update) ? `wants ${wishOf(update)}` : staying}`;
}

function disagreement(coOwners: readonly Update[]): [Update, Fault][] {
  const moving = coOwners.filter(wantedVersion);
  // One that could not be judged just now may yet disagree, so the others wait for it.
  const undecided = coOwners.find(({ fault }) => fault?.retryable);
  if (undecided)
    return moving.map((update) => [update, faultOfCoOwner(undecided.fault, watchIdOf(undecided))]);
  const deciding = coOwners.filter(({ fault, decision }) => !fault && decision?.reason !== 'not-in-use');
  const byWish = groupBy(deciding, wishOf);
  if (moving.length === 0 || byWish.size === 1) return [];
  const described = deciding
    .map((update) => ({ wish: wishOf(update), text: describeWish(update), id: watchIdOf(update) }))
    .sort((a, b) => (a.text < b.text ? -1 : 1));
  return [...byWish].flatMap(([wish, alike]) => {
    const others = described.filter((other) => other.wish !== wish).slice(0, CO_OWNERS_NAMED);
    const fix = 'Give them the same policy, or a value each.';
    return alike.map((update): [Update, Fault] => {
      const sentence = (conflict: string): string =>
        `${describeWish(update)}, but ${conflict}. They share ${update.reading?.origin}. ${fix}`;
      const mentions = mentionsOf(
        others.map(({ id }) => id),
        sentence('another Application does not agree'),
      );
      return [
        update,
        new Fault('target-conflict', sentence(others.map(({ text }) => text).join('; ')), { mentions }),
      ];
    });
  });
}

const rollsBack = ({ decision }: Update): boolean => decision?.reason === 'rolled-back';

const followsRollback = (update: Update): boolean =>
  !!update.watch.rollout.rollbackMs &&
  !rollsBack(update) &&
  update.decision?.reason !== 'paused' &&
  !update.record.pin;

/** A rollback takes along the co-owners that would have rolled back too, had they failed. */
function faultsOf(coOwners: readonly Update[]): [Update, Fault][] {
  const leader = coOwners.find(rollsBack);
  const deciding = coOwners.filter((update) => !followsRollback(update));
  if (!leader || disagreement(deciding).length > 0) return disagreement(coOwners);
  const message = `${describeWish(leader)} as a rollback of ${leader.reading?.origin}. A newer version follows after that.`;
  const mentions = mentionsOf(
    [watchIdOf(leader)],
    'Another Application is rolling back a value that this one shares. A newer version follows after that.',
  );
  return coOwners
    .filter((update) => followsRollback(update) && wantedVersion(update))
    .map((update) => [update, new Fault('target-conflict', message, { mentions })]);
}

/** The co-owners of each value that has several. */
function coOwnersByValue(updates: readonly Update[]): Update[][] {
  const claims = updates.flatMap((update) =>
    (update.reading?.places ?? []).map((place) => ({ update, value: valueKeyOf(update, place) })),
  );
  return [...groupBy(claims, ({ value }) => value).values()]
    .filter(({ length }) => length > 1)
    .map((group) => group.map(({ update }) => update));
}

/** A co-owner that may not write a value must not block it. So where they have several logins, each login is tried. */
export async function failReadOnlyCoOwners(context: Context, updates: readonly Update[]): Promise<Update[]> {
  const mixed = coOwnersByValue(updates).filter(
    (coOwners) => unique(coOwners.map(({ checkout }) => checkout?.login.id)).length > 1,
  );
  const inDoubt = new Set(mixed.flat());
  const probes = new Map<string, Promise<void>>();
  return Promise.all(
    updates.map(async (update) => {
      if (!inDoubt.has(update) || !update.checkout) return update;
      const { login, target } = update.checkout;
      try {
        await remember(probes, login.id, () =>
          inTime(context, () => context.git.probePush(target.url, login)),
        );
        return update;
      } catch (error) {
        // If the server could not tell just now, the others wait as for any co-owner that is undecided.
        const fault = asFault(error);
        return { ...update, fault, edits: undefined, reading: fault.retryable ? update.reading : undefined };
      }
    }),
  );
}

/** Fails the updates that want different versions in one place. */
export function resolveSharedValues(updates: readonly Update[]): Update[] {
  const faults = new Map(coOwnersByValue(updates).flatMap(faultsOf));
  return updates.map((update) => {
    const fault = faults.get(update);
    // `check` reports by itself on a patched watch that stays, and would call it recovered each time.
    const isSpared = update.target.kind === 'spec' && !wantedVersion(update);
    return !fault || isSpared ? update : { ...update, fault, edits: update.edits && [] };
  });
}
