import * as z from 'zod/mini';
import { section } from '../../config/fields.ts';
import { APPLICATION_ORDERS, FLEET_ORDERS, type OrderName } from '../../core/model/journal.ts';
import { EVERYTHING } from '../../core/model/watch-id.ts';
import { standingOrders } from '../../core/orders/orphans.ts';
import { namedChange } from '../../core/orders/outcome-events.ts';
import type { Exchange } from '../context.ts';
import { giveOrder, previewFor } from '../orders.ts';
import { apiRoute } from './route.ts';
import { described, optionalText, time, watchId } from './schemas.ts';

/** The routes that give orders, and the one that lists those which stand apart from the watches. */

// An order on everything must be answered, however large the fleet is.
const MAX_LISTED = 2000;
const unlisted = (what: string): z.ZodMiniOptional<z.ZodMiniNumber> =>
  described(`How many ${what} there are beyond the first ${MAX_LISTED}.`, z.optional(z.number()));
const beyondListed = ({ length }: readonly unknown[]): number | undefined =>
  Math.max(length - MAX_LISTED, 0) || undefined;

const flag = (description: string): z.ZodMiniOptional<z.ZodMiniBoolean> =>
  described(description, z.optional(z.boolean('must be true or false.')));

const orderBody = section({
  alias: optionalText('The watch. It may be left out where the Application has one.'),
  image: optionalText('For block and unblock: an image repository, or the name or address of a chart.'),
  version: optionalText(
    'For pin, approve, reject, verdict, block and unblock. With it, a rollback applies only while that version is the current one.',
  ),
  environment: optionalText('For pause and resume of everything: only this environment.'),
  name: optionalText('For verdict: the external verification.'),
  result: optionalText('For verdict: pass or fail.'),
  url: optionalText('For verdict: a link to the test.'),
  untilNewer: flag('For pin: it ends once a later build passes every gate.'),
  override: flag(
    'For pin: it is refused unless you may go past approvals, which that permission does anyway.',
  ),
  seen: optionalText(
    'From the result that you read. The answer is 409 if what the order acts on has changed since.',
  ),
  dryRun: flag('Only tell what the order would do.'),
  reason: optionalText('Why, for the journal.'),
  instance: optionalText('Needed only where several instances have the Application.'),
});

const orderAnswer = z.object({
  action: z.string(),
  changed: described('False if things already were as asked, and in a dry run.', z.boolean()),
  message: z.string(),
  changes: z.array(z.object({ ...watchId, version: z.optional(z.string()) })),
  unlisted: unlisted('changes'),
  effects: described('In a dry run: what each watch would come to.', z.optional(z.array(z.string()))),
});
export type OrderAnswer = z.output<typeof orderAnswer>;

async function postOrder(
  exchange: Exchange,
  application: string,
  { reason: note, dryRun, name, result, url, ...parts }: z.output<typeof orderBody>,
): Promise<OrderAnswer> {
  const [action, input] = [
    exchange.req.param('action') as OrderName,
    {
      application,
      ...parts,
      untilNewer: parts.untilNewer || undefined,
      note,
      verdict: (name ?? result ?? url) === undefined ? undefined : { name, result, url },
    },
  ];
  const { changed, changes, ...said } = await (dryRun ? previewFor : giveOrder)(exchange, action, input);
  return {
    action,
    changed: changed && !dryRun,
    ...said,
    changes: changes.slice(0, MAX_LISTED).map(namedChange),
    unlisted: beyondListed(changes),
  };
}

export const actOnApplication = apiRoute({
  method: 'post',
  path: '/api/applications/{namespace}/{name}/{action}',
  operationId: 'actOnApplication',
  summary: 'Acts on one Application.',
  input: orderBody,
  answer: orderAnswer,
  actions: APPLICATION_ORDERS,
  handle: (exchange, body) =>
    postOrder(exchange, `${exchange.req.param('namespace')}/${exchange.req.param('name')}`, body),
});

export const actOnEverything = apiRoute({
  method: 'post',
  path: '/api/{action}',
  operationId: 'actOnEverything',
  summary: 'Acts on every Application.',
  input: orderBody,
  answer: orderAnswer,
  actions: FLEET_ORDERS,
  handle: (exchange, body) => postOrder(exchange, EVERYTHING, body),
});

export const getStandingOrders = apiRoute({
  method: 'get',
  path: '/api/orders',
  operationId: 'getStandingOrders',
  summary: 'The blocks, and the orders that belong to no watch.',
  input: z.object({}),
  answer: z.object({
    blocks: z.array(
      z.object({
        image: z.string(),
        version: z.string(),
        applications: described('The patterns that it covers, if not all.', z.optional(z.array(z.string()))),
        actor: z.string(),
        at: time,
        note: z.optional(z.string()),
      }),
    ),
    orphans: z.array(z.object({ instance: z.string(), application: z.string(), message: z.string() })),
    unlisted: unlisted('orphans'),
  }),
  async handle({ var: { fleet } }) {
    const [blocks, orphans] = await Promise.all([fleet.blocks(), fleet.orphans()]);
    return { ...standingOrders(blocks, orphans.slice(0, MAX_LISTED)), unlisted: beyondListed(orphans) };
  },
});
