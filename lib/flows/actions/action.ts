import type { Attribution } from '../../core/model/attribution.ts';
import type { Version } from '../../core/model/image.ts';
import type { Reason } from '../../core/model/reasons/index.ts';
import type { WatchRecord } from '../../core/model/record.ts';
import type { Result } from '../../core/model/result.ts';
import type { OneApplication } from '../asked-checks.ts';
import type { Context } from '../context.ts';
import { changeRecords, type RecordChange } from '../ledger/records.ts';
import { watchKey, type WatchId } from '../watch-check.ts';

/** An action needs the store alone: no cluster, registry or git login. */
export type ActionContext = Pick<Context, 'store' | 'clock' | 'log' | 'metrics'>;

/** An action that was not taken. Nothing was stored. */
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
  application?: OneApplication;
  /** The latest results of the watches that it names. */
  watches: readonly Result[];
  version?: Version;
  by: Attribution;
}

/** What an action did to one watch. It becomes an entry of the history. */
export interface ActionChange {
  watch: Result;
  reason: Reason;
  message: string;
  /** The version that the action is about. */
  version?: string;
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
export function onlyWatch(watches: readonly Result[]): Result {
  const [watch, ...others] = watches.filter(({ alias }) => alias !== null);
  if (!watch) throw new ActionRefused('no-longer-applies', `It has no valid watch. ${watches[0]?.message}`);
  if (others.length === 0) return watch;
  const aliases = [watch, ...others].map(({ alias }) => alias).join(', ');
  throw new ActionRefused('bad-input', `${watch.application} has several watches. Name one of: ${aliases}.`);
}

/** Changes a watch's record by a conditional write, and gives it. `change` may throw a refusal. */
export async function changeWatch(
  context: ActionContext,
  watch: WatchId,
  change: RecordChange,
): Promise<WatchRecord> {
  let changed: WatchRecord | undefined;
  await changeRecords(context, new Map([[watchKey(watch), (record) => (changed = change(record))]]));
  if (changed) return changed;
  const advice = `Run "tagwire retry ${watch.application}" to start it afresh.`;
  throw new ActionRefused('no-longer-applies', `The record of ${describeWatch(watch)} is damaged. ${advice}`);
}
