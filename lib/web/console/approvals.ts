import { describeAskedPin } from '../../core/decision/pin.ts';
import { approversOf } from '../../core/ledger/approvals.ts';
import type { OneApplication } from '../../core/model/application.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { ApprovalRequest } from '../../core/model/record.ts';
import { plural, shortVersion } from '../../core/model/words.ts';
import { describeEvidence } from '../../core/status/gate-words.ts';
import type { Caller } from '../access/caller.ts';
import type { Exchange } from '../context.ts';
import { filterStatuses, pageOf } from '../filter.ts';
import type { WatchView } from '../visible-fleet.ts';
import { changeList } from './changes.ts';
import { environmentOf } from './environments.ts';
import { markup, type Html } from './html.ts';
import type { ConsolePage } from './layout.ts';
import { applicationLink, linkTo, orderLink } from './links.ts';
import {
  badge,
  button,
  emptyState,
  kindBadge,
  lasting,
  pager,
  searchForm,
  sentence,
  versionCode,
} from './parts.ts';
import { awaitingApproval, openRequests } from './standing.ts';

const WATCHES_PER_PAGE = 25;

const hasVoted = (request: ApprovalRequest, { actor }: Caller, now: number): boolean =>
  approversOf(request, now).some((approver) => approver.toLowerCase() === actor.toLowerCase());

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
  watch: WatchView,
  request: ApprovalRequest,
  { var: { caller, fleet } }: Exchange,
  now: number,
): Html {
  const [{ result }, facts] = [watch, requestFacts(request, watch, now)];
  if (!fleet.rights.may('approve', result))
    return markup`${facts}<p class="faint">Somebody with a grant to approve has to answer this.</p>`;
  const answer = { alias: result.alias, version: formatVersion(request.version) };
  const approve = hasVoted(request, caller, now)
    ? markup`${badge('good', 'You have approved')}${button(orderLink('withdraw', result, { alias: result.alias }), 'Withdraw…')}`
    : button(orderLink('approve', result, answer), 'Approve…', 'primary');
  return markup`${facts}<p class="buttons">${approve}${button(orderLink('reject', result, answer), 'Reject…')}</p>`;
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
  const mayApprove = (target: OneApplication): boolean => fleet.rights.may('approve', target);
  const waiting = filterStatuses(awaitingApproval(fleet.statuses), request.query, context.naming);
  const paging = pageOf(
    [...waiting.filter(mayApprove), ...waiting.filter((status) => !mayApprove(status))],
    request.query,
    WATCHES_PER_PAGE,
  );
  const open = (await fleet.watches(paging.items)).flatMap((watch) =>
    openRequests(watch, now).map((asked) => ({
      watch,
      asked,
      isMine: mayApprove(watch.result) && !hasVoted(asked, caller, now),
    })),
  );

  const sections = [true, false].map((isMine) => {
    const cards = open
      .filter((one) => one.isMine === isMine)
      .map(({ watch, asked }) => {
        const { application, artifact } = watch.status;
        return markup`<article class="card"><h3><a href="${applicationLink(watch.result)}">${application}</a> <span class="kind">${environmentOf(watch)}</span></h3><p class="faint small">${artifact?.name}${kindBadge(artifact)}</p>${approvalRequest(watch, asked, exchange, now)}</article>`;
      });
    return (
      cards.length > 0 &&
      markup`<h2 class="group">${isMine ? 'Waiting for you' : 'Waiting for others'}</h2><div class="cards">${cards}</div>`
    );
  });
  const only = request.query.get('application');
  const body = markup`<div class="title"><h1>Approvals</h1>${searchForm(exchange, 'Name or version')}</div>
${only && markup`<p class="faint">Only <b>${only}</b>. <a href="${linkTo('approvals')}">Show every request</a></p>`}
${open.length > 0 ? sections : nothingWaits(exchange)}${pager(exchange, paging)}`;
  return { title: 'Approvals', body };
}
