import { namedAmong } from '../../core/artifacts/index.ts';
import { hasReachedTarget, proposedEntry } from '../../core/ledger/versions.ts';
import { parseChartVersion } from '../../core/model/chart.ts';
import { groupBy, unique, type NonEmpty } from '../../core/model/collections.ts';
import { formatVersion, parseVersion, type Version } from '../../core/model/image.ts';
import type { VersionRecord } from '../../core/model/record.ts';
import { asksApproval } from '../../core/model/waits.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { excerpt } from '../../core/model/words.ts';
import { describeWait } from '../../core/status/gate-words.ts';
import { versionInTarget } from '../../core/status/outcome.ts';
import type { Exchange } from '../context.ts';
import { pageOf } from '../filter.ts';
import { overviewOf } from '../overview/overview.ts';
import { healthOf, worstFirst, type Tone } from '../overview/standing.ts';
import { RequestRefused } from '../refusal.ts';
import type { WatchView } from '../visible-fleet.ts';
import { timelineEntryOf, timelineList } from './events.ts';
import { markup, type Html } from './html.ts';
import { refreshSecondsFor, type ConsolePage } from './layout.ts';
import { applicationLink, linkTo } from './links.ts';
import {
  ago,
  badge,
  briefVersion,
  button,
  clockTime,
  clusterAndInstance,
  kindBadge,
  pager,
  sentence,
  timeUntil,
  versionCode,
} from './parts.ts';

/** One version's way through every environment. */

const WATCHES_PER_PAGE = 200;
const EVENTS_SHOWN = 30;

interface Passage {
  status: WatchStatus;
  tone: Tone;
  words: string | Html;
  entry?: VersionRecord;
  /** The first time, if it has come more than once. */
  arrivedAt?: number;
}

/** The image and the version that the query names, with the watches of that image. */
export function namedVersion({ env: { context, request }, var: { fleet } }: Exchange): {
  image: string;
  version: Version;
  statuses: NonEmpty<WatchStatus>;
} {
  const [image = '', text = ''] = ['image', 'version'].map((name) => request.query.get(name)?.trim());
  const version = parseVersion(text) ?? parseChartVersion(text);
  if (!version)
    throw new RequestRefused(
      400,
      `"${excerpt(text)}" is not a version. Give a tag or a digest, such as 1.2.3.`,
    );
  const [first, ...others] = namedAmong(fleet.statuses, ({ artifact }) => artifact, image, context.naming);
  if (first) return { image, version, statuses: [first, ...others] };
  throw new RequestRefused(
    404,
    `No Application that you may view watches "${excerpt(image, 100)}". Check its name.`,
  );
}

/** A tag stands for each of its images, unless both sides name one. */
function isSame(asked: Version, other: Version | undefined): boolean {
  if (asked.digest && other?.digest) return asked.digest === other.digest;
  return !!asked.tag && asked.tag === other?.tag;
}

function passageOf({ status, record }: WatchView, version: Version, now: number): Passage {
  const entries = record.versions.filter((one) => hasReachedTarget(one) && isSame(version, one.version));
  const [entry, arrivedAt] = [entries.at(-1), entries[0]?.at];
  const passage = (tone: Tone, words: string | Html): Passage => ({ status, entry, arrivedAt, tone, words });
  if (isSame(version, versionInTarget(status)))
    return status.rollout.failure ? passage('bad', 'Failed') : passage(...healthOf(status.rollout));
  if (entry?.state === 'rolled-back' || entry?.isTakenBack) return passage('bad', 'Rolled back');
  if (entry?.failure) return passage('bad', 'Failed, and was replaced');

  const waits = status.waits.filter((wait) => isSame(version, wait.version));
  const [first] = waits;
  if (first) {
    const end = Math.max(...waits.map(({ until = 0 }) => until));
    const cause = sentence(`It ${describeWait(first, waits, status.instance, status.application)}`);
    const later = unique(waits.map(({ gate }) => gate)).slice(1);
    const tone =
      first.gate === 'hold' || first.gate === 'block' ? 'stop' : asksApproval(first) ? 'ask' : 'wait';
    return passage(
      tone,
      markup`${cause}${later.length > 0 && `. Then: ${later.join(', ')}`}${end > 0 && markup` · ${timeUntil(end, now)}`}`,
    );
  }
  if (isSame(version, proposedEntry(record)?.version)) return passage('ask', 'Waits to be merged');
  const other = versionInTarget(status);
  return passage(
    'plain',
    markup`${entry ? 'Replaced' : 'Not here'}${other && markup`. It is set to ${versionCode(other)}`}`,
  );
}

function timesOf(entry: VersionRecord | undefined): Html[] {
  const verifiedAt =
    entry?.isVerified && Math.max(0, ...(entry.verifications ?? []).map(({ until }) => until));
  const times = {
    [entry?.write ? 'Written' : 'Found']: entry?.at,
    Healthy: entry?.firstHealthyAt,
    Verified: verifiedAt,
    Failed: entry?.failure?.at,
    Left: entry?.endedAt,
  };
  return Object.entries(times).flatMap(([label, at]) => (at ? markup`<p>${label} ${clockTime(at)}</p>` : []));
}

function environmentStep(name: string, passages: NonEmpty<Passage>, now: number): Html {
  const arrivals = passages.flatMap(({ arrivedAt }) => arrivedAt ?? []);
  const healthy = passages.filter(({ entry, tone }) => entry?.firstHealthyAt && tone !== 'bad').length;
  const [{ tone: worst }] = passages;
  const tone = healthy > 0 && worst === 'plain' ? 'good' : worst;
  const since = arrivals.length > 0 && ago(Math.min(...arrivals), now);
  return markup`<li class="${tone}">${badge(tone, markup`<b>${name}</b>`)}<small>${since ? markup`Arrived ${since}. Healthy in ${healthy} of ${passages.length}` : 'Has not arrived'}</small></li>`;
}

function environmentTable(name: string, passages: readonly Passage[], exchange: Exchange): Html {
  const rows = passages.map(
    ({ status, tone, words, entry }) =>
      markup`<tr><td><a href="${applicationLink(status)}">${status.application}</a><small>${clusterAndInstance(status, exchange)}</small></td><td class="next" colspan="${entry ? 1 : 2}">${badge(tone, words)}</td>${entry && markup`<td class="times faint small">${timesOf(entry)}</td>`}</tr>`,
  );
  return markup`<h3>${name}</h3><table class="list passages" aria-label="${name}"><tbody>${rows}</tbody></table>`;
}

export async function versionPage(exchange: Exchange): Promise<ConsolePage> {
  const [{ context, request }, { fleet }] = [exchange.env, exchange.var];
  const [{ image, version, statuses }, { columns }, now] = [
    namedVersion(exchange),
    overviewOf(exchange),
    context.clock.now(),
  ];
  const [[{ artifact }], text] = [statuses, formatVersion(version)];
  const inOrder = statuses.toSorted(
    (a, b) => columns.names.indexOf(columns.of(a)) - columns.names.indexOf(columns.of(b)),
  );
  const paging = pageOf(inOrder, request.query, WATCHES_PER_PAGE);
  const [watches, blocks, { events }] = await Promise.all([
    fleet.watches(paging.items),
    fleet.blocks(),
    fleet.journal({
      applications: unique(paging.items.map(({ application }) => application)),
      accepts: ({ status: about, event }) =>
        about.artifact?.repository === artifact?.repository &&
        (isSame(version, about.update?.to) ||
          (['rolled-back', 'failed'].includes(event) && isSame(version, about.update?.from))),
      limit: EVENTS_SHOWN,
    }),
  ]);
  const passages = watches.map((watch) => passageOf(watch, version, now));
  const byColumn = [...groupBy(passages, ({ status }) => columns.of(status))];
  // Where it is comes before where it is not.
  const rank = ({ tone }: Passage): number => Number(tone === 'plain');
  for (const [, some] of byColumn) some.sort((a, b) => rank(a) - rank(b) || worstFirst(a.tone, b.tone));

  const own = blocks.filter(
    (block) => block.repository === artifact?.repository && isSame(version, block.version),
  );
  const notices = own.map(
    ({ actor, at, note }) =>
      markup`<p class="notice bad">${badge('stop', markup`It was blocked by ${actor} ${ago(at, now)}${note && markup`: <q>${note}</q>`}`)}</p>`,
  );
  const order = (action: string, label: string, meant = text): Html =>
    button(linkTo('block', { action, image, version: meant }), label);
  const buttons =
    statuses.some((status) => fleet.rights.may('operate', status)) &&
    markup`<p class="buttons">${own[0] ? order('unblock', 'Unblock…', formatVersion(own[0].version)) : order('block', 'Block…')}</p>`;
  const entries = events.map((event) =>
    timelineEntryOf(
      event,
      fleet.viewer,
      markup`<a href="${applicationLink(event.status)}">${event.status.application}</a>`,
    ),
  );
  const title = `${artifact?.name.split('/').at(-1)} ${briefVersion(text)}`;
  const body = markup`<div class="title"><div><h1>${title}${kindBadge(artifact)}</h1><p class="faint"><a href="${linkTo('', { image: artifact?.name })}">${image}</a> · <code class="whole">${text}</code></p></div>${buttons}</div>${notices}
<section class="card watch"><ol class="steps">${byColumn.map(([name, some]) => environmentStep(name, some, now))}</ol>${byColumn.map(([name, some]) => environmentTable(name, some, exchange))}</section>${pager(exchange, paging)}
${entries.length > 0 && markup`<section class="card"><h2>Its latest events</h2>${timelineList(entries, now)}<p class="small"><a href="${linkTo('activity', { q: `${artifact?.name} ${version.tag ?? text}` })}">See all its events</a></p></section>`}`;
  return { title, body, refreshSeconds: refreshSecondsFor(paging.items) };
}
