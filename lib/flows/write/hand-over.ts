import type { Pending } from '../../core/model/stored-work.ts';
import type { Context } from '../context.ts';
import { pendingIn } from '../store/partitions.ts';

/** The end of an invocation that leaves work in its lane. Lambda's own limit on such a chain is turned off. */

const MAX_STALLS = 3;

const stallsOf = (pending: Map<string, Pending>): number =>
  [...pending.values()].reduce((most, { stalls = 0 }) => Math.max(most, stalls), 0);

/** A stalled lane defers nothing more. Work that loses a race then uses up its tries, like any other that fails. */
export const isStalled = (pending: Map<string, Pending>): boolean => stallsOf(pending) >= MAX_STALLS;

/** Wakes the lane for what is left of the work that this invocation found. Later work brings its own wake. */
export async function handOver(
  { work, queues }: Context,
  lane: string,
  found: Map<string, Pending>,
  pending: Map<string, Pending>,
): Promise<void> {
  const left = [...pending].filter(([key]) => found.has(key));
  if (left.length === 0) return;
  const stalls = left.length < found.size ? 0 : stallsOf(found) + 1;
  const marked = stalls > 0 ? left.slice(0, 1) : left.filter(([, entry]) => entry.stalls);
  await work.put(
    pendingIn(lane),
    marked.map(([key, entry]) => ({ key, value: { ...entry, stalls } })),
  );
  await queues.wake([lane]);
}
