import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { onCleanUp } from './processes.ts';

export interface Seen {
  method: string;
  url: URL;
  headers: http.IncomingHttpHeaders;
  body: Buffer;
  /** The same for requests that share a connection. */
  clientPort: number | undefined;
}

type Answer =
  | { status?: number; headers?: object; body?: string | Buffer; json?: unknown }
  | ((outgoing: http.ServerResponse) => unknown)
  | 'hang'
  | 'reset';

/** A loopback server for faults, and for services that cannot run here. It records every request. */
export async function startStandIn(
  answer: (request: Seen) => Answer | Promise<Answer>,
  tls?: https.ServerOptions,
) {
  const requests: Seen[] = [];
  async function handle(incoming: http.IncomingMessage, outgoing: http.ServerResponse) {
    const body = Buffer.concat(await incoming.toArray());
    const seen = {
      method: incoming.method!,
      url: new URL(`${url}${incoming.url}`),
      headers: incoming.headers,
      body,
      clientPort: incoming.socket.remotePort,
    };
    requests.push(seen);
    const reply = await answer(seen);
    if (typeof reply === 'function') return reply(outgoing);
    if (reply === 'hang') return;
    if (reply === 'reset') return void incoming.socket.destroy();
    const isJson = reply.json !== undefined;
    outgoing.writeHead(reply.status ?? 200, {
      ...(isJson && { 'content-type': 'application/json' }),
      ...reply.headers,
    });
    outgoing.end(isJson ? JSON.stringify(reply.json) : reply.body);
  }
  const listener = (incoming, outgoing) =>
    void handle(incoming, outgoing).catch((error) => outgoing.writeHead(599).end(String(error)));

  const server = tls ? https.createServer(tls, listener) : http.createServer(listener);
  const connections = new Set<unknown>();
  server.on('connection', (socket) => connections.add(socket.on('close', () => connections.delete(socket))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const host = `127.0.0.1:${port}`;
  const url = `${tls ? 'https' : 'http'}://${host}`;
  const stop = () => {
    server.close();
    server.closeAllConnections();
  };
  onCleanUp(stop);
  return { url, host, port, requests, connections, stop };
}
