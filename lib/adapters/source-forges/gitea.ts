import * as z from 'zod/mini';
import type { SourceForge } from '../../core/model/ports/source-forges.ts';
import { webOrigin } from '../forges/addresses.ts';
import { createApi, type ForgeAccess } from '../forges/api.ts';
import { hubCommit, hubPull, hubStatuses } from './hub-style.ts';
import { forgeCommit, orNull, pullLink, rangeFrom } from './shared.ts';

const comparison = z.object({ commits: z.nullish(z.array(hubCommit)) });
// Otherwise Gitea works out a diff and checks a signature for each commit.
const BARE = { files: 'false', stat: 'false', verification: 'false' };

/** Forgejo too. */
export function giteaSource(access: ForgeAccess): SourceForge {
  const segments = access.url.name.split('/');
  const { apiUrl = [webOrigin(access.url), ...segments.slice(0, -2), 'api/v1'].join('/') } = access;
  const api = createApi(access, `${apiUrl}/repos/${segments.slice(-2).join('/')}`);
  return {
    commit: (id) =>
      orNull(api.get('reading a commit', `/git/commits/${id}`, BARE, hubCommit).then(forgeCommit)),
    async range(base, head) {
      const found = await orNull(
        api.get('comparing two commits', `/compare/${base}...${head}`, BARE, comparison),
      );
      return found && rangeFrom(base, found.commits ?? []);
    },
    async pull(sha) {
      const found = await orNull(api.get('finding a pull request', `/commits/${sha}/pull`, {}, hubPull));
      return found && pullLink(found.number, found.html_url);
    },
    ...hubStatuses(api),
  };
}
