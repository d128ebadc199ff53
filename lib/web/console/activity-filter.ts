import { unique } from '../../core/model/collections.ts';
import { DAY } from '../../core/model/duration.ts';
import type { JournalEvent } from '../../core/model/journal.ts';
import { EVERYTHING } from '../../core/model/watch-id.ts';
import { excerpt, formatTime } from '../../core/model/words.ts';
import { inInstance } from '../../core/status/history.ts';
import { auditEventOf } from '../../core/status/result.ts';
import type { JournalPage } from '../../flows/queries/journal.ts';
import type { Exchange } from '../context.ts';
import { searchWords } from '../filter.ts';
import { overviewOf } from '../overview/overview.ts';
import { RequestRefused } from '../refusal.ts';
import { eventTitle } from './events.ts';
import { markup, type Html } from './html.ts';
import { hiddenFields } from './parts.ts';

/** The filters of the Activity page and its CSV. They are all in the URL. */

/** The start of that day in UTC. */
function dayOf(query: URLSearchParams, name: string): number | undefined {
  const text = query.get(name)?.trim();
  if (!text) return undefined;
  const at = Date.parse(`${text}T00:00:00Z`);
  if (/^\d{4}-\d\d-\d\d$/.test(text) && at >= 0 && formatTime(at).startsWith(text)) return at;
  throw new RequestRefused(400, `"${excerpt(text, 40)}" is not a date. Write it as 2026-12-31.`);
}

/** It searches what the reader may see of an event, and nothing else. */
function acceptsOf(exchange: Exchange): (event: JournalEvent) => boolean {
  const [{ query }, { viewer }] = [exchange.env.request, exchange.var.fleet];
  const [by, instance, environment, person] = ['by', 'instance', 'environment', 'person'].map(
    (name) => query.get(name)?.trim() || undefined,
  );
  const [words, overview] = [searchWords(query), overviewOf(exchange)];
  const isInEnvironment = ({ status }: JournalEvent): boolean =>
    (overview.environmentOf(status) ?? (status.application === EVERYTHING ? environment : undefined)) ===
    environment;
  return (event) => {
    if ((by === 'tagwire' && event.order) || !inInstance(instance)(event)) return false;
    if (person && !event.order?.actor.toLowerCase().includes(person.toLowerCase())) return false;
    if (environment && !isInEnvironment(event)) return false;
    if (words.length === 0) return true;
    const { id: _id, at: _at, commits: _commits, ...fields } = auditEventOf(event, viewer);
    const text = [...Object.values(fields), `${fields.image}:${fields.to}`, eventTitle(event, viewer)]
      .join(' ')
      .toLowerCase();
    return words.every((word) => text.includes(word));
  };
}

export function filteredJournal(
  exchange: Exchange,
  cursor: string | undefined,
  limit: number,
): Promise<JournalPage> {
  const { query } = exchange.env.request;
  const [since, last] = [dayOf(query, 'from'), dayOf(query, 'to')];
  if (since !== undefined && last !== undefined && last < since)
    throw new RequestRefused(400, 'The last day is before the first. Swap them.');
  return exchange.var.fleet.journalOf(query.get('application') || undefined, {
    onlyOrders: query.get('by') === 'people' || !!query.get('person')?.trim(),
    accepts: acceptsOf(exchange),
    since,
    until: last === undefined ? undefined : last + DAY,
    cursor,
    limit,
  });
}

export function filterForm(exchange: Exchange): Html {
  const { query } = exchange.env.request;
  const field = (name: string, label: string, type: string, hint?: string): Html =>
    markup`<label>${label}<input name="${name}" type="${type}" value="${query.get(name)}" maxlength="200" placeholder="${hint}"></label>`;
  const chosen = query.get('environment') ?? '';
  const options = unique([...overviewOf(exchange).columns.names, chosen])
    .filter(Boolean)
    .map((name) => markup`<option${name === chosen && markup` selected`}>${name}</option>`);
  const kept = Object.fromEntries(['application', 'instance', 'by'].map((name) => [name, query.get(name)]));
  return markup`<form class="filters" role="search">${hiddenFields(kept)}${field('q', 'Search', 'search', 'Name or version')}${field('person', 'Person', 'text', 'Anybody')}
<label>Environment<select name="environment"><option value="">All</option>${options}</select></label>${field('from', 'From', 'date')}${field('to', 'To', 'date')}<button>Filter</button></form>`;
}
