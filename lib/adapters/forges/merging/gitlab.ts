import * as z from 'zod/mini';
import type { Api } from '../api.ts';
import { ifReadable } from '../faults.ts';
import type { CommitCheck, Merging, Obstacle } from '../forge.ts';
import { checkReader } from './checks.ts';

// The values of `detailed_merge_status` that end by themselves.
const UNDER_WAY = [
  'checking',
  'unchecked',
  'preparing',
  'approvals_syncing',
  'ci_still_running',
  'ci_must_pass',
  'status_checks_must_pass',
];
const MANUAL_JOB: Obstacle = { why: 'its pipeline waits for a manual job', needsPerson: true };
const checkOf = checkReader(['success', 'skipped'], ['failed', 'canceled']);

const pipeline = z.object({ sha: z.string(), ref: z.string(), status: z.string() });
const mergeState = z.object({ detailed_merge_status: z.string(), head_pipeline: z.nullish(pipeline) });

/** A pipeline of merged results runs on a commit of its own. Any other commit is one that was replaced. */
function pipelineCheck({ sha, ref, status }: z.output<typeof pipeline>, commit: string): CommitCheck {
  const isCurrent = sha === commit || /^refs\/merge-requests\/\d+\/merge$/.test(ref);
  return checkOf('pipeline', isCurrent ? status : undefined);
}

function obstacleOf(status: string): Obstacle | undefined {
  if (status === 'mergeable') return undefined;
  return {
    why: `GitLab gives its status as ${status}`,
    needsPerson: !UNDER_WAY.includes(status),
    isOutdated: status === 'need_rebase' || status === 'conflict',
  };
}

/** A project or a branch rule may require a squash, and then refuses a merge that does not ask for one. */
async function mustSquash(api: Api, project: Api, number: number): Promise<boolean> {
  const own = z.object({ squash_on_merge: z.nullish(z.boolean()) });
  const { squash_on_merge: squash } = await api.get('reading a merge request', `/${number}`, {}, own);
  if (typeof squash === 'boolean') return squash;
  // Older servers tell it only of the project.
  const shape = z.object({ squash_option: z.nullish(z.string()) });
  return (await ifReadable(project.get('reading the project', '', {}, shape)))?.squash_option === 'always';
}

/** `api` stands at the project's merge requests. The pipeline takes in the statuses that other services report. */
export const gitlabMerging = (api: Api, project: Api): Merging => ({
  async readiness({ number }, commit) {
    const state = await api.get('reading a merge request', `/${number}`, {}, mergeState);
    const { detailed_merge_status: status, head_pipeline: latest } = state;
    if (latest?.status === 'manual') return { checks: [], obstacle: MANUAL_JOB };
    return { checks: latest ? [pipelineCheck(latest, commit)] : [], obstacle: obstacleOf(status) };
  },

  async merge({ number }, sha) {
    const fields = { sha, ...((await mustSquash(api, project, number)) && { squash: true }) };
    const shape = z.object({ state: z.string() });
    const { state } = await api.send('merging a merge request', 'PUT', `/${number}/merge`, fields, shape);
    return state === 'merged';
  },
});
