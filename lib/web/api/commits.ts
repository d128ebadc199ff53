import * as z from 'zod/mini';
import type { AskForge, ForgeReply } from '../../core/model/commits.ts';
import { UsageError } from '../../core/model/fault.ts';
import { isAmong } from '../../core/model/watch-id.ts';
import { commitNamed, findWhere, notACommit, type WhereAnswer } from '../../core/status/where.ts';
import { repliesThroughCheck } from '../../flows/actions/ask-forge.ts';
import { otherMembers, waitingChanges } from '../../flows/queries/changes.ts';
import { isReplied } from '../../flows/read/forge-replies.ts';
import type { Exchange } from '../context.ts';
import { RequestRefused } from '../refusal.ts';
import { apiRoute, NO_CURSOR } from './route.ts';
import { described, optionalText, watchId } from './schemas.ts';

/** The routes of `tagwire changes` and `tagwire where`. */

const commit = z.looseObject({ sha: z.string(), subject: z.string(), author: z.string(), url: z.string() });

const changes = z.looseObject({
  ...watchId,
  update: z.enum(['waiting', 'written', 'none']),
  from: z.nullable(z.string()),
  to: z.nullable(z.string()),
  commits: described('One that the update takes out has `removed`.', z.array(commit)),
  notes: z.array(z.string()),
  findings: z.array(z.string()),
});

const pending = described(
  'The forge has yet to answer. Ask again for the rest.',
  z.optional(z.literal(true)),
);

async function askingForges<Answer>(
  { env }: Exchange,
  find: (ask: AskForge) => Promise<Answer>,
): Promise<Answer & { pending?: true }> {
  const [ask, replies] = [repliesThroughCheck(env.context), [] as ForgeReply[]];
  const answer = await find(async (questions) => {
    const some = await ask(questions);
    replies.push(...some);
    return some;
  });
  return { ...answer, pending: !replies.every(isReplied) || undefined };
}

export const getChanges = apiRoute({
  method: 'get',
  path: '/api/changes',
  operationId: 'getChanges',
  summary:
    'For each watch of an Application: what the waiting version changes, or else what the last update changed.',
  input: z.object({
    application: described('`NAMESPACE/NAME`.', z.string()),
    alias: optionalText('Only this watch.'),
    instance: optionalText('An Argo CD instance.'),
  }),
  answer: z.object({ results: z.array(changes), pending }),
  async handle(exchange, { application, alias, instance }) {
    const { fleet } = exchange.var;
    const statuses = await fleet.application(application, instance);
    const members = alias ? [] : otherMembers(statuses);
    const others = fleet.statuses.filter((status) => isAmong(members, status));
    return askingForges(exchange, async (ask) => ({
      results: [...(await fleet.changes(statuses, alias, ask)), ...(await waitingChanges(others, ask))],
    })).catch((error: unknown) => {
      throw error instanceof UsageError ? new RequestRefused(400, error.message) : error;
    });
  },
});

export function whereIs(exchange: Exchange, id: string, instance?: string): Promise<WhereAnswer> {
  const [{ context }, { fleet }] = [exchange.env, exchange.var];
  const statuses = fleet.statuses.filter((status) => status.instance === (instance ?? status.instance));
  return askingForges(exchange, (ask) =>
    findWhere(id, statuses, fleet.viewer, context.config.environments, ask),
  );
}

const PLACES_PER_PAGE = 1000;

export const getWhere = apiRoute({
  method: 'get',
  path: '/api/where',
  operationId: 'getWhere',
  summary: 'Which Applications run a build that contains a commit.',
  input: z.object({
    commit: described('7 or more digits of its id, or the address of its page.', z.string()),
    instance: optionalText('An Argo CD instance.'),
    cursor: optionalText('The `next` of the page before.'),
  }),
  answer: z.object({
    next: optionalText('The cursor of the next page. Absent on the last.'),
    commit: z.nullable(commit),
    results: z.array(
      z.looseObject({
        ...watchId,
        environment: z.nullable(z.string()),
        contains: described('Null if it is not known.', z.nullable(z.boolean())),
      }),
    ),
    warnings: z.array(z.string()),
    pending,
  }),
  async handle(exchange, query) {
    const id = commitNamed(query.commit);
    if (!id) throw new RequestRefused(400, notACommit(query.commit));
    if (!/^\d{0,9}$/.test(query.cursor ?? '')) throw new RequestRefused(400, NO_CURSOR);
    const [answer, start] = [await whereIs(exchange, id, query.instance), Number(query.cursor ?? 0)];
    const end = start + PLACES_PER_PAGE;
    const next = end < answer.results.length ? String(end) : undefined;
    return { ...answer, results: answer.results.slice(start, end), next };
  },
});
