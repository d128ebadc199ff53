import { HOUR, MINUTE } from '../model/duration.ts';
import type { MergeWait } from '../model/ports/git.ts';
import type { ForgeName } from '../model/watch.ts';

/** How seldom a waiting pull request is looked at, so that all of them together stay within the forge's rate limit. */

/**
 * A look takes up to 4 requests on Bitbucket, which allows 1,000 an hour, and up to 6 on GitHub, which allows 5,000.
 * The rest of each limit is left for opening and merging.
 */
const LOOKS_PER_HOUR: Record<ForgeName, number> = {
  bitbucket: 100,
  github: 600,
  azure: 600,
  gitlab: 1200,
  gitea: 1200,
};
// Each divides the next, so that pull requests are due together and share a listing.
const PACES = [0.25, 0.5, 1, 5, 15, 30, 60, 120, 360].map((minutes) => minutes * MINUTE);

export interface MergeWaiting {
  forge: ForgeName;
  /** How many pull requests share the forge's limit, this one included. */
  crowd: number;
  needsPerson: boolean;
  waitedMs: number;
}

function backOff({ needsPerson, waitedMs }: MergeWaiting): number {
  if (!needsPerson) return 0;
  if (waitedMs < 10 * MINUTE) return MINUTE;
  return (waitedMs < HOUR ? 5 : 15) * MINUTE;
}

/** The least time between two looks. */
export function mergePaceMs(waiting: MergeWaiting): number {
  const least = Math.max(backOff(waiting), (waiting.crowd * HOUR) / LOOKS_PER_HOUR[waiting.forge]);
  return PACES.find((pace) => pace >= least) ?? Math.ceil(least / HOUR) * HOUR;
}

export const awaitsPerson = (wait: MergeWait | undefined): boolean =>
  wait?.kind === 'failed-checks' || (wait?.kind === 'forge' && !!wait.needsPerson);
