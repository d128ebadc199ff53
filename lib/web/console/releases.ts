import { kindOf } from '../../core/artifacts/index.ts';
import { resumeCommand } from '../../core/model/attribution.ts';
import { chartPath } from '../../core/model/chart.ts';
import { compareText, groupBy, oncePer, type NonEmpty } from '../../core/model/collections.ts';
import type { Signals } from '../../core/model/result.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { plural } from '../../core/model/words.ts';
import type { Exchange } from '../context.ts';
import { filterStatuses, pageOf, type Page } from '../filter.ts';
import { VisibleFleet } from '../visible-fleet.ts';
import { whereSection } from './changes.ts';
import { cellsOf, columnsOf, tablesOf, type Cell } from './environments.ts';
import { markup, type Html } from './html.ts';
import type { ConsolePage } from './layout.ts';
import { applicationLink, linkTo } from './links.ts';
import { nextStepOf } from './next-step.ts';
import {
  ago,
  badge,
  emptyState,
  healthBadge,
  kindBadge,
  pager,
  runningCode,
  searchForm,
  tabs,
} from './parts.ts';
import {
  isBroken,
  openRequests,
  refreshSecondsFor,
  standingOf,
  STANDINGS,
  urgencyOf,
  type Standing,
} from './standing.ts';

const ROWS_PER_PAGE = 25;
// These bound what one page reads. A row with more leads to a page of its own.
const WATCHES_PER_ROW = 12;
const WATCHES_OF_ONE_IMAGE = 100;

/** One image or chart, wherever it is watched. */
interface Release {
  /** The most urgent first. */
  statuses: NonEmpty<WatchStatus>;
  standing: Standing;
}

interface Row extends Release {
  cells: Cell[];
}

function releaseKey({ artifact, instance, application }: WatchStatus): string {
  return artifact
    ? `${kindOf(artifact).display.addressOf(artifact)} ${artifact.kind}`
    : `${application} ${instance}`;
}

const releasesOf = oncePer((all: readonly WatchStatus[]): Release[] =>
  [...groupBy(all, releaseKey)]
    .map(([key, statuses]) => {
      const [first] = statuses.sort((a, b) => urgencyOf(a) - urgencyOf(b));
      return { key, statuses, urgency: urgencyOf(first), standing: standingOf(first) };
    })
    .sort((a, b) => a.urgency - b.urgency || compareText(a.key, b.key)),
);

function cellBody({ watch }: Cell, { rights }: VisibleFleet, cells: readonly Cell[], now: number): Html {
  const { status, result } = watch;
  const next = nextStepOf(watch, now);
  const hasTwin = cells.some(
    (other) => other.watch !== watch && other.watch.result.application === result.application,
  );
  const name = hasTwin ? `${result.instance}:${result.application} (${result.alias})` : result.application;
  const review =
    openRequests(watch, now).length > 0 &&
    rights.may('approve', result) &&
    markup` <a href="${linkTo('approvals', { application: result.application })}">Review</a>`;
  return markup`<div class="cell${standingOf(status) === 'attention' && (isBroken(status) ? ' bad' : ' ask')}">
<div class="line">${runningCode(status)}${healthBadge(result.live)}</div>
${next && markup`<p class="next">${badge(next.tone, markup`${next.words}${review}`)}</p>`}
<a class="app" href="${applicationLink(result)}">${name}</a></div>`;
}

function rowHeading({ statuses, cells }: Row, isWholeImage: boolean): Html {
  const [{ artifact, application }] = statuses;
  const image = artifact?.name;
  const address = artifact?.chart ? chartPath(artifact.chart) : image;
  const hasMore = !isWholeImage && statuses.length > cells.length;
  return markup`<th scope="row"><b>${(image ?? application).split('/').at(-1)}</b>${kindBadge(artifact)}
${address?.includes('/') !== false && markup`<small>${address?.split(/(?<=\/)/).map((part) => markup`${part}<wbr>`) ?? 'Its settings cannot be read'}</small>`}
${hasMore && markup`<small><a href="${linkTo('', { image })}">Show all ${statuses.length}</a></small>`}</th>`;
}

function releaseTable(rows: readonly Row[], exchange: Exchange, now: number): Html {
  const columns = columnsOf(rows.flatMap(({ cells }) => cells));
  const body = rows.map((row) => {
    const cells = columns.map((column) => {
      const here = row.cells.filter(({ environment }) => environment === column);
      if (here.length === 0) return markup`<td class="none"></td>`;
      return markup`<td data-environment="${column}">${here.map((cell) => cellBody(cell, exchange.var.fleet, row.cells, now))}</td>`;
    });
    return markup`<tr>${rowHeading(row, exchange.env.request.query.has('image'))}${cells}</tr>`;
  });
  return markup`<div class="card scroll"><table class="releases"><thead><tr><th scope="col">Image or chart</th>${columns.map((column) => markup`<th scope="col">${column}</th>`)}</tr></thead><tbody>${body}</tbody></table></div>`;
}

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

/** The rows of this page, each with the statuses that it shows. A page of one image turns through its watches. */
function rowsToShow(
  releases: readonly Release[],
  query: URLSearchParams,
): { paging: Page<unknown>; shown: [Release, WatchStatus[]][] } {
  if (!query.has('image')) {
    const paging = pageOf(releases, query, ROWS_PER_PAGE);
    return {
      paging,
      shown: paging.items.map((release) => [release, release.statuses.slice(0, WATCHES_PER_ROW)]),
    };
  }
  const paging = pageOf(
    releases.flatMap((release) => release.statuses.map((status) => ({ release, status }))),
    query,
    WATCHES_OF_ONE_IMAGE,
  );
  return {
    paging,
    shown: [...groupBy(paging.items, ({ release }) => release)].map(([release, some]) => [
      release,
      some.map(({ status }) => status),
    ]),
  };
}

export async function releasesPage(exchange: Exchange): Promise<ConsolePage> {
  const [{ context, request }, { fleet }] = [exchange.env, exchange.var];
  const [{ query }, now] = [request, context.clock.now()];
  const matches = releasesOf(filterStatuses(fleet.statuses, query, context.naming));
  const byStanding = groupBy(matches, ({ standing }): string => standing);
  const show = query.get('show');
  const { paging, shown } = rowsToShow(show ? (byStanding.get(show) ?? []) : matches, query);
  const [where, watches, signals] = await Promise.all([
    whereSection(exchange),
    fleet.watches(shown.flatMap(([, statuses]) => statuses)),
    fleet.signals(),
  ]);
  const unplaced = [...watches];
  const rows = shown.map(([release, { length }]) => ({
    ...release,
    cells: cellsOf(unplaced.splice(0, length)),
  }));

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
  const body = markup`<div class="title"><h1>Releases</h1>${searchForm(exchange, context.config.sources.length > 0 ? 'Name, version or commit' : 'Name or version')}</div>
${failures.map((error) => markup`<p class="notice bad">${badge('bad', `What you see may be out of date. ${error}`)}</p>`)}
${pauses.map((pause) => markup`<p class="notice">${badge('stop', markup`${pause.environment ? `The environment ${pause.environment}` : 'Everything'} was paused by ${pause.actor} ${ago(pause.at, now)}${pause.note && ` (${pause.note})`}. To go on, run <code>${resumeCommand(pause)}</code>.`)}</p>`)}
${narrowedTo && markup`<p class="faint">Only <b>${narrowedTo}</b>. <a href="./">Show everything</a></p>`}
${fleet.statuses.length > 0 && tabs(exchange, 'show', [['', counted('All', matches.length)], ...choices])}
${where}${rows.length === 0 ? !where && nothingToShow(exchange) : tablesOf(rows).map((some) => releaseTable(some, exchange, now))}
${pager(exchange, paging)}${lastSignals(signals, now)}`;
  return { title: 'Releases', body, refreshSeconds: refreshSecondsFor(watches, now) };
}
