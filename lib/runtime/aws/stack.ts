import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { AWS_CLIENT_OPTIONS, awsFault } from '../../adapters/net/aws.ts';
import { createSqsQueues, type QueueName } from '../../adapters/queues/sqs.ts';
import { createDynamoStore } from '../../adapters/store/dynamodb.ts';
import { UsageError } from '../../core/model/fault.ts';
import type { Queues } from '../../core/model/ports/queues.ts';
import { STORE_VERSION, type Store } from '../../core/model/ports/store.ts';
import { hasOldData, isMigrated } from '../../flows/migrate/migrate.ts';
import { SYSTEM_CLOCK } from '../platform.ts';

const QUEUE_OUTPUTS: Record<QueueName, string> = {
  checks: 'ChecksQueueUrl',
  writes: 'WritesQueueUrl',
  deadChecks: 'DeadChecksQueueUrl',
};

/** Looks up the outputs of a deployed stack by name. */
async function outputsOf(stack: string): Promise<(name: string, fallback?: string) => string> {
  const client = new CloudFormationClient(AWS_CLIENT_OPTIONS);
  const { Stacks } = await client
    .send(new DescribeStacksCommand({ StackName: stack }))
    .catch((error: unknown) => {
      const fault = awsFault(`looking up the stack ${stack}`, error);
      if (fault.retryable) throw fault;
      const advice = 'Check AWS_REGION, AWS_PROFILE and the name, which is like tagwire-dev.';
      throw new UsageError(`${fault.message} ${advice}`);
    });
  return (name, fallback) => {
    const value = Stacks?.[0]?.Outputs?.find(({ OutputKey }) => OutputKey === name)?.OutputValue ?? fallback;
    if (value) return value;
    throw new UsageError(
      `The stack ${stack} has no output ${name}. Name a tagwire stack whose deploy has finished.`,
    );
  };
}

/** A command that stores anything must not run ahead of the stack, whose functions would not see it. */
export async function openStackStore(stack: string, use: 'read' | 'write'): Promise<Store> {
  const output = await outputsOf(stack);
  const store = createDynamoStore(output('TableName'), SYSTEM_CLOCK);
  if (
    use === 'write' &&
    Number(output('StoreFormat', '2')) < STORE_VERSION &&
    !(await isMigrated(store)) &&
    (await hasOldData(store))
  )
    throw new UsageError(
      `The stack ${stack} runs an earlier release of tagwire. Deploy this one first, or use the command line of that release.`,
    );
  return store;
}

export async function openStackQueues(stack: string): Promise<Queues> {
  const output = await outputsOf(stack);
  return createSqsQueues((queue) => output(QUEUE_OUTPUTS[queue]), SYSTEM_CLOCK);
}
