import {
  COMMITS_KEPT,
  type CommitRange,
  type ForgeCommit,
  type PullRequestLink,
} from '../../core/model/commits.ts';
import { asFault, Fault } from '../../core/model/fault.ts';
import type { CommitStatus } from '../../core/model/ports/source-forges.ts';
import { excerpt } from '../../core/model/words.ts';
import type { Api } from '../forges/api.ts';

/** What the forges' answers on commits have in common. */

const STATUS_LENGTH = 140;

export const statusText = ({ words }: Pick<CommitStatus, 'words'>): string =>
  excerpt(words, STATUS_LENGTH - 1);

export interface RawCommit {
  sha: string;
  message: string;
  author: string;
  date: string | null | undefined;
}

export const forgeCommit = ({ sha, message, author, date }: RawCommit): ForgeCommit => ({
  sha,
  subject: excerpt(message.trim().split('\n', 1)[0] ?? '', 150),
  author: excerpt(author, 60),
  at: Date.parse(date ?? '') || undefined,
});

export function rangeFrom(
  base: string,
  newestFirst: readonly (RawCommit & { parents: string[] })[],
  total = newestFirst.length,
): CommitRange {
  return {
    commits: newestFirst.slice(0, COMMITS_KEPT).map(forgeCommit),
    total,
    containsBase: newestFirst.some(({ parents }) => parents.some((parent) => parent.startsWith(base))),
  };
}

/** Null for a commit or a repository that the forge does not know. GitHub answers 422 for a commit. */
export function orNull<T>(asking: Promise<T>): Promise<T | null> {
  return asking.catch((error: unknown) => {
    if (error instanceof Fault && (error.status === 404 || error.status === 422)) return null;
    throw error;
  });
}

/** A forge's answer is shown as a link only if it is a web page. */
export const pullLink = (number: number, url: string): PullRequestLink | null =>
  /^https?:\/\/\S{1,300}$/.test(url) ? { number, url } : null;

/** Forges hide a repository from a token that may not write to it. */
export async function post(api: Api, doing: string, path: string, body: object): Promise<void> {
  await api.tell(doing, 'POST', path, body).catch((error: unknown) => {
    if (asFault(error).status !== 404) throw error;
    throw new Fault(
      'forge-refused',
      `The forge answered 404 when ${doing}. Give the token of "sources" the right to write commit statuses.`,
    );
  });
}
