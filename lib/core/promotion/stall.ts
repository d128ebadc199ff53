import { unique } from '../model/collections.ts';
import type { Subject } from '../model/subject.ts';
import type { Upstream, UpstreamFacts, UpstreamsRead, UpstreamVersion } from '../model/upstream.ts';
import { isUnderWayUpstream, type Stall, type Wait } from '../model/waits.ts';
import type { Rollout } from '../model/watch.ts';
import { isExternal } from '../verification/index.ts';
import { isSameTeam, maxStayOf, OUTPACED_AFTER_VERSIONS } from './stay.ts';
import type { PromotionFacts } from './verdict.ts';

/** Tells a promotion that waits from one that cannot get through without a person. */

/** The versions since the last that lasted, which were replaced before their soak ended. */
function cutShort({ versions }: UpstreamFacts, { soakMs, now }: PromotionFacts): UpstreamVersion[] {
  const standing = versions.filter(({ withdrawn }) => !withdrawn);
  const lasted = standing.findLastIndex(
    ({ healthySince = Infinity, leftAt = now, unverified }) => leftAt - healthySince >= soakMs && !unverified,
  );
  return standing.slice(lasted + 1).filter(({ leftAt }) => leftAt !== undefined);
}

/** Two healthy versions, or any number that never were, are no pattern unless they have taken as long as the soak itself. */
function isOutpaced(versions: readonly UpstreamVersion[], soakMs: number): boolean {
  const healthy = versions.filter(({ healthySince }) => healthySince !== undefined);
  const spansSoak = (some: readonly UpstreamVersion[]): boolean =>
    soakMs > 0 && (some.at(-1)?.leftAt ?? 0) - (some[0]?.healthySince ?? some[0]?.leftAt ?? 0) >= soakMs;
  return (
    healthy.length >= OUTPACED_AFTER_VERSIONS ||
    (healthy.length === 2 && spansSoak(healthy)) ||
    (versions.length >= OUTPACED_AFTER_VERSIONS && spansSoak(versions))
  );
}

/** How long its measurements take. A verdict may come at any time. */
const verifyingMs = ({ verify = [] }: Rollout): number =>
  Math.max(0, ...verify.map((one) => (isExternal(one) ? 1 : one.delayMs + one.forMs)));

function stallAt(
  downstream: Subject,
  { isWatched, subject }: Upstream,
  upstream: UpstreamFacts,
  facts: PromotionFacts,
): Stall | undefined {
  const [versions, { soakMs }, maxStayMs] = [
    cutShort(upstream, facts),
    facts,
    maxStayOf(subject.watch.rollout),
  ];
  if (upstream.isOfCommits || !isOutpaced(versions, soakMs)) return undefined;
  const cause = !isWatched
    ? 'unwatched'
    : !isSameTeam(downstream, subject.app)
      ? 'other-team'
      : maxStayMs < Math.max(soakMs, verifyingMs(subject.watch.rollout)) && 'max-stay';
  return cause
    ? { cause, upstream: upstream.application, count: versions.length, soakMs, maxStayMs }
    : undefined;
}

/** `waits` are those of a decision that found no version with proof. */
export function stallOf(
  downstream: Subject,
  waits: readonly Wait[],
  { upstreams, facts: all }: UpstreamsRead,
  facts: PromotionFacts,
): Stall | undefined {
  // One copy may have been built anew. Two show that the upstream has another service's image.
  const namesakes = waits.filter((wait) => wait.gate === 'promotion' && 'hasNamesake' in wait.proof);
  const hasOtherService =
    unique(namesakes.map(({ version }) => version?.tag)).length > 1 && !waits.some(isUnderWayUpstream);
  for (const wait of waits) {
    if (wait.gate !== 'promotion') continue;
    const { proof, upstream } = wait;

    if (proof.state === 'no-artifact' && (!proof.hasNamesake || hasOtherService))
      return { cause: 'no-artifact', upstream };
    if (proof.state === 'no-data' || proof.state === 'unverifiable') return { cause: proof.state, upstream };
    if (proof.state === 'other-digest' && !proof.digest && downstream.watch.selection.strategy === 'digest')
      return { cause: 'no-digest', upstream };
  }
  return upstreams.flatMap(
    (upstream, index) => (all[index] && stallAt(downstream, upstream, all[index], facts)) ?? [],
  )[0];
}
