import { pairingOf } from '../../core/promotion/pairing.ts';
import type { OneApplication } from '../../core/model/application.ts';
import { groupBy, remember } from '../../core/model/collections.ts';
import {
  asFault,
  Fault,
  faultMentioning,
  invalidSettings,
  mentionsOf,
  type Mentions,
} from '../../core/model/fault.ts';
import type { Upstream } from '../../core/model/upstream.ts';
import { upstreamNamed, type UpstreamName } from '../../core/model/watch.ts';
import { nearest } from '../../core/model/words.ts';
import { upstreamName } from '../../core/model/upstream.ts';
import {
  applicationOf,
  idOfWatch,
  matchArtifact,
  type KnownApplication,
  type PlacedSubject,
} from '../../core/watches/upstream-match.ts';
import type { Context } from '../context.ts';
import type { UpstreamSource } from './upstream-directory.ts';
import { selectedUpstreams, upstreamsAfter } from './upstream-search.ts';

const MAX_STAGES = 20;

export const unreadUpstream = (upstream: OneApplication): Mentions =>
  mentionsOf([upstream], 'One of its upstreams cannot be read. Ask whoever runs tagwire.');

/** Finds the upstreams that watches name, within tenancy. For one batch. */
export class UpstreamResolver {
  readonly #context: Context;
  readonly #sources: ReadonlyMap<string, UpstreamSource>;
  readonly #direct = new Map<string, Promise<Upstream[]>>();
  readonly #ancestors = new Map<string, Promise<Map<string, OneApplication[]>>>();

  constructor(context: Context, sources: ReadonlyMap<string, UpstreamSource>) {
    this.#context = context;
    this.#sources = sources;
  }

  /** Fails by name on a cycle, a missing upstream or an empty selector. */
  async resolve(downstream: PlacedSubject): Promise<Upstream[]> {
    const upstreams = await this.#upstreamsOf(downstream);
    const ancestors = await remember(this.#ancestors, this.#keyOf(downstream), () => this.#walk(downstream));
    const path = ancestors.get(idOfWatch(downstream));
    if (!path) return upstreams;
    const circle = [applicationOf(downstream), ...path]
      .map((one) => upstreamName(one, downstream.instance))
      .join(' from ');
    const advice = 'Let the first stage have no upstream.';
    const mentions = mentionsOf(path, `Promotion goes round in a cycle. ${advice}`);
    throw new Fault('invalid-settings', `Promotion goes round in a cycle: ${circle}. ${advice}`, {
      mentions,
    });
  }

  /** Equal for watches whose upstreams are the same, as those of one wave. */
  #keyOf({ instance, subject: { app, watch } }: PlacedSubject): string {
    const { from, selector, after } = watch.rollout.promotion ?? {};
    return JSON.stringify([
      instance,
      app.namespace,
      app.project,
      watch.alias,
      watch.repository,
      watch.siblings && [watch.name, watch.siblings],
      from,
      selector,
      after,
      after && pairingOf(after.pairBy, app),
    ]);
  }

  #upstreamsOf(downstream: PlacedSubject): Promise<Upstream[]> {
    return remember(this.#direct, this.#keyOf(downstream), async () => {
      const { watch } = downstream.subject;
      const { from = [], selector, after } = watch.rollout.promotion ?? {};
      const own = Promise.all([
        ...from.map((name) => this.#named(downstream, name)),
        selector ? selectedUpstreams(this.#sources, downstream, selector) : [],
      ]).then((lists) => lists.flat());
      const found = await Promise.all([
        own,
        after ? upstreamsAfter(this.#context, this.#sources, downstream, after, own) : [],
      ]);
      const upstreams = found.flat().map((known) => matchArtifact(known, watch, this.#context.naming));
      return [...new Map(upstreams.map((upstream) => [upstream.id, upstream])).values()];
    });
  }

  /** By watch that lies upstream, however far: the way there. A stage that fails tells of that itself. */
  async #walk(start: PlacedSubject): Promise<Map<string, OneApplication[]>> {
    const paths = new Map<string, OneApplication[]>();
    let stage = [{ node: start, path: [] as OneApplication[] }];
    for (let depth = 0; depth < MAX_STAGES && stage.length > 0; depth++) {
      const distinct = [...groupBy(stage, ({ node }) => this.#keyOf(node)).values()].map(([first]) => first);
      const reached = await Promise.all(
        distinct.map(async ({ node, path }) =>
          (await this.#upstreamsOf(node).catch(() => [])).map((next) => ({
            node: next,
            path: [...path, applicationOf(next)],
          })),
        ),
      );
      stage = reached.flat().filter(({ node, path }) => !paths.has(node.id) && paths.set(node.id, path));
    }
    return paths;
  }

  /** Whoever may not view the upstream is not told whether it exists. */
  async #named(downstream: PlacedSubject, name: UpstreamName): Promise<KnownApplication> {
    const upstream = upstreamNamed(name, applicationOf(downstream));
    return this.#permitted(downstream, upstream).catch((error: unknown) => {
      const unusable =
        'promote-from names an Application that does not exist, or that this one may not be promoted from. Check the name, and ask whoever runs tagwire for an entry under "allow".';
      throw faultMentioning(
        error,
        asFault(error).retryable
          ? unreadUpstream(upstream)
          : mentionsOf([upstream], unusable, 'invalid-settings'),
      );
    });
  }

  async #permitted(
    downstream: PlacedSubject,
    { instance, application: key }: OneApplication,
  ): Promise<KnownApplication> {
    const source = this.#sources.get(instance);
    if (!source) {
      const guess = nearest(instance, [...this.#sources.keys()]);
      throw invalidSettings(
        `promote-from names the instance "${instance}", which tagwire.yaml lacks. Did you mean "${guess}"?`,
      );
    }

    const known = await source.directory.get(key);
    if (!known) {
      const advice = "Correct the name, or widen that instance's namespaces and selector.";
      throw invalidSettings(
        `promote-from names ${key}, but the instance ${instance} has no such Application. ${advice}`,
      );
    }
    const refusal = await this.#sources
      .get(downstream.instance)
      ?.instance.access.upstreamRefusal(downstream.subject.app, { ...known.app, instance });
    if (refusal) throw refusal;
    return known;
  }
}
