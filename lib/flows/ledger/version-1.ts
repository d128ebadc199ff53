import type { WatchRecord } from '../../core/model/record.ts';
import type { ProposedV1 } from '../../core/ledger/version-1.ts';
import { remember, unique } from '../../core/model/collections.ts';
import type { Clock } from '../../core/model/ports/platform.ts';
import type { Entries, Partition, Store } from '../../core/model/ports/store.ts';
import { HISTORY, RESULTS } from '../partitions.ts';
import {
  historyOverlay,
  ledgerOverlay,
  OLD_PARTITIONS,
  readMigrationProgress,
  readOldProposals,
  resultsOverlay,
  targetsOverlay,
  type Overlay,
  type ReadOld,
} from './version-1-data.ts';

/** The data of format version 1 is left untouched, and laid over every read, until a sweep has migrated it. */

/** Which entries a call of the store is about. */
interface Wanted {
  read: ReadOld;
  has(key: string): boolean;
}

function layOver<T>(entries: Entries<T>, overlay: Overlay<T> | undefined): Entries<T> {
  if (!overlay || (overlay.merges.size === 0 && overlay.damaged.length === 0)) return entries;
  const merged = [...overlay.merges].map(([key, merge]) => [key, merge(entries.get(key))] as const);
  const inOrder = [...new Map([...entries, ...merged])].sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.assign(new Map(inOrder), { damaged: unique([...entries.damaged, ...overlay.damaged]) });
}

class OldData {
  readonly #store: Store;
  readonly #clock: Clock;
  #isFinished = false;
  #proposals: Map<string, ProposedV1> | undefined;

  constructor(store: Store, clock: Clock) {
    this.#store = store;
    this.#clock = clock;
  }

  async overlayAt<T>(partition: Partition<T>, keys: readonly string[]): Promise<Overlay<T> | undefined> {
    if (keys.length === 0) return undefined;
    const wanted = new Set(keys);
    return this.overlay(partition, {
      read: (old) => this.#store.get(old, keys),
      has: (key) => wanted.has(key),
    });
  }

  /** Undefined if the partition has no old counterpart, or the old data is gone. */
  async overlay<T>({ name }: Partition<T>, wanted: Wanted): Promise<Overlay<T> | undefined> {
    const lane = /^targets#(.+)/.exec(name)?.[1];
    if (this.#isFinished || !(lane || name in OLD_PARTITIONS)) return undefined;
    const progress = await readMigrationProgress(this.#store);
    this.#isFinished = !!progress?.finished;
    if (this.#isFinished) return undefined;

    const read = (): Promise<unknown> => {
      if (lane) return targetsOverlay(wanted.read, lane);
      if (name === RESULTS.name) return resultsOverlay(wanted.read);
      if (name === HISTORY.name) return historyOverlay(wanted.read);
      return this.#ledgerOverlay(wanted, !!progress);
    };
    return (await read()) as Overlay<T>;
  }

  /** Proposals are costly to find, so they are laid over only until they have been copied. */
  async #ledgerOverlay(wanted: Wanted, isCopied: boolean): Promise<Overlay<WatchRecord>> {
    const proposals = isCopied ? [] : (this.#proposals ??= await readOldProposals(this.#store));
    return ledgerOverlay(
      wanted.read,
      new Map([...proposals].filter(([key]) => wanted.has(key))),
      this.#clock.now(),
    );
  }
}

/** Each call reads the old data first, since that is deleted only once it has been copied. */
function viewOf(store: Store, oldData: OldData): Store {
  return {
    put: (partition, entries) => store.put(partition, entries),
    async get(partition, keys) {
      const overlay = await oldData.overlayAt(partition, keys);
      return layOver(await store.get(partition, keys), overlay);
    },
    async list(partition, prefix = '') {
      const overlay = await oldData.overlay(partition, {
        read: (old) => store.list(old, prefix),
        has: (key) => key.startsWith(prefix),
      });
      return layOver(await store.list(partition, prefix), overlay);
    },
    async update(partition, keys, change, seen) {
      const overlay = await oldData.overlayAt(partition, keys);
      const changeMerged: typeof change = (value, key) =>
        change(overlay?.merges.get(key)?.(value) ?? value, key);
      const changed = await store.update(partition, keys, changeMerged, seen);
      return layOver(changed, overlay);
    },
    async delete(partition, keys) {
      const hasOldData = !!(await oldData.overlayAt(partition, keys));
      const old = hasOldData ? (OLD_PARTITIONS[partition.name] ?? []) : [];
      await Promise.all([partition, ...old].map((from) => store.delete(from, keys)));
    },
  };
}

const views = new WeakMap<Store, Store>();

/** The store as if the data of version 1 had been migrated already. A view is its own view. */
export function withVersion1(store: Store, clock: Clock): Store {
  const view = remember(views, store, () => viewOf(store, new OldData(store, clock)));
  views.set(view, view);
  return view;
}
