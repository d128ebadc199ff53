import * as z from 'zod/mini';
import { globMatcher } from '../core/model/glob.ts';
import { checkedText, oneOrMore, section } from './fields.ts';

export const globs = oneOrMore(checkedText(globMatcher));

export const allowEntry = section({
  projects: z.optional(globs),
  namespaces: z.optional(globs),
  references: z._default(globs, []),
  hosts: z._default(globs, []),
  paths: z._default(globs, []),
  branches: z._default(globs, []),
  upstreams: z._default(globs, []),
}).check(
  z.refine(
    (entry) => !!(entry.projects ?? entry.namespaces),
    'must say whom it allows. Add "projects", "namespaces" or both.',
  ),
);

export type AllowEntry = z.output<typeof allowEntry>;
