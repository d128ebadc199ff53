import { namedAmong } from '../../core/artifacts/index.ts';
import { parseChartVersion } from '../../core/model/chart.ts';
import { chunks, groupBy } from '../../core/model/collections.ts';
import { parseVersion, type Version } from '../../core/model/image.ts';
import { newEnvelope, type LookupMessage } from '../../core/model/messages.ts';
import { watchKey } from '../../core/model/watch-id.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { excerpt } from '../../core/model/words.ts';
import { recordedResultOf } from '../../core/status/result.ts';
import { storedStanding, type VersionLookup } from '../../core/status/version-standing.ts';
import type { Exchange } from '../context.ts';
import { RequestRefused } from '../refusal.ts';
import { apiRoute, pageOfWatches } from './route.ts';
import { lookupAnswer, lookupBody, waitAnswer, waitQuery } from './schemas.ts';

/** The routes of `tagwire wait`. This function can ask no registry, so it has `check` look the version up. */

const WATCHES_PER_LOOKUP = 200;

function waitedFor(
  { env, var: { fleet } }: Exchange,
  asked: { image: string; version: string; instance?: string },
): { watches: WatchStatus[]; version: Version } {
  const version = parseVersion(asked.version) ?? parseChartVersion(asked.version);
  if (!version)
    throw new RequestRefused(
      400,
      `"${excerpt(asked.version)}" is not a version. Give a tag or a digest, such as 1.2.3.`,
    );
  const inScope = fleet.statuses.filter(({ instance }) => instance === (asked.instance ?? instance));
  return {
    watches: namedAmong(inScope, ({ artifact }) => artifact, asked.image, env.context.naming),
    version,
  };
}

export const startLookup = apiRoute({
  method: 'post',
  path: '/api/wait',
  operationId: 'startLookup',
  summary:
    'Has the registry asked about a version, for the GET of this route. Nothing is updated, and the permission to view is enough.',
  input: lookupBody,
  answer: lookupAnswer,
  async handle(exchange, { applications, ...asked }) {
    const { queues, clock } = exchange.env.context;
    const [{ watches, version }, envelope] = [waitedFor(exchange, asked), newEnvelope(clock.now())];
    const named = watches.filter(({ application }) => applications?.includes(application) ?? true);
    await queues.check(
      [...groupBy(named, ({ instance }) => instance)].flatMap(([instance, some]) =>
        chunks(some, WATCHES_PER_LOOKUP).map((part): LookupMessage => ({
          ...envelope,
          kind: 'lookup',
          instance,
          version,
          watches: part.map(({ application, alias }) => ({ application, alias })),
        })),
      ),
    );
    return { lookup: envelope.id };
  },
});

export const getStandings = apiRoute({
  method: 'get',
  path: '/api/wait',
  operationId: 'getStandings',
  summary: 'Where a version stands with each watch of an image or a chart.',
  input: waitQuery,
  answer: waitAnswer,
  async handle(exchange, query) {
    const [{ fleet }, { watches, version }] = [exchange.var, waitedFor(exchange, query)];
    const { items, next } = pageOfWatches(watches, query);
    const lookups = query.lookup
      ? await fleet.lookups(query.lookup, items)
      : new Map<string, VersionLookup>();
    const results = items.map((stored) => {
      const { status, standing } = storedStanding(stored, version, lookups.get(watchKey(stored)));
      return { ...recordedResultOf(status, fleet.viewer), standing };
    });
    return { results, missing: [...lookups.values()].find(({ missing }) => missing)?.missing, next };
  },
});
