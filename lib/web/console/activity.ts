import { groupBy } from '../../core/model/collections.ts';
import { DAY } from '../../core/model/duration.ts';
import type { JournalEvent } from '../../core/model/journal.ts';
import { EVERYTHING } from '../../core/model/watch-id.ts';
import { plural } from '../../core/model/words.ts';
import { isPosition } from '../../flows/store/journal.ts';
import type { Exchange } from '../context.ts';
import { filteredJournal, filterForm } from './activity-filter.ts';
import { deliveryFigures } from './delivery-figures.ts';
import { timelineEntryOf, timelineList } from './events.ts';
import { markup, type Html } from './html.ts';
import type { ConsolePage } from './layout.ts';
import { applicationLink, linkTo, linkWith } from './links.ts';
import { button, emptyState, tabs } from './parts.ts';

const ENTRIES_PER_PAGE = 50;
const DATE = new Intl.DateTimeFormat('en-GB', { dateStyle: 'full', timeZone: 'UTC' });

function whereOf({ status, event }: JournalEvent, exchange: Exchange): Html | string {
  const { application } = status;
  if (application !== EVERYTHING) {
    // One that is gone has no page, but still has its events.
    const isWatched = exchange.var.fleet.statuses.some((one) => one.application === application);
    return markup`<a href="${isWatched ? applicationLink(status) : linkTo('activity', { application })}">${application}</a>${exchange.env.context.config.argocd.length > 1 && ` (${status.instance})`}`;
  }
  if (status.environment) return `the environment ${status.environment}`;
  return event === 'sweep-requested' ? 'the Applications that they operate' : 'every Application';
}

function nothingToShow({ env: { context, request } }: Exchange, hasOlder: boolean): Html {
  if (hasOlder)
    return emptyState(
      'Nothing matches among the latest events',
      markup`Older ones may. Go on to them below.`,
    );
  if ([...request.query.values()].some(Boolean))
    return emptyState(
      'Nothing matches',
      markup`Try other filters, or <a href="${linkTo('activity')}">show everything</a>.`,
    );
  const days = plural(Math.floor(context.config.journal.retention / DAY), 'day');
  return emptyState(
    'Nothing has happened yet',
    markup`Updates, approvals, pins and rollbacks appear here for ${days}. <a href="./">See what runs</a>.`,
  );
}

export async function activityPage(exchange: Exchange): Promise<ConsolePage> {
  const [{ request }, { fleet }] = [exchange.env, exchange.var];
  const [only, cursor] = ['application', 'cursor'].map((name) => request.query.get(name) || undefined);
  const [{ events, next }, figures] = await Promise.all([
    filteredJournal(exchange, cursor && isPosition(cursor) ? cursor : undefined, ENTRIES_PER_PAGE),
    !cursor && !only && deliveryFigures(exchange),
  ]);
  const days = [...groupBy(events, ({ at }) => DATE.format(at))].map(([day, some]) => {
    const entries = some.map((event) => timelineEntryOf(event, fleet.viewer, whereOf(event, exchange)));
    return markup`<h2 class="day">${day}</h2>${timelineList(entries)}`;
  });
  const turns = [
    cursor && button(linkWith(exchange, {}), 'Newest'),
    next && button(linkWith(exchange, { cursor: next }), 'Older'),
  ];
  const csv = linkTo('activity.csv', { ...Object.fromEntries(request.query), cursor: '' });
  const body = markup`<div class="title"><h1>Activity</h1>${button(csv, 'Download as CSV')}</div>${figures}${filterForm(exchange)}
${only && markup`<p class="faint">Only <b>${only}</b>. <a href="${linkTo('activity')}">Show everything</a></p>`}
${tabs(exchange, 'by', [
  ['', 'Everything'],
  ['people', 'By people'],
  ['tagwire', 'By tagwire'],
])}
${days.length > 0 ? markup`<section class="card">${days}</section>` : nothingToShow(exchange, !!next)}
${(cursor ?? next) && markup`<nav class="pager" aria-label="Pages">${turns}</nav>`}`;
  return { title: 'Activity', body };
}
