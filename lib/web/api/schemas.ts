import * as z from 'zod/mini';
import { section } from '../../config/fields.ts';
import type { RecordedResult } from '../../core/model/result.ts';
import type { SettingsExplained } from '../../core/model/subject.ts';
import { VERIFICATION_STATES } from '../../core/model/verification.ts';
import { ARTIFACT_KIND_NAMES, type Selection } from '../../core/model/watch.ts';
import type { Explanation } from '../../core/status/explanation.ts';
import { VERSION_STANDINGS } from '../../core/status/version-standing.ts';

/** What the API takes and gives. The routes check requests against these, and the OpenAPI description is made from them. */

export const described = <Schema extends z.ZodMiniType>(description: string, schema: Schema): Schema => {
  z.globalRegistry.add(schema, { description });
  return schema;
};

export const optionalText = (description: string): z.ZodMiniOptional<z.ZodMiniString<string>> =>
  described(description, z.optional(z.string()));

export const time = described('Milliseconds since the epoch.', z.number());

export const DEFAULT_LIMIT = 100;
// The histories of one page must fit in a function's answer.
const MAX_LIMIT = 200;
const LIMIT_HELP = `must be a whole number from 1 to ${MAX_LIMIT}.`;

const paging = {
  limit: described(
    `The size of a page. Default: ${DEFAULT_LIMIT}.`,
    z.optional(
      z.coerce
        .number(LIMIT_HELP)
        .check(z.multipleOf(1, LIMIT_HELP), z.gte(1, LIMIT_HELP), z.lte(MAX_LIMIT, LIMIT_HELP)),
    ),
  ),
  cursor: optionalText('The `next` of the page before.'),
};

const application = optionalText('`NAMESPACE/NAME`, or a name in any namespace.');

export const resultsQuery = z.object({
  application,
  image: optionalText('An image repository, or the name of a chart.'),
  instance: optionalText('An Argo CD instance.'),
  outcome: optionalText('Such as `failed`.'),
  q: optionalText(
    'Words that must all stand in the names, the versions that run or come next, the outcome, the reason, or what the console says.',
  ),
  ...paging,
});

export const activityQuery = z.object({ application, ...paging });

const SINCE_HELP = 'must be a time in milliseconds since the epoch.';

export const auditQuery = z.object({
  application,
  instance: optionalText('An Argo CD instance.'),
  since: described(
    'The earliest time, in milliseconds since the epoch.',
    z.optional(z.coerce.number(SINCE_HELP).check(z.gte(0, SINCE_HELP), z.lte(8.64e15, SINCE_HELP))),
  ),
  ...paging,
});

const waitedFor = {
  image: described(
    'An image repository, or the name or address of a chart.',
    z.string().check(z.maxLength(1000)),
  ),
  version: described('A tag, `TAG@DIGEST` or a digest.', z.string().check(z.maxLength(300))),
  instance: optionalText('An Argo CD instance.'),
};

export const lookupBody = section({
  ...waitedFor,
  applications: described('Only these, as `NAMESPACE/NAME`.', z.optional(z.array(z.string()))),
});

export const waitQuery = z.object({
  ...waitedFor,
  lookup: described(
    'What the POST to this route answered.',
    z.optional(z.uuid('must be what the POST to this route answered.')),
  ),
  ...paging,
});

export const watchId = { instance: z.string(), application: z.string(), alias: z.nullable(z.string()) };

const result = z.looseObject({
  ...watchId,
  environment: described('Null if it is in none.', z.nullable(z.string())),
  kind: z.enum(ARTIFACT_KIND_NAMES),
  image: z.nullable(z.string()),
  from: z.nullable(z.string()),
  to: z.nullable(z.string()),
  outcome: z.enum(['updated', 'would-update', 'unchanged', 'skipped', 'failed']),
  reason: described('A reason code.', z.string()),
  message: z.string(),
  live: z.object({
    state: z.enum(['pending', 'progressing', 'healthy', 'failed', 'no-effect', 'unknown']),
    versions: z.array(z.string()),
    since: z.optional(time),
    detail: z.string(),
    workloads: z.optional(
      z.array(
        z.object({
          kind: z.string(),
          namespace: z.string(),
          name: z.string(),
          ready: z.number(),
          desired: z.number(),
          restarts: z.number(),
          problem: z.nullable(z.string()),
        }),
      ),
    ),
    verifications: z.optional(
      z.array(
        z.object({
          name: z.string(),
          state: z.enum(VERIFICATION_STATES),
          detail: z.string(),
          external: z.optional(z.boolean()),
          url: z.optional(z.string()),
        }),
      ),
    ),
  }),
  waits: described(
    'Every gate that holds a waiting version. A pin or a pause names no version.',
    z.array(
      z.object({
        version: z.nullable(z.string()),
        gate: z.string(),
        upstream: z.optional(z.string()),
        until: z.optional(time),
      }),
    ),
  ),
  release: described(
    'The release that it is in.',
    z.optional(
      z.looseObject({
        name: z.nullable(z.string()),
        id: z.optional(z.string()),
        state: z.string(),
        waitsFor: z.optional(z.string()),
        message: z.string(),
        members: z.array(
          z.looseObject({
            application: z.string(),
            alias: z.string(),
            order: z.number(),
            from: z.string(),
            to: z.string(),
            state: z.string(),
          }),
        ),
      }),
    ),
  ),
  at: time,
  seen: optionalText('Send it with an order, which is refused if what it acts on has changed since.'),
  commit: z.optional(z.string()),
  url: optionalText("The commit's or the pull request's page."),
  actor: optionalText('In the history: who ordered it.'),
  note: optionalText('In the history: their reason.'),
});

const next = optionalText('The cursor of the next page. Absent on the last.');

export const statusAnswer = z.object({
  results: z.array(result),
  history: z.array(result),
  sweeps: z.record(
    z.string(),
    z.object({ at: time, applications: z.number(), images: z.number(), error: z.optional(z.string()) }),
  ),
  senders: z.record(z.string(), z.object({ at: time, repository: z.string(), tag: z.optional(z.string()) })),
  next,
});

export const explainAnswer = z.object({
  results: z.array(
    z.extend(result, {
      remedy: z.string(),
      decidedAt: z.optional(time),
      policy: z.optional(z.looseObject({ strategy: z.string(), constraint: z.optional(z.string()) })),
      candidates: z.array(z.object({ tag: z.string(), verdict: z.string() })),
      excluded: z.array(z.object({ rule: z.string(), count: z.number(), examples: z.array(z.string()) })),
      gates: z.record(z.string(), z.string()),
      verifications: described(
        'With each query as it was sent, and its last values.',
        z.array(z.looseObject({ name: z.string(), query: z.optional(z.string()) })),
      ),
      origins: described(
        'In an environment: where each setting came from.',
        z.optional(z.record(z.string(), z.string())),
      ),
      warnings: described(
        'In an environment: the settings that have no effect.',
        z.optional(z.array(z.string())),
      ),
      held: described('The versions that are held.', z.array(z.string())),
    }),
  ),
  next,
});

export const activityAnswer = z.object({
  activity: z.array(
    z.object({
      at: time,
      actor: z.string(),
      action: z.string(),
      instance: z.optional(z.string()),
      application: optionalText('Absent for an order on every Application.'),
      message: z.string(),
      note: z.optional(z.string()),
    }),
  ),
  next,
});

export const auditAnswer = z.object({
  events: z.array(
    z.object({
      id: z.string(),
      at: time,
      event: z.string(),
      instance: z.nullable(z.string()),
      application: described('Null for an order on every Application.', z.nullable(z.string())),
      environment: z.nullable(z.string()),
      alias: z.nullable(z.string()),
      image: z.nullable(z.string()),
      from: z.nullable(z.string()),
      to: z.nullable(z.string()),
      action: described('The order that was given, refused or dropped.', z.nullable(z.string())),
      actor: z.nullable(z.string()),
      note: z.nullable(z.string()),
      reason: z.string(),
      message: z.string(),
      commit: z.optional(z.string()),
      url: z.optional(z.string()),
    }),
  ),
  next,
});

export const lookupAnswer = z.object({ lookup: z.string() });

export const waitAnswer = z.object({
  results: z.array(
    z.extend(result, {
      standing: described('Where the version stands with this watch.', z.enum(VERSION_STANDINGS)),
    }),
  ),
  missing: optionalText('Set if the registry lacks the version.'),
  next,
});

export const errorAnswer = z.object({ error: described('The cause, and what to do about it.', z.string()) });

/** A result with the decision that is stored beside it. */
export interface StoredExplanation
  extends
    RecordedResult,
    Pick<Explanation, 'candidates' | 'excluded' | 'gates' | 'verifications'>,
    Partial<SettingsExplained> {
  remedy: string;
  decidedAt?: number;
  policy?: Selection;
  held: string[];
}
