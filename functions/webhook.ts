import { functionQueues } from '../lib/runtime/aws/stack-resources.ts';
import { overHttpApi } from '../lib/runtime/aws/http-api.ts';
import { handlerOf, startLambda } from '../lib/runtime/aws/lambda.ts';
import { createWebhookRoute } from '../lib/runtime/webhook-route.ts';

const lambda = await startLambda();
const { config, platform } = lambda;

export const handler = handlerOf(
  lambda,
  overHttpApi(createWebhookRoute(config, platform, functionQueues(lambda))),
);
