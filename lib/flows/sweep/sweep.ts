import { randomUUID } from 'node:crypto';
import { keyOf } from '../../core/model/application.ts';
import { unique } from '../../core/model/collections.ts';
import { MINUTE } from '../../core/model/duration.ts';
import { asFault } from '../../core/model/fault.ts';
import { MESSAGE_VERSION, type ShardMessage, type Trace } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { SweepRecord } from '../../core/model/result.ts';
import {
  blankStatus,
  isWholeStatus,
  OPERATOR,
  type StatusReport,
  type WatchStatus,
} from '../../core/model/watch-status.ts';
import { describe } from '../../core/status/describe.ts';
import { outcomeOf } from '../../core/status/outcome.ts';
import { shardsOf } from '../../core/watches/shards.ts';
import { commit } from '../commit/commit.ts';
import { wakeChannels } from '../commit/outbox.ts';
import { refusalOf } from '../commit/reports.ts';
import { updateImageUpdaterStatus } from '../commit/updater-status.ts';
import { timeToMigrate, type Context } from '../context.ts';
import { continueMigration, migrate } from '../migrate/migrate.ts';
import { UpstreamResolver } from '../read/upstream-resolver.ts';
import { indexWatchers } from '../read/watchers.ts';
import { RUNNING_SHARDS, STATUSES, SWEEPS } from '../store/partitions.ts';
import { withListedEntries } from './listed-entries.ts';
import { prune } from './prune.ts';
import { survey, type Survey } from './survey.ts';
import { resolveUpstreams, sweepResolver } from './upstreams.ts';

// After this long a shard counts as lost, and its repositories are swept again.
const SHARD_LIFETIME_MS = 15 * MINUTE;

/** Leaves out the repositories that an earlier sweep is still busy with. */
async function enqueue(
  context: Context,
  { name }: Instance,
  { subjects, upstreams }: Awaited<ReturnType<typeof resolveUpstreams>>,
  { id, at }: Trace,
): Promise<void> {
  const { work } = context;
  const busy = new Set([...(await work.list(RUNNING_SHARDS, `${name}/`)).values()].flat());
  if (busy.size > 0)
    context.log.warn('An earlier sweep is still running', { id, instance: name, repositories: busy.size });

  const messages = shardsOf(
    subjects.filter(({ watch }) => !busy.has(watch.repository)),
    upstreams,
  ).map((shard, index): ShardMessage => ({
    v: MESSAGE_VERSION,
    kind: 'shard',
    id,
    at,
    attempt: 0,
    instance: name,
    shard: `${name}/${id}/${index}`,
    ...shard,
  }));
  const marks = messages.map(({ shard, subjects: some }) => ({
    key: shard,
    value: unique(some.map(({ watch }) => watch.repository)),
    expiresAt: at + SHARD_LIFETIME_MS,
  }));
  await work.put(RUNNING_SHARDS, marks);
  try {
    await context.queues.check(messages);
  } catch (error) {
    await work.delete(
      RUNNING_SHARDS,
      marks.map(({ key }) => key),
    );
    throw error;
  }
}

async function reportClaims(
  context: Context,
  instance: Instance,
  found: Survey,
  statuses: WatchStatus[],
): Promise<void> {
  const failures = statuses.filter((status) => status.announced && outcomeOf(status).outcome === 'failed');
  const facts = (await instance.argocd.imageUpdaters()).map(({ metadata }) => {
    const claimed = new Set(found.claims.get(keyOf(metadata)));
    const imagesManaged = [...claimed].reduce(
      (sum, key) => sum + (found.applications.get(key)?.images ?? 0),
      0,
    );
    const errors = failures
      .filter(({ application }) => claimed.has(application))
      .map((status) => `${status.application}: ${describe(status, OPERATOR)}`);
    return [
      keyOf(metadata),
      { sweep: { applicationsMatched: claimed.size, imagesManaged, errors } },
    ] as const;
  });
  await updateImageUpdaterStatus(context, instance, new Map(facts));
}

/** The instances that could not be swept. The others were. */
export class SweepFailure extends Error {
  readonly reports: StatusReport[];

  constructor(reports: StatusReport[]) {
    super(reports.map(({ status }) => describe(status, OPERATOR)).join('\n'));
    this.reports = reports;
  }
}

/** Gives a report only if the instance fails. */
async function sweepInstance(
  context: Context,
  instance: Instance,
  listing: Promise<Survey>,
  resolver: UpstreamResolver,
  trace: Trace,
): Promise<StatusReport[]> {
  const note = (record: Omit<SweepRecord, 'at'>): Promise<void> =>
    context.store.put(SWEEPS, [{ key: instance.name, value: { at: trace.at, ...record } }]);
  try {
    const found = await listing;
    await commit(
      context,
      found.refused.map((refused) => ({ report: refusalOf(instance, refused, trace) })),
    );
    const [{ subjects, statuses }] = await Promise.all([
      withListedEntries(context, instance, found.subjects),
      indexWatchers(context, instance, found),
    ]);
    await enqueue(context, instance, await resolveUpstreams(resolver, instance, subjects), trace);

    await context.afterChecks(async () => {
      const stored = statuses ?? (await context.store.list(STATUSES, `${instance.name}/`));
      const kept = await prune(
        context,
        instance,
        found,
        [...stored.values()].filter(isWholeStatus),
        trace.at,
      );
      await reportClaims(context, instance, found, kept);
    });
    const counts = { applications: found.applications.size, images: found.subjects.length };
    context.log.info('Listed the Applications', { id: trace.id, instance: instance.name, ...counts });
    await note(counts);
    return [];
  } catch (error) {
    const { reason, message: cause, retryable } = asFault(error);
    const message = context.redactor.redact(`Cannot sweep the instance "${instance.name}": ${cause}`);
    await note({ applications: 0, images: 0, error: message });
    const blank = blankStatus(
      { instance: instance.name, application: '', alias: null },
      instance.name,
      trace.at,
    );
    return [{ status: { ...blank, fault: { reason, message, retryable } }, trace }];
  }
}

/** Lists the Applications and queues them in shards. Fails if an instance does, once the others are done. */
export async function sweep(context: Context): Promise<void> {
  await migrate(context, timeToMigrate(context));
  const trace: Trace = { id: randomUUID(), at: context.clock.now(), attempt: 0, origin: 'sweep' };
  const instances = context.openInstances();
  const listings = instances.map((instance) => [instance, survey(context, instance)] as const);
  const resolver = sweepResolver(
    context,
    instances,
    new Map(listings.map(([{ name }, listing]) => [name, listing])),
  );
  const swept = listings.map(([instance, listing]) =>
    sweepInstance(context, instance, listing, resolver, trace),
  );
  const failures = (await Promise.all(swept)).flat();
  await wakeChannels(context);
  await continueMigration(context, timeToMigrate(context), 'sweep');
  if (failures.length > 0) throw new SweepFailure(failures);
  context.metrics.sweepSucceeded();
}
