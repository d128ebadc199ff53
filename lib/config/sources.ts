import * as z from 'zod/mini';
import { isAskable } from '../core/commits/pages.ts';
import { FORGE_NAMES } from '../core/model/watch.ts';
import { flag, httpUrl, oneOf, oneOrMore, secretReference, section, text } from './fields.ts';

const MAX_SOURCES = 100;

const prefix = httpUrl.check(
  z.refine(
    (url) => !/[*?#]/.test(url),
    'is a prefix, and no pattern. Write it like https://github.com/acme/.',
  ),
);

const source = section({
  url: prefix,
  forge: oneOf(FORGE_NAMES),
  secret: z.optional(secretReference),
  report: z._default(flag, false),
  projects: z.optional(oneOrMore(text)),
}).check(
  z.refine(({ report, forge }) => !report || isAskable(forge), {
    path: ['report'],
    error: 'works with github, gitlab and gitea alone. Remove it.',
  }),
  z.refine(({ report, secret }) => !report || !!secret, {
    path: ['report'],
    error: 'needs a token that may post commit statuses. Add "secret".',
  }),
);

export const sources = oneOrMore(source).check(
  z.refine(
    ({ length }) => length <= MAX_SOURCES,
    `has more than ${MAX_SOURCES} entries. Use shorter prefixes.`,
  ),
);

export type SourceConfig = z.output<typeof source>;
