import { promotionFactsOf } from '../gates/promotion.ts';
import { runOf } from '../ledger/verifications.ts';
import { amendEntry, currentEntry } from '../ledger/versions.ts';
import type { Decision } from '../model/decision.ts';
import type { UpstreamRequest, UpstreamsRead } from '../model/upstream.ts';
import type { Stall, Wait } from '../model/waits.ts';
import { stallOf } from '../promotion/stall.ts';
import { soaksToAsk } from '../promotion/stay.ts';
import { watchIdOf, type WatchCheck } from '../watches/watch-check.ts';

/** Where one version shows the cause, that is the one to tell of. */
function stalled(decision: Decision, stall: Stall): Decision {
  const showing = decision.waits.find(
    (wait) => wait.gate === 'promotion' && wait.proof.state === stall.cause,
  );
  return { ...decision, reason: 'promotion-stalled', stall, to: showing?.version ?? decision.to };
}

/** For the upstreams that have a version which is waited for, and have not begun to verify it. */
function verificationsToAsk(
  waits: readonly Wait[],
  { upstreams, records }: UpstreamsRead,
): UpstreamRequest[] {
  const awaited = new Set(waits.map(({ version }) => version?.tag));
  return upstreams.flatMap((upstream, index) => {
    const entry = records[index] && currentEntry(records[index]);
    const isIdle =
      entry?.healthySince !== undefined &&
      !entry.isWanted &&
      upstream.subject.watch.rollout.verify?.some(({ name }) => !runOf(entry, name));
    if (!isIdle || !awaited.has(entry.version.tag)) return [];
    return {
      id: entry.id,
      upstream,
      change: (record) => amendEntry(record, entry, { isWanted: true }),
      isUrgent: true,
    };
  });
}

/** Adds to a decision that waits for upstreams what keeps it from waiting for ever: a request to them, or word to a person. */
export function keepPace<Check extends WatchCheck>(check: Check, read: UpstreamsRead): Check {
  const { decision, input } = check;
  if (!input || !decision?.waits.some(({ gate }) => gate === 'promotion')) return check;
  const facts = promotionFactsOf(input);
  const { instance, application } = watchIdOf(check);
  const stall = decision.reason === 'not-promoted' ? stallOf(check, decision.waits, read, facts) : undefined;
  return {
    ...check,
    upstreamRequests: [
      ...soaksToAsk(check, { instance, application }, read, facts),
      ...verificationsToAsk(decision.waits, read),
    ],
    decision: stall ? stalled(decision, stall) : decision,
  };
}
