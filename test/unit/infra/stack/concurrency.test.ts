import { expect, it } from 'vitest';
import { fitConcurrency } from '../../../../infra/stack/concurrency.ts';
import { startStandIn } from '../../../support/stand-in.ts';

const limit = (count) => ({ AccountLimit: { UnreservedConcurrentExecutions: count } });

async function fitted(provider, wanted) {
  const resources = ['Check', 'Write', 'Theirs'].map((name) => ({
    Properties: {
      FunctionName: { 'Fn::GetAtt': [`${name}LambdaFunction`, 'Arn'] },
      ScalingConfig: { MaximumConcurrency: wanted },
    },
  }));
  const warning = await fitConcurrency(provider, [...resources, {}], wanted);
  return [resources.map(({ Properties }) => Properties.ScalingConfig.MaximumConcurrency), warning];
}

it.each([
  [10, 4, 2],
  [5, 4, 2],
  [14, 4, 4],
  [50, 100, 22],
  [1000, 4, 4],
])('an account with room for %i functions, asked for %i a queue, gets %i', async (count, wanted, given) => {
  expect(await fitted({ request: async () => limit(count) }, wanted)).toEqual([
    [given, given, wanted],
    given < wanted ? expect.stringContaining('Concurrent executions') : undefined,
  ]);
});

it.each([
  [{ json: limit(10) }, 2, 'at most 10'],
  [{ status: 403, json: { message: 'denied' } }, 4, 'lambda:GetAccountSettings'],
])("with osls's settings for the SDK, Lambda's answer %j is heeded", async (answer, given, words) => {
  const { url } = await startStandIn(() => answer);
  const provider = { getAwsSdkV3Config: async () => ({ endpoint: url, region: 'eu-west-1' }) };
  expect(await fitted(provider, 4)).toEqual([[given, given, 4], expect.stringContaining(words)]);
});
