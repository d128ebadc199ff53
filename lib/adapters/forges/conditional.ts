import type { HttpResponse } from '../../core/model/ports/http.ts';
import type { ForgeAccess } from './api.ts';

// A page of 100 pull requests has about 2 MB.
const MAX_BYTES = 16 * 1024 * 1024;
// Counted for each answer, so that tiny ones are bounded too.
const OVERHEAD_BYTES = 2048;

const sizeOf = ({ body }: HttpResponse): number => body.length + OVERHEAD_BYTES;

/** The forges' latest answers, for the life of the process. None is used without asking the forge whether it still holds. */
export class KeptAnswers {
  /** The one that was used longest ago comes first. */
  readonly #answers = new Map<string, HttpResponse>();
  #bytes = 0;

  /** Makes each read conditional. GitHub does not count an answer of "not modified" against the rate limit. */
  conditional(client: ForgeAccess['client'], loginId: string): ForgeAccess['client'] {
    return {
      send: async (request, authorize) => {
        if ((request.method ?? 'GET') !== 'GET') return client.send(request, authorize);
        const key = `${loginId} ${request.headers?.accept} ${request.url}`;
        const known = this.#answers.get(key);
        const etag = known?.headers.etag;
        const headers = { ...request.headers, ...(etag && { 'if-none-match': etag }) };
        const response = await client.send({ ...request, headers }, authorize);
        const answer = known && response.status === 304 ? known : response;
        this.#forget(key);
        if (answer.status === 200 && answer.headers.etag) this.#keep(key, answer);
        return answer;
      },
    };
  }

  #keep(key: string, answer: HttpResponse): void {
    this.#answers.set(key, answer);
    this.#bytes += sizeOf(answer);
    for (const oldest of this.#answers.keys()) {
      if (this.#bytes <= MAX_BYTES) break;
      this.#forget(oldest);
    }
  }

  #forget(key: string): void {
    const answer = this.#answers.get(key);
    if (answer) this.#bytes -= sizeOf(answer);
    this.#answers.delete(key);
  }
}
