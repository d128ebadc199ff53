import { Hono } from 'hono';
import * as z from 'zod/mini';
import { keyOf } from '../../core/model/application.ts';
import { compareText, fingerprint } from '../../core/model/collections.ts';
import { formatVersion } from '../../core/model/image.ts';
import { parseJson } from '../../core/model/parsing.ts';
import { remedyOf, type RecordedResult } from '../../core/model/result.ts';
import type { ActivityEntry } from '../../core/model/stored-decision.ts';
import { EVERYTHING } from '../../flows/partitions.ts';
import { failuresFirst } from '../../flows/status.ts';
import { watchKey } from '../../flows/watch-check.ts';
import type { Exchange, WebEnv } from '../context.ts';
import { filterResults, isApplicationNamed, pageOf } from '../filter.ts';
import { FLEET_ORDERS, giveOrder, ORDER_NAMES, type OrderName } from '../orders.ts';
import { RequestRefused } from '../refusal.ts';
import { currentDecision, type WatchView } from '../visible-fleet.ts';
import {
  activityQuery,
  DEFAULT_LIMIT,
  orderBody,
  resultsQuery,
  type OrderAnswer,
  type StoredExplanation,
} from './schemas.ts';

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

/** A cursor holds the last position that was given, so entries that come and go between two pages shift nothing. */
function pageAfter<T>(
  sorted: readonly T[],
  { limit = DEFAULT_LIMIT, cursor }: { limit?: number; cursor?: string },
  positionOf: (item: T) => string,
): { items: T[]; next?: string } {
  const after = cursor ? parseJson(Buffer.from(cursor, 'base64url').toString()) : '';
  if (typeof after !== 'string')
    throw new RequestRefused(400, 'That is no cursor. Send the "next" of the page before as it is.');
  const rest = sorted.filter((item) => positionOf(item) > after);
  const last = rest.length > limit ? rest[limit - 1] : undefined;
  return {
    items: rest.slice(0, limit),
    next: last && Buffer.from(JSON.stringify(positionOf(last))).toString('base64url'),
  };
}

const matchingResults = ({ env, var: { fleet } }: Exchange): readonly RecordedResult[] =>
  filterResults(fleet.results, env.request.query, env.context.naming);

async function getStatus(exchange: Exchange): Promise<Response> {
  const [{ query }, { fleet }] = [exchange.env.request, exchange.var];
  const paging = parsed(resultsQuery, Object.fromEntries(query));
  const isPaged = paging.limit !== undefined || paging.cursor !== undefined;
  const matches = matchingResults(exchange);
  const { items, next } = isPaged
    ? pageAfter(matches, paging, watchKey)
    : { items: failuresFirst(matches), next: undefined };
  const [signals, history] = await Promise.all([
    fleet.signals(),
    fleet.history(isPaged ? items : pageOf(items, query, DEFAULT_LIMIT).items),
  ]);
  return exchange.json({
    results: items.map((result) => fleet.conceal(result, result)),
    ...signals,
    history,
    next,
  });
}

function explanationOf(watch: WatchView): StoredExplanation {
  const { result, record } = watch;
  const {
    at: decidedAt,
    selection: policy,
    candidates = [],
    excluded = [],
    gates = {},
  } = currentDecision(watch) ?? {};
  const held = record.holds.map(({ version }) => formatVersion(version));
  return { ...result, remedy: remedyOf(result), decidedAt, policy, candidates, excluded, gates, held };
}

async function getExplanations(exchange: Exchange): Promise<Response> {
  const paging = parsed(resultsQuery, Object.fromEntries(exchange.env.request.query));
  const { items, next } = pageAfter(matchingResults(exchange), paging, watchKey);
  return exchange.json({ results: (await exchange.var.fleet.watches(items)).map(explanationOf), next });
}

const newestFirstPosition = (entry: ActivityEntry): string =>
  `${Number.MAX_SAFE_INTEGER - entry.at} ${fingerprint(entry)}`;

async function getActivity(exchange: Exchange): Promise<Response> {
  const { application: written = null, ...paging } = parsed(
    activityQuery,
    Object.fromEntries(exchange.env.request.query),
  );
  const positioned = (await exchange.var.fleet.activity())
    .filter(({ application }) => !application || isApplicationNamed(application, written))
    .map((entry) => ({ entry, position: newestFirstPosition(entry) }))
    .sort((a, b) => compareText(a.position, b.position));
  const { items, next } = pageAfter(positioned, paging, ({ position }) => position);
  return exchange.json({ activity: items.map(({ entry }) => entry), next });
}

async function postOrder(
  exchange: Exchange,
  application: string,
  known: readonly OrderName[],
): Promise<Response> {
  // A browser sends its cookie along with another site's form, but never a bearer token.
  if (exchange.var.caller.csrfToken)
    throw new RequestRefused(
      403,
      'A cookie does not let you act through the API. Send "Authorization: Bearer TOKEN".',
    );
  const action = known.find((name) => name === exchange.req.param('action'));
  if (!action) throw new RequestRefused(404, `There is no such action. These are: ${known.join(', ')}.`);
  const text = new TextDecoder().decode(exchange.env.request.body).trim();
  const { reason: note, ...parts } = parsed(orderBody, text ? parseJson(text) : {});
  const { changed, message, changes } = await giveOrder(exchange, action, { application, ...parts, note });
  const watches = changes.map(({ watch: { instance, application: name, alias }, version }) => ({
    instance,
    application: name,
    alias,
    version,
  }));
  return exchange.json({ action, changed, message, changes: watches } satisfies OrderAnswer, 202);
}

/** Each of these has a caller already. */
export const apiRoutes = new Hono<WebEnv>()
  .get('/status', getStatus)
  .get('/explain', getExplanations)
  .get('/activity', getActivity)
  .all('/:list{(?:status|explain|activity)}', (exchange) =>
    exchange.json({ error: 'This route is read-only.' }, 405, { allow: 'GET' }),
  )
  .post('/applications/:namespace/:name/:action', (exchange) =>
    postOrder(exchange, keyOf(exchange.req.param()), ORDER_NAMES),
  )
  .post('/:action', (exchange) => postOrder(exchange, EVERYTHING, FLEET_ORDERS));
