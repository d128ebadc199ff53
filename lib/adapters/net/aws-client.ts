import { NodeHttpHandler } from '@smithy/node-http-handler';
import { cancellable } from '../../core/model/cancellation.ts';
import { AWS_CLIENT_OPTIONS } from './aws.ts';

interface CancellableClientOptions {
  cacheMiddleware: true;
  requestHandler: Pick<NodeHttpHandler, 'handle'>;
}

/**
 * For a client that outlives an invocation. A call ends in `out-of-time` when the running invocation's signal aborts.
 * A signal given to `send` would make the SDK build its chain of middlewares anew for each call.
 */
export function cancellableClientOptions(
  currentSignal?: () => AbortSignal | undefined,
): CancellableClientOptions {
  const handler = new NodeHttpHandler(AWS_CLIENT_OPTIONS.requestHandler);
  const handle: NodeHttpHandler['handle'] = (request) => {
    const call = new AbortController();
    return cancellable(
      currentSignal?.(),
      () => handler.handle(request, { abortSignal: call.signal }),
      () => call.abort(),
    );
  };
  return { cacheMiddleware: true, requestHandler: { handle } };
}
