import { fileURLToPath } from 'node:url';
import middy, { type MiddyfiedHandler } from '@middy/core';
import type { Context as LambdaContext } from 'aws-lambda';
import type { Metrics } from '../../core/model/metrics.ts';
import type { Config } from '../../config/schema.ts';
import type { LogFields, Platform } from '../../core/model/ports/platform.ts';
import { createPlatform } from '../platform.ts';
import { errorsMiddleware } from './middlewares/errors.ts';
import { logContextMiddleware } from './middlewares/log-context.ts';
import { timeLimitMiddleware, type TimeLimit } from './middlewares/time-limit.ts';
import { loadPackagedConfig, PACKAGED_CONFIG } from './packaged-config.ts';

/** What a function makes once, at its cold start. */
export interface Lambda {
  config: Config;
  platform: Platform;
  /** The fields that the platform's logger adds to every line. */
  logContext: LogFields;
  timeLimit: TimeLimit;
}

export async function startLambda(metrics?: Metrics): Promise<Lambda> {
  // In a zip, all code is in functions/ and the configuration is beside that.
  const packaged = fileURLToPath(new URL(`../${PACKAGED_CONFIG}`, import.meta.url));
  const { config, directory } = await loadPackagedConfig(process.env.TAGWIRE_CONFIG || packaged);
  const logContext = {};
  return {
    config,
    logContext,
    timeLimit: {},
    platform: createPlatform({ directory, metrics, log: { context: logContext } }),
  };
}

/** A handler with the middlewares that every function has. */
export function handlerOf<Event, Answer, Context extends LambdaContext = LambdaContext>(
  { platform, logContext, timeLimit }: Lambda,
  handle: (event: Event, context: Context) => Promise<Answer>,
): MiddyfiedHandler<Event, Answer, Error, Context> {
  // Without middy's early timeout, work that overruns ends with its sandbox, and cannot wake in a later invocation.
  return middy<Event, Answer, Error, Context>(handle, { timeoutEarlyInMillis: 0 })
    .use(logContextMiddleware(logContext))
    .use(timeLimitMiddleware(timeLimit))
    .use(errorsMiddleware(platform));
}
