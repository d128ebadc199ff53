import { within } from '../../core/model/batches.ts';
import { groupBy, unique } from '../../core/model/collections.ts';
import { SECOND } from '../../core/model/duration.ts';
import type { Fault } from '../../core/model/fault.ts';
import type { PushMessage } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import { retry } from '../commit/retries.ts';
import type { Context } from '../context.ts';
import { forgetTags } from '../decide/catalog/catalog.ts';
import { SENDERS } from '../store/partitions.ts';

/** What `check` does for a push, beside checking its watchers. */

// Some registries announce a tag before they list it.
const RECHECK_AFTER_MS = [2 * SECOND, 10 * SECOND, 45 * SECOND];

const HEAD_START_MS = 100;

/** The listing that finds new watchers keeps the API server busy, so the known ones are checked and patched first. */
export async function giveHeadStart({ clock }: Context, checking: Promise<unknown>): Promise<void> {
  await within(HEAD_START_MS, Promise.allSettled([checking]));
  await clock.sleep(HEAD_START_MS);
}

export async function noteSenders({ store }: Context, pushes: readonly PushMessage[]): Promise<void> {
  const firstHeard = pushes.filter(({ attempt }) => attempt === 0).sort((a, b) => a.at - b.at);
  const senders = firstHeard.map(({ sender, at, repository, tag }) => ({
    key: sender,
    value: { at, repository, tag },
  }));
  await store.put(SENDERS, senders);
}

export async function forgetPushedTags(context: Context, pushes: readonly PushMessage[]): Promise<void> {
  await Promise.all(
    [...groupBy(pushes, ({ repository }) => repository)].map(([repository, some]) =>
      forgetTags(context, repository, unique(some.flatMap(({ tag }) => tag ?? []))),
    ),
  );
}

/** A push whose Applications could not be found has nobody to be reported on, so it is retried whatever the fault. */
export async function retryPushes(
  context: Context,
  { name }: Instance,
  pushes: PushMessage[],
  fault: Fault,
): Promise<void> {
  for (const { id } of pushes) context.log.error(fault.message, { id, instance: name });
  await Promise.all(pushes.map((push) => retry(context, { ...push, instances: [name] }, fault.retryAfterMs)));
}

export async function recheckUnlistedTag({ log, queues }: Context, push: PushMessage): Promise<void> {
  const { id, repository, tag, attempt } = push;
  const delayMs = RECHECK_AFTER_MS[attempt];
  log.info('The registry does not list the pushed tag', { id, repository, tag, looksAgain: !!delayMs });
  if (delayMs) await queues.check([{ ...push, attempt: attempt + 1 }], delayMs);
}
