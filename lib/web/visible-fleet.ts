import type { Attribution } from '../core/model/attribution.ts';
import { groupBy, remember, unique, type NonEmpty } from '../core/model/collections.ts';
import { repositoryOf } from '../core/model/image.ts';
import { EMPTY_RECORD, type WatchRecord } from '../core/model/record.ts';
import type { RecordedResult, Result, SweepRecord } from '../core/model/result.ts';
import { newestFirst, type Status } from '../core/model/status.ts';
import type { ActivityEntry, StoredDecision } from '../core/model/stored-decision.ts';
import { excerpt } from '../core/model/words.ts';
import type { OneApplication } from '../flows/asked-checks.ts';
import { isWholeRecord } from '../flows/ledger/records.ts';
import {
  ACTIVITY,
  DECISIONS,
  EVERYTHING,
  LEDGER,
  PAUSES,
  RESULTS,
  SENDERS,
  SWEEPS,
} from '../flows/partitions.ts';
import { statusSource } from '../flows/status.ts';
import { applicationKey, watchKey } from '../flows/watch-check.ts';
import { concealIn, type Concealment } from './access/conceal.ts';
import { Rights, type Caller } from './access/rights.ts';
import type { WebContext } from './context.ts';
import { RequestRefused } from './refusal.ts';

/** All that is stored of one watch. */
export interface WatchView {
  result: RecordedResult;
  decision?: StoredDecision;
  record: WatchRecord;
  pause?: Attribution & { everything: boolean };
}

// What is derived from the cache's array, or from one of its results, is kept for as long as that is.
const visibleByGrants = new WeakMap<object, Map<string, readonly RecordedResult[]>>();
const visibilityByGrants = new Map<string, WeakMap<Result, boolean>>();
const watchedNames = new WeakMap<object, Set<string>>();

/** The store as one caller may see it. The API and the console read through nothing else. */
export class VisibleFleet {
  readonly rights: Rights;
  /** In the order of their keys. To show one, pass it through `conceal` or `watches`. */
  readonly results: readonly RecordedResult[];
  readonly #context: WebContext;
  /** Absent for a caller who may view everything. */
  readonly #concealment: Concealment | undefined;

  constructor(context: WebContext, caller: Caller, all: readonly RecordedResult[]) {
    const rights = new Rights(context.config, caller);
    this.rights = rights;
    this.#context = context;
    this.results = all;
    if (rights.mayEverywhere('view')) return;

    const mayView = (target: OneApplication): boolean => rights.may('view', target);
    const byGrants = remember(visibleByGrants, all, () => new Map<string, readonly RecordedResult[]>());
    const names = remember(watchedNames, all, () => new Set(all.map(({ application }) => application)));
    const grants = JSON.stringify(rights.grants);
    const known = remember(visibilityByGrants, grants, () => new WeakMap<Result, boolean>());
    this.results = remember(byGrants, grants, () =>
      all.filter((result) => remember(known, result, () => mayView(result))),
    );
    const instances = context.config.argocd.map(({ name }) => name);
    this.#concealment = { instances, mayView, isWatched: (application) => names.has(application) };
  }

  conceal<T>(value: T, owner: Pick<Result, 'instance'>): T {
    return this.#concealment ? concealIn(value, owner, this.#concealment) : value;
  }

  /** The results of one Application, read afresh. One that the caller may not view is refused as if it did not exist. */
  async application(application: string, instance?: string): Promise<NonEmpty<RecordedResult>> {
    const { config, store } = this.#context;
    const targets = config.argocd
      .map(({ name }) => ({ instance: name, application }))
      .filter(
        (target) => target.instance === (instance ?? target.instance) && this.rights.may('view', target),
      );
    const lists = await Promise.all(targets.map((target) => store.list(RESULTS, applicationKey(target))));
    const [first, ...others] = lists
      .flatMap((list) => [...list.values()])
      .filter((result) => result.application === application);
    if (first) return [this.conceal(first, first), ...others.map((result) => this.conceal(result, result))];
    throw new RequestRefused(
      404,
      `No Application "${excerpt(application, 100)}" is watched, or you may not view it. Check its namespace and name.`,
    );
  }

  async watches(results: readonly RecordedResult[]): Promise<WatchView[]> {
    if (results.length === 0) return [];
    const [{ store }, keys] = [this.#context, results.map(watchKey)];
    const [decisions, records, pauses] = await Promise.all([
      store.get(DECISIONS, keys),
      store.get(LEDGER, keys),
      store.list(PAUSES),
    ]);
    return results.map((result) => {
      const [all, own] = [pauses.get(EVERYTHING), pauses.get(applicationKey(result))];
      const pause = all ? { ...all, everything: true } : own && { ...own, everything: false };
      const [decision, stored] = [decisions.get(watchKey(result)), records.get(watchKey(result))];
      return this.conceal(
        { result, decision, record: isWholeRecord(stored) ? stored : EMPTY_RECORD, pause },
        result,
      );
    });
  }

  /** Of all these watches together, newest first. */
  async history(results: readonly RecordedResult[]): Promise<RecordedResult[]> {
    const histories = await statusSource(this.#context.store).historiesOf(results);
    return newestFirst(histories).map((entry) => this.conceal(entry, entry));
  }

  /** Newest first. An order on everything concerns whoever may view anything, but its message may name any Application. */
  async activity(): Promise<ActivityEntry[]> {
    const entries = [...(await this.#context.store.list(ACTIVITY)).values()].reverse();
    if (!this.#concealment) return entries;
    return entries.flatMap((entry) => {
      const { instance, application, action } = entry;
      if (instance && application)
        return this.rights.may('view', { instance, application }) ? this.conceal(entry, { instance }) : [];
      return action !== 'sweep' && this.results.length > 0
        ? { ...entry, message: 'This applies to every Application.' }
        : [];
    });
  }

  /** The last sweeps and events. They count and name only what the caller may view. */
  async signals(): Promise<Omit<Status, 'results'>> {
    const { store, naming } = this.#context;
    const [sweeps, senders] = await Promise.all([store.list(SWEEPS), store.list(SENDERS)]);
    if (!this.#concealment)
      return { sweeps: Object.fromEntries(sweeps), senders: Object.fromEntries(senders) };

    const byInstance = groupBy(this.results, ({ instance }) => instance);
    const ownSweeps = [...sweeps].flatMap(([instance, { at, error }]): [string, SweepRecord][] => {
      const own = byInstance.get(instance);
      if (!own) return [];
      const applications = new Set(own.map(({ application }) => application)).size;
      return [
        [
          instance,
          { at, applications, images: own.length, error: error && 'The sweep failed. The log says why.' },
        ],
      ];
    });
    const repositories = new Set(
      unique(this.results.flatMap(({ image }) => image ?? [])).map((image) => repositoryOf(image, naming)),
    );
    const ownSenders = [...senders].filter(([, { repository }]) => repositories.has(repository));
    return { sweeps: Object.fromEntries(ownSweeps), senders: Object.fromEntries(ownSenders) };
  }
}

/** A result that rests on no decision, such as that of broken settings, leaves an older one in the store. */
export const currentDecision = ({ result, decision }: WatchView): StoredDecision | undefined =>
  result.decisionId ? decision : undefined;
