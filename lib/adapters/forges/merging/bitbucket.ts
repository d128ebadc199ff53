import * as z from 'zod/mini';
import { Fault } from '../../../core/model/fault.ts';
import { allPages, type Api } from '../api.ts';
import type { Merging } from '../forge.ts';
import { unmetMergeCheck } from './bitbucket-rules.ts';
import { CHANGES_REQUESTED, checkReader, haveAllPassed, IS_DRAFT } from './checks.ts';

const PAGE = 50;
const STILL_MERGING = 202;

const checkOf = checkReader(['SUCCESSFUL'], ['FAILED', 'STOPPED']);

const pullState = z.object({
  draft: z.optional(z.boolean()),
  task_count: z.optional(z.number()),
  participants: z.optional(
    z.array(z.object({ state: z.nullish(z.string()), approved: z.nullish(z.boolean()) })),
  ),
  source: z.object({ commit: z.object({ hash: z.string() }) }),
  destination: z.object({ branch: z.object({ default_merge_strategy: z.optional(z.string()) }) }),
});
const statusPage = z.object({
  values: z.array(z.object({ key: z.string(), name: z.nullish(z.string()), state: z.string() })),
});

/** `api` stands at the repository. */
export function bitbucketMerging(api: Api, base: string): Merging {
  const read = (number: number): Promise<z.output<typeof pullState>> =>
    api.get('reading a pull request', `/pullrequests/${number}`, {}, pullState);

  return {
    async readiness({ number }, commit) {
      const statusesOn = (page: number): Promise<z.output<typeof statusPage>> =>
        api.get('reading the checks', `/commit/${commit}/statuses`, { pagelen: PAGE, page }, statusPage);
      const statuses = await allPages(PAGE, async (page) => (await statusesOn(page)).values);
      const checks = statuses.map(({ key, name, state }) => checkOf(name || key, state));
      if (!haveAllPassed(checks)) return { checks };
      const { draft, participants = [], task_count: openTasks = 0 } = await read(number);
      if (draft) return { checks, obstacle: IS_DRAFT };
      if (participants.some(({ state }) => state === 'changes_requested'))
        return { checks, obstacle: CHANGES_REQUESTED };
      const approvals = participants.filter(({ state, approved }) => approved ?? state === 'approved').length;
      const standing = { number, base, approvals, passedBuilds: checks.length, openTasks };
      return { checks, obstacle: await unmetMergeCheck(api, standing) };
    },

    /** Bitbucket's merge takes no commit, so the head is read at the last moment. */
    async merge({ number, url }, commit) {
      const { source, destination } = await read(number);
      if (!commit.startsWith(source.commit.hash))
        throw new Fault('forge-error', `${url} is at another commit.`, { status: 409 });
      const fields = { type: 'pullrequest', merge_strategy: destination.branch.default_merge_strategy };
      const { status } = await api.call(
        'merging a pull request',
        'POST',
        `/pullrequests/${number}/merge`,
        {},
        fields,
      );
      return status !== STILL_MERGING;
    },
  };
}
