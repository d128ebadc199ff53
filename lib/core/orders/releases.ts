import { standingVotes } from '../ledger/approvals.ts';
import type { Version } from '../model/image.ts';
import type { OrderName } from '../model/journal.ts';
import { noLongerApplies, type Order } from '../model/order.ts';
import type { Vote } from '../model/record.ts';
import type { ReleaseRecord, ReleaseRequest } from '../model/release.ts';
import { applicationKey, type RecordId } from '../model/watch-id.ts';
import type { WatchStatus } from '../model/watch-status.ts';
import { plural } from '../model/words.ts';
import { samePart } from '../releases/facts.ts';
import { requestNamed } from '../releases/requests.ts';
import { describeMoves } from '../status/release-words.ts';
import type { OrderOutcome } from './rule.ts';

/** The orders that change the record of a release. */

const MAX_REJECTED = 200;

export interface ReleaseOrdered {
  name: string;
  record: ReleaseRecord;
  /** The watches that the order names. */
  named: RecordId[];
  /** Whether a vote of the person counts for that member. */
  mayApprove(application: string): boolean;
}

/** Undefined if the order is not about the release. The same record means that it is not needed. `recorded` is for the journal, whose readers may not view every member. */
export type ReleaseRule = (
  release: ReleaseOrdered,
  order: Order,
) => { record: ReleaseRecord; message: string; recorded?: string; version?: Version } | undefined;

/** Only for whoever may approve each member that asks. */
function answeredRequest(release: ReleaseOrdered, { version = {} }: Order): ReleaseRequest | undefined {
  const { record, named, name } = release;
  const request = requestNamed(record.requests ?? [], named, version);
  const other = request?.askedBy.find((application) => !release.mayApprove(application));
  if (other)
    throw noLongerApplies(
      `Nothing was done, because the release ${name} also needs approval for a member that your grants do not cover.`,
    );
  if (
    !request &&
    record.run &&
    requestNamed([{ ...record.run, needed: 0, askedBy: [], votes: [] }], named, version)
  )
    throw noLongerApplies(
      `That combination of ${name} is approved already, and no longer waits. To stop it, pause a member or roll one back.`,
    );
  return request;
}

const replacing = (record: ReleaseRecord, old: ReleaseRequest, next?: ReleaseRequest): ReleaseRecord => ({
  ...record,
  requests: record.requests?.flatMap((one) => (one === old ? (next ?? []) : one)),
});

const visibleMoves = (release: ReleaseOrdered, request: ReleaseRequest): string =>
  describeMoves({
    ...request,
    parts: request.parts.filter(({ application }) => release.mayApprove(application)),
  });

const versionOfNamed = ({ named }: ReleaseOrdered, { parts }: ReleaseRequest): Version | undefined =>
  parts.find(({ record }) => named[0] && samePart(named[0], record))?.to;

const isBy =
  ({ by }: Order) =>
  ({ actor }: Vote): boolean =>
    actor.toLowerCase() === by.actor.toLowerCase();

const approve: ReleaseRule = (release, order) => {
  const request = answeredRequest(release, order);
  if (!request) return undefined;
  const standing = standingVotes(request, order.by.at);
  const isRepeat = standing.some(isBy(order));
  const votes = isRepeat ? standing : [...standing, { ...order.by, subjects: order.rights?.subjects }];
  const missing = request.needed - votes.length;
  const next =
    missing > 0
      ? `It needs ${plural(missing, 'more approval')}, by somebody else.`
      : 'It goes as soon as the other gates allow.';
  return {
    record: isRepeat ? release.record : replacing(release.record, request, { ...request, votes }),
    message: `${isRepeat ? 'You have approved it already. ' : ''}The release ${release.name} is approved as ${request.id}: ${visibleMoves(release, request)}. ${next}`,
    recorded: `The release ${release.name} is approved as ${request.id}. ${next}`,
    version: versionOfNamed(release, request),
  };
};

const reject: ReleaseRule = (release, order) => {
  const request = answeredRequest(release, order);
  if (!request) return undefined;
  const { rejected = [], round = 0 } = release.record;
  return {
    record: {
      ...replacing(release.record, request),
      rejected: [...rejected, { ...order.by, versionsId: request.versionsId }].slice(-MAX_REJECTED),
      round: round + 1,
    },
    message: `The release ${release.name} is rejected as ${request.id}: ${visibleMoves(release, request)}. That combination stays held until "tagwire retry".`,
    recorded: `The release ${release.name} is rejected as ${request.id}.`,
    version: versionOfNamed(release, request),
  };
};

const withdraw: ReleaseRule = ({ name, record }, order) => {
  if (!record.requests?.some(({ votes }) => votes.some(isBy(order)))) return undefined;
  const requests = record.requests.map((request) => ({
    ...request,
    votes: request.votes.filter((vote) => !isBy(order)(vote)),
  }));
  return { record: { ...record, requests }, message: `Your approval of the release ${name} is withdrawn.` };
};

const retry: ReleaseRule = ({ name, record }) =>
  record.rejected?.length
    ? {
        record: { ...record, rejected: undefined },
        message: `The rejected combinations of the release ${name} may be asked for again.`,
      }
    : undefined;

export const RELEASE_RULES: Partial<Record<OrderName, ReleaseRule>> = { approve, reject, withdraw, retry };

/** What an order on one watch means for those that move with it. */
export function effectsOnRelease(
  name: OrderName,
  { changes: [change] }: OrderOutcome,
  known: readonly WatchStatus[],
): string[] {
  const { release } = change?.watch ?? {};
  if (!change || !release || (name !== 'pin' && name !== 'rollback')) return [];
  const own = known.filter((one) => one.release && applicationKey(one) === applicationKey(change.watch));
  const others = own.filter(({ alias }) => alias !== change.watch.alias).map(({ alias }) => alias);
  const holdsRevision = others.length > 0 && own.some(({ artifact }) => artifact?.kind === 'revision');
  const effects = [
    holdsRevision &&
      name === 'rollback' &&
      `With it, ${others.join(' and ')} will be as when that version last ran here.`,
    holdsRevision &&
      name === 'pin' &&
      `It moves without ${others.join(' and ')}, so they may never have run together.`,
    release.name && `The other members of the release ${release.name} stay as they are.`,
  ];
  return effects.flatMap((effect) => effect || []);
}
