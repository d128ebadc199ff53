import { groupBy, unique } from '../../core/model/collections.ts';
import { asFault, Fault } from '../../core/model/fault.ts';
import { mayBeRenamed } from '../../core/model/instance-rename.ts';
import type { CheckMessage, PushMessage } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import { commit } from '../commit/commit.ts';
import { wakeDownstreams } from '../commit/downstreams.ts';
import { addToOutboxes, wakeChannels } from '../commit/outbox.ts';
import { bestEffort, inTime, timeToMigrate, type Context } from '../context.ts';
import { Evaluator } from '../decide/evaluator.ts';
import { continueMigration, isSweepOwed, migrate } from '../migrate/migrate.ts';
import { watchersOf, type Watchers } from '../../core/watches/requests.ts';
import { forgeReplies } from '../read/forge-replies.ts';
import { indexedWatchers, listNewWatchers } from '../read/watchers.ts';
import { INSTANCES, RUNNING_SHARDS } from '../store/partitions.ts';
import { sweep } from '../sweep/sweep.ts';
import { takeDue } from './due.ts';
import { distinctChecks } from '../../core/watches/requests.ts';
import { gather } from './gather.ts';
import { answerLookup, answerPreview } from './lookup.ts';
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
  const [{ checks, refusals, unwatched }, due] = await Promise.all([
    gather(context, instance, messages, watchers),
    takeDue(
      context,
      instance,
      messages.filter((message) => message.kind === 'due'),
    ),
  ]);
  const evaluator = new Evaluator(
    context,
    messages.flatMap((message) => (message.kind === 'shard' && message.upstreams) || []),
  );
  const [{ hasNotices }] = await Promise.all([
    commit(
      context,
      refusals.map((report) => ({ report })),
    ),
    wakeDownstreams(context, unwatched),
    ...messages
      .filter((message) => message.kind === 'lookup')
      .map((message) => answerLookup(context, instance, message)),
    ...messages
      .filter((message) => message.kind === 'preview')
      .map((message) => answerPreview(context, instance, message)),
    triage(context, evaluator, distinctChecks([...checks, ...due])),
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
    await giveHeadStart(context, checkingIndexed);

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

/** A sweep also takes up what was under way before an upgrade, or under an instance's earlier name. */
async function needsSweep(
  { store, config, pace }: Context,
  messages: readonly CheckMessage[],
): Promise<boolean> {
  if (messages.some(({ kind }) => kind === 'sweep')) return true;
  if (!pace.requeues) return false;
  const isStray = (message: CheckMessage): boolean =>
    'instance' in message && !config.argocd.some(({ name }) => name === message.instance);
  const isRenamed =
    messages.length > 0
      ? messages.some(isStray)
      : mayBeRenamed([...(await store.list(INSTANCES)).values()], config.argocd);
  return isRenamed || isSweepOwed(store);
}

/** Finds what the messages may change. It retries its own faults, and fails only if the store or a queue does. */
export async function check(context: Context, messages: readonly CheckMessage[]): Promise<void> {
  await migrate(context, timeToMigrate(context));
  const lanes = messages.flatMap((message) => (message.kind === 'wake' ? [message.lane] : []));
  if (lanes.length > 0) await context.queues.wake(unique(lanes));
  const notices = messages.flatMap((message) => (message.kind === 'notices' ? message.notices : []));
  if (notices.length > 0) await addToOutboxes(context, notices).then(() => wakeChannels(context));
  // An instance that fails is in the status, and the next sweep is its retry.
  if (await needsSweep(context, messages)) await bestEffort(context, 'sweep every instance', sweep(context));
  const pushes = messages.filter((message) => message.kind === 'push');
  const repositories = pushes.map(({ repository }) => repository);
  const forgotten = forgetPushedTags(context, pushes);
  await Promise.all([
    ...context.openInstances().map(async (instance) => {
      const own = messages.filter((message) => isFor(instance, message));
      const [indexed] = await Promise.all([indexedWatchers(context, instance, repositories), forgotten]);
      if (own.length > 0) await checkInstance(context, instance, own, indexed);
    }),
    forgeReplies(context)(messages.flatMap((message) => (message.kind === 'forge' ? message.questions : []))),
    // Only the status needs this, so it is done while the checks wait for the cluster.
    pushes.length > 0 && forgotten.then(() => noteSenders(context, pushes)),
  ]);
  const shards = messages.flatMap((message) => (message.kind === 'shard' ? [message.shard] : []));
  if (shards.length > 0) await context.work.delete(RUNNING_SHARDS, shards);
  await continueMigration(context, timeToMigrate(context), 'check');
}
