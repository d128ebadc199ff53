import * as z from 'zod/mini';
import { parseJson } from '../../core/model/parsing.ts';
import { RequestRefused } from '../refusal.ts';
import { apiRoute, NO_CURSOR } from './route.ts';
import { optionalText } from './schemas.ts';

const exportCursor = z.tuple([z.string(), z.string().check(z.maxLength(1000))]);

export const getExport = apiRoute({
  method: 'get',
  path: '/api/export',
  operationId: 'getExport',
  summary: 'One page of the lines of "tagwire export". It needs the permission to view every Application.',
  input: z.object({ cursor: optionalText('The `next` of the page before.') }),
  answer: z.object({
    lines: z.array(z.looseObject({})),
    next: optionalText('The cursor of the next page. Absent on the last.'),
  }),
  async handle({ var: { fleet } }, { cursor }) {
    const after = cursor
      ? exportCursor.safeParse(parseJson(Buffer.from(cursor, 'base64url').toString())).data
      : undefined;
    if (cursor && !after) throw new RequestRefused(400, NO_CURSOR);
    const { lines, next } = await fleet.exportPage(after);
    return { lines, next: next && Buffer.from(JSON.stringify(next)).toString('base64url') };
  },
});
