import { chunks, groupBy } from '../../core/model/collections.ts';
import { backoffMs, MINUTE, SECOND } from '../../core/model/duration.ts';
import { MESSAGE_VERSION, type CheckMessage, type Trace } from '../../core/model/messages.ts';
import { traceOf } from '../../core/model/check-messages.ts';
import type { Context } from '../context.ts';
import type { Report } from '../../core/reports/report.ts';

const FIRST_DELAY_MS = 3 * SECOND;
const LONGEST_DELAY_MS = 15 * MINUTE;
const APPLICATIONS_PER_MESSAGE = 200;

const hasTriesLeft = ({ pace }: Context, { attempt, origin }: Trace): boolean =>
  attempt + 1 < pace.tries[origin];

export const willRetry = (context: Context, { fault, trace }: Report): boolean =>
  !!fault?.retryable && hasTriesLeft(context, trace);

/** Queues the next try. After the last, a push becomes a dead letter, and a sweep's work waits for the next sweep. */
export async function retry(context: Context, message: CheckMessage, retryAfterMs = 0): Promise<void> {
  const { queues, log } = context;
  const trace = traceOf(message);
  if (hasTriesLeft(context, trace)) {
    const delayMs = Math.max(backoffMs(2 * trace.attempt, FIRST_DELAY_MS, LONGEST_DELAY_MS), retryAfterMs);
    await queues.check([{ ...message, attempt: trace.attempt + 1 }], Math.min(delayMs, LONGEST_DELAY_MS));
  } else if (trace.origin === 'push') {
    log.error('Gave up on a push; it is in the dead-letter queue', { id: trace.id });
    await queues.deadLetter([{ ...message, attempt: 0 }]);
  }
}

/** Sends the watches that failed for now round again, through the checks queue. A message names only those. */
export async function retryFaults(context: Context, reports: readonly Report[]): Promise<void> {
  const attemptOf = ({ status, trace }: Report): string => `${status.instance} ${trace.id} ${trace.attempt}`;
  const failed = reports.filter(({ fault }) => fault?.retryable);
  const byApplication = groupBy(failed, (report) => `${attemptOf(report)} ${report.status.application}`);
  const aliasesOf = (own: Report[]): (string | null)[] => own.map(({ status }) => status.alias);
  const alike = groupBy(byApplication.values(), (own) => JSON.stringify([attemptOf(own[0]), aliasesOf(own)]));
  const groups = [...alike.values()].flatMap((group) => chunks(group, APPLICATIONS_PER_MESSAGE));
  await Promise.all(
    groups.map(async (group) => {
      const [{ status, trace }] = group[0];
      const aliases = aliasesOf(group[0]);
      const message: CheckMessage = {
        v: MESSAGE_VERSION,
        kind: 'applications',
        ...trace,
        instance: status.instance,
        applications: group.map(([first]) => first.status.application),
        aliases: aliases.every((alias) => alias !== null) ? aliases : undefined,
      };
      await retry(context, message, Math.max(...group.flat().map(({ fault }) => fault?.retryAfterMs ?? 0)));
    }),
  );
}
