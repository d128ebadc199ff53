import * as z from 'zod/mini';
import { unique } from '../model/collections.ts';
import { parseDuration, SECOND } from '../model/duration.ts';
import { Fault } from '../model/fault.ts';
import { renderQuery } from './fields.ts';
import { unexpectedAnswer, type DefinitionOf, type Measured, type VerificationKind } from './kind.ts';

const sample = z.tuple([z.number(), z.string()]);

const answer = z.union([
  z.object({ resultType: z.literal('vector'), result: z.array(z.object({ value: z.optional(sample) })) }),
  z.object({ resultType: z.literal('scalar'), result: sample }),
  z.object({ resultType: z.enum(['matrix', 'string']) }),
]);

function valuesIn(data: unknown): number[] {
  const parsed = answer.safeParse(data).data;
  if (!parsed) throw unexpectedAnswer();
  if (!('result' in parsed))
    throw new Fault(
      'prometheus-error',
      'The query gives no number for each series. Wrap a range in a function such as rate().',
    );
  const samples = parsed.resultType === 'scalar' ? [parsed.result] : parsed.result.map(({ value }) => value);
  return samples.map((one) => Number((one?.[1] ?? 'NaN').replace('Inf', 'Infinity')));
}

/** Rounded, unless that would put it on a bound. */
function shown(value: number, bounds: readonly number[]): string {
  const rounded = Number(value.toPrecision(4));
  return String(bounds.includes(rounded) ? value : rounded)
    .replace(/^Infinity/, '+Inf')
    .replace('Infinity', 'Inf');
}

/** Every series must hold, so the worst one speaks for all. */
export function judgeValues(
  values: readonly number[],
  { min = -Infinity, max = Infinity }: { min?: number; max?: number },
): Measured {
  const numbers = values.filter((value) => !Number.isNaN(value));
  const excess = (value: number): number =>
    Math.max(min > -Infinity ? min - value : -Infinity, max < Infinity ? value - max : -Infinity);
  const worst = numbers.reduce((a, b) => (excess(b) > excess(a) ? b : a), numbers[0] ?? Number.NaN);
  const isBad = excess(worst) > 0;
  if (!isBad && values.length === 0) return { outcome: 'none', detail: 'the query gives no series' };
  if (!isBad && numbers.length < values.length)
    return { outcome: 'none', value: 'NaN', detail: 'the query gives NaN, as 0/0 does with no traffic' };
  const bounds = isBad
    ? [worst > max ? `above ${max}` : `below ${min}`]
    : [min > -Infinity && `at least ${min}`, max < Infinity && `at most ${max}`].filter(Boolean);
  const value = shown(worst, [min, max]);
  return { outcome: isBad ? 'bad' : 'good', value, detail: `${value}, ${bounds.join(' and ')}` };
}

/** The longest range in a query. For that long after a rollout, it still has samples of the version before. */
export function longestRangeMs(query: string): number {
  const ranges = [...query.matchAll(/\[\s*((?:\d+(?:ms|[smhd]))+)\s*[\]:]/g)];
  return Math.max(0, ...ranges.map(([, range = '']) => parseDuration(range) ?? 0));
}

/** The metrics that a query selects by labels or over a range. */
export function metricsIn(query: string): string[] {
  const bare = query.replaceAll(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|#.*/g, '');
  return unique([...bare.matchAll(/(?<![\w:])[a-z_:][\w:]*(?=[{[])/gi)].map(([name]) => name));
}

export const queryKind: VerificationKind<DefinitionOf<'query'>> = {
  badInARow: 3,
  hasHistory: true,
  async measure(definition, { fields, at, ask }) {
    const query = renderQuery(definition.query, fields);
    const data = await ask(definition.prometheus, {
      path: 'query',
      parameters: { query, time: String(at / SECOND) },
    });
    const values = valuesIn(data);
    const measured = { ...judgeValues(values, definition), query };
    if (values.length > 0) return measured;
    const advice = query.includes('vector(0)')
      ? ', as with no traffic'
      : '. If none means zero, add "or vector(0)"';
    return { ...measured, detail: measured.detail + advice };
  },
};
