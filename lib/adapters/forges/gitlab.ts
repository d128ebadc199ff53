import * as z from 'zod/mini';
import { Fault } from '../../core/model/fault.ts';
import { webOrigin } from './addresses.ts';
import { allPages, asBearer, createApi, description } from './api.ts';
import { complaintIn } from './faults.ts';
import { closedBy, type ClosedQuery, type OpenForge, type PullRequest } from './forge.ts';
import { gitlabMerging } from './merging/gitlab.ts';

const PAGE = 100;

const mergeRequest = z.object({
  iid: z.number(),
  web_url: z.string(),
  title: z.string(),
  description,
  state: z.string(),
  sha: z.nullish(z.string()),
  source_branch: z.string(),
  source_project_id: z.nullish(z.number()),
  target_project_id: z.nullish(z.number()),
});

const unknownBranch = z.object({
  message: z.object({ source_branch: z.tuple([z.literal('does not exist')]) }),
});

type MergeRequest = z.output<typeof mergeRequest>;

function fromMergeRequest(one: MergeRequest): PullRequest {
  const { iid: number, web_url: url, source_branch: branch, title, description: body } = one;
  return { number, url, branch, commit: one.sha ?? undefined, title, body, merged: one.state === 'merged' };
}

const own = (all: MergeRequest[]): PullRequest[] =>
  all.filter((one) => one.source_project_id === one.target_project_id).map(fromMergeRequest);

/** Just after a push, GitLab's API may not see the branch yet. */
function retryIfBranchIsUnknown(error: unknown): never {
  if (!complaintIn(error, unknownBranch)) throw error;
  throw new Fault('forge-error', 'GitLab does not see the branch that was just pushed yet.', {
    retryable: true,
  });
}

export const gitlab: OpenForge = (access, base) => {
  const { url, apiUrl = `${webOrigin(url)}/api/v4` } = access;
  // A GitLab below a path has that path in its HTTP URLs, and not in the names of its projects.
  const prefix = new URL(apiUrl).pathname.replace(/api\/v4$/, '').slice(1);
  const project =
    url.protocol !== 'ssh' && url.name.startsWith(prefix) ? url.name.slice(prefix.length) : url.name;
  const root = `${apiUrl}/projects/${encodeURIComponent(project)}`;
  const api = createApi(access, `${root}/merge_requests`, asBearer);
  const list = (query: object): Promise<MergeRequest[]> =>
    api.get(
      'listing the merge requests',
      '',
      { target_branch: base, per_page: PAGE, ...query },
      z.array(mergeRequest),
    );

  async function listClosed(branch: string | undefined, wanted: ClosedQuery): Promise<PullRequest[]> {
    const latest = await list({ state: 'all', source_branch: branch, order_by: 'updated_at' });
    // A locked one is neither open nor closed: its merge is under way, and may still fail.
    const merging = own(latest.filter(({ state }) => state === 'locked')).find(
      (one) => one.branch === wanted.branch || one.body.includes(wanted.mark),
    );
    if (merging) throw new Fault('forge-error', `${merging.url} is being merged.`, { retryable: true });
    return own(latest.filter(({ state }) => state === 'closed' || state === 'merged'));
  }

  return {
    ...gitlabMerging(api, createApi(access, root, asBearer)),
    maxBodyLength: 65_000,
    listOpen: async () => own(await allPages(PAGE, (page) => list({ state: 'opened', page }))),
    listClosed: (query) => closedBy((branch) => listClosed(branch, query))(query),
    async create(branch, { title, body, labels }) {
      const branches = { source_branch: branch, target_branch: base, remove_source_branch: true };
      const fields = { ...branches, title, description: body, labels: labels.join(',') };
      return fromMergeRequest(
        await api
          .send('opening a merge request', 'POST', '', fields, mergeRequest)
          .catch(retryIfBranchIsUnknown),
      );
    },
    update: ({ number }, { title, body, labels }) =>
      api.tell('updating a merge request', 'PUT', `/${number}`, {
        title,
        description: body,
        add_labels: labels.join(','),
      }),
    close: ({ number }, body) =>
      api.tell('closing a merge request', 'PUT', `/${number}`, { description: body, state_event: 'close' }),
  };
};
