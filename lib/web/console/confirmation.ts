import { equalsSecret } from '../../adapters/net/constant-time.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { OrderName } from '../../core/model/journal.ts';
import { MAX_NOTE_LENGTH } from '../../core/orders/request.ts';
import { isBlank } from '../../flows/actions/act.ts';
import type { OrderPreview } from '../../flows/actions/preview.ts';
import type { Exchange } from '../context.ts';
import { previewFor, type OrderInput } from '../orders.ts';
import type { OpenRequest } from '../overview/requests.ts';
import { RequestRefused } from '../refusal.ts';
import { markup, type Html } from './html.ts';
import { renderPage, type ConsolePage } from './layout.ts';
import { sentence } from './parts.ts';
import { formOf, typedField } from './sign-in.ts';

/** What all forms share that confirm an order. */

/** A form that was refused, and is shown again as it was filled in. */
export type FormPage = (exchange: Exchange, problem?: string) => Promise<ConsolePage>;

export const previewLines = ({ message, effects }: OrderPreview): Html[] =>
  [...message.split('\n'), ...effects].map((line) => markup`<li>${sentence(line)}</li>`);

export function previewText(preview: OrderPreview): Html {
  if (!preview.changed) return markup`<p class="notice" role="status">${sentence(preview.message)}</p>`;
  return markup`<h3>If you confirm</h3><ul class="facts">${previewLines(preview)}</ul>`;
}

export function reasonField(exchange: Exchange, isRequired = true): Html {
  return markup`<label for="reason">Reason</label><input id="reason" name="reason" value="${typedField(exchange, 'reason')}" maxlength="${MAX_NOTE_LENGTH}" autocomplete="off" aria-describedby="recorded"${isRequired && markup` required`}>
<p class="faint small" id="recorded">It is recorded with your name, ${exchange.var.caller.actor}.</p>`;
}

/** A browser lets a required field through if it has only spaces. */
export function givenReason(exchange: Exchange): string | undefined {
  const reason = formOf(exchange).get('reason') ?? undefined;
  if (reason && isBlank(reason))
    throw new RequestRefused(400, 'The reason is blank. Say why in a few words.');
  return reason;
}

export function isOwnForm(exchange: Exchange): boolean {
  const { csrfToken } = exchange.var.caller;
  return !!csrfToken && equalsSecret(formOf(exchange).get('csrf') ?? '', csrfToken);
}

/** Whatever is wrong with a form, the person gets it back with what they typed. */
export const submitting =
  (page: FormPage, submit: (exchange: Exchange) => Promise<Response>) =>
  async (exchange: Exchange): Promise<Response> => {
    const again = async (problem: string, status: 400 | 403 | 409): Promise<Response> =>
      exchange.html(renderPage(exchange, await page(exchange, problem)), status);
    if (!isOwnForm(exchange))
      return again(
        'Nothing was done, because that form was from another session or another site. Check it, and confirm again.',
        403,
      );
    try {
      return await submit(exchange);
    } catch (error) {
      if (!(error instanceof RequestRefused) || (error.status !== 400 && error.status !== 409)) throw error;
      return again(error.message, error.status);
    }
  };

/** Undefined, with a sentence on why, for an order that would be refused as it stands. */
export async function tryPreview(
  exchange: Exchange,
  name: OrderName,
  input: OrderInput,
): Promise<{ preview?: OrderPreview; refusal?: RequestRefused }> {
  try {
    return { preview: await previewFor(exchange, name, { ...input, note: undefined }) };
  } catch (error) {
    if (error instanceof RequestRefused && error.status !== 503) return { refusal: error };
    throw error;
  }
}

/** The fields that tie an answer to the request that the person read, for one watch or for its whole group. */
export function answerInput({ watch: { status, seen }, request, watches }: OpenRequest): OrderInput {
  const { instance, application, alias } = status;
  return watches.length > 1
    ? { instance, application, version: request.version.tag, group: watches.map((one) => one.seen) }
    : { instance, application, alias: alias ?? undefined, version: formatVersion(request.version), seen };
}
