import * as z from 'zod/mini';
import { nearest } from '../core/model/words.ts';
import { globs } from './allow.ts';
import { environmentNames } from './environments.ts';
import { httpUrl, oneOf, oneOrMore, secretReference, section, text } from './fields.ts';

export const PERMISSIONS = ['view', 'operate', 'approve', 'override', 'verify'] as const;

export type Permission = (typeof PERMISSIONS)[number];

const subject = text.check(
  z.regex(/^(token|user|group):\S/, 'must be token:NAME, user:EMAIL or group:NAME.'),
);

const applications = globs.check(
  z.refine((patterns) => patterns.length > 0, 'is empty. Name some, or leave the key out to mean all.'),
  z.refine(
    (patterns) => patterns.every((pattern) => /[/*]/.test(pattern)),
    'must name a namespace too, as in team-shop/* or argocd/shop.',
  ),
);

const grant = section({
  who: oneOrMore(subject),
  can: oneOrMore(oneOf(PERMISSIONS)),
  applications: z.optional(applications),
  environments: environmentNames,
});

const isLoopback = (url: string): boolean => /^http:\/\/(localhost|127\.0\.0\.1|\[::1\])([:/]|$)/i.test(url);

const oidc = section({
  issuer: httpUrl.check(
    z.refine((url) => /^https:/i.test(url) || isLoopback(url), 'must start with https://.'),
  ),
  clientId: text,
  clientSecret: secretReference,
  userClaim: z.optional(text),
  groupsClaim: z._default(text, 'groups'),
  scopes: z.optional(oneOrMore(text)),
});

export const accessSection = section({
  tokens: z._default(z.record(z.string(), secretReference), {}),
  oidc: z.optional(oidc),
  grants: z._default(z.array(grant), []),
}).check((context) => {
  const names = Object.keys(context.value.tokens);
  context.value.grants.forEach(({ who }, index) => {
    for (const name of who.flatMap((one) => /^token:(.*)/.exec(one)?.[1] ?? [])) {
      if (names.includes(name)) continue;
      const guess = nearest(name, names);
      const message = `access.tokens has no "${name}". ${guess ? `Did you mean "${guess}"?` : 'Add it there.'}`;
      context.issues.push({ code: 'custom', input: name, path: ['grants', index, 'who'], message });
    }
  });
});

export type AccessGrant = z.output<typeof grant>;

export type OidcConfig = z.output<typeof oidc>;

export const letsAnyoneAct = (access: z.output<typeof accessSection> | undefined): boolean =>
  !!access?.grants.some(({ can }) =>
    can.some((one) => one === 'operate' || one === 'approve' || one === 'verify'),
  );
