import { blocksOn } from '../../core/model/block.ts';
import { DAY } from '../../core/model/duration.ts';
import type { LookupMessage, PreviewMessage } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import { watchKey } from '../../core/model/watch-id.ts';
import { supposing } from '../../core/orders/watch-rules.ts';
import { redactedStatus } from '../../core/status/redact.ts';
import type { VersionLookup } from '../../core/status/version-standing.ts';
import { reportOf, rolloutStatusOfCheck } from '../../core/reports/report.ts';
import type { Context } from '../context.ts';
import { Evaluator } from '../decide/evaluator.ts';
import { tryPin } from '../decide/pin-trial.ts';
import { inspectTargets } from '../read/inspect.ts';
import { observeAsStored, Observer } from '../read/observe.ts';
import { loadRecords } from '../read/records.ts';
import { lookupsFor, STATUSES } from '../store/partitions.ts';
import { watchIdOf, withFault, type WatchCheck } from '../../core/watches/watch-check.ts';
import { decideAsGroups, proposalOf } from './preview.ts';

/** Answers the questions of the API's function, which can ask no registry: `tagwire wait`, and the preview of an order. */

const KEPT_FOR_MS = DAY;

/** Decides as a check would, with each target taken to be as the stored status has it. */
async function decideNamed(
  context: Context,
  { name }: Instance,
  { watches }: LookupMessage | PreviewMessage,
  { order, companions }: Partial<PreviewMessage> = {},
): Promise<WatchCheck[]> {
  const ids = watches.map((watch) => ({ ...watch, instance: name }));
  const keys = ids.map(watchKey);
  const [inspected, statuses] = await Promise.all([
    inspectTargets(context, [...new Map(ids.map((one) => [one.application, one])).values()]),
    context.store.get(STATUSES, keys),
  ]);
  const [evaluator, observer] = [new Evaluator(context), new Observer(context)];
  async function decideOne(check: WatchCheck): Promise<WatchCheck> {
    const status = statuses.get(check.id);
    const observed = await observeAsStored(observer, check, status);
    const blocked = blocksOn(check.blocks ?? [], watchIdOf(check));
    return evaluator.evaluate({
      ...observed,
      ...(order &&
        !companions?.includes(check.watch.alias) &&
        supposing(order, { ...observed, status: status ?? rolloutStatusOfCheck(observed), blocked })),
    });
  }
  const checks = await loadRecords(
    context,
    inspected.filter((check) => keys.includes(check.id)),
  );
  const decide = async (check: WatchCheck): Promise<WatchCheck> =>
    check.fault ? check : decideOne(check).catch((error: unknown) => withFault(check, error));
  const alone = await Promise.all(checks.map(decide));
  return order ? decideAsGroups(checks, alone, decide) : alone;
}

function storeAnswers(
  { store, clock, redactor }: Context,
  id: string,
  checks: readonly WatchCheck[],
  answerOf: (check: WatchCheck) => Omit<VersionLookup, 'status'>,
): Promise<void> {
  const entries = checks.map((check) => {
    const status = redactedStatus(redactor, reportOf(check, { isPreview: true }).status);
    return { key: check.id, value: { ...answerOf(check), status }, expiresAt: clock.now() + KEPT_FOR_MS };
  });
  return store.put(lookupsFor(id), entries);
}

export async function answerLookup(
  context: Context,
  instance: Instance,
  message: LookupMessage,
): Promise<void> {
  const [{ id, version }, checks] = [message, await decideNamed(context, instance, message)];
  const first = checks[0] && reportOf(checks[0]).status;
  const trial = first?.artifact && (await tryPin(context, first, first.artifact, version));
  const missing = trial?.reason === 'unknown-version' ? trial.message : undefined;
  await storeAnswers(context, id, checks, () => ({ version: trial?.to ?? version, missing }));
}

export async function answerPreview(
  context: Context,
  instance: Instance,
  message: PreviewMessage,
): Promise<void> {
  const { id, order } = message;
  await storeAnswers(
    context,
    id,
    await decideNamed(context, instance, message, message),
    ({ record: { refused }, watch }) => ({
      proposal: proposalOf(watch),
      version: order.version ?? {},
      missing: refused?.at === order.by.at ? refused.message : undefined,
    }),
  );
}
