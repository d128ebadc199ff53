import { Rights } from '../../config/rights.ts';
import { approversOf } from '../../core/ledger/approvals.ts';
import { fingerprint, groupBy, oncePer, unique, type NonEmpty } from '../../core/model/collections.ts';
import { formatVersion } from '../../core/model/image.ts';
import type { ApprovalRequest } from '../../core/model/record.ts';
import { approvalsAskedFor, waitsFor } from '../../core/model/waits.ts';
import { applicationKey, watchKey } from '../../core/model/watch-id.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import type { Caller } from '../access/caller.ts';
import { VisibleFleet, type WatchView } from '../visible-fleet.ts';
import { artifactKeyOf } from './promotion-chain.ts';
import { isHeldVersion } from './standing.ts';

/** The requests for approval, and which of them get one answer. */

/** One version in one Application. It has several watches if they are in a `together` group. */
export interface PendingRequest {
  tag: string | undefined;
  statuses: NonEmpty<WatchStatus>;
}

/** Whether two watches of an Application move only at once. */
export const movesWith = (one: WatchStatus, other: WatchStatus): boolean =>
  one.alias === other.alias || !!one.basis?.gates?.together?.includes(other.alias ?? '');

export const requestsAmong = oncePer((statuses: readonly WatchStatus[]): PendingRequest[] => {
  const asked = statuses.flatMap((status) =>
    status.waits.length === 0
      ? []
      : approvalsAskedFor(status.waits).map(({ version }) => ({ status, tag: version?.tag })),
  );
  const byUnit = groupBy(asked, ({ status, tag }) =>
    JSON.stringify([applicationKey(status), status.basis?.gates?.together ?? status.alias, tag]),
  );
  return [...byUnit.values()].map(([{ status, tag }, ...others]) => ({
    tag,
    statuses: [status, ...others.map((other) => other.status)],
  }));
});

/** Requests with the same key share a card and a form. */
export const requestGroupKey = oncePer(({ tag, statuses }: PendingRequest): string =>
  fingerprint(tag, statuses.map(artifactKeyOf).sort()).slice(0, 12),
);

export const groupRequests = (requests: readonly PendingRequest[]): NonEmpty<PendingRequest>[] => [
  ...groupBy(requests, requestGroupKey).values(),
];

export const isAmongApprovers = (approvers: readonly string[], { actor }: Caller): boolean =>
  approvers.some((approver) => approver.toLowerCase() === actor.toLowerCase());

export const waitsForCaller = ({ tag, statuses }: PendingRequest, caller: Caller, rights: Rights): boolean =>
  rights.may('approve', statuses[0]) &&
  !statuses.every(({ waits }) =>
    waitsFor(waits, tag).some((wait) => wait.gate === 'approval' && isAmongApprovers(wait.approvers, caller)),
  );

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

/** A pending request with what the ledger has of it. */
export interface OpenRequest {
  /** The first of `watches` that lacks an approval, and its request. */
  watch: WatchView;
  request: ApprovalRequest;
  watches: WatchView[];
}

/** Without those that have been answered meanwhile. */
export function stillOpen(
  pending: readonly PendingRequest[],
  views: readonly WatchView[],
  now: number,
): OpenRequest[] {
  const byKey = new Map(views.map((view) => [watchKey(view.status), view]));
  return pending.flatMap(({ tag, statuses }) => {
    const watches = statuses.flatMap((status) => byKey.get(watchKey(status)) ?? []);
    const open = watches.flatMap((watch) =>
      openRequests(watch, now)
        .filter(({ version }) => version.tag === tag)
        .map((request) => ({ watch, request, watches })),
    );
    return open.slice(0, 1);
  });
}

export const readRequests = async (
  fleet: VisibleFleet,
  pending: readonly PendingRequest[],
  now: number,
): Promise<OpenRequest[]> =>
  stillOpen(pending, await fleet.watches(unique(pending.flatMap(({ statuses }) => statuses))), now);
