import { autoMergeOf } from '../../core/ledger/side-branch.ts';
import { MINUTE } from '../../core/model/duration.ts';
import { messageOf } from '../../core/model/fault.ts';
import { parseGitUrl } from '../../core/model/git-url.ts';
import type { MergeWait } from '../../core/model/ports/git.ts';
import type { StoreEntry } from '../../core/model/ports/store.ts';
import type { ForgeName } from '../../core/model/watch.ts';
import { nextMergeCheckAt } from '../../core/status/next-check.ts';
import { isUrgent } from '../../core/writing/auto-merge.ts';
import { awaitsPerson, mergePaceMs } from '../../core/writing/merge-pace.ts';
import type { Update, WriteResult } from '../../core/writing/update.ts';
import type { Context } from '../context.ts';
import { mergesWaitingOn, type WaitingMerge } from '../store/partitions.ts';

/** Counts the pull requests that wait on each forge, across repositories and processes, and gives each its pace. */

// An entry that nothing renews, as when its Application is deleted, stops counting soon after its look was due.
const GRACE_MS = 15 * MINUTE;

export interface Delivered {
  result: WriteResult;
  wait: MergeWait | undefined;
}

function forgeOf({ watch: { writeBack }, where }: Update): { forge: ForgeName; host: string } | undefined {
  const forge = writeBack.method === 'git' && writeBack.pullRequest?.forge;
  if (!forge || where.kind !== 'git') return undefined;
  return { forge, host: parseGitUrl(where.url).hostname };
}

/** Undefined unless it is going to be polled. */
function entryOf({ result }: Delivered, now: number): WaitingMerge | undefined {
  if (result.status !== 'proposed' || !nextMergeCheckAt(result.mergeAwaitedSince, now)) return undefined;
  return { url: result.verdict.url ?? result.update.id, isUrgent: isUrgent(result.update) };
}

/** A rollback or a pin does not queue behind updates. */
function crowdAround(own: WaitingMerge | undefined, all: Iterable<WaitingMerge>): number {
  return new Set([...all].filter((one) => one.isUrgent || !own?.isUrgent).map(({ url }) => url)).size;
}

async function paceOnHost(
  { store, clock }: Context,
  { forge, host }: { forge: ForgeName; host: string },
  delivered: readonly Delivered[],
): Promise<Map<WriteResult, number>> {
  const now = clock.now();
  const partition = mergesWaitingOn(host);
  const waiting = await store.list(partition);
  const ended: string[] = [];
  for (const one of delivered) {
    const [entry, { id }] = [entryOf(one, now), one.result.update];
    if (entry) waiting.set(id, entry);
    else if (waiting.delete(id)) ended.push(id);
  }

  const paces = new Map<WriteResult, number>();
  const entries: StoreEntry<WaitingMerge>[] = [];
  for (const { result, wait } of delivered) {
    if (result.status !== 'proposed' || result.mergeAwaitedSince === undefined) continue;
    const value = waiting.get(result.update.id);
    const paceMs = mergePaceMs({
      forge,
      crowd: crowdAround(value, waiting.values()),
      needsPerson: awaitsPerson(wait),
      waitedMs: now - result.mergeAwaitedSince,
    });
    paces.set(result, paceMs);
    if (value) entries.push({ key: result.update.id, value, expiresAt: now + paceMs + GRACE_MS });
  }
  await Promise.all([store.put(partition, entries), store.delete(partition, ended)]);
  return paces;
}

function withPace(result: WriteResult, checkEveryMs: number | undefined): WriteResult {
  if (result.status !== 'proposed' || checkEveryMs === undefined) return result;
  const pushed = result.pushed && { ...result.pushed, checkEveryMs };
  return { ...result, verdict: { ...result.verdict, checkEveryMs }, pushed };
}

/** For the results of one repository. A command polls nothing, so it counts nothing. */
export async function paceMerges(context: Context, delivered: readonly Delivered[]): Promise<WriteResult[]> {
  const own = delivered.filter(
    ({ result: { status, update } }) =>
      status !== 'failed' && status !== 'deferred' && autoMergeOf(update.watch),
  );
  const [place] = own.flatMap(({ result }) => forgeOf(result.update) ?? []);
  if (!place || !context.pace.requeues) return delivered.map(({ result }) => result);
  // What was pushed or merged must be recorded, whatever becomes of the count.
  const paces = await paceOnHost(context, place, own).catch((error: unknown) => {
    context.log.warn(`The waiting pull requests could not be counted: ${messageOf(error)}`);
    return undefined;
  });
  return delivered.map(({ result }) => withPace(result, paces?.get(result)));
}
