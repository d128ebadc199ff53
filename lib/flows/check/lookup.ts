import { DAY } from '../../core/model/duration.ts';
import type { LookupMessage } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import { watchKey } from '../../core/model/watch-id.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { versionInTarget } from '../../core/status/outcome.ts';
import { redactedStatus } from '../../core/status/redact.ts';
import { reportOf } from '../commit/reports.ts';
import type { Context } from '../context.ts';
import { Evaluator } from '../decide/evaluator.ts';
import { tryPin } from '../decide/pin-trial.ts';
import { inspectTargets } from '../read/inspect.ts';
import { assumedReading, Observer } from '../read/observe.ts';
import { loadRecords } from '../read/records.ts';
import { lookupsFor, STATUSES } from '../store/partitions.ts';
import type { WatchCheck } from '../../core/watches/watch-check.ts';

/** Answers `tagwire wait`, which asks through the API what some watches would make of a version. */

const KEPT_FOR_MS = DAY;

/** Decides as a check would, with the target taken to be as the stored status has it. */
async function statusNow(
  evaluator: Evaluator,
  observer: Observer,
  check: WatchCheck,
  stored: WatchStatus | undefined,
): Promise<WatchStatus> {
  const assumed = assumedReading(check);
  const inGit = check.where.kind === 'git' &&
    stored && {
      versions: [versionInTarget(stored) ?? []].flat(),
      chart: stored.artifact?.chart,
      dependencyRange: stored.basis?.selection.dependencyRange,
    };
  const decided = check.fault
    ? check
    : await evaluator.evaluate(await observer.observe(check, { reading: { ...assumed, ...inGit } }));
  return reportOf(decided, { isPreview: true }).status;
}

export async function answerLookup(
  context: Context,
  instance: Instance,
  { id, watches, version }: LookupMessage,
): Promise<void> {
  const { store, clock, redactor } = context;
  const ids = watches.map((watch) => ({ ...watch, instance: instance.name }));
  const keys = ids.map(watchKey);
  const [inspected, stored] = await Promise.all([
    inspectTargets(context, [...new Map(ids.map((one) => [one.application, one])).values()]),
    store.get(STATUSES, keys),
  ]);
  const checks = await loadRecords(
    context,
    inspected.filter((check) => keys.includes(check.id)),
  );
  const [evaluator, observer] = [new Evaluator(context), new Observer(context)];
  const statuses = await Promise.all(
    checks.map((check) => statusNow(evaluator, observer, check, stored.get(check.id))),
  );

  const [first] = statuses;
  const trial = first?.artifact && (await tryPin(context, first, first.artifact, version));
  const answer = {
    version: trial?.to ?? version,
    missing: trial?.reason === 'unknown-version' ? trial.message : undefined,
  };
  const expiresAt = clock.now() + KEPT_FOR_MS;
  await store.put(
    lookupsFor(id),
    statuses.map((status) => ({
      key: watchKey(status),
      value: { ...answer, status: redactedStatus(redactor, status) },
      expiresAt,
    })),
  );
}
