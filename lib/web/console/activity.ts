import { DAY } from '../../core/model/duration.ts';
import type { JournalEvent } from '../../core/model/journal.ts';
import { EVERYTHING } from '../../core/model/watch-id.ts';
import { plural } from '../../core/model/words.ts';
import { inInstance } from '../../core/status/history.ts';
import { auditEventOf } from '../../core/status/result.ts';
import { isPosition } from '../../flows/store/journal.ts';
import type { Exchange } from '../context.ts';
import { searchWords } from '../filter.ts';
import { VisibleFleet } from '../visible-fleet.ts';
import { timelineEntryOf, timelineList } from './events.ts';
import { markup, type Html } from './html.ts';
import type { ConsolePage } from './layout.ts';
import { applicationLink, linkTo, linkWith } from './links.ts';
import { button, emptyState, searchForm, tabs } from './parts.ts';

const ENTRIES_PER_PAGE = 50;

function whereOf({ status, event }: JournalEvent, { statuses }: VisibleFleet): Html | string {
  const { application } = status;
  if (application !== EVERYTHING) {
    // One that is gone has no page, but still has its events.
    const isWatched = statuses.some((one) => one.application === application);
    return markup`<a href="${isWatched ? applicationLink(status) : linkTo('activity', { application })}">${application}</a>`;
  }
  return event === 'sweep-requested' ? 'the Applications that they operate' : 'every Application';
}

/** It searches what the reader may see of an event, and nothing else. */
function filterOf({ env: { request }, var: { fleet } }: Exchange): (event: JournalEvent) => boolean {
  const [words, by, name] = [
    searchWords(request.query),
    request.query.get('by'),
    request.query.get('instance') ?? undefined,
  ];
  return (event) => {
    if ((by === 'tagwire' && event.order) || !inInstance(name)(event)) return false;
    if (words.length === 0) return true;
    const { id: _id, at: _at, commits: _commits, ...fields } = auditEventOf(event, fleet.viewer);
    const text = Object.values(fields).join(' ').toLowerCase();
    return words.every((word) => text.includes(word));
  };
}

function nothingToShow({ env: { context, request } }: Exchange, hasOlder: boolean): Html {
  if (hasOlder)
    return emptyState(
      'Nothing matches among the latest events',
      markup`Older ones may. Go on to them below.`,
    );
  if (request.query.get('q') || request.query.get('cursor'))
    return emptyState(
      'Nothing matches',
      markup`Try other words, or <a href="${linkTo('activity')}">show everything</a>.`,
    );
  const days = plural(Math.floor(context.config.journal.retention / DAY), 'day');
  return emptyState(
    'Nothing has happened yet',
    markup`Updates, approvals, pins and rollbacks appear here for ${days}. <a href="./">See what runs</a>.`,
  );
}

export async function activityPage(exchange: Exchange): Promise<ConsolePage> {
  const [{ context, request }, { fleet }] = [exchange.env, exchange.var];
  const [only, cursor] = ['application', 'cursor'].map((name) => request.query.get(name) || undefined);
  const { events, next } = await fleet.journalOf(only, {
    onlyOrders: request.query.get('by') === 'people',
    accepts: filterOf(exchange),
    cursor: cursor && isPosition(cursor) ? cursor : undefined,
    limit: ENTRIES_PER_PAGE,
  });
  const entries = events.map((event) => timelineEntryOf(event, fleet.viewer, whereOf(event, fleet)));
  const turns = [
    cursor && button(linkWith(exchange, {}), 'Newest'),
    next && button(linkWith(exchange, { cursor: next }), 'Older'),
  ];
  const body = markup`<div class="title"><h1>Activity</h1>${searchForm(exchange, 'Person, name or version')}</div>
${only && markup`<p class="faint">Only <b>${only}</b>. <a href="${linkTo('activity')}">Show everything</a></p>`}
${tabs(exchange, 'by', [
  ['', 'Everything'],
  ['people', 'By people'],
  ['tagwire', 'By tagwire'],
])}
${entries.length > 0 ? markup`<section class="card">${timelineList(entries, context.clock.now())}</section>` : nothingToShow(exchange, !!next)}
${(cursor ?? next) && markup`<nav class="pager" aria-label="Pages">${turns}</nav>`}`;
  return { title: 'Activity', body };
}
