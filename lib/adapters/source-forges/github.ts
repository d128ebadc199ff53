import * as z from 'zod/mini';
import { isRecord } from '../../core/model/collections.ts';
import type { CommitState } from '../../core/model/commits.ts';
import type { Deployments, SourceForge } from '../../core/model/ports/source-forges.ts';
import { githubApiUrl } from '../forges/addresses.ts';
import { asBearer, createApi, type Api, type ForgeAccess } from '../forges/api.ts';
import { hubCommit, hubPull, hubStatuses } from './hub-style.ts';
import { forgeCommit, orNull, post, pullLink, rangeFrom, statusText } from './shared.ts';

const comparison = z.object({ ahead_by: z.number(), behind_by: z.number(), commits: z.array(hubCommit) });
const deployment = z.object({ id: z.number() });
const deployments = z.array(z.object({ id: z.number(), payload: z.unknown() }));
const lastStatuses = z.array(z.object({ state: z.string() }));

const DEPLOYMENT_STATES: Record<CommitState | 'replaced', string> = {
  waiting: 'queued',
  deploying: 'in_progress',
  healthy: 'success',
  failed: 'failure',
  'rolled-back': 'failure',
  replaced: 'inactive',
};

function githubDeployments(api: Api): Deployments {
  return {
    // The API has no key against a second one, so ours are marked and looked for first.
    async ensure(sha, environment) {
      const known = await api.get(
        'listing the deployments',
        '/deployments',
        { sha, environment, per_page: 100 },
        deployments,
      );
      const own = known.find(({ payload }) => isRecord(payload) && payload.tagwire === true);
      // By default GitHub merges the default branch into the ref, and asks that every status has passed, ours too.
      const body = {
        ref: sha,
        environment,
        auto_merge: false,
        required_contexts: [],
        payload: { tagwire: true },
      };
      return (own ?? (await api.send('making a deployment', 'POST', '/deployments', body, deployment))).id;
    },
    async setState(id, state, about) {
      const path = `/deployments/${id}/statuses`;
      const [last] = await api.get("reading a deployment's status", path, { per_page: 1 }, lastStatuses);
      if (last?.state === DEPLOYMENT_STATES[state]) return;
      // Other services of one repository share the environment, so nothing is retired by itself.
      const body = {
        state: DEPLOYMENT_STATES[state],
        description: statusText(about),
        log_url: about.url,
        auto_inactive: false,
      };
      await post(api, "posting a deployment's status", path, body);
    },
  };
}

export function githubSource(access: ForgeAccess): SourceForge {
  const { url, apiUrl = githubApiUrl(url) } = access;
  const api = createApi(access, `${apiUrl}/repos/${url.name}`, asBearer);
  return {
    commit: (id) =>
      orNull(api.get('reading a commit', `/commits/${id}`, { per_page: 1 }, hubCommit).then(forgeCommit)),
    async range(base, head) {
      const found = await orNull(
        api.get('comparing two commits', `/compare/${base}...${head}`, {}, comparison),
      );
      return (
        found && {
          ...rangeFrom(base, found.commits.toReversed(), found.ahead_by),
          containsBase: found.behind_by === 0,
        }
      );
    },
    async pull(sha) {
      const all = await orNull(
        api.get('finding a pull request', `/commits/${sha}/pulls`, {}, z.array(hubPull)),
      );
      const found = all?.find(({ merged_at }) => merged_at) ?? all?.[0];
      return found ? pullLink(found.number, found.html_url) : null;
    },
    ...hubStatuses(api),
    deployments: githubDeployments(api),
  };
}
