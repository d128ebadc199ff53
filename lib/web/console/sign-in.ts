import { Hono } from 'hono';
import type { OidcConfig } from '../../config/access.ts';
import { isRecord } from '../../core/model/collections.ts';
import { MINUTE } from '../../core/model/duration.ts';
import { messageOf } from '../../core/model/fault.ts';
import { excerpt } from '../../core/model/words.ts';
import type { SignInAttempt } from '../access/oidc.ts';
import { sealClaims, unsealClaims } from '../access/sealed.ts';
import {
  cookieHeader,
  readCookie,
  SESSION_COOKIE,
  SESSION_MS,
  tokenHolder,
  tokenSession,
} from '../access/session.ts';
import type { Exchange, WebContext, WebEnv } from '../context.ts';
import { RequestRefused } from '../refusal.ts';
import { markup, type Html } from './html.ts';
import { renderPage } from './layout.ts';
import { linkTo, ownPage } from './links.ts';
import { button, hiddenFields } from './parts.ts';

const ATTEMPT_COOKIE = 'tagwire_sign_in';
const ATTEMPT_MS = 10 * MINUTE;

export const formOf = ({ env }: Exchange): URLSearchParams =>
  new URLSearchParams(env.request.body.toString());

/** The page to go on to. A form that was sent after its session had ended is shown again. */
function nextPage(exchange: Exchange): string {
  const { method, path, query } = exchange.env.request;
  const given = method === 'POST' ? formOf(exchange).get('next') : null;
  return ownPage(given ?? `.${path}${query.size > 0 ? `?${query.toString()}` : ''}`);
}

export function signInPage(exchange: Exchange, problem: string): Html {
  const { access, status } = exchange.env.context.config;
  const next = nextPage(exchange);
  const oidc = access?.oidc;
  const takesTokens = !!status || Object.keys(access?.tokens ?? {}).length > 0;
  const body = markup`<section class="card narrow sign-in"><h1>Sign in</h1><p class="faint">See what runs where, and act on it.</p>
${problem && markup`<p class="notice bad" role="alert">${problem}</p>`}
${oidc && button(linkTo('login', { next }), `Sign in with ${new URL(oidc.issuer).hostname}`, 'primary')}
${oidc && takesTokens && markup`<p class="or">or</p>`}
${
  takesTokens &&
  markup`<form method="post" action="./">${hiddenFields({ next })}<label for="token">Access token or status token</label>
<input id="token" name="token" type="password" autocomplete="current-password" required${!oidc && markup` autofocus`}>
<button class="${oidc ? 'plain' : 'primary'}">Sign in with the token</button></form>`
}
<p class="faint small">If you have no login, ask whoever runs tagwire. Logins are set under <code>access</code> in tagwire.yaml.</p></section>`;
  return renderPage(exchange, { title: 'Sign in', body });
}

export const seeOther = (exchange: Exchange, location: string, headers = {}): Response =>
  exchange.body(null, 303, { location, ...headers });

async function signInByToken(exchange: Exchange): Promise<Response> {
  const { context, request } = exchange.env;
  // No session exists yet that a CSRF token could be bound to.
  if (request.headers['sec-fetch-site'] === 'cross-site')
    throw new RequestRefused(401, 'Another site sent that form. Sign in here instead.');
  const token = formOf(exchange).get('token')?.trim() ?? '';
  if (!(await tokenHolder(context, token)))
    throw new RequestRefused(401, 'That is not the token of anybody here. Check it, and try again.');
  const session = tokenSession(token, context.clock.now() + SESSION_MS);
  return seeOther(
    exchange,
    nextPage(exchange),
    cookieHeader(exchange.env, SESSION_COOKIE, session, SESSION_MS),
  );
}

function oidcOf({ env }: Exchange): OidcConfig {
  const oidc = env.context.config.access?.oidc;
  if (oidc) return oidc;
  throw new RequestRefused(404, 'Signing in with a provider needs access.oidc in the configuration.');
}

function providerFailed({ log }: WebContext, error: unknown): never {
  const code = isRecord(error) && typeof error.error === 'string' ? ` (${excerpt(error.error, 60)})` : '';
  log.warn(`A sign-in by OIDC failed: ${messageOf(error)}${code}`);
  throw new RequestRefused(
    401,
    `The sign-in with the provider failed${code}. Try again. If it lasts, tagwire's log says why.`,
  );
}

async function goToProvider(exchange: Exchange): Promise<Response> {
  const [{ context, request }, oidc] = [exchange.env, oidcOf(exchange)];
  const { beginSignIn } = await import('../access/oidc.ts');
  const { url, attempt } = await beginSignIn(context, oidc, ownPage(request.query.get('next'))).catch(
    (error: unknown) => providerFailed(context, error),
  );
  const sealed = await sealClaims(context, oidc, 'sign-in', attempt, ATTEMPT_MS);
  return seeOther(exchange, url, cookieHeader(exchange.env, ATTEMPT_COOKIE, sealed, ATTEMPT_MS));
}

async function returnFromProvider(exchange: Exchange): Promise<Response> {
  const [{ context, request }, oidc] = [exchange.env, oidcOf(exchange)];
  const attempt = await unsealClaims<SignInAttempt>(
    context,
    oidc,
    'sign-in',
    readCookie(request, ATTEMPT_COOKIE) ?? '',
  );
  if (!attempt)
    throw new RequestRefused(
      401,
      `The sign-in took too long, or did not begin at ${context.config.server}. Try again.`,
    );
  const { finishSignIn } = await import('../access/oidc.ts');
  const person = await finishSignIn(context, oidc, request.query, attempt).catch((error: unknown) =>
    providerFailed(context, error),
  );
  context.log.info('Signed in', { actor: person.actor });
  const session = await sealClaims(context, oidc, 'session', person, SESSION_MS);
  return seeOther(exchange, attempt.next, cookieHeader(exchange.env, SESSION_COOKIE, session, SESSION_MS));
}

/** These need no caller. */
export const signInRoutes = new Hono<WebEnv>()
  .post('/', signInByToken)
  .get('/login', goToProvider)
  .get('/callback', returnFromProvider);
