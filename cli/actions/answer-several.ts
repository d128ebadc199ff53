import type { OneApplication } from '../../lib/core/model/application.ts';
import { applicationMatcher } from '../../lib/core/model/block.ts';
import { groupBy } from '../../lib/core/model/collections.ts';
import { messageOf, UsageError } from '../../lib/core/model/fault.ts';
import { globMatcher } from '../../lib/core/model/glob.ts';
import type { OrderName } from '../../lib/core/model/journal.ts';
import { noLongerApplies } from '../../lib/core/model/order.ts';
import type { Result } from '../../lib/core/model/result.ts';
import { applicationKey } from '../../lib/core/model/watch-id.ts';
import { excerpt } from '../../lib/core/model/words.ts';
import { exitCodeOf, namer, withRemedy } from '../results.ts';
import { indent, print, printable, printJson } from '../terminal.ts';
import type { ActionOptions, GivenOrder, TypedAction } from './request.ts';

/** `approve` and `reject` for a glob of Applications. */

// So that a glob which is too wide does no more harm than this.
const MAX_APPLICATIONS = 200;

export const isGlob = (name: string | undefined): boolean => /[*?[{]/.test(name ?? '');

/** The Applications that fit the glob, and in which people are asked about the version. */
export function askingAmong(
  results: readonly Result[],
  { name = '', alias, version = '' }: TypedAction,
): OneApplication[] {
  // A broken pattern fails here, where it would only match nothing below.
  globMatcher(name);
  const fits = applicationMatcher([name.includes('/') ? name : `*/${name}`]);
  const tagOf = (text: string | null): string | undefined => text?.trim().split('@')[0];
  const isAsked = ({ waits, reason }: Result): boolean => {
    const gate = waits.find((wait) => tagOf(wait.version) === tagOf(version))?.gate;
    return (
      gate === 'approval' ||
      gate === 'breaks-values' ||
      (gate === 'release' && reason === 'awaiting-approval')
    );
  };
  const asking = results.filter((one) => fits(one) && one.alias === (alias ?? one.alias) && isAsked(one));
  // One answer counts for a whole release.
  const unitOf = (one: Result): string =>
    (one.reason === 'awaiting-approval' && one.release?.id) || applicationKey(one);
  return [...groupBy(asking, unitOf).values()].map(([{ instance, application }]) => ({
    instance,
    application,
  }));
}

/** One that is refused stops no other, and makes the exit code 1. */
export async function answerSeveral(
  action: OrderName,
  typed: TypedAction,
  options: ActionOptions,
  known: readonly Result[],
  give: (typed: TypedAction, options: ActionOptions) => Promise<GivenOrder>,
): Promise<number> {
  if (options.seen) throw new UsageError('--seen is for one Application. Name one, or leave it out.');
  const targets = askingAmong(known, typed);
  const what = `${excerpt(typed.version ?? '')} waits for approval in`;
  if (targets.length === 0)
    throw noLongerApplies(
      `${what} no Application that fits "${excerpt(typed.name ?? '')}". "tagwire status" shows what waits.`,
    );
  if (targets.length > MAX_APPLICATIONS)
    throw new UsageError(
      `${what} ${targets.length} Applications, and the limit is ${MAX_APPLICATIONS}. Narrow the glob.`,
    );

  const [nameOf, answers] = [namer(targets), [] as (OneApplication & GivenOrder & { isRefused?: true })[]];
  if (options.dryRun && !options.json) print('A dry run: nothing is stored.');
  for (const target of targets) {
    const answer = await give(
      { ...typed, name: target.application },
      { ...options, instance: target.instance },
    ).catch((error: unknown) => ({
      changed: false,
      message: messageOf(error),
      effects: [],
      results: [],
      isRefused: true as const,
    }));
    answers.push({ ...target, ...answer });
    const lines = [answer.message, ...(answer.effects ?? [])].join('\n');
    if (!options.json) print(nameOf(target), indent(printable(lines)));
  }

  const results = answers.flatMap((answer) => answer.results);
  if (options.json)
    printJson({
      action,
      changed: answers.some(({ changed }) => changed),
      message: answers.map(({ message }) => message).join('\n'),
      answers: answers.map(({ instance, application, changed, message, effects, isRefused = false }) => ({
        instance,
        application,
        changed,
        refused: isRefused,
        message,
        effects,
      })),
      results: results.map(withRemedy),
    });
  return answers.some(({ isRefused }) => isRefused) ? 1 : exitCodeOf(results);
}
