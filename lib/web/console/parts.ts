import { kindOf } from '../../core/artifacts/index.ts';
import { DAY, HOUR, MINUTE } from '../../core/model/duration.ts';
import { formatVersion, type Version } from '../../core/model/image.ts';
import type { Live } from '../../core/model/live.ts';
import type { Result } from '../../core/model/result.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import type { Artifact } from '../../core/model/watch.ts';
import type { SearchParameters } from '../../core/model/web.ts';
import { formatDuration, formatTime, plural } from '../../core/model/words.ts';
import type { Exchange } from '../context.ts';
import type { Page } from '../filter.ts';
import { clusterOf, OTHER_COLUMN } from '../overview/columns.ts';
import type { NextStep } from '../overview/next-step.ts';
import { overviewOf } from '../overview/overview.ts';
import { healthOf, shownVersions, type Tone } from '../overview/standing.ts';
import { markup, type Html } from './html.ts';
import { linkWith, versionLink } from './links.ts';

/** Small pieces that several pages share. */

const UNITS = [
  [DAY, 'day'],
  [HOUR, 'hour'],
  [MINUTE, 'minute'],
] as const;

/** Each tone has a sign of its own, and always stands beside words. */
const SIGNS: Record<Tone, string> = {
  good: '✓',
  bad: '✕',
  ask: '!',
  busy: '↻',
  wait: '…',
  stop: '‖',
  plain: '–',
};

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

export const timeOfDay = (at: number): Html => timeElement(at, `${formatTime(at).slice(11, 16)} UTC`);

/** For where the day matters. */
export const clockTime = (at: number): Html =>
  timeElement(at, `${formatTime(at).slice(0, 16).replace('T', ' ')} UTC`);

const LONGEST_TAG = 22;

/** Short enough for one line of a cell. */
export function briefVersion(text: string): string {
  const [tag = '', digest] = text.split('@');
  const cut = tag.replaceAll(/([0-9a-f]{8})[0-9a-f]{12,}/g, '$1…');
  const brief = cut.length > LONGEST_TAG ? `${cut.slice(0, 11)}…${cut.slice(-10)}` : cut;
  return digest ? `${brief}@${digest.replace(/^sha\d+:/, '').slice(0, 7)}` : brief;
}

/** The whole version is its title, and is on the version's page. */
export function versionCode(version: string | Version): Html {
  const text = typeof version === 'string' ? version : formatVersion(version);
  return markup`<code title="${text}">${briefVersion(text)}</code>`;
}

export function versionAnchor({ artifact }: WatchStatus, version: string): Html {
  return artifact
    ? markup`<a class="version" href="${versionLink(artifact, version)}">${versionCode(version)}</a>`
    : versionCode(version);
}

export function stepLine({ tone, parts }: NextStep, now: number, action?: Html | false): Html {
  const words = parts.map((part) => {
    if (typeof part === 'number') return timeUntil(part, now);
    return typeof part === 'string' ? part : versionCode(part);
  });
  return markup`<p class="next">${badge(tone, markup`${words}${action}`)}</p>`;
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

export const healthBadge = (live: Live): Html => badge(...healthOf(live));

export function runningCode(status: WatchStatus): Html {
  const versions = shownVersions(status).map(
    (version, index) =>
      markup`${index > 0 && markup`<span class="faint"> + </span>`}${versionAnchor(status, version)}`,
  );
  return markup`<span class="running">${versions.length > 0 ? versions : markup`<code>unknown</code>`}</span>`;
}

/** The cluster, and the instance where there are several. */
export function clusterAndInstance(status: WatchStatus, { env: { context } }: Exchange): string {
  const instance = context.config.argocd.length > 1 && `instance ${status.instance}`;
  return [clusterOf(status), instance].filter(Boolean).join(', ');
}

export const problemNotice = (problem: string): Html =>
  markup`<p class="notice bad" role="alert">${badge('bad', sentence(problem))}</p>`;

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
  const {
    q = '',
    page: _page,
    done: _done,
    at: _at,
    cursor: _cursor,
    ...kept
  } = Object.fromEntries(request.query);
  return markup`<form role="search" id="search">${hiddenFields(kept)}<input name="q" type="search" value="${q}" placeholder="${hint}" aria-label="Search"><button>Search</button></form>`;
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

export function environmentBadge(status: WatchStatus, exchange: Exchange): Html | false {
  const name = overviewOf(exchange).columns.of(status);
  return name !== OTHER_COLUMN && markup` <span class="kind">${name}</span>`;
}

export const NOT_YOURS = markup`<p class="faint">Somebody with a grant to approve has to answer this.</p>`;
export const VOTED = badge('good', 'You have approved. It needs another person.');
