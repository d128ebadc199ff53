import { messageOf } from '../../lib/core/model/fault.ts';
import type { AwsProvider, CompiledResource } from '../serverless-types.ts';
import { WORKERS } from './references.ts';
import { generatedId } from './template.ts';

/** A new AWS account may run only 10 functions at once. A backlog in the two queues must not take them all. */

// For `webhook`, `ecr-event`, `status`, `sweep` and `clusters`. A throttled webhook is a push that waits for a sweep.
const KEPT_FREE = 6;
// SQS takes no less.
const LEAST = 2;

interface AccountSettings {
  AccountLimit?: { UnreservedConcurrentExecutions?: number };
}

/** With the framework's own credentials. osls lends its settings for the SDK, and version 4 makes the call itself. */
async function accountSettings(provider: AwsProvider): Promise<AccountSettings> {
  if (!provider.getAwsSdkV3Config)
    return (await provider.request('Lambda', 'getAccountSettings', {})) as AccountSettings;
  const { GetAccountSettingsCommand, LambdaClient } = await import('@aws-sdk/client-lambda');
  return new LambdaClient(await provider.getAwsSdkV3Config()).send(new GetAccountSettingsCommand());
}

export const concurrencyWithin = (available: number, wanted: number): number =>
  Math.min(wanted, Math.max(LEAST, Math.floor((available - KEPT_FREE) / 2)));

/** Lowers each queue's concurrency to what the account has room for. Gives what to tell the person who deploys. */
export async function fitConcurrency(
  provider: AwsProvider,
  resources: readonly CompiledResource[],
  wanted: number,
): Promise<string | undefined> {
  let available: number | undefined;
  try {
    available = (await accountSettings(provider)).AccountLimit?.UnreservedConcurrentExecutions;
  } catch (error) {
    return `Lambda's concurrency limit could not be read (lambda:GetAccountSettings). If it is under ${2 * wanted + KEPT_FREE}, lower aws.maximumConcurrency. ${messageOf(error)}`;
  }
  const MaximumConcurrency = concurrencyWithin(available ?? Infinity, wanted);
  if (MaximumConcurrency === wanted) return undefined;
  for (const { Properties } of resources)
    if (Properties?.ScalingConfig && isQueueWorker(Properties.FunctionName))
      Properties.ScalingConfig = { MaximumConcurrency };
  return `This account runs at most ${available} functions at once, so check and write each get ${MaximumConcurrency} in place of ${wanted}. Raise Lambda's quota "Concurrent executions" to get more, and deploy again.`;
}

/** The stack's folder may add functions of its own. */
const isQueueWorker = (reference: unknown): boolean =>
  WORKERS.some((name) => JSON.stringify(reference).includes(`"${generatedId(name, 'LambdaFunction')}"`));
