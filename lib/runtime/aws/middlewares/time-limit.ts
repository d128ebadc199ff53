import type { MiddlewareObj } from '@middy/core';
import { SECOND } from '../../../core/model/duration.ts';

// For handing the batch back and logging why.
const MARGIN_MS = SECOND;

export interface TimeLimit {
  /** That of the running invocation. A sandbox runs one at a time. */
  signal?: AbortSignal;
}

/** Aborts a signal just before Lambda would end the invocation. It is for the store and the queues, which work longest. */
export function timeLimitMiddleware(limit: TimeLimit): MiddlewareObj {
  let timer: NodeJS.Timeout | undefined;
  const end = (): void => clearTimeout(timer);
  return {
    before({ context }) {
      const controller = new AbortController();
      timer = setTimeout(() => controller.abort(), context.getRemainingTimeInMillis() - MARGIN_MS);
      limit.signal = controller.signal;
    },
    after: end,
    onError: end,
  };
}
