import { isOlderReading } from '../ledger/future-times.ts';
import { sameVersion } from '../model/image.ts';
import type { Reason } from '../model/reasons/index.ts';
import { OPERATOR, type WatchStatus } from '../model/watch-status.ts';
import { outcomeOf, stuckVerification } from './outcome.ts';
import { resultOf } from './result.ts';

/** How a new reading joins the stored status. */

/** By the reason of an update: the reasons with which later checks find it in place. */
const CONFIRMED_BY: Partial<Record<Reason, Reason[]>> = {
  'newer-version': ['up-to-date', 'on-target-branch'],
  downgraded: ['up-to-date', 'on-target-branch'],
  'pull-request-opened': ['pull-request-open'],
  'pull-request-merged': ['up-to-date'],
};

function confirms(found: WatchStatus, stored: WatchStatus): boolean {
  const { outcome, reason } = outcomeOf(stored);
  const isInPlace = outcome === 'updated' && !!CONFIRMED_BY[reason]?.includes(outcomeOf(found).reason);
  return isInPlace && sameVersion(stored.update?.to, found.update?.to ?? found.update?.from);
}

/** Whether it only followed a rollout, and so decided nothing. */
export const isRolloutOnly = ({ update, fault }: WatchStatus): boolean => !update && !fault;

function withDecision(stored: WatchStatus, found: WatchStatus): WatchStatus {
  // What waited goes on waiting while nothing can be decided, as when the registry is down.
  if (!found.update) {
    const isSameArtifact = found.artifact?.repository === stored.artifact?.repository;
    return isSameArtifact && found.placement
      ? {
          ...found,
          waits: stored.waits,
          builds: found.builds ?? stored.builds,
          basis: stored.basis ?? found.basis,
        }
      : found;
  }
  if (!confirms(found, stored) || stuckVerification(found)) return found;
  // An update stays on show, with the candidates that it was chosen from, until something else happens.
  const { update, delivery, current, credential } = stored;
  const { candidates = [], excluded = [] } = stored.basis ?? {};
  return {
    ...found,
    update: update && { ...update, note: found.update.note },
    delivery,
    current,
    credential,
    basis: found.basis && { ...found.basis, candidates, excluded },
  };
}

// A time of health grows from one check to the next, which is no news.
const contentOf = (status: WatchStatus): string =>
  JSON.stringify([
    [
      status.instanceId,
      status.uid,
      status.environment,
      status.artifact,
      status.twins,
      status.placement,
      status.rollout,
      status.orders,
      status.current,
      status.builds,
    ],
    [
      { ...status.update, evidence: undefined },
      status.delivery,
      status.waits,
      status.fault,
      status.basis,
      status.release,
      status.credential,
    ],
  ]);

function sinceAfter(stored: WatchStatus, merged: WatchStatus, now: number): number {
  const [before, after] = [resultOf(stored, OPERATOR), resultOf(merged, OPERATOR)];
  const isSame = (['image', 'from', 'to', 'outcome', 'reason', 'message', 'url'] as const).every(
    (field) => before[field] === after[field],
  );
  return isSame || (before.outcome === 'failed' && after.outcome === 'failed') ? stored.since : now;
}

/** The status to store. It is `stored` itself if nothing is new. The rollout and the decision each keep their newer reading. */
export function mergeStatus(stored: WatchStatus | undefined, found: WatchStatus, now: number): WatchStatus {
  if (!stored) return { ...found, since: now };
  const {
    rollout,
    observedAt,
    orders = stored.orders,
  } = isOlderReading(found.observedAt, stored.observedAt, now) ? stored : found;
  const keepsDecision = isRolloutOnly(found) || isOlderReading(found.decidedAt, stored.decidedAt, now);
  const decision = keepsDecision ? stored : withDecision(stored, { ...found, rollout });
  // An Application that could not be read is still where it was.
  const environment = found.fault?.retryable
    ? (decision.environment ?? stored.environment)
    : decision.environment;
  const merged = { ...decision, environment, rollout, observedAt, orders, announced: stored.announced };
  return contentOf(merged) === contentOf(stored)
    ? stored
    : { ...merged, since: sinceAfter(stored, merged, now) };
}
