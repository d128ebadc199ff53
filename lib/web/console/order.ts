import { parseVersion } from '../../core/model/image.ts';
import { APPLICATION_ORDERS } from '../../core/model/journal.ts';
import { EVERYTHING } from '../../core/model/watch-id.ts';
import { MAX_NOTE_LENGTH } from '../../core/orders/request.ts';
import type { OrderPreview } from '../../flows/actions/preview.ts';
import type { Exchange } from '../context.ts';
import { assertMayOrder, giveOrder, previewFor, type OrderInput } from '../orders.ts';
import { RequestRefused } from '../refusal.ts';
import { namedWatches } from './application.ts';
import { environmentOf } from './environments.ts';
import { markup, type Html } from './html.ts';
import { renderPage, type ConsolePage } from './layout.ts';
import { applicationLink } from './links.ts';
import { ORDER_FORMS } from './order-forms.ts';
import { badge, button, hiddenFields, sentence } from './parts.ts';
import { formOf, seeOther } from './sign-in.ts';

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
  const version = form.get('other')?.trim() || (form.get('version') ?? query.get('version') ?? undefined);
  const [note, seen] = ['reason', 'seen'].map((key) => form.get(key) ?? undefined);
  return {
    name,
    input: {
      application,
      instance,
      alias,
      version,
      note,
      seen,
      untilNewer: form.has('until-newer') || undefined,
    },
  };
}

const problemNotice = (problem: string): Html =>
  markup`<p class="notice bad" role="alert">${badge('bad', sentence(problem))}</p>`;

function previewText({ changed, message, effects }: OrderPreview): Html {
  if (!changed) return markup`<p class="notice" role="status">${sentence(message)}</p>`;
  return markup`<h3>If you confirm</h3><ul class="facts">${[...message.split('\n'), ...effects].map((line) => markup`<li>${sentence(line)}</li>`)}</ul>`;
}

export async function orderPage(exchange: Exchange, problem?: string): Promise<ConsolePage> {
  const [{ name, input }, { caller }] = [askedOrder(exchange), exchange.var];
  const watch = (await namedWatches(exchange)).find(
    ({ result }) => result.alias === (input.alias ?? result.alias),
  );
  if (!watch) throw new RequestRefused(404, 'The Application no longer watches that image or chart.');
  await assertMayOrder(exchange, name, input);

  // The preview and the form rest on the same reading, so the order does what the page says, or nothing.
  const seen = watch.seen;
  const isUnchosen = !!problem || (name === 'pin' && !input.version);
  const preview = isUnchosen ? undefined : await previewFor(exchange, name, { ...input, seen });
  const { question, facts, fields, confirm } = ORDER_FORMS[name]({
    watch,
    version:
      preview?.changes[0]?.version ??
      (input.version ? (parseVersion(input.version) ?? { tag: input.version }) : undefined),
    untilNewer: !!input.untilNewer,
    now: exchange.env.context.clock.now(),
  });
  const { result } = watch;
  const body = markup`<form class="card narrow" method="post">${hiddenFields({ csrf: caller.csrfToken, seen })}
<h1>${name === 'rollback' && !preview?.changed ? 'Roll back?' : question}</h1><p class="faint">${input.alias && markup`${result.image} in `}<a href="${applicationLink(result)}">${result.application}</a> <span class="kind">${environmentOf(watch)}</span></p>
${problem && problemNotice(problem)}${facts}${fields}${preview && previewText(preview)}
<label for="reason">Reason</label><input id="reason" name="reason" value="${input.note}" maxlength="${MAX_NOTE_LENGTH}" autocomplete="off" aria-describedby="recorded"${name !== 'sweep' && markup` required`}>
<p class="faint small" id="recorded">It is recorded with your name, ${caller.actor}.</p>
<p class="buttons"><button class="primary">${confirm}</button>${name === 'pin' && markup`<button name="preview" value="yes" formnovalidate>Preview</button>`}${button(applicationLink(result), 'Cancel')}</p></form>`;
  return { title: question, body };
}

export async function submitOrder(exchange: Exchange): Promise<Response> {
  const [{ name, input }, at] = [askedOrder(exchange), exchange.env.context.clock.now()];
  try {
    if (formOf(exchange).has('preview'))
      return await exchange.html(renderPage(exchange, await orderPage(exchange)));
    await giveOrder(exchange, name, input);
  } catch (error) {
    if (!(error instanceof RequestRefused) || error.status !== 400) throw error;
    return exchange.html(renderPage(exchange, await orderPage(exchange, error.message)), 400);
  }
  return seeOther(exchange, applicationLink(input, { done: name, at }));
}
