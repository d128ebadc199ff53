import {
  digestOfConfiguration,
  factsOnConfigurations,
  orderedConfigurations,
  withSightings,
  type Configuration,
} from '../../core/artifacts/revision/configurations.ts';
import { configurationId, sharedTrees } from '../../core/artifacts/revision/trees.ts';
import { sameRepository } from '../../core/edits/sources.ts';
import { keyOf } from '../../core/model/application.ts';
import { unique } from '../../core/model/collections.ts';
import { DAY } from '../../core/model/duration.ts';
import { Fault, mentionsOf } from '../../core/model/fault.ts';
import type { Catalog } from '../../core/model/ports/catalog.ts';
import type { WatchRecord } from '../../core/model/record.ts';
import { isCommitId, type SeenCommits, type SourceCheckout } from '../../core/model/revision.ts';
import type { Upstream, UpstreamFacts, UpstreamsRead } from '../../core/model/upstream.ts';
import { applicationOf } from '../../core/watches/upstream-match.ts';
import { recordIdOfSubject, type WatchCheck } from '../../core/watches/watch-check.ts';
import type { Context } from '../context.ts';
import { TreeCache, unlessMissing, type Reader } from '../read/trees.ts';
import { SEEN_COMMITS } from '../store/partitions.ts';

/** The catalog of a revision, which is the commits that its upstreams ran. For one batch. */

const SEEN_KEPT_MS = 400 * DAY;
const NOTHING_SEEN: SeenCommits = { tips: [], firsts: {} };

export class RevisionCatalogs {
  readonly trees: TreeCache;
  readonly #context: Context;
  /** By watch, once its upstreams have been read. */
  readonly #found = new Map<string, { catalog: Configuration[]; seen: SeenCommits }>();

  constructor(context: Context) {
    this.#context = context;
    this.trees = new TreeCache(context);
  }

  /** What the upstreams say, in terms of the configurations that this watch could take. `tips` are the newest commits upstream. */
  async translate(
    check: WatchCheck,
    checkout: SourceCheckout,
    currentCommit: string,
    all: UpstreamsRead,
    tips: readonly string[],
  ): Promise<UpstreamsRead> {
    const { store, clock } = this.#context;
    const read = await this.#sharing(check, checkout, currentCommit, all);
    const { key } = recordIdOfSubject(check);
    const stored = (await store.get(SEEN_COMMITS, [key])).get(key) ?? NOTHING_SEEN;
    const ran = read.facts.flatMap(({ versions }) => versions.flatMap(({ tag }) => tag ?? []));
    const describe = (commit: string): Promise<Configuration> =>
      this.#configurationAt(check, checkout, read.upstreams, commit);
    const commits = unique([...ran, ...stored.tips, ...tips].toReversed()).toReversed();
    const [current, found] = await Promise.all([
      describe(currentCommit),
      Promise.all(commits.map((commit) => describe(commit).catch(unlessMissing))),
    ]);
    const known = found.filter((one) => one !== undefined);
    const behind = await Promise.all(
      known.map(
        async ({ id, commit }) =>
          id !== current.id && this.trees.isAncestor(check, checkout.url, commit, currentCommit),
      ),
    );
    const ahead = known.filter((_, index) => !behind[index]);

    const change = (fresh = NOTHING_SEEN): SeenCommits =>
      withSightings(fresh, [current, ...ahead], tips, clock.now());
    const seen =
      change(stored) === stored
        ? stored
        : ((
            await store.update(SEEN_COMMITS, [key], (fresh) => ({
              value: change(fresh),
              expiresAt: clock.now() + SEEN_KEPT_MS,
            }))
          ).get(key) ?? stored);
    const sharedAt = (index: number) => (commit: string | undefined) =>
      known.find((one) => one.commit === commit)?.shared[index];
    const order = read.facts[0]?.versions.map(({ tag }) => sharedAt(0)(tag) ?? '') ?? [];
    const catalog = orderedConfigurations(current, ahead, order, seen);
    this.#found.set(check.id, { catalog, seen });
    const facts = read.facts.map((one, index) =>
      factsOnConfigurations(sinceFirstSeen(one, read.records[index]), index, catalog, sharedAt(index)),
    );
    return { ...read, facts };
  }

  /** A pin or a rollback may name any commit, and asks no upstream. */
  catalogOf(check: WatchCheck): Catalog {
    const { checkout } = check.status;
    const listed = (): Configuration[] => this.#found.get(check.id)?.catalog ?? [];
    const digest = async (commit: string): Promise<string | undefined> => {
      const trees =
        checkout && isCommitId(commit)
          ? await this.trees.treesAt(check, checkout, commit).catch(unlessMissing)
          : undefined;
      return trees && digestOfConfiguration({ id: configurationId(trees) });
    };
    return {
      holdsCharts: true,
      tags: async () => listed().map(({ commit }) => commit),
      digest,
      confirm: digest,
      describe: async () => new Map(),
      pushTimes: async () => ({
        times: new Map(listed().map(({ commit }, index) => [commit, index])),
        exact: true,
      }),
      availableSince: async (commit) =>
        Object.values(this.#found.get(check.id)?.seen.firsts ?? {}).find((one) => one.commit === commit)
          ?.at ?? this.#context.clock.now(),
      signatures: async () => [],
    };
  }

  async #configurationAt(
    reader: Reader,
    checkout: SourceCheckout,
    upstreams: readonly Upstream[],
    commit: string,
  ): Promise<Configuration> {
    const layouts = [checkout, ...upstreams.map(({ subject }) => subject.status.checkout ?? checkout)].map(
      ({ layout }) => layout,
    );
    const [own = {}, ...theirs] = await Promise.all(
      layouts.map((layout) => this.trees.treesAt(reader, { ...checkout, layout }, commit)),
    );
    return {
      commit,
      id: configurationId(own),
      shared: theirs.map((trees) => configurationId(sharedTrees(own, trees))),
    };
  }

  /** Leaves out the upstreams that have no file in common with it, as other services of one repository, unless all are such. */
  async #sharing(
    check: WatchCheck,
    checkout: SourceCheckout,
    commit: string,
    read: UpstreamsRead,
  ): Promise<UpstreamsRead> {
    const stranger = read.upstreams.find(
      ({ subject: { status } }) => !sameRepository(status.checkout?.url ?? '', checkout.url),
    );
    if (stranger) {
      const advice = 'Promote from one that has, or remove promote-revision.';
      const mentions = mentionsOf(
        [applicationOf(stranger)],
        `An upstream has no source in ${checkout.url}. ${advice}`,
      );
      throw new Fault(
        'invalid-settings',
        `Its upstream ${keyOf(stranger.subject.app)} has no source in ${checkout.url}. ${advice}`,
        { mentions },
      );
    }
    const { shared } = await this.#configurationAt(check, checkout, read.upstreams, commit);
    const shares = (_: unknown, index: number): boolean => shared[index] !== configurationId({});
    return shared.some(shares)
      ? {
          upstreams: read.upstreams.filter(shares),
          facts: read.facts.filter(shares),
          records: read.records.filter(shares),
        }
      : read;
  }
}

/** Pods that have been ready for long say nothing of a commit that changed none of them. */
function sinceFirstSeen(facts: UpstreamFacts, record: WatchRecord | undefined): UpstreamFacts {
  const versions = facts.versions.map((version) => {
    const at =
      record?.versions.findLast(
        (entry) => entry.version.tag === version.tag && entry.endedAt === version.leftAt,
      )?.at ?? 0;
    return { ...version, healthySince: version.healthySince && Math.max(version.healthySince, at) };
  });
  return { ...facts, versions };
}
