import * as z from 'zod/mini';
import type { CommitState } from '../../core/model/commits.ts';
import type { SourceForge } from '../../core/model/ports/source-forges.ts';
import type { Api } from '../forges/api.ts';
import { post, statusText } from './shared.ts';

/** GitHub's shapes of commits and statuses, which Gitea shares. */

const person = z.nullish(z.object({ name: z.nullish(z.string()), date: z.nullish(z.string()) }));

export const commitId = z.string().check(z.regex(/^[\da-f]{40,64}$/));

export const hubCommit = z.pipe(
  z.object({
    sha: commitId,
    commit: z.object({ message: z.string(), author: person, committer: person }),
    parents: z.nullish(z.array(z.object({ sha: z.string() }))),
  }),
  z.transform(({ sha, commit: { message, author, committer }, parents }) => ({
    sha,
    message,
    author: author?.name ?? '',
    date: committer?.date ?? author?.date,
    parents: parents?.map((parent) => parent.sha) ?? [],
  })),
);

export const hubPull = z.object({
  number: z.number(),
  html_url: z.string(),
  merged_at: z.nullish(z.string()),
});

const STATES: Record<CommitState, string> = {
  waiting: 'pending',
  deploying: 'pending',
  healthy: 'success',
  failed: 'failure',
  'rolled-back': 'failure',
};

const combined = z.object({
  statuses: z.nullish(z.array(z.object({ context: z.string(), description: z.nullish(z.string()) }))),
});

export const hubStatuses = (api: Api): Pick<SourceForge, 'postStatus' | 'hasStatus'> => ({
  postStatus: (sha, status) =>
    post(api, 'posting a commit status', `/statuses/${sha}`, {
      state: STATES[status.state],
      context: status.context,
      description: statusText(status),
      target_url: status.url,
    }),
  async hasStatus(sha, status) {
    const { statuses } = await api.get(
      'reading the statuses',
      `/commits/${sha}/status`,
      { per_page: 100, limit: 100 },
      combined,
    );
    return !!statuses?.some(
      ({ context, description }) => context === status.context && description === statusText(status),
    );
  },
});
