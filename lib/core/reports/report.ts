import { followingOf } from '../ledger/in-flight.ts';
import { nextVerificationAt } from '../ledger/verifications.ts';
import { currentEntry } from '../ledger/versions.ts';
import type { OneApplication } from '../model/application.ts';
import { outOfTime } from '../model/cancellation.ts';
import { fingerprint } from '../model/collections.ts';
import { Fault } from '../model/fault.ts';
import { formatVersion } from '../model/image.ts';
import { NOT_READ } from '../model/live.ts';
import type { UpstreamRequest } from '../model/upstream.ts';
import { isUnderWayUpstream, UPSTREAMS_LISTED } from '../model/waits.ts';
import {
  blankStatus,
  type DecisionBasis,
  type RolloutProgress,
  type StatusReport,
  type UpdateDelivery,
  type WatchStatus,
} from '../model/watch-status.ts';
import { seenOf } from '../orders/seen.ts';
import { releaseStatusOf } from '../releases/facts.ts';
import { applicationOf } from '../watches/upstream-match.ts';
import { artifactOf, watchIdOf, type WatchCheck } from '../watches/watch-check.ts';

/** Turns what a flow has found of a watch into its status. */

export interface Report extends StatusReport {
  fault?: Fault;
  /** Of an update: the id of its version in the ledger. */
  entry?: string;
  /** Those whose verdict it waits for. */
  awaitedUpstreams?: OneApplication[];
  upstreamRequests?: UpstreamRequest[];
  /** The stored status, if a sweep has listed it. */
  listed?: WatchStatus;
}

function rolloutOf(check: WatchCheck): RolloutProgress {
  const { record, status, live } = check;
  const { write, failure, version } = currentEntry(record) ?? {};
  // Without comparisons, a status cannot tell whose fault its health is.
  const own =
    failure && version && ((write && status.comparison) || failure.cause === 'verification')
      ? { cause: failure.cause, detail: failure.detail, blamed: failure.blamed, version }
      : undefined;
  return {
    ...(live ?? { ...NOT_READ, versions: status.running.map(formatVersion) }),
    failure: own,
    followed: followingOf(record, check, live?.state),
    sync: status.syncRules,
    verifyAt: nextVerificationAt(currentEntry(record)),
  };
}

function basisOf({ input, decision, explained, watch }: WatchCheck): DecisionBasis | undefined {
  if (!input) return undefined;
  const { selection, rollout, together, global, paused, pin, blocked, holds, upstreams, stay } = input;
  const { candidates = [], excluded = [], waits = [] } = decision ?? {};
  const named = upstreams?.slice(0, UPSTREAMS_LISTED).map(({ application }) => application);
  const unlistedUpstreams = (upstreams?.length ?? 0) - (named?.length ?? 0) || undefined;
  const gates = {
    rollout,
    together,
    global,
    paused,
    pin,
    blocked: blocked?.map((block) => ({ ...block, applications: undefined })),
    release: watch.release,
    held: holds.map(({ version }) => version),
    stay: stay && { kept: stay.kept, until: stay.until },
    upstreams: named,
    unlistedUpstreams,
  };
  return {
    selection,
    candidates,
    excluded,
    gates,
    settings: explained,
    upstreamsId: waits.some(isUnderWayUpstream) ? fingerprint(upstreams) : undefined,
  };
}

/** The watch and its rollout, with nothing decided. */
export function rolloutStatusOfCheck(check: WatchCheck): WatchStatus {
  const { app, watch, instanceId, readAt, record, paused } = check;
  return {
    ...blankStatus(watchIdOf(check), instanceId, readAt),
    uid: app.uid,
    artifact: artifactOf(check),
    twins: watch.twins,
    placement: { destination: app.destination, labels: app.labels },
    builds: record.builds?.all,
    rollout: rolloutOf(check),
    // Without its gates, its record was not read.
    orders: check.gates && {
      seen: seenOf(watchIdOf(check), record, paused),
      isOpen: !!(record.askedPin ?? record.rollback) || undefined,
    },
  };
}

export const faultOf = ({ reason, message, mentions, retryable }: Fault): WatchStatus['fault'] => ({
  reason,
  message,
  mentions,
  retryable,
});

export function reportOf(check: WatchCheck, delivery?: UpdateDelivery): Report {
  const { where, status: running, decision, trace, credential, upstreams } = check;
  const reading = check.reading ?? (where.kind === 'spec' ? where.reading : undefined);
  const fault = check.fault ?? (decision ? undefined : outOfTime());
  const status = {
    ...rolloutStatusOfCheck(check),
    current: reading?.versions[0] ?? running.running[0],
    update: decision && {
      reason: decision.reason,
      from: decision.from,
      to: decision.to,
      detail: decision.detail,
      note: decision.note,
      evidence: decision.evidence,
      stall: decision.stall,
      isForFailure: (decision.reason === 'rolled-back' && !decision.cause) || undefined,
      review: decision.review,
    },
    delivery,
    waits: decision?.waits ?? [],
    fault: fault && faultOf(fault),
    basis: basisOf(check),
    release: releaseStatusOf(check, check.input?.now ?? check.readAt),
    credential,
  };
  // Nothing else tells of a new commit upstream, or of a member's upstream that holds the others back.
  const isAwaiting =
    !!running.checkout ||
    status.release?.state === 'waiting' ||
    status.waits.some(({ gate }) =>
      ['promotion', 'approval', 'breaks-values', 'release', 'pause', 'pin'].includes(gate),
    );
  return {
    status,
    trace,
    reading,
    fault,
    listed: check.listed?.status,
    upstreamRequests: check.upstreamRequests,
    awaitedUpstreams: isAwaiting ? upstreams?.map(applicationOf) : undefined,
  };
}
