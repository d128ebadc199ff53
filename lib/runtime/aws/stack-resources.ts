import { createSqsClient, createSqsQueues, type QueueName } from '../../adapters/queues/sqs.ts';
import { createDynamoClient, createDynamoStore } from '../../adapters/store/dynamodb.ts';
import type { Platform } from '../../core/model/ports/platform.ts';
import type { Queues } from '../../core/model/ports/queues.ts';
import type { Store } from '../../core/model/ports/store.ts';
import type { Lambda } from './lambda.ts';

const VARIABLES: Record<QueueName, string> = {
  checks: 'TAGWIRE_CHECKS_QUEUE_URL',
  writes: 'TAGWIRE_WRITES_QUEUE_URL',
  deadChecks: 'TAGWIRE_DEAD_CHECKS_QUEUE_URL',
};

/** A variable that serverless.yml sets. */
function stackVariable({ env }: Platform, name: string): string {
  const value = env[name];
  if (!value)
    throw new Error(`${name} is not set for this function. Deploy it with tagwire's serverless.yml.`);
  return value;
}

export function functionQueues({ platform, timeLimit }: Lambda): Queues {
  const client = createSqsClient(() => timeLimit.signal);
  return createSqsQueues((queue) => stackVariable(platform, VARIABLES[queue]), platform.clock, client);
}

export function functionStore({ platform, timeLimit }: Lambda): Store {
  const client = createDynamoClient(() => timeLimit.signal);
  return createDynamoStore(stackVariable(platform, 'TAGWIRE_TABLE'), platform.clock, client);
}
