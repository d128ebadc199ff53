import { billedUnits, tableInMemory } from '../support/dynamodb-stand-in.ts';
import { batchAnswer, startAwsStandIn } from '../support/stack-stand-in.ts';

/**
 * DynamoDB, the sending side of SQS and Secrets Manager, in memory. moto would take more time than the functions
 * that are being timed. `billed` counts the units that AWS would charge for.
 */
export async function startFastAws(
  secrets: Record<string, string>,
  send: (queue: string, body: object, delayMs: number) => void,
) {
  const billed = { calls: 0, readUnits: 0, writeUnits: 0, queueRequests: 0, secretReads: 0 };

  const operations = {
    GetSecretValue({ SecretId }) {
      billed.secretReads += 1;
      return { SecretString: secrets[SecretId] };
    },
    SendMessageBatch(input) {
      for (const { MessageBody, DelaySeconds = 0 } of input.Entries) {
        // Sent, received and deleted; each 64 KB counts as a request.
        billed.queueRequests += 2 * billedUnits(MessageBody.length, 64) + 1;
        send(input.QueueUrl.split('/').at(-1), JSON.parse(MessageBody), DelaySeconds * 1000);
      }
      return batchAnswer(input);
    },
    ...tableInMemory(billed),
  };
  const server = await startAwsStandIn((operation, input) => {
    // It keeps every call for tests to look at, which a long run cannot afford.
    server.calls.length = server.requests.length = 0;
    billed.calls += 1;
    return operations[operation](input);
  });
  const queues = { CHECKS: 'checks', WRITES: 'writes', DEAD_CHECKS: 'dead' };
  const urls = Object.entries(queues).map(([name, queue]) => [
    `TAGWIRE_${name}_QUEUE_URL`,
    `${server.url}/1/${queue}`,
  ]);
  return {
    billed,
    env: { AWS_ENDPOINT_URL: server.url, TAGWIRE_TABLE: 'store', ...Object.fromEntries(urls) },
  };
}
