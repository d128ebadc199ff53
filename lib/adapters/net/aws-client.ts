import { NodeHttpHandler } from '@smithy/node-http-handler';
import { cancellable } from '../../core/model/cancellation.ts';
import { AWS_CLIENT_OPTIONS } from './aws.ts';

interface FrequentClientOptions {
  cacheMiddleware: true;
  requestHandler: Pick<NodeHttpHandler, 'handle'>;
}

/**
 * For a client that is called all the time. A call ends in `out-of-time` when the signal of that moment aborts.
 * A signal given to `send` would make the SDK build its chain of middlewares anew for each call.
 */
export function frequentClientOptions(signalNow?: () => AbortSignal | undefined): FrequentClientOptions {
  const handler = new NodeHttpHandler(AWS_CLIENT_OPTIONS.requestHandler);
  const handle: NodeHttpHandler['handle'] = (request) => {
    const call = new AbortController();
    return cancellable(
      signalNow?.(),
      () => handler.handle(request, { abortSignal: call.signal }),
      () => call.abort(),
    );
  };
  return { cacheMiddleware: true, requestHandler: { handle } };
}
