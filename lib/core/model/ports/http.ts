import type { Service } from '../reasons/services.ts';

/** PEM text. A `ca` is trusted instead of the system's roots, or beside them with `systemRoots`. */
export interface TlsOptions {
  ca?: string;
  systemRoots?: boolean;
  cert?: string;
  key?: string;
  serverName?: string;
  insecure?: boolean;
}

export interface HttpRequest {
  /** Picks the reason code of a failure. */
  service: Service;
  url: string;
  method?: string;
  /** Names in lower case. */
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** For one try, from getting a connection slot to the last byte. Default 15 s. */
  timeoutMs?: number;
  /** `timeoutMs` limits the silence between the parts of the answer, and not the whole of it. */
  isIdleTimeout?: boolean;
  /** After decompression. Default 8 MiB. */
  maxBytes?: number;
  /** Called for each try that is answered 200. What it gives takes the parts of the body, which is then not kept. */
  openSink?: () => (part: Buffer) => void;
  /** Tries in all after a 429, a 5xx or a broken connection. Default 3 for GET and HEAD, else 1. */
  attempts?: number;
  /**
   * Set on a POST that changes nothing, such as a fetch or a request for a token. Like a GET, it is sent again
   * when a reused connection breaks, beyond its `attempts`. A write is not: the server may have read it.
   */
  replayable?: boolean;
  tls?: TlsOptions;
  /** An http, https or socks5 URL; `''` for none. Default: what the environment says. */
  proxy?: string;
  /** Refuse plain HTTP, loopback and link-local addresses, also after a redirect or a DNS lookup. */
  publicOnly?: boolean;
  /** Requests a second to this origin. */
  perSecond?: number;
  /** The image or git repository that it is for. One repository never gets all of a host's connections. */
  repository?: string;
  /** Ends the request, and any wait for it, with `out-of-time`. */
  signal?: AbortSignal;
}

export interface HttpResponse {
  /** The last one, after redirects. */
  url: string;
  status: number;
  /** Names in lower case. */
  headers: Record<string, string | undefined>;
  body: Buffer;
}

export interface Http {
  /** Answers with any status. Fails with `SERVICE-unreachable`, `SERVICE-error` (too large) or `unsafe-host`. */
  request(request: HttpRequest): Promise<HttpResponse>;
}
