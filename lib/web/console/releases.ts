import { resumeCommand } from '../../core/model/attribution.ts';
import { compareText, groupBy, oncePer, type NonEmpty } from '../../core/model/collections.ts';
import type { Signals } from '../../core/model/result.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { plural } from '../../core/model/words.ts';
import type { Exchange } from '../context.ts';
import { filterStatuses, pageOf } from '../filter.ts';
import { Overview, overviewOf } from '../overview/overview.ts';
import { artifactKeyOf } from '../overview/promotion-chain.ts';
import { standingOf, STANDINGS, worstFirst } from '../overview/standing.ts';
import { unknownNotices } from './account.ts';
import { whereSection } from './changes.ts';
import { markup, type Html } from './html.ts';
import { refreshSecondsFor, type ConsolePage } from './layout.ts';
import { linkTo } from './links.ts';
import { ago, badge, emptyState, pager, searchForm, tabs } from './parts.ts';
import { releaseTable } from './release-table.ts';

const ROWS_PER_PAGE = 25;

/** Each image or chart with its statuses, the worst first in both. */
const releasesIn = oncePer((overview: Overview) =>
  oncePer((statuses: readonly WatchStatus[]): NonEmpty<WatchStatus>[] =>
    [...groupBy(overview.sorted(statuses), artifactKeyOf)]
      .sort(
        ([a, [ofA]], [b, [ofB]]) =>
          worstFirst(overview.toneOf(ofA), overview.toneOf(ofB)) || compareText(a, b),
      )
      .map(([, some]) => some),
  ),
);

function lastSignals({ sweeps, senders }: Signals, now: number): Html {
  const swept = Object.entries(sweeps).map(
    ([instance, { at, applications, error }]) =>
      markup`<li>Last sweep of <b>${instance}</b> ${ago(at, now)}: ${error ? 'failed' : plural(applications, 'Application')}</li>`,
  );
  const heard = Object.entries(senders).map(
    ([sender, { at, repository, tag }]) =>
      markup`<li>Last event from <b>${sender}</b> ${ago(at, now)}: ${repository}${tag && `:${tag}`}</li>`,
  );
  return markup`<ul class="signals">${swept}${heard}</ul>`;
}

function nothingToShow({ var: { caller, fleet } }: Exchange): Html {
  if (fleet.statuses.length > 0)
    return emptyState('Nothing matches', markup`Try other words, or <a href="./">show everything</a>.`);
  if (fleet.rights.grants.length === 0)
    return emptyState(
      'You may not view anything yet',
      markup`You are signed in as <b>${caller.actor}</b>, and no grant names you. Ask whoever runs tagwire to add you to <code>access.grants</code>.`,
    );
  return emptyState(
    'Nothing is watched yet',
    markup`Give an Application the annotation <code>tagwire/image-list</code>, such as <code>app=registry.example.com/acme/shop:1.x</code>. It appears here after the next sweep or push, if <a href="${linkTo('account')}">your grants</a> cover it.`,
  );
}

export async function releasesPage(exchange: Exchange): Promise<ConsolePage> {
  const [{ context, request }, { caller, fleet }] = [exchange.env, exchange.var];
  const [{ query }, now, overview] = [request, context.clock.now(), overviewOf(exchange)];
  const matches = releasesIn(overview)(filterStatuses(exchange));
  const byStanding = groupBy(matches, ([worst]): string => standingOf(overview.toneOf(worst)));
  const show = query.get('show');
  const paging = pageOf(show ? (byStanding.get(show) ?? []) : matches, query, ROWS_PER_PAGE);
  const rows = paging.items.map((statuses) => ({
    statuses,
    byColumn: groupBy(statuses, (one) => overview.columns.of(one)),
  }));
  const [where, watches, signals] = await Promise.all([
    whereSection(exchange),
    fleet.watches(rows.flatMap(({ byColumn }) => [...byColumn.values()].map(([worst]) => worst))),
    fleet.signals(),
  ]);

  const counted = (label: string, count = 0): Html => markup`${label} <b>${count}</b>`;
  const choices = Object.entries(STANDINGS).map(([standing, label]): [string, Html] => [
    standing,
    counted(label, byStanding.get(standing)?.length),
  ]);
  const failures = Object.values(signals.sweeps).flatMap(({ error }) => error ?? []);
  const narrowedTo = ['image', 'application', 'instance', 'outcome']
    .flatMap((name) => query.get(name) ?? [])
    .join(', ');
  const widePauses = watches.flatMap(({ pause }) => (pause?.everything || pause?.environment ? pause : []));
  const pauses = [...groupBy(widePauses, resumeCommand).values()].map(([first]) => first);
  const body = markup`<div class="title"><h1>Releases</h1>${searchForm(exchange, context.config.sources.length > 0 ? 'Name, version, cluster or commit' : 'Name, version or cluster')}</div>
${fleet.rights.grants.length === 0 && unknownNotices(caller)}${failures.map((error) => markup`<p class="notice bad">${badge('bad', `What you see may be out of date. ${error}`)}</p>`)}
${pauses.map((pause) => markup`<p class="notice">${badge('stop', markup`${pause.environment ? `The environment ${pause.environment}` : 'Everything'} was paused by ${pause.actor} ${ago(pause.at, now)}${pause.note && ` (${pause.note})`}. To go on, run <code>${resumeCommand(pause)}</code>.`)}</p>`)}
${narrowedTo && markup`<p class="faint">Only <b>${narrowedTo}</b>. <a href="./">Show everything</a></p>`}
${fleet.statuses.length > 0 && tabs(exchange, 'show', [['', counted('All', matches.length)], ...choices])}
${where}${rows.length === 0 ? !where && nothingToShow(exchange) : releaseTable(exchange, rows, watches)}
${pager(exchange, paging)}${lastSignals(signals, now)}`;
  return { title: 'Releases', body, refreshSeconds: refreshSecondsFor(paging.items.flat()) };
}
