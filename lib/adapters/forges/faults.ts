import type * as z from 'zod/mini';
import { MINUTE } from '../../core/model/duration.ts';
import { Fault } from '../../core/model/fault.ts';
import type { HttpResponse } from '../../core/model/ports/http.ts';
import { responseFault, retryAfterMs } from '../net/responses.ts';

/** Azure DevOps answers a bad token with its sign-in page, under this status. */
export const SIGN_IN_PAGE = 203;

/** A forge found fault with the content of a request, and its answer says how. */
class InvalidRequest extends Fault {
  readonly #body: string;

  constructor({ reason, message, status }: Fault, { body }: HttpResponse) {
    super(reason, message, { status });
    this.#body = body.toString();
  }

  answer(): unknown {
    try {
      return JSON.parse(this.#body);
    } catch {
      return undefined;
    }
  }
}

/** The forge's answer, if the error is an invalid request and the answer has this shape. */
export function complaintIn<T>(error: unknown, shape: z.ZodMiniType<T>): T | undefined {
  return error instanceof InvalidRequest ? shape.safeParse(error.answer()).data : undefined;
}

/** As GitHub asks: until Retry-After, else until a used-up quota is reset, else for a minute. */
export function rateLimitWaitMs(response: HttpResponse): number {
  const { 'x-ratelimit-remaining': remaining, 'x-ratelimit-reset': reset } = response.headers;
  const untilReset = remaining === '0' ? Number(reset) * 1000 - Date.now() : 0;
  return retryAfterMs(response) ?? (untilReset > 0 ? untilReset : MINUTE);
}

/** GitHub also says "slow down" with a 403, and of a secondary limit only its words may tell. */
function isRateLimited({ status, headers, body }: HttpResponse): boolean {
  if (status !== 403) return status === 429;
  const usedUp = headers['x-ratelimit-remaining'] === '0';
  return usedUp || 'retry-after' in headers || /rate limit|abuse detection/i.test(body.toString());
}

/** Another run may have opened the same pull request a moment ago. GitHub says so with a 422. */
const isConflict = ({ status, body }: HttpResponse): boolean =>
  status === 409 || (status === 422 && body.includes('A pull request already exists'));

export function forgeFault(doing: string, response: HttpResponse): Fault {
  const fault = responseFault('forge', doing, response);
  const { status } = response;
  const refused = (advice: string): Fault =>
    new Fault('forge-refused', `${fault.message} ${advice}`, { status });
  const retry = (waitMs?: number): Fault =>
    new Fault('forge-error', fault.message, { status, retryable: true, retryAfterMs: waitMs });

  if (isRateLimited(response)) return retry(rateLimitWaitMs(response));
  if (isConflict(response)) return retry();
  if (status === SIGN_IN_PAGE)
    return refused('That is a sign-in page: check that the token has not expired.');
  if (status === 404)
    return refused(
      'Check the kind of forge, the apiUrl in git.hosts, and that the token may use pull requests.',
    );
  return status === 400 || status === 422 ? new InvalidRequest(fault, response) : fault;
}

/** Whether a forge has said that it will not merge a request as it stands. */
export const isMergeRefusal = (error: unknown): error is Fault =>
  error instanceof Fault && [400, 405, 406, 409, 422].includes(error.status ?? 0);

/** Undefined if the token may not read it, or the forge lacks it. A rate limit still fails. */
export function ifReadable<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => {
    if (error instanceof Fault && !error.retryable && (error.status === 403 || error.status === 404))
      return undefined;
    throw error;
  });
}
