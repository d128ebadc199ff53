import { approversOf } from '../../core/ledger/approvals.ts';
import { setsVersion } from '../../core/ledger/versions.ts';
import { oncePer } from '../../core/model/collections.ts';
import { HOUR } from '../../core/model/duration.ts';
import { formatVersion, parseVersion } from '../../core/model/image.ts';
import type { Reason } from '../../core/model/reasons/index.ts';
import type { ApprovalRequest, WatchRecord } from '../../core/model/record.ts';
import { approvalsAskedFor, isUnderWayUpstream, type Wait } from '../../core/model/waits.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { outcomeOf } from '../../core/status/outcome.ts';
import type { WatchView } from '../visible-fleet.ts';

/** Where a watch stands, by which the console sorts and counts. */

/** In the order in which people need to see them. */
export const STANDINGS = {
  attention: 'Needs a person',
  moving: 'In flight',
  waiting: 'Waiting',
  settled: 'Up to date',
};

export type Standing = keyof typeof STANDINGS;

const STANDING_ORDER = Object.keys(STANDINGS);

const NEEDS_A_PERSON = new Set<Reason>([
  'pull-request-opened',
  'pull-request-open',
  'needs-review',
  'branch-edited',
  'on-target-branch',
]);

export const isBroken = (status: WatchStatus): boolean =>
  outcomeOf(status).outcome === 'failed' || ['failed', 'no-effect'].includes(status.rollout.state);

export const isRollingOut = ({ rollout }: WatchStatus): boolean =>
  rollout.state === 'pending' || rollout.state === 'progressing';

const awaitsApproval = ({ waits }: WatchStatus): boolean =>
  waits.length > 0 && approvalsAskedFor(waits).length > 0;

export const standingOf = oncePer((status: WatchStatus): Standing => {
  const { outcome, reason } = outcomeOf(status);
  if (isBroken(status) || awaitsApproval(status) || NEEDS_A_PERSON.has(reason)) return 'attention';
  if (isRollingOut(status) || reason === 'awaiting-merge') return 'moving';
  const isHeldBack =
    status.waits.length > 0 ||
    reason === 'rolled-back' ||
    reason === 'pin-written' ||
    outcome === 'would-update';
  return outcome === 'skipped' || isHeldBack ? 'waiting' : 'settled';
});

/** The lower, the sooner it is shown. Failures come before the rest that needs a person. */
export const urgencyOf = oncePer((status: WatchStatus): number =>
  isBroken(status) ? -1 : STANDING_ORDER.indexOf(standingOf(status)),
);

export const awaitingApproval = oncePer((statuses: readonly WatchStatus[]): WatchStatus[] =>
  statuses.filter(awaitsApproval),
);

export const isHeldVersion = ({ holds }: WatchRecord, text: string): boolean =>
  holds.some(({ version }) => setsVersion([version], parseVersion(text) ?? { tag: text }));

/** The requests that still lack an approval, best first. The record knows of an answer before the status does. */
export function openRequests({ status, record }: WatchView, now: number): ApprovalRequest[] {
  const asked = new Set(approvalsAskedFor(status.waits).map(({ version }) => version?.tag));
  return (record.approvals ?? []).filter(
    (request) =>
      asked.has(request.version.tag) &&
      approversOf(request, now).length < request.needed &&
      !isHeldVersion(record, formatVersion(request.version)),
  );
}

/** Often while something rolls out, and seldom while only a wait counts down. */
export function refreshSecondsFor(watches: readonly WatchView[], now: number): number | undefined {
  if (watches.some(({ status }) => isRollingOut(status))) return 10;
  const isCounting = (wait: Wait): boolean =>
    isUnderWayUpstream(wait) || Math.abs((wait.until ?? Infinity) - now) < HOUR;
  return watches.some(({ status }) => status.waits.some(isCounting)) ? 60 : undefined;
}
