import * as z from 'zod/mini';
import { globMatcher } from '../../../core/model/glob.ts';
import { excerpt } from '../../../core/model/words.ts';
import { allPages, type Api } from '../api.ts';
import { ifReadable } from '../faults.ts';
import type { Obstacle } from '../forge.ts';
import { HAS_CONFLICT } from './checks.ts';

/** Without Premium, Bitbucket only warns of a merge check that is not met. So tagwire asks before it merges. */

const PAGE = 50;
// These run with the merge, and cannot have passed before it.
const LATER_CHECKS = ['custom_on_merge_check', 'merge_queue_check'];
const UNREADABLE: Obstacle = {
  why: "the token may read neither the pull request's merge checks nor the branch restrictions",
  needsPerson: true,
};

const mergeCheck = z.object({
  type: z.string(),
  status: z.string(),
  blocking: z.nullish(z.boolean()),
  reason: z.nullish(z.string()),
  check: z.nullish(z.object({ kind: z.nullish(z.string()), name: z.nullish(z.string()) })),
});
const restriction = z.object({
  kind: z.string(),
  value: z.nullish(z.number()),
  pattern: z.nullish(z.string()),
  branch_type: z.nullish(z.string()),
});

/** What a pull request has, of the things that a branch restriction can ask for. */
export interface PullStanding {
  number: number;
  base: string;
  approvals: number;
  passedBuilds: number;
  openTasks: number;
}

const unmet = (name: string): Obstacle => ({
  why: `the merge check "${excerpt(name)}" is not met`,
  needsPerson: true,
});

function obstacleOfCheck({ type, status, reason, check }: z.output<typeof mergeCheck>): Obstacle {
  if (reason === 'conflicts') return HAS_CONFLICT;
  const { why } = unmet(check?.kind ?? check?.name ?? type);
  return { why, needsPerson: status === 'FAILED', isOutdated: check?.kind === 'maximum_commits_behind' };
}

/** One for a type of the branching model may mean any branch, except that a prefix needs a slash. */
function appliesTo(base: string, { pattern, branch_type: type }: z.output<typeof restriction>): boolean {
  if (pattern) return globMatcher(pattern)(base);
  return type === 'development' || type === 'production' || base.includes('/');
}

/** A requirement that cannot be judged from here is not met. */
function isMet({ kind, value }: z.output<typeof restriction>, standing: PullStanding): boolean {
  if (kind === 'require_approvals_to_merge') return standing.approvals >= (value ?? 1);
  if (kind === 'require_passing_builds_to_merge') return standing.passedBuilds >= (value ?? 1);
  if (kind === 'require_tasks_to_be_completed') return standing.openTasks === 0;
  return kind === 'require_no_changes_requested' || !kind.startsWith('require_');
}

async function obstacleOfRestrictions(api: Api, standing: PullStanding): Promise<Obstacle | undefined> {
  const shape = z.object({ values: z.array(restriction) });
  const all = await ifReadable(
    allPages(PAGE, async (page) => {
      const query = { pagelen: PAGE, page };
      return (await api.get('reading the branch restrictions', '/branch-restrictions', query, shape)).values;
    }),
  );
  if (!all) return UNREADABLE;
  const first = all.find((one) => appliesTo(standing.base, one) && !isMet(one, standing));
  return first && unmet(first.kind);
}

/** By Bitbucket's own verdicts. Where it gives none, by the branch restrictions, which only administrators can read. */
export async function unmetMergeCheck(api: Api, standing: PullStanding): Promise<Obstacle | undefined> {
  const path = `/pullrequests/${standing.number}/mergeability/checks`;
  const shape = z.object({ values: z.array(mergeCheck) });
  const verdicts = await ifReadable(api.get('reading the merge checks', path, {}, shape));
  if (!verdicts) return obstacleOfRestrictions(api, standing);
  const obstacles = verdicts.values
    .filter(
      ({ type, status, blocking }) =>
        blocking || !(status === 'PASSED' || status === 'SKIPPED' || LATER_CHECKS.includes(type)),
    )
    .map(obstacleOfCheck);
  return obstacles.find(({ isOutdated }) => isOutdated) ?? obstacles[0];
}
