import * as z from 'zod/mini';
import { allPages, type Api } from '../api.ts';
import type { Merging, Obstacle } from '../forge.ts';
import { checkReader, haveAllPassed } from './checks.ts';
import { reviewObstacle } from './hub-reviews.ts';

const PAGE = 30;
// Gitea does not say which.
const NOT_MERGEABLE: Obstacle = {
  why: 'it is a draft, has a conflict, or is still being examined by the forge',
};

const checkOf = checkReader(['success', 'skipped'], ['failure', 'error', 'warning']);

const statusPage = z.object({
  statuses: z.nullish(z.array(z.object({ context: z.string(), status: z.string() }))),
});
const mergeStyles = z.looseObject({ default_merge_style: z.optional(z.string()) });
/** The setting that allows each style, best first. */
const STYLES: Record<string, string> = {
  squash: 'allow_squash_merge',
  merge: 'allow_merge_commits',
  rebase: 'allow_rebase',
  'rebase-merge': 'allow_rebase_explicit',
  'fast-forward-only': 'allow_fast_forward_only_merge',
};

/** The default style stays the default after it is turned off. */
async function mergeStyle(api: Api): Promise<string> {
  const settings = await api.get('reading the merge style', '', {}, mergeStyles);
  const usual = settings.default_merge_style || 'merge';
  return [usual, ...Object.keys(STYLES)].find((style) => settings[STYLES[style] ?? ''] === true) ?? usual;
}

export const giteaMerging = (api: Api): Merging => ({
  async readiness({ number }, commit) {
    const statusesOn = (page: number): Promise<z.output<typeof statusPage>> =>
      api.get('reading the checks', `/commits/${commit}/status`, { limit: PAGE, page }, statusPage);
    const statuses = await allPages(PAGE, async (page) => (await statusesOn(page)).statuses ?? []);
    const checks = statuses.map(({ context, status }) => checkOf(context, status));
    if (!haveAllPassed(checks)) return { checks };
    const [{ mergeable }, review] = await Promise.all([
      api.get('reading a pull request', `/pulls/${number}`, {}, z.object({ mergeable: z.boolean() })),
      reviewObstacle(api, number, commit),
    ]);
    if (review) return { checks, obstacle: review };
    return { checks, obstacle: mergeable ? undefined : NOT_MERGEABLE };
  },
  async merge({ number }, commit) {
    const fields = { Do: await mergeStyle(api), head_commit_id: commit };
    await api.tell('merging a pull request', 'POST', `/pulls/${number}/merge`, fields);
    return true;
  },
});
