import { hasOrders, isWholeEntry, recordAmong } from '../ledger/entries.ts';
import { isOrderedHold } from '../ledger/holds.ts';
import type { OneApplication } from '../model/application.ts';
import { describeAttribution, type Attribution } from '../model/attribution.ts';
import type { Block } from '../model/block.ts';
import { formatVersion } from '../model/image.ts';
import type { KnownInstance } from '../model/instance-rename.ts';
import type { Entries } from '../model/ports/store.ts';
import type { LedgerEntry, WatchRecord } from '../model/record.ts';
import {
  environmentOfPauseKey,
  EVERYTHING,
  parseWatchKey,
  pauseKey,
  type RecordId,
} from '../model/watch-id.ts';
import type { WatchStatus } from '../model/watch-status.ts';
import { excerpt } from '../model/words.ts';
import { wholeOf } from '../status/order-events.ts';

/** Orders whose watch or Application is gone, as after a rename or a typo. They hold again if it comes back. */
export interface Orphan extends OneApplication {
  instanceId: string;
  /** Absent for a pause. */
  record?: RecordId;
  message: string;
}

function describeOrders({ askedPin, pin = askedPin, rollback, holds }: WatchRecord): string {
  const held = holds.filter(isOrderedHold).map(({ version }) => formatVersion(version));
  return [
    pin && `a pin to ${formatVersion(pin.version)} ${describeAttribution(pin)}`,
    rollback && `a rollback ${describeAttribution(rollback)}`,
    held.length > 0 && `a hold on ${excerpt(held.join(', '), 200)}`,
  ]
    .filter(Boolean)
    .join(', and ');
}

/** `watched` are the watches that exist, with the record that each has. `instances` are by id. */
export function orphansAmong(
  watched: readonly { instanceId: string; application: string; record?: RecordId }[],
  entries: Entries<LedgerEntry>,
  pauses: ReadonlyMap<string, Attribution>,
  instances: ReadonlyMap<string, KnownInstance>,
): Orphan[] {
  const inUse = new Set(watched.map(({ record }) => record && recordAmong(entries, record)));
  const present = new Set([EVERYTHING, ...watched.map((one) => pauseKey(one.instanceId, one.application))]);
  function orphan(key: string, what: string, record?: RecordId): Orphan {
    const { instance: instanceId, application } = parseWatchKey(key);
    const message = `${application} ${what}. If it was renamed, order the same under the new name. "tagwire forget ${application}" ends this.`;
    return {
      instance: instances.get(instanceId)?.name ?? instanceId,
      instanceId,
      application,
      record,
      message,
    };
  }
  const ofRecords = [...entries].flatMap(([key, entry]) => {
    const records = isWholeEntry(entry) ? entry.records : [];
    const twins = records.map(({ alias = '' }) => alias);
    return records
      .filter((record) => hasOrders(record) && !inUse.has(record))
      .map((record) =>
        orphan(key, `no longer watches ${parseWatchKey(key).alias}, which has ${describeOrders(record)}`, {
          key,
          alias: record.alias ?? '',
          twins,
        }),
      );
  });
  const ofPauses = [...pauses].filter(([key]) => !present.has(key) && !environmentOfPauseKey(key));
  return [
    ...ofRecords,
    ...ofPauses.map(([key, by]) =>
      orphan(key, `is no longer watched, and was paused ${describeAttribution(by)}`),
    ),
  ];
}

export const withoutOrders = (record: WatchRecord, now: number): WatchRecord => ({
  ...record,
  pin: undefined,
  askedPin: undefined,
  rollback: undefined,
  holds: record.holds.filter((hold) => !isOrderedHold(hold)),
  goneAt: record.goneAt ?? now,
});

/** Statuses that let `forget` name an Application which has none. */
export const standInsFor = (orphans: readonly Orphan[], application?: string): WatchStatus[] =>
  orphans
    .filter((orphan) => orphan.application === (application ?? orphan.application))
    .map((orphan) => wholeOf(orphan, 0));

/** What stands apart from the watches, as `status` and the API give it. */
export interface StandingOrders {
  blocks: (Attribution & { image: string; version: string; applications?: string[] })[];
  orphans: Pick<Orphan, 'instance' | 'application' | 'message'>[];
}

export const standingOrders = (blocks: readonly Block[], orphans: readonly Orphan[]): StandingOrders => ({
  blocks: blocks.map(({ address: image, version, applications, actor, at, note }) => ({
    image,
    version: formatVersion(version),
    applications,
    actor,
    at,
    note,
  })),
  orphans: orphans.map(({ instance, application, message }) => ({ instance, application, message })),
});
