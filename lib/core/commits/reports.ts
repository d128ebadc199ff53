import type { OneApplication } from '../model/application.ts';
import { fingerprint } from '../model/collections.ts';
import { COMMIT_STATES, type CommitStanding } from '../model/commits.ts';
import type { CommitReport } from '../model/stored-work.ts';
import { watchKey, type WatchId } from '../model/watch-id.ts';

/** How the watches of one environment make one commit status. */

export const environmentNameOf = ({ environment, application }: WatchId): string =>
  environment ?? application;

export const contextOf = (watch: WatchId): string => `tagwire/${environmentNameOf(watch)}`;

export function withStanding(
  report: CommitReport | undefined,
  watch: WatchId,
  { state, words }: CommitStanding,
): CommitReport {
  const { instance, application } = watch;
  const states = { ...report?.states, [fingerprint(watchKey(watch)).slice(0, 8)]: state };
  return { ...report, states, said: { ...report?.said, [state]: { instance, application, words } } };
}

/** The worst state speaks for all, so a commit is healthy in an environment only once it is everywhere in it. */
export function summaryOf({ states, said }: CommitReport): CommitStanding & { about?: OneApplication } {
  const all = Object.values(states);
  const state = COMMIT_STATES.findLast((one) => all.includes(one)) ?? 'waiting';
  const about = said[state];
  const count = all.filter((one) => one === state).length;
  const share = all.length > 1 ? `${count} of ${all.length}: ` : '';
  return { state, words: share + (about?.words ?? state), about };
}
