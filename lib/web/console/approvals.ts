import { describeAskedPin } from '../../core/decision/pin.ts';
import { approversOf } from '../../core/ledger/approvals.ts';
import { groupBy, type NonEmpty } from '../../core/model/collections.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { ApprovalRequest } from '../../core/model/record.ts';
import { plural, shortVersion } from '../../core/model/words.ts';
import { describeEvidence } from '../../core/status/gate-words.ts';
import type { Caller } from '../access/caller.ts';
import type { Exchange } from '../context.ts';
import { filterStatuses, pageOf } from '../filter.ts';
import { isAsking, releasesAmong, releaseWaitsForCaller } from '../overview/releases.ts';
import {
  groupRequests,
  isAmongApprovers,
  readRequests,
  requestGroupKey,
  requestsAmong,
  waitsForCaller,
  type OpenRequest,
  type PendingRequest,
} from '../overview/requests.ts';
import type { WatchView } from '../visible-fleet.ts';
import { changeList } from './changes.ts';
import { markup, type Html } from './html.ts';
import type { ConsolePage } from './layout.ts';
import { applicationLink, linkTo, orderLink } from './links.ts';
import {
  button,
  clusterAndInstance,
  emptyState,
  environmentBadge,
  kindBadge,
  lasting,
  NOT_YOURS,
  pager,
  searchForm,
  sentence,
  versionCode,
  VOTED,
} from './parts.ts';
import { releaseCard } from './release-card.ts';

const CARDS_PER_PAGE = 12;
/** Each is previewed and answered within one request. */
export const REQUESTS_PER_FORM = 50;

const hasVoted = (request: ApprovalRequest, caller: Caller, now: number): boolean =>
  isAmongApprovers(approversOf(request, now), caller);

/** What would change, and the evidence for it. */
export function requestFacts(
  request: ApprovalRequest,
  { status: { instance }, record: { askedPin }, changes }: WatchView,
  now: number,
): Html {
  const { version, replaces, needed, evidence, changesUrl, at } = request;
  const [approvers, own] = [approversOf(request, now), changes.get(version.tag)];
  return markup`<p class="line large"><span class="running">${replaces ? versionCode(replaces) : 'What runs'} → ${versionCode(version.tag ?? version)}</span></p>
<ul class="facts"><li>${askedPin ? sentence(describeAskedPin(askedPin)) : evidence ? sentence(describeEvidence(evidence, instance)) : 'It is not promoted from another stage, so there is no evidence of its health.'}</li>
${changesUrl && !own?.url && markup`<li><a href="${changesUrl}" rel="noreferrer">See what changed in its source</a></li>`}
<li>It has waited ${lasting(at, now)}, and has ${approvers.length} of ${plural(needed, 'approval')}${approvers.length > 0 && ` (${approvers.join(', ')})`}.</li>
${version.digest && markup`<li>An approval counts for <code>${shortVersion(version.digest)}</code> alone.</li>`}</ul>${own && changeList({ ...own, notes: changesUrl && !own.url ? [] : own.notes })}`;
}

export function approvalRequest(
  { watch, request, watches }: OpenRequest,
  { var: { caller, fleet } }: Exchange,
  now: number,
): Html {
  const { result } = watch;
  const group =
    watches.length > 1 &&
    markup`<p>One answer counts for ${watches.map(({ status }) => status.alias).join(' and ')}, which move together.</p>`;
  const facts = markup`${requestFacts(request, watch, now)}${group}`;
  if (!fleet.rights.may('approve', result)) return markup`${facts}${NOT_YOURS}`;
  const answer = { alias: result.alias, version: formatVersion(request.version) };
  const approve = hasVoted(request, caller, now)
    ? markup`${VOTED}${button(orderLink('withdraw', result, { alias: result.alias }), 'Withdraw…')}`
    : button(orderLink('approve', result, answer), 'Approve…', 'primary');
  return markup`${facts}<p class="buttons">${approve}${button(orderLink('reject', result, answer), 'Reject…')}</p>`;
}

export function requestPlace({ status }: WatchView, exchange: Exchange): Html {
  const place = clusterAndInstance(status, exchange);
  return markup`<a href="${applicationLink(status)}">${status.application}</a>${environmentBadge(status, exchange)}${place && markup` <span class="faint small">${place}</span>`}`;
}

export const imagesOf = ({ watches }: OpenRequest): Html[] =>
  watches.map(
    ({ status: { artifact } }, index) => markup`${index > 0 && ', '}${artifact?.name}${kindBadge(artifact)}`,
  );

/** Equal for requests of which the same is to be said. */
function factsKey({ request: { replaces, version, findings, evidence }, watch }: OpenRequest): string {
  const upstreams = evidence?.healthyIn?.map(({ upstream }) => upstream);
  return JSON.stringify([replaces, version, findings, upstreams, watch.record.askedPin]);
}

/** The evidence and the changes, once for all that share them. What an approval would overrule is never folded away. */
export function groupFacts(open: readonly OpenRequest[], now: number): Html[] {
  const kinds = [...groupBy(open, factsKey).values()];
  return kinds.map((some, index) => {
    const [{ request, watch }] = some;
    const facts = requestFacts(request, watch, now);
    const isOpen = index === 0 || !!request.findings || !!watch.record.askedPin;
    if (kinds.length === 1) return facts;
    return markup`<details${isOpen && markup` open`}><summary>For ${watch.status.application}${some.length > 1 && ` and ${some.length - 1} more`}</summary>${facts}</details>`;
  });
}

function groupCard(
  open: NonEmpty<OpenRequest>,
  group: NonEmpty<PendingRequest>,
  exchange: Exchange,
  now: number,
): Html {
  const [[first], { caller, fleet }, { query }] = [open, exchange.var, exchange.env.request];
  const unlisted = Math.max(group.length - REQUESTS_PER_FORM, 0);
  const permitted = open.filter(({ watch }) => fleet.rights.may('approve', watch.status));
  const unanswered = permitted.filter(({ request }) => !hasVoted(request, caller, now));
  const link = (action: string): string =>
    linkTo('answer', {
      ...Object.fromEntries(query),
      page: '',
      done: '',
      at: '',
      action,
      group: requestGroupKey(group[0]),
    });
  const rows = open.map(({ watch, request }) => {
    const count = `${approversOf(request, now).length} of ${request.needed}`;
    return markup`<tr><td>${requestPlace(watch, exchange)}</td><td>${request.replaces && versionCode(request.replaces)}</td><td class="faint">${count}</td></tr>`;
  });
  const approve =
    unanswered.length > 0 ? button(link('approve'), `Approve in ${unanswered.length}…`, 'primary') : VOTED;
  return markup`<h3>${first.watch.status.artifact?.name.split('/').at(-1)} in ${plural(open.length + unlisted, 'Application')}</h3><p class="faint small">${imagesOf(first)}</p>${groupFacts(open, now)}
<table class="list requests"><thead><tr><th>Application</th><th>Runs</th><th>Approvals</th></tr></thead><tbody>${rows}</tbody></table>
${unlisted > 0 && markup`<p class="faint small">The other ${unlisted} follow once these are answered.</p>`}
${permitted.length > 0 ? markup`<p class="buttons">${approve}${button(link('reject'), 'Reject…')}</p>` : NOT_YOURS}`;
}

/** The groups that fit the page's filters. Those that wait for the caller come first, and so do their requests. */
export function requestGroupsFor(exchange: Exchange): NonEmpty<PendingRequest>[] {
  const { caller, fleet } = exchange.var;
  const all = requestsAmong(fleet.statuses);
  const matches = new Set(
    filterStatuses(
      exchange,
      all.flatMap(({ statuses }) => statuses),
    ),
  );
  const requests = all.filter(({ statuses }) => statuses.some((status) => matches.has(status)));
  const byTurn = groupBy(requests, (request) => waitsForCaller(request, caller, fleet.rights));
  return groupRequests([...(byTurn.get(true) ?? []), ...(byTurn.get(false) ?? [])]);
}

function nothingWaits({ env: { request }, var: { fleet } }: Exchange): Html {
  const named = fleet.statuses.find(({ application }) => application === request.query.get('application'));
  if (named)
    return emptyState(
      'Nothing waits here any more',
      markup`Somebody may have answered already. <a href="${applicationLink(named)}">See what happened in ${named.application}</a>.`,
    );
  if (request.query.get('q'))
    return emptyState(
      'Nothing matches',
      markup`Try other words, or <a href="${linkTo('approvals')}">show every request</a>.`,
    );
  return emptyState(
    'Nothing waits for approval',
    markup`An update appears here when its Application has an annotation such as <code>tagwire/approval: minor</code>.`,
  );
}

export async function approvalsPage(exchange: Exchange): Promise<ConsolePage> {
  const [{ context, request }, { caller, fleet }] = [exchange.env, exchange.var];
  const now = context.clock.now();
  const releases = releasesAmong(fleet.statuses).filter(
    ({ release, statuses }) => isAsking(release) && filterStatuses(exchange, statuses).length > 0,
  );
  const paging = pageOf([...releases, ...requestGroupsFor(exchange)], request.query, CARDS_PER_PAGE);
  const read = paging.items.map(async (group) => {
    if ('release' in group)
      return [
        {
          isMine: releaseWaitsForCaller(group, caller, fleet.rights),
          card: await releaseCard(group, exchange),
        },
      ];
    const [first, ...others] = await readRequests(fleet, group.slice(0, REQUESTS_PER_FORM), now);
    if (!first) return [];
    const isMine = [first, ...others].some(
      (one) => fleet.rights.may('approve', one.watch.status) && !hasVoted(one.request, caller, now),
    );
    const content =
      others.length > 0
        ? groupCard([first, ...others], group, exchange, now)
        : markup`<h3>${requestPlace(first.watch, exchange)}</h3><p class="faint small">${imagesOf(first)}</p>${approvalRequest(first, exchange, now)}`;
    return [
      { isMine, card: markup`<article class="card" id="g${requestGroupKey(group[0])}">${content}</article>` },
    ];
  });
  const open = (await Promise.all(read)).flat();

  const sections = [true, false].map((isMine) => {
    const cards = open.filter((one) => one.isMine === isMine).map(({ card }) => card);
    return (
      cards.length > 0 &&
      markup`<h2 class="group">${isMine ? 'Waiting for you' : 'Waiting for others'}</h2><div class="cards">${cards}</div>`
    );
  });
  const only = request.query.get('application') ?? request.query.get('image');
  const body = markup`<div class="title"><h1>Approvals</h1>${searchForm(exchange, 'Name, version or cluster')}</div>
${only && markup`<p class="faint">Only <b>${only}</b>. <a href="${linkTo('approvals')}">Show every request</a></p>`}
${open.length > 0 ? sections : nothingWaits(exchange)}${pager(exchange, paging)}`;
  return { title: 'Approvals', body, refreshSeconds: 60 };
}
