import { createHmac, randomUUID } from 'node:crypto';
import { generateCookie } from 'hono/cookie';
import { parse } from 'hono/utils/cookie';
import { equalsSecret } from '../../adapters/net/constant-time.ts';
import type { OidcConfig } from '../../config/access.ts';
import { STATUS_TOKEN_SUBJECT } from '../../config/rights.ts';
import { fingerprint } from '../../core/model/collections.ts';
import { HOUR, SECOND } from '../../core/model/duration.ts';
import type { WebRequest } from '../../core/model/web.ts';
import { SIGN_OUTS } from '../../flows/store/partitions.ts';
import type { WebContext, WebEnv } from '../context.ts';
import { RequestRefused } from '../refusal.ts';
import type { Caller } from './caller.ts';
import { sealClaims, unsealClaims } from './sealed.ts';

export const SESSION_COOKIE = 'tagwire_session';
/** What the cookie holds after a sign-out. */
export const SIGNED_OUT = 'signed-out';
export const SESSION_MS = 12 * HOUR;

const hmac = (key: string, text: string): string =>
  createHmac('sha256', key).update(text).digest('base64url');

const signed = (token: string, terms: string): string => `${terms}.${hmac(token, `session until ${terms}`)}`;

/** The cookie proves that the token was shown, without holding it. A new token ends every session. */
export const tokenSession = (token: string, until: number): string =>
  signed(token, `${until}-${randomUUID()}`);

export const personSession = (context: WebContext, oidc: OidcConfig, person: Caller): Promise<string> =>
  sealClaims(context, oidc, 'session', { ...person, jti: randomUUID() }, SESSION_MS);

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
  const person = await unsealClaims<Caller & { exp: number; jti?: string }>(context, oidc, 'session', sealed);
  if (!person) return undefined;
  const { actor, subjects, unknown, exp, jti } = person;
  // From the claims, since several spellings of a sealed text decode to the same bytes.
  return { actor, subjects, unknown, session: { id: fingerprint(actor, exp, jti), until: exp * SECOND } };
}

async function sessionHolder(context: WebContext, session: string): Promise<Caller | undefined> {
  const [, terms] = /^(\d+(?:-[\w-]+)?)\.[\w-]+$/.exec(session) ?? [];
  if (!terms) return signedInPerson(context, session);
  const until = Number.parseInt(terms, 10);
  if (until <= context.clock.now()) return undefined;
  const holder = await holderOf(context, (token) => equalsSecret(session, signed(token, terms)));
  return holder && { ...holder, session: { id: fingerprint(session), until } };
}

/** By the bearer token if there is one, and else by the cookie. A person's session also serves as their bearer token. */
async function claimedCaller({ context, request }: WebEnv['Bindings']): Promise<Caller | undefined> {
  const bearer = /^Bearer +(.*)$/i.exec(request.headers.authorization ?? '')?.[1]?.trim();
  if (bearer !== undefined) return (await signedInPerson(context, bearer)) ?? tokenHolder(context, bearer);
  const session = readCookie(request, SESSION_COOKIE) ?? '';
  const caller = await sessionHolder(context, session);
  return caller && { ...caller, csrfToken: hmac(session, 'csrf') };
}

/** It refuses a session that was signed out, whichever process ended it. */
export async function identifyCaller(env: WebEnv['Bindings']): Promise<Caller | undefined> {
  const caller = await claimedCaller(env);
  const ended = caller?.session && (await env.context.store.get(SIGN_OUTS, [caller.session.id]));
  if (ended && ended.size + ended.damaged.length > 0)
    throw new RequestRefused(
      401,
      'That session was signed out, which also ended its personal token. Sign in again.',
    );
  return caller;
}

export async function endSession({ store }: WebContext, { session }: Caller): Promise<void> {
  // The margin is for the clocks of other machines.
  if (session)
    await store.put(SIGN_OUTS, [{ key: session.id, value: true, expiresAt: session.until + HOUR }]);
}
