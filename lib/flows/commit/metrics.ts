import { newHolds } from '../../core/ledger/holds.ts';
import { isDeployment, transitionsBetween } from '../../core/ledger/versions.ts';
import type { Metrics } from '../../core/model/metrics.ts';
import type { Logger } from '../../core/model/ports/platform.ts';
import { OPERATOR, type StatusReport } from '../../core/model/watch-status.ts';
import { outcomeOf } from '../../core/status/outcome.ts';
import { resultOf } from '../../core/status/result.ts';
import type { Context } from '../context.ts';
import type { ChangedRecord } from '../store/ledger.ts';

/** Counts and logs what `commit` has stored. */

export function countRecordChange(metrics: Metrics, { before, after }: ChangedRecord): void {
  for (const transition of transitionsBetween(before, after)) {
    const { state, write, failure, firstHealthyAt } = transition.after;
    if (state === 'rolled-back' && transition.before?.state !== state) metrics.rollback();
    if (write && failure && !transition.before?.failure) metrics.rolloutFailed();
    if (isDeployment(transition) && write?.pushedAt)
      metrics.pushToHealthy((firstHealthyAt ?? 0) - write.pushedAt);
  }
  newHolds(before, after).forEach(() => metrics.hold());
}

export function countStatus({ metrics, clock }: Context, { status, trace }: StatusReport): void {
  const { outcome } = outcomeOf(status);
  metrics.outcome(outcome);
  if (outcome === 'updated' && trace.origin === 'push') metrics.pushToWrite(clock.now() - trace.at);
}

export function logReport(log: Logger, { status, trace }: StatusReport): void {
  const { message, live, waits: _waits, ...fields } = resultOf(status, OPERATOR);
  const level = fields.outcome === 'failed' ? 'warn' : fields.outcome === 'unchanged' ? 'debug' : 'info';
  log[level](message, { id: trace.id, ...fields, live: live.state });
}
