import semver from 'semver';
import { kindOf } from '../../core/artifacts/index.ts';
import { groupBy, once, oncePer, remember, unique, type NonEmpty } from '../../core/model/collections.ts';
import { waitsFor } from '../../core/model/waits.ts';
import { applicationKey, watchKey } from '../../core/model/watch-id.ts';
import type { WatchStatus } from '../../core/model/watch-status.ts';
import { upstreamNamed, type Promotion } from '../../core/model/watch.ts';
import { matchesSelector, parseSelector } from '../../core/settings/label-selector.ts';
import { versionInTarget } from '../../core/status/outcome.ts';

/** The same for one image or chart, wherever it is watched. */
export const artifactKeyOf = oncePer(({ artifact, instance, application }: WatchStatus): string =>
  artifact
    ? `${kindOf(artifact).display.addressOf(artifact)} ${artifact.kind}`
    : `${application} ${instance}`,
);

const promotionOf = ({ basis }: WatchStatus): Promotion | undefined => basis?.gates?.rollout.promotion;

/** Whether the watch's own rules leave out a tag that it would otherwise be promoted to. */
function leavesOut({ basis, waits }: WatchStatus, own: string, tag: string): boolean {
  const isCompared = basis?.candidates.some((one) => one.tag === tag) || waitsFor(waits, tag).length > 0;
  if (!basis || isCompared || tag === own) return false;
  const [ours, theirs] = [semver.parse(own), semver.parse(tag)];
  if (!ours || !theirs) return basis.excluded.some(({ examples }) => examples.includes(tag));
  // Prereleases are usually meant to stay upstream.
  return basis.excluded.length > 0 && theirs.prerelease.length === 0 && semver.gt(theirs, ours);
}

function tagThatOutruns(status: WatchStatus, upstreams: readonly WatchStatus[]): string | undefined {
  const [own, tag] = [versionInTarget(status)?.tag, upstreams[0] && versionInTarget(upstreams[0])?.tag];
  if (!own || !tag || !leavesOut(status, own, tag)) return undefined;
  return upstreams.every((one) => one.rollout.state === 'healthy' && versionInTarget(one)?.tag === tag)
    ? tag
    : undefined;
}

/** Which watches of one artifact are promoted from which. */
class PromotionChain {
  readonly statuses: readonly WatchStatus[];
  /** How many promotions lie before it. Undefined if it takes part in none. */
  readonly stageOf = oncePer((status: WatchStatus): number | undefined => {
    if (promotionOf(status)) return this.#stageAfter(this.#upstreamsOf(status));
    return this.#leaders().has(watchKey(status)) ? 0 : undefined;
  });
  /** A tag that is healthy in all its upstreams, and that it will never take. */
  readonly outrunBy = oncePer((status: WatchStatus) => tagThatOutruns(status, this.#upstreamsOf(status)));
  readonly #upstreams = new Map<string, WatchStatus[]>();
  readonly #stages = new Map<WatchStatus[], number>();
  readonly #leaders: () => Set<string>;

  constructor(statuses: readonly WatchStatus[]) {
    this.statuses = statuses;
    this.#leaders = once(
      () =>
        new Set(
          unique(statuses.map((one) => this.#upstreamsOf(one)))
            .flat()
            .map(watchKey),
        ),
    );
  }

  #stageAfter(upstreams: WatchStatus[]): number {
    if (!this.#stages.has(upstreams)) {
      // It is entered first, so that a cycle ends.
      this.#stages.set(upstreams, 1);
      const stages = upstreams.map((one) =>
        promotionOf(one) ? this.#stageAfter(this.#upstreamsOf(one)) : 0,
      );
      this.#stages.set(upstreams, 1 + Math.max(0, ...unique(stages)));
    }
    return this.#stages.get(upstreams) ?? 1;
  }

  /** A wave of hundreds shares one list. */
  #upstreamsOf(status: WatchStatus): WatchStatus[] {
    const promotion = promotionOf(status);
    if (!promotion) return [];
    const { from, selector, after } = promotion;
    const named = from.map((name) => applicationKey(upstreamNamed(name, status)));

    return remember(this.#upstreams, JSON.stringify([named, selector, after?.environment]), () => {
      const terms = selector ? parseSelector(selector) : undefined;
      return this.statuses.filter(
        (other) =>
          (!!after && after.environment === other.environment) ||
          named.includes(applicationKey(other)) ||
          (!!terms && matchesSelector(terms, other.placement?.labels)),
      );
    });
  }
}

// By its first status. A change of one status leaves the chains of all other artifacts as they were.
const knownChains = new WeakMap<WatchStatus, PromotionChain>();

function chainOfArtifact(statuses: NonEmpty<WatchStatus>): PromotionChain {
  const known = knownChains.get(statuses[0]);
  const isSame = statuses.every((one, index) => one === known?.statuses[index]);
  if (isSame && known?.statuses.length === statuses.length) return known;
  const chain = new PromotionChain(statuses);
  knownChains.set(statuses[0], chain);
  return chain;
}

export type ChainOf = (status: WatchStatus) => PromotionChain;

/** Only the given watches count as upstreams. */
export function chainsAmong(statuses: readonly WatchStatus[]): ChainOf {
  const chains = new Map(
    [...groupBy(statuses, artifactKeyOf)].map(([key, some]) => [key, chainOfArtifact(some)]),
  );
  return (status) => chains.get(artifactKeyOf(status)) ?? new PromotionChain([]);
}
