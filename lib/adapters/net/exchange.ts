import http from 'node:http';
import https from 'node:https';
import type { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { cancellable, outOfTime } from '../../core/model/cancellation.ts';
import { Fault } from '../../core/model/fault.ts';
import type { HttpRequest, HttpResponse } from '../../core/model/ports/http.ts';
import type { Connector } from './agents.ts';

const DEFAULT_TIMEOUT_MS = 15_000;
const DEFAULT_MAX_BYTES = 8 * 1024 * 1024;
// Each part is a trip to another thread.
const GUNZIP_OPTIONS = { chunkSize: 128 * 1024 };
const CERTIFICATE_PROBLEM = /CERT|SELF_SIGNED|UNABLE_TO_(GET|VERIFY)|ERR_SSL|ERR_OSSL/;

/** A host that hangs: trying again at once would only wait as long again. */
export class Timeout extends Fault {}

/** A reused connection broke before the answer. Most likely the server had closed it, but it may have read the request. */
export class StaleConnection extends Fault {}

export function connectionFault(error: unknown, url: URL, { service }: HttpRequest): Fault {
  if (error instanceof Fault) return error;
  const { code = '', message } = error as NodeJS.ErrnoException;
  const certificate = CERTIFICATE_PROBLEM.test(code);
  const advice = certificate
    ? 'Check its certificate and the CA set for it.'
    : 'Check the address and the network.';
  return new Fault(`${service}-unreachable`, `Cannot reach ${url.host}: ${message || code}. ${advice}`, {
    retryable: !certificate,
    cause: error,
  });
}

/** One request and its whole answer, within the limits of time and size. */
export function exchange(url: URL, request: HttpRequest, connector: Connector): Promise<HttpResponse> {
  const {
    service,
    method = 'GET',
    body,
    timeoutMs = DEFAULT_TIMEOUT_MS,
    maxBytes = DEFAULT_MAX_BYTES,
  } = request;
  const headers = {
    'user-agent': 'tagwire',
    ...(body !== undefined && { 'content-length': String(Buffer.byteLength(body)) }),
    ...request.headers,
  };
  let cancel: (() => void) | undefined;
  const send = (resolve: (response: HttpResponse) => void, reject: (fault: Fault) => void): void => {
    const outgoing = (url.protocol === 'https:' ? https : http).request(url, {
      ...connector,
      method,
      headers,
    });
    let answered = false;
    const fail = (error: unknown): void => {
      clearTimeout(timer);
      outgoing.destroy();
      const fault = connectionFault(error, url, request);
      const stale = outgoing.reusedSocket && !answered && !(error instanceof Fault);
      reject(stale ? new StaleConnection(fault.reason, fault.message, { retryable: true }) : fault);
    };
    const timer = setTimeout(() => {
      const message = `${url.host} did not answer within ${timeoutMs / 1000} s. Check it and the network.`;
      fail(new Timeout(`${service}-unreachable`, message, { retryable: true }));
    }, timeoutMs);
    cancel = () => fail(outOfTime());

    outgoing.on('error', fail).on('response', (incoming) => {
      answered = true;
      const zipped =
        incoming.headers['content-encoding'] === 'gzip' && method !== 'HEAD' && incoming.statusCode !== 304;
      const content: Readable = zipped
        ? incoming.on('error', fail).pipe(createGunzip(GUNZIP_OPTIONS))
        : incoming;
      const parts: Buffer[] = [];
      const keep = (part: Buffer): void => void parts.push(part);
      const sink = (incoming.statusCode === 200 && request.openSink?.()) || keep;
      let size = 0;
      content.on('error', fail).on('data', (part: Buffer) => {
        if (request.isIdleTimeout) timer.refresh();
        size += part.length;
        if (size <= maxBytes) return sink(part);
        content.destroy();
        fail(new Fault(`${service}-error`, `${url.host} sent more than the limit of ${maxBytes} bytes.`));
      });
      content.on('end', () => {
        clearTimeout(timer);
        const received = Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]);
        resolve({
          url: url.href,
          status: incoming.statusCode ?? 0,
          headers: Object.fromEntries(received) as HttpResponse['headers'],
          body: Buffer.concat(parts),
        });
      });
    });
    outgoing.end(body);
  };
  return cancellable(
    request.signal,
    () => new Promise(send),
    () => cancel?.(),
  );
}
