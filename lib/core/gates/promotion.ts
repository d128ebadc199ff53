import type { OneApplication } from '../model/application.ts';
import type { DecisionInput } from '../model/decision-input.ts';
import { UPSTREAMS_LISTED } from '../model/waits.ts';
import {
  mayBeTag,
  upstreamVerdict,
  type PromotionFacts,
  type Unproven,
  type UpstreamVerdict,
} from '../promotion/verdict.ts';
import type { Gate, GateCandidate } from './gate.ts';

export const promotionFactsOf = ({ rollout, now }: DecisionInput): PromotionFacts => ({
  soakMs: rollout.promotion?.soakMs ?? 0,
  now,
});

function verdictsOn(
  facts: DecisionInput,
  { tag, digest }: GateCandidate,
): (UpstreamVerdict & { upstream: OneApplication })[] {
  return (facts.upstreams ?? []).map((upstream) => ({
    upstream: upstream.application,
    ...upstreamVerdict(upstream, { tag, digest }, promotionFactsOf(facts)),
  }));
}

const unlistedOf = ({ length }: readonly unknown[]): number | undefined =>
  Math.max(length - UPSTREAMS_LISTED, 0) || undefined;

/** What time alone will not mend says most, then a rollout, and then the soak that ends last. */
function weightOf({ proof, until }: Unproven): number {
  const isRollingOut = proof.state === 'not-healthy' && !!proof.since;
  return until ?? Number.MAX_SAFE_INTEGER - Number(isRollingOut);
}

export const promotionGate: Gate = {
  stage: 'candidate',
  isSet: ({ rollout }) => !!rollout.promotion,
  needsDigest: ({ upstreams = [] }, tag) =>
    upstreams.some((upstream) => upstream.versions.some((entry) => mayBeTag(upstream, entry, tag))),
  check(facts, candidate) {
    const waiting = verdictsOn(facts, candidate)
      .filter((verdict) => !verdict.passed)
      .sort((a, b) => weightOf(b) - weightOf(a));
    const unlisted = unlistedOf(waiting);
    return waiting
      .slice(0, UPSTREAMS_LISTED)
      .map(({ upstream, proof, until }) => ({ gate: 'promotion', upstream, proof, until, unlisted }));
  },
  evidence(facts, candidate) {
    const passed = verdictsOn(facts, candidate).filter((verdict) => verdict.passed);
    const healthyIn = passed
      .slice(0, UPSTREAMS_LISTED)
      .map(({ upstream, healthyForMs }) => ({ upstream, forMs: healthyForMs }));
    return { healthyIn, unlisted: unlistedOf(passed) };
  },
};
