import type { OpenRequests } from '../ledger/approvals.ts';
import type { Observation } from '../ledger/observe-target.ts';
import { withSettlement, type Settlement } from '../ledger/settlements.ts';
import { proposedEntry } from '../ledger/versions.ts';
import { keyOf } from '../model/application.ts';
import type { Pause } from '../model/attribution.ts';
import type { Block } from '../model/block.ts';
import type { KnownBuilds } from '../model/commits.ts';
import type { DecisionInput, GroupFacts } from '../model/decision-input.ts';
import { versionToWrite, type Decision } from '../model/decision.ts';
import { asFault, Fault } from '../model/fault.ts';
import type { Version } from '../model/image.ts';
import type { Live } from '../model/live.ts';
import type { Trace } from '../model/messages.ts';
import type { Instance } from '../model/ports/access.ts';
import { EMPTY_RECORD, type LedgerEntry, type WatchRecord } from '../model/record.ts';
import type { ReleaseFacts, ReleaseRead } from '../model/release.ts';
import type { Subject } from '../model/subject.ts';
import type { Reading } from '../model/target.ts';
import type { UpstreamRequest, Upstream } from '../model/upstream.ts';
import { applicationKey, recordIdOf, watchKey, type RecordId, type WatchId } from '../model/watch-id.ts';
import type { Artifact } from '../model/watch.ts';

/** One watch on its way through a flow. Each step fills in more of it. */
export interface WatchCheck extends Subject {
  /** Its `watchKey`. */
  id: string;
  instance: Instance;
  trace: Trace;
  /** Its record as the ledger had it, and with what was observed since. */
  stored: WatchRecord;
  record: WatchRecord;
  /** The entry that `stored` came from, which may spare the store a read. */
  ledgerEntry?: LedgerEntry;
  paused?: Pause;
  /** The blocks of its repository, whichever Applications they cover. */
  blocks?: Block[];
  /** What was found out about the orders in its record. */
  settlements?: Settlement[];
  reading?: Reading;
  observation?: Observation;
  live?: Live;
  gates?: WatchRecord['gates'];
  upstreams?: Upstream[];
  /** What it has to tell those. */
  upstreamRequests?: UpstreamRequest[];
  group?: GroupFacts;
  release?: ReleaseRead;
  /** In place of what its release allows: whether it would take this version. */
  releaseTrial?: ReleaseFacts;
  /** See `DecisionInput`. */
  isPreliminary?: true;
  input?: DecisionInput;
  /** The requests for approval that its decision leaves open. */
  requests?: OpenRequests;
  /** Null if `sources` is not set any more. */
  builds?: KnownBuilds | null;
  decision?: Decision;
  /** Where the registry login came from, if the registry was asked. */
  credential?: string;
  /** It overrules the decision. */
  fault?: Fault;
}

export const watchIdOf = ({
  instance,
  app,
  watch,
}: Pick<WatchCheck, 'instance' | 'app' | 'watch'>): WatchId => ({
  instance: instance.name,
  application: keyOf(app),
  environment: app.environment,
  alias: watch.alias,
});

export const watchKeyOf = (instance: Instance, subject: Subject): string =>
  watchKey(watchIdOf({ instance, ...subject }));

export const applicationKeyOf = (check: WatchCheck): string => applicationKey(watchIdOf(check));

export const recordIdOfSubject = ({ instanceId, app, watch }: Subject): RecordId =>
  recordIdOf(instanceId, keyOf(app), watch);

export function beginCheck(instance: Instance, subject: Subject, trace: Trace): WatchCheck {
  const id = watchKeyOf(instance, subject);
  return { ...subject, id, instance, trace, stored: EMPTY_RECORD, record: EMPTY_RECORD };
}

export const withFault = <Check extends WatchCheck>(check: Check, error: unknown): Check => ({
  ...check,
  fault: asFault(error),
});

export function withSettled<Check extends WatchCheck>(
  check: Check,
  settlement: Settlement | undefined,
): Check {
  if (!settlement) return check;
  const settlements = [...(check.settlements ?? []), settlement];
  return { ...check, settlements, record: withSettlement(check.record, settlement) };
}

/** With the place where it is listed, as far as that is known yet. */
export function artifactOf({ watch, reading }: Pick<WatchCheck, 'watch' | 'reading'>): Artifact {
  const { kind, name, repository, chart } = watch;
  return { kind, name, repository, chart: reading?.chart ?? chart };
}

/** The version that is to be written now, if there is one. */
export const wantedVersion = ({ decision, fault }: WatchCheck): Version | undefined =>
  fault || !decision ? undefined : versionToWrite(decision);

export const mergeAwaitedSince = ({ record }: WatchCheck): number | undefined =>
  proposedEntry(record)?.proposal?.mergeAwaitedSince;
