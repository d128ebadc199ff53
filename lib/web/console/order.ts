import { ORDER_NAMES, type OrderName } from '../../core/model/journal.ts';
import { EVERYTHING } from '../../core/model/watch-id.ts';
import { MAX_NOTE_LENGTH } from '../../flows/actions/act.ts';
import type { Exchange } from '../context.ts';
import { giveOrder, notGranted, permissionFor } from '../orders.ts';
import { RequestRefused } from '../refusal.ts';
import { namedWatches } from './application.ts';
import { environmentOf } from './environments.ts';
import { markup } from './html.ts';
import { renderPage, type ConsolePage } from './layout.ts';
import { applicationLink } from './links.ts';
import { badge, button, hiddenFields, sentence } from './parts.ts';
import { PREVIEWS } from './previews.ts';
import { formOf, seeOther } from './sign-in.ts';

/** The page between a button and its order: it says what will happen, and asks why. */

function orderNamed({ env: { request } }: Exchange): OrderName {
  const name = ORDER_NAMES.find((one) => one === request.query.get('action'));
  if (name) return name;
  throw new RequestRefused(404, 'There is no such action.');
}

export async function orderPage(exchange: Exchange, problem?: string): Promise<ConsolePage> {
  const [{ context, request }, { caller, fleet }] = [exchange.env, exchange.var];
  const [name, watches, typed] = [orderNamed(exchange), await namedWatches(exchange), formOf(exchange)];
  const alias = request.query.get('alias');
  const watch = watches.find(({ result }) => result.alias === (alias ?? result.alias));
  if (!watch) throw new RequestRefused(404, 'The Application no longer watches that image or chart.');
  const { result } = watch;
  if (!fleet.rights.may(permissionFor(name), result)) throw notGranted(caller, name, result.application);

  const version = request.query.get('version') ?? typed.get('version');
  const { question, consequences, fields, confirm } = PREVIEWS[name]({
    watch,
    version,
    now: context.clock.now(),
  });
  const body = markup`<form class="card narrow" method="post">${hiddenFields({ csrf: caller.csrfToken })}
<h1>${question}</h1><p class="faint">${alias && markup`${result.image} in `}<a href="${applicationLink(result)}">${result.application}</a> <span class="kind">${environmentOf(watch)}</span></p>
${problem && markup`<p class="notice bad" role="alert">${badge('bad', sentence(problem))}</p>`}${consequences}${fields}
<label for="reason">Reason</label><input id="reason" name="reason" value="${typed.get('reason')}" maxlength="${MAX_NOTE_LENGTH}" autocomplete="off" aria-describedby="recorded"${name !== 'sweep' && markup` required`}>
<p class="faint small" id="recorded">It is recorded with your name, ${caller.actor}.</p>
<p class="buttons"><button class="primary">${confirm}</button>${button(applicationLink(result), 'Cancel')}</p></form>`;
  return { title: question, body };
}

export async function submitOrder(exchange: Exchange): Promise<Response> {
  const [{ context, request }, name, form] = [exchange.env, orderNamed(exchange), formOf(exchange)];
  const [application = '', instance, alias] = ['name', 'instance', 'alias'].map(
    (key) => request.query.get(key) ?? undefined,
  );
  const version = form.get('other')?.trim() || (form.get('version') ?? undefined);
  // A form is for one Application, and says nothing of what an order on everything would do.
  if (application === EVERYTHING) throw new RequestRefused(404, 'Name one Application.');
  try {
    await giveOrder(exchange, name, {
      application,
      instance,
      alias,
      version,
      note: form.get('reason') ?? undefined,
    });
  } catch (error) {
    if (!(error instanceof RequestRefused) || error.status !== 400) throw error;
    return exchange.html(renderPage(exchange, await orderPage(exchange, error.message)), 400);
  }
  return seeOther(
    exchange,
    applicationLink({ application, instance }, { done: name, at: context.clock.now() }),
  );
}
