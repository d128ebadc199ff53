import type { OneApplication } from '../lib/core/model/application.ts';
import { groupBy, unique } from '../lib/core/model/collections.ts';
import type { Live } from '../lib/core/model/live.ts';
import { isRolloutFailure } from '../lib/core/model/reasons/rollouts.ts';
import { remedyOf, type Result } from '../lib/core/model/result.ts';
import type { VerificationStatus } from '../lib/core/model/verification.ts';
import { oneLine, plural, shortVersion } from '../lib/core/model/words.ts';
import { indent, paint, paintOutcome, printable, table } from './terminal.ts';

/** How results look on a terminal. */

export function movement({
  from,
  to,
  reason = '',
}: Pick<Result, 'from' | 'to'> & { reason?: string }): string {
  // A failed rollout is of the version in the target, whichever other one waits.
  const [before, after] = [from, isRolloutFailure(reason) ? null : to].map(
    (version) => version && shortVersion(version),
  );
  return after && after !== before ? `${before ?? '?'} → ${after}` : (before ?? '');
}

const LIVE_STYLES = {
  healthy: 'green',
  pending: 'cyan',
  progressing: 'cyan',
  failed: 'red',
  'no-effect': 'red',
  unknown: 'dim',
} as const;

/** The versions that the pods run, and the state of the one that is written. */
function running({ live: { versions, state } }: Result): string {
  return `${printable(versions.map(shortVersion).join(', ')) || '-'} ${paint(LIVE_STYLES[state], `(${state})`)}`;
}

export const workloadLines = ({ workloads = [] }: Live): string[] =>
  workloads.map(({ kind, namespace, name, ready, desired, restarts, problem }) =>
    printable(
      `${kind} ${namespace}/${name}: ${ready} of ${desired} ready, ${plural(restarts, 'restart')}${problem ? `. It ${problem}` : ''}`,
    ),
  );

/** The instance is named only where there are several. */
export function namer(results: readonly OneApplication[]): (result: OneApplication) => string {
  const several = unique(results.map(({ instance }) => instance)).length > 1;
  return ({ instance, application }) =>
    printable(several || !application ? `${instance}:${application}` : application);
}

/** A table, and under it the message of each result that asks for something. Equal messages stand once. */
export function resultLines<R extends Result>(
  results: readonly R[],
  extra: Record<string, (result: R) => string> = {},
): string[] {
  const nameOf = namer(results);
  const rows = results.map((result) => [
    nameOf(result),
    printable(result.alias ?? '-'),
    movement(result),
    paintOutcome(result.outcome),
    result.reason,
    running(result),
    ...Object.values(extra).map((cell) => cell(result)),
  ]);
  const wanting = results.filter(
    ({ outcome, reason }) =>
      outcome === 'failed' ||
      outcome === 'skipped' ||
      reason === 'rolled-back' ||
      reason === 'awaiting-merge',
  );
  const notes = [...groupBy(wanting, ({ message }) => message)].flatMap(([message, [first, ...others]]) => [
    '',
    paint(
      'bold',
      `${nameOf(first)}${first.alias ? ` (${printable(first.alias)})` : ''}${others.length > 0 ? ` and ${others.length} more` : ''}`,
    ),
    indent(printable(message)),
    ...(first.outcome === 'failed' ? [indent(paint('dim', remedyOf(first)))] : []),
  ]);
  const problems = results
    .filter(({ outcome, live }) => outcome !== 'failed' && live.workloads?.some(({ problem }) => problem))
    .map((result) => `${paint('bold', nameOf(result))}: ${printable(result.live.detail)}.`);
  return [
    ...table(rows, ['APPLICATION', 'IMAGE', 'VERSION', 'OUTCOME', 'REASON', 'RUNS', ...Object.keys(extra)]),
    ...(problems.length > 0 ? ['', ...unique(problems)] : []),
    ...notes,
  ];
}

export function tally(results: readonly Result[]): string {
  const counts = [...groupBy(results, ({ outcome }) => outcome)].map(
    ([outcome, { length }]) => `${length} ${paintOutcome(outcome)}`,
  );
  const kinds = [...groupBy(results, ({ kind }) => kind)].map(([kind, { length }]) => plural(length, kind));
  return `${kinds.join(' and ') || plural(0, 'image')}: ${counts.join(', ')}`;
}

export const withRemedy = (result: Result): Result & { remedy: string } => ({
  ...result,
  remedy: remedyOf(result),
});

export const exitCodeOf = (results: readonly Result[]): number =>
  Number(results.some(({ outcome }) => outcome === 'failed'));

/** For an event that a person caused: who, and why. */
export const describeActor = ({
  actor,
  note,
}: {
  actor?: string | null;
  note?: string | null;
}): string | undefined => (actor ? `by ${actor}${note ? `: ${note}` : ''}` : undefined);

export const verificationLines = (verifications: readonly VerificationStatus[]): string[] =>
  verifications
    .flatMap(({ name, state, detail, url, query, values }) => [
      `${name}: ${state}, ${detail}${url ? ` (${url})` : ''}`,
      ...(query ? [`  ${oneLine(query)}`] : []),
      ...(values ? [`  Last values: ${values.map(({ value }) => value).join(', ')}`] : []),
    ])
    .map(printable);
