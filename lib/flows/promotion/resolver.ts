import { kindOf } from '../../core/artifacts/index.ts';
import type { Shown } from '../../core/artifacts/kind.ts';
import { keyOf } from '../../core/model/application.ts';
import { groupBy, remember } from '../../core/model/collections.ts';
import { Fault, invalidSettings } from '../../core/model/fault.ts';
import type { Naming } from '../../core/model/image.ts';
import type { Subject } from '../../core/model/subject.ts';
import type { Upstream } from '../../core/model/upstream.ts';
import type { UpstreamName, Watch } from '../../core/model/watch.ts';
import { nearest } from '../../core/model/words.ts';
import { Layers } from '../../core/settings/keys.ts';
import { parseSelector } from '../../core/settings/label-selector.ts';
import { MAX_UPSTREAMS } from '../../core/settings/promotion.ts';
import { selectionOf } from '../../core/settings/selection.ts';
import { watchKey } from '../watch-check.ts';
import type { KnownApplication, UpstreamSource } from './directory.ts';

const MAX_STAGES = 20;

interface Downstream {
  instance: string;
  subject: Subject;
}

const idOfWatch = ({ instance, subject: { app, watch } }: Downstream): string =>
  watchKey({ instance, application: keyOf(app), alias: watch.alias });

export const upstreamName = ({ instance, subject }: Downstream, from: string): string =>
  `${instance === from ? '' : `${instance}:`}${keyOf(subject.app)}`;

/** Stands for the image or chart in an Application that does not watch it. Its alias cannot be a real one. */
function unwatchedSubject(
  { app, status, readAt }: KnownApplication,
  { kind, name, repository }: Watch,
  shown: Pick<Shown, 'running' | 'shownBy'>,
): Subject {
  const selection = selectionOf({ image: name, origin: '' }, new Layers([]));
  const placement = { helm: {}, kustomize: {}, plugin: { as: 'env' } } as const;
  const watch = {
    alias: `@${repository}`,
    kind,
    name,
    repository,
    selection,
    rollout: { pause: false },
    placement,
  };
  const reading = { versions: [], named: true, origin: '', places: [], files: [], notes: [] };
  return {
    app,
    watch: { ...watch, writeBack: { method: 'argocd' }, forceUpdate: false },
    status: { ...status, ...shown },
    inUse: true,
    where: { kind: 'spec', reading },
    fingerprint: '',
    readAt,
  };
}

/** By repository, or else by alias, for teams that copy images to a production registry. */
function matchArtifact(known: KnownApplication, watch: Watch, naming: Naming): Upstream {
  const ofRepository = known.subjects.filter((other) => other.watch.repository === watch.repository);
  const hasAlias = (other: Subject): boolean => other.watch.alias === watch.alias;
  const shown = kindOf(watch).running.unwatched(known, watch.repository, naming);
  const mayBeCopied = (other: Subject): boolean =>
    hasAlias(other) && other.watch.kind === watch.kind && kindOf(watch).catalog.mayBeCopied;
  const watched =
    ofRepository.find(hasAlias) ??
    ofRepository[0] ??
    (shown.running.length === 0 ? known.subjects.find(mayBeCopied) : undefined);
  const upstream = { instance: known.instance, subject: watched ?? unwatchedSubject(known, watch, shown) };
  return { ...upstream, id: idOfWatch(upstream), isWatched: !!watched };
}

/** Finds the upstreams that watches name, within tenancy. For one batch. */
export class UpstreamResolver {
  readonly #naming: Naming;
  readonly #sources: ReadonlyMap<string, UpstreamSource>;
  readonly #direct = new Map<string, Promise<Upstream[]>>();
  readonly #ancestors = new Map<string, Promise<Map<string, string[]>>>();

  constructor(naming: Naming, sources: ReadonlyMap<string, UpstreamSource>) {
    this.#naming = naming;
    this.#sources = sources;
  }

  /** Fails by name on a cycle, a missing upstream or an empty selector. */
  async resolve(downstream: Downstream): Promise<Upstream[]> {
    const upstreams = await this.#upstreamsOf(downstream);
    const ancestors = await remember(this.#ancestors, this.#keyOf(downstream), () => this.#walk(downstream));
    const path = ancestors.get(idOfWatch(downstream));
    if (!path) return upstreams;
    const circle = [keyOf(downstream.subject.app), ...path].join(' from ');
    throw invalidSettings(
      `Promotion goes round in a cycle: ${circle}. Let the first stage have no upstream.`,
    );
  }

  /** Equal for watches whose upstreams are the same, as those of one wave. */
  #keyOf({ instance, subject: { app, watch } }: Downstream): string {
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

  #upstreamsOf(downstream: Downstream): Promise<Upstream[]> {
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
  async #walk(start: Downstream): Promise<Map<string, string[]>> {
    const paths = new Map<string, string[]>();
    let stage = [{ node: start, path: [] as string[] }];
    for (let depth = 0; depth < MAX_STAGES && stage.length > 0; depth++) {
      const distinct = [...groupBy(stage, ({ node }) => this.#keyOf(node)).values()].map(([first]) => first);
      const reached = await Promise.all(
        distinct.map(async ({ node, path }) =>
          (await this.#upstreamsOf(node).catch(() => [])).map((next) => ({
            node: next,
            path: [...path, upstreamName(next, start.instance)],
          })),
        ),
      );
      stage = reached.flat().filter(({ node, path }) => !paths.has(node.id) && paths.set(node.id, path));
    }
    return paths;
  }

  async #refusal({ instance, subject }: Downstream, known: KnownApplication): Promise<Fault | undefined> {
    const upstream = { ...known.app, instance: known.instance };
    return this.#sources.get(instance)?.instance.access.upstreamRefusal(subject.app, upstream);
  }

  async #named(
    downstream: Downstream,
    { instance = downstream.instance, namespace, name }: UpstreamName,
  ): Promise<KnownApplication> {
    const source = this.#sources.get(instance);
    if (!source) {
      const guess = nearest(instance, [...this.#sources.keys()]);
      throw invalidSettings(
        `promote-from names the instance "${instance}", which tagwire.yaml lacks. Did you mean "${guess}"?`,
      );
    }
    const key = keyOf({ namespace: namespace ?? downstream.subject.app.namespace, name });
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
  async #selected(downstream: Downstream, text: string): Promise<KnownApplication[]> {
    const selector = parseSelector(text);
    const matching = (
      await Promise.all([...this.#sources.values()].map(({ directory }) => directory.select(selector)))
    ).flat();
    const refusals = await Promise.all(matching.map((known) => this.#refusal(downstream, known)));
    const permitted = matching.filter((_, index) => !refusals[index]);
    if (permitted.length > MAX_UPSTREAMS)
      throw invalidSettings(
        `promote-from-selector matches ${permitted.length} Applications, and the limit is ${MAX_UPSTREAMS}. Add a label to it.`,
      );
    if (permitted.length > 0) return permitted;
    const advice = 'Correct the labels, or permit the upstreams of other projects under "allow".';
    throw invalidSettings(
      `promote-from-selector "${text}" matches no Application that this one may be promoted from. ${advice}`,
    );
  }
}
