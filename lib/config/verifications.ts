import * as z from 'zod/mini';
import { DAY, HOUR, MINUTE, SECOND } from '../core/model/duration.ts';
import type { Verification } from '../core/model/verification.ts';
import { isOff } from '../core/settings/keys.ts';
import { checkLabel, checkQuery } from '../core/verification/fields.ts';
import { longestRangeMs } from '../core/verification/query.ts';
import { asText, checkedText, duration, httpUrl, roleArn, secretReference, section, text } from './fields.ts';

const MAX_QUERY_LENGTH = 4000;
const MAX_VERIFICATIONS = 200;
const MAX_MEASUREMENTS = 2000;

/** The region and the workspace in an address of Amazon Managed Service for Prometheus. */
export const managedWorkspaceOf = (url = ''): { region: string; id: string } | undefined => {
  const [, region, id] =
    /^https:\/\/aps-workspaces\.([\w-]+)\.(?:amazonaws\.com|api\.aws)\/workspaces\/([\w-]+)/.exec(url) ?? [];
  return region && id ? { region, id } : undefined;
};

const prometheus = section({
  url: z.optional(httpUrl),
  secret: z.optional(secretReference),
  ca: z.optional(secretReference),
  sigv4: z.optional(section({ region: z.optional(text), roleArn: z.optional(roleArn) })),
  service: z.optional(
    text.check(
      z.regex(
        /^[a-z0-9-]+\/(https:)?[a-z0-9-]+:[a-z0-9-]+(\/[\w/-]*)?$/,
        'must look like monitoring/prometheus:9090.',
      ),
    ),
  ),
}).check(
  z.refine(({ url, service }) => !url !== !service, 'needs either "url" or "service". Give just one.'),
  z.refine(
    ({ service, secret, ca, sigv4 }) => !service || !(secret ?? ca ?? sigv4),
    'is reached with the login of the cluster. Remove "secret", "ca" and "sigv4".',
  ),
  z.refine(({ secret, sigv4 }) => !secret || !sigv4, 'takes either "secret" or "sigv4". Remove one.'),
);

const bound = z.optional(
  z.pipe(
    z.transform((value) =>
      typeof value === 'string' && value.trim() && Number.isFinite(Number(value)) ? Number(value) : value,
    ),
    z.number('must be a number. Write 1% as 0.01.'),
  ),
);

const upToADay = z.optional(duration.check(z.refine((ms) => ms <= DAY, 'may be at most 1d.')));

const written = section({
  prometheus: z.optional(prometheus),
  query: z.optional(
    checkedText(checkQuery).check(
      z.maxLength(MAX_QUERY_LENGTH, `may have at most ${MAX_QUERY_LENGTH} characters.`),
    ),
  ),
  min: bound,
  max: bound,
  alerts: z.optional(z.record(z.string(), asText(checkedText(checkLabel)))),
  external: z.optional(
    z.pipe(
      z.transform((value) => (value === null || value === true ? {} : value)),
      section({ timeout: z.optional(duration) }),
    ),
  ),
  delay: upToADay,
  for: upToADay,
  interval: upToADay,
});

type Written = z.output<typeof written>;

function problemOf({ query, alerts, external, min, max, ...others }: Written): string | undefined {
  const { interval = 30 * SECOND, for: length = 5 * MINUTE } = others;
  if ([query, alerts, external].filter(Boolean).length !== 1)
    return 'needs one of "query", "alerts" and "external". Give just one.';
  if (!query && (min ?? max) !== undefined) return 'has "min" or "max", which only a query has. Remove it.';
  if (external)
    return Object.keys(others).length > 0
      ? `is external, so "${Object.keys(others)[0]}" means nothing to it. Remove that.`
      : undefined;
  if (!others.prometheus) return 'needs "prometheus", with its "url" or "service". Add it.';
  if (query && (min ?? max) === undefined) return 'needs "min" or "max", or it could never fail. Add one.';
  if ((min ?? -Infinity) > (max ?? Infinity)) return 'has a "min" above its "max", so it could never pass.';
  if (interval < SECOND || length / interval > MAX_MEASUREMENTS)
    return `would be measured too often. Make "interval" at least 1s, and at least 1/${MAX_MEASUREMENTS} of "for".`;
  return undefined;
}

function definitionOf({
  prometheus: server = {},
  query,
  alerts: labels = {},
  external,
  min,
  max,
  ...times
}: Written): Verification {
  const timing = {
    delayMs: times.delay ?? longestRangeMs(query ?? ''),
    forMs: times.for ?? 5 * MINUTE,
    intervalMs: times.interval ?? 30 * SECOND,
  };
  if (external) return { ...timing, kind: 'external', forMs: external.timeout ?? HOUR };
  return query
    ? { ...timing, kind: 'query', prometheus: server, query, min, max }
    : { ...timing, kind: 'alerts', prometheus: server, labels };
}

const verification = z.pipe(
  written.check(({ value, issues }) => {
    const message = issues.length === 0 && problemOf(value);
    if (message) issues.push({ code: 'custom', input: value, message });
  }),
  z.transform(definitionOf),
);

export const verifications = z.record(z.string(), verification).check(({ value, issues }) => {
  const names = Object.keys(value);
  if (names.length > MAX_VERIFICATIONS)
    issues.push({ code: 'custom', input: value, message: `may have at most ${MAX_VERIFICATIONS} entries.` });
  for (const name of names.filter((one) => !/^[a-z0-9][\w.-]{0,62}$/i.test(one) || isOff(one)))
    issues.push({
      code: 'custom',
      input: name,
      path: [name],
      message: 'is no name for one. Use up to 63 letters, digits, ".", "_" and "-", and not "none".',
    });
});
