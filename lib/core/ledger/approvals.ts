import { isDeepStrictEqual } from 'node:util';
import { describeAttribution, type Attribution } from '../model/attribution.ts';
import { DAY } from '../model/duration.ts';
import { sameVersion, type Version } from '../model/image.ts';
import type { ApprovalRequest, Vote, WatchRecord } from '../model/record.ts';
import { excerpt } from '../model/words.ts';
import { addHold, RETRY_ADVICE } from './holds.ts';

const VOTE_LIFETIME_MS = 7 * DAY;
// Of those that nobody has approved. One that has a vote is never dropped for a newer one.
const MAX_UNANSWERED = 100;

export const standingVotes = ({ votes }: Pick<ApprovalRequest, 'votes'>, now: number): Vote[] =>
  votes.filter(({ at }) => now < at + VOTE_LIFETIME_MS);

export const describeVotes = (votes: readonly Vote[]): string[] =>
  votes.map(({ actor, note }) => (note ? `${actor} (${excerpt(note, 200)})` : actor));

/** The people whose approval still counts. Each stands once. */
export const approversOf = (request: ApprovalRequest, now: number): string[] =>
  standingVotes(request, now).map(({ actor }) => actor);

export const isRequestFor = (
  request: ApprovalRequest,
  version: Version,
  replaces: Version | undefined,
): boolean => sameVersion(request.version, version) && sameVersion(request.replaces, replaces);

/** The requests that a decision leaves open. */
export interface OpenRequests {
  /** Best first. Only the first is announced, and a person may approve any. */
  asked: Pick<ApprovalRequest, 'version' | 'replaces' | 'needed' | 'evidence' | 'changesUrl' | 'findings'>[];
  /** The versions that the watch has, or is about to have. A request that would replace another is void. */
  stillReplaceable: (Version | undefined)[];
  /** The tags that have failed or were taken back upstream. A request for one is void. */
  withdrawn?: (string | undefined)[];
  at: number;
}

/** Gives the same record if nothing is new. */
export function withRequests(
  record: WatchRecord,
  { asked, stillReplaceable, withdrawn = [], at }: OpenRequests,
): WatchRecord {
  const { approvals = [] } = record;
  const isRepushed = ({ version }: ApprovalRequest): boolean =>
    asked.some((other) => other.version.tag === version.tag && other.version.digest !== version.digest);
  const hasNewFindings = ({ version, findings: seen = [] }: ApprovalRequest): boolean =>
    asked.some(
      (other) => other.version.tag === version.tag && other.findings?.some((one) => !seen.includes(one)),
    );
  const isWithdrawn = ({ version }: ApprovalRequest): boolean =>
    withdrawn.includes(version.tag) && !asked.some((other) => other.version.tag === version.tag);
  const kept = approvals.filter(
    (request) =>
      stillReplaceable.some((version) => sameVersion(version, request.replaces)) &&
      !isRepushed(request) &&
      !hasNewFindings(request) &&
      !isWithdrawn(request),
  );
  const open = asked.map((request, rank): ApprovalRequest => {
    const known = kept.find((other) => isRequestFor(other, request.version, request.replaces));
    const isAnnounced = rank === 0 || !!known?.isAnnounced;
    const upstreamsOf = (one: Pick<ApprovalRequest, 'evidence'>): unknown =>
      one.evidence?.healthyIn?.map(({ upstream }) => upstream);
    if (
      known?.isAnnounced === isAnnounced &&
      known.needed === request.needed &&
      isDeepStrictEqual(known.findings, request.findings) &&
      isDeepStrictEqual(upstreamsOf(known), upstreamsOf(request))
    )
      return known;
    return { at, votes: [], ...known, ...request, isAnnounced };
  });
  const others = kept.filter(
    (known) => !asked.some(({ version, replaces }) => isRequestFor(known, version, replaces)),
  );
  const dropped = [...open, ...others].filter(({ votes }) => votes.length === 0).slice(MAX_UNANSWERED);
  const next = [...open, ...others].filter((request) => !dropped.includes(request));
  const isSame = next.length === approvals.length && next.every((request) => approvals.includes(request));
  if (isSame) return record;
  return {
    ...(approvals.some((one) => isWithdrawn(one) || hasNewFindings(one)) ? nextRound(record) : record),
    approvals: next,
  };
}

const nextRound = (record: WatchRecord): WatchRecord => ({
  ...record,
  approvalRound: (record.approvalRound ?? 0) + 1,
});

/** An approval serves one write. */
export function withApprovalUsed(record: WatchRecord, { tag }: Version): WatchRecord {
  const left = record.approvals?.filter(({ version }) => version.tag !== tag);
  return left?.length === record.approvals?.length ? record : { ...nextRound(record), approvals: left };
}

/** People are asked again about each request that loses a vote. */
export function withoutVotes(record: WatchRecord, goes: (vote: Vote) => boolean): WatchRecord {
  if (!record.approvals?.some(({ votes }) => votes.some(goes))) return record;
  const approvals = record.approvals.map((request) =>
    request.votes.some(goes)
      ? { ...request, isAnnounced: false, votes: request.votes.filter((vote) => !goes(vote)) }
      : request,
  );
  return { ...nextRound(record), approvals };
}

/** A second approval by one person changes nothing, unless the first has expired. */
export function withVote(record: WatchRecord, request: ApprovalRequest, by: Vote): WatchRecord {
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
    askedPin: record.askedPin?.version.tag === version.tag ? undefined : record.askedPin,
    approvals: record.approvals?.filter((other) => other.version.tag !== version.tag),
  };
}
