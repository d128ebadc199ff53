import type { OneApplication } from '../model/application.ts';
import { blockOf, blocksOn } from '../model/block.ts';
import type { DecisionInput } from '../model/decision-input.ts';
import { sameVersion, type Version } from '../model/image.ts';
import type { UpstreamFacts } from '../model/upstream.ts';
import { isWithdrawal, UPSTREAMS_LISTED } from '../model/waits.ts';
import { applicationKey } from '../model/watch-id.ts';
import {
  mayBeTag,
  upstreamVerdict,
  type PromotionFacts,
  type Unproven,
  type UpstreamVerdict,
} from '../promotion/verdict.ts';
import type { Gate } from './gate.ts';

export const promotionFactsOf = ({ rollout, now }: DecisionInput): PromotionFacts => ({
  soakMs: rollout.promotion?.soakMs ?? 0,
  now,
});

/** The upstream may have forgotten a version by the time it is approved. Its request has the proof. */
function storedProof(
  facts: DecisionInput,
  upstream: OneApplication,
  version: Version,
): UpstreamVerdict | undefined {
  const request = facts.approvals?.find((one) => sameVersion(one.version, version));
  const proof = request?.evidence?.healthyIn?.find(
    (one) => one.upstream && applicationKey(one.upstream) === applicationKey(upstream),
  );
  return proof && proof.forMs >= promotionFactsOf(facts).soakMs
    ? { passed: true, healthyForMs: proof.forMs, verified: proof.verified }
    : undefined;
}

function verdictOn(facts: DecisionInput, upstream: UpstreamFacts, version: Version): UpstreamVerdict {
  if (blockOf(blocksOn(facts.blocks ?? [], upstream.application), version))
    return { passed: false, proof: { state: 'blocked' } };
  const verdict = upstreamVerdict(upstream, version, promotionFactsOf(facts));
  // The release has the proof of its combination, which only a withdrawal takes away.
  const { version: proven, evidence } = facts.release ?? {};
  if (!verdict.passed && evidence && sameVersion(proven, version) && !isWithdrawal(verdict.proof))
    return { passed: true, healthyForMs: evidence.forMs };
  const isForgotten = !verdict.passed && verdict.proof.state === 'not-run';
  return (isForgotten && storedProof(facts, upstream.application, version)) || verdict;
}

const verdictsOn = (
  facts: DecisionInput,
  { tag, digest }: Version,
): (UpstreamVerdict & { upstream: OneApplication })[] =>
  (facts.upstreams ?? []).map((upstream) => ({
    upstream: upstream.application,
    ...verdictOn(facts, upstream, { tag, digest }),
  }));

/** Whether the version has failed, was taken back or is blocked in an upstream. */
export const isProofWithdrawn = (facts: DecisionInput, version: Version): boolean =>
  verdictsOn(facts, version).some((one) => !one.passed && isWithdrawal(one.proof));

const unlistedOf = ({ length }: readonly unknown[]): number | undefined =>
  Math.max(length - UPSTREAMS_LISTED, 0) || undefined;

/** What time alone will not mend says most, then a rollout, and then the soak that ends last. */
function weightOf({ proof, until }: Unproven): number {
  const isRollingOut = proof.state === 'verifying' || (proof.state === 'not-healthy' && !!proof.since);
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
      .map(({ upstream, healthyForMs, verified }) => ({ upstream, forMs: healthyForMs, verified }));
    return { healthyIn, unlisted: unlistedOf(passed) };
  },
};
