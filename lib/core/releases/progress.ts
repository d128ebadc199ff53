import { whyRollbackIsDue } from '../ledger/rollback.ts';
import { deployedEntries } from '../ledger/taken-back.ts';
import { unpassedOf } from '../ledger/verifications.ts';
import { currentEntry, isRollback } from '../ledger/versions.ts';
import { blockOf, type Block } from '../model/block.ts';
import { MINUTE } from '../model/duration.ts';
import type { Version } from '../model/image.ts';
import type { WatchRecord } from '../model/record.ts';
import type {
  Part,
  PartState,
  ReleaseFacts,
  ReleaseRead,
  ReleaseState,
  ReleaseWait,
} from '../model/release.ts';

/** How far a release has come. It follows from the ledger alone, so nothing is lost in a crash halfway. */

// A rollback that is slow to turn healthy does not keep the next one waiting for longer.
const GOING_BACK_MS = 2 * MINUTE;
// Nor does a member that has failed wait longer for later ones to go back.
const FAILED_FOR_MS = 10 * MINUTE;

export interface PartProgress extends Part {
  state: PartState;
  /** Why it keeps the whole release from going on. It completes a sentence that starts with the member. */
  holds?: string;
  /** Its failure takes the release back. */
  reverses?: boolean;
  /** It is where the release has failed. */
  isCause?: boolean;
  /** When its version was written or failed. */
  at?: number;
}

/** A person's order on one member holds all of them. */
export function whyHeld(
  record: WatchRecord,
  paused: boolean,
  blocked: readonly Block[],
  version: Version,
): string | undefined {
  if (paused || record.gates?.settings.pause) return 'is paused';
  if (record.pin ?? record.askedPin) return 'is pinned';
  if (record.rollback) return 'is being rolled back';
  return blockOf(blocked, version) && `has ${version.tag} blocked`;
}

function stateOfPart(
  part: Part,
  record: WatchRecord,
  now: number,
): Pick<PartProgress, 'state' | 'reverses' | 'isCause' | 'at'> {
  const [entries, current] = [deployedEntries(record), currentEntry(record)];
  const later = entries.slice(entries.findIndex(({ id }) => id === part.after) + 1);
  const moved = part.moves ? later.find(({ version }) => version.tag === part.to.tag) : undefined;
  if (!moved) {
    if (current && current.version.tag !== part.from.tag) return { state: 'left' };
    if (part.moves) return { state: 'due' };
    // Its version may have been written just before this combination began.
    if (current?.state === 'written') return { state: 'rolling-out', at: current.at };
    return { state: current?.state === 'failed' ? 'failed' : 'stays' };
  }
  const rollout = { ...part.rollout, pause: false };
  if (moved === current) {
    if (moved.state === 'failed')
      return {
        state: 'failed',
        isCause: true,
        reverses: !!whyRollbackIsDue(record, rollout, 'failed'),
        at: moved.failure?.at,
      };
    return {
      state: moved.state === 'healthy' && unpassedOf(moved, rollout).length === 0 ? 'healthy' : 'rolling-out',
      at: moved.at,
    };
  }
  const back = later[later.indexOf(moved) + 1];
  if (!back || !isRollback(back)) return { state: 'left' };
  const { cause } = back.write ?? {};
  const isCause = !cause && !!moved.failure?.blamed;
  const isUnderWay = back === current && back.state === 'written' && now < back.at + GOING_BACK_MS;
  return {
    state: isUnderWay ? 'going-back' : 'rolled-back',
    isCause,
    reverses: cause === 'release' || isCause,
  };
}

export function progressOf({ record: { run }, parts }: ReleaseRead, now: number): PartProgress[] {
  return (run?.parts ?? []).map((part, index) => {
    const { record, paused = false, blocked = [] } = parts[index] ?? {};
    if (!record) return { ...part, state: 'due', holds: 'has a damaged record' };
    return { ...part, ...stateOfPart(part, record, now), holds: whyHeld(record, paused, blocked, part.to) };
  });
}

const isOut = ({ state, moves }: PartProgress): boolean =>
  moves && ['rolling-out', 'healthy', 'failed'].includes(state);

/** Those that have yet to go back, or are doing so. One that a person holds stays where it is. */
const goingBack = (parts: readonly PartProgress[]): PartProgress[] =>
  parts.filter((part) => part.state === 'going-back' || (isOut(part) && !part.holds));

export function stateOfRun(parts: readonly PartProgress[]): ReleaseState {
  const has = (...states: PartState[]): boolean =>
    parts.some(({ state, moves }) => moves && states.includes(state));
  if (parts.some(({ reverses }) => reverses))
    return goingBack(parts).length > 0 ? 'rolling-back' : 'rolled-back';
  if (has('left', 'going-back', 'rolled-back') || (has('due') && parts.some(({ state }) => state === 'left')))
    return 'stopped';
  if (has('failed')) return 'failed';
  return has('due', 'rolling-out') ? 'rolling-out' : 'done';
}

const WHY_WAITED_FOR: Partial<Record<PartState, string>> = {
  due: 'goes first',
  'rolling-out': 'is not healthy yet',
  failed: 'has failed',
  'going-back': 'was rolled back',
  'rolled-back': 'was rolled back',
  left: 'was set to another version',
};

/** What a part of that order waits for. A failure stops all that is left, whatever its order. */
export function waitOfOrder(parts: readonly PartProgress[], order: number): ReleaseWait | undefined {
  const stops = ({ state, moves }: PartProgress): boolean =>
    ['going-back', 'rolled-back', 'left'].includes(state) || (moves && state === 'failed');
  const earlier = parts
    .filter((part) => part.order < order && WHY_WAITED_FOR[part.state])
    .sort((a, b) => a.order - b.order);
  const stopping = parts.find(({ isCause }) => isCause) ?? parts.find(stops);
  const holding = stopping ? undefined : parts.find(({ holds }) => holds);
  const cause = stopping ?? holding ?? earlier[0];
  return (
    cause && {
      cause: 'member',
      member: cause.application,
      why: holding?.holds ?? WHY_WAITED_FOR[cause.isCause ? 'failed' : cause.state] ?? '',
    }
  );
}

/** Those whose turn it is to be written, forward or back. */
export function partsInTurn(parts: readonly PartProgress[]): PartProgress[] {
  if (stateOfRun(parts) !== 'rolling-back')
    return parts.filter(({ state, order }) => state === 'due' && !waitOfOrder(parts, order));
  const last = Math.max(...goingBack(parts).map(({ order }) => order));
  return goingBack(parts).filter((part) => part.order === last && isOut(part));
}

/** The highest order goes back first. */
export function turnBack(
  parts: readonly PartProgress[],
  own: PartProgress,
  now: number,
): Pick<ReleaseFacts, 'back' | 'keepsFailed'> {
  if (stateOfRun(parts) !== 'rolling-back' || !isOut(own)) return {};
  if (partsInTurn(parts).includes(own)) return { back: own.from };
  return own.state === 'failed' && now > (own.at ?? 0) + FAILED_FOR_MS ? {} : { keepsFailed: true };
}
