import type { MiddyfiedHandler } from '@middy/core';
import type { Logger } from '../../core/model/ports/platform.ts';
import type { Context } from '../../flows/context.ts';
import { keepHeapSmall } from '../heap.ts';
import { createServices } from '../services.ts';
import { createCloudWatchMetrics } from './cloudwatch-metrics.ts';
import { handlerOf, startLambda } from './lambda.ts';
import { deadlineMiddleware, type TimedContext } from './middlewares/deadline.ts';
import { metricsMiddleware } from './middlewares/metrics.ts';
import { functionQueues, functionStore } from './stack-resources.ts';

interface Invoked {
  log: Logger;
  /** The context for one run of a flow, with this invocation's deadline and signal. */
  begin: () => Context;
}

/** The handler of a function that runs flows. */
export async function flowHandler<Event, Answer>(
  handle: (event: Event, invoked: Invoked) => Promise<Answer>,
): Promise<MiddyfiedHandler<Event, Answer, Error, TimedContext>> {
  keepHeapSmall();
  const metrics = createCloudWatchMetrics(process.env.TAGWIRE_STACK ?? 'tagwire');
  const lambda = await startLambda(metrics);
  const { config, platform } = lambda;
  const services = createServices(config, platform, { registryShare: config.aws.maximumConcurrency });
  const [store, queues] = [functionStore(lambda), functionQueues(lambda)];

  return handlerOf(lambda, (event: Event, { deadline, signal }: TimedContext) =>
    handle(event, { log: platform.log, begin: () => services.begin({ store, queues, deadline, signal }) }),
  )
    .use(metricsMiddleware(metrics))
    .use(deadlineMiddleware(platform.clock));
}
