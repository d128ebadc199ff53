import { fingerprint } from '../../core/model/collections.ts';
import type { OrderName } from '../../core/model/journal.ts';
import type { PartState } from '../../core/model/release.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { formatDuration, plural } from '../../core/model/words.ts';
import { releaseResultOf, versionName } from '../../core/status/release-words.ts';
import { waitingChanges } from '../../flows/queries/changes.ts';
import { storedReplies } from '../../flows/read/forge-replies.ts';
import type { Exchange } from '../context.ts';
import {
  answerableMember,
  hasApproved,
  isAsking,
  movingIn,
  releasesAmong,
  type ShownRelease,
} from '../overview/releases.ts';
import type { Tone } from '../overview/standing.ts';
import { changeList } from './changes.ts';
import { markup, type Html } from './html.ts';
import { applicationLink, orderLink } from './links.ts';
import { badge, button, environmentBadge, NOT_YOURS, sentence, versionCode, VOTED } from './parts.ts';

/** A release with its members, on the pages of approvals, of an Application and of an answer. */

const MEMBER_STATES: Record<PartState, [Tone, string]> = {
  stays: ['plain', 'Stays'],
  due: ['wait', 'To come'],
  'rolling-out': ['busy', 'Rolling out'],
  healthy: ['good', 'Healthy'],
  failed: ['bad', 'Failed'],
  'going-back': ['busy', 'Going back'],
  'rolled-back': ['ask', 'Rolled back'],
  left: ['ask', 'Set to another version'],
};

function memberTable({ release, statuses: [{ instance }] }: ShownRelease): Html | false {
  const rows = release.members.map(({ application, alias, order, from, to, state }) => {
    const move = markup`${versionCode(versionName(from))}${state !== 'stays' && markup` → ${versionCode(versionName(to))}`}`;
    return markup`<tr><td class="faint">${order}</td><td><a href="${applicationLink({ application, instance })}">${application}</a> <span class="faint small">${alias}</span><div class="line"><span>${move}</span>${release.state !== 'waiting' && badge(...MEMBER_STATES[state])}</div></td></tr>`;
  });
  return (
    rows.length > 0 &&
    markup`<table class="list requests"><thead><tr><th>Order</th><th>Member</th></tr></thead><tbody>${rows}</tbody></table>`
  );
}

/** With what each member would get, while people are asked. */
export async function releaseFacts(shown: ShownRelease, { env: { context } }: Exchange): Promise<Html> {
  const all = await waitingChanges(isAsking(shown.release) ? movingIn(shown) : [], storedReplies(context));
  const changes = all
    .filter(({ commits, findings, url }) => commits.length + findings.length > 0 || url)
    .map(
      (one) =>
        markup`<details open><summary>What changes in ${one.application} (${one.alias})</summary>${changeList(one)}</details>`,
    );
  const { provenForMs, unseen } = shown.release;
  const evidence =
    provenForMs !== undefined &&
    ` These versions were healthy together upstream for ${formatDuration(provenForMs)}.`;
  return markup`<p>${sentence(releaseResultOf(shown.release).message)}${evidence}</p>${memberTable(shown)}${!!unseen && markup`<p class="faint">It also has ${plural(unseen, 'member')} that you may not view.</p>`}${changes}`;
}

function releaseButtons(shown: ShownRelease, { var: { caller, fleet } }: Exchange): Html | false {
  const { release, statuses } = shown;
  if (release.wait?.cause === 'rejected') {
    const operated = statuses.find((status) => fleet.rights.may('operate', status));
    return (
      !!operated &&
      markup`<p class="buttons">${button(orderLink('retry', operated, { alias: operated.alias }), 'Ask for it again…')}</p>`
    );
  }
  if (!isAsking(release)) return false;
  const member = answerableMember(shown, fleet.rights);
  if (!member) return NOT_YOURS;
  const link = (action: OrderName, version?: string): string =>
    orderLink(action, member, { alias: member.alias, version });
  const approve = hasApproved(release, caller)
    ? markup`${VOTED}${button(link('withdraw'), 'Withdraw…')}`
    : button(link('approve', release.id), 'Approve the release…', 'primary');
  return markup`<p class="buttons">${approve}${button(link('reject', release.id), 'Reject…')}</p>`;
}

export async function releaseCard(shown: ShownRelease, exchange: Exchange): Promise<Html> {
  const {
    release,
    statuses: [first],
  } = shown;
  const title = release.name
    ? `Release ${release.name}`
    : `The revision and versions of ${first.application}`;
  return markup`<article class="card" id="r${fingerprint(release.key).slice(0, 8)}"><h3>${title}${environmentBadge(first, exchange)}</h3>${await releaseFacts(shown, exchange)}${releaseButtons(shown, exchange)}</article>`;
}

/** `own` are an Application's statuses, which are fresher than those of the fleet. */
export function releaseOfApplication(
  own: readonly WatchStatus[],
  { var: { fleet } }: Exchange,
): ShownRelease | undefined {
  const [shown] = releasesAmong(own);
  const others =
    releasesAmong(fleet.statuses).find(({ release }) => release.key === shown?.release.key)?.statuses ?? [];
  return (
    shown && {
      ...shown,
      statuses: [
        ...shown.statuses,
        ...others.filter(({ application }) => application !== shown.statuses[0].application),
      ],
    }
  );
}
