import { currentEntry, withKnownDigest } from '../ledger/versions.ts';
import { keyOf } from '../model/application.ts';
import { blockOf } from '../model/block.ts';
import { fingerprint, unique } from '../model/collections.ts';
import type { Version } from '../model/image.ts';
import type { Part, ReleaseRequest, ReleaseWait } from '../model/release.ts';
import { waitsFor, waitsForTime } from '../model/waits.ts';
import { followsDigest } from '../model/watch.ts';
import { isSameImage, type Slot } from '../releases/combinations.ts';
import { whyHeld } from '../releases/progress.ts';
import { isAtLeast, sizeOfUpdate } from '../selection/size.ts';
import { describeWait } from '../status/gate-words.ts';
import { versionName } from '../status/release-words.ts';
import { recordIdOfSubject, wantedVersion, type WatchCheck } from '../watches/watch-check.ts';

/** Whether the members of a release would take a combination. */

const currentOf = ({ input }: WatchCheck): Version => input?.current[0] ?? {};

export const slotOf = (check: WatchCheck): Slot => ({
  current: currentOf(check),
  upstreams: check.input?.upstreams ?? [],
  soakMs: check.watch.rollout.promotion?.soakMs ?? 0,
});

export const waitForMember = ({ app }: WatchCheck, why: string, until?: number): ReleaseWait => ({
  cause: 'member',
  member: keyOf(app),
  why,
  until,
});

/** What keeps an evaluated member from any combination. */
export function whyNotReady(check: WatchCheck): string | undefined {
  const { record, paused, decision, fault, input, status } = check;
  const held = whyHeld(record, !!paused || decision?.reason === 'paused', [], {});
  if (held) return held;
  if (status.checkout && !status.checkout.isHeld) return 'is not held at a commit yet';
  if (input?.upstreams && input.current.length === 1) return undefined;
  return input?.upstreams
    ? 'has no single version'
    : `cannot be updated just now (${(fault ?? decision)?.reason})`;
}

/** Versions of one Application that failed together may go out again beside a new version of any of them. */
function forgivenAmong(siblings: readonly [WatchCheck, Version][]): string[] | undefined {
  const fixed = siblings.flatMap(([check, { tag }]) => {
    const { holds } = check.record;
    const isNew = tag !== currentOf(check).tag && !holds.some(({ version }) => version.tag === tag);
    return isNew ? holds.flatMap(({ release }) => release ?? []) : [];
  });
  return fixed.length > 0 ? unique(fixed) : undefined;
}

export function partsOf(checks: readonly WatchCheck[], versions: readonly Version[]): Part[] {
  const pairs = checks.map((check, index): [WatchCheck, Version] => [check, versions[index] ?? {}]);
  return pairs.map(([check, to]) => {
    const [{ app, watch, record }, from] = [check, currentOf(check)];
    const [{ rollbackMs, deadlineMs, verify }, moves] = [watch.rollout, !isSameImage(from, to)];
    return {
      application: keyOf(app),
      record: recordIdOfSubject(check),
      order: watch.release?.order ?? 0,
      from,
      to: moves ? to : from,
      moves,
      after: currentEntry(record)?.id,
      forgiven: forgivenAmong(pairs.filter(([other]) => keyOf(other.app) === keyOf(app))),
      rollout: { rollbackMs, deadlineMs, verify },
    };
  });
}

export const hasVersion = (check: WatchCheck, version: Version): boolean =>
  isSameImage(currentOf(check), version);

export const versionsIdOf = (checks: readonly WatchCheck[], versions: readonly Version[]): string =>
  fingerprint(
    checks.map((check, index) => {
      const { tag, digest } = versions[index] ?? {};
      return [recordIdOfSubject(check).key, tag, followsDigest(check.watch.selection) && digest];
    }),
  );

/** For a part that does not move. One that has failed goes on only with a fix in its own Application. */
export function whyNotSteady(check: WatchCheck, part: Part, all: readonly Part[]): string | undefined {
  const hasFix = all.some(({ application, moves }) => moves && application === part.application);
  if (currentEntry(check.record)?.failure?.blamed && !hasFix) return 'has failed';
  return (
    blockOf(check.input?.blocked, withKnownDigest(check.record, part.to)) &&
    `has ${versionName(part.to)} blocked`
  );
}

/** From a decision in which the release allowed that version. With `isTime`, it is taken once a window opens. */
export function refusalIn(
  check: WatchCheck,
  { to }: Part,
): { wait: ReleaseWait; isTime: boolean } | undefined {
  const { decision, fault } = check;
  if (wantedVersion(check)?.tag === to.tag) return undefined;
  // An upstream is not named here, since whoever reads another member's status may not be allowed to view it.
  const waits = waitsFor(decision?.waits ?? [], to.tag).map((wait) => ({
    ...wait,
    upstream: undefined,
    downstream: undefined,
    unlisted: undefined,
  }));
  const verdict = waits[0]
    ? describeWait(waits[0], waits, '')
    : decision?.candidates.find(({ tag }) => tag === to.tag)?.why;
  const why = fault
    ? `cannot be updated just now (${fault.reason})`
    : `cannot take ${versionName(to)}, which ${verdict ?? 'its policy does not allow, or is older than what it runs'}`;
  return {
    wait: waitForMember(check, why, waits[0]?.until),
    isTime: !fault && !!decision && waitsForTime(decision.reason),
  };
}

/** Undefined if no member that moves asks for approval of a step of that size. */
export function approvalOf(
  checks: readonly WatchCheck[],
  parts: readonly Part[],
): Pick<ReleaseRequest, 'needed' | 'askedBy'> | undefined {
  const asking = parts.flatMap(({ application, from, to, moves }, index) => {
    const { approval } = checks[index]?.watch.rollout ?? {};
    return moves && approval && isAtLeast(sizeOfUpdate(from, to), approval.size)
      ? { application, count: approval.count }
      : [];
  });
  return asking.length > 0
    ? {
        needed: Math.max(...asking.map(({ count }) => count)),
        askedBy: unique(asking.map(({ application }) => application)),
      }
    : undefined;
}
