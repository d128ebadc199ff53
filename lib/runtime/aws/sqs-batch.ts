import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import * as z from 'zod/mini';
import { ALONE_FROM_DELIVERY } from '../../adapters/queues/deliveries.ts';
import { upgradeMessage } from '../../core/formats/messages.ts';
import { groupBy, isRecord } from '../../core/model/collections.ts';
import { messageOf } from '../../core/model/fault.ts';
import { unpackMessage } from '../../core/model/message-body.ts';
import { MESSAGE_VERSION, type CheckMessage, type WriteMessage } from '../../core/model/messages.ts';
import { parseJson } from '../../core/model/parsing.ts';
import type { Logger } from '../../core/model/ports/platform.ts';

const v = z.literal(MESSAGE_VERSION);
const envelope = z.object({ v, id: z.string(), at: z.number(), attempt: z.number() });
const ofWatches = { instance: z.string(), watches: z.array(z.object({ application: z.string() })) };
/** By kind, so that the type checker misses none. */
const SHAPES: Record<CheckMessage['kind'], z.core.$ZodShape> = {
  push: { sender: z.string(), repository: z.string() },
  shard: { instance: z.string(), subjects: z.array(z.object({ app: z.object({}) })) },
  applications: { instance: z.string(), applications: z.array(z.string()) },
  due: ofWatches,
  lookup: ofWatches,
  preview: { ...ofWatches, order: z.object({ name: z.string() }) },
  notices: { notices: z.array(z.object({ id: z.string() })) },
  forge: { questions: z.array(z.object({ repository: z.string(), commit: z.string() })) },
  wake: { lane: z.string() },
  sweep: {},
};
const checkMessage = z.union(
  Object.entries(SHAPES).map(([kind, shape]) => z.extend(envelope, { ...shape, kind: z.literal(kind) })),
);
const writeMessage = z.object({ v, lane: z.string() });

interface Consumer<Message> {
  /** Only a check: the message goes on whole, with what the schema does not name. */
  schema: z.ZodMiniType;
  /** Messages of one group run together and fail together. */
  groupOf(message: Message, record: SQSRecord): string;
  run(messages: [Message, ...Message[]]): Promise<unknown>;
}

function readBody(body: string, schema: z.ZodMiniType): unknown {
  const stored = unpackMessage(parseJson(body));
  if (stored === undefined) throw new Error('it is not JSON');
  const parsed =
    isRecord(stored) && (stored.v === 1 || stored.v === 2)
      ? upgradeMessage({ ...stored, v: stored.v })
      : stored;
  if (schema.safeParse(parsed).success) return parsed;
  const isLater = isRecord(parsed) && Number(parsed.v) > MESSAGE_VERSION;
  throw new Error(isLater ? 'a later tagwire wrote it' : 'it has no known shape');
}

/** Groups run at once and fail apart. Lambda delivers the failed messages again, and then dead-letters them. */
async function consume<Message>(
  { Records }: SQSEvent,
  log: Logger,
  consumer: Consumer<Message>,
): Promise<SQSBatchResponse> {
  const failed: string[] = [];
  const readable = Records.flatMap((record) => {
    try {
      return [{ record, message: readBody(record.body, consumer.schema) as Message }];
    } catch (error) {
      log.error(`Cannot read a message, as ${messageOf(error)}. It will be dead-lettered.`, {
        messageId: record.messageId,
      });
      failed.push(record.messageId);
      return [];
    }
  });

  const groups = groupBy(readable, ({ message, record }) => consumer.groupOf(message, record));
  const runs = [...groups.values()].map(async (members) => {
    try {
      await consumer.run(members.map(({ message }) => message) as [Message, ...Message[]]);
    } catch (error) {
      const messageIds = members.map(({ record }) => record.messageId);
      log.error(`Handed messages back to the queue: ${messageOf(error)}`, { messageIds });
      failed.push(...messageIds);
    }
  });
  await Promise.all(runs);
  return { batchItemFailures: failed.map((itemIdentifier) => ({ itemIdentifier })) };
}

export function consumeChecks(
  event: SQSEvent,
  log: Logger,
  run: (messages: CheckMessage[]) => Promise<unknown>,
): Promise<SQSBatchResponse> {
  const groupOf = (_: CheckMessage, { attributes, messageId }: SQSRecord): string =>
    Number(attributes.ApproximateReceiveCount) >= ALONE_FROM_DELIVERY ? messageId : 'together';
  return consume(event, log, { schema: checkMessage, groupOf, run });
}

/** However many wakes a lane has in the batch, it is drained once. Their order means nothing. */
export function consumeWakes(
  event: SQSEvent,
  log: Logger,
  run: (lane: string) => Promise<unknown>,
): Promise<SQSBatchResponse> {
  return consume<WriteMessage>(event, log, {
    schema: writeMessage,
    groupOf: ({ lane }) => lane,
    run: ([{ lane }]) => run(lane),
  });
}
