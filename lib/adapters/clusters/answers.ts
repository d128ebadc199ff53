import type * as z from 'zod/mini';
import { Fault } from '../../core/model/fault.ts';
import type { HttpResponse } from '../../core/model/ports/http.ts';
import { expectJson } from '../net/responses.ts';

export function parsedOrFault<T>(parsed: z.util.SafeParseResult<T>, doing: string, { url }: HttpResponse): T {
  if (parsed.success) return parsed.data;
  const field = parsed.error.issues[0]?.path.join('.') ?? '';
  const message = `${new URL(url).host} sent an unexpected answer when ${doing} (at "${field}"). Check its address.`;
  throw new Fault('cluster-error', message);
}

export const parseAnswer = <T>(schema: z.ZodMiniType<T>, doing: string, response: HttpResponse): T =>
  parsedOrFault(schema.safeParse(expectJson('cluster', doing, response)), doing, response);
