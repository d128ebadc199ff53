import type { SeenCommits } from '../../model/revision.ts';
import type { UpstreamFacts, UpstreamVersion } from '../../model/upstream.ts';

/** Turns the commits that upstreams ran into the configurations that one Application could take. */

const TIPS_KEPT = 20;
const FIRSTS_KEPT = 100;

/** One commit, as the Application would read it. */
export interface Configuration {
  commit: string;
  id: string;
  /** For each upstream, in order: an id of the part that both read. */
  shared: string[];
}

export const digestOfConfiguration = ({ id }: Pick<Configuration, 'id'>): string => `sha256:${id.repeat(2)}`;

/** Gives the same object if nothing is new. A stored tip that is not among `all` lies behind the Application, and goes. */
export function withSightings(
  seen: SeenCommits,
  all: readonly Configuration[],
  tips: readonly string[],
  now: number,
): SeenCommits {
  const idOf = (commit: string | undefined): string | undefined =>
    all.find((one) => one.commit === commit)?.id;
  const added = tips.filter(
    (tip) => idOf(tip) && idOf(tip) !== idOf(seen.tips.at(-1)) && !seen.tips.includes(tip),
  );
  const unknown = all.filter(({ id }) => !seen.firsts[id]).toReversed();
  const kept = seen.tips.filter(idOf);
  if (added.length + unknown.length === 0 && kept.length === seen.tips.length) return seen;
  const firsts = [
    ...Object.entries(seen.firsts),
    ...unknown.map(({ id, commit }) => [id, { commit, at: now }] as const),
  ];
  return {
    tips: [...kept, ...added].slice(-TIPS_KEPT),
    firsts: Object.fromEntries(firsts.slice(-FIRSTS_KEPT)),
  };
}

/**
 * Oldest first, each once, under the first commit that had it. So another team's commit makes no new version, and
 * one that failed does not come back under a new name. The order is that in which the first upstream ran them.
 */
export function orderedConfigurations(
  current: Configuration,
  others: readonly Configuration[],
  ran: readonly string[],
  { firsts }: SeenCommits,
): Configuration[] {
  const rank = ({ shared: [id = ''] }: Configuration): number =>
    ran.includes(id) ? ran.lastIndexOf(id) : ran.length;
  const ordered = [current, ...others.toSorted((a, b) => rank(a) - rank(b))];
  return ordered
    .filter((one, index) => !ordered.slice(index + 1).some(({ id }) => id === one.id))
    .map((one) =>
      one.id === current.id ? current : { ...one, commit: firsts[one.id]?.commit ?? one.commit },
    );
}

/** A commit that leaves the shared part as it is begins no soak, and needs no second verification. */
function continued(
  versions: readonly (UpstreamVersion & { shared: string })[],
): (UpstreamVersion & { shared: string })[] {
  let run: (typeof versions)[number] | undefined;
  return versions.map((version) => {
    if (run?.shared !== version.shared || version.withdrawn) run = undefined;
    if (version.healthySince === undefined || version.withdrawn) return version;
    const proof = run && !run.unverified ? { unverified: undefined, verified: run.verified } : {};
    run = { ...version, ...proof, healthySince: run?.healthySince ?? version.healthySince };
    return run;
  });
}

/** What the upstream at that index says of each configuration. `sharedAt` gives the shared part of a commit that it ran. */
export function factsOnConfigurations(
  facts: UpstreamFacts,
  index: number,
  catalog: readonly Configuration[],
  sharedAt: (commit: string) => string | undefined,
): UpstreamFacts {
  const ran = continued(
    facts.versions.map((version) => ({ ...version, shared: sharedAt(version.tag ?? '') ?? '' })),
  );
  const versions = ran.flatMap(({ shared, ...version }) =>
    catalog
      .filter((one) => one.shared[index] === shared)
      .map((one) => ({ ...version, tag: one.commit, digest: digestOfConfiguration(one) })),
  );
  return { ...facts, isOfCommits: true, versions };
}
