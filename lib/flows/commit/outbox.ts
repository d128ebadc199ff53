import { randomUUID } from 'node:crypto';
import { commitsOfStep } from '../../core/commits/history.ts';
import { firstCommits } from '../../core/commits/words.ts';
import { chunks, fingerprint, groupBy, remember, type NonEmpty } from '../../core/model/collections.ts';
import type { CommitList } from '../../core/model/commits.ts';
import { backoffMs, DAY, MINUTE, SECOND } from '../../core/model/duration.ts';
import { asFault, Fault } from '../../core/model/fault.ts';
import { newEnvelope } from '../../core/model/messages.ts';
import type { Channel, Notice } from '../../core/model/ports/notifier.ts';
import type { OutboxEntry } from '../../core/model/stored-work.ts';
import { formatTime } from '../../core/model/words.ts';
import type { Context } from '../context.ts';
import { channelLane } from '../lanes.ts';
import { forgeReplies } from '../read/forge-replies.ts';
import { outboxOf, sentTo } from '../store/partitions.ts';
import { allChannels } from './sources/channels.ts';

/** Notices wait in the store until their channel has taken them. Each channel has a lane of its own. */

const TRIED_FOR_MS = DAY;
// Longer than that, so that a message is dropped with a line in the log rather than expires without one.
const KEPT_FOR_MS = 2 * DAY;
const FIRST_DELAY_MS = 4 * SECOND;
const LONGEST_DELAY_MS = 15 * MINUTE;
// With the longest messages, this many still fit one entry of the store.
const NOTICES_PER_ENTRY = 20;
const FORGE_PATIENCE_MS = 3 * SECOND;
const COMMITS_SENT = 10;

type Entry = { key: string; value: OutboxEntry };

async function putEntries({ store }: Context, channel: Channel, entries: readonly Entry[]): Promise<void> {
  const expiring = entries.map((entry) => ({ ...entry, expiresAt: entry.value.at + KEPT_FOR_MS }));
  if (entries.length > 0) await store.put(outboxOf(channel.id), expiring);
}

const deleteEntries = ({ store }: Context, channel: Channel, entries: readonly Entry[]): Promise<void> =>
  store.delete(
    outboxOf(channel.id),
    entries.map(({ key }) => key),
  );

export async function addToOutboxes(context: Context, notices: readonly Notice[]): Promise<void> {
  const at = context.clock.now();
  await Promise.all(
    allChannels(context).map((channel) => {
      const parts = chunks(
        notices.filter((notice) => channel.accepts(notice)),
        NOTICES_PER_ENTRY,
      );
      const prefix = `${formatTime(at)} ${randomUUID()}`;
      const keyOfPart = (index: number): string => `${prefix} ${String(index).padStart(5, '0')}`;
      return putEntries(
        context,
        channel,
        parts.map((part, index) => ({ key: keyOfPart(index), value: { at, notices: part } })),
      );
    }),
  );
}

const isRetryScheduled = ({ retryAt = 0 }: OutboxEntry, now: number): boolean => retryAt > now + SECOND;

/** Wakes the channels that have something to send. One that is down is left to its next try, and takes no worker. */
export async function wakeChannels(context: Context): Promise<void> {
  const [{ store, queues, clock }, channels] = [context, allChannels(context)];
  const isDue = async ({ id }: Channel): Promise<boolean> => {
    const entries = [...(await store.list(outboxOf(id))).values()];
    const isDown = entries.some((entry) => entry.receiverDown && isRetryScheduled(entry, clock.now()));
    return entries.length > 0 && !isDown;
  };
  const due = await Promise.all(channels.map(isDue));
  const lanes = channels.filter((_, index) => due[index]).map(channelLane);
  if (lanes.length > 0) await queues.wake(lanes);
}

/** By message, oldest first. What has not been tried yet becomes one message, whose id is stored before it is sent. */
async function messagesOf(context: Context, channel: Channel): Promise<Map<string, NonEmpty<Entry>>> {
  const stored = [...(await context.store.list(outboxOf(channel.id)))].sort(([, a], [, b]) => a.at - b.at);
  const fresh = randomUUID();
  const entries = stored.map(([key, value]) => ({ key, value: { notification: fresh, ...value } }));
  const messages = groupBy(entries, ({ value }) => value.notification);
  if (!channel.isIdempotent) await putEntries(context, channel, messages.get(fresh) ?? []);
  return messages;
}

function markSent({ store, clock }: Context, channel: Channel, notices: readonly Notice[]): Promise<void> {
  const expiresAt = clock.now() + KEPT_FOR_MS;
  return store.put(
    sentTo(channel.id),
    notices.map((notice) => ({ key: notice.id, value: true, expiresAt })),
  );
}

/** A notice goes with a link alone if the forge is slow or down. */
function withCommits(context: Context, notices: readonly Notice[]): Promise<Notice[]> {
  const [ask, lists] = [forgeReplies(context, FORGE_PATIENCE_MS), new Map<string, Promise<CommitList>>()];
  const enriched = notices.map(async (notice) => {
    const { step, result } = notice;
    if (!step) return notice;
    const list = await remember(lists, fingerprint(step), () => commitsOfStep(step, ask));
    return { ...notice, result: { ...result, changes: firstCommits(list, COMMITS_SENT) } };
  });
  return Promise.all(enriched);
}

async function sendMessage(context: Context, channel: Channel, id: string, entries: Entry[]): Promise<void> {
  const distinct = new Map(
    entries.flatMap(({ value }) => value.notices).map((notice) => [notice.id, notice]),
  );
  const usesMarks = !channel.isIdempotent || entries.some(({ value }) => value.tries);
  const sent = await context.store.get(sentTo(channel.id), usesMarks ? [...distinct.keys()] : []);
  const notices = [...distinct.values()].filter((notice) => !sent.has(notice.id));
  const delivered: Notice[] = [];
  try {
    if (notices.length > 0)
      await channel.send(
        { id, notices: channel.listsCommits ? await withCommits(context, notices) : notices },
        (part) => delivered.push(...part),
      );
  } catch (error) {
    // Otherwise a throttled API server would get all of a fleet's Events at each try, and refuse some of them each time.
    await markSent(context, channel, delivered);
    throw error;
  }
  if (usesMarks) await markSent(context, channel, notices);
  await deleteEntries(context, channel, entries);
}

function retryDelayMs({ tries = 0 }: OutboxEntry, { retryAfterMs = 0 }: Fault): number {
  return Math.min(
    Math.max(backoffMs(tries, FIRST_DELAY_MS, LONGEST_DELAY_MS), retryAfterMs),
    LONGEST_DELAY_MS,
  );
}

/** A message that fails again before its scheduled try gets no second one. */
async function scheduleRetry(
  context: Context,
  channel: Channel,
  entries: NonEmpty<Entry>,
  fault: Fault,
): Promise<void> {
  const [now, oldest] = [context.clock.now(), entries[0].value];
  if (isRetryScheduled(oldest, now)) return;
  const delayMs = retryDelayMs(oldest, fault);

  await context.queues.check([{ ...newEnvelope(now), kind: 'wake', lane: channelLane(channel) }], delayMs);
  const next = { tries: (oldest.tries ?? 0) + 1, retryAt: now + delayMs, receiverDown: fault.retryable };
  await putEntries(
    context,
    channel,
    entries.map(({ key, value }) => ({ key, value: { ...value, ...next } })),
  );
}

/** Sends a channel's messages in order. A receiver that is down holds the later ones; one that refuses does not. */
export async function drainOutbox(context: Context, channel: Channel): Promise<void> {
  const { clock, log } = context;
  for (const [id, entries] of await messagesOf(context, channel)) {
    const fault = await sendMessage(context, channel, id, entries).then(() => undefined, asFault);
    if (!fault) continue;

    const fields = { channel: channel.name, reason: fault.reason };
    if (clock.now() >= entries[0].value.at + TRIED_FOR_MS) {
      log.error(`A notification was not sent within a day, and is dropped. ${fault.message}`, fields);
      await deleteEntries(context, channel, entries);
      continue;
    }
    log.warn(`A notification was not sent, and is tried again. ${fault.message}`, fields);
    await scheduleRetry(context, channel, entries, fault);
    if (fault.retryable) return;
  }
}
