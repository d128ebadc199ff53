import { fingerprint, unique, type NonEmpty } from '../../core/model/collections.ts';
import { MINUTE } from '../../core/model/duration.ts';
import type { JournalEvent } from '../../core/model/journal.ts';
import type { Reason } from '../../core/model/reasons/index.ts';
import { remedyOf } from '../../core/model/result.ts';
import type { Viewer, WatchStatus } from '../../core/model/watch-status.ts';
import type { Changes } from '../../core/status/changes.ts';
import { concernsWatch } from '../../core/status/history.ts';
import { outweighingFailure } from '../../core/status/outcome.ts';
import { resultOfEvent } from '../../core/status/result.ts';
import { storedReplies } from '../../flows/read/forge-replies.ts';
import type { Exchange } from '../context.ts';
import { pageOf } from '../filter.ts';
import { clusterAndNamespace } from '../overview/columns.ts';
import { overviewOf } from '../overview/overview.ts';
import type { ShownRelease } from '../overview/releases.ts';
import { requestsAmong, stillOpen, type OpenRequest } from '../overview/requests.ts';
import { hasFailedRollout, standingOf, worstFirst, type Tone } from '../overview/standing.ts';
import type { WatchView } from '../visible-fleet.ts';
import { approvalRequest } from './approvals.ts';
import { changesSection } from './changes.ts';
import { rolloutSteps, timelineEntryOf, timelineList } from './events.ts';
import { markup, type Html } from './html.ts';
import { refreshSecondsFor, type ConsolePage } from './layout.ts';
import { applicationLink, argoCdLink, linkTo, orderLink } from './links.ts';
import {
  badge,
  button,
  changeLink,
  environmentBadge,
  healthBadge,
  kindBadge,
  lasting,
  pager,
  runningCode,
  sentence,
  stepLine,
} from './parts.ts';
import { releaseCard, releaseOfApplication } from './release-card.ts';
import { watchButtons } from './watch-buttons.ts';
import { candidateTable, verificationTable, waitTable, workloadTable } from './watch-facts.ts';

// An order takes a moment to show, so the page refreshes for this long after one.
const AFTER_AN_ORDER_MS = MINUTE;

/** Until a check has taken in the answer, the statuses still ask for it. */
function isJustAnswered({ statuses }: ShownRelease, events: readonly JournalEvent[], now: number): boolean {
  const at = events.find(({ event }) => event === 'approved' || event === 'rejected')?.at ?? 0;
  return now < at + AFTER_AN_ORDER_MS && statuses.every(({ decidedAt }) => decidedAt < at);
}

const ROUTINE = new Set<Reason>(['up-to-date', 'newer-version', 'downgraded']);
const EVENTS_SHOWN = 20;
const WATCHES_PER_PAGE = 20;

/** What came of the order that the caller has just given, as the journal has it by now. */
function orderNotice(
  events: readonly JournalEvent[],
  { env: { request }, var: { caller, fleet } }: Exchange,
  now: number,
): Html | undefined {
  const [name, at] = [request.query.get('done'), Number(request.query.get('at'))];
  const last = events.find(({ order }) => order?.name === name && order.actor === caller.actor);
  if (!last || !(at > 0 && last.at >= at) || now >= last.at + AFTER_AN_ORDER_MS) return undefined;
  const tone =
    last.event === 'order-unneeded'
      ? 'plain'
      : last.event === 'order-refused' || last.event === 'order-dropped'
        ? 'bad'
        : 'good';
  return markup`<p class="notice ${tone}" role="status">${badge(tone, sentence(resultOfEvent(last, fleet.viewer).message))}</p>`;
}

/** The rollout's own words come first, since the decision says nothing of a version that somebody else deployed. */
function explanation({ status, result }: WatchView, tone: Tone): Html {
  const { outcome, reason, message, live } = result;
  const isFailure = outcome === 'failed';
  const rollout =
    live.state !== 'healthy' &&
    !outweighingFailure(status) &&
    markup`<p${!hasFailedRollout(status) && markup` class="faint"`}>${sentence(`${live.detail.charAt(0).toUpperCase()}${live.detail.slice(1).replace(/\.$/, '')}.`)}</p>`;
  // The table of waits tells the rest.
  const isTold =
    isFailure || (status.waits.length === 0 && standingOf(tone) === 'attention' && !ROUTINE.has(reason));
  if (!isTold) return markup`${rollout}`;
  const link = changeLink(result);
  return markup`${rollout}<p>${sentence(message)} <code class="faint">${reason}</code>${link && markup` · ${link}`}</p><p class="faint">${sentence(remedyOf(result))}</p>`;
}

function history({ status }: WatchView, events: readonly JournalEvent[], viewer: Viewer, now: number): Html {
  if (events.length === 0)
    return markup`<p class="faint">Nothing has happened yet. Updates, failures and orders appear here.</p>`;
  const all = linkTo('activity', { application: status.application, instance: status.instance });
  return markup`${timelineList(
    events.map((event) => timelineEntryOf(event, viewer)),
    now,
  )}<p class="small"><a href="${all}">See all its events</a></p>`;
}

interface WatchDetails {
  events: readonly JournalEvent[];
  changes: Changes | undefined;
  requests: readonly OpenRequest[];
}

function watchSection(
  watch: WatchView,
  { events, changes, requests }: WatchDetails,
  exchange: Exchange,
  now: number,
): Html {
  const { status, result } = watch;
  const { alias, image, live } = result;
  const steps = overviewOf(exchange).stepsOf(watch, now);
  const tone = steps[0]?.tone ?? 'good';
  return markup`<section class="card watch" id="w${fingerprint(alias).slice(0, 8)}"><h2>${alias ?? 'Settings'}${kindBadge(status.artifact)} ${image && markup`<a class="faint" href="${linkTo('', { image })}">${image}</a>`}</h2>
<div class="line large">${runningCode(status)}${healthBadge(live)}${live.since !== undefined && markup`<span class="faint small">${lasting(live.since, now)}</span>`}</div>
${steps.map((step) => stepLine(step, now))}${explanation(watch, tone)}
${requests.map((request) => markup`<div class="request">${approvalRequest(request, exchange, now)}</div>`)}${watchButtons(watch, tone, requests.length > 0, exchange)}
${workloadTable(live)}${verificationTable(status.rollout, exchange.env.context.config)}${waitTable(status, now)}${rolloutSteps(watch, events, now)}
${requests.length === 0 && changesSection(changes)}
<div class="columns"><div><h3>Why each version won or lost</h3>${candidateTable(watch, now)}</div>
<div><h3>History</h3>${history(watch, events, exchange.var.fleet.viewer, now)}</div></div></section>`;
}

function applicationButtons(
  { result, pause }: WatchView,
  {
    env,
    var: {
      fleet: { rights },
    },
  }: Exchange,
): Html {
  const link = argoCdLink(env.context.config, result);
  const argoCd = link && button(link, 'Open in Argo CD');
  if (!rights.may('operate', result))
    return markup`<p class="buttons"><span class="faint small">Pins, pauses and rollbacks need <a href="${linkTo('account')}">a grant</a> to operate.</span>${argoCd}</p>`;
  const pausing = pause
    ? !pause.everything && !pause.environment && button(orderLink('resume', result), 'Resume…')
    : button(orderLink('pause', result), 'Pause…');
  return markup`<p class="buttons">${argoCd}${button(orderLink('sweep', result), 'Check now…')}${pausing}</p>`;
}

/** The watches of the Application that the query names. */
export async function namedWatches({
  env: { request },
  var: { fleet },
}: Exchange): Promise<NonEmpty<WatchView>> {
  const statuses = await fleet.application(
    request.query.get('name') ?? '',
    request.query.get('instance') ?? undefined,
  );
  return (await fleet.watches(
    statuses.filter(({ instance }) => instance === statuses[0].instance),
  )) as NonEmpty<WatchView>;
}

/** A link without an instance, as from Argo CD, may mean any that has the name. */
function namesakes({ application, instance }: WatchStatus, { var: { fleet } }: Exchange): Html | false {
  const others = unique(
    fleet.statuses
      .filter((one) => one.application === application && one.instance !== instance)
      .map((one) => one.instance),
  );
  const links = others.map(
    (other, index) =>
      markup`${index > 0 && ', '}<a href="${applicationLink({ application, instance: other })}">${other}</a>`,
  );
  return others.length > 0 && markup` · Also in ${links}`;
}

export async function applicationPage(exchange: Exchange): Promise<ConsolePage> {
  const [{ context, request }, { fleet }] = [exchange.env, exchange.var];
  const [all, overview, now] = [await namedWatches(exchange), overviewOf(exchange), context.clock.now()];
  const sorted = all.toSorted((a, b) => worstFirst(overview.toneOf(a.status), overview.toneOf(b.status)));
  const [[first], paging] = [all, pageOf(sorted, request.query, WATCHES_PER_PAGE)];
  const statuses = paging.items.map(({ status }) => status);
  const { application, instance } = first.status;
  const { events } = await fleet.journal({
    applications: [application],
    accepts: (event) => all.some(({ status }) => concernsWatch(event, status)),
    limit: EVENTS_SHOWN * statuses.length,
  });
  const named = statuses.filter(({ alias }) => alias !== null);
  const changes = named.length > 0 ? await fleet.changes(named, undefined, storedReplies(context)) : [];
  const requests = stillOpen(requestsAmong(all.map(({ status }) => status)), all, now);
  const sections = paging.items.map((watch) => {
    const details = {
      events: events.filter((event) => concernsWatch(event, watch.status)).slice(0, EVENTS_SHOWN),
      changes: changes.find(({ alias }) => alias === watch.status.alias),
      requests: requests.filter((one) => one.watch === watch),
    };
    return watchSection(watch, details, exchange, now);
  });
  const release = releaseOfApplication(
    all.map(({ status }) => status),
    exchange,
  );
  const card =
    release &&
    release.release.state !== 'idle' &&
    !isJustAnswered(release, events, now) &&
    (await releaseCard(release, exchange));
  const [place, done] = [clusterAndNamespace(first.status), orderNotice(events, exchange, now)];
  const body = markup`<div class="title"><div><h1>${application}${environmentBadge(first.status, exchange)}</h1><p class="faint">${place && markup`Deploys to <b>${place}</b> · `}Argo CD instance <b>${instance}</b>${namesakes(first.status, exchange)}</p></div>${applicationButtons(first, exchange)}</div>
${done}${card}${sections}${pager(exchange, paging)}`;
  return { title: application, body, refreshSeconds: done ? 5 : refreshSecondsFor(statuses) };
}
