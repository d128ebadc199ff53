import pLimit from 'p-limit';
import * as z from 'zod/mini';
import { keyOf } from '../../lib/core/model/application.ts';
import type { Instance } from '../../lib/core/model/ports/access.ts';
import type { Subject } from '../../lib/core/model/subject.ts';
import type { Verification } from '../../lib/core/model/verification.ts';
import { isExternal } from '../../lib/core/verification/index.ts';
import type { DefinitionOf } from '../../lib/core/verification/kind.ts';
import { metricsIn } from '../../lib/core/verification/query.ts';
import type { Context } from '../../lib/flows/context.ts';
import { measureOnce } from '../../lib/flows/read/measure.ts';
import { failure, type Check } from './check.ts';

const AT_ONCE = 8;
const rules = z.object({
  groups: z.array(
    z.object({
      rules: z.array(z.object({ type: z.string(), labels: z.nullish(z.record(z.string(), z.string())) })),
    }),
  ),
});

/** No alert can fire if no rule makes one. A rule may leave a label to its series, so only another value rules it out. */
async function hasRule(
  { prometheus }: Instance,
  { app }: Subject,
  definition: DefinitionOf<'alerts'>,
): Promise<boolean> {
  const { groups } = rules.parse(await prometheus.ask(definition.prometheus, app, { path: 'rules' }));
  const fits = (labels: Record<string, string>): boolean =>
    Object.entries(definition.labels).every(
      ([key, value]) =>
        [value, labels[key] ?? '{{'].some((one) => one.includes('{{')) || labels[key] === value,
    );
  return groups.some((group) =>
    group.rules.some(({ type, labels }) => type === 'alerting' && fits(labels ?? {})),
  );
}

const someSeries = z.object({ result: z.array(z.unknown()) });

/** With `or vector(0)`, a mistyped metric would pass every version. */
async function unknownMetrics(
  { prometheus }: Instance,
  { app }: Subject,
  definition: DefinitionOf<'query'>,
  query: string,
): Promise<string[]> {
  const unknown = metricsIn(query).map(async (name) => {
    const parameters = { query: `count(${name})` };
    const data = await prometheus.ask(definition.prometheus, app, { path: 'query', parameters });
    return someSeries.parse(data).result.length > 0 ? [] : [name];
  });
  return (await Promise.all(unknown)).flat();
}

async function checkOne(
  at: number,
  instance: Instance,
  subject: Subject,
  name: string,
  definition: Verification,
): Promise<Check> {
  const topic = { area: 'verification', subject: name } as const;
  const version = subject.status.running[0] ?? { tag: 'unknown' };
  try {
    const measured = await measureOnce(instance, subject, definition, { version, at }, { at, run: {} });
    if (!measured) return { ...topic, status: 'ok', message: 'It is answered with "tagwire verdict".' };
    if (definition.kind === 'alerts' && !(await hasRule(instance, subject, definition)))
      return {
        ...topic,
        status: 'failed',
        message: 'No alerting rule has these labels, so it could never fail.',
        fix: 'Correct "alerts", or add the rule.',
      };
    const unknown =
      definition.kind === 'query'
        ? await unknownMetrics(instance, subject, definition, measured.query ?? '')
        : [];
    if (unknown.length > 0)
      return {
        ...topic,
        status: 'warning',
        message: `Prometheus has no metric ${unknown.join(' or ')} now, so the query cannot see it go wrong.`,
        fix: `Check the spelling, and try it in Prometheus: ${measured.query}`,
      };
    if (measured.outcome === 'good')
      return { ...topic, status: 'ok', message: 'Prometheus answers, and it holds now.' };
    const fix = `Try it in Prometheus: ${measured.query}`;
    return {
      ...topic,
      status: 'warning',
      message: `It would ${measured.outcome === 'bad' ? 'fail' : 'have no data'} now: ${measured.detail}.`,
      fix,
    };
  } catch (error) {
    return failure(topic, error);
  }
}

/** Each verification, for each Application that names it. */
export async function checkVerifications(
  context: Context,
  instance: Instance,
  subjects: readonly Subject[],
): Promise<Check[]> {
  const { verifications, access } = context.config;
  // One time for all, so that Applications with the same query share its answer.
  const now = context.clock.now();
  const uses = subjects.flatMap((subject) =>
    (subject.watch.rollout.verify ?? []).map(({ name }) => ({ subject, name })),
  );
  const checks = await pLimit(AT_ONCE).map(uses, async ({ subject, name }) => {
    const definition = verifications[name];
    return definition
      ? [
          {
            ...(await checkOne(now, instance, subject, name, definition)),
            applications: [keyOf(subject.app)],
          },
        ]
      : [];
  });
  const isUnanswerable = !!access && !access.grants.some(({ can }) => can.includes('verify'));
  const unanswerable = Object.entries(verifications)
    .filter(([name, one]) => isUnanswerable && isExternal(one) && uses.some((use) => use.name === name))
    .map(([subject]): Check => ({
      area: 'verification',
      subject,
      status: 'warning',
      message: 'No grant lets anybody answer it.',
      fix: 'Give a token a grant that can "verify".',
    }));
  return [...checks.flat(), ...unanswerable];
}
