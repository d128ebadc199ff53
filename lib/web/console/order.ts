import { parseVersion } from '../../core/model/image.ts';
import { APPLICATION_ORDERS } from '../../core/model/journal.ts';
import { EVERYTHING } from '../../core/model/watch-id.ts';
import type { Exchange } from '../context.ts';
import { assertMayOrder, giveOrder, type OrderInput } from '../orders.ts';
import { movesWith, requestsAmong, stillOpen } from '../overview/requests.ts';
import { RequestRefused } from '../refusal.ts';
import type { WatchView } from '../visible-fleet.ts';
import { namedWatches } from './application.ts';
import { requestPlace } from './approvals.ts';
import { answerInput, givenReason, isOwnForm, previewText, reasonField, tryPreview } from './confirmation.ts';
import { markup } from './html.ts';
import { renderPage, type ConsolePage } from './layout.ts';
import { applicationLink } from './links.ts';
import { ORDER_FORMS } from './order-forms.ts';
import { button, hiddenFields, problemNotice } from './parts.ts';
import { releaseFacts, releaseOfApplication } from './release-card.ts';
import { formOf, seeOther, typedField } from './sign-in.ts';

/** The page between a button and its order: it says what will happen, and asks why. */

type PageOrder = keyof typeof ORDER_FORMS;

function askedOrder(exchange: Exchange): { name: PageOrder; input: OrderInput } {
  const [{ query }, form] = [exchange.env.request, formOf(exchange)];
  const name = APPLICATION_ORDERS.find((one) => one === query.get('action'));
  if (!name) throw new RequestRefused(404, 'There is no such action.');
  const [application = '', instance, alias] = ['name', 'instance', 'alias'].map(
    (key) => query.get(key) ?? undefined,
  );
  // A form is for one Application, and says nothing of what an order on everything would do.
  if (application === EVERYTHING) throw new RequestRefused(404, 'Name one Application.');
  const version = typedField(exchange, 'other')?.trim() || typedField(exchange, 'version');
  const [seen, group] = [form.get('seen') ?? undefined, form.get('group')?.split(',', 100)];
  return {
    name,
    input: {
      application,
      instance,
      alias: group ? undefined : alias,
      version,
      seen,
      group,
      untilNewer: (form.size > 0 ? form : query).has('until-newer') || undefined,
    },
  };
}

/** An answer for one watch of a group counts for all of them. */
function groupInput(
  name: PageOrder,
  watch: WatchView,
  watches: readonly WatchView[],
  tag: string | undefined,
  now: number,
): OrderInput | undefined {
  if (name !== 'approve' && name !== 'reject') return undefined;
  const members = watches.filter(({ status }) => movesWith(watch.status, status));
  const pending = requestsAmong(members.map(({ status }) => status)).filter((one) => one.tag === tag);
  const [open] = stillOpen(pending, members, now);
  return open && open.watches.length > 1 ? answerInput(open) : undefined;
}

export async function orderPage(exchange: Exchange, refused?: string): Promise<ConsolePage> {
  const [{ name, input }, { caller }] = [askedOrder(exchange), exchange.var];
  const [alias, now] = [
    exchange.env.request.query.get('alias') ?? undefined,
    exchange.env.context.clock.now(),
  ];
  const watches = await namedWatches(exchange);
  const watch = watches.find(({ result }) => result.alias === (alias ?? result.alias));
  if (!watch) throw new RequestRefused(404, 'The Application no longer watches that image or chart.');
  await assertMayOrder(exchange, name, input);

  // The preview and the form rest on the same reading, so the order does what the page says, or nothing.
  const typed = input.version ? (parseVersion(input.version) ?? { tag: input.version }) : undefined;
  const asSeen = groupInput(name, watch, watches, typed?.tag, now) ?? {
    ...input,
    alias,
    group: undefined,
    seen: watch.seen,
  };
  const isUnchosen = (name === 'pin' && (!!refused || !input.version)) || (!!refused && !isOwnForm(exchange));
  const { preview, refusal } = isUnchosen ? {} : await tryPreview(exchange, name, asSeen);
  // A pin's form can be corrected. Any other has nothing left to confirm.
  if (refusal && name !== 'pin') throw refused ? new RequestRefused(refusal.status, refused) : refusal;
  const version = preview?.changes[0]?.version ?? typed;
  const release = releaseOfApplication(
    watches.map(({ status }) => status),
    exchange,
  );
  const isOfRelease = !!release && !!input.version && release.release.id === input.version;
  const form = ORDER_FORMS[name]({ watch, version, untilNewer: !!input.untilNewer, now });
  const { question, facts, fields, confirm } = isOfRelease
    ? {
        ...form,
        question: `${form.confirm} the release ${release.release.name ?? ''}`.trim() + '?',
        facts: await releaseFacts(release, exchange),
      }
    : form;

  const problem = refused ?? refusal?.message;
  const images = watches
    .filter((one) => one === watch || asSeen.group?.includes(one.seen))
    .map(({ result }) => result.image);
  const hidden = {
    csrf: caller.csrfToken,
    seen: asSeen.seen,
    group: asSeen.group?.join(),
    version: asSeen.group && asSeen.version,
  };
  const body = markup`<form class="card narrow" method="post">${hiddenFields(hidden)}
<h1>${name === 'rollback' && !preview?.changed ? 'Roll back?' : question}</h1><p class="faint">${alias && markup`${images.join(' and ')} in `}${requestPlace(watch, exchange)}</p>
${problem && problemNotice(problem)}${facts}${!asSeen.group && fields}${preview && previewText(preview)}${reasonField(exchange, name !== 'sweep')}
<p class="buttons"><button class="primary">${confirm}</button>${name === 'pin' && markup`<button name="preview" value="yes" formnovalidate>Preview</button>`}${button(applicationLink(watch.status), 'Cancel')}</p></form>`;
  return { title: question, body };
}

export async function submitOrder(exchange: Exchange): Promise<Response> {
  const [{ name, input }, at] = [askedOrder(exchange), exchange.env.context.clock.now()];
  if (formOf(exchange).has('preview')) return exchange.html(renderPage(exchange, await orderPage(exchange)));
  await giveOrder(exchange, name, { ...input, note: givenReason(exchange) });
  return seeOther(exchange, applicationLink(input, { done: name, at }));
}
