import { liveOf, statusSeen } from '../../core/ledger/observe-rollout.ts';
import { dropIntent, dropProposal, markProposed, markWritten } from '../../core/ledger/writes.ts';
import { judgeRollout, runsVersion } from '../../core/live/judge.ts';
import type { Live } from '../../core/model/live.ts';
import type { Context } from '../context.ts';
import { changeRecords, type RecordChange } from '../ledger/records.ts';
import { reportOf, type Amendment, type Report } from '../reports.ts';
import { recordResults } from '../results.ts';
import { wantedVersion, withFault } from '../watch-check.ts';
import { isUndecided, type Update, type WriteResult } from './update.ts';

/** Step 5: records each write as it ends, in the results, the history, the outboxes and the ledger. */

/** The status is from before the write. This says what a check would say of it, so that a quiet one stores nothing. */
function liveAfterWrite({ intent, observation, ...update }: Update): Live {
  const status = observation ? statusSeen(update.record, observation) : update.status;
  const isJudgedByPods = !!intent && !status.comparison && !runsVersion(status.running, intent.version);
  if (isJudgedByPods) {
    const facts = { entry: intent, status, isCompared: false, deadlineMs: undefined, now: intent.at };
    return liveOf(judgeRollout(facts), status);
  }
  if (!status.health) return liveOf({ state: 'unknown', detail: 'Argo CD has reported no health' }, status);
  return liveOf({ state: 'pending', detail: 'Argo CD has not read this version yet' }, status);
}

function amendmentOf(result: WriteResult): Amendment {
  const { update, commit } = result;
  switch (result.status) {
    case 'written':
      return { commit: commit?.commit, url: commit?.url, ...result.merge, live: liveAfterWrite(update) };
    case 'proposed':
      return result.pushed ?? result.verdict;
    case 'previewed':
      return {
        diff: result.diff,
        message: result.message,
        ...(wantedVersion(update) && { outcome: 'would-update' }),
      };
    default:
      return {};
  }
}

function reportOfWrite(result: WriteResult): Report {
  const update = 'fault' in result ? withFault(result.update, result.fault) : result.update;
  return { ...reportOf(update, amendmentOf(result)), entry: update.intent?.id };
}

function changeAfterWrite(result: WriteResult, at: number): RecordChange | undefined {
  const { update, commit } = result;
  const id = update.intent?.id;
  if (result.status === 'unchanged') return isUndecided(update) ? undefined : dropProposal;
  if (id === undefined) return undefined;
  if (result.status === 'written')
    return (record) =>
      dropProposal(markWritten(record, id, { at, commit: (result.merge ?? commit)?.commit }));
  if (result.status === 'proposed')
    return (record) =>
      markProposed(record, id, { verdict: result.verdict, mergeAwaitedSince: result.mergeAwaitedSince });
  // After any other failure the write may have been carried out all the same, so its intent stays.
  return result.status === 'failed' && !result.fault.retryable
    ? (record) => dropIntent(record, id)
    : undefined;
}

async function recordBatch(context: Context, results: readonly WriteResult[]): Promise<WriteResult[]> {
  const at = context.clock.now();
  await recordResults(context, results.map(reportOfWrite));
  const changes = results.flatMap((result): [string, RecordChange][] => {
    const { id, record } = result.update;
    const change = changeAfterWrite(result, at);
    return change && change(record) !== record ? [[id, change]] : [];
  });
  const seen = new Map(results.map(({ update }) => [update.id, update.record]));
  const records = await changeRecords(context, new Map(changes), seen);
  return results.map((result) => {
    const { update } = result;
    const live = result.status === 'written' ? liveAfterWrite(update) : update.live;
    return { ...result, update: { ...update, live, record: records.get(update.id) ?? update.record } };
  });
}

/** With `mayDefer`, an update that lost a race is not reported on, since the next round takes it. */
export async function record(
  context: Context,
  batches: AsyncIterable<WriteResult[]>,
  mayDefer: boolean,
): Promise<WriteResult[]> {
  const all: WriteResult[] = [];
  for await (const batch of batches) {
    const stays = ({ status }: WriteResult): boolean => mayDefer && status === 'deferred';
    all.push(
      ...batch.filter(stays),
      ...(await recordBatch(
        context,
        batch.filter((result) => !stays(result)),
      )),
    );
  }
  return all;
}
