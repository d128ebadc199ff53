import { auditEventOf } from '../../core/status/result.ts';
import { fitsAnswer } from '../answer-size.ts';
import type { Exchange } from '../context.ts';
import { RequestRefused } from '../refusal.ts';
import { filteredJournal } from './activity-filter.ts';

const EVENTS_PER_READ = 1000;
const MAX_READS = 20;

/** All that the Activity page's filters let through. It is whole or refused, since a file cannot say that it was cut. */
export async function activityCsv(exchange: Exchange): Promise<Response> {
  const { csvOf } = await import('../../core/status/audit-csv.ts');
  let [text, cursor] = [csvOf([], true), undefined as string | undefined];
  for (let reads = 0; reads < MAX_READS; reads++) {
    const { events, next } = await filteredJournal(exchange, cursor, EVENTS_PER_READ);
    text += csvOf(
      events.map((event) => auditEventOf(event, exchange.var.fleet.viewer)),
      false,
    );
    if (!fitsAnswer(text)) break;
    if (!next)
      return exchange.body(text, 200, {
        'content-type': 'text/csv; charset=utf-8',
        'content-disposition': 'attachment; filename="tagwire-activity.csv"',
      });
    cursor = next;
  }
  throw new RequestRefused(
    413,
    'That is too much for one download. Choose fewer days, or run "tagwire audit --csv", which has no limit.',
  );
}
