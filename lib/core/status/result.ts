import type { LeadTime } from '../model/commits.ts';
import { decided } from '../model/decision.ts';
import { formatVersion, type Version } from '../model/image.ts';
import type { EventName, JournalEvent, OrderName } from '../model/journal.ts';
import type { Outcome } from '../model/reasons/meaning.ts';
import type { RecordedResult, Result } from '../model/result.ts';
import { EVERYTHING } from '../model/watch-id.ts';
import { OPERATOR, type StatusReport, type Viewer, type WatchStatus } from '../model/watch-status.ts';
import { describe } from './describe.ts';
import { upstreamName } from '../model/upstream.ts';
import { describeEvidence } from './gate-words.ts';
import { outcomeOf, versionInTarget } from './outcome.ts';
import { releaseResultOf } from './release-words.ts';
import { visibleTo } from './visible.ts';

/** The JSON that programs get. It derives from a status, and is never stored in its place. */

const textOf = (version: Version | undefined): string | null => (version ? formatVersion(version) : null);

export function resultOf(whole: WatchStatus, viewer: Viewer): Result {
  const status = visibleTo(whole, viewer);
  const { instance, application, alias, artifact, update, delivery, waits, credential } = status;
  const { state, versions, since, detail, workloads } = status.rollout;
  const verifications = status.rollout.verifications?.map((one) => ({
    ...one,
    isStuck: undefined,
    query: undefined,
    values: undefined,
  }));
  return {
    instance,
    application,
    environment: status.environment ?? null,
    alias,
    kind: artifact?.kind ?? 'image',
    image: artifact?.name ?? null,
    chart: artifact?.chart,
    from: textOf(update ? update.from : status.current),
    to: textOf(update?.to),
    ...outcomeOf(status),
    message: describe(status, viewer),
    live: { state, versions, since, detail, workloads, verifications },
    waits: waits.map((wait) => ({
      version: textOf(wait.version),
      gate: wait.gate,
      upstream:
        wait.gate === 'promotion' && wait.upstream ? upstreamName(wait.upstream, instance) : undefined,
      until: wait.until,
    })),
    release: status.release && releaseResultOf(status.release),
    seen: status.orders?.seen,
    evidence: update?.evidence && describeEvidence(update.evidence, instance),
    credential,
    commit: delivery?.commit,
    url: delivery?.url,
  };
}

export const recordedResultOf = (status: WatchStatus, viewer: Viewer): RecordedResult => ({
  ...resultOf(status, viewer),
  at: status.since,
});

/** As a command prints it. */
export const resultOfReport = ({ status, diff }: StatusReport): Result => ({
  ...resultOf(status, OPERATOR),
  diff,
});

const URGENCY: Record<Outcome, number> = {
  failed: 0,
  skipped: 1,
  'would-update': 2,
  updated: 2,
  unchanged: 2,
};

export const failuresFirst = <R extends Result>(results: readonly R[]): R[] =>
  results.toSorted((a, b) => URGENCY[a.outcome] - URGENCY[b.outcome]);

/** The event as a result of its watch. A recovery tells only that, and not what the watch went back to waiting for. */
export function resultOfEvent(
  { id, at, event, status, order }: JournalEvent,
  viewer: Viewer,
): RecordedResult {
  const isVerifying = status.rollout.verifications?.some(
    ({ state, values }) => state === 'pending' && values,
  );
  const update = decided(
    'recovered',
    isVerifying ? 'It is being verified again.' : 'It works again.',
    versionInTarget(status),
  );
  const told = event === 'recovered' ? { ...status, update, delivery: undefined, waits: [] } : status;
  return { ...resultOf(told, viewer), id, at, actor: order?.actor, note: order?.note };
}

/** An event as `tagwire audit` and the API give it. An order on everything has no Application. */
export interface AuditEvent extends Pick<
  Result,
  'environment' | 'alias' | 'image' | 'from' | 'to' | 'reason' | 'message' | 'commit' | 'url'
> {
  id: string;
  at: number;
  event: EventName;
  instance: string | null;
  application: string | null;
  /** The order that was given, refused or dropped. */
  action: OrderName | null;
  actor: string | null;
  note: string | null;
  /** Of `commits-arrived`. */
  commits?: LeadTime[];
}

export function auditEventOf(stored: JournalEvent, viewer: Viewer): AuditEvent {
  const { id, at, event, order, commits } = stored;
  const { instance, application, environment, alias, image, from, to, reason, message, commit, url } =
    resultOfEvent(stored, viewer);
  const place =
    application === EVERYTHING ? { instance: null, application: null } : { instance, application };
  const by = { action: order?.name ?? null, actor: order?.actor ?? null, note: order?.note ?? null };
  return {
    id,
    at,
    event,
    ...place,
    environment,
    alias,
    image,
    from,
    to,
    ...by,
    reason,
    message,
    commit,
    url,
    commits,
  };
}
