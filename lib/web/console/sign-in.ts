import { Hono } from 'hono';
import type { OidcConfig } from '../../config/access.ts';
import { isRecord } from '../../core/model/collections.ts';
import { DAY, HOUR } from '../../core/model/duration.ts';
import { messageOf } from '../../core/model/fault.ts';
import { searchOf } from '../../core/model/web.ts';
import { excerpt } from '../../core/model/words.ts';
import type { SignInAttempt } from '../access/oidc.ts';
import { sealClaims, unsealClaims } from '../access/sealed.ts';
import {
  cookieHeader,
  endSession,
  personSession,
  readCookie,
  SESSION_COOKIE,
  SESSION_MS,
  SIGNED_OUT,
  tokenHolder,
  tokenSession,
} from '../access/session.ts';
import type { Exchange, WebEnv } from '../context.ts';
import { RequestRefused } from '../refusal.ts';
import { markup, type Html } from './html.ts';
import { renderPage } from './layout.ts';
import { linkTo, ownPage } from './links.ts';
import { button, hiddenFields } from './parts.ts';

const ATTEMPT_COOKIE = 'tagwire_sign_in';
const ATTEMPT_MS = HOUR;
// A browser drops a cookie of more than 4,096 bytes, and sealing adds a third.
const MAX_COOKIE_BYTES = 3900;
const MAX_ATTEMPTS_BYTES = 2700;
/** The fields of a form that a person types or chooses. */
const TYPED_FIELDS = ['reason', 'version', 'other', 'until-newer'];

export const formOf = ({ env }: Exchange): URLSearchParams =>
  new URLSearchParams(env.request.body.toString());

/** What a person entered in a form, or had entered before they were asked to sign in. */
export const typedField = (exchange: Exchange, name: string): string | undefined =>
  formOf(exchange).get(name) ?? exchange.env.request.query.get(name) ?? undefined;

/** The page to go on to. A form that was sent after its session had ended is shown again, as it was filled in. */
function nextPage(exchange: Exchange): string {
  const [{ path, query }, form] = [exchange.env.request, formOf(exchange)];
  const given = form.get('next');
  if (given !== null) return ownPage(given);
  const typed = Object.fromEntries(
    TYPED_FIELDS.filter((name) => form.get(name)).map((name) => [name, form.get(name)]),
  );
  const links = [typed, {}].map((more) => `.${path}${searchOf({ ...Object.fromEntries(query), ...more })}`);
  return links.find((link) => ownPage(link) === link) ?? './';
}

const hasSignedOut = ({ env }: Exchange): boolean => readCookie(env.request, SESSION_COOKIE) === SIGNED_OUT;

export function signInPage(exchange: Exchange, problem: string, next = nextPage(exchange)): Html {
  const { access, status } = exchange.env.context.config;
  const oidc = access?.oidc;
  const takesTokens = !!status || Object.keys(access?.tokens ?? {}).length > 0;
  const body = markup`<section class="card narrow sign-in"><h1>Sign in</h1><p class="faint">See what runs where, and act on it.</p>
${problem && markup`<p class="notice bad" role="alert">${problem}</p>`}
${!problem && hasSignedOut(exchange) && markup`<p class="notice" role="status">You have signed out. That session has ended, and so has any personal token that it showed.</p>`}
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

/** The sign-in page again, which still leads to the page that was asked for. */
function providerFailed(exchange: Exchange, error: unknown, next: string): Response | Promise<Response> {
  const code = isRecord(error) && typeof error.error === 'string' ? ` (${excerpt(error.error, 60)})` : '';
  exchange.env.context.log.warn(`A sign-in by OIDC failed: ${messageOf(error)}${code}`);
  const problem =
    error instanceof RequestRefused
      ? error.message
      : `The sign-in with the provider failed${code}. Try again. If it lasts, tagwire's log says why.`;
  return exchange.html(signInPage(exchange, problem, next), 401);
}

/** One for each tab in which a sign-in began, the latest first. */
async function openAttempts(exchange: Exchange): Promise<SignInAttempt[]> {
  const { context, request } = exchange.env;
  const sealed = readCookie(request, ATTEMPT_COOKIE) ?? '';
  const claims = await unsealClaims<{ attempts?: SignInAttempt[] }>(
    context,
    oidcOf(exchange),
    'sign-in',
    sealed,
  );
  return claims?.attempts ?? [];
}

async function goToProvider(
  exchange: Exchange,
  wish: Pick<SignInAttempt, 'next' | 'asksWho' | 'triesGroups'>,
): Promise<Response> {
  const [{ context }, oidc] = [exchange.env, oidcOf(exchange)];
  const { beginSignIn } = await import('../access/oidc.ts');
  try {
    const { url, attempt } = await beginSignIn(context, oidc, wish);
    const attempts = [attempt, ...(await openAttempts(exchange))];
    while (attempts.length > 1 && JSON.stringify(attempts).length > MAX_ATTEMPTS_BYTES) attempts.pop();
    const sealed = await sealClaims(context, oidc, 'sign-in', { attempts }, ATTEMPT_MS);
    return seeOther(exchange, url, cookieHeader(exchange.env, ATTEMPT_COOKIE, sealed, ATTEMPT_MS));
  } catch (error) {
    return providerFailed(exchange, error, wish.next);
  }
}

async function returnFromProvider(exchange: Exchange): Promise<Response> {
  const [{ context, request }, oidc] = [exchange.env, oidcOf(exchange)];
  const attempt = (await openAttempts(exchange)).find(({ state }) => state === request.query.get('state'));
  if (!attempt)
    throw new RequestRefused(
      401,
      `The sign-in took too long, or did not begin at ${context.config.server}. Try again.`,
    );
  if (attempt.triesGroups && request.query.get('error') === 'invalid_scope')
    return goToProvider(exchange, { ...attempt, triesGroups: false });

  const { finishSignIn } = await import('../access/oidc.ts');
  try {
    const person = await finishSignIn(context, oidc, request.query, attempt);
    const session = await personSession(context, oidc, person);
    if (session.length > MAX_COOKIE_BYTES)
      throw new RequestRefused(
        401,
        'Grants name too many of your groups for a session to hold. Ask whoever runs tagwire to name fewer in access.grants.',
      );
    context.log.info('Signed in', { actor: person.actor });
    return seeOther(exchange, attempt.next, cookieHeader(exchange.env, SESSION_COOKIE, session, SESSION_MS));
  } catch (error) {
    return providerFailed(exchange, error, attempt.next);
  }
}

/** The cookie that is left has the next sign-in ask who it is for. */
export async function signOut(exchange: Exchange): Promise<Response> {
  await endSession(exchange.env.context, exchange.var.caller);
  exchange.env.context.log.info('Signed out', { actor: exchange.var.caller.actor });
  return seeOther(exchange, './', cookieHeader(exchange.env, SESSION_COOKIE, SIGNED_OUT, 30 * DAY));
}

/** These need no caller. */
export const signInRoutes = new Hono<WebEnv>()
  .post('/', signInByToken)
  .get('/login', (exchange) =>
    goToProvider(exchange, {
      next: ownPage(exchange.env.request.query.get('next')),
      asksWho: hasSignedOut(exchange),
      triesGroups: true,
    }),
  )
  .get('/callback', returnFromProvider);
