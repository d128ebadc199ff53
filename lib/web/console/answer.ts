import pLimit from 'p-limit';
import * as z from 'zod/mini';
import { approversOf } from '../../core/ledger/approvals.ts';
import { unique } from '../../core/model/collections.ts';
import { messageOf } from '../../core/model/fault.ts';
import { formatVersion } from '../../core/model/image.ts';
import { parseJson } from '../../core/model/parsing.ts';
import { plural } from '../../core/model/words.ts';
import { MAX_NOTE_LENGTH } from '../../core/orders/request.ts';
import type { Exchange } from '../context.ts';
import { giveOrder, type OrderInput } from '../orders.ts';
import { isAmongApprovers, readRequests, requestGroupKey } from '../overview/requests.ts';
import { RequestRefused } from '../refusal.ts';
import { groupFacts, imagesOf, requestGroupsFor, requestPlace, REQUESTS_PER_FORM } from './approvals.ts';
import { answerInput, givenReason, isOwnForm, reasonField, tryPreview } from './confirmation.ts';
import { markup } from './html.ts';
import { renderPage, type ConsolePage } from './layout.ts';
import { applicationLink, linkTo } from './links.ts';
import { briefVersion, button, hiddenFields, problemNotice, sentence, toneSign } from './parts.ts';
import { formOf } from './sign-in.ts';

/** One form that approves or rejects a version in many Applications. */

// Orders count themselves in one entry of the store.
const ORDERS_AT_ONCE = 4;
const VERBS = { approve: 'Approve', reject: 'Reject' };

const maybeText = z.optional(z.string());
const chosenAnswer = z.object({
  instance: z.string(),
  application: z.string().check(z.includes('/')),
  version: maybeText,
  alias: maybeText,
  seen: maybeText,
  group: z.optional(z.array(z.string()).check(z.minLength(1), z.maxLength(100))),
});

function askedAction({ env: { request } }: Exchange): keyof typeof VERBS {
  const action = request.query.get('action');
  if (action === 'approve' || action === 'reject') return action;
  throw new RequestRefused(404, 'There is no such action.');
}

const chosenAnswers = (exchange: Exchange): (OrderInput | undefined)[] =>
  unique(formOf(exchange).getAll('request')).map((text) => chosenAnswer.safeParse(parseJson(text)).data);

export async function answerPage(exchange: Exchange, problem?: string): Promise<ConsolePage> {
  const [{ context, request }, { caller, fleet }] = [exchange.env, exchange.var];
  const [action, now] = [askedAction(exchange), context.clock.now()];
  const group =
    requestGroupsFor(exchange).find(([one]) => requestGroupKey(one) === request.query.get('group')) ?? [];
  const permitted = group.filter(({ statuses }) => fleet.rights.may('approve', statuses[0]));
  if (group.length > 0 && permitted.length === 0)
    throw new RequestRefused(403, 'Somebody with a grant to approve has to answer this.');
  const open = (await readRequests(fleet, permitted.slice(0, REQUESTS_PER_FORM), now)).filter(
    (one) => action === 'reject' || !isAmongApprovers(approversOf(one.request, now), caller),
  );
  const [first] = open;
  if (!first)
    throw new RequestRefused(
      409,
      'None of those requests waits for you any more. Somebody may have answered already.',
    );

  const chosen = problem ? chosenAnswers(exchange) : undefined;
  const choices = open.map(async (one) => {
    const input = answerInput(one);
    const { preview, refusal } =
      isOwnForm(exchange) || !problem ? await tryPreview(exchange, action, input) : {};
    const isChosen =
      chosen?.some(
        (other) => other?.instance === input.instance && other?.application === input.application,
      ) ?? true;
    const effects = refusal ? [refusal.message] : (preview?.effects ?? []);
    const missing = action === 'approve' ? one.request.needed - approversOf(one.request, now).length - 1 : 0;
    return markup`<label class="choice tall"><input type="checkbox" name="request" value="${JSON.stringify(input)}"${refusal ? markup` disabled` : isChosen && markup` checked`}><span>${requestPlace(one.watch, exchange)}
${effects.map((line) => markup`<small>${sentence(line)}</small>`)}${missing > 0 && markup`<small>It then needs ${plural(missing, 'more approval')}, by somebody else.</small>`}</span></label>`;
  });
  const question = `${VERBS[action]} ${briefVersion(first.request.version.tag ?? formatVersion(first.request.version))}?`;
  const body = markup`<form class="card narrow" method="post">${hiddenFields({ csrf: caller.csrfToken })}
<h1>${question}</h1><p class="faint">${imagesOf(first)}</p>${problem && problemNotice(problem)}${groupFacts(open, now)}
<fieldset><legend>If you confirm</legend>${await Promise.all(choices)}</fieldset>${reasonField(exchange)}
<p class="buttons"><button class="primary">${VERBS[action]}</button>${button(linkTo('approvals'), 'Cancel')}</p></form>`;
  return { title: question, body };
}

/** Each is an order of its own, so one that is refused stops no other. */
export async function submitAnswers(exchange: Exchange): Promise<Response> {
  const [action, note, chosen] = [askedAction(exchange), givenReason(exchange), chosenAnswers(exchange)];
  const inputs = chosen.filter((one) => one !== undefined);
  if (inputs.length === 0 || inputs.length !== chosen.length || inputs.length > REQUESTS_PER_FORM)
    throw new RequestRefused(400, `Choose from 1 to ${REQUESTS_PER_FORM} Applications.`);
  if (note && note.length > MAX_NOTE_LENGTH)
    throw new RequestRefused(400, `Shorten the reason to ${MAX_NOTE_LENGTH} characters.`);

  const answers = await pLimit(ORDERS_AT_ONCE).map(inputs, (input) =>
    giveOrder(exchange, action, { ...input, note }).then(
      ({ message }) => ({ input, isTaken: true, message }),
      (error: unknown) => {
        if (error instanceof RequestRefused) return { input, isTaken: false, message: error.message };
        exchange.env.context.log.error(`Cannot ${action} in ${input.application}: ${messageOf(error)}`);
        return {
          input,
          isTaken: false,
          message: "It may not have been stored. Look at it again. tagwire's log says why.",
        };
      },
    ),
  );
  const taken = answers.filter(({ isTaken }) => isTaken).length;
  const items = answers
    .toSorted((a, b) => Number(a.isTaken) - Number(b.isTaken))
    .map(
      ({ input, isTaken, message }) =>
        markup`<li>${toneSign(isTaken ? 'good' : 'bad')}<div><p><a href="${applicationLink(input)}">${input.application}</a>${exchange.env.context.config.argocd.length > 1 && ` in ${input.instance}`}</p><p class="faint">${sentence(message)}</p></div></li>`,
    );
  const title = `${action === 'approve' ? 'Approved' : 'Rejected'} in ${taken} of ${plural(answers.length, 'Application')}`;
  const body = markup`<section class="card narrow"><h1 role="status">${title}</h1><ol class="timeline">${items}</ol>
<p class="buttons">${button(linkTo('approvals'), 'Back to the approvals')}${button('./', 'See the releases')}</p></section>`;
  return exchange.html(renderPage(exchange, { title, body }), taken > 0 ? 200 : 409);
}
