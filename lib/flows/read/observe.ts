import { versionsInFor } from '../../core/artifacts/index.ts';
import { withBuilds } from '../../core/commits/builds.ts';
import { recalledReading } from '../../core/edits/recall.ts';
import { withRequests } from '../../core/ledger/approvals.ts';
import { withGateSettings } from '../../core/ledger/gate-settings.ts';
import { needsWorkloads } from '../../core/ledger/last-reading.ts';
import { liveSeen, observeRollout } from '../../core/ledger/observe-rollout.ts';
import { observeTarget, type Observation } from '../../core/ledger/observe-target.ts';
import {
  isCompared,
  needsEarlierSyncs,
  revisionsInDoubt,
  withWorkloads,
} from '../../core/ledger/rollout-facts.ts';
import { withSettlement } from '../../core/ledger/settlements.ts';
import { currentEntry } from '../../core/ledger/versions.ts';
import { within } from '../../core/model/batches.ts';
import { remember } from '../../core/model/collections.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { VersionRecord, WatchRecord } from '../../core/model/record.ts';
import type { Reading } from '../../core/model/target.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { versionInTarget } from '../../core/status/outcome.ts';
import type { WatchCheck } from '../../core/watches/watch-check.ts';
import type { Context } from '../context.ts';
import { gitLoginOf } from '../lanes.ts';
import type { RecordChange } from '../../core/model/record.ts';
import { measureDue } from './measure.ts';
import { TreeCache } from './trees.ts';

/** What a flow read of a watch's target. */
export interface TargetRead extends Pick<Observation, 'head' | 'onSideBranch'> {
  reading: Reading;
}

/** Without a fetch: a git target is taken to be as the ledger has it, and an Application is read at the ledger's places. */
export function assumedReading({ record, where, status }: WatchCheck): Reading {
  if (where.kind === 'spec') return recalledReading(where, record.versions, status.running);
  const entry = currentEntry(record);
  const versions = entry?.write ? [entry.version] : [];
  return { versions, named: true, origin: '', places: [], files: [], notes: [] };
}

/** The change that all which was found of a watch makes to its record. */
export function observedChange(
  { observation, gates, requests, builds, settlements = [] }: WatchCheck,
  now: number,
): RecordChange {
  return (stored) => {
    const record = gates ? withGateSettings(stored, gates, now) : stored;
    const observed = observation ? observeRollout(observeTarget(record, observation), observation) : record;
    const settled = settlements.reduce(
      withSettlement,
      builds === undefined ? observed : withBuilds(observed, builds),
    );
    return requests ? withRequests(settled, requests) : settled;
  };
}

export function withRecord<Check extends WatchCheck>(check: Check, record: WatchRecord): Check {
  const { observation } = check;
  const live = observation && liveSeen(record, observation);
  return { ...check, record, live };
}

/** Adds the Application's workloads to an observation. After `patienceMs` they count as unreadable for now. */
export async function readWorkloads(
  { workloads }: Instance,
  seen: Observation,
  patienceMs = Infinity,
): Promise<Observation> {
  if (!workloads) return seen;
  const { versionsIn } = seen;
  const read = await within(
    patienceMs,
    workloads.read(seen.subject.app, (images) => !versionsIn || versionsIn(images).length > 0),
  );
  return withWorkloads(seen, read ?? { unreadable: 'its cluster is slow to answer', isPassing: true });
}

/** Lays reads over the records of one batch. It stores nothing. */
export class Observer {
  readonly #context: Context;
  readonly #patienceMs: number;
  readonly #trees: TreeCache;
  readonly #ancestry = new Map<string, Promise<boolean>>();

  /** `patienceMs` is how long a destination may take, where others wait for it. */
  constructor(context: Context, patienceMs = Infinity) {
    this.#context = context;
    this.#patienceMs = patienceMs;
    this.#trees = new TreeCache(context);
  }

  async observe<Check extends WatchCheck>(check: Check, read: TargetRead): Promise<Check> {
    const observation = await this.observationOf(check, read);
    const observed = { ...check, reading: read.reading, observation };
    return withRecord(observed, observedChange(observed, observation.now)(check.stored));
  }

  /** Asks for the workloads, Argo CD's Events and git's history only where the Application leaves doubt. */
  async observationOf(check: WatchCheck, read: TargetRead): Promise<Observation> {
    const { instance, stored, status, app } = check;
    const { clock, naming, config } = this.#context;
    const base = {
      verifiesAny: config.dryRun,
      ...read,
      subject: check.status.checkout ? await this.#trees.withSteadyRevision(instance, check, stored) : check,
      versionsIn: versionsInFor(check.watch, naming),
      inTemplates: stored.seen?.versions,
      now: clock.now(),
    };
    const record = observeTarget(stored, base);
    const entry = currentEntry(record);
    const failedSyncs =
      entry && needsEarlierSyncs(entry, status) ? await instance.workloads?.failedSyncs(app) : undefined;
    const seen = {
      ...base,
      failedSyncs,
      revisionsWithCommit: entry && (await this.#withCommit(check, entry, { ...base, failedSyncs })),
    };
    return needsWorkloads(record, check, !!entry && isCompared(entry, seen))
      ? readWorkloads(instance, seen, this.#patienceMs)
      : seen;
  }

  /** If git does not answer, the version stays pending until it does. */
  async #withCommit(check: WatchCheck, entry: VersionRecord, seen: Observation): Promise<string[]> {
    const [{ where }, { write, commit }] = [check, entry];
    if (where.kind !== 'git' || !write || !commit) return [];
    const found = revisionsInDoubt(entry, seen).map(async (revision) => {
      const contains = async (): Promise<boolean> =>
        this.#context.git.contains(where.url, await gitLoginOf(check, where.url), revision, commit);
      return (await remember(this.#ancestry, `${revision} ${commit}`, contains).catch(() => false))
        ? [revision]
        : [];
    });
    return (await Promise.all(found)).flat();
  }
}

/** Without a fetch: a git target is taken to be as the stored status has it. */
export function observeAsStored(
  observer: Observer,
  check: WatchCheck,
  status: WatchStatus | undefined,
): Promise<WatchCheck> {
  const inGit = check.where.kind === 'git' &&
    status && {
      versions: [versionInTarget(status) ?? []].flat(),
      chart: status.artifact?.chart,
      dependencyRange: status.basis?.selection.dependencyRange,
    };
  return observer.observe(check, { reading: { ...assumedReading(check), ...inGit } });
}

/** Adds the measurements that are due to a watch that has been observed. */
export async function verify<Check extends WatchCheck>(context: Context, check: Check): Promise<Check> {
  const measurements = await measureDue(context, check, check.record);
  if (measurements.length === 0 || !check.observation) return check;
  const observation = { ...check.observation, measurements };
  return withRecord({ ...check, observation }, observeRollout(check.record, observation));
}
