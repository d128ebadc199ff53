import { isRequestFor } from '../../core/ledger/approvals.ts';
import { followingOf } from '../../core/ledger/in-flight.ts';
import { withSettlement } from '../../core/ledger/settlements.ts';
import { currentEntry } from '../../core/ledger/versions.ts';
import { keyOf, type OneApplication } from '../../core/model/application.ts';
import { outOfTime } from '../../core/model/cancellation.ts';
import { fingerprint } from '../../core/model/collections.ts';
import { decided } from '../../core/model/decision.ts';
import { Fault } from '../../core/model/fault.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { NewEvent } from '../../core/model/journal.ts';
import { NOT_READ } from '../../core/model/live.ts';
import type { Trace } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { SoakAsked } from '../../core/model/upstream.ts';
import { isUnderWayUpstream, UPSTREAMS_LISTED } from '../../core/model/waits.ts';
import type { WatchId } from '../../core/model/watch-id.ts';
import {
  blankStatus,
  type DecisionBasis,
  type RolloutProgress,
  type StatusReport,
  type UpdateDelivery,
  type WatchStatus,
} from '../../core/model/watch-status.ts';
import { approvalLink } from '../../core/model/web.ts';
import { plural } from '../../core/model/words.ts';
import { seenOf } from '../../core/orders/seen.ts';
import { recordEvents, telling } from '../../core/status/events.ts';
import { settledOrderEvents } from '../../core/status/order-events.ts';
import { applicationOf } from '../../core/watches/upstream-match.ts';
import type { Context } from '../context.ts';
import type { Refused } from '../read/inspect.ts';
import { observedChange } from '../read/observe.ts';
import type { LedgerChange, RecordChange } from '../store/ledger.ts';
import { artifactOf, recordIdOfSubject, watchIdOf, type WatchCheck } from '../../core/watches/watch-check.ts';

/** Turns what a flow has found of a watch into its status, and into all that `commit` stores. */

export interface Report extends StatusReport {
  fault?: Fault;
  /** Of an update: the id of its version in the ledger. */
  entry?: string;
  /** Those whose verdict it waits for. */
  awaitedUpstreams?: OneApplication[];
  soaksAsked?: SoakAsked[];
  /** The stored status, if a sweep has listed it. */
  listed?: WatchStatus;
}

function rolloutOf(check: WatchCheck): RolloutProgress {
  const { record, status, live } = check;
  const { write, failure, version } = currentEntry(record) ?? {};
  // Without comparisons, a status cannot tell whose fault its health is.
  const own =
    write && failure && version && status.comparison
      ? { cause: failure.cause, detail: failure.detail, blamed: failure.blamed, version }
      : undefined;
  return {
    ...(live ?? { ...NOT_READ, versions: status.running.map(formatVersion) }),
    failure: own,
    followed: followingOf(record, check, live?.state),
    sync: status.syncRules,
  };
}

function basisOf({ input, decision }: WatchCheck): DecisionBasis | undefined {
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
    rollout: rolloutOf(check),
    // Without its gates, its record was not read.
    orders: check.gates && {
      seen: seenOf(watchIdOf(check), record, paused),
      isOpen: !!(record.askedPin ?? record.rollback) || undefined,
    },
  };
}

const faultOf = ({ reason, message, mentions, retryable }: Fault): WatchStatus['fault'] => ({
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
      evidence: decision.evidence,
      stall: decision.stall,
    },
    delivery,
    waits: decision?.waits ?? [],
    fault: fault && faultOf(fault),
    basis: basisOf(check),
    credential,
  };
  const isAwaiting = status.waits.some(({ gate }) =>
    ['promotion', 'approval', 'pause', 'pin'].includes(gate),
  );
  return {
    status,
    trace,
    reading,
    fault,
    listed: check.listed?.status,
    soaksAsked: check.soaksAsked,
    awaitedUpstreams: isAwaiting ? upstreams?.map(applicationOf) : undefined,
  };
}

/** For a watch, an Application or an instance that could not be worked on at all. */
export function refusalOf({ name }: Instance, refused: Refused, trace: Trace): Report {
  const { app, readAt, instanceId = name, alias, artifact, fault } = refused;
  const blank = blankStatus(
    { instance: name, application: keyOf(app), environment: app.environment, alias },
    instanceId,
    readAt,
  );
  return { status: { ...blank, uid: app.uid, artifact, fault: faultOf(fault) }, trace, fault };
}

/** Only the best request is announced, and each once. */
function requestEvents({ config }: Context, check: WatchCheck, status: WatchStatus): NewEvent[] {
  const { record, watch, settlements = [] } = check;
  const stored = settlements.reduce(withSettlement, check.stored);
  const [best] = check.requests?.asked.length ? (record.approvals ?? []) : [];
  if (
    !best ||
    stored.approvals?.some((old) => old.isAnnounced && isRequestFor(old, best.version, best.replaces))
  )
    return [];
  const { version, replaces, needed, evidence, changesUrl } = best;
  const instance = config.argocd.length > 1 ? ` --instance ${status.instance}` : '';
  const detail = `${version.tag} would replace ${replaces ? formatVersion(replaces) : 'what runs'}, and needs ${plural(needed, 'approval')}.`;
  const update = {
    ...decided('awaiting-approval', detail, replaces, { tag: version.tag }),
    evidence,
    changesUrl,
    command: `tagwire approve ${status.application} ${watch.alias}=${version.tag}${instance}`,
  };
  // A request that was rejected and is asked again is a new event.
  const id = fingerprint(
    check.id,
    status.uid,
    version,
    replaces,
    record.retriedAt,
    record.approvalRound,
    currentEntry(record)?.id,
  );
  return [
    {
      id,
      event: 'approval-needed',
      status: telling(status, update, { url: config.server && approvalLink(config.server, status) }),
    },
  ];
}

/** What reading and deciding have changed in a watch's record, with the events of that. `also` changes the record further. */
export function findingsOf(context: Context, check: WatchCheck, also?: RecordChange): WatchChange {
  const { stored, record } = check;
  if (stored === record && !also) return {};
  const observe = observedChange(check, context.clock.now());
  const status = { ...rolloutStatusOfCheck(check), credential: check.credential };
  return {
    events: [
      ...recordEvents(status, stored, record),
      ...settledOrderEvents(status, stored, record),
      ...requestEvents(context, check, status),
    ],
    ledger: ledgerChangeOf(check, also ? (fresh) => also(observe(fresh)) : observe),
  };
}

export const ledgerChangeOf = (
  check: WatchCheck,
  change: RecordChange,
): LedgerChange & { watch: WatchId } => ({
  id: recordIdOfSubject(check),
  change,
  seen: check.ledgerEntry,
  watch: watchIdOf(check),
});

/** What one piece of work has to store of one watch. */
export interface WatchChange {
  events?: NewEvent[];
  ledger?: LedgerChange & { watch: WatchId };
  report?: Report;
}
