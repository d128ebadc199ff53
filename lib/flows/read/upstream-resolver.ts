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
import type { Naming } from '../../core/model/image.ts';
import type { Upstream } from '../../core/model/upstream.ts';
import { upstreamNamed, type UpstreamName } from '../../core/model/watch.ts';
import { nearest } from '../../core/model/words.ts';
import { parseSelector } from '../../core/settings/label-selector.ts';
import { MAX_UPSTREAMS } from '../../core/settings/promotion.ts';
import { upstreamName } from '../../core/status/gate-words.ts';
import {
  applicationOf,
  idOfWatch,
  matchArtifact,
  type KnownApplication,
  type PlacedSubject,
} from '../../core/watches/upstream-match.ts';
import type { UpstreamSource } from './upstream-directory.ts';

const MAX_STAGES = 20;

export const unreadUpstream = (upstream: OneApplication): Mentions =>
  mentionsOf([upstream], 'One of its upstreams cannot be read. Ask whoever runs tagwire.');

/** Finds the upstreams that watches name, within tenancy. For one batch. */
export class UpstreamResolver {
  readonly #naming: Naming;
  readonly #sources: ReadonlyMap<string, UpstreamSource>;
  readonly #direct = new Map<string, Promise<Upstream[]>>();
  readonly #ancestors = new Map<string, Promise<Map<string, OneApplication[]>>>();

  constructor(naming: Naming, sources: ReadonlyMap<string, UpstreamSource>) {
    this.#naming = naming;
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
    const { from, selector } = watch.rollout.promotion ?? {};
    return JSON.stringify([
      instance,
      app.namespace,
      app.project,
      watch.alias,
      watch.repository,
      from,
      selector,
    ]);
  }

  #upstreamsOf(downstream: PlacedSubject): Promise<Upstream[]> {
    return remember(this.#direct, this.#keyOf(downstream), async () => {
      const { watch } = downstream.subject;
      const { from = [], selector } = watch.rollout.promotion ?? {};
      const found = await Promise.all([
        ...from.map((name) => this.#named(downstream, name)),
        selector ? this.#selected(downstream, selector) : [],
      ]);
      const upstreams = found.flat().map((known) => matchArtifact(known, watch, this.#naming));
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

  async #refusal({ instance, subject }: PlacedSubject, known: KnownApplication): Promise<Fault | undefined> {
    const upstream = { ...known.app, instance: known.instance };
    return this.#sources.get(instance)?.instance.access.upstreamRefusal(subject.app, upstream);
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
    const refusal = await this.#refusal(downstream, known);
    if (refusal) throw refusal;
    return known;
  }

  /** What the watch may not be promoted from is passed over, so that no other team can join a wave by a label. */
  async #selected(downstream: PlacedSubject, text: string): Promise<KnownApplication[]> {
    const selector = parseSelector(text);
    const matching = (
      await Promise.all([...this.#sources.values()].map(({ directory }) => directory.select(selector)))
    ).flat();
    const refusals = await Promise.all(matching.map((known) => this.#refusal(downstream, known)));
    const permitted = matching.filter((_, index) => !refusals[index]);
    if (permitted.length > MAX_UPSTREAMS)
      throw new Fault(
        'invalid-settings',
        `promote-from-selector matches ${permitted.length} Applications, and the limit is ${MAX_UPSTREAMS}. Add a label to it.`,
        {
          mentions: {
            instead: {
              message: `promote-from-selector matches more than ${MAX_UPSTREAMS} Applications. Add a label to it.`,
            },
          },
        },
      );
    if (permitted.length > 0) return permitted;
    const advice = 'Correct the labels, or permit the upstreams of other projects under "allow".';
    throw invalidSettings(
      `promote-from-selector "${text}" matches no Application that this one may be promoted from. ${advice}`,
    );
  }
}
