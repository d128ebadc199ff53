import { Fault } from '../../core/model/fault.ts';
import type { HttpResponse } from '../../core/model/ports/http.ts';
import type { Service } from '../../core/model/reasons/services.ts';
import { excerpt } from '../../core/model/words.ts';

export const isOk = ({ status }: HttpResponse): boolean => status >= 200 && status < 300;

export const isRetryable = (status: number): boolean =>
  status === 408 || status === 429 || (status >= 500 && status !== 501);

export function retryAfterMs({ headers }: HttpResponse): number | undefined {
  const text = headers['retry-after']?.trim();
  if (!text) return undefined;
  const ms = /^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(ms, 0);
}

interface ErrorBody {
  message?: unknown;
  error?: unknown;
  errors?: { message?: unknown; field?: string; code?: string }[];
}

/** The server's own explanation, from the usual shapes of error body. */
function serverWords({ body, headers }: HttpResponse): string {
  const text = body.subarray(0, 4096).toString();
  try {
    const { error, message = error, errors: [first] = [] } = JSON.parse(text) as ErrorBody;
    // GitHub's message may be a bare "Validation Failed", with the cause in `errors`.
    const cause = first?.message ?? (first?.field && `${first.field} ${first.code}`) ?? first;
    return excerpt([message, cause].filter((words) => typeof words === 'string').join(': ') || text);
  } catch {
    return headers['content-type']?.includes('html') ? '' : excerpt(text);
  }
}

/** The fault for an answer that is not the one hoped for. `doing` reads like "listing the tags of X". */
export function responseFault(service: Service, doing: string, response: HttpResponse): Fault {
  const { status } = response;
  const words = serverWords(response).replace(/\.$/, '');
  return new Fault(
    status === 401 || status === 403 ? `${service}-refused` : `${service}-error`,
    `${new URL(response.url).host} answered ${status} when ${doing}${words ? `: ${words}` : ''}.`,
    { status, retryable: isRetryable(status), retryAfterMs: retryAfterMs(response) },
  );
}

/** The JSON of a 2xx answer; anything else is a fault. */
export function expectJson(service: Service, doing: string, response: HttpResponse): unknown {
  if (!isOk(response)) throw responseFault(service, doing, response);
  try {
    return JSON.parse(response.body.toString());
  } catch {
    const message = `${new URL(response.url).host} did not answer with JSON when ${doing}. Check its address.`;
    throw new Fault(`${service}-error`, message, { retryable: true });
  }
}

export function basicAuthorization(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}
