import { Hono } from 'hono';
import * as z from 'zod/mini';
import { isRecord } from '../../core/model/collections.ts';
import type { OrderName } from '../../core/model/journal.ts';
import { parseJson } from '../../core/model/parsing.ts';
import { watchKey } from '../../core/model/watch-id.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { isPosition } from '../../flows/store/journal.ts';
import { fitsAnswer } from '../answer-size.ts';
import type { Exchange, WebEnv } from '../context.ts';
import { RequestRefused } from '../refusal.ts';
import { DEFAULT_LIMIT } from './schemas.ts';
/** One route of the API. Both the router and the OpenAPI description are made from these. */
export interface ApiRoute<Input extends z.ZodMiniType = z.ZodMiniType> {
  method: 'get' | 'post';
  /** With `{name}` for a parameter. */
  path: string;
  operationId: string;
  summary: string;
  /** The query of a GET, or the body of a POST. */
  input: Input;
  answer: z.ZodMiniType;
  /** What `{action}` may be. */
  actions?: readonly OrderName[];
  handle(exchange: Exchange, input: z.output<Input>): Promise<object>;
}

export const apiRoute = <Input extends z.ZodMiniType>(route: ApiRoute<Input>): ApiRoute => route;

/** A POST only stores or queues something, and the work follows. */
export const SUCCESS = { get: 200, post: 202 } as const;

function parsed<Schema extends z.ZodMiniType>(schema: Schema, value: unknown): z.output<Schema> {
  const { data, error } = z.safeParse(schema, value, {
    error: ({ code, path }) =>
      code === 'invalid_type'
        ? path?.length
          ? 'must be text, in quotes.'
          : 'The body must be a JSON object.'
        : undefined,
  });
  if (!error) return data;
  throw new RequestRefused(
    400,
    error.issues.map(({ path, message }) => [...path, message].join(' ')).join(' '),
  );
}

function bodyOf(exchange: Exchange): unknown {
  // A browser sends its cookie along with another site's form, but never a bearer token.
  if (exchange.var.caller.csrfToken)
    throw new RequestRefused(
      403,
      'A cookie does not let you act through the API. Send "Authorization: Bearer TOKEN".',
    );
  const text = new TextDecoder().decode(exchange.env.request.body).trim();
  return text ? parseJson(text) : {};
}

export const JSON_TYPE = { 'content-type': 'application/json' };

/** A page that is too large for one answer is made again with half the limit, and so has a `next`. */
async function answerOf(route: ApiRoute, exchange: Exchange, input: unknown): Promise<string> {
  const text = JSON.stringify(await route.handle(exchange, input));
  const isPaged = route.input instanceof z.ZodMiniObject && 'limit' in route.input.shape;
  if (!isPaged || !isRecord(input) || fitsAnswer(text)) return text;
  const limit = Math.floor(Number(input.limit ?? DEFAULT_LIMIT) / 2);
  return limit > 0 ? answerOf(route, exchange, { ...input, limit }) : text;
}

export function routerOf(routes: readonly ApiRoute[]): Hono<WebEnv> {
  const router = new Hono<WebEnv>();
  for (const route of routes) {
    const { method, path, input, actions } = route;
    const pattern = path.replaceAll(/\{(\w+)\}/g, ':$1');
    router[method](pattern, async (exchange) => {
      const given = method === 'get' ? Object.fromEntries(exchange.env.request.query) : bodyOf(exchange);
      if (actions && !actions.some((name) => name === exchange.req.param('action')))
        throw new RequestRefused(404, `There is no such action. These are: ${actions.join(', ')}.`);
      return exchange.body(await answerOf(route, exchange, parsed(input, given)), SUCCESS[method], JSON_TYPE);
    });
    if (routes.every((other) => other.path !== path || other.method === 'get'))
      router.all(pattern, (exchange) =>
        exchange.json({ error: 'This route is read-only.' }, 405, { allow: 'GET' }),
      );
  }
  return router;
}

export const NO_CURSOR = 'That is no cursor. Send the "next" of the page before as it is.';

export function journalCursor(cursor: string | undefined): string | undefined {
  if (!cursor || isPosition(cursor)) return cursor || undefined;
  throw new RequestRefused(400, NO_CURSOR);
}

/** A cursor holds the last key that was given, so watches that come and go between two pages shift nothing. */
export function pageOfWatches(
  sorted: readonly WatchStatus[],
  { limit = DEFAULT_LIMIT, cursor }: { limit?: number; cursor?: string },
): { items: WatchStatus[]; next?: string } {
  const after = cursor ? parseJson(Buffer.from(cursor, 'base64url').toString()) : '';
  if (typeof after !== 'string') throw new RequestRefused(400, NO_CURSOR);
  const rest = sorted.filter((status) => watchKey(status) > after);
  const last = rest.length > limit ? rest[limit - 1] : undefined;
  return {
    items: rest.slice(0, limit),
    next: last && Buffer.from(JSON.stringify(watchKey(last))).toString('base64url'),
  };
}
