import * as z from 'zod/mini';
import { Fault } from '../../../core/model/fault.ts';
import { allPages, type Api } from '../api.ts';
import { ifReadable, isMergeRefusal } from '../faults.ts';
import type { Merging, Obstacle } from '../forge.ts';
import { HAS_CONFLICT, haveAllPassed, IS_DRAFT, STILL_COMPUTING } from './checks.ts';
import { githubChecks } from './github-checks.ts';
import { reviewObstacle } from './hub-reviews.ts';

const PAGE = 100;
const MERGEABLE = ['clean', 'has_hooks', 'unstable'];
/** By `mergeable_state`. An administrator's token could merge a blocked request, so it is not tried. */
const OBSTACLES: Record<string, Obstacle> = {
  behind: { why: 'it is behind its base', isOutdated: true },
  blocked: { why: 'the rules of the branch ask for a review or a check that it lacks', needsPerson: true },
  dirty: HAS_CONFLICT,
  draft: IS_DRAFT,
};
const HIDDEN_CHECK: Obstacle = { why: 'a check that the token may not read has not passed' };

const pullState = z.object({ mergeable_state: z.string(), draft: z.optional(z.boolean()) });
const settings = z.object({
  allow_squash_merge: z.optional(z.boolean()),
  allow_merge_commit: z.optional(z.boolean()),
  allow_rebase_merge: z.optional(z.boolean()),
});
const rule = z.object({
  type: z.string(),
  parameters: z.nullish(z.object({ allowed_merge_methods: z.nullish(z.array(z.string())) })),
});

/** Those that the repository and every ruleset of the branch allow, best first. */
async function mergeMethods(api: Api, base: string): Promise<string[]> {
  const path = `/rules/branches/${encodeURIComponent(base)}`;
  // Old servers have no rulesets, and neither have private repositories on the free plan.
  const [allowed, rules = []] = await Promise.all([
    api.get('reading the merge methods', '', {}, settings),
    ifReadable(
      allPages(PAGE, (page) => api.get('reading the rules', path, { per_page: PAGE, page }, z.array(rule))),
    ),
  ]);
  const isLinear = rules.some(({ type }) => type === 'required_linear_history');
  const byRepository = {
    squash: allowed.allow_squash_merge !== false,
    merge: allowed.allow_merge_commit !== false && !isLinear,
    rebase: allowed.allow_rebase_merge !== false,
  };
  const byRules = (method: string): boolean =>
    rules.every(({ parameters }) => parameters?.allowed_merge_methods?.includes(method) ?? true);
  return Object.entries(byRepository).flatMap(([method, is]) => (is && byRules(method) ? [method] : []));
}

/** A classic branch protection may forbid merge commits too, and only administrators can read it. */
const isMethodRefusal = (error: unknown): boolean =>
  isMergeRefusal(error) && /(merges|merge commits) are not allowed/i.test(error.message);

export const githubMerging = (api: Api, base: string): Merging => ({
  async readiness({ number }, commit) {
    const { checks, areAllVisible } = await githubChecks(api, commit);
    if (!haveAllPassed(checks)) return { checks };
    const [{ mergeable_state: state, draft }, review] = await Promise.all([
      api.get('reading a pull request', `/pulls/${number}`, {}, pullState),
      reviewObstacle(api, number, commit),
    ]);
    if (review ?? draft) return { checks, obstacle: review ?? IS_DRAFT };
    if (!MERGEABLE.includes(state)) return { checks, obstacle: OBSTACLES[state] ?? STILL_COMPUTING };
    // A fine-grained token cannot read check runs, but this state sums them all up.
    return { checks, obstacle: state === 'unstable' && !areAllVisible ? HIDDEN_CHECK : undefined };
  },

  async merge({ number }, sha) {
    let refusal: unknown = new Fault(
      'forge-error',
      `the repository and the rules of ${base} have no merge method in common`,
      { status: 405 },
    );
    for (const method of await mergeMethods(api, base)) {
      try {
        const fields = { sha, merge_method: method };
        await api.tell('merging a pull request', 'PUT', `/pulls/${number}/merge`, fields);
        return true;
      } catch (error) {
        if (!isMethodRefusal(error)) throw error;
        refusal = error;
      }
    }
    throw refusal;
  },
});
