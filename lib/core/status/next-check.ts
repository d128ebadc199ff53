import { versionToWrite } from '../model/decision.ts';
import { HOUR, MINUTE, SECOND } from '../model/duration.ts';
import type { Wait } from '../model/waits.ts';
import type { WatchStatus } from '../model/watch-status.ts';

/** When a watch is looked at again. Times fall on a grid, so that watches with the same pace are due together. */

type Cadence = readonly { untilMs: number; everyMs: number }[];

// A health counts after 5 s, so the end of a rollout is noticed within 15 s at first, and within a minute later.
const ROLLOUT: Cadence = [
  { untilMs: 10 * SECOND, everyMs: 3 * SECOND },
  { untilMs: 2 * MINUTE, everyMs: 7 * SECOND },
  { untilMs: Infinity, everyMs: 45 * SECOND },
];
// After an hour, sweeps and webhooks notice the end of a rollout that somebody else began.
const UPSTREAM_ROLLOUT: Cadence = [
  { untilMs: 2 * MINUTE, everyMs: 7 * SECOND },
  { untilMs: HOUR, everyMs: 30 * SECOND },
];
const MERGE: Cadence = [
  { untilMs: 3 * MINUTE, everyMs: 15 * SECOND },
  { untilMs: HOUR, everyMs: MINUTE },
  { untilMs: 6 * HOUR, everyMs: 5 * MINUTE },
];
const SOAK_EVERY_MS = 30 * SECOND;
// SQS delays no message for longer, so a later time is reached in steps.
const LONGEST_STEP_MS = 15 * MINUTE;
// A time may pass between a look and its requeue. If it stays overdue, nothing can be decided, as when the registry is down.
const OVERDUE: Cadence = [
  { untilMs: 10 * SECOND, everyMs: 3 * SECOND },
  { untilMs: MINUTE, everyMs: 15 * SECOND },
  { untilMs: LONGEST_STEP_MS, everyMs: MINUTE },
  { untilMs: Infinity, everyMs: LONGEST_STEP_MS },
];
// A message may come a little early by another machine's clock, and must not ask for its own time again.
const SHORTEST_STEP_MS = SECOND;

export const nextTick = (now: number, everyMs: number): number =>
  Math.ceil((now + SHORTEST_STEP_MS) / everyMs) * everyMs;

function tickOf(cadence: Cadence, since: number | undefined, now: number): number | undefined {
  const step = since === undefined ? undefined : cadence.find(({ untilMs }) => now - since < untilMs);
  return step && nextTick(now, step.everyMs);
}

/** `paceMs` is the least time between two looks at the pull request. */
export function nextMergeCheckAt(
  awaitedSince: number | undefined,
  now: number,
  paceMs = 0,
): number | undefined {
  const cadence = MERGE.map(({ untilMs, everyMs }) => ({ untilMs, everyMs: Math.max(everyMs, paceMs) }));
  return tickOf(cadence, awaitedSince, now);
}

export const isFollowed = ({ rollout: { followed } }: WatchStatus, now: number): boolean =>
  now < (followed?.until ?? 0);

/** A break in an upstream's health must be seen, and its end needs no sweep. */
function nextUpstreamCheckAt(wait: Wait, now: number): number | undefined {
  if (wait.gate !== 'promotion') return undefined;
  if (wait.proof.state === 'not-healthy') return tickOf(UPSTREAM_ROLLOUT, wait.proof.since, now);
  return now < (wait.until ?? 0) ? nextTick(now, SOAK_EVERY_MS) : undefined;
}

function endOfWait({ until }: Pick<Wait, 'until'>, now: number): number | undefined {
  if (until === undefined) return undefined;
  if (until <= now) return tickOf(OVERDUE, until, now);
  return Math.min(
    nextTick(now, LONGEST_STEP_MS),
    Math.max(Math.ceil(until / SECOND) * SECOND, nextTick(now, SECOND)),
  );
}

/** An update was decided on, and could not be written just then. */
const isWriteOwed = ({ update, fault }: WatchStatus): boolean =>
  !!fault?.retryable && !!update && !!versionToWrite(update);

const isOrderOwed = ({ orders, fault }: WatchStatus): boolean => !!fault?.retryable && !!orders?.isOpen;

/** For rollouts, verifications, soaks, merges, ages, windows and freezes alike. Undefined if only a push, a sweep or a person can change anything. */
export function nextCheckAt(status: WatchStatus, now: number): number | undefined {
  const { rollout, delivery, waits } = status;
  const times = [
    isFollowed(status, now) ? tickOf(ROLLOUT, rollout.followed?.since, now) : undefined,
    endOfWait({ until: rollout.verifyAt }, now),
    nextMergeCheckAt(
      delivery?.mergeAwaitedSince,
      now,
      Math.min(delivery?.checkEveryMs ?? 0, LONGEST_STEP_MS),
    ),
    isWriteOwed(status) ? nextTick(now, LONGEST_STEP_MS) : undefined,
    isOrderOwed(status) ? nextTick(now, MINUTE) : undefined,
    ...waits.flatMap((wait) => [nextUpstreamCheckAt(wait, now), endOfWait(wait, now)]),
  ].filter((time) => time !== undefined);
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** Whether the registry or the forge has to be asked again. Otherwise the Application and its upstreams tell enough. */
export const needsDecision = (status: WatchStatus, now: number): boolean =>
  isWriteOwed(status) ||
  isOrderOwed(status) ||
  status.delivery?.mergeAwaitedSince !== undefined ||
  status.waits.some(({ until = Infinity }) => until <= now);
