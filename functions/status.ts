import { overHttpApi } from '../lib/runtime/aws/http-api.ts';
import { handlerOf, startLambda } from '../lib/runtime/aws/lambda.ts';
import { functionQueues, functionStore } from '../lib/runtime/aws/stack-resources.ts';
import { createStatusRoute } from '../lib/runtime/status-route.ts';

const lambda = await startLambda();
const { config, platform } = lambda;

export const handler = handlerOf(
  lambda,
  overHttpApi(createStatusRoute(config, platform, functionStore(lambda), functionQueues(lambda))),
);
