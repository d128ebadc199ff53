import * as z from 'zod/mini';
import { allPages, type Api } from '../api.ts';
import type { Obstacle } from '../forge.ts';
import { CHANGES_REQUESTED } from './checks.ts';

// No more than Gitea's default limit.
const PAGE = 30;
// In GitHub's words and in Gitea's.
const OBJECTIONS = ['CHANGES_REQUESTED', 'REQUEST_CHANGES'];
const VOTES = [...OBJECTIONS, 'APPROVED', 'DISMISSED'];

const review = z.object({
  state: z.string(),
  dismissed: z.optional(z.boolean()),
  commit_id: z.nullish(z.string()),
  user: z.nullish(z.object({ id: z.number() })),
});

const APPROVED_EARLIER: Obstacle = {
  why: 'it was approved at an earlier commit, and needs that review again',
  needsPerson: true,
};

/** On GitHub and Gitea, by each reviewer's latest vote. Both may count an approval of what tagwire has replaced since. */
export async function reviewObstacle(
  api: Api,
  number: number,
  commit: string,
): Promise<Obstacle | undefined> {
  const reviews = await allPages(PAGE, (page) =>
    api.get(
      'reading the reviews',
      `/pulls/${number}/reviews`,
      { page, per_page: PAGE, limit: PAGE },
      z.array(review),
    ),
  );
  const latest = new Map(
    reviews.filter(({ state }) => VOTES.includes(state)).map((one) => [one.user?.id, one]),
  );
  const votes = [...latest.values()].filter(({ dismissed }) => !dismissed);
  if (votes.some(({ state }) => OBJECTIONS.includes(state))) return CHANGES_REQUESTED;
  const approvals = votes.filter(({ state }) => state === 'APPROVED');
  const earlier = approvals.filter(({ commit_id: id }) => id && id !== commit).length;
  return earlier > approvals.length - earlier ? APPROVED_EARLIER : undefined;
}
