import { createHash } from 'node:crypto';
import { Hono, type Next } from 'hono';
import { messageOf } from '../core/model/fault.ts';
import { MAX_BODY_BYTES, type Route } from '../core/model/web.ts';
import { identifyCaller } from './access/session.ts';
import { openApiDescription } from './api/openapi.ts';
import { routerOf } from './api/route.ts';
import { API_ROUTES } from './api/routes.ts';
import { errorPage } from './console/layout.ts';
import { consoleRoutes } from './console/routes.ts';
import { signInPage, signInRoutes } from './console/sign-in.ts';
import { STYLE } from './console/style.ts';
import type { Exchange, WebContext, WebEnv } from './context.ts';
import { RequestRefused } from './refusal.ts';
import { VisibleFleet } from './visible-fleet.ts';

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    `style-src 'sha256-${createHash('sha256').update(STYLE).digest('base64')}'`,
    "form-action 'self'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
};
const CHALLENGE = { 'www-authenticate': 'Bearer' };

const isApi = ({ req }: Exchange): boolean => req.path.startsWith('/api/');

function refuse(exchange: Exchange, { status, message }: RequestRefused): Response | Promise<Response> {
  const headers = status === 401 ? CHALLENGE : {};
  if (isApi(exchange)) return exchange.json({ error: message }, status, headers);
  return exchange.html(
    status === 401 ? signInPage(exchange, message) : errorPage(exchange, status, message),
    status,
    headers,
  );
}

async function requireAccess({ env: { context, request } }: Exchange, next: Next): Promise<void> {
  if (!context.config.status && !context.config.access)
    throw new RequestRefused(
      404,
      'There is no such page. The console and the API need "access" or "status.token" in the configuration.',
    );
  if (request.body.length > MAX_BODY_BYTES)
    throw new RequestRefused(413, 'The request is too large. Shorten it.');
  await next();
}

async function requireCaller(exchange: Exchange, next: Next): Promise<void> {
  const caller = await identifyCaller(exchange.env);
  if (!caller)
    throw new RequestRefused(
      401,
      isApi(exchange) ? 'Send a valid token as "Authorization: Bearer TOKEN".' : '',
    );
  const { context } = exchange.env;
  exchange.set('caller', caller);
  const { store, cache } = await context.openView();
  exchange.set('fleet', new VisibleFleet({ ...context, store }, caller, await cache.statuses()));
  await next();
}

const app = new Hono<WebEnv>()
  .use(requireAccess)
  .route('/', signInRoutes)
  .get('/api/openapi.json', (exchange) => exchange.json(openApiDescription(exchange.env.context.config)))
  // Every route below this line needs a caller.
  .use(requireCaller)
  .route('/', routerOf(API_ROUTES))
  .route('/', consoleRoutes)
  .notFound((exchange) =>
    refuse(
      exchange,
      new RequestRefused(
        404,
        isApi(exchange) ? 'There is no such route. /api/openapi.json lists them.' : 'There is no such page.',
      ),
    ),
  )
  .onError((error, exchange) => {
    if (error instanceof RequestRefused) return refuse(exchange, error);
    exchange.env.context.log.error(
      `Cannot answer ${exchange.req.method} ${exchange.req.path}: ${messageOf(error)}`,
    );
    return refuse(
      exchange,
      new RequestRefused(
        503,
        'tagwire cannot answer just now. Try again in a moment. If it lasts, its log says why.',
      ),
    );
  });

/** The console and the API. */
export function webRoute(context: WebContext): Route {
  return async (request) => {
    // Hono only routes: the handlers read the request as it came. `Request` refuses some methods, such as TRACE.
    const method = ['GET', 'HEAD', 'POST'].includes(request.method) ? request.method : 'PUT';
    const url = Object.assign(new URL('http://tagwire'), { pathname: request.path });
    const response = await app.fetch(new Request(url, { method }), { context, request });
    return {
      status: response.status,
      headers: { ...HEADERS, ...Object.fromEntries(response.headers) },
      body: await response.text(),
    };
  };
}
