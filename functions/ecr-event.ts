import { createEcrIntake } from '../lib/runtime/aws/ecr-intake.ts';
import { functionQueues } from '../lib/runtime/aws/stack-resources.ts';
import { handlerOf, startLambda } from '../lib/runtime/aws/lambda.ts';

const lambda = await startLambda();

export const handler = handlerOf(lambda, createEcrIntake(lambda, functionQueues(lambda)));
