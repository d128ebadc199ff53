import { formatDuration, plural } from '../model/words.ts';
import {
  mayBeTag,
  upstreamVerdict,
  type PromotionFacts,
  type UpstreamVerdict,
} from '../promotion/verdict.ts';
import type { DecisionInput } from '../model/decision-input.ts';
import type { Gate, GateCandidate } from './gate.ts';

const UPSTREAMS_NAMED = 5;

export const promotionFactsOf = ({ rollout, now }: DecisionInput): PromotionFacts => ({
  soakMs: rollout.promotion?.soakMs ?? 0,
  now,
});

function verdictsOn(
  facts: DecisionInput,
  { tag, digest }: GateCandidate,
): (UpstreamVerdict & { name: string })[] {
  return (facts.upstreams ?? []).map((upstream) => ({
    name: upstream.name,
    ...upstreamVerdict(upstream, { tag, digest }, promotionFactsOf(facts)),
  }));
}

const listed = (parts: readonly string[]): string =>
  [
    ...parts.slice(0, UPSTREAMS_NAMED),
    ...(parts.length > UPSTREAMS_NAMED ? [`${parts.length - UPSTREAMS_NAMED} more`] : []),
  ].join(', ');

export const promotionGate: Gate = {
  stage: 'candidate',
  needsDigest: ({ upstreams = [] }, tag) =>
    upstreams.some((upstream) => upstream.versions.some((entry) => mayBeTag(upstream, entry, tag))),
  describe({ rollout: { promotion }, upstreams }) {
    if (!promotion) return undefined;
    const soak = promotion.soakMs > 0 ? ` for ${formatDuration(promotion.soakMs)}` : '';
    return `a version must have been healthy${soak} in ${upstreams ? listed(upstreams.map(({ name }) => name)) : 'its upstreams'}`;
  },
  check(facts, candidate) {
    const waiting = verdictsOn(facts, candidate).filter((verdict) => !verdict.passed);
    // The one that time alone will not mend says most; else the one that ends last.
    const [worst] = waiting.toSorted(
      (a, b) => (b.recheckAt ?? Number.MAX_VALUE) - (a.recheckAt ?? Number.MAX_VALUE),
    );
    if (!worst) return undefined;
    const others =
      waiting.length > 1 ? `, and waits for ${plural(waiting.length - 1, 'other upstream')}` : '';

    return { reason: 'not-promoted', why: `${worst.why}${others}`, recheckAt: worst.recheckAt };
  },
  evidence(facts, candidate) {
    const passed = verdictsOn(facts, candidate).filter((verdict) => verdict.passed);
    return `It was healthy in ${listed(passed.map(({ name, healthyForMs }) => `${name} for ${formatDuration(healthyForMs)}`))}.`;
  },
};
