import { Rights } from '../../config/rights.ts';
import { isBlockedIn } from '../../core/decision/rollback.ts';
import { rollbackTarget } from '../../core/ledger/rollback.ts';
import type { NonEmpty } from '../../core/model/collections.ts';
import { MINUTE } from '../../core/model/duration.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { JournalEvent, OrderName } from '../../core/model/journal.ts';
import type { Live } from '../../core/model/live.ts';
import { remedyOf } from '../../core/model/result.ts';
import { plural, shortVersion } from '../../core/model/words.ts';
import { undeployedRollback } from '../../core/orders/withdraw.ts';
import type { Changes } from '../../core/status/changes.ts';
import { describeCandidates } from '../../core/status/describe.ts';
import { describeGates } from '../../core/status/gate-words.ts';
import { concernsWatch } from '../../core/status/history.ts';
import { resultOfEvent } from '../../core/status/result.ts';
import { storedReplies } from '../../flows/read/forge-replies.ts';
import type { Exchange } from '../context.ts';
import type { WatchView } from '../visible-fleet.ts';
import { approvalRequest } from './approvals.ts';
import { changesSection } from './changes.ts';
import { clusterAndNamespace } from './environments.ts';
import { rolloutSteps, timelineEntryOf, timelineList } from './events.ts';
import { markup, type Html } from './html.ts';
import type { ConsolePage } from './layout.ts';
import { linkTo, orderLink } from './links.ts';
import { nextStepOf } from './next-step.ts';
import {
  ago,
  badge,
  button,
  changeLink,
  healthBadge,
  kindBadge,
  lasting,
  runningCode,
  sentence,
  versionCode,
} from './parts.ts';
import { isBroken, openRequests, refreshSecondsFor, standingOf, urgencyOf } from './standing.ts';

// An order takes a moment to show, so the page refreshes for this long after one.
const AFTER_AN_ORDER_MS = MINUTE;

const EVENTS_SHOWN = 20;

/** What came of the order that the caller has just given, as the journal has it by now. */
function orderNotice(
  events: readonly JournalEvent[],
  { env: { request }, var: { caller, fleet } }: Exchange,
  now: number,
): Html | undefined {
  const [name, at] = [request.query.get('done'), Number(request.query.get('at'))];
  const last = events.find(({ order }) => order?.name === name && order.actor === caller.actor);
  if (!last || last.at < at || now >= at + AFTER_AN_ORDER_MS) return undefined;
  const tone =
    last.event === 'order-unneeded'
      ? 'plain'
      : last.event === 'order-refused' || last.event === 'order-dropped'
        ? 'bad'
        : 'good';
  return markup`<p class="notice ${tone}" role="status">${badge(tone, sentence(resultOfEvent(last, fleet.viewer).message))}</p>`;
}

function watchButtons({ status, result, record }: WatchView, rights: Rights): Html | false {
  const { alias } = result;
  if (!rights.may('operate', result) || alias === null) return false;
  const link = (action: OrderName, label: string, isPrimary = false): Html =>
    button(orderLink(action, result, { alias }), label, isPrimary ? 'primary' : 'plain');
  const target =
    !record.rollback && rollbackTarget(record, isBlockedIn(record, status.basis?.gates?.blocked));
  const canRetry =
    record.holds.length > 0 || result.reason === 'reverted' || result.reason === 'record-damaged';
  return markup`<p class="buttons">${target && link('rollback', `Roll back to ${shortVersion(target.tag ?? formatVersion(target))}…`, isBroken(status))}${link('pin', 'Pin a version…')}${(record.rollback ?? undeployedRollback(record)) && link('withdraw', 'Withdraw the rollback…')}${(record.askedPin ?? record.pin) && link('unpin', 'Unpin…')}${canRetry && link('retry', 'Retry…')}</p>`;
}

function candidateTable({ status: { instance, basis, waits, decidedAt } }: WatchView, now: number): Html {
  if (!basis) return markup`<p class="faint">No decision is stored yet. The next check stores one.</p>`;
  const { excluded, selection } = basis;
  const candidates = describeCandidates(basis.candidates, waits, instance);
  const rows = [
    ...candidates.map(
      ({ tag, verdict }) => markup`<tr><td>${versionCode(tag)}</td><td>${sentence(verdict)}</td></tr>`,
    ),
    ...excluded.map(
      ({ rule, count, examples }) =>
        markup`<tr class="faint"><td>${plural(count, 'other')}</td><td>left out: ${rule} (${examples.join(', ')}${count > examples.length && ', …'})</td></tr>`,
    ),
  ];
  const rules = Object.entries({
    policy: [selection.strategy, selection.constraint].filter(Boolean).join(' '),
    ...(basis.gates && describeGates(basis.gates, instance, now)),
  });
  return markup`${rows.length > 0 ? markup`<table class="list" aria-label="Candidates"><tbody>${rows}</tbody></table>` : markup`<p class="faint">No versions were compared in the last check.</p>`}
<h3>Rules</h3><table class="list" aria-label="Rules"><tbody>${rules.map(([name, says]) => markup`<tr><td>${name}</td><td>${sentence(says)}</td></tr>`)}</tbody></table>
<p class="faint small">This was decided ${ago(decidedAt, now)}.</p>`;
}

function explanation({ status, result }: WatchView): Html | false {
  const { outcome, reason, message, live } = result;
  const isPlain = outcome !== 'failed' && standingOf(status) !== 'attention' && outcome !== 'skipped';
  if (isPlain) return live.state !== 'healthy' && markup`<p class="faint">${sentence(live.detail)}.</p>`;
  const link = changeLink(result);
  return markup`<p>${sentence(message)} <code class="faint">${reason}</code>${link && markup` · ${link}`}</p>${outcome === 'failed' && markup`<p class="faint">${sentence(remedyOf(result))}</p>`}`;
}

function workloadTable({ workloads = [] }: Live): Html | false {
  const rows = workloads.map(
    ({ kind, namespace, name, ready, desired, restarts, problem }) =>
      markup`<tr><td>${kind} ${namespace}/${name}</td><td>${ready} of ${desired} ready</td><td>${plural(restarts, 'restart')}</td><td>${problem && sentence(`It ${problem}`)}</td></tr>`,
  );
  return rows.length > 0 && markup`<table class="list" aria-label="Workloads"><tbody>${rows}</tbody></table>`;
}

function verificationTable({ verifications = [] }: Live): Html | false {
  const tones = { pending: 'wait', passed: 'good', failed: 'bad', 'no-data': 'ask' } as const;
  const rows = verifications.map(
    ({ name, state, detail, url }) =>
      markup`<tr><td>${name}</td><td>${badge(tones[state], state.replace('-', ' '))}</td><td>${detail}${url && markup` · <a href="${url}" rel="noreferrer">the test</a>`}</td></tr>`,
  );
  return (
    rows.length > 0 && markup`<table class="list" aria-label="Verifications"><tbody>${rows}</tbody></table>`
  );
}

function watchSection(
  watch: WatchView,
  events: readonly JournalEvent[],
  changes: Changes | undefined,
  exchange: Exchange,
  now: number,
): Html {
  const { status, result } = watch;
  const { alias, image, live } = result;
  const next = nextStepOf(watch, now);
  const requests = openRequests(watch, now).map((request) => approvalRequest(watch, request, exchange, now));
  return markup`<section class="card watch"><h2>${alias ?? 'Settings'}${kindBadge(status.artifact)} ${image && markup`<a class="faint" href="${linkTo('', { image })}">${image}</a>`}</h2>
<div class="line large">${runningCode(status)}${healthBadge(live)}${live.since !== undefined && markup`<span class="faint small">${lasting(live.since, now)}</span>`}</div>
${next && markup`<p class="next">${badge(next.tone, next.words)}</p>`}${explanation(watch)}${workloadTable(live)}${verificationTable(live)}
${requests.map((request) => markup`<div class="request">${request}</div>`)}${watchButtons(watch, exchange.var.fleet.rights)}${rolloutSteps(watch, events, now)}
${requests.length === 0 && changesSection(changes)}
<div class="columns"><div><h3>Why each version won or lost</h3>${candidateTable(watch, now)}</div>
<div><h3>History</h3>${
    events.length > 0
      ? markup`${timelineList(
          events.map((event) => timelineEntryOf(event, exchange.var.fleet.viewer)),
          now,
        )}<p class="small"><a href="${linkTo('activity', { application: status.application, instance: status.instance })}">See all its events</a></p>`
      : markup`<p class="faint">Nothing has happened yet. Updates, failures and orders appear here.</p>`
  }</div></div></section>`;
}

function applicationButtons({ result, pause }: WatchView, rights: Rights): Html {
  if (!rights.may('operate', result))
    return markup`<p class="faint small">Pins, pauses and rollbacks need <a href="${linkTo('account')}">a grant</a> to operate.</p>`;
  const pausing = pause
    ? !pause.everything && !pause.environment && button(orderLink('resume', result), 'Resume…')
    : button(orderLink('pause', result), 'Pause…');
  return markup`<p class="buttons">${button(orderLink('sweep', result), 'Check now…')}${pausing}</p>`;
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

export async function applicationPage(exchange: Exchange): Promise<ConsolePage> {
  const [{ context }, { fleet }] = [exchange.env, exchange.var];
  const watches = await namedWatches(exchange);
  const [[first], now] = [watches, context.clock.now()];
  const accepts = (event: JournalEvent): boolean =>
    watches.some(({ status }) => concernsWatch(event, status));
  const { events } = await fleet.journal({
    applications: [first.status.application],
    accepts,
    limit: EVENTS_SHOWN * watches.length,
  });
  const named = watches.map(({ status }) => status).filter(({ alias }) => alias !== null);
  const changes = named.length > 0 ? await fleet.changes(named, undefined, storedReplies(context)) : [];
  const { application, instance } = first.result;
  const place = clusterAndNamespace(first.status.placement?.destination ?? {});
  const done = orderNotice(events, exchange, now);

  const body = markup`<div class="title"><div><h1>${application}</h1><p class="faint">${place && markup`Deploys to <b>${place}</b> · `}Argo CD instance <b>${instance}</b></p></div>${applicationButtons(first, fleet.rights)}</div>
${done}
${watches
  .toSorted((a, b) => urgencyOf(a.status) - urgencyOf(b.status))
  .map((watch) =>
    watchSection(
      watch,
      events.filter((event) => concernsWatch(event, watch.status)).slice(0, EVENTS_SHOWN),
      changes.find(({ alias }) => alias === watch.status.alias),
      exchange,
      now,
    ),
  )}`;
  return { title: application, body, refreshSeconds: done ? 5 : refreshSecondsFor(watches, now) };
}
