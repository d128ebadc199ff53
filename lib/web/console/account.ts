import { Rights } from '../../config/rights.ts';
import { unique } from '../../core/model/collections.ts';
import type { Caller } from '../access/caller.ts';
import { readCookie, SESSION_COOKIE } from '../access/session.ts';
import type { Exchange } from '../context.ts';
import { markup, type Html } from './html.ts';
import type { ConsolePage } from './layout.ts';
import { hiddenFields } from './parts.ts';

const UNKNOWN = {
  email: markup`Your provider gave no verified email address, so a grant to your address does not count. Ask whoever runs tagwire to set <code>access.oidc.userClaim</code>, or to name you by a group.`,
  groups: markup`You are in too many groups for your provider to list them, so no grant to a group counts. Ask whoever runs tagwire to have it send only the groups that are assigned to tagwire, or to name you in a grant.`,
};

/** Why a grant may miss a person. */
export const unknownNotices = ({ unknown = [] }: Caller): Html[] =>
  unknown.map((part) => markup`<p class="notice ask" role="status">${UNKNOWN[part]}</p>`);

function grantsTable({ grants }: Rights): Html {
  if (grants.length === 0)
    return markup`<p>No grant names you, so you see nothing. Ask whoever runs tagwire to add you to <code>access.grants</code>.</p>`;
  const rows = grants.map(
    ({ can, applications, environments }) =>
      markup`<tr><td>${unique(['view', ...can]).join(', ')}</td><td>${applications?.map((pattern) => markup`<code>${pattern}</code> `) ?? 'Every Application'}${environments && ` in ${environments.join(', ')}`}</td></tr>`,
  );
  return markup`<table class="list"><thead><tr><th>You may</th><th>Where</th></tr></thead><tbody>${rows}</tbody></table>`;
}

/** A person's session is their token. The holder of a named token has one already. */
function commandLine({ env: { context, request }, var: { caller } }: Exchange): Html | false {
  const isPerson =
    caller.csrfToken !== undefined && caller.subjects.some((subject) => subject.startsWith('user:'));
  return (
    isPerson &&
    markup`<h2>The command line</h2><p>With these two variables, commands such as <code>tagwire approve</code> act as you. The token lasts until you sign out, and for 12 hours at most.</p>
<details><summary>Show my token</summary><pre>export TAGWIRE_SERVER=${context.config.server}
export TAGWIRE_TOKEN=${readCookie(request, SESSION_COOKIE)}</pre></details>`
  );
}

export function accountPage(exchange: Exchange): ConsolePage {
  const { caller, fleet } = exchange.var;
  const body = markup`<section class="card narrow"><h1>${caller.actor}</h1>
<p class="faint">Grants can name you as ${caller.subjects.map((subject, index) => markup`${index > 0 && ', '}<code>${subject}</code>`)}.</p>
${unknownNotices(caller)}${grantsTable(fleet.rights)}${commandLine(exchange)}
<form method="post" action="./logout" class="buttons">${hiddenFields({ csrf: caller.csrfToken })}<button>Sign out</button></form></section>`;
  return { title: 'Your access', body };
}
