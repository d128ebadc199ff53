import { kindOf } from '../../core/artifacts/index.ts';
import { DAY, HOUR, MINUTE } from '../../core/model/duration.ts';
import { formatVersion, type Version } from '../../core/model/image.ts';
import type { Live, LiveState } from '../../core/model/live.ts';
import type { Result } from '../../core/model/result.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import type { Artifact } from '../../core/model/watch.ts';
import type { SearchParameters } from '../../core/model/web.ts';
import { formatDuration, formatTime, plural, shortVersion } from '../../core/model/words.ts';
import { versionInTarget } from '../../core/status/outcome.ts';
import type { Exchange } from '../context.ts';
import type { Page } from '../filter.ts';
import { markup, type Html } from './html.ts';
import { linkWith } from './links.ts';

/** Small pieces that several pages share. */

const UNITS = [
  [DAY, 'day'],
  [HOUR, 'hour'],
  [MINUTE, 'minute'],
] as const;

/** Each tone has a sign of its own, and always stands beside words. */
const SIGNS = { good: '✓', bad: '✕', ask: '!', busy: '↻', wait: '…', stop: '‖', plain: '–' };

export type Tone = keyof typeof SIGNS;

export const toneSign = (tone: Tone): Html =>
  markup`<span class="sign ${tone}" aria-hidden="true">${SIGNS[tone]}</span>`;

export const badge = (tone: Tone, words: string | Html): Html =>
  markup`<span class="badge ${tone}">${toneSign(tone)}<span>${words}</span></span>`;

const timeElement = (at: number, words: string): Html =>
  markup`<time datetime="${formatTime(at)}" title="${formatTime(at)}">${words}</time>`;

function elapsed(at: number, now: number): string | undefined {
  const unit = UNITS.find(([length]) => now - at >= length);
  return unit && plural(Math.floor((now - at) / unit[0]), unit[1]);
}

export function ago(at: number, now: number): Html {
  const words = elapsed(at, now);
  return timeElement(at, words ? `${words} ago` : 'just now');
}

export const lasting = (since: number, now: number): Html =>
  timeElement(since, `for ${elapsed(since, now) ?? 'less than a minute'}`);

export function timeUntil(at: number, now: number): Html {
  const minutes = Math.ceil((at - now) / MINUTE);
  return timeElement(at, minutes > 0 ? `${formatDuration(minutes * MINUTE)} left` : 'due now');
}

/** A tag is enough where there is one, and the whole version is its title. */
export function versionCode(version: string | Version): Html {
  const text = typeof version === 'string' ? version : formatVersion(version);
  return markup`<code title="${text}">${shortVersion(text).replace(/@sha\d+:(\w{7})\w*/, '@$1')}</code>`;
}

/** The address may come from a forge, so it is linked only if it is a web page. */
export function changeLink({ url, commit }: Pick<Result, 'url' | 'commit'>): Html | undefined {
  const isCommit = commit && (!url || url.includes(commit));
  const label = isCommit ? `commit ${commit.slice(0, 8)}` : 'pull request';
  if (!url || !/^https?:\/\//.test(url))
    return commit ? markup`<span>commit ${commit.slice(0, 8)}</span>` : undefined;
  return markup`<a href="${url}" rel="noreferrer">${label}</a>`;
}

/** A message, with its commands as code and its digests cut short. */
export function sentence(text: string): Html {
  const parts = text.replaceAll(/(sha\d+:[0-9a-f]{12})[0-9a-f]+/g, '$1').split(/`([^`]+)`|"(tagwire [^"]+)"/);
  return markup`${parts.map((part, index) => (index % 3 === 0 ? part : part && markup`<code>${part}</code>`))}`;
}

const HEALTH: Record<LiveState, [Tone, string]> = {
  healthy: ['good', 'Healthy'],
  pending: ['busy', 'Waits for Argo CD'],
  progressing: ['busy', 'Rolling out'],
  failed: ['bad', 'Failed'],
  'no-effect': ['bad', 'No effect'],
  unknown: ['plain', 'Health unknown'],
};

export function healthBadge({ state, verifications = [] }: Live): Html {
  const isUnverified = state === 'healthy' && verifications.some((one) => one.state !== 'passed');
  return isUnverified ? badge('busy', 'Healthy, not yet verified') : badge(...HEALTH[state]);
}

/** What the pods run, or else what the target has. */
export function runningCode(status: WatchStatus): Html {
  const { versions } = status.rollout;
  const shown = versions.length > 0 ? versions : [versionInTarget(status) ?? 'unknown'];
  return markup`<span class="running">${shown.map((version, index) => markup`${index > 0 && markup`<span class="faint"> + </span>`}${versionCode(version)}`)}</span>`;
}

/** Says what kind of artifact it is, unless that is obvious. */
export function kindBadge(artifact: Artifact | undefined): Html | false {
  const label = artifact && kindOf(artifact).display.label;
  return !!label && markup` <span class="kind">${label}</span>`;
}

export const emptyState = (title: string, advice: Html): Html =>
  markup`<section class="card empty"><h2>${title}</h2><p>${advice}</p></section>`;

export const button = (link: string, label: string | Html, look: 'primary' | 'plain' = 'plain'): Html =>
  markup`<a class="button ${look}" href="${link}">${label}</a>`;

export const hiddenFields = (fields: SearchParameters): Html[] =>
  Object.entries(fields).flatMap(([name, value]) =>
    value ? markup`<input type="hidden" name="${name}" value="${value}">` : [],
  );

/** Keeps the page's other filters. */
export function searchForm({ env: { request } }: Exchange, hint: string): Html {
  const { q = '', page: _page, done: _done, cursor: _cursor, ...kept } = Object.fromEntries(request.query);
  return markup`<form role="search">${hiddenFields(kept)}<input name="q" type="search" value="${q}" placeholder="${hint}" aria-label="Search"><button>Search</button></form>`;
}

/** Links that set one parameter of the page. */
export function tabs(
  exchange: Exchange,
  parameter: string,
  choices: [value: string, label: string | Html][],
): Html {
  const chosen = exchange.env.request.query.get(parameter) ?? '';
  return markup`<nav class="tabs" aria-label="Filter">${choices.map(([value, label]) => markup`<a href="${linkWith(exchange, { [parameter]: value })}"${value === chosen && markup` aria-current="true"`}>${label}</a>`)}</nav>`;
}

export function pager(exchange: Exchange, { page, pages }: Page<unknown>): Html | false {
  const turn = (to: number, label: string): Html | false =>
    to >= 1 && to <= pages && button(linkWith(exchange, { page: to }), label);
  return (
    pages > 1 &&
    markup`<nav class="pager" aria-label="Pages">${turn(page - 1, 'Previous')}<span>Page ${page} of ${pages}</span>${turn(page + 1, 'Next')}</nav>`
  );
}
