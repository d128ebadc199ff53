import { chartPath } from '../../core/model/chart.ts';
import { fingerprint, groupBy, unique, type NonEmpty } from '../../core/model/collections.ts';
import { watchKey } from '../../core/model/watch-id.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import type { Exchange } from '../context.ts';
import { MAX_COLUMNS, OTHER_COLUMN } from '../overview/columns.ts';
import { Overview, overviewOf } from '../overview/overview.ts';
import { artifactKeyOf } from '../overview/promotion-chain.ts';
import { isAsking } from '../overview/releases.ts';
import { openRequests } from '../overview/requests.ts';
import { STANDINGS, type Tone } from '../overview/standing.ts';
import type { WatchView } from '../visible-fleet.ts';
import { markup, type Html } from './html.ts';
import { applicationLink, linkTo } from './links.ts';
import { badge, clusterAndInstance, healthBadge, kindBadge, runningCode, stepLine } from './parts.ts';

/** The table of the Releases page. */

/** One image or chart. The statuses of each column have the worst first. */
export interface ReleaseRow {
  statuses: NonEmpty<WatchStatus>;
  byColumn: Map<string, NonEmpty<WatchStatus>>;
}

interface Table {
  exchange: Exchange;
  overview: Overview;
  /** By key: all that is stored of the first watch of each cell. */
  firsts: Map<string, WatchView>;
  /** How many further watches a cell lists. */
  listed: number;
  /** It is the page of one image, whose cells are open. */
  isWhole: boolean;
  now: number;
}

// These bound the size of a page.
const LISTED_IN_A_CELL = 24;
const LISTED_ON_A_PAGE = 1500;

/** In the order in which a cell counts them. */
const COUNTED_AS: Record<Tone, string> = {
  good: 'healthy',
  wait: 'waiting',
  plain: 'waiting',
  busy: 'in flight',
  stop: 'stopped',
  ask: 'waiting for a person',
  bad: 'failed',
};

const ROW_STATES: Record<Tone, string> = {
  bad: 'Failed',
  ask: STANDINGS.attention,
  stop: 'Stopped by a person',
  busy: STANDINGS.moving,
  wait: STANDINGS.waiting,
  plain: STANDINGS.waiting,
  good: STANDINGS.settled,
};

/** As in "11 healthy, 1 failed". */
function tally(statuses: readonly WatchStatus[], overview: Overview): string {
  const counts = groupBy(statuses, (status) => {
    const tone = overview.toneOf(status);
    return tone === 'good' && status.rollout.state !== 'healthy' ? 'unknown' : COUNTED_AS[tone];
  });
  return unique([...Object.values(COUNTED_AS), 'unknown'])
    .flatMap((words) => (counts.has(words) ? `${counts.get(words)?.length} ${words}` : []))
    .join(', ');
}

function nameLine(status: WatchStatus, { exchange }: Table): Html {
  const place = clusterAndInstance(status, exchange);
  return markup`<p class="app"><a href="${applicationLink(status)}">${status.application}</a>${status.twins && ` (${status.alias})`}${!status.application.includes(place) && ` · ${place}`}</p>`;
}

function firstOfCell(status: WatchStatus, table: Table): Html {
  const { exchange, overview, firsts, now } = table;
  const watch = firsts.get(watchKey(status));
  const [next] = overview.stepsOf(watch ?? { status }, now);
  const review =
    !!watch &&
    next?.tone === 'ask' &&
    (openRequests(watch, now).length > 0 || isAsking(status.release)) &&
    exchange.var.fleet.rights.may('approve', status) &&
    markup` <a href="${linkTo('approvals', { image: status.artifact?.name })}">Review</a>`;
  return markup`<div class="line">${runningCode(status)}${healthBadge(status.rollout)}</div>${next && stepLine(next, now, review)}${nameLine(status, table)}`;
}

function restOfCell(statuses: readonly WatchStatus[], id: string, table: Table): Html {
  const { overview, listed, isWhole, now } = table;
  const items = statuses.slice(1, 1 + listed).map((status) => {
    const next = overview.stepOf(status);
    return markup`<li><div class="line">${runningCode(status)}${healthBadge(status.rollout)}</div>${next && stepLine(next, now)}${nameLine(status, table)}</li>`;
  });
  const unlisted = statuses.length - 1 - items.length;
  const more = isWhole
    ? `Search to find one of the other ${unlisted}.`
    : markup`<a href="${linkTo('', { image: statuses[0]?.artifact?.name })}">Show all ${statuses.length}</a>`;
  return markup`<details id="${id}"${isWhole && markup` open`}><summary>${tally(statuses, overview)}</summary><ul class="rest">${items}${unlisted > 0 && markup`<li class="small">${more}</li>`}</ul></details>`;
}

function rowHeading([worst]: NonEmpty<WatchStatus>, overview: Overview): Html {
  const [{ artifact, application }, tone] = [worst, overview.toneOf(worst)];
  const address = artifact?.chart ? chartPath(artifact.chart) : artifact?.name;
  return markup`<th scope="row"><b>${(artifact?.name ?? application).split('/').at(-1)}</b>${kindBadge(artifact)}
${address?.includes('/') !== false && markup`<small>${address?.split(/(?<=\/)/).map((part) => markup`${part}<wbr>`) ?? 'Its settings cannot be read'}</small>`}
<p class="state">${badge(tone, ROW_STATES[tone])}</p></th>`;
}

function tableRow({ statuses, byColumn }: ReleaseRow, columns: readonly string[], table: Table): Html {
  const id = `r${fingerprint(artifactKeyOf(statuses[0])).slice(0, 10)}`;
  const cells = columns.map((column) => {
    const here = byColumn.get(column);
    if (!here) return markup`<td class="none"></td>`;
    const rest = here.length > 1 && restOfCell(here, `${id}-${fingerprint(column).slice(0, 6)}`, table);
    return markup`<td data-environment="${column}"><div class="cell ${table.overview.toneOf(here[0])}">${firstOfCell(here[0], table)}${rest}</div></td>`;
  });
  return markup`<tr id="${id}">${rowHeading(statuses, table.overview)}${cells}</tr>`;
}

/** With too many columns to stand side by side, each row wraps its cells. */
export function releaseTable(
  exchange: Exchange,
  rows: readonly ReleaseRow[],
  firsts: readonly WatchView[],
): Html {
  const [overview, isWhole] = [overviewOf(exchange), exchange.env.request.query.has('image')];
  const columns = overview.columns.names.filter((name) => rows.some(({ byColumn }) => byColumn.has(name)));
  const table = {
    exchange,
    overview,
    firsts: new Map(firsts.map((watch) => [watchKey(watch.status), watch])),
    listed: Math.min(Math.floor(LISTED_ON_A_PAGE / firsts.length), isWhole ? Infinity : LISTED_IN_A_CELL),
    isWhole,
    now: exchange.env.context.clock.now(),
  };
  const headings = columns.map(
    (column) =>
      markup`<th scope="col">${overview.columns.names.length === 1 && column === OTHER_COLUMN ? 'Applications' : column}</th>`,
  );
  return markup`<div class="card flush" id="releases"><table class="releases columns-${columns.length > MAX_COLUMNS ? 'many' : columns.length}"><thead><tr><th scope="col">Image or chart</th>${headings}</tr></thead><tbody>${rows.map((row) => tableRow(row, columns, table))}</tbody></table></div>`;
}
