import type { OneApplication } from '../../core/model/application.ts';
import { watchKey } from '../../core/model/watch-id.ts';
import type { StatusReport, WatchStatus } from '../../core/model/watch-status.ts';
import { commit } from '../commit/commit.ts';
import { findingsOf } from '../commit/reports.ts';
import type { Context } from '../context.ts';
import { inspectTargets } from '../read/inspect.ts';
import { Observer } from '../read/observe.ts';
import { loadRecords } from '../read/records.ts';

/**
 * Brings the records of these Applications in step with their targets, and writes to none of them. An action then
 * rests on what is there now, even in a store that has never seen them. Gives the statuses of `dryRun`.
 */
export async function readBeforeAction(
  context: Context,
  targets: readonly OneApplication[],
  dryRun: () => Promise<StatusReport[]>,
): Promise<WatchStatus[]> {
  // They are read before their targets, so that the ledger can tell a reading that a write has overtaken.
  const checks = await loadRecords(context, await inspectTargets(context, targets));
  const reports = await dryRun();
  const readings = new Map(reports.map(({ status, reading }) => [watchKey(status), reading]));

  const observer = new Observer(context);
  const observed = await Promise.all(
    checks.flatMap((check) => {
      const reading = readings.get(check.id);
      return reading && !check.fault ? [observer.observe(check, { reading })] : [];
    }),
  );
  await commit(
    context,
    observed.map((check) => findingsOf(context, check)),
  );
  return reports.map(({ status }) => status);
}
