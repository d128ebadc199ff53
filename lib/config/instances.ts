import * as z from 'zod/mini';
import { namespaceMatcher } from '../core/model/glob.ts';
import { parseSelector } from '../core/settings/label-selector.ts';
import { globs } from './allow.ts';
import { checkedText, flag, httpUrl, oneOrMore, roleArn, secretReference, section, text } from './fields.ts';

const WAYS_IN = ['kubeconfig', 'eks', 'api', 'directory'] as const;

export const namespacePatterns = oneOrMore(
  checkedText(namespaceMatcher).check(
    z.regex(
      /^(\/.*\/|[^\s,]*(\{.*\}[^\s,]*)?)$/,
      'names several namespaces. Write them as a list: [team-a, team-b].',
    ),
  ),
);

/** Without `kubeconfig`, `eks`, `api` or `directory`, the current kubeconfig context is used. */
const instance = section({
  name: z._default(
    text.check(z.regex(/^[\w.-]+$/, 'may contain letters, digits, ".", "_" and "-" only.')),
    'main',
  ),
  namespace: z._default(text, 'argocd'),
  url: z.optional(httpUrl),
  kubeconfig: z.optional(secretReference),
  context: z.optional(text),
  eks: z.optional(section({ name: text, region: z.optional(text), roleArn: z.optional(roleArn) })),
  api: z.optional(section({ url: httpUrl, token: secretReference, ca: z.optional(secretReference) })),
  directory: z.optional(text),
  applicationNamespaces: z.optional(namespacePatterns),
  selector: z.optional(checkedText(parseSelector)),
  writable: z.optional(section({ paths: z.optional(globs), branches: z.optional(globs) })),
  legacy: z._default(flag, true),
}).check(
  z.refine(
    (value) => WAYS_IN.filter((way) => value[way] !== undefined).length <= 1,
    `takes only one of ${WAYS_IN.join(', ')}. Remove the others.`,
  ),
  z.refine(
    ({ context, eks, api, directory }) => !context || !(eks ?? api ?? directory),
    'has a "context", which only a kubeconfig has. Remove it.',
  ),
);

export const instances = oneOrMore(instance).check(
  z.refine((list) => list.length > 0, 'is empty. List at least one instance, or remove the key.'),
  z.refine(
    (list) => new Set(list.map(({ name }) => name)).size === list.length,
    'has two instances of one name. Give each its own "name".',
  ),
);

export type InstanceConfig = z.output<typeof instance>;
