import { autoMergeOf } from '../ledger/side-branch.ts';
import { proposedEntry } from '../ledger/versions.ts';
import { keyOf, type OneApplication } from '../model/application.ts';
import { groupBy } from '../model/collections.ts';
import type { UpdateSize, Watch } from '../model/watch.ts';
import { isAtLeast, sizeOfUpdate } from '../selection/size.ts';
import { wantedVersion, watchIdOf } from '../watches/watch-check.ts';
import { isUndecided, type Update } from './update.ts';

/** Which pull requests `auto-merge` covers, as far as the watches decide it. The forge has its say later. */

/** Why a pull request is not merged. A closed gate only delays it. `why` completes "since". */
export interface Hindrance {
  needs: 'review' | 'time';
  why: string;
  /** The Application that `why` names. */
  about?: OneApplication;
}

/** `stands-back`: it is left out of its pull request until a rollback or a pin in that is merged. */
export type MergePlan = 'merge' | 'stands-back' | Hindrance;

const COVERED: Record<UpdateSize, string> = {
  patch: 'a patch update',
  minor: 'a patch or minor update',
  major: 'any update',
};

export function describeAutoMerge(watch: Watch): Record<string, string> {
  const size = autoMergeOf(watch);
  if (!size) return {};
  return { 'auto-merge': `${COVERED[size]}, a rollback or a pin is merged once its checks pass` };
}

/** Somebody has asked for it already, or something is broken, so its size does not count. */
export const isUrgent = (update: Update): boolean =>
  !!wantedVersion(update) && ['rolled-back', 'pin-written'].includes(update.decision?.reason ?? '');

/** Whether the pull request holds anything of this watch. */
const hasPart = (update: Update): boolean =>
  !!wantedVersion(update) ||
  !!update.edits?.length ||
  (isUndecided(update) && !!proposedEntry(update.record));

const sharesValue = (a: Update, b: Update): boolean =>
  !!a.reading?.places.some((place) => b.reading?.places.includes(place));

function hindranceOf(update: Update): Hindrance | undefined {
  const { app, watch, decision, fault, reading } = update;
  const about = watchIdOf(update);
  const [name, bound, to] = [`${watch.alias} of ${keyOf(app)}`, autoMergeOf(watch), wantedVersion(update)];
  if (!bound) return { needs: 'review', why: `${name} is in it, and has no auto-merge`, about };
  if (isUndecided(update))
    return { needs: 'time', why: `${name} is waiting (${(fault ?? decision)?.reason})`, about };
  if (to && decision?.review?.findings.length)
    return { needs: 'review', why: `the check of ${name} has findings`, about };
  if (!to || isUrgent(update)) return undefined;
  const sizes = [decision?.from, ...(reading?.versions ?? [])].map((from) => sizeOfUpdate(from, to));
  const size = sizes.find((one) => !isAtLeast(bound, one));
  return (
    size && { needs: 'review', why: `it is a ${size} update of ${name}, and auto-merge is ${bound}`, about }
  );
}

function hindranceAmong(members: readonly Update[]): Hindrance | undefined {
  if (!members.some(wantedVersion)) return { needs: 'review', why: 'it changes no version' };
  const all = members.flatMap((member) => hindranceOf(member) ?? []);
  return all.find(({ needs }) => needs === 'review') ?? all[0];
}

function planRequest(members: readonly Update[], everybody: readonly Update[]): [Update, MergePlan][] {
  // A watch of the same value must agree to the merge, even if it has a pull request of its own.
  const withCoOwners = (some: readonly Update[]): Update[] =>
    everybody.filter((other) => some.some((one) => one === other || sharesValue(one, other)));
  const hindrance = hindranceAmong(withCoOwners(members));
  if (!hindrance) return members.map((one) => [one, 'merge']);
  const urgent = withCoOwners(members.filter(isUrgent));
  if (hindranceAmong(urgent)) return members.map((one) => [one, hindrance]);
  return members.map((one) => [one, urgent.includes(one) ? 'merge' : 'stands-back']);
}

/** For each update that has a part in a pull request. `requestOf` is undefined for one that uses none. */
export function planMerges(
  updates: readonly Update[],
  requestOf: (update: Update) => string | undefined,
): Map<Update, MergePlan> {
  if (!updates.some(({ watch }) => autoMergeOf(watch))) return new Map();
  const parties = updates
    .filter((update) => requestOf(update) && hasPart(update))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  return new Map(
    [...groupBy(parties, requestOf).values()].flatMap((members) => planRequest(members, parties)),
  );
}
