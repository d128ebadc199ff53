import type { Config } from '../../lib/config/schema.ts';
import { UsageError } from '../../lib/core/model/fault.ts';
import type { OrderName } from '../../lib/core/model/journal.ts';
import { OrderRefused } from '../../lib/core/model/order.ts';
import { OPERATOR } from '../../lib/core/model/watch-status.ts';
import { seenOf } from '../../lib/core/orders/seen.ts';
import { resultOf } from '../../lib/core/status/result.ts';
import { act, planOrder, recordRefusal } from '../../lib/flows/actions/act.ts';
import { readOrdered } from '../../lib/flows/actions/context.ts';
import { previewOrder } from '../../lib/flows/actions/preview.ts';
import { listStatuses } from '../../lib/flows/queries/status.ts';
import { openSession } from '../options.ts';
import { pickRecorded } from '../recorded.ts';
import { exitCodeOf, withRemedy } from '../results.ts';
import { ServerClient } from '../server/client.ts';
import { giveOnServer, orderOnServer } from '../server/commands.ts';
import { openServer } from '../server/open.ts';
import { sweepLines } from '../sweep.ts';
import { print, printable, printJson, progress } from '../terminal.ts';
import { answerSeveral, isGlob } from './answer-several.ts';
import { openPlace, STACK_IS_LOOKING } from './places.ts';
import {
  printPreview,
  typedRequest,
  type ActionOptions,
  type GivenOrder,
  type TypedAction,
} from './request.ts';

/** Here a person names themselves, so one person could be any number of approvers. */
function assertNoApprovers({ access }: Config): void {
  if (!access?.grants.some(({ can }) => can.includes('approve'))) return;
  throw new UsageError(
    'access.grants says who may approve, so an answer must go through the deployment. Use the console, or --server with $TAGWIRE_TOKEN.',
  );
}

const isAnswer = (name: OrderName): boolean => name === 'approve' || name === 'reject';

async function giveOnStore(name: OrderName, typed: TypedAction, options: ActionOptions): Promise<GivenOrder> {
  const place = await openPlace(name, typed, options);
  const { context, known, results } = place;
  const request = typedRequest(typed, typed.name && known[0]?.application, options);
  // A local store may not have seen the version yet. One that it has seen is answered as it was announced.
  if ((isAnswer(name) || name === 'verdict') && place.catchUp && !options.dryRun)
    await planOrder(context, name, request, known).catch(
      (error: unknown) =>
        error instanceof OrderRefused &&
        error.kind === 'no-longer-applies' &&
        !options.seen &&
        place.catchUp?.(),
    );
  if (options.dryRun) {
    const [watch] = await readOrdered(
      context,
      typed.name ? known.filter(({ alias }) => alias === (typed.alias ?? alias)) : [],
    );
    const preview = await previewOrder(context, name, request, known, OPERATOR);
    progress('');
    const { message, effects } = preview;
    return {
      changed: false,
      message,
      effects,
      seen: watch && seenOf(watch.status, watch.record, watch.paused),
      results: [],
    };
  }
  // A check that refuses a pin goes on to the policy. Where no deployment would run that check, a typo must deploy nothing.
  if (name === 'pin' && place.catchUp)
    await previewOrder(context, name, request, known, OPERATOR).catch(async (error: unknown) => {
      if (error instanceof OrderRefused) await recordRefusal(context, name, request, known, error.message);
      throw error;
    });
  const { changed, message } = await act(context, name, request, known);
  progress('');
  return { changed, message, results };
}

async function answerByGlob(
  name: OrderName,
  typed: TypedAction,
  options: ActionOptions,
  server: ServerClient | undefined,
): Promise<number> {
  if (server) {
    const known = await server.explanations({ instance: options.instance, q: typed.version?.split('@')[0] });
    return answerSeveral(name, typed, options, known, (...one) => giveOnServer(server, name, ...one));
  }
  const { config, openStore } = openSession(options);
  const statuses = pickRecorded(
    await listStatuses((await openStore('read')).store),
    undefined,
    options,
    config,
  );
  const known = statuses.map((status) => resultOf(status, OPERATOR));
  return answerSeveral(name, typed, options, known, (...one) => giveOnStore(name, ...one));
}

export async function actionCommand(
  name: OrderName,
  typed: TypedAction,
  options: ActionOptions,
): Promise<number> {
  if (
    (name === 'pause' || name === 'resume') &&
    [typed.name, options.environment, options.all].filter((given) => given !== undefined).length !== 1
  )
    throw new UsageError('Name one Application, or give --environment or --all.');
  const server = openServer(options);
  if (!server && isAnswer(name)) assertNoApprovers(openSession(options).config);
  if (isAnswer(name) && isGlob(typed.name)) return answerByGlob(name, typed, options, server);

  if (server) return orderOnServer(server, name, typed, options);

  const given = await giveOnStore(name, typed, options);
  const { changed, message, results } = given;
  if (options.dryRun) return printPreview(name, given, given.seen, options.json);
  if (options.json) printJson({ action: name, changed, message, results: results.map(withRemedy) });
  else {
    print(...message.split('\n').map(printable));
    if (changed && options.stack) print(STACK_IS_LOOKING);
    if (results.length > 0) print('', ...sweepLines(results, false));
  }
  // A pause writes nothing, so what has failed did so before it.
  return name === 'pause' ? 0 : exitCodeOf(results);
}
