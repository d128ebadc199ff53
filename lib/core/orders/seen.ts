import { rollbackTarget } from '../ledger/rollback.ts';
import { currentEntry } from '../ledger/versions.ts';
import type { Pause } from '../model/attribution.ts';
import { fingerprint } from '../model/collections.ts';
import { formatVersion } from '../model/image.ts';
import { badInput, noLongerApplies } from '../model/order.ts';
import type { ApprovalRequest, WatchRecord } from '../model/record.ts';
import type { WatchId } from '../model/watch-id.ts';
import { describeWatch } from '../status/order-events.ts';

/** `seen` stands for what a person read of a watch. An order compares only the parts that it rests on. */

const PARTS = ['watch', 'version', 'target', 'pin', 'holds', 'pause', 'askedAt'] as const;
export type SeenPart = (typeof PARTS)[number];

const CHANGED: Record<Exclude<SeenPart, 'watch' | 'askedAt'>, string> = {
  version: 'its version has changed',
  target: 'the version to go back to has changed',
  pin: 'a pin or a rollback was given or has ended',
  holds: 'its holds have changed',
  pause: 'a pause was given or has ended',
};

const short = (...values: unknown[]): string => fingerprint(...values).slice(0, 6);

function partsOf(watch: WatchId, record: WatchRecord, paused: Pause | undefined): Record<SeenPart, string> {
  const { askedPin, pin, rollback, holds, approvals = [] } = record;
  return {
    watch: short(watch.application, watch.alias),
    version: short(currentEntry(record)?.id),
    target: short(formatVersion(rollbackTarget(record) ?? {})),
    pin: short((askedPin ?? pin)?.at, rollback?.at),
    holds: short(holds.map(({ version }) => formatVersion(version))),
    pause: short(paused?.at),
    // A time, so that a push of another version does not spoil an answer.
    askedAt: Math.floor(Math.max(0, ...approvals.map(({ at }) => at))).toString(36),
  };
}

export function seenOf(watch: WatchId, record: WatchRecord, paused: Pause | undefined): string {
  const parts = partsOf(watch, record, paused);
  return PARTS.map((part) => parts[part]).join('-');
}

function parse(seen: string): Record<SeenPart, string> {
  const values = seen.split('-');
  if (values.length !== PARTS.length)
    throw badInput('"seen" must be the value of that name in a result, as it is.');
  return Object.fromEntries(PARTS.map((part, index) => [part, values[index]])) as Record<SeenPart, string>;
}

export const isSeenOf = (seen: string, { application, alias }: WatchId): boolean =>
  parse(seen).watch === short(application, alias);

/** Whether a request for approval was there already when the person looked. */
export const wasSeen = (seen: string, { at }: ApprovalRequest): boolean =>
  Math.floor(at) <= Number.parseInt(parse(seen).askedAt, 36);

export type Basis = keyof typeof CHANGED;

/** Fails if one of those parts is no longer as the person saw it. */
export function assertAsSeen(
  seen: string | undefined,
  { status, record, paused }: { status: WatchId; record: WatchRecord; paused?: Pause },
  parts: readonly Basis[],
): void {
  if (!seen || !isSeenOf(seen, status)) return;
  const [then, now] = [parse(seen), partsOf(status, record, paused)];
  const changed = parts.find((part) => then[part] !== now[part]);
  if (!changed) return;
  const current = currentEntry(record)?.version;
  throw noLongerApplies(
    `Nothing was done to ${describeWatch(status)}, because ${CHANGED[changed]} since you looked.${current ? ` It is on ${formatVersion(current)} now.` : ''}`,
  );
}
