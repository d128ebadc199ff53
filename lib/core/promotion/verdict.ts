import { HOUR } from '../model/duration.ts';
import type { Version } from '../model/image.ts';
import type { UpstreamFacts, UpstreamVersion } from '../model/upstream.ts';
import { formatDuration, formatTime, shortVersion } from '../model/words.ts';

// A rollout upstream is watched for this long. After that, sweeps and webhooks notice its end.
const WATCHED_FOR_MS = HOUR;

/** What one upstream says of a version. `why` completes a sentence that starts with the version. */
export type UpstreamVerdict =
  | { passed: true; healthyForMs: number }
  | { passed: false; why: string; recheckAt?: number };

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

function notPassed(
  { name }: UpstreamFacts,
  last: UpstreamVersion,
  { soakMs }: PromotionFacts,
): UpstreamVerdict {
  const { withdrawn, healthySince, leftAt, rollingOutSince } = last;
  if (withdrawn) return { passed: false, why: `${withdrawn} in ${name}` };
  if (leftAt !== undefined) {
    const needed = soakMs > 0 ? ` for ${formatDuration(soakMs)}` : '';
    return { passed: false, why: `was replaced in ${name} before it had been healthy${needed}` };
  }
  if (healthySince === undefined)
    return {
      passed: false,
      why: `is not healthy in ${name} yet`,
      recheckAt: rollingOutSince && rollingOutSince + WATCHED_FOR_MS,
    };
  const recheckAt = healthySince + soakMs;
  return {
    passed: false,
    why: `is healthy in ${name}, and soaks there until ${formatTime(recheckAt)}`,
    recheckAt,
  };
}

/** A version keeps its verdict when the upstream moves on. A later failure or rollback there withdraws it. */
export function upstreamVerdict(
  upstream: UpstreamFacts,
  version: Version,
  facts: PromotionFacts,
): UpstreamVerdict {
  const { name, versions } = upstream;
  const entries = versions.filter((entry) => isImage(upstream, entry, version));
  const last = entries.at(-1);
  if (!last) {
    const ofTag = versions.findLast(({ tag }) => tag === version.tag);
    if (!ofTag) return { passed: false, why: `has not run in ${name}` };
    if (!ofTag.digest)
      return {
        passed: false,
        why: `ran in ${name} without a digest, so its image is not known. Set pin-digest there`,
      };
    const advice = 'Set pin-digest to deploy that image, or push a new tag';
    return {
      passed: false,
      why: `has moved since it ran in ${name} as ${shortVersion(ofTag.digest)}. ${advice}`,
    };
  }
  const standing = entries.slice(entries.findLastIndex(({ withdrawn }) => withdrawn) + 1);
  const healthyForMs = Math.max(...standing.map((entry) => healthyFor(entry, facts.now)));
  return healthyForMs >= facts.soakMs ? { passed: true, healthyForMs } : notPassed(upstream, last, facts);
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
