import { Rights } from '../config/rights.ts';
import { recordAmong } from '../core/ledger/entries.ts';
import { pauseAmong } from '../core/ledger/pause-in-force.ts';
import type { Pause } from '../core/model/attribution.ts';
import { blocksOn, type Block } from '../core/model/block.ts';
import { groupBy, oncePer, remember, unique, type NonEmpty } from '../core/model/collections.ts';
import type { AskForge } from '../core/model/commits.ts';
import { EMPTY_RECORD, type WatchRecord } from '../core/model/record.ts';
import type { RecordedResult, Signals, SweepRecord } from '../core/model/result.ts';
import { approvalsAskedFor } from '../core/model/waits.ts';
import { applicationKey, watchKey } from '../core/model/watch-id.ts';
import { recordIdOfStatus, type Viewer, type WatchStatus } from '../core/model/watch-status.ts';
import type { Orphan } from '../core/orders/orphans.ts';
import { seenOf } from '../core/orders/seen.ts';
import { changesOf, type Changes } from '../core/status/changes.ts';
import { mayViewEvent } from '../core/status/history.ts';
import { recordedResultOf } from '../core/status/result.ts';
import type { VersionLookup } from '../core/status/version-standing.ts';
import { visibleEvidence, visibleTo } from '../core/status/visible.ts';
import { exportPage, type ExportCursor } from '../flows/backup/export.ts';
import type { StoreContext } from '../flows/context.ts';
import { findChanges } from '../flows/queries/changes.ts';
import {
  applicationsInJournal,
  hasEvents,
  historyOf,
  readJournal,
  type JournalPage,
  type JournalQuery,
} from '../flows/queries/journal.ts';
import { recentOutcomes, type RecentOutcomes } from '../flows/queries/outcomes.ts';
import { findOrphans, listStatuses, readSignals } from '../flows/queries/status.ts';
import { storedReplies } from '../flows/read/forge-replies.ts';
import { readFleetOrders } from '../flows/store/orders.ts';
import { LEDGER, lookupsFor, PAUSES } from '../flows/store/partitions.ts';
import type { Caller } from './access/caller.ts';
import { isApplicationNamed } from './filter.ts';
import { RequestRefused, unknownApplication } from './refusal.ts';

/** All that is stored of one watch, as far as the caller may see it. */
export interface WatchView {
  status: WatchStatus;
  result: RecordedResult;
  record: WatchRecord;
  pause?: Pause;
  /** Stands for this record and pause, which may be newer than the status. */
  seen: string;
  /** By the tag of each request for approval: what it changes, as far as the store knows. */
  changes: Map<string | undefined, Changes>;
}

// What is derived from the cache's array, or from one of its statuses, is kept for as long as that is.
const fleetsByGrants = new WeakMap<object, Map<string, readonly WatchStatus[]>>();
const statusesByGrants = new Map<string, WeakMap<WatchStatus, WatchStatus | undefined>>();

const environmentsAmong = oncePer(
  (all: readonly WatchStatus[]) =>
    new Map(
      all.flatMap((status) => (status.environment ? [[applicationKey(status), status.environment]] : [])),
    ),
);

/** The store as one caller may see it. The API and the console read through nothing else. */
export class VisibleFleet {
  readonly rights: Rights;
  readonly viewer: Viewer;
  /** In the order of their keys, and without what tells of Applications that the caller may not view. */
  readonly statuses: readonly WatchStatus[];
  /** Never show these. An order on an Application that the caller may not view goes into its journal. */
  readonly unfiltered: readonly WatchStatus[];
  readonly #context: StoreContext;

  constructor(context: StoreContext, caller: Caller, all: readonly WatchStatus[]) {
    const rights = new Rights(context.config, caller, (target) =>
      environmentsAmong(all).get(applicationKey(target)),
    );
    const viewer: Viewer = {
      seesAll: rights.mayEverywhere('view'),
      mayView: (target) => rights.may('view', target),
    };
    [this.rights, this.viewer, this.#context] = [rights, viewer, context];
    this.statuses = this.unfiltered = all;
    if (viewer.seesAll) return;

    const grants = JSON.stringify(rights.grants);
    const known = remember(
      statusesByGrants,
      grants,
      () => new WeakMap<WatchStatus, WatchStatus | undefined>(),
    );
    const visible = (status: WatchStatus): WatchStatus | undefined =>
      remember(known, status, () => (viewer.mayView(status) ? visibleTo(status, viewer) : undefined));
    const byGrants = remember(fleetsByGrants, all, () => new Map<string, readonly WatchStatus[]>());
    this.statuses = remember(byGrants, grants, () => all.flatMap((status) => visible(status) ?? []));
  }

  /** The statuses of one Application, read afresh. One that the caller may not view is refused as if it did not exist. */
  async application(application: string, instance?: string): Promise<NonEmpty<WatchStatus>> {
    const { config, store } = this.#context;
    const targets = config.argocd
      .map(({ name }) => ({ instance: name, application }))
      .filter((target) => target.instance === (instance ?? target.instance) && this.viewer.mayView(target));
    const lists = await Promise.all(targets.map((target) => listStatuses(store, applicationKey(target))));
    const [first, ...others] = lists
      .flat()
      .filter((status) => status.application === application)
      .map((status) => visibleTo(status, this.viewer));
    if (first) return [first, ...others];
    throw unknownApplication(application);
  }

  async watches(statuses: readonly WatchStatus[]): Promise<WatchView[]> {
    if (statuses.length === 0) return [];
    const [{ store }, ids] = [this.#context, statuses.map(recordIdOfStatus)];
    const [entries, pauses] = await Promise.all([
      store.get(
        LEDGER,
        ids.flatMap((id) => id?.key ?? []),
      ),
      store.list(PAUSES),
    ]);
    const views = statuses.map(async (status, index) => {
      const id = ids[index];
      const record = (id && recordAmong(entries, id)) ?? EMPTY_RECORD;
      const approvals = record.approvals?.map((request) => ({
        ...request,
        evidence: visibleEvidence(request.evidence, this.viewer),
      }));
      const pause = pauseAmong(pauses, status, this.#context.config.environments);
      return {
        status,
        result: recordedResultOf(status, this.viewer),
        record: { ...record, approvals },
        pause,
        seen: seenOf(status, record, pause),
        changes: await this.#changesOfRequests(status, record),
      };
    });
    return Promise.all(views);
  }

  async orphans(): Promise<Orphan[]> {
    return (await findOrphans(this.#context.store, '', this.unfiltered)).filter((orphan) =>
      this.viewer.mayView(orphan),
    );
  }

  /** Those that cover a watch which the caller may view. */
  async blocks(): Promise<Block[]> {
    const { blocks } = await readFleetOrders(this.#context.store);
    if (this.viewer.seesAll) return blocks;
    const covers = (block: Block): boolean =>
      this.statuses.some(
        (status) => status.artifact?.repository === block.repository && blocksOn([block], status).length > 0,
      );
    return blocks.filter(covers).map((block) => ({ ...block, applications: undefined }));
  }

  /** Only for a caller who may view everything. */
  exportPage(cursor: ExportCursor | undefined): ReturnType<typeof exportPage> {
    if (this.viewer.seesAll) return exportPage(this.#context, this.statuses, cursor);
    throw new RequestRefused(
      403,
      'An export has every Application. Ask for an entry in access.grants that can "view" them all.',
    );
  }

  changes(statuses: readonly WatchStatus[], alias: string | undefined, ask: AskForge): Promise<Changes[]> {
    return findChanges(this.#context, statuses, alias, ask);
  }

  history(statuses: readonly WatchStatus[]): Promise<RecordedResult[]> {
    return historyOf(this.#context, this.viewer, statuses);
  }

  /** Show an event through `resultOfEvent` or `auditEventOf`, which leave out what the caller may not view. */
  journal(query: Omit<JournalQuery, 'viewer'>): Promise<JournalPage> {
    return readJournal(this.#context, { ...query, viewer: this.viewer });
  }

  /** Like `journal`, for the Applications that `written` names, or else for all that the caller may view. */
  async journalOf(
    written: string | undefined,
    query: Omit<JournalQuery, 'viewer' | 'applications'>,
  ): Promise<JournalPage> {
    if (!written && this.viewer.seesAll) return this.journal(query);
    if (written?.includes('/'))
      return this.journal({ ...query, applications: this.#mayViewAny(written) ? [written] : [] });
    const { applications, isWhole } = await applicationsInJournal(this.#context, this.viewer, this.statuses);
    const names = unique(applications.map(({ application }) => application)).filter((one) =>
      isApplicationNamed(one, written ?? null),
    );
    return this.journal({ ...query, applications: written || isWhole ? names : undefined });
  }

  async outcomes(): Promise<RecentOutcomes> {
    const { events, since } = await recentOutcomes(this.#context);
    return {
      since,
      events: this.viewer.seesAll ? events : events.filter((event) => mayViewEvent(this.viewer, event)),
    };
  }

  /** Whether `[NAMESPACE/]NAME` is watched or in the journal, and the caller may view it. */
  async knows(written: string): Promise<boolean> {
    const { applications } = await applicationsInJournal(this.#context, this.viewer, this.statuses);
    return (
      applications.some(({ application }) => isApplicationNamed(application, written)) ||
      hasEvents(this.#context, this.viewer, written)
    );
  }

  async #changesOfRequests(
    status: WatchStatus,
    { approvals = [], askedPin }: WatchRecord,
  ): Promise<WatchView['changes']> {
    const tags = [askedPin, ...approvalsAskedFor(status.waits)].map((one) => one?.version?.tag);
    const all = approvals
      .filter(({ version }) => tags.includes(version.tag))
      .map(
        async ({ replaces: from, version: to }) =>
          [
            to.tag,
            await changesOf(status, 'waiting', { status, from, to }, storedReplies(this.#context)),
          ] as const,
      );
    return new Map(await Promise.all(all));
  }

  #mayViewAny(application: string): boolean {
    return this.#context.config.argocd.some(({ name }) =>
      this.viewer.mayView({ instance: name, application }),
    );
  }

  /** By watch. */
  lookups(id: string, statuses: readonly WatchStatus[]): Promise<Map<string, VersionLookup>> {
    return this.#context.store.get(lookupsFor(id), statuses.map(watchKey));
  }

  /** The last sweeps and events. They count and name only what the caller may view. */
  async signals(): Promise<Signals> {
    const signals = await readSignals(this.#context.store);
    if (this.viewer.seesAll) return signals;
    const byInstance = groupBy(this.statuses, ({ instance }) => instance);
    const sweeps = Object.entries(signals.sweeps).flatMap(
      ([instance, { at, error }]): [string, SweepRecord][] => {
        const own = byInstance.get(instance);
        if (!own) return [];
        const applications = new Set(own.map(({ application }) => application)).size;
        return [
          [
            instance,
            { at, applications, images: own.length, error: error && 'The sweep failed. The log says why.' },
          ],
        ];
      },
    );
    const repositories = new Set(this.statuses.map(({ artifact }) => artifact?.repository));
    const senders = Object.entries(signals.senders).filter(([, { repository }]) =>
      repositories.has(repository),
    );
    return { sweeps: Object.fromEntries(sweeps), senders: Object.fromEntries(senders) };
  }
}
