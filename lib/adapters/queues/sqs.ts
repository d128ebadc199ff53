import { randomUUID } from 'node:crypto';
import { SendMessageBatchCommand, SQSClient, type SendMessageBatchRequestEntry } from '@aws-sdk/client-sqs';
import { chunksBySize, unique } from '../../core/model/collections.ts';
import { SECOND } from '../../core/model/duration.ts';
import { Fault } from '../../core/model/fault.ts';
import { packMessage } from '../../core/model/message-body.ts';
import { MESSAGE_VERSION, type CheckMessage, type WriteMessage } from '../../core/model/messages.ts';
import type { Clock } from '../../core/model/ports/platform.ts';
import type { Queues } from '../../core/model/ports/queues.ts';
import { inBatches } from '../net/aws-batches.ts';
import { cancellableClientOptions } from '../net/aws-client.ts';

const MAX_BATCH_ENTRIES = 10;
const MAX_BATCH_BYTES = 1024 * 1024;
const MAX_DELAY_SECONDS = 900;

export type QueueName = 'checks' | 'writes' | 'deadChecks';

type Entry = Omit<SendMessageBatchRequestEntry, 'Id' | 'MessageBody'> & { MessageBody: string };

/** SQS refuses two characters that JSON leaves unescaped. */
function bodyOf(message: CheckMessage | WriteMessage): string {
  return JSON.stringify(packMessage(message)).replaceAll(
    /[\ufffe\uffff]/g,
    (odd) => `\\u${odd.charCodeAt(0).toString(16)}`,
  );
}

const batchesOf = (entries: Entry[]): Entry[][] =>
  chunksBySize(
    entries,
    ({ MessageBody }) => Buffer.byteLength(MessageBody),
    MAX_BATCH_BYTES,
    MAX_BATCH_ENTRIES,
  );

export const createSqsClient = (currentSignal?: () => AbortSignal | undefined): SQSClient =>
  new SQSClient({ ...cancellableClientOptions(currentSignal), useQueueUrlAsEndpoint: false });

/** `urlOf` is asked on use, since a function knows only the queues that it may send to. */
export function createSqsQueues(
  urlOf: (queue: QueueName) => string,
  clock: Clock,
  client = createSqsClient(),
): Queues {
  async function sendBatch(QueueUrl: string, batch: Entry[]): Promise<Entry[]> {
    const Entries = batch.map((entry, index) => ({ ...entry, Id: String(index) }));
    const { Successful = [], Failed = [] } = await client.send(
      new SendMessageBatchCommand({ QueueUrl, Entries }),
    );
    const refused = Failed.find(({ SenderFault }) => SenderFault);
    if (refused) throw new Fault('cloud-error', `SQS refused a message: ${refused.Message ?? refused.Code}`);
    const sent = new Set(Successful.map(({ Id }) => Id));
    return batch.filter((_, index) => !sent.has(String(index)));
  }

  function send(queue: QueueName, entries: Entry[]): Promise<void> {
    return inBatches(
      `sending to the ${queue} queue`,
      batchesOf(entries),
      (batch) => sendBatch(urlOf(queue), batch),
      clock,
    );
  }

  return {
    check(messages, delayMs = 0) {
      const DelaySeconds = Math.min(Math.max(Math.ceil(delayMs / SECOND), 0), MAX_DELAY_SECONDS);
      return send(
        'checks',
        messages.map((message) => ({ MessageBody: bodyOf(message), DelaySeconds })),
      );
    },

    wake(lanes) {
      const wakes = unique(lanes).map((lane) => ({
        MessageBody: bodyOf({ v: MESSAGE_VERSION, lane }),
        MessageGroupId: lane,
        // SQS would drop a second wake with the same id for five minutes, and its work would wait.
        MessageDeduplicationId: randomUUID(),
      }));
      return send('writes', wakes);
    },

    deadLetter: (messages) =>
      send(
        'deadChecks',
        messages.map((message) => ({ MessageBody: bodyOf(message) })),
      ),
  };
}
