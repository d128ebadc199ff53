import { raw } from 'hono/html';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import type { Exchange } from '../context.ts';
import { releasesAmong, releaseWaitsForCaller } from '../overview/releases.ts';
import { groupRequests, requestsAmong, waitsForCaller } from '../overview/requests.ts';
import { isRollingOut } from '../overview/standing.ts';
import { markup, type Html } from './html.ts';
import { linkTo, linkWith } from './links.ts';
import { button, sentence } from './parts.ts';
import { SCRIPT } from './script.ts';
import { STYLE } from './style.ts';

const SECTIONS = [
  ['', 'Releases'],
  ['approvals', 'Approvals'],
  ['activity', 'Activity'],
] as const;

const LOGO = markup`<svg viewBox="0 0 24 24" width="22" height="22" fill="none" stroke="currentColor" stroke-width="2" stroke-linejoin="round" aria-hidden="true"><path d="M3 3h8l10 10-8 8L3 11z"/><circle cx="7.5" cy="7.5" r="1"/></svg>`;

export interface ConsolePage {
  title: string;
  body: Html;
  /** Absent on a form, which must stay as the person read it. */
  refreshSeconds?: number;
}

/** Often while something rolls out, and otherwise seldom. */
export const refreshSecondsFor = (statuses: readonly WatchStatus[]): number =>
  statuses.some(isRollingOut) ? 10 : 60;

function navigation({ req, var: { caller, fleet } }: Exchange): Html {
  const waiting =
    groupRequests(requestsAmong(fleet.statuses).filter((one) => waitsForCaller(one, caller, fleet.rights)))
      .length +
    releasesAmong(fleet.statuses).filter((one) => releaseWaitsForCaller(one, caller, fleet.rights)).length;
  const links = SECTIONS.map(([page, label]) => {
    const count = page === 'approvals' && waiting > 0 && markup` <span class="count">${waiting}</span>`;
    return markup`<a href="${linkTo(page)}"${req.path === `/${page}` && markup` aria-current="page"`}>${label}${count}</a>`;
  });
  return markup`<nav aria-label="Main">${links}</nav><a class="who" href="${linkTo('account')}">${caller.actor}</a>`;
}

/** A person can stop a page from changing while they read it. */
function refreshNote(exchange: Exchange, seconds: number, isOff: boolean): Html {
  const { query } = exchange.env.request;
  const link = linkWith(exchange, {
    page: query.get('page'),
    cursor: query.get('cursor'),
    refresh: isOff ? '' : 'off',
  });
  return isOff
    ? markup`<p class="refresh">Refreshing is off. <a href="${link}">Turn it on</a></p>`
    : markup`<p class="refresh with-script">Refreshes every ${seconds} seconds. <a href="${link}">Stop refreshing</a></p><p class="notice bad" id="stale" role="status"></p>`;
}

export function renderPage(exchange: Exchange, { title, body, refreshSeconds }: ConsolePage): Html {
  const isSignedIn = !!exchange.get('fleet');
  const isOff = exchange.env.request.query.get('refresh') === 'off';
  const refreshes = !!refreshSeconds && !isOff;
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · tagwire</title><style>${raw(STYLE)}</style>${refreshes && markup`<script type="module">${raw(SCRIPT)}</script>`}</head>
<body${refreshes && markup` data-refresh="${refreshSeconds}"`}><a class="skip" href="#main">Skip to the content</a>
<header><div><a class="brand" href="./">${LOGO}tagwire</a>${isSignedIn && navigation(exchange)}</div></header>
<main id="main">${!!refreshSeconds && refreshNote(exchange, refreshSeconds, isOff)}${body}</main></body></html>`;
}

const ERROR_TITLES: Record<number, string> = {
  403: 'You may not do that',
  404: 'Not found',
  409: 'That no longer applies',
  503: 'Something is wrong',
};

export function errorPage(exchange: Exchange, status: number, message: string): Html {
  const title = ERROR_TITLES[status] ?? 'That did not work';
  const body = markup`<section class="card narrow"><h1>${title}</h1><p role="alert">${sentence(message)}</p><p class="buttons">${button('./', 'Back to the releases')}</p></section>`;
  return renderPage(exchange, { title, body });
}
