import * as z from 'zod/mini';
import type { CommitState } from '../../core/model/commits.ts';
import type { SourceForge } from '../../core/model/ports/source-forges.ts';
import { webOrigin } from '../forges/addresses.ts';
import { asBearer, createApi, type ForgeAccess } from '../forges/api.ts';
import { complaintIn } from '../forges/faults.ts';
import { commitId } from './hub-style.ts';
import { forgeCommit, orNull, post, pullLink, rangeFrom, statusText } from './shared.ts';

const commit = z.pipe(
  z.object({
    id: commitId,
    title: z.string(),
    author_name: z.nullish(z.string()),
    committed_date: z.nullish(z.string()),
    parent_ids: z.nullish(z.array(z.string())),
  }),
  z.transform((one) => ({
    sha: one.id,
    message: one.title,
    author: one.author_name ?? '',
    date: one.committed_date,
    parents: one.parent_ids ?? [],
  })),
);
const comparison = z.object({ commits: z.array(commit) });
const mergeRequests = z.array(z.object({ iid: z.number(), web_url: z.string(), state: z.string() }));
const statuses = z.array(z.object({ description: z.nullish(z.string()) }));
const sameState = z.object({ message: z.string().check(z.regex(/cannot transition/i)) });

const STATES: Record<CommitState, string> = {
  waiting: 'pending',
  deploying: 'running',
  healthy: 'success',
  failed: 'failed',
  'rolled-back': 'failed',
};

export function gitlabSource(access: ForgeAccess): SourceForge {
  const { url, apiUrl = `${webOrigin(url)}/api/v4` } = access;
  // A GitLab below a path has that path in its addresses, and not in the names of its projects.
  const prefix = new URL(apiUrl).pathname.replace(/api\/v4$/, '').slice(1);
  const project = url.name.startsWith(prefix) ? url.name.slice(prefix.length) : url.name;
  const api = createApi(access, `${apiUrl}/projects/${encodeURIComponent(project)}`, asBearer);
  return {
    commit: (id) =>
      orNull(
        api
          .get('reading a commit', `/repository/commits/${id}`, { stats: 'false' }, commit)
          .then(forgeCommit),
      ),
    async range(from, to) {
      const found = await orNull(
        api.get('comparing two commits', '/repository/compare', { from, to }, comparison),
      );
      return found && rangeFrom(from, found.commits.toReversed());
    },
    async pull(sha) {
      const all = await orNull(
        api.get('finding a merge request', `/repository/commits/${sha}/merge_requests`, {}, mergeRequests),
      );
      const found = all?.find(({ state }) => state === 'merged') ?? all?.[0];
      return found ? pullLink(found.iid, found.web_url) : null;
    },
    async postStatus(sha, status) {
      const body = {
        state: STATES[status.state],
        name: status.context,
        description: statusText(status),
        target_url: status.url,
      };
      // GitLab refuses a state that the status has already.
      await post(api, 'posting a commit status', `/statuses/${sha}`, body).catch((error: unknown) => {
        if (!complaintIn(error, sameState)) throw error;
      });
    },
    async hasStatus(sha, status) {
      const latest = await api.get(
        'reading the statuses',
        `/repository/commits/${sha}/statuses`,
        { name: status.context },
        statuses,
      );
      return latest.some(({ description }) => description === statusText(status));
    },
  };
}
