import type { VersionRecord } from '../../core/model/record.ts';
import { currentEntry } from '../../core/ledger/versions.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { Reason } from '../../core/model/reasons/index.ts';
import type { RecordedResult, Result } from '../../core/model/result.ts';
import type { WatchView } from '../visible-fleet.ts';
import { Html, markup } from './html.ts';
import { ago, badge, changeLink, sentence, toneSign, versionCode, type Tone } from './parts.ts';
import { reasonInWords } from './standing.ts';

/** The history's entries as a timeline. */

const EVENTS: Partial<Record<Reason, [Tone, string]>> = {
  'newer-version': ['busy', 'Updated'],
  downgraded: ['busy', 'Downgraded'],
  'pin-written': ['busy', 'Wrote the pinned version'],
  'rolled-back': ['stop', 'Rolled back'],
  'pull-request-opened': ['ask', 'Opened a pull request'],
  'pull-request-merged': ['busy', 'Merged the pull request'],
  deployed: ['good', 'Healthy'],
  'up-to-date': ['good', 'Works again'],
  'awaiting-approval': ['ask', 'Asked for approval'],
  approved: ['good', 'Approved'],
  rejected: ['stop', 'Rejected'],
  pinned: ['stop', 'Pinned'],
  paused: ['stop', 'Paused'],
  'rollback-requested': ['stop', 'Asked for a rollback'],
  retried: ['busy', 'Lifted the hold'],
  'changed-by-others': ['plain', 'Changed by somebody else'],
};

export interface TimelineEntry {
  at: number;
  tone: Tone;
  title: Html;
  detail?: Html | false;
  note?: string;
}

function movementOf({ outcome, reason, from, to }: Result): Html | false {
  if (outcome === 'failed' || !to) return false;
  const isMove = from && from !== to && reason !== 'deployed' && reason !== 'retried';
  return markup` ${isMove && markup`${versionCode(from)} → `}${versionCode(to)}`;
}

/** `where` names the Application, on a page that shows several. */
export function historyEvent(entry: RecordedResult, where?: Html): TimelineEntry {
  const { at, outcome, reason, message, evidence, actor, note } = entry;
  const [tone, words] = EVENTS[reason] ?? [outcome === 'failed' ? 'bad' : 'plain', reasonInWords(reason)];
  const link = changeLink(entry);
  const why = outcome === 'failed' || reason === 'rolled-back' ? message : evidence;
  const title = markup`<b>${words}</b>${movementOf(entry)}${actor && ` by ${actor}`}${where && markup` in ${where}`}${link && markup` · ${link}`}`;
  return { at, tone, title, detail: !!why && sentence(why), note };
}

export function timelineList(entries: readonly TimelineEntry[], now: number): Html {
  return markup`<ol class="timeline">${entries.map(
    ({ at, tone, title, detail, note }) =>
      markup`<li>${toneSign(tone)}<div><p>${title}</p>${detail && markup`<p class="faint">${detail}</p>`}${note && markup`<p><q>${note}</q></p>`}</div><span class="faint when">${ago(at, now)}</span></li>`,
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
  history: readonly RecordedResult[],
  now: number,
): Html | undefined {
  const entry = currentEntry(record);
  if (!entry?.write) return undefined;
  const { pushedAt } = entry.write;
  const written = history.find(
    ({ outcome, to }) => outcome === 'updated' && to === formatVersion(entry.version),
  );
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
