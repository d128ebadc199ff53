import { randomUUID } from 'node:crypto';
import type { OneApplication } from '../core/model/application.ts';
import { groupBy, unique } from '../core/model/collections.ts';
import { SECOND } from '../core/model/duration.ts';
import { MESSAGE_VERSION, type PushMessage } from '../core/model/messages.ts';
import { checkMessagesFor } from '../core/model/check-messages.ts';
import type { Context } from './context.ts';

// A tag is only a hint, and any one message has the whole repository looked at.
const MAX_TAGS_PER_REPOSITORY = 10;

/** Queues a check for each distinct push of one event, and returns the ids that follow them through the logs. */
export async function ingest(
  { queues, log, clock }: Pick<Context, 'queues' | 'log' | 'clock'>,
  sender: string,
  pushes: readonly Pick<PushMessage, 'repository' | 'tag'>[],
): Promise<string[]> {
  const envelope = { v: MESSAGE_VERSION, kind: 'push', at: clock.now(), attempt: 0, sender } as const;
  const messages = [...groupBy(pushes, ({ repository }) => repository)].flatMap(([repository, group]) =>
    unique(group.map(({ tag }) => tag))
      .slice(-MAX_TAGS_PER_REPOSITORY)
      .map((tag): PushMessage => ({ ...envelope, id: randomUUID(), repository, tag })),
  );
  await queues.check(messages);
  for (const { id, repository, tag } of messages)
    log.info('Accepted a push', { id, sender, repository, tag });
  return messages.map(({ id }) => id);
}

// A health counts once it has lasted five seconds, and no event tells of that moment.
const SETTLED_AFTER_MS = 6 * SECOND;

/** Queues a check of these Applications for now, and another for when their health is certain. */
export async function ingestApplications(
  { queues, log, clock }: Pick<Context, 'queues' | 'log' | 'clock'>,
  sender: string,
  targets: readonly OneApplication[],
): Promise<string[]> {
  const messages = checkMessagesFor(targets, clock.now());
  await Promise.all([queues.check(messages), queues.check(messages, SETTLED_AFTER_MS)]);
  const ids = unique(messages.map(({ id }) => id));
  log.info('Accepted an event of an Application', {
    id: ids[0],
    sender,
    application: targets[0]?.application,
  });
  return ids;
}
