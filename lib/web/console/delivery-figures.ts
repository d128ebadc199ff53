import { groupBy, oncePer, unique } from '../../core/model/collections.ts';
import { DAY } from '../../core/model/duration.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { JournalEvent } from '../../core/model/journal.ts';
import { watchKey } from '../../core/model/watch-id.ts';
import { formatDuration, plural } from '../../core/model/words.ts';
import type { Exchange } from '../context.ts';
import { OTHER_COLUMN } from '../overview/columns.ts';
import { Overview, overviewOf } from '../overview/overview.ts';
import { markup, type Html } from './html.ts';
import { linkWith } from './links.ts';

/** How often each environment was deployed to lately, how often that failed, and how long commits took to get there. */

function medianLeadTime(events: readonly JournalEvent[]): string | undefined {
  const times = events
    .flatMap(({ commits = [] }) => commits.map(({ leadTimeMs }) => leadTimeMs))
    .sort((a, b) => a - b);
  const [low, high] = [times[Math.floor((times.length - 1) / 2)], times[Math.floor(times.length / 2)]];
  return low === undefined || high === undefined ? undefined : formatDuration((low + high) / 2);
}

const figuresOf = oncePer((events: readonly JournalEvent[]) =>
  oncePer((overview: Overview) => {
    const byEnvironment = groupBy(events, ({ status }) => overview.environmentOf(status) ?? OTHER_COLUMN);
    return unique([...overview.columns.names, ...byEnvironment.keys()]).map((name) => {
      const own = byEnvironment.get(name) ?? [];
      const failures = own
        .filter(({ event }) => event === 'failed')
        .map(({ id, status }) => (status.current ? watchKey(status) + formatVersion(status.current) : id));
      return {
        name,
        deployed: own.filter(({ event }) => event === 'deployed').length,
        failed: unique(failures).length,
        leadTime: medianLeadTime(own),
      };
    });
  }),
);

export async function deliveryFigures(exchange: Exchange): Promise<Html | false> {
  const [{ context }, overview] = [exchange.env, overviewOf(exchange)];
  const { events, since } = await exchange.var.fleet.outcomes();
  const cards = figuresOf(events)(overview).map(({ name, deployed, failed, leadTime }) => {
    return markup`<section class="card"><h3><a href="${linkWith(exchange, { environment: name })}">${name}</a></h3><dl><div><dt>Deployments</dt><dd>${deployed}</dd></div><div><dt>Failures</dt><dd>${failed}</dd></div><div><dt>Lead time</dt><dd>${leadTime ?? '–'}</dd></div></dl></section>`;
  });
  const span = context.clock.now() - since;
  const period = span < DAY ? formatDuration(span) : plural(Math.round(span / DAY), 'day');
  const explanation =
    context.config.sources.length > 0
      ? 'Lead time is the median from a commit until it is healthy there.'
      : markup`Lead time needs <code>sources</code> in tagwire.yaml.`;
  return (
    cards.length > 0 &&
    markup`<p class="faint small">Over the last ${period}. ${explanation}</p><div class="figures">${cards}</div>`
  );
}
