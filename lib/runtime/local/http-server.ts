import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { SECOND } from '../../core/model/duration.ts';
import { messageOf, UsageError } from '../../core/model/fault.ts';
import type { Logger } from '../../core/model/ports/platform.ts';
import { MAX_BODY_BYTES, type Route, type WebRequest } from '../../core/model/web.ts';
import { ClientLimits } from './client-limits.ts';

const REQUEST_TIMEOUT_MS = 30 * SECOND;
const CLOSING_MS = 5 * SECOND;

export interface Listening {
  url: string;
  /** Answers the requests that have begun, and takes no more. */
  close(): Promise<void>;
}

/** Keeps just over the limit, so that the route can refuse it. The rest is read and dropped, or the sender would get no answer. */
async function requestOf(incoming: IncomingMessage, limits: ClientLimits): Promise<WebRequest> {
  const { socket } = incoming;
  const parts: Buffer[] = [];
  let size = 0;
  for await (const part of incoming as AsyncIterable<Buffer>) {
    if (size <= MAX_BODY_BYTES) {
      parts.push(part);
      limits.hold(socket, part);
    }
    size += part.length;
  }
  limits.release(socket);
  const [path = '', ...query] = (incoming.url ?? '/').split('?');
  const headers = Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]);
  return {
    method: incoming.method ?? 'GET',
    path,
    query: new URLSearchParams(query.join('?')),
    headers: Object.fromEntries(headers) as WebRequest['headers'],
    body: Buffer.concat(parts),
  };
}

export async function listen(
  route: Route,
  host: string,
  port: number,
  log: Logger,
  portFlag = '--port',
): Promise<Listening> {
  const limits = new ClientLimits();
  async function answer(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    try {
      const { status, headers, body } = await route(await requestOf(incoming, limits));
      outgoing.writeHead(status, headers).end(body);
    } catch (error) {
      if (incoming.complete) log.error(`Could not answer a request: ${messageOf(error)}`);
      outgoing.writeHead(500).end();
    }
  }
  const server = createServer(
    { requestTimeout: REQUEST_TIMEOUT_MS, connectionsCheckingInterval: 5 * SECOND },
    (incoming, outgoing) => void answer(incoming, outgoing),
  );
  server.on('connection', (socket) => limits.admit(socket));
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new UsageError(
      `Cannot listen on ${host}:${port}: ${messageOf(error)}. Choose another --host or ${portFlag}.`,
    );
  });

  return {
    url: `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      const timer = setTimeout(() => server.closeAllConnections(), CLOSING_MS);
      await once(server.close(), 'close');
      clearTimeout(timer);
    },
  };
}
