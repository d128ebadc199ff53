import { recalledReading } from '../../core/edits/recall.ts';
import { withRequests } from '../../core/ledger/approvals.ts';
import { withGateSettings } from '../../core/ledger/gate-settings.ts';
import {
  isCompared,
  judgeCurrent,
  liveOf,
  observeRollout,
  statusSeen,
} from '../../core/ledger/observe-rollout.ts';
import { observeTarget, type Observation } from '../../core/ledger/observe-target.ts';
import { currentEntry } from '../../core/ledger/versions.ts';
import { remember } from '../../core/model/collections.ts';
import type { WatchRecord } from '../../core/model/record.ts';
import type { Reading } from '../../core/model/target.ts';
import type { Context } from '../context.ts';
import { gitLoginOf } from '../lanes.ts';
import type { RecordChange } from '../store/ledger.ts';
import type { WatchCheck } from '../../core/watches/watch-check.ts';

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
export function observedChange({ observation, gates, requests }: WatchCheck, now: number): RecordChange {
  return (stored) => {
    const record = gates ? withGateSettings(stored, gates, now) : stored;
    const observed = observation ? observeRollout(observeTarget(record, observation), observation) : record;
    return requests ? withRequests(observed, requests) : observed;
  };
}

export function withRecord<Check extends WatchCheck>(check: Check, record: WatchRecord): Check {
  const { observation } = check;
  const live = observation && liveOf(judgeCurrent(record, observation), statusSeen(record, observation));
  return { ...check, record, live };
}

/** Lays reads over the records of one batch. It stores nothing. */
export class Observer {
  readonly #context: Context;
  readonly #ancestry = new Map<string, Promise<boolean>>();

  constructor(context: Context) {
    this.#context = context;
  }

  async observe<Check extends WatchCheck>(check: Check, read: TargetRead): Promise<Check> {
    const observation = await this.observationOf(check, read);
    const observed = { ...check, reading: read.reading, observation };
    return withRecord(observed, observedChange(observed, observation.now)(check.stored));
  }

  /** Asks git only if Argo CD is at a commit that is neither ours nor the head, and its pods prove nothing. */
  async observationOf(check: WatchCheck, read: TargetRead): Promise<Observation> {
    const observation = { ...read, subject: check, now: this.#context.clock.now() };
    const entry = currentEntry(check.stored);
    const { where, status } = check;
    const [revision = '', commit] = [status.comparison?.revision, entry?.commit];
    const isCommit = /^[\da-f]{40}$/.test(revision);
    if (where.kind !== 'git' || !entry?.write || !commit || !isCommit) return observation;
    if (revision === entry.write.revisionBefore || isCompared(entry, observation)) return observation;
    const contains = async (): Promise<boolean> =>
      this.#context.git.contains(where.url, await gitLoginOf(check, where.url), revision, commit);
    // If git does not answer, the version stays pending until it does.
    const revisionHasCommit = await remember(this.#ancestry, `${revision} ${commit}`, contains).catch(
      () => false,
    );
    return { ...observation, revisionHasCommit };
  }
}
