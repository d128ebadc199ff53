import {
  GetFunctionConfigurationCommand,
  LambdaClient,
  ListEventSourceMappingsCommand,
} from '@aws-sdk/client-lambda';
import {
  CreateQueueCommand,
  DeleteMessageCommand,
  DeleteQueueCommand,
  GetQueueAttributesCommand,
  ReceiveMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { remember } from '../../lib/core/model/collections.ts';
import { sqsRecord, startSandbox } from './stack-lambda.ts';
import { serverless, unpack } from './stack-package.ts';

export const STACK = 'tagwire-dev';

const nameIn = (arn) => arn.split(`${STACK}-`)[1];

/** moto would run a queue's function itself, in Docker. Only a queue that is made anew forgets its function. */
async function detach(sqs, QueueUrl) {
  const { Attributes } = await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }));
  const { FifoQueue, RedrivePolicy, VisibilityTimeout } = Attributes;
  await sqs.send(new DeleteQueueCommand({ QueueUrl }));
  await sqs.send(
    new CreateQueueCommand({
      QueueName: QueueUrl.split('/').at(-1),
      Attributes: { FifoQueue, RedrivePolicy, VisibilityTimeout },
    }),
  );
}

/** Runs `serverless deploy` against moto, then plays Lambda for its zips. The functions reach AWS at `endpoint`. */
export async function deployToMoto(folder, moto, endpoint = moto.url) {
  const { code, stdout, stderr } = await serverless(folder, ['deploy'], moto.env);
  if (code !== 0) throw new Error(`serverless deploy failed:\n${stdout}${stderr}`);

  const lambda = new LambdaClient(moto.client);
  const sqs = new SQSClient({ ...moto.client, useQueueUrlAsEndpoint: false });
  const { EventSourceMappings: mappings } = await lambda.send(new ListEventSourceMappingsCommand());
  const queueUrl = (name) => `${moto.url}/123456789012/${STACK}-${name}`;
  for (const { EventSourceArn } of mappings) await detach(sqs, queueUrl(nameIn(EventSourceArn)));

  /** The function as it is deployed, under its own role. */
  async function unpacked(name) {
    const { Handler, Timeout, Role, Environment } = await lambda.send(
      new GetFunctionConfigurationCommand({ FunctionName: `${STACK}-${name}` }),
    );
    const env = {
      ...Environment.Variables,
      AWS_ENDPOINT_URL: endpoint,
      AWS_ACCESS_KEY_ID: Role.split('/').at(-1),
    };
    return { task: unpack(folder, name), handler: Handler, timeoutMs: Timeout * 1000, env };
  }
  const coldStart = async (name) => startSandbox(await unpacked(name));
  const warm = new Map();
  const sandbox = (name) => remember(warm, name, () => coldStart(name));
  const invoke = async (name, event, remainingMs?) => (await sandbox(name)).invoke(event, remainingMs);

  async function receive(name, options = {}) {
    const request = {
      QueueUrl: queueUrl(name),
      MaxNumberOfMessages: 10,
      MessageSystemAttributeNames: ['All'],
      ...options,
    };
    return (await sqs.send(new ReceiveMessageCommand(request))).Messages ?? [];
  }

  /** Hands one batch to the queue's function, deletes what it did not report as failed, and gives the batch's size. */
  async function deliver({ EventSourceArn, FunctionArn }, remainingMs?) {
    const [queue, name] = [EventSourceArn, FunctionArn].map(nameIn);
    const messages = await receive(queue, { VisibilityTimeout: 1 });
    if (messages.length === 0) return 0;
    const Records = messages.map(({ Body, MessageId, Attributes }) =>
      sqsRecord(Body, { messageId: MessageId, attributes: Attributes, eventSourceARN: EventSourceArn }),
    );
    const { answer, error } = await invoke(name, { Records }, remainingMs);
    if (error) throw new Error(`${name} failed: ${error}`);
    const failed = answer.batchItemFailures.map(({ itemIdentifier }) => itemIdentifier);
    for (const { MessageId, ReceiptHandle } of messages) {
      if (!failed.includes(MessageId))
        await sqs.send(new DeleteMessageCommand({ QueueUrl: queueUrl(queue), ReceiptHandle }));
    }
    return messages.length;
  }

  return {
    printed: stdout,
    mappings,
    sqs,
    queueUrl,
    unpacked,
    coldStart,
    sandbox,
    invoke,
    receive,
    deliver,
    /** Delivers until no message is due. */
    async drain() {
      for (let delivered = 1; delivered > 0;) {
        delivered = 0;
        for (const mapping of mappings) delivered += await deliver(mapping);
      }
    },
  };
}
