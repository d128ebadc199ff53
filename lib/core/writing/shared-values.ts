import { keyOf, type OneApplication } from '../model/application.ts';
import { groupBy } from '../model/collections.ts';
import { Fault, faultMentioning, mentionsOf } from '../model/fault.ts';
import { formatVersion } from '../model/image.ts';
import { wantedVersion, watchIdOf } from '../watches/watch-check.ts';
import { valueKeyOf } from './keys.ts';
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
  // One that could not be judged may yet disagree, so the others wait for it.
  const undecided = coOwners.find(({ fault, decision }) => fault && (fault.retryable || !decision));
  if (undecided?.fault) {
    const [fault, id] = [undecided.fault, watchIdOf(undecided)];
    return moving.map((update) => [update, faultOfCoOwner(fault, id, update)]);
  }
  const deciding = coOwners.filter(({ fault, decision }) => !fault && decision?.reason !== 'not-in-use');
  const byWish = groupBy(deciding, wishOf);
  if (moving.length === 0 || byWish.size === 1) return [];
  const described = deciding
    .map((update) => ({ wish: wishOf(update), text: describeWish(update), id: watchIdOf(update) }))
    .sort((a, b) => (a.text < b.text ? -1 : 1));
  return [...byWish].flatMap(([wish, alike]) => {
    const others = described.filter((other) => other.wish !== wish).slice(0, CO_OWNERS_NAMED);
    const fix = 'Give them a value each, or else the same policy.';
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
export function coOwnersByValue(updates: readonly Update[]): Update[][] {
  const claims = updates.flatMap((update) =>
    (update.reading?.places ?? []).map((place) => ({ update, value: valueKeyOf(update, place) })),
  );
  return [...groupBy(claims, ({ value }) => value).values()]
    .filter(({ length }) => length > 1)
    .map((group) => group.map(({ update }) => update));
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

/** Why an update waits for a co-owner that has this fault. */
export function faultOfCoOwner(fault: Fault, coOwner: OneApplication, { reading }: Update): Fault {
  if (fault.retryable)
    return faultMentioning(
      fault,
      mentionsOf(
        [coOwner],
        'Another Application that shares its value cannot be judged just now. It is tried again.',
      ),
    );
  const sentence = (who: string): string =>
    `${who} reads ${reading?.origin} too, and cannot be judged, so that value stays. Mend that Application.`;
  const mentions = mentionsOf([coOwner], sentence('Another Application'));
  return new Fault(
    'target-conflict',
    `${sentence(coOwner.application)} It has this fault: ${fault.message}`,
    { mentions },
  );
}
