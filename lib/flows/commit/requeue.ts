import { randomUUID } from 'node:crypto';
import type { OneApplication } from '../../core/model/application.ts';
import { chunks, fingerprint, groupBy, type NonEmpty } from '../../core/model/collections.ts';
import { MINUTE, SECOND } from '../../core/model/duration.ts';
import { newEnvelope, type DueMessage } from '../../core/model/messages.ts';
import { watchKey, type WatchId } from '../../core/model/watch-id.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { nextCheckAt, nextTick } from '../../core/status/next-check.ts';
import type { Context } from '../context.ts';
import { dueAt } from '../store/partitions.ts';

/** Queues the next look at a watch. `core/status/next-check.ts` says when, and `check/due.ts` takes it. */

const WATCHES_PER_MESSAGE = 200;

const shortIdOf = (watch: WatchId): string => fingerprint(watchKey(watch)).slice(0, 12);

/**
 * A watch's times depend on its status and the clock alone. So a sweep, a repeated message and the last look all ask
 * for the same time, and the marks of that time keep all but the first from sending a message.
 */
async function queueAt(
  { work, queues, clock }: Context,
  time: number,
  wanted: NonEmpty<WatchId>,
): Promise<void> {
  const [{ instance }] = wanted;
  const queued = new Set([...(await work.list(dueAt(time), `${instance}/`)).values()].flat());
  const parts = chunks(
    [...new Map(wanted.map((watch) => [shortIdOf(watch), watch]))].filter(([id]) => !queued.has(id)),
    WATCHES_PER_MESSAGE,
  );
  if (parts.length === 0) return;
  const messages = parts.map((part): DueMessage => ({
    ...newEnvelope(time),
    kind: 'due',
    instance,
    watches: part.map(([, { application, alias }]) => ({ application, alias })),
  }));
  await queues.check(messages, Math.max(time - clock.now(), 0));
  await work.put(
    dueAt(time),
    parts.map((part) => ({
      key: `${instance}/${randomUUID()}`,
      value: part.map(([id]) => id),
      expiresAt: time + MINUTE,
    })),
  );
}

async function queueAll(context: Context, due: readonly { watch: WatchId; time: number }[]): Promise<void> {
  const batches = context.pace.requeues
    ? [...groupBy(due, ({ watch, time }) => `${time} ${watch.instance}`).values()]
    : [];
  await Promise.all(
    batches.map((batch) =>
      queueAt(context, batch[0].time, batch.map(({ watch }) => watch) as NonEmpty<WatchId>),
    ),
  );
}

export function requeue(context: Context, statuses: readonly WatchStatus[]): Promise<void> {
  const now = context.clock.now();
  return queueAll(
    context,
    statuses.flatMap((watch) => {
      const time = nextCheckAt(watch, now);
      return time === undefined ? [] : [{ watch, time }];
    }),
  );
}

/** Has these Applications checked whole, within one or two of `tickMs`. */
export function requeueApplications(
  context: Context,
  targets: readonly OneApplication[],
  tickMs = SECOND,
): Promise<void> {
  const time = nextTick(context.clock.now(), tickMs);
  return queueAll(
    context,
    targets.map((target) => ({ watch: { ...target, alias: null }, time })),
  );
}
