import type { Context } from '../context.ts';
import { pendingIn } from '../store/partitions.ts';
import { watchesIn, type PendingWork } from '../store/pending.ts';

/** The end of an invocation that leaves work in its lane. Lambda's own limit on such a chain is turned off. */

const MAX_STALLS = 3;

const stallsOf = (pending: PendingWork): number =>
  [...pending.values()].reduce((most, { stalls = 0 }) => Math.max(most, stalls), 0);

/** A stalled lane defers nothing more. Work that loses a race then uses up its tries, like any other that fails. */
export const isStalled = (pending: PendingWork): boolean => stallsOf(pending) >= MAX_STALLS;

/** Wakes the lane for what is left of the work that this invocation found. Later work brings its own wake. */
export async function handOver(
  { work, queues }: Context,
  lane: string,
  found: PendingWork,
  pending: PendingWork,
): Promise<void> {
  const left = [...pending].filter(([key]) => found.has(key));
  if (left.length === 0) return;
  const stalls = watchesIn(new Map(left)).length < watchesIn(found).length ? 0 : stallsOf(found) + 1;
  const marked = stalls > 0 ? left.slice(0, 1) : left.filter(([, entry]) => entry.stalls);
  await work.put(
    pendingIn(lane),
    marked.map(([key, entry]) => ({ key, value: { ...entry, stalls } })),
  );
  await queues.wake([lane]);
}
