import { isDeepStrictEqual } from 'node:util';
import { describeAttribution, type Attribution } from '../model/attribution.ts';
import { DAY } from '../model/duration.ts';
import { sameVersion, type Version } from '../model/image.ts';
import type { ApprovalRequest, WatchRecord } from '../model/record.ts';
import { addHold, RETRY_ADVICE } from './holds.ts';

const VOTE_LIFETIME_MS = 7 * DAY;
const MAX_REQUESTS = 10;

/** The people whose approval still counts. Each stands once. */
export const approversOf = ({ votes }: ApprovalRequest, now: number): string[] =>
  votes.filter(({ at }) => now < at + VOTE_LIFETIME_MS).map(({ actor }) => actor);

export const isRequestFor = (
  request: ApprovalRequest,
  version: Version,
  replaces: Version | undefined,
): boolean => sameVersion(request.version, version) && sameVersion(request.replaces, replaces);

/** The requests that a decision leaves open. */
export interface OpenRequests {
  /** Best first. Only the first is announced, and a person may approve any. */
  asked: Pick<ApprovalRequest, 'version' | 'replaces' | 'needed' | 'evidence' | 'changesUrl'>[];
  /** The versions that the watch has, or is about to have. A request that would replace another is void. */
  stillReplaceable: (Version | undefined)[];
  at: number;
}

/** Gives the same record if nothing is new. */
export function withRequests(
  record: WatchRecord,
  { asked, stillReplaceable, at }: OpenRequests,
): WatchRecord {
  const { approvals = [] } = record;
  const isRepushed = ({ version }: ApprovalRequest): boolean =>
    asked.some((other) => other.version.tag === version.tag && other.version.digest !== version.digest);
  const kept = approvals.filter(
    (request) =>
      stillReplaceable.some((version) => sameVersion(version, request.replaces)) && !isRepushed(request),
  );
  const open = asked.map((request, rank): ApprovalRequest => {
    const known = kept.find((other) => isRequestFor(other, request.version, request.replaces));
    const isAnnounced = rank === 0 || !!known?.isAnnounced;
    const upstreamsOf = (one: Pick<ApprovalRequest, 'evidence'>): unknown =>
      one.evidence?.healthyIn?.map(({ upstream }) => upstream);
    if (
      known?.isAnnounced === isAnnounced &&
      known.needed === request.needed &&
      isDeepStrictEqual(upstreamsOf(known), upstreamsOf(request))
    )
      return known;
    return { at, votes: [], ...known, ...request, isAnnounced };
  });
  const others = kept.filter(
    (known) => !asked.some(({ version, replaces }) => isRequestFor(known, version, replaces)),
  );
  const next = [...open, ...others].slice(0, MAX_REQUESTS);
  const isSame = next.length === approvals.length && next.every((request) => approvals.includes(request));
  return isSame ? record : { ...record, approvals: next };
}

/** A second approval by one person changes nothing, unless the first has expired. */
export function withVote(record: WatchRecord, request: ApprovalRequest, by: Attribution): WatchRecord {
  const isOther = (actor: string): boolean => actor.toLowerCase() !== by.actor.toLowerCase();
  if (!approversOf(request, by.at).every(isOther)) return record;
  const votes = [...request.votes.filter(({ actor }) => isOther(actor)), by];
  return {
    ...record,
    approvals: record.approvals?.map((other) => (other === request ? { ...request, votes } : other)),
  };
}

export function withRejection(record: WatchRecord, request: ApprovalRequest, by: Attribution): WatchRecord {
  const { version } = request;
  const why = `was rejected ${describeAttribution(by)}. ${RETRY_ADVICE}`;
  const hold = {
    version,
    why,
    reason: 'rejected',
    writtenAt: by.at,
    isRevert: false,
    isFloor: false,
  } as const;
  return {
    ...addHold(record, hold),
    approvals: record.approvals?.filter((other) => other.version.tag !== version.tag),
  };
}
