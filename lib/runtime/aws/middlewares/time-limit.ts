import type { MiddlewareObj } from '@middy/core';
import { SECOND } from '../../../core/model/duration.ts';

// For handing the batch back and logging why.
const MARGIN_MS = SECOND;

export interface TimeLimit {
  /** That of the running invocation. A sandbox runs one at a time. */
  signal?: AbortSignal;
}

/** Sets a signal that aborts just before Lambda would end the invocation. It cancels calls of the store and the queues. */
export function timeLimitMiddleware(limit: TimeLimit): MiddlewareObj {
  return {
    before({ context }) {
      limit.signal = AbortSignal.timeout(Math.max(context.getRemainingTimeInMillis() - MARGIN_MS, 0));
    },
  };
}
