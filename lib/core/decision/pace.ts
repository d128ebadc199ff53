import { promotionFactsOf } from '../gates/promotion.ts';
import type { Decision } from '../model/decision.ts';
import type { UpstreamsRead } from '../model/upstream.ts';
import type { Stall } from '../model/waits.ts';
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

/** Adds to a decision that waits for upstreams what keeps it from waiting for ever: a request to them, or word to a person. */
export function keepPace<Check extends WatchCheck>(check: Check, read: UpstreamsRead): Check {
  const { decision, input } = check;
  if (!input || !decision?.waits.some(({ gate }) => gate === 'promotion')) return check;
  const facts = promotionFactsOf(input);
  const { instance, application } = watchIdOf(check);
  const stall = decision.reason === 'not-promoted' ? stallOf(check, decision.waits, read, facts) : undefined;
  return {
    ...check,
    soaksAsked: soaksToAsk(check, { instance, application }, read, facts),
    decision: stall ? stalled(decision, stall) : decision,
  };
}
