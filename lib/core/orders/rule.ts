import { writesUnderWay } from '../ledger/writes.ts';
import type { Pause } from '../model/attribution.ts';
import type { Block } from '../model/block.ts';
import { formatVersion, type Version } from '../model/image.ts';
import type { NewEvent } from '../model/journal.ts';
import { badInput, noLongerApplies, type Order } from '../model/order.ts';
import type { WatchRecord } from '../model/record.ts';
import type { WatchStatus } from '../model/watch-status.ts';
import { describeWatch } from '../status/order-events.ts';
import type { Basis } from './seen.ts';

/** All that is stored of a watch that an order names. */
export interface OrderedWatch {
  status: WatchStatus;
  record: WatchRecord;
  paused?: Pause;
  /** The blocks that cover it. */
  blocked: Block[];
}

/** What an order does to one watch. */
export interface OrderChange {
  watch: WatchStatus;
  message: string;
  /** The version that the order is about. */
  version?: Version;
  /** A sentence on the order in force that it takes the place of, for the answer. */
  replaces?: string;
  /** The earlier orders that it ends. */
  dropped?: NewEvent[];
}

export interface OrderOutcome {
  /** False if things already were as asked. */
  changed: boolean;
  /** For the person who asked. */
  message: string;
  changes: OrderChange[];
}

/** An order that changes the records of watches. A new one is a rule, and a line in `WATCH_RULES`. */
export interface WatchRule {
  /** What must still be as the person saw it. */
  restsOn: readonly Basis[];
  /** The watches that it changes, or a sentence on why none needs to. It may fail with a refusal. */
  select(watches: readonly OrderedWatch[], order: Order): OrderedWatch[] | string;
  /** Gives the same record if the order is not needed. It is called again if the record has changed meanwhile. */
  apply(watch: OrderedWatch, order: Order): Omit<OrderChange, 'watch'> & { record: WatchRecord };
  /** For an order that a check confirms: the answer once it has. Undefined until then. */
  confirmed?(watch: OrderedWatch, order: Order): string | undefined;
}

export const alreadySo = (message: string): OrderOutcome => ({ changed: false, message, changes: [] });

/** The one watch that an order is about. */
export function onlyWatch(watches: readonly OrderedWatch[]): [OrderedWatch] {
  const valid = watches.filter(({ status }) => status.artifact);
  const [watch, ...others] = valid;
  if (!watch) throw noLongerApplies(`It has no valid watch. ${watches[0]?.status.fault?.message}`);
  if (others.length === 0) return [watch];
  const aliases = valid.map(({ status }) => status.alias).join(', ');
  throw badInput(`${watch.status.application} has several watches. Name one of: ${aliases}.`);
}

/** For the answer to an order. Empty if no write is under way. */
export function underWayNote(
  watches: readonly Pick<OrderedWatch, 'status' | 'record'>[],
  now: number,
): string {
  const writes = watches.flatMap(({ status, record }) =>
    writesUnderWay(record, now).map((version) => `${formatVersion(version)} to ${describeWatch(status)}`),
  );
  const more = writes.length > 3 ? ` and ${writes.length - 3} more` : '';
  return writes.length > 0
    ? ` A write of ${writes.slice(0, 3).join(', ')}${more} is already under way, and may land. The order applies right after it.`
    : '';
}
