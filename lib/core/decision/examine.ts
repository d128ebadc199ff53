import type { GateCandidate } from '../gates/gate.ts';
import { firstShutFor, gatesNeedDigest } from '../gates/index.ts';
import { promotionFactsOf } from '../gates/promotion.ts';
import { blockOf } from '../model/block.ts';
import type { NonEmpty } from '../model/collections.ts';
import { writesDigest, type DecisionInput } from '../model/decision-input.ts';
import type { Version } from '../model/image.ts';
import type { Catalog } from '../model/ports/catalog.ts';
import { isWithheld } from '../model/ports/registry.ts';
import { asksApproval, type ShutGate } from '../model/waits.ts';
import { followsDigest, goesByTime } from '../model/watch.ts';
import { promotedDigest } from '../promotion/verdict.ts';
import { flawOf } from '../selection/flaw.ts';
import { offersPlatform } from '../selection/platform.ts';
import type { Ranked } from '../selection/ranking.ts';

export type Finding =
  /** It cannot be used at all; the next best is looked at. */
  | { kind: 'unfit'; why: string }
  /** It would be a step back, which is not allowed. So would all below it. */
  | { kind: 'older'; than: string }
  /** It is what runs already. */
  | { kind: 'current' }
  | { kind: 'stopped'; version: Version; shut: NonEmpty<ShutGate>; candidate: GateCandidate }
  /** `basis` is the digest that was examined, if any was. */
  | { kind: 'chosen'; version: Version; basis?: string; candidate: GateCandidate };

const GONE: Finding = { kind: 'unfit', why: 'is no longer in the registry' };

/** A target must say so in every place. Pods may be in the middle of a rollout, or belong to another alias. */
function isInPlace(input: DecisionInput, { tag, digest }: Version): boolean {
  const matches = (current: Version): boolean => {
    const sameImage = digest !== undefined && current.digest === digest;
    if (current.tag === undefined || input.selection.strategy === 'digest') return sameImage;
    return current.tag === tag && (sameImage || !followsDigest(input.selection));
  };
  const { current, readFrom } = input;
  return current.some(matches) && (readFrom === 'pods' || current.every(matches));
}

function needsDigest(input: DecisionInput, tag: string): boolean {
  const { selection, current } = input;
  if (followsDigest(selection) || selection.platforms.length > 0) return true;
  if (isInPlace(input, { tag })) return false;
  return gatesNeedDigest(input, tag) || goesByTime(selection) || current.some((version) => !version.tag);
}

/** Where digests are written, a tag stands for the image that passed upstream, even if it has moved since. */
function promotedImage(input: DecisionInput, tag: string): string | undefined {
  const { upstreams, selection, current, release } = input;
  if (release?.version?.tag === tag && followsDigest(selection)) return release.version.digest;
  return upstreams && followsDigest(selection)
    ? promotedDigest(upstreams, tag, current, promotionFactsOf(input))
    : undefined;
}

/** CI may finish two builds in the wrong order. Once the later one is taken, the other would be a step back for good. */
async function whyOlderCommit(
  input: DecisionInput,
  tag: string,
  next: Ranked | undefined,
  catalog: Catalog,
): Promise<string | undefined> {
  if (await catalog.isOlderCommit?.(tag)) return 'was built from an older commit than the current version';
  if (!next?.listed || next.isFloor || next.isHeld || next.olderThan) return undefined;
  const isRuledOut = blockOf(input.blocked, next) ?? input.upstreams;
  return !isRuledOut && (await catalog.isOlderCommit?.(tag, next.tag))
    ? `was built from an older commit than ${next.tag}`
    : undefined;
}

async function findingOf(
  input: DecisionInput,
  candidate: Ranked,
  catalog: Catalog,
  next: Ranked | undefined,
): Promise<Finding> {
  const { selection } = input;
  const { tag, listed, isFloor, isHeld, olderThan } = candidate;
  if (!listed) return { kind: 'current' };
  if (olderThan && !selection.allowDowngrade && !input.wasPinned) return { kind: 'older', than: olderThan };

  let digest: string | undefined;
  if (needsDigest(input, tag)) {
    const afresh = selection.strategy === 'digest' || (selection.pinDigest && isFloor);
    digest = await (afresh ? catalog.confirm(tag) : catalog.digest(tag));
    if (!digest) return isFloor && selection.strategy !== 'digest' ? { kind: 'current' } : GONE;
  }
  if (selection.platforms.length > 0) {
    const image = (await catalog.describe([tag])).get(tag);
    if (!image && !isFloor) return GONE;
    if (image && !offersPlatform(image.platforms, selection.platforms)) {
      return { kind: 'unfit', why: `is not built for ${selection.platforms.join(' or ')}` };
    }
  }
  if (isInPlace(input, { tag, digest })) return { kind: 'current' };
  const isOlder = !isFloor && !olderThan && (await whyOlderCommit(input, tag, next, catalog));
  if (isOlder) return { kind: 'unfit', why: isOlder };

  const basis = digest;
  const promoted = promotedImage(input, tag) ?? digest;
  if (promoted && promoted !== digest && !isInPlace(input, { tag, digest: promoted })) {
    if (!(await catalog.confirm(promoted)))
      return { kind: 'unfit', why: 'has moved, and the image that passed upstream is gone' };
    digest = promoted;
  }
  const version = writesDigest(input) ? { tag, digest } : { tag };
  const gated = { tag, digest, isHeld, catalog };
  const [stop, ...more] = await firstShutFor(input, gated);
  // In a registry this costs requests, so it is asked only of a version that would be written or put to a person.
  const isNext = stop ? asksApproval(stop) : !input.isPreliminary;
  const flaw = isNext && (await flawOf(catalog, tag, input.current[0]?.tag));
  if (flaw) return { kind: 'unfit', why: flaw };
  return stop
    ? { kind: 'stopped', version, shut: [stop, ...more], candidate: gated }
    : { kind: 'chosen', version, basis, candidate: gated };
}

/** Looks at one candidate, fetching no more than its settings need. */
export function examine(
  input: DecisionInput,
  candidate: Ranked,
  catalog: Catalog,
  next?: Ranked,
): Promise<Finding> {
  return findingOf(input, candidate, catalog, next).catch((error: unknown) => {
    // Passing over the current tag could be a step back.
    if (!isWithheld(error) || candidate.isFloor) throw error;
    return {
      kind: 'unfit',
      why: 'is withheld by a policy of the registry, as for being vulnerable or unsigned',
    };
  });
}
