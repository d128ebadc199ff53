import { cancellable } from '../../core/model/cancellation.ts';
import { Fault } from '../../core/model/fault.ts';
import type { Http, HttpRequest, HttpResponse } from '../../core/model/ports/http.ts';
import { withoutSlash, type ClusterEndpoint } from './connection.ts';

/** What the endpoint does not decide. */
export type ClusterRequest = Omit<HttpRequest, 'service' | 'url' | 'tls' | 'proxy' | 'signal'> & {
  path: string;
};
export type ClusterTransport = (request: ClusterRequest) => Promise<HttpResponse>;

// Argo CD's REST API has no pages.
const MAX_BYTES = 256 * 1024 * 1024;

/**
 * Requests to one server, for one batch. Beyond `firstRequests` they wait for the first, and fail with it if nothing
 * answers. A minted token that is refused is renewed once.
 */
export function createClusterTransport(
  connect: () => Promise<ClusterEndpoint>,
  http: Http,
  signal?: AbortSignal,
  firstRequests = 1,
): ClusterTransport {
  let connected: Promise<ClusterEndpoint> | undefined;
  let renewed: Promise<ClusterEndpoint> | undefined;
  let firstContact: Promise<unknown> | undefined;
  let requests = 0;

  function exchange(
    { server, tls, proxy, headers }: ClusterEndpoint,
    { path, ...request }: ClusterRequest,
  ): Promise<HttpResponse> {
    return http.request({
      ...request,
      service: 'cluster',
      url: `${withoutSlash(server)}${path}`,
      headers: { accept: 'application/json', 'accept-encoding': 'gzip', ...request.headers, ...headers },
      maxBytes: request.maxBytes ?? MAX_BYTES,
      tls,
      proxy,
      signal,
    });
  }

  async function send(request: ClusterRequest): Promise<HttpResponse> {
    const isRenewed = renewed !== undefined;
    const endpoint = await (renewed ?? (connected ??= cancellable(signal, connect)));
    const response = await exchange(endpoint, request);
    if (response.status !== 401 || !endpoint.forget || isRenewed) return response;
    if (!renewed) endpoint.forget();
    return exchange(await (renewed ??= cancellable(signal, connect)), request);
  }

  return async (request) => {
    if (++requests > firstRequests) {
      const failure = await firstContact;
      if (failure instanceof Fault && failure.reason === 'cluster-unreachable') throw failure;
      return send(request);
    }
    const response = send(request);
    firstContact ??= response.then(
      () => undefined,
      (failure: unknown) => failure,
    );
    return response;
  };
}
