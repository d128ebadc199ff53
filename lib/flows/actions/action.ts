import { recordAmong } from '../../core/ledger/entries.ts';
import type { OneApplication } from '../../core/model/application.ts';
import type { Attribution } from '../../core/model/attribution.ts';
import { formatVersion, type Version } from '../../core/model/image.ts';
import type { NewEvent } from '../../core/model/journal.ts';
import { EMPTY_RECORD, type WatchRecord } from '../../core/model/record.ts';
import type { WatchId } from '../../core/model/watch-id.ts';
import { recordIdOfStatus, type WatchStatus } from '../../core/model/watch-status.ts';
import type { Artifact } from '../../core/model/watch.ts';
import { countRecordChange } from '../commit/metrics.ts';
import type { Context, StoreContext } from '../context.ts';
import { readLedger } from '../read/records.ts';
import { positionOf, putEvents } from '../store/journal.ts';
import { changeRecords, type ChangedRecord, type RecordChange } from '../store/ledger.ts';

/** An action needs the store alone: no cluster, registry or git login. */
export type ActionContext = StoreContext & Pick<Context, 'log' | 'metrics'>;

/** An action that was not taken. */
export class ActionRefused extends Error {
  readonly kind: 'bad-input' | 'unknown-application' | 'no-longer-applies';

  constructor(kind: ActionRefused['kind'], message: string) {
    super(message);
    this.kind = kind;
  }
}

/** A request whose input has been checked. */
export interface ActionOrder {
  /** Absent: every Application. */
  application?: OneApplication & Pick<WatchStatus, 'instanceId'>;
  /** The latest statuses of the watches that it names. */
  watches: readonly WatchStatus[];
  version?: Version;
  by: Attribution;
}

/** What an action did to one watch. */
export interface ActionChange {
  watch: WatchStatus;
  message: string;
  /** The version that the action is about. */
  version?: Version;
  /** The earlier orders that it ended. */
  dropped?: NewEvent[];
}

export interface ActionOutcome {
  /** False if things already were as asked. */
  changed: boolean;
  /** For the person who asked. */
  message: string;
  changes: ActionChange[];
}

/** One thing that a person can order. A new one is one file, and one line in `ACTIONS`. */
export interface Action {
  /** The parts of a request that it reads. Any other part is refused. */
  takes: readonly ('alias' | 'version' | 'all')[];
  run(context: ActionContext, order: ActionOrder): Promise<ActionOutcome>;
}

export const alreadySo = (message: string): ActionOutcome => ({ changed: false, message, changes: [] });

export const changedOne = (change: ActionChange): ActionOutcome => ({
  changed: true,
  message: change.message,
  changes: [change],
});

export const changedAll = (changes: ActionChange[]): ActionOutcome => ({
  changed: true,
  message: changes.map(({ message }) => message).join('\n'),
  changes,
});

export const describeWatch = ({ application, alias }: WatchId): string => `${application} (${alias})`;

/** The one watch that an order is about. */
export function onlyWatch(watches: readonly WatchStatus[]): WatchStatus & { artifact: Artifact } {
  const [watch, ...others] = watches.flatMap(({ artifact, ...status }) =>
    artifact ? { ...status, artifact } : [],
  );
  if (!watch)
    throw new ActionRefused('no-longer-applies', `It has no valid watch. ${watches[0]?.fault?.message}`);
  if (others.length === 0) return watch;
  const aliases = [watch, ...others].map(({ alias }) => alias).join(', ');
  throw new ActionRefused('bad-input', `${watch.application} has several watches. Name one of: ${aliases}.`);
}

/** One that is damaged, or has none, gets an empty record. */
export async function recordsOf(
  context: ActionContext,
  watches: readonly WatchStatus[],
): Promise<(watch: WatchStatus) => WatchRecord> {
  const entries = await readLedger(
    context,
    watches.flatMap((watch) => recordIdOfStatus(watch) ?? []),
  );
  return (watch) => {
    const id = recordIdOfStatus(watch);
    return (id && recordAmong(entries, id)) ?? EMPTY_RECORD;
  };
}

/** Changes a watch's record by a conditional write. `change` may throw a refusal. */
export async function changeWatch(
  context: ActionContext,
  watch: WatchStatus,
  change: RecordChange,
): Promise<ChangedRecord> {
  const ids = [recordIdOfStatus(watch) ?? []].flat();
  const entries = await readLedger(context, ids);
  const [changed] = (
    await changeRecords(
      context,
      ids.map((id) => ({ id, change, seen: entries.get(id.key) })),
    )
  ).values();
  if (!changed) {
    const advice = `Run "tagwire retry ${watch.application}" to start it afresh.`;
    throw new ActionRefused(
      'no-longer-applies',
      `The record of ${describeWatch(watch)} is damaged. ${advice}`,
    );
  }
  countRecordChange(context.metrics, changed);
  return changed;
}

/** A change as programs get it. */
export function namedChange({
  watch: { instance, application, alias },
  version,
}: ActionChange): WatchId & { version?: string } {
  return { instance, application, alias, version: version && formatVersion(version) };
}

/** Enters orders in the log and the journal. Each is given once, so none needs the guard against repeats. */
export async function recordOrders(context: ActionContext, orders: readonly NewEvent[]): Promise<void> {
  const at = context.clock.now();
  for (const {
    event,
    status: { instance, application, update },
    order,
  } of orders)
    context.log.info(update?.detail ?? '', {
      event,
      action: order?.name,
      ...(instance && { instance, application }),
      actor: order?.actor,
      note: order?.note,
    });
  const events = orders.map((order) => ({ ...order, at }));
  await putEvents(
    context,
    events.map((event, index) => ({ event, position: positionOf(event, index) })),
  );
}
