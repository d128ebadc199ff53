import { commitLines, firstCommits } from '../../core/commits/words.ts';
import { groupBy } from '../../core/model/collections.ts';
import type { Notice } from '../../core/model/ports/notifier.ts';
import type { Reason } from '../../core/model/reasons/index.ts';
import { EVERYTHING } from '../../core/model/watch-id.ts';
import { excerpt, shortVersion } from '../../core/model/words.ts';

// Within Slack's 50 blocks and the 28 KB of a Teams message.
const MAX_LINES = 25;
const MAX_LINE_LENGTH = 600;
const MAX_COMMIT_LISTS = 5;
const COMMITS_SHOWN = 5;

/** In the order in which people need to hear of them. */
const EVENT_WORDS: Partial<Record<Notice['event'], string>> = {
  failed: 'failed',
  'rolled-back': 'rolled back',
  'approval-needed': 'to approve',
  'verify-needed': 'to verify',
  ordered: 'ordered',
  updated: 'updated',
  deployed: 'deployed',
  recovered: 'recovered',
};

const ORDER_FATES: Partial<Record<Reason, string>> = {
  'order-refused': ' was refused',
  'order-dropped': ' was dropped',
};

export interface Line {
  /** Holds outside text: a channel must show it as it is. */
  text: string;
  /** The commit's or the pull request's page. */
  url?: string;
}

function lineOf({ event, result }: Notice): Line {
  const { application, image, from, to, reason, message, url, evidence, action, actor, note } = result;
  const move = `${shortVersion(from ?? 'unset')} → ${shortVersion(to ?? 'unset')}`;
  const news = {
    updated: `${reason === 'pull-request-opened' ? 'pull request for' : 'updated'} ${move}${evidence ? `. ${evidence}` : ''}`,
    'approval-needed': message,
    'verify-needed': message,
    'rolled-back': `rolled back ${move}. ${message}`,
    failed: `failed (${reason}). ${message}`,
    deployed: `${shortVersion(to ?? '')} runs and is healthy`,
    recovered: 'works again',
    progress: message,
    waiting: message,
    ordered: `${action} by ${actor}${note ? ` (${note})` : ''}${ORDER_FATES[reason] ?? ''}. ${message}`,
  }[event];
  const text = excerpt(
    `${application === EVERYTHING ? (result.environment ?? 'Every Application') : application}${image ? ` ${image}` : ''}: ${news}`,
    MAX_LINE_LENGTH,
  );
  return { text, url: url && /^https?:\/\//.test(url) && URL.canParse(url) ? new URL(url).href : undefined };
}

function changeLinesOf({ result: { changes } }: Notice): Line[] {
  if (!changes) return [];
  const lines = commitLines(firstCommits(changes, COMMITS_SHOWN));
  return [{ text: lines.length > 0 ? lines.join('\n') : (changes.note ?? 'Its commits'), url: changes.url }];
}

/** A batch for people: a title that holds no outside text, and a line for each notice while there is room. */
export function summarise(notices: readonly Notice[]): { title: string; lines: Line[] } {
  const byEvent = groupBy(notices, ({ event }): string => event);
  const groups = Object.entries(EVENT_WORDS).flatMap(([event, word]) => {
    const group = byEvent.get(event);
    return group ? [{ group, count: `${group.length} ${word}` }] : [];
  });
  const shown = groups.flatMap(({ group }) => group).slice(0, MAX_LINES);
  const others = notices.length - shown.length;
  // One version often reaches many Applications at once, and its commits stand under the first.
  const withCommits = [
    ...groupBy(
      shown.filter(({ result }) => result.changes),
      ({ result }) => result.changes?.url,
    ).values(),
  ]
    .map(([first]) => first)
    .slice(0, MAX_COMMIT_LISTS);
  return {
    title: `tagwire: ${groups.map(({ count }) => count).join(', ')}`,
    lines: [
      ...shown.flatMap((notice) => [
        lineOf(notice),
        ...(withCommits.includes(notice) ? changeLinesOf(notice) : []),
      ]),
      ...(others > 0 ? [{ text: `And ${others} more. See "tagwire status".` }] : []),
    ],
  };
}
