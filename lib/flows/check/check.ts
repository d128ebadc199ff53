import { groupBy, unique } from '../../core/model/collections.ts';
import { asFault, Fault } from '../../core/model/fault.ts';
import type { CheckMessage, PushMessage } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import { bestEffort, inTime, type Context } from '../context.ts';
import { Evaluator } from '../evaluator.ts';
import { follow } from '../follow/follow.ts';
import { wakeChannels } from '../ledger/outbox.ts';
import { RUNNING_SHARDS } from '../partitions.ts';
import { wakeDownstreams } from '../promotion/downstreams.ts';
import { soakStep } from '../promotion/soak.ts';
import { recordResults } from '../results.ts';
import { sweep } from '../sweep/sweep.ts';
import { indexedWatchers, listNewWatchers, watchersOf, type Watchers } from '../watcher-index.ts';
import { distinctChecks, gather } from './gather.ts';
import { forgetPushedTags, giveHeadStart, noteSenders, recheckUnlistedTag, retryPushes } from './pushes.ts';
import { triage } from './triage.ts';

function isFor({ name }: Instance, message: CheckMessage): boolean {
  if (message.kind === 'push') return message.instances?.includes(name) ?? true;
  return 'instance' in message && message.instance === name;
}

/** Checks the watches that the messages name, and gives the evaluator that decided for them. */
async function checkWatches(
  context: Context,
  instance: Instance,
  messages: readonly CheckMessage[],
  watchers: Watchers,
): Promise<Evaluator> {
  const [{ checks, refusals, unwatched }, followed] = await Promise.all([
    gather(context, instance, messages, watchers),
    follow(
      context,
      instance,
      messages.filter((message) => message.kind === 'follow'),
    ),
  ]);
  const evaluator = new Evaluator(
    context,
    messages.flatMap((message) => (message.kind === 'shard' && message.upstreams) || []),
  );
  const [hasNotices] = await Promise.all([
    recordResults(context, refusals),
    wakeDownstreams(context, unwatched),
    ...messages
      .filter((message) => message.kind === 'soak')
      .map((message) => soakStep(context, instance, message)),
    triage(context, evaluator, distinctChecks([...checks, ...followed])),
  ]);
  if (hasNotices) await wakeChannels(context);
  return evaluator;
}

/** Checks the watchers that are newer than the index. Gives a fault if they could not be listed. */
async function checkNewWatchers(
  context: Context,
  instance: Instance,
  pushes: readonly PushMessage[],
  indexed: Watchers,
  checkingIndexed: Promise<unknown>,
): Promise<Evaluator | Fault> {
  const pushed = pushes.map(({ repository }) => repository);
  if (pushed.every((repository) => watchersOf(indexed, repository).length > 0))
    await giveHeadStart(context, instance, checkingIndexed);
  const found = await inTime(context, () => listNewWatchers(context, instance, pushed, indexed)).catch(
    asFault,
  );
  return found instanceof Fault ? found : checkWatches(context, instance, pushes, found);
}

async function checkInstance(
  context: Context,
  instance: Instance,
  messages: readonly CheckMessage[],
  indexed: Watchers,
): Promise<void> {
  const received = messages.filter((message) => message.kind === 'push');
  const checking = checkWatches(context, instance, messages, indexed);
  const outcomes = await Promise.all([
    checking,
    received.length > 0 && checkNewWatchers(context, instance, received, indexed, checking),
  ]);

  const alike = groupBy(received, ({ repository, tag, attempt }) => `${repository}:${tag} ${attempt}`);
  const pushes = [...alike.values()].map(([push]) => push);
  const fault = outcomes.find((outcome) => outcome instanceof Fault);
  if (fault) return retryPushes(context, instance, pushes, fault);
  const evaluators = outcomes.filter((outcome) => outcome instanceof Evaluator);
  const unlisted = pushes.filter(
    ({ repository, tag }) => tag && evaluators.some((evaluator) => evaluator.missed(repository, tag)),
  );
  await Promise.all(
    unlisted.map((push) => recheckUnlistedTag(context, { ...push, instances: [instance.name] })),
  );
}

/** Finds what the messages may change. It retries its own faults, and fails only if the store or a queue does. */
export async function check(context: Context, messages: readonly CheckMessage[]): Promise<void> {
  const lanes = messages.flatMap((message) => (message.kind === 'wake' ? [message.lane] : []));
  if (lanes.length > 0) await context.queues.wake(unique(lanes));
  // An instance that fails is in the status, and the next sweep is its retry.
  if (messages.some(({ kind }) => kind === 'sweep'))
    await bestEffort(context, 'sweep every instance', sweep(context));
  const pushes = messages.filter((message) => message.kind === 'push');
  const repositories = pushes.map(({ repository }) => repository);
  const forgotten = forgetPushedTags(context, pushes);
  await Promise.all([
    ...context.openInstances().map(async (instance) => {
      const own = messages.filter((message) => isFor(instance, message));
      const [indexed] = await Promise.all([indexedWatchers(context, instance, repositories), forgotten]);
      if (own.length > 0) await checkInstance(context, instance, own, indexed);
    }),
    // Only the status needs this, so it is done while the checks wait for the cluster.
    pushes.length > 0 && forgotten.then(() => noteSenders(context, pushes)),
  ]);
  const shards = messages.flatMap((message) => (message.kind === 'shard' ? [message.shard] : []));
  if (shards.length > 0) await context.work.delete(RUNNING_SHARDS, shards);
}
