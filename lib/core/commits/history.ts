import type {
  AskForge,
  Build,
  BuildStep,
  CommitList,
  CommitRange,
  ForgeQuestion,
  ForgeReply,
  ListedCommit,
} from '../model/commits.ts';
import { Fault } from '../model/fault.ts';
import { sameCommit } from './builds.ts';
import { isAskable, pageOfBuild, pageOfStep } from './pages.ts';
import { shortCommit } from './words.ts';

/** What follows from a forge's answers. */

// Each costs a request.
const PULL_REQUESTS_ASKED = 20;

export const rangeQuestion = (repository: string, base: string, commit: string): ForgeQuestion<'range'> => ({
  kind: 'range',
  repository,
  base,
  commit,
});

/** For a reply without an answer. */
export function describeMissing(
  { repository, commit, base }: ForgeQuestion,
  { answer, failure }: ForgeReply,
): string {
  if (answer !== null)
    return failure ?? `The forge has not answered yet about ${repository}. Try again in a moment.`;
  const ids = [base ?? [], commit].flat().map(shortCommit);
  return `${repository} has no commit ${ids.join(' or ')}, or the token of "sources" may not read it. A label may be the base image's: see source-repository.`;
}

async function withPullRequests(
  repository: string,
  commits: ListedCommit[],
  ask: AskForge,
): Promise<ListedCommit[]> {
  const asked = commits.slice(0, PULL_REQUESTS_ASKED);
  const pulls = await ask(asked.map(({ sha }) => ({ kind: 'pull', repository, commit: sha }) as const));
  return commits.map((commit, index) => ({ ...commit, pullRequest: pulls[index]?.answer ?? undefined }));
}

/** Both ends are asked about only where the old commit is not known to be an ancestor of the new one. */
export async function commitsOfStep(step: BuildStep, ask: AskForge): Promise<CommitList> {
  const { repository, forge, from, to } = step;
  const none = { url: pageOfStep(step), commits: [], added: 0, removed: 0 };
  if (!isAskable(forge)) return none;
  if (!from) return { ...none, note: 'The commit of the version before is not known.' };
  if (sameCommit(from, to)) return { ...none, note: `Both were built from ${shortCommit(to)}.` };
  const question = rangeQuestion(repository, from, to);
  const [ahead = {}] = await ask([question]);
  if (!ahead.answer) return { ...none, note: describeMissing(question, ahead) };
  const reverse = rangeQuestion(repository, to, from);
  const [behind] = ahead.answer.containsBase ? [] : await ask([reverse]);
  const listed = (range: CommitRange | null | undefined, removed?: true): ListedCommit[] =>
    range?.commits.map(({ sha, subject, author }) => ({
      sha,
      subject,
      author,
      url: pageOfBuild({ repository, forge, commit: sha }),
      removed,
    })) ?? [];
  const [added, removed] = [ahead.answer.total, behind?.answer?.total ?? 0];
  return {
    // Forges show nothing for a comparison that goes back.
    url: added > 0 ? none.url : pageOfStep({ ...step, from: to, to: from }),
    commits: await withPullRequests(
      repository,
      [...listed(ahead.answer), ...listed(behind?.answer, true)],
      ask,
    ),
    added,
    removed,
    note: behind && !behind.answer ? describeMissing(reverse, behind) : undefined,
  };
}

/** Whether the step goes back to an ancestor. Undefined where the forge does not tell. */
export async function goesBack(
  { repository, forge, from, to }: BuildStep,
  ask: AskForge,
): Promise<boolean | undefined> {
  if (!from || sameCommit(from, to)) return false;
  if (!isAskable(forge)) return undefined;
  const [reply] = await ask([rangeQuestion(repository, from, to)]);
  return reply?.answer ? reply.answer.total === 0 : undefined;
}

/** Those of the commits that a build contains. `recent` spares a question for each that it lists. */
export async function containedIn(
  { repository, commit }: Build,
  ids: readonly string[],
  recent: CommitRange | undefined,
  ask: AskForge,
): Promise<string[]> {
  const listed = ids.filter((id) => recent?.commits.some(({ sha }) => sha.startsWith(id)));
  const isWhole = !!recent && recent.total === recent.commits.length;
  const doubtful = isWhole ? [] : ids.filter((id) => !listed.includes(id));
  const replies = await ask(doubtful.map((id) => rangeQuestion(repository, commit, id)));
  return [...listed, ...doubtful.filter((_, index) => replies[index]?.answer?.total === 0)];
}

export const isForgeOutage = ({ reason, status = 0, retryAfterMs }: Fault): boolean =>
  ['forge-unreachable', 'out-of-time'].includes(reason) || status > 500 || retryAfterMs !== undefined;
