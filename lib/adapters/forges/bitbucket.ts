import * as z from 'zod/mini';
import { basicAuthorization } from '../net/responses.ts';
import { webOrigin } from './addresses.ts';
import { allPages, asBearer, createApi, description, type Authorize } from './api.ts';
import { complaintIn } from './faults.ts';
import { closedBy, type OpenForge, type PullRequest } from './forge.ts';
import { bitbucketMerging } from './merging/bitbucket.ts';

const PAGE = 50;
/** With these, git is given an access token, which the API takes as a bearer token. */
const TOKEN_USERNAMES = ['x-token-auth', 'x-access-token'];

const side = z.object({
  branch: z.object({ name: z.string() }),
  commit: z.nullish(z.object({ hash: z.string() })),
  repository: z.nullish(z.object({ full_name: z.string() })),
});

const pull = z.object({
  id: z.number(),
  title: z.string(),
  description,
  state: z.string(),
  links: z.object({ html: z.object({ href: z.string() }) }),
  source: side,
  destination: side,
});

const reviewer = z.object({ uuid: z.string(), display_name: z.optional(z.string()) });
const withReviewers = z.object({ reviewers: z.optional(z.array(reviewer)) });
const badReviewers = z.object({ error: z.object({ fields: z.object({ reviewers: z.array(z.string()) }) }) });

type Pull = z.output<typeof pull>;
type Reviewer = z.output<typeof reviewer>;

function fromPull({ id, links, source, title, description: body, state }: Pull): PullRequest {
  const [branch, commit] = [source.branch.name, source.commit?.hash];
  return { number: id, url: links.html.href, branch, commit, title, body, merged: state === 'MERGED' };
}

const own = (all: Pull[]): PullRequest[] =>
  all
    .filter((one) => one.source.repository?.full_name === one.destination.repository?.full_name)
    .map(fromPull);

/** Undefined if the update went through. Any other failure is thrown. */
async function complaintsOfReviewers(update: Promise<void>): Promise<string[] | undefined> {
  try {
    await update;
    return undefined;
  } catch (error) {
    const complaint = complaintIn(error, badReviewers);
    if (!complaint) throw error;
    return complaint.error.fields.reviewers;
  }
}

/**
 * The lists to try after Bitbucket refused one, longest first. It names a reviewer who has left the workspace,
 * but not one whose account is closed, so each is left out in turn. A refused update changes nothing.
 */
function shorterLists(reviewers: Reviewer[], complaints: string[]): Reviewer[][] {
  const unnamed = reviewers.filter(
    ({ display_name: name }) => !complaints.some((text) => text.startsWith(`${name} is `)),
  );
  const lists = [unnamed, ...unnamed.map((_, index) => unnamed.toSpliced(index, 1))];
  return lists.filter(({ length }) => length > 0 && length < reviewers.length);
}

/** Bitbucket Cloud. It has no labels. */
export const bitbucket: OpenForge = (access, base) => {
  const {
    url,
    apiUsername,
    apiUrl = `${webOrigin(url).replace('//bitbucket.org', '//api.bitbucket.org')}/2.0`,
  } = access;
  const authorize: Authorize = ({ username, value }) => {
    const user = apiUsername ?? username;
    return !user || TOKEN_USERNAMES.includes(user)
      ? asBearer({ value })
      : { authorization: basicAuthorization(user, value) };
  };
  const root = `${apiUrl}/repositories/${url.name}`;
  const api = createApi(access, `${root}/pullrequests`, authorize);

  async function list(state: string[], page: number, branch?: string): Promise<Pull[]> {
    const q = [
      `destination.branch.name = ${JSON.stringify(base)}`,
      ...(branch ? [`source.branch.name = ${JSON.stringify(branch)}`] : []),
      `(${state.map((one) => `state = "${one}"`).join(' OR ')})`,
    ].join(' AND ');
    // Open ones are read page by page, in an order that an update does not disturb.
    const sort = state.includes('OPEN') ? 'id' : '-updated_on';
    const shape = z.object({ values: z.array(pull) });
    return (await api.get('listing the pull requests', '', { q, state, sort, page, pagelen: PAGE }, shape))
      .values;
  }

  /** An update drops the reviewers that it does not name. */
  async function rewrite(number: number, title: string, body: string): Promise<void> {
    const put = (named: Reviewer[]): Promise<void> =>
      api.tell('updating a pull request', 'PUT', `/${number}`, {
        title,
        description: body,
        reviewers: named.map(({ uuid }) => ({ uuid })),
      });
    const { reviewers = [] } = await api.get('reading a pull request', `/${number}`, {}, withReviewers);
    const complaints = await complaintsOfReviewers(put(reviewers));
    if (!complaints) return;
    for (const fewer of shorterLists(reviewers, complaints))
      if (!(await complaintsOfReviewers(put(fewer)))) return;
    await put([]);
  }

  return {
    ...bitbucketMerging(createApi(access, root, authorize), base),
    maxBodyLength: 32_000,
    listOpen: async () => own(await allPages(PAGE, (page) => list(['OPEN'], page))),
    listClosed: closedBy(async (branch) => own(await list(['MERGED', 'DECLINED'], 1, branch))),
    async create(branch, { title, body }) {
      const branches = { source: { branch: { name: branch } }, destination: { branch: { name: base } } };
      const fields = { ...branches, title, description: body, close_source_branch: true };
      return fromPull(await api.send('opening a pull request', 'POST', '', fields, pull));
    },
    update: ({ number }, { title, body }) => rewrite(number, title, body),
    async close({ number, title }, body) {
      await rewrite(number, title, body);
      await api.tell('declining a pull request', 'POST', `/${number}/decline`, {});
    },
  };
};
