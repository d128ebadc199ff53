import pLimit from 'p-limit';
import { fingerprint, groupBy, unique } from '../../core/model/collections.ts';
import { DAY } from '../../core/model/duration.ts';
import type { JournalEvent, NewEvent } from '../../core/model/journal.ts';
import type { KeyRange, Store, StoreChange } from '../../core/model/ports/store.ts';
import { blankStatus } from '../../core/model/watch-status.ts';
import { outweighingFailure } from '../../core/status/outcome.ts';
import type { StoreContext } from '../context.ts';
import { JOURNAL_POSITIONS, journalPart, type JournalPlace } from './partitions.ts';

/**
 * The journal's events, each stored once for every view that has it, under a key that sorts by time. A page of a view
 * is therefore the end of a few ranges of keys, however long the journal is.
 */

// One partition key of DynamoDB takes 1,000 writes a second.
const PARTS = Array.from('01234567');
// An event is found again only after a crash, and then within the retries of its message.
const POSITION_KEPT_MS = 2 * DAY;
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

/** Storing an event again at the same position changes nothing. */
export async function putEvents(
  { store, config }: StoreContext,
  events: readonly { event: JournalEvent; position: string }[],
): Promise<void> {
  const entries = events.flatMap(({ event, position }) => {
    const { part, prefix } = rangeOf(event.status.application);
    const prefixes = [
      prefix,
      'all/',
      event.order ? 'orders/' : [],
      event.event === 'removed' ? 'removed/' : [],
    ].flat();
    const expiresAt = event.at + config.journal.retention;
    const copies = prefixes.map((one) => ({ part, key: one + position, value: event, expiresAt }));
    const value = briefOutcome(event);
    const until = Math.min(expiresAt, event.at + OUTCOMES_KEPT_MS);
    return value ? [...copies, { part, key: `outcomes/${position}`, value, expiresAt: until }] : copies;
  });
  await Promise.all(
    [...groupBy(entries, ({ part }) => part)].map(([part, some]) => store.put(journalPart(part), some)),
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

export type PositionedEvent = [position: string, event: JournalEvent];

async function* eventsIn(
  store: Store,
  { part, prefix }: Range,
  { after, before }: KeyRange,
  firstRead: number,
): AsyncGenerator<PositionedEvent, undefined> {
  for (let [end, limit] = [prefix + before, firstRead]; ; limit = Math.min(2 * limit, LARGEST_READ)) {
    const page = await store.last(journalPart(part), { after: prefix + after, before: end }, limit);
    for (const [key, event] of page) yield [key.slice(prefix.length), event];
    if (page.length < limit) return;
    end = page.at(-1)?.[0] ?? '';
  }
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
