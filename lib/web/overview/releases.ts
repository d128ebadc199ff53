import { Rights } from '../../config/rights.ts';
import { groupBy, oncePer, type NonEmpty } from '../../core/model/collections.ts';
import type { ReleaseStatus } from '../../core/model/release.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import type { Caller } from '../access/caller.ts';
import { isAmongApprovers } from './requests.ts';

/** The releases among some statuses, each as one thing. */

export interface ShownRelease {
  release: ReleaseStatus;
  statuses: NonEmpty<WatchStatus>;
}

/** Members are checked one after another, so the one that was decided last speaks for all. */
export const releasesAmong = oncePer((statuses: readonly WatchStatus[]): ShownRelease[] =>
  [
    ...groupBy(
      statuses.filter(({ release }) => release),
      ({ release }) => release?.key,
    ).values(),
  ].map((members) => ({
    release: members.reduce((a, b) => (b.decidedAt > a.decidedAt ? b : a)).release as ReleaseStatus,
    statuses: members,
  })),
);

export const isAsking = (release: ReleaseStatus | undefined): boolean =>
  release?.state === 'waiting' && release.wait?.cause === 'approval';

export const movingIn = ({ release, statuses }: ShownRelease): WatchStatus[] =>
  statuses.filter((status) =>
    release.members.some(
      ({ application, alias, state }) =>
        state === 'due' && application === status.application && alias === status.alias,
    ),
  );

/** A member through which the person can answer, if their grants cover all that ask. */
export function answerableMember(shown: ShownRelease, rights: Rights): WatchStatus | undefined {
  const [{ wait }, moving] = [shown.release, movingIn(shown)];
  const asking = (wait?.cause === 'approval' ? wait.askedBy : []).map((name) =>
    moving.find(({ application }) => application === name),
  );
  return asking.every((status) => status && rights.may('approve', status)) ? asking[0] : undefined;
}

export const hasApproved = ({ wait }: ReleaseStatus, caller: Caller): boolean =>
  wait?.cause === 'approval' && isAmongApprovers(wait.approvers, caller);

export const releaseWaitsForCaller = (shown: ShownRelease, caller: Caller, rights: Rights): boolean =>
  isAsking(shown.release) && !!answerableMember(shown, rights) && !hasApproved(shown.release, caller);
