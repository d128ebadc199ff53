import type { Version } from '../model/image.ts';
import type { UpstreamFacts, UpstreamVersion } from '../model/upstream.ts';
import type { MissingProof } from '../model/waits.ts';

/** `until` is the end of its soak. */
export interface Unproven {
  passed: false;
  proof: MissingProof;
  until?: number;
}

/** What one upstream says of a version. */
export type UpstreamVerdict = { passed: true; healthyForMs: number; verified?: string[] } | Unproven;

export interface PromotionFacts {
  soakMs: number;
  now: number;
}

const healthyFor = ({ healthySince, leftAt }: UpstreamVersion, now: number): number =>
  healthySince === undefined ? -1 : (leftAt ?? now) - healthySince;

/** Whether an entry may be this tag, before the digest is known. */
export const mayBeTag = ({ isCopySource }: UpstreamFacts, entry: UpstreamVersion, tag: string): boolean =>
  isCopySource || entry.tag === tag || entry.tag === undefined;

const isImage = (upstream: UpstreamFacts, entry: UpstreamVersion, { tag = '', digest }: Version): boolean =>
  mayBeTag(upstream, entry, tag) && digest !== undefined && entry.digest === digest;

function notPassed(last: UpstreamVersion, { soakMs, now }: PromotionFacts): Unproven {
  const { withdrawn, healthySince, leftAt, rollingOutSince, unverified } = last;
  if (withdrawn) return { passed: false, proof: { state: withdrawn } };
  if (unverified && (healthyFor(last, now) >= soakMs || (unverified.isStuck && leftAt === undefined))) {
    const state =
      leftAt === undefined ? (unverified.isStuck ? 'no-data' : 'verifying') : 'replaced-unverified';
    return { passed: false, proof: { state, names: unverified.names } };
  }
  if (leftAt !== undefined) return { passed: false, proof: { state: 'replaced', soakMs } };
  if (healthySince === undefined)
    return { passed: false, proof: { state: 'not-healthy', since: rollingOutSince } };
  return { passed: false, proof: { state: 'soaking' }, until: healthySince + soakMs };
}

/** A version keeps its verdict when the upstream moves on. A later failure or rollback there withdraws it. */
export function upstreamVerdict(
  upstream: UpstreamFacts,
  version: Version,
  facts: PromotionFacts,
): UpstreamVerdict {
  const { versions } = upstream;
  const entries = versions.filter((entry) => isImage(upstream, entry, version));
  const last = entries.at(-1);
  if (!last) {
    const ofTag = versions.findLast(({ tag }) => tag === version.tag);
    if (upstream.lacksArtifact) return { passed: false, proof: { state: 'no-artifact' } };
    if (upstream.isCopySource && ofTag?.digest)
      return { passed: false, proof: { state: 'no-artifact', hasNamesake: true } };
    return {
      passed: false,
      proof: ofTag ? { state: 'other-digest', digest: ofTag.digest } : { state: 'not-run' },
    };
  }
  const standing = entries.slice(entries.findLastIndex(({ withdrawn }) => withdrawn) + 1);
  const [best] = standing
    .filter(({ unverified }) => !unverified)
    .sort((a, b) => healthyFor(b, facts.now) - healthyFor(a, facts.now));
  if (!best || healthyFor(best, facts.now) < facts.soakMs) return notPassed(last, facts);
  if (upstream.isUnverifiable) return { passed: false, proof: { state: 'unverifiable' } };
  return {
    passed: true,
    healthyForMs: healthyFor(best, facts.now),
    ...(best.verified && { verified: best.verified }),
  };
}

/** The latest image of a tag that passed everywhere. The search ends at the current one, so that nothing goes backwards. */
export function promotedDigest(
  upstreams: readonly UpstreamFacts[],
  tag: string,
  current: readonly Version[],
  facts: PromotionFacts,
): string | undefined {
  const digests = (upstreams[0]?.versions ?? [])
    .filter((entry) => entry.tag === tag)
    .map(({ digest }) => digest);
  return digests.findLast(
    (digest) =>
      current.some((version) => digest && version.digest === digest) ||
      upstreams.every((upstream) => upstreamVerdict(upstream, { tag, digest }, facts).passed),
  );
}
