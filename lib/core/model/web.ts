/** A request to one of our routes, from API Gateway or from `serve`. */
export interface WebRequest {
  method: string;
  /** Without the query. */
  path: string;
  query: URLSearchParams;
  /** Names in lower case; cookies under `cookie`. */
  headers: Record<string, string | undefined>;
  /** The raw bytes, as signatures cover them. */
  body: Buffer;
}

export interface WebResponse {
  status: number;
  headers?: Record<string, string>;
  body: string | Buffer;
}

export type Route = (request: WebRequest) => Promise<WebResponse>;

export const MAX_BODY_BYTES = 1024 * 1024;

/** The page of what waits for approval in an Application, on the deployment at `server`. */
export function approvalLink(
  server: string,
  { application }: { instance: string; application: string },
): string {
  return `${server.replace(/\/$/, '')}/approvals${searchOf({ application })}`;
}

export const applicationPageLink = (
  server: string,
  { application, instance }: { instance: string; application: string },
): string => `${server.replace(/\/$/, '')}/application${searchOf({ name: application, instance })}`;

export type SearchParameters = Record<string, string | number | null | undefined>;

/** The query of a URL with its `?`, or nothing. Empty parameters are left out. */
export function searchOf(parameters: SearchParameters): string {
  const given = Object.entries(parameters).flatMap(([name, value]): [string, string][] =>
    value ? [[name, String(value)]] : [],
  );
  return given.length > 0 ? `?${new URLSearchParams(given).toString()}` : '';
}
