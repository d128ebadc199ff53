import { currentEntry } from '../../core/ledger/versions.ts';
import { sameVersion } from '../../core/model/image.ts';
import { EVENTS_OF_ONE_VERSION, type EventName, type JournalEvent } from '../../core/model/journal.ts';
import type { Reason } from '../../core/model/reasons/index.ts';
import type { VersionRecord } from '../../core/model/record.ts';
import type { Result } from '../../core/model/result.ts';
import type { Viewer } from '../../core/model/watch-status.ts';
import { outcomeOf } from '../../core/status/outcome.ts';
import { resultOfEvent } from '../../core/status/result.ts';
import { visibleTo } from '../../core/status/visible.ts';
import { reasonInWords } from '../overview/next-step.ts';
import type { Tone } from '../overview/standing.ts';
import type { WatchView } from '../visible-fleet.ts';
import { markup, type Html } from './html.ts';
import { ago, badge, changeLink, sentence, timeOfDay, toneSign, versionCode } from './parts.ts';

/** The journal's events as a timeline. */

/** By event: its title, and for an order what the person did, as in "ada pinned argocd/shop". */
const EVENTS: Record<EventName, [Tone, title: string, did?: string]> = {
  updated: ['busy', 'Updated'],
  'rolled-back': ['stop', 'Rolled back'],
  deployed: ['good', 'Healthy'],
  failed: ['bad', 'Failed'],
  recovered: ['good', 'Works again'],
  'approval-needed': ['ask', 'Asked for approval'],
  'verify-needed': ['ask', 'Asked for a verdict'],
  verified: ['good', 'Verified'],
  'commits-arrived': ['good', 'Commits arrived'],
  'verdict-given': ['plain', 'Got a verdict', 'gave a verdict for'],
  'changed-by-others': ['plain', 'Changed by somebody else'],
  'gates-changed': ['plain', 'Its gates changed'],
  removed: ['plain', 'No longer watched'],
  approved: ['good', 'Approved', 'approved a version for'],
  rejected: ['stop', 'Rejected', 'rejected a version for'],
  pinned: ['stop', 'Pinned', 'pinned'],
  unpinned: ['busy', 'Unpinned', 'unpinned'],
  paused: ['stop', 'Paused', 'paused'],
  resumed: ['busy', 'Resumed', 'resumed'],
  'rollback-requested': ['stop', 'Asked for a rollback', 'rolled back'],
  retried: ['busy', 'Lifted the hold', 'retried'],
  'sweep-requested': ['busy', 'Asked for a check', 'asked for a check of'],
  'pin-requested': ['ask', 'Asked for a pin', 'asked for a pin of'],
  withdrawn: ['plain', 'Withdrew an order', 'withdrew an order on'],
  forgotten: ['plain', 'Ended the orders of a watch that is gone', 'ended the orphaned orders of'],
  blocked: ['stop', 'Blocked', 'blocked a version for'],
  unblocked: ['busy', 'Unblocked', 'unblocked a version for'],
  adopted: ['plain', 'Adopted the store', 'adopted the store of'],
  imported: ['plain', 'Imported an export', 'imported an export for'],
  'order-unneeded': ['plain', 'Had nothing to do for an order'],
  'order-refused': ['plain', 'Refused an order'],
  'order-dropped': ['plain', 'Dropped an order'],
};

const UPDATES: Partial<Record<Reason, [Tone, string]>> = {
  downgraded: ['busy', 'Downgraded'],
  'pin-written': ['busy', 'Wrote the pinned version'],
  'pull-request-opened': ['ask', 'Opened a pull request'],
  'pull-request-merged': ['busy', 'Merged the pull request'],
};

const WITH_MESSAGE = new Set<EventName>([
  'failed',
  'rolled-back',
  'gates-changed',
  'verified',
  'verdict-given',
  'withdrawn',
  'order-unneeded',
  'order-refused',
  'order-dropped',
]);

export interface TimelineEntry {
  at: number;
  tone: Tone;
  title: Html;
  detail?: Html | false;
  note?: string;
}

function titleOf({ event }: JournalEvent, { reason }: Pick<Result, 'reason'>): [Tone, string] {
  if (event === 'failed') return ['bad', reasonInWords(reason)];
  const [tone, title] = (event === 'updated' && UPDATES[reason]) || EVENTS[event];
  return [tone, title];
}

export const eventTitle = (event: JournalEvent, viewer: Viewer): string =>
  titleOf(event, outcomeOf(visibleTo(event.status, viewer)))[1];

/** `where` names the Application, on a page that shows several. */
export function timelineEntryOf(stored: JournalEvent, viewer: Viewer, where?: Html | string): TimelineEntry {
  const [{ at, event, order }, result] = [stored, resultOfEvent(stored, viewer)];
  const { from, to, message, evidence } = result;
  const [[tone, words], did] = [titleOf(stored, result), EVENTS[event][2]];
  if (where && order && did)
    return {
      at,
      tone,
      note: order.note,
      title: markup`<b>${order.actor}</b> ${did} ${where}`,
      detail: event !== 'sweep-requested' && sentence(message),
    };

  const isMove = !!from && from !== to && !EVENTS_OF_ONE_VERSION.has(event);
  const movement =
    event !== 'failed' && !!to && markup` ${isMove && markup`${versionCode(from)} → `}${versionCode(to)}`;
  const link = event !== 'approval-needed' && changeLink(result);
  const who = order && (did ? ` by ${order.actor}` : ` (${order.name}) of ${order.actor}`);
  const title = markup`<b>${words}</b>${movement}${who}${where && markup` in ${where}`}${link && markup` · ${link}`}`;
  const why = WITH_MESSAGE.has(event) ? message : evidence;
  return { at, tone, title, detail: !!why && sentence(why), note: order?.note };
}

/** Without `now` it gives the time of day, for a list under a date. */
export function timelineList(entries: readonly TimelineEntry[], now?: number): Html {
  return markup`<ol class="timeline">${entries.map(
    ({ at, tone, title, detail, note }) =>
      markup`<li>${toneSign(tone)}<div><p>${title}</p>${detail && markup`<p class="faint">${detail}</p>`}${note && markup`<p><q>${note}</q></p>`}</div><span class="faint when">${now === undefined ? timeOfDay(at) : ago(at, now)}</span></li>`,
  )}</ol>`;
}

function lastStep({
  failure,
  firstHealthyAt,
}: VersionRecord): [label: string, at: number | undefined, tone: Tone] {
  return failure ? ['Failed', failure.at, 'bad'] : ['Healthy', firstHealthyAt, 'good'];
}

/** The way of the current version from its push to its health. Undefined for one that somebody else deployed. */
export function rolloutSteps(
  { record }: WatchView,
  events: readonly JournalEvent[],
  now: number,
): Html | undefined {
  const entry = currentEntry(record);
  if (!entry?.write) return undefined;
  const { pushedAt } = entry.write;
  const written = events.find(
    ({ event, status }) =>
      (event === 'updated' || event === 'rolled-back') && sameVersion(status.update?.to, entry.version),
  )?.status.delivery;
  const link = changeLink(written ?? entry);
  const steps: [string | Html, number | undefined, Tone][] = [
    ...(pushedAt ? [['Pushed', pushedAt, 'good'] as [string, number, Tone]] : []),
    [markup`Written${link && markup` · ${link}`}`, entry.at, 'good'],
    ['Applied by Argo CD', entry.appliedAt ?? entry.firstHealthyAt, 'good'],
    lastStep(entry),
  ];
  return markup`<h3>The rollout of ${versionCode(entry.version)}</h3><ol class="steps">${steps.map(
    ([label, at, tone]) =>
      markup`<li class="${at ? tone : 'plain'}">${badge(at ? tone : 'wait', label)}<small>${at ? ago(at, now) : 'not yet'}</small></li>`,
  )}</ol>`;
}
