import { createHmac } from 'node:crypto';
import { generateCookie } from 'hono/cookie';
import { parse } from 'hono/utils/cookie';
import { equalsSecret } from '../../adapters/net/constant-time.ts';
import { STATUS_TOKEN_SUBJECT } from '../../config/rights.ts';
import { HOUR, SECOND } from '../../core/model/duration.ts';
import type { WebRequest } from '../../core/model/web.ts';
import type { WebContext, WebEnv } from '../context.ts';
import type { Caller } from './caller.ts';
import { unsealClaims } from './sealed.ts';

export const SESSION_COOKIE = 'tagwire_session';
export const SESSION_MS = 12 * HOUR;

const hmac = (key: string, text: string): string =>
  createHmac('sha256', key).update(text).digest('base64url');

/** The cookie proves that the token was shown, without holding it. A new token ends every session. */
export const tokenSession = (token: string, until: number): string =>
  `${until}.${hmac(token, `session until ${until}`)}`;

export const readCookie = ({ headers }: WebRequest, name: string): string | undefined =>
  parse(headers.cookie ?? '', name)[name];

/** `Strict` would drop the cookie on the way back from the provider, and from a notification's link. */
export function cookieHeader(
  { context, request }: WebEnv['Bindings'],
  name: string,
  value: string,
  lifetimeMs: number,
): Record<string, string> {
  const secure =
    request.headers['x-forwarded-proto'] === 'https' || /^https:/i.test(context.config.server ?? '');
  const options = { maxAge: lifetimeMs / SECOND, httpOnly: true, sameSite: 'Lax', secure } as const;
  return { 'set-cookie': generateCookie(name, value, options) };
}

/** The holder of the first token that fits. One that cannot be read locks out nobody but its own holder. */
async function holderOf(context: WebContext, fits: (token: string) => boolean): Promise<Caller | undefined> {
  const { config } = context;
  const named = Object.entries(config.access?.tokens ?? {}).map(
    ([name, reference]) => [`token:${name}`, reference] as const,
  );
  const all = config.status ? [...named, [STATUS_TOKEN_SUBJECT, config.status.token] as const] : named;
  const tokens = await Promise.allSettled(all.map(([, reference]) => context.secret(reference)));
  const [actor] = all[tokens.findIndex((token) => token.status === 'fulfilled' && fits(token.value))] ?? [];
  if (actor) return { actor, subjects: [actor] };
  const unread = tokens.find((token) => token.status === 'rejected');
  if (unread) throw unread.reason;
  return undefined;
}

export const tokenHolder = (context: WebContext, given: string): Promise<Caller | undefined> =>
  holderOf(context, (token) => equalsSecret(given, token));

async function signedInPerson(context: WebContext, sealed: string): Promise<Caller | undefined> {
  const oidc = context.config.access?.oidc;
  if (!oidc || sealed.split('.').length !== 5) return undefined;
  const person = await unsealClaims<Caller>(context, oidc, 'session', sealed);
  return person && { actor: person.actor, subjects: person.subjects };
}

async function sessionHolder(context: WebContext, session: string): Promise<Caller | undefined> {
  const until = Number(/^(\d+)\.[\w-]+$/.exec(session)?.[1]);
  if (!until) return signedInPerson(context, session);
  if (until <= context.clock.now()) return undefined;
  return holderOf(context, (token) => equalsSecret(session, tokenSession(token, until)));
}

/** By the bearer token if there is one, and else by the cookie. A person's session also serves as their bearer token. */
export async function identifyCaller({ context, request }: WebEnv['Bindings']): Promise<Caller | undefined> {
  const bearer = /^Bearer +(.*)$/i.exec(request.headers.authorization ?? '')?.[1]?.trim();
  if (bearer !== undefined) return (await signedInPerson(context, bearer)) ?? tokenHolder(context, bearer);
  const session = readCookie(request, SESSION_COOKIE) ?? '';
  const caller = await sessionHolder(context, session);
  return caller && { ...caller, csrfToken: hmac(session, 'csrf') };
}
