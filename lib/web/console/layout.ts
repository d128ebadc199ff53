import { raw } from 'hono/html';
import type { Exchange } from '../context.ts';
import { markup, type Html } from './html.ts';
import { linkTo, linkWith } from './links.ts';
import { button, sentence } from './parts.ts';
import { awaitingApproval } from './standing.ts';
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
  /** Set while something is in flight. */
  refreshSeconds?: number;
}

function navigation({ req, var: { caller, fleet } }: Exchange): Html {
  const waiting = awaitingApproval(fleet.statuses).filter((status) =>
    fleet.rights.may('approve', status),
  ).length;
  const links = SECTIONS.map(([page, label]) => {
    const count = page === 'approvals' && waiting > 0 && markup` <span class="count">${waiting}</span>`;
    return markup`<a href="${linkTo(page)}"${req.path === `/${page}` && markup` aria-current="page"`}>${label}${count}</a>`;
  });
  return markup`<nav aria-label="Main">${links}</nav><a class="who" href="${linkTo('account')}">${caller.actor}</a>`;
}

/** Reloading moves the focus, so a person can turn it off. */
function refreshing(exchange: Exchange, seconds: number | undefined): { head?: Html; note?: Html } {
  if (!seconds) return {};
  const page = exchange.env.request.query.get('page');
  if (exchange.env.request.query.get('refresh') === 'off')
    return {
      note: markup`<p class="refresh">Refreshing is off. <a href="${linkWith(exchange, { page, refresh: '' })}">Turn it on</a></p>`,
    };
  return {
    head: markup`<meta http-equiv="refresh" content="${seconds}">`,
    note: markup`<p class="refresh">Refreshes every ${seconds} seconds. <a href="${linkWith(exchange, { page, refresh: 'off' })}">Stop refreshing</a></p>`,
  };
}

export function renderPage(exchange: Exchange, { title, body, refreshSeconds }: ConsolePage): Html {
  const { head, note } = refreshing(exchange, refreshSeconds);
  const isSignedIn = !!exchange.get('fleet');
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">${head}
<title>${title} · tagwire</title><style>${raw(STYLE)}</style></head>
<body><a class="skip" href="#main">Skip to the content</a>
<header><div><a class="brand" href="./">${LOGO}tagwire</a>${isSignedIn && navigation(exchange)}</div></header>
<main id="main">${note}${body}</main></body></html>`;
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
