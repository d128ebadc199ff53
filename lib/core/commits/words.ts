import type { CommitList, ListedCommit } from '../model/commits.ts';
import { excerpt, plural } from '../model/words.ts';

export const shortCommit = (id: string): string => id.slice(0, 7);

/** Undefined where no commit is known. */
export function describeCounts({
  added,
  removed,
}: Pick<CommitList, 'added' | 'removed'>): string | undefined {
  const parts = [
    added > 0 && `brings ${plural(added, 'commit')}`,
    removed > 0 && `takes out ${plural(removed, 'commit')}`,
  ];
  return added + removed > 0 ? `It ${parts.filter(Boolean).join(' and ')}` : undefined;
}

export function describeCommit({ sha, subject, author, pullRequest, removed }: ListedCommit): string {
  const about = [author, pullRequest && `#${pullRequest.number}`].filter(Boolean).join(', ');
  return `${removed ? '-' : '+'} ${shortCommit(sha)} ${excerpt(subject, 80)} (${about})`;
}

/** The first few commits. A few of those that are taken out always stay, since nobody expects them. */
export function firstCommits(list: CommitList, count: number): CommitList {
  const [added, removed] = [undefined, true].map((kind) =>
    list.commits.filter((one) => one.removed === kind),
  );
  const back = (removed ?? []).slice(0, Math.max(Math.floor(count / 2), count - (added?.length ?? 0)));
  return { ...list, commits: [...(added ?? []).slice(0, count - back.length), ...back] };
}

/** Holds outside text, which a reader must be shown as it is. */
export function commitLines(list: CommitList): string[] {
  const [counts, others] = [describeCounts(list), list.added + list.removed - list.commits.length];
  const lines = [
    counts && `${counts}:`,
    ...list.commits.map(describeCommit),
    others > 0 && `and ${others} more`,
  ];
  return lines.filter((line): line is string => !!line);
}
