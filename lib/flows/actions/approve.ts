import { approversOf, withVote } from '../../core/ledger/approvals.ts';
import { setsVersion } from '../../core/ledger/versions.ts';
import { unique } from '../../core/model/collections.ts';
import { formatVersion, type Version } from '../../core/model/image.ts';
import type { ApprovalRequest, WatchRecord } from '../../core/model/record.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { plural } from '../../core/model/words.ts';
import type { ChangedRecord } from '../store/ledger.ts';
import {
  ActionRefused,
  alreadySo,
  changedAll,
  changeWatch,
  describeWatch,
  recordsOf,
  type Action,
  type ActionContext,
  type ActionOrder,
} from './action.ts';

const requestFor = ({ approvals }: WatchRecord, version: Version): ApprovalRequest | undefined =>
  approvals?.find(
    (request) =>
      request.version.tag === (version.tag ?? request.version.tag) && setsVersion([request.version], version),
  );

function nothingWaits(
  records: Iterable<WatchRecord>,
  application: string | undefined,
  version: Version,
): ActionRefused {
  const waiting = unique(
    [...records].flatMap(({ approvals = [] }) => approvals.map((request) => request.version.tag)),
  );
  const advice =
    waiting.length > 0 ? `These do: ${waiting.join(', ')}.` : `"tagwire explain ${application}" tells why.`;
  return new ActionRefused(
    'no-longer-applies',
    `${formatVersion(version)} does not wait for approval in ${application}. ${advice}`,
  );
}

/** Answers the request of each named watch that waits for this version, so that one answer serves a group. */
export async function answerRequests(
  context: ActionContext,
  { watches, version, application }: ActionOrder,
  answer: (record: WatchRecord, request: ApprovalRequest) => WatchRecord,
): Promise<(ChangedRecord & { watch: WatchStatus; version: Version })[]> {
  if (!version) throw new ActionRefused('bad-input', 'Name the version, such as 1.2.3.');
  const recordOf = await recordsOf(context, watches);
  const waiting = watches.filter((watch) => requestFor(recordOf(watch), version));
  if (waiting.length === 0) throw nothingWaits(watches.map(recordOf), application?.application, version);
  return Promise.all(
    waiting.map(async (watch) => {
      const changed = await changeWatch(context, watch, (stored) => {
        const request = requestFor(stored, version);
        if (!request) throw nothingWaits([stored], watch.application, version);
        return answer(stored, request);
      });
      return { ...changed, watch, version };
    }),
  );
}

export const approveAction: Action = {
  takes: ['alias', 'version'],
  async run(context, order) {
    const { by } = order;
    const answered = await answerRequests(context, order, (record, request) => withVote(record, request, by));
    const outcome = changedAll(
      answered.map(({ watch, after, version }) => {
        const request = requestFor(after, version);
        const missing = request ? request.needed - approversOf(request, by.at).length : 0;
        const next =
          missing > 0
            ? `It needs ${plural(missing, 'more approval')}, by somebody else.`
            : 'It goes as soon as the other gates allow.';
        const message = `${formatVersion(version)} is approved for ${describeWatch(watch)}. ${next}`;
        return { watch, message, version };
      }),
    );
    return answered.some(({ before, after }) => before !== after)
      ? outcome
      : alreadySo(`You have approved it already. ${outcome.message}`);
  },
};
