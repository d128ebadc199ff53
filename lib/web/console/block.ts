import { fingerprint } from '../../core/model/collections.ts';
import { formatVersion } from '../../core/model/image.ts';
import { EVERYTHING } from '../../core/model/watch-id.ts';
import type { OrderPreview } from '../../flows/actions/preview.ts';
import type { Exchange } from '../context.ts';
import { giveOrder, previewFor, type OrderInput } from '../orders.ts';
import { RequestRefused } from '../refusal.ts';
import { givenReason, previewText, reasonField } from './confirmation.ts';
import { markup } from './html.ts';
import type { ConsolePage } from './layout.ts';
import { linkTo } from './links.ts';
import { briefVersion, button, hiddenFields, problemNotice } from './parts.ts';
import { formOf, seeOther } from './sign-in.ts';
import { namedVersion } from './version.ts';

/** The page between a version's Block or Unblock button and its order. */

function askedBlock(exchange: Exchange): { name: 'block' | 'unblock'; input: OrderInput; back: string } {
  const name = exchange.env.request.query.get('action');
  if (name !== 'block' && name !== 'unblock') throw new RequestRefused(404, 'There is no such action.');
  const { image, version } = namedVersion(exchange);
  const named = { image, version: formatVersion(version) };
  return { name, input: { application: EVERYTHING, ...named }, back: linkTo('version', named) };
}

const shownOf = ({ changes }: OrderPreview): string => fingerprint(changes.map(({ message }) => message));

export async function blockPage(exchange: Exchange, problem?: string): Promise<ConsolePage> {
  const { name, input, back } = askedBlock(exchange);
  const [preview, verb] = [await previewFor(exchange, name, input), name === 'block' ? 'Block' : 'Unblock'];
  const title = `${verb} ${briefVersion(input.version ?? '')}?`;
  const body = markup`<form class="card narrow" method="post">${hiddenFields({ csrf: exchange.var.caller.csrfToken, shown: shownOf(preview) })}
<h1>${title}</h1><p class="faint">${input.image}</p>${problem && problemNotice(problem)}${previewText(preview)}${reasonField(exchange)}
<p class="buttons"><button class="primary">${verb}</button>${button(back, 'Cancel')}</p></form>`;
  return { title, body };
}

export async function submitBlock(exchange: Exchange): Promise<Response> {
  const { name, input, back } = askedBlock(exchange);
  const shown = name === 'block' && formOf(exchange).get('shown');
  if (shown && shown !== shownOf(await previewFor(exchange, name, input)))
    throw new RequestRefused(
      409,
      'Nothing was done, because the version has moved since you looked. Read what would happen now, and confirm again.',
    );
  await giveOrder(exchange, name, { ...input, note: givenReason(exchange) });
  return seeOther(exchange, back);
}
