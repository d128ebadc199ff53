import pLimit from 'p-limit';
import {
  chunksBySize,
  compareText,
  fingerprint,
  groupBy,
  jsonBytes,
  unique,
} from '../../core/model/collections.ts';
import { DAY } from '../../core/model/duration.ts';
import type { JournalEvent, NewEvent, PositionedEvent } from '../../core/model/journal.ts';
import type { KeyRange, Store, StoreChange, StoreEntry } from '../../core/model/ports/store.ts';
import { blankStatus } from '../../core/model/watch-status.ts';
import { outweighingFailure } from '../../core/status/outcome.ts';
import type { StoreContext } from '../context.ts';
import { JOURNAL_POSITIONS, journalPart, type JournalPlace } from './partitions.ts';

/**
 * The journal's events, each stored once for every view that has it, under a key that sorts by time. A page of a view
 * is therefore the end of a few ranges of keys, however long the journal is. Events of one moment share an entry, since
 * DynamoDB bills each entry as a KB at least.
 */

// One partition key of DynamoDB takes 1,000 writes a second.
const PARTS = Array.from('01234567');
// An event is found again only after a crash, and then within the retries of its message.
const POSITION_KEPT_MS = 2 * DAY;
const ENTRY_BYTES = 16_000;
const SMALLEST_READ = 10;
const LARGEST_READ = 200;

export const OUTCOMES_KEPT_MS = 30 * DAY;

/** The events of all Applications, only people's orders, only removals, only the outcomes of rollouts, or those of some. */
export type JournalView = 'all' | 'orders' | 'removed' | 'outcomes' | { applications: readonly string[] };

interface Range {
  part: string;
  prefix: string;
}

function rangeOf(application: string): Range {
  const id = fingerprint(application);
  return {
    part: PARTS[Number.parseInt(id.charAt(0), 16) % PARTS.length] ?? '',
    prefix: `${id.slice(0, 16)}/`,
  };
}

export const timeKey = (at: number): string => String(Math.max(Math.floor(at), 0)).padStart(15, '0');

/** `index` keeps the order of events that are stored together. */
export const positionOf = ({ at, id }: JournalEvent, index = 0): string =>
  `${timeKey(at)}-${String(index).padStart(5, '0')}-${fingerprint(id).slice(0, 8)}`;

/** Equal for a hundred events that were stored together. An entry has those of one stretch, which bounds what a page reads. */
const stretchOf = (position: string): string => position.slice(0, '000000000000000-000'.length);

export const isPosition = (text: string): boolean => /^\d{15}-\d{5,}-[\da-f]{8}$/.test(text);

/** A deployment, a failed rollout or an arrival of commits, with no more than it takes to count it. */
function briefOutcome({ id, at, event, status, commits }: JournalEvent): JournalEvent | undefined {
  const brief = blankStatus(status, status.instanceId, at);
  if (event === 'deployed' || event === 'commits-arrived') return { id, at, event, commits, status: brief };
  const { update, rollout } = status;
  const isFailure =
    event === 'failed' && !!outweighingFailure(status) && rollout.failure?.cause !== 'blocked';
  // A rollback may come before the failure is an event. Where both are, they count as one by their version.
  const failed = isFailure
    ? rollout.failure?.version
    : event === 'rolled-back' && update?.isForFailure && update.from;
  return isFailure || failed
    ? { id, at, event: 'failed', status: { ...brief, current: failed || undefined } }
    : undefined;
}

/** One event in one view. */
interface Copy extends Range {
  positioned: PositionedEvent;
  expiresAt: number;
}

function copiesOf(position: string, event: JournalEvent, retentionMs: number): Copy[] {
  const { part, prefix } = rangeOf(event.status.application);
  const copy = (into: string, value = event, keptMs = retentionMs): Copy => ({
    part,
    prefix: into,
    positioned: [position, value],
    expiresAt: event.at + keptMs,
  });
  const outcome = briefOutcome(event);
  return [
    copy(prefix),
    copy('all/'),
    event.order ? copy('orders/') : [],
    event.event === 'removed' ? copy('removed/') : [],
    outcome ? copy('outcomes/', outcome, Math.min(retentionMs, OUTCOMES_KEPT_MS)) : [],
  ].flat();
}

/** A key begins with the entry's first position, and names the others, so that no entry replaces one with other events. */
function entriesOf(copies: readonly Copy[]): StoreEntry<PositionedEvent[]>[] {
  const stretches = groupBy(copies, ({ prefix, positioned: [position] }) => prefix + stretchOf(position));
  return [...stretches.values()]
    .flatMap((some) => chunksBySize(some, ({ positioned }) => jsonBytes(positioned), ENTRY_BYTES))
    .map((some) => {
      const [{ prefix, expiresAt }, value] = [some[0], some.map(({ positioned }) => positioned)];
      const positions = value.map(([position]) => position).sort();
      return { key: `${prefix}${positions[0]}-${fingerprint(positions).slice(0, 12)}`, value, expiresAt };
    });
}

/** An event that is stored again at the same position is still read once. */
export async function putEvents(
  { store, config }: StoreContext,
  events: readonly { event: JournalEvent; position: string }[],
): Promise<void> {
  const copies = events.flatMap(({ event, position }) => copiesOf(position, event, config.journal.retention));
  await Promise.all(
    [...groupBy(copies, ({ part }) => part)].map(([part, some]) =>
      store.put(journalPart(part), entriesOf(some)),
    ),
  );
}

/** An event whose id is in the journal already keeps its first time and place, and so counts once. */
export async function appendEvents(context: StoreContext, found: readonly NewEvent[]): Promise<void> {
  if (found.length === 0) return;
  const at = context.clock.now();
  const places = new Map(
    found.map((event, index) => [event.id, { at, position: positionOf({ ...event, at }, index) }]),
  );
  const claim = (known: unknown, id: string): StoreChange<JournalPlace> => {
    const value = known ? undefined : places.get(id);
    return value && { value, expiresAt: at + POSITION_KEPT_MS };
  };
  const unknown = new Map(found.map(({ id }) => [id, undefined]));
  const first = await context.store.update(JOURNAL_POSITIONS, [...places.keys()], claim, unknown);
  await putEvents(
    context,
    found.flatMap((event) => {
      const place = first.get(event.id) ?? places.get(event.id);
      return place ? { event: { ...event, at: place.at }, position: place.position } : [];
    }),
  );
}

async function* entriesIn(
  store: Store,
  { part, prefix }: Range,
  { after, before }: KeyRange,
  firstRead: number,
): AsyncGenerator<[stretch: string, events: PositionedEvent[]]> {
  for (let [end, limit] = [prefix + before, firstRead]; ; limit = Math.min(2 * limit, LARGEST_READ)) {
    const page = await store.last(journalPart(part), { after: prefix + after, before: end }, limit);
    for (const [key, events] of page) yield [stretchOf(key.slice(prefix.length)), events];
    if (page.length < limit) return;
    end = page.at(-1)?.[0] ?? '';
  }
}

/** Newest first. The entries of one stretch may overlap, so they are read together. */
async function* eventsIn(
  store: Store,
  range: Range,
  keys: KeyRange,
  firstRead: number,
): AsyncGenerator<PositionedEvent, undefined> {
  let [open, byPosition] = ['', new Map<string, JournalEvent>()];
  const inOrder = (): PositionedEvent[] =>
    [...byPosition].filter(([position]) => position < keys.before).sort(([a], [b]) => compareText(b, a));
  for await (const [stretch, events] of entriesIn(store, range, keys, firstRead)) {
    if (stretch !== open) {
      yield* inOrder();
      [open, byPosition] = [stretch, new Map()];
    }
    for (const [position, event] of events) byPosition.set(position, event);
  }
  yield* inOrder();
}

/** Newest first, from before the position `cursor` back to the time `since`. `expected` is how many the caller means to take. */
export async function* eventsOfView(
  { store, clock, config }: StoreContext,
  view: JournalView,
  { since = 0, cursor = '~', expected }: { since?: number; cursor?: string; expected: number },
): AsyncGenerator<PositionedEvent> {
  const ranges =
    typeof view === 'string'
      ? PARTS.map((part) => ({ part, prefix: `${view}/` }))
      : unique(view.applications).map(rangeOf);
  const keys = { after: timeKey(Math.max(since, clock.now() - config.journal.retention)), before: cursor };
  if (keys.after >= keys.before) return;
  const firstRead = Math.min(
    Math.max(Math.ceil((2 * expected) / ranges.length), SMALLEST_READ),
    LARGEST_READ,
  );
  const streams = await pLimit(32).map(ranges, async (range) => {
    const events = eventsIn(store, range, keys, firstRead);
    return { events, head: (await events.next()).value };
  });
  while (streams.length > 0) {
    const newest = streams.reduce((a, b) => ((b.head?.[0] ?? '') > (a.head?.[0] ?? '') ? b : a));
    if (!newest.head) return;
    yield newest.head;
    newest.head = (await newest.events.next()).value;
  }
}
