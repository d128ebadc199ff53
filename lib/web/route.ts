import { createHash } from 'node:crypto';
import { Hono, type Next } from 'hono';
import type { Config } from '../config/schema.ts';
import { oncePer } from '../core/model/collections.ts';
import { messageOf } from '../core/model/fault.ts';
import { MAX_BODY_BYTES, searchOf, type Route } from '../core/model/web.ts';
import { identifyCaller } from './access/session.ts';
import { fitsAnswer } from './answer-size.ts';
import { openApiDescription } from './api/openapi.ts';
import { JSON_TYPE, routerOf } from './api/route.ts';
import { API_ROUTES } from './api/routes.ts';
import { errorPage } from './console/layout.ts';
import { consoleRoutes } from './console/routes.ts';
import { SCRIPT } from './console/script.ts';
import { seeOther, signInPage, signInRoutes } from './console/sign-in.ts';
import { STYLE } from './console/style.ts';
import type { Exchange, WebContext, WebEnv } from './context.ts';
import { RequestRefused } from './refusal.ts';
import { VisibleFleet } from './visible-fleet.ts';

const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    `style-src ${hashOf(STYLE)}`,
    `script-src ${hashOf(SCRIPT)}`,
    "connect-src 'self'",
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

/** Links are relative, so they lead astray from a page with a slash at its end. */
async function requirePlainPath(exchange: Exchange, next: Next): Promise<Response | undefined> {
  const { path, query } = exchange.env.request;
  if (isApi(exchange) || path.lastIndexOf('/') <= 0) return next().then(() => undefined);
  const [, page] = /^\/([\w.-]+)\/$/.exec(path) ?? [];
  if (!page) throw new RequestRefused(404, 'There is no such page.');
  return seeOther(exchange, `../${page}${searchOf(Object.fromEntries(query))}`);
}

/** Lists shrink to fit by themselves. This is for whatever else may grow. */
async function limitSize(exchange: Exchange, next: Next): Promise<void> {
  await next();
  if (fitsAnswer(await exchange.res.clone().text())) return;
  // Otherwise Hono would carry the headers over.
  exchange.res = undefined;
  throw new RequestRefused(
    413,
    'The answer would be larger than 5 MB. Ask for less, such as one Application or one alias.',
  );
}

// It needs no token, so anybody could keep the process busy with making it.
const openApiText = oncePer((config: Config) => JSON.stringify(openApiDescription(config)));

const app = new Hono<WebEnv>()
  .use(requireAccess, requirePlainPath, limitSize)
  .route('/', signInRoutes)
  .get('/api/openapi.json', (exchange) =>
    exchange.body(openApiText(exchange.env.context.config), 200, JSON_TYPE),
  )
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
