import { approversOf, withRejection, withVote } from '../ledger/approvals.ts';
import { setsVersion } from '../ledger/versions.ts';
import { writesUnderWay } from '../ledger/writes.ts';
import { unique } from '../model/collections.ts';
import { formatVersion, type Version } from '../model/image.ts';
import { badInput, noLongerApplies, OrderRefused, type Order } from '../model/order.ts';
import type { ApprovalRequest, WatchRecord } from '../model/record.ts';
import { excerpt, plural } from '../model/words.ts';
import { describeWatch } from '../status/order-events.ts';
import type { OrderedWatch, WatchRule } from './rule.ts';
import { isSeenOf, wasSeen } from './seen.ts';

const requestFor = ({ approvals }: WatchRecord, version: Version): ApprovalRequest | undefined =>
  approvals?.find(
    (request) =>
      request.version.tag === (version.tag ?? request.version.tag) && setsVersion([request.version], version),
  );

function nothingWaits(watches: readonly OrderedWatch[], { application, version = {} }: Order): OrderRefused {
  const waiting = unique(
    watches.flatMap(({ record }) => record.approvals?.map((request) => request.version.tag) ?? []),
  );
  const advice =
    version.digest && waiting.includes(version.tag)
      ? `${version.tag} was pushed again, and waits as another image. Look at it again.`
      : waiting.length > 0
        ? `These do: ${excerpt(waiting.join(', '), 300)}.`
        : `"tagwire explain ${application?.application}" tells why.`;
  return noLongerApplies(
    `${formatVersion(version)} does not wait for approval in ${application?.application}. ${advice}`,
  );
}

/** Each named watch that waits for this version, so that one answer serves a group. */
function waitingWatches(watches: readonly OrderedWatch[], order: Order): OrderedWatch[] {
  const { version } = order;
  if (!version) throw badInput('Name the version, such as 1.2.3.');
  const waiting = watches.filter(({ record }) => requestFor(record, version));
  if (waiting.length === 0) throw nothingWaits(watches, order);
  return waiting;
}

function answeredRequest(watch: OrderedWatch, order: Order): ApprovalRequest {
  const { version = {}, seen } = order;
  const request = requestFor(watch.record, version);
  if (!request) throw nothingWaits([watch], order);
  if (seen && isSeenOf(seen, watch.status) && !wasSeen(seen, request))
    throw noLongerApplies(
      `Nothing was done, because ${formatVersion(version)} was pushed or asked for anew since you looked. Look at it again.`,
    );
  return request;
}

export const approveRule: WatchRule = {
  restsOn: ['version', 'pause', 'pin'],
  select: waitingWatches,

  apply(watch, order) {
    const { by, rights, version = {} } = order;
    const record = withVote(watch.record, answeredRequest(watch, order), {
      ...by,
      subjects: rights?.subjects,
    });
    const request = requestFor(record, version);
    const missing = request ? request.needed - approversOf(request, by.at).length : 0;
    const next =
      missing > 0
        ? `It needs ${plural(missing, 'more approval')}, by somebody else.`
        : 'It goes as soon as the other gates allow.';
    const again = record === watch.record ? 'You have approved it already. ' : '';
    return {
      record,
      version,
      message: `${again}${formatVersion(version)} is approved for ${describeWatch(watch.status)}. ${next}`,
    };
  },
};

export const rejectRule: WatchRule = {
  restsOn: ['version'],
  select: waitingWatches,

  apply(watch, order) {
    const [{ by, version = {} }, request] = [order, answeredRequest(watch, order)];
    if (writesUnderWay(watch.record, by.at).some(({ tag }) => tag === request.version.tag))
      throw noLongerApplies(
        `${formatVersion(version)} was approved, and is being written. Roll it back once it is.`,
      );
    return {
      record: withRejection(watch.record, request, by),
      version,
      message: `${formatVersion(version)} is rejected for ${describeWatch(watch.status)}, and stays held until "tagwire retry".`,
    };
  },
};
