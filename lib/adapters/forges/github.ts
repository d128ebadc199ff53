import * as z from 'zod/mini';
import { githubApiUrl } from './addresses.ts';
import { allPages, asBearer, createApi } from './api.ts';
import { closedBy, type OpenForge } from './forge.ts';
import { ownPulls, pull, pullWriters } from './hub-style.ts';
import { githubMerging } from './merging/github.ts';

const PAGE = 100;

export const github: OpenForge = (access, base) => {
  const { url, apiUrl = githubApiUrl(url) } = access;
  const api = createApi(access, `${apiUrl}/repos/${url.name}`, asBearer);
  const list = (query: object): Promise<z.output<typeof pull>[]> =>
    api.get('listing the pull requests', '/pulls', { base, per_page: PAGE, ...query }, z.array(pull));

  return {
    maxBodyLength: 65_000,
    listOpen: async () => ownPulls(await allPages(PAGE, (page) => list({ state: 'open', page })), base),
    listClosed: closedBy(async (branch) => {
      const head = branch && `${url.name.split('/')[0]}:${branch}`;
      return ownPulls(await list({ state: 'closed', head, sort: 'updated', direction: 'desc' }), base);
    }),
    ...pullWriters(api, base),
    ...githubMerging(api, base),
    label: ({ number }, labels) =>
      api.tell('labelling a pull request', 'POST', `/issues/${number}/labels`, { labels }),
  };
};
