import { isBlockedIn } from '../decision/rollback.ts';
import { rollbackBecause, rollbackTarget } from '../ledger/rollback.ts';
import { deployedEntries } from '../ledger/taken-back.ts';
import { currentEntry } from '../ledger/versions.ts';
import { keyOf } from '../model/application.ts';
import { groupBy } from '../model/collections.ts';
import { decided } from '../model/decision.ts';
import { sameVersion, type Version } from '../model/image.ts';
import type { Reason } from '../model/reasons/index.ts';
import type { Part } from '../model/release.ts';
import type { Wait } from '../model/waits.ts';
import { progressSeenBy, releaseNameOf, samePart } from '../releases/facts.ts';
import { applicationKeyOf, recordIdOfSubject, wantedVersion, withFault } from '../watches/watch-check.ts';
import type { Update } from './update.ts';

/** The watches of one Application that went out together go back together, and a fix for one is a fix for all. */

const hasReason = ({ decision, fault }: Update, ...reasons: Reason[]): boolean =>
  !fault && !!decision && reasons.includes(decision.reason);

const rollsBackByItself = (update: Update): boolean =>
  hasReason(update, 'rolled-back') && !update.decision?.cause;

const releaseOf = ({ record }: Update): string | undefined => currentEntry(record)?.write?.release;

const heldReleases = ({ record }: Update): string[] => record.holds.flatMap(({ release }) => release ?? []);

/** It stays on its version, since the sibling's newer one may be what mends the Application. */
function awaitFix(update: Update, fix: Update): Update {
  const message = `It stays, since ${fix.watch.alias} gets a newer version that may mend the rollout.`;
  return { ...update, isJudgedAnew: true, decision: decided('up-to-date', message, update.decision?.from) };
}

/** A person's rollback takes along only the aliases in `together`. */
function goesBackWith(update: Update, leader: Update): boolean {
  if (leader.watch.together?.includes(update.watch.alias))
    return update.decision?.from?.tag === leader.decision?.from?.tag;
  return rollsBackByItself(leader) && releaseOf(update) === releaseOf(leader) && !hasReason(update, 'paused');
}

/** The version that ran here last with the one that the leader goes back to, even if the two came in different writes. */
function ranWith({ record }: Update, leader: Update): Version | undefined {
  const entries = deployedEntries(leader.record);
  const next = entries[entries.findLastIndex(({ version }) => sameVersion(version, leader.decision?.to)) + 1];
  const own = deployedEntries(record);
  const cameLater = own.findIndex(
    ({ at, write }) => !!next && (at >= next.at || (!!write && write.release === next.write?.release)),
  );
  if (cameLater < 0) return undefined;
  const version =
    own.slice(0, cameLater).findLast(({ failure }) => !failure?.blamed)?.version ?? own[cameLater]?.replaces;
  return sameVersion(version, currentEntry(record)?.version) ? undefined : version;
}

function takeAlong(update: Update, leaders: readonly Update[]): Update {
  const { record, watch, input } = update;
  const isHeldTogether = (leader: Update): boolean =>
    !!watch.release && !!leader.watch.release && !!leader.watch.placement.holdsRevision;
  const leader = leaders.find((one) => isHeldTogether(one) || goesBackWith(update, one));
  if (!leader || !update.reading || wantedVersion(update) || (record.pin ?? record.askedPin)) return update;
  const isOut = isBlockedIn(record, input?.blocked);
  const to = isHeldTogether(leader) ? ranWith(update, leader) : rollbackTarget(record, isOut);
  const decision =
    to &&
    !isOut(to) &&
    rollbackBecause(record, `went out with ${leader.watch.alias}, which is rolled back`, to);
  // In a release, a version that has not failed itself may go out again.
  const cause = watch.release && 'sibling';
  return decision ? { ...update, decision: { ...decision, cause }, fault: undefined } : update;
}

/** `decideAgain` is for a watch whose hold has ended. */
export async function decideSiblings(
  siblings: readonly Update[],
  decideAgain: (update: Update) => Promise<Update>,
): Promise<readonly Update[]> {
  if (siblings.length === 1) return siblings;
  const newer = siblings.filter((update) => hasReason(update, 'newer-version'));
  const freed = new Set(newer.flatMap(heldReleases));
  const fix = newer.find(({ record }) => currentEntry(record)?.failure?.blamed);
  const leaders = siblings.filter(
    (update) => hasReason(update, 'rolled-back') && !(fix && rollsBackByItself(update)),
  );
  return Promise.all(
    siblings.map(async (update) => {
      if (fix && rollsBackByItself(update)) return awaitFix(update, fix);
      if (leaders.length > 0) return takeAlong(update, leaders);
      if (!hasReason(update, 'reverted') || !heldReleases(update).some((release) => freed.has(release)))
        return update;
      const holds = update.record.holds.filter(({ release = '' }) => !freed.has(release));
      return decideAgain({ ...update, record: { ...update.record, holds } });
    }),
  );
}

/** The last word before the write: the watches of a member go in one patch or commit, or none of them does. */
export function holdIncompleteMembers(updates: readonly Update[], now: number): Update[] {
  const byApplication = groupBy(updates, applicationKeyOf);
  return updates.map((update) => {
    const { release, decision, watch } = update;
    if (!release || !decision?.evidence?.release || !wantedVersion(update)) return update;
    const siblings = byApplication.get(applicationKeyOf(update)) ?? [];
    const goes = (part: Part): boolean =>
      siblings.some(
        (other) =>
          samePart(part.record, recordIdOfSubject(other)) &&
          (wantedVersion(other) ?? other.reading?.versions[0])?.tag === part.to.tag,
      );
    const own = progressSeenBy(update, now).filter(
      ({ application, state }) => application === keyOf(update.app) && state === 'due',
    );
    // Only an Application that holds its revision is sure to have them all in one lane.
    const missing = own.find(
      (part) =>
        !goes(part) &&
        (watch.placement.holdsRevision ??
          siblings.some((other) => samePart(part.record, recordIdOfSubject(other)))),
    );
    if (!missing) return update;
    const fault = siblings.find((other) => other.fault?.retryable)?.fault;
    const edits = update.edits && [];
    if (fault) return { ...withFault(update, fault), edits };
    const wait = {
      cause: 'member',
      member: missing.application,
      why: `cannot take ${missing.to.tag} for ${missing.record.alias}`,
    } as const;
    const waits: Wait[] = [
      ...decision.waits,
      { gate: 'release', name: releaseNameOf(update), wait, isNext: true, version: decision.to },
    ];
    return {
      ...update,
      edits,
      decision: { ...decision, reason: 'release-incomplete', evidence: undefined, waits },
    };
  });
}
