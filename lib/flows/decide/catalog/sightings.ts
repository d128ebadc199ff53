import { randomUUID } from 'node:crypto';
import { CLOCK_TOLERANCE_MS } from '../../../core/ledger/future-times.ts';
import { chunks, unique } from '../../../core/model/collections.ts';
import { DAY } from '../../../core/model/duration.ts';
import { Fault } from '../../../core/model/fault.ts';
import type { Store } from '../../../core/model/ports/store.ts';
import type { Context } from '../../context.ts';
import { digestsSeenIn, tagsSeenIn } from '../../store/partitions.ts';

/** First-seen times. They stand in for push times where a registry tells none, and date a new tag on an old image. */

const TAGS_PER_ENTRY = 2000;
// Written once the first listing is stored whole. Without it, the rest of that listing would pass for new tags.
// It has no tags, and that listing's real time.
const FIRST_LISTING = 'first-look';

// A tag that was deleted lately may be the current one, and still keeps older ones from being taken.
const DELETED_TAGS_KEPT = 3;
const TAGS_FORGOTTEN_AT_ONCE = 50;

export interface Sighting {
  at: number;
  /** The last stored listing before that, which lacked the tag. */
  absentAt: number;
}

/** Each entry holds the tags that were first seen at one time. */
type Sightings = Map<string, { at: number; tags: string[] }>;

/** A tag that a faulty listing left out would pass for a new one later, so its absence is confirmed first. */
async function forgetDeleted(
  { store }: Context,
  repository: string,
  sightings: Sightings,
  listed: readonly string[],
  isDeleted: (tag: string) => Promise<boolean>,
): Promise<void> {
  const present = new Set(listed);
  const newestFirst = [...sightings.values()].sort((a, b) => b.at - a.at).flatMap(({ tags }) => tags);
  const unlisted = newestFirst
    .filter((tag) => !present.has(tag))
    .slice(DELETED_TAGS_KEPT)
    .slice(0, TAGS_FORGOTTEN_AT_ONCE);
  const confirmed = await Promise.all(unlisted.map((tag) => isDeleted(tag).catch(() => false)));
  const deleted = new Set(unlisted.filter((_, index) => confirmed[index]));
  const keys = [...sightings]
    .filter(([, { tags }]) => tags.some((tag) => deleted.has(tag)))
    .map(([key]) => key);
  if (keys.length === 0) return;
  await store.update(tagsSeenIn(repository), keys, (entry) => {
    const tags = entry?.tags.filter((tag) => !deleted.has(tag)) ?? [];
    return entry && tags.length > 0 ? { value: { ...entry, tags } } : 'delete';
  });
}

/** By tag. Those that were there in the first listing have the time 0. */
export async function tagSightings(
  context: Context,
  repository: string,
  listed: readonly string[],
  isDeleted: (tag: string) => Promise<boolean>,
): Promise<Map<string, Sighting>> {
  const { store, clock } = context;
  const partition = tagsSeenIn(repository);
  const sightings = await store.list(partition);
  if (sightings.damaged.length > 0) {
    const advice = 'Restore the store, or run "tagwire retry" on the Application to start them afresh.';
    throw new Fault(
      'record-damaged',
      `The first-seen times of ${repository} in the store are damaged. ${advice}`,
    );
  }
  await forgetDeleted(context, repository, sightings, listed, isDeleted);
  const seen = new Map<string, number>();
  for (const { at, tags } of sightings.values()) {
    for (const tag of tags) seen.set(tag, Math.min(at, seen.get(tag) ?? at));
  }

  // Each listing comes after all earlier ones, even if a clock ran ahead for one of them.
  const latest = [...sightings.values()].reduce((most, entry) => Math.max(most, entry.at), 0);
  const at = sightings.has(FIRST_LISTING) ? Math.max(clock.now(), latest + 1) : 0;
  const fresh = listed.filter((tag) => !seen.has(tag));
  const entries = chunks(fresh, TAGS_PER_ENTRY).map((tags) => ({ key: randomUUID(), value: { at, tags } }));
  if (entries.length > 0) await store.put(partition, entries);
  if (at === 0) await store.put(partition, [{ key: FIRST_LISTING, value: { at: clock.now(), tags: [] } }]);
  for (const tag of fresh) seen.set(tag, at);

  const times = unique([...[...sightings.values()].map((one) => one.at), at]).sort((a, b) => a - b);
  const before = new Map(times.map((time, index) => [time, times[index - 1] ?? 0]));
  return new Map([...seen].map(([tag, time]) => [tag, { at: time, absentAt: before.get(time) ?? 0 }]));
}

/** All of them go, since the tags of one lost entry would pass for the newest. */
export async function discardDamagedSightings(store: Store, repository: string): Promise<void> {
  const partition = tagsSeenIn(repository);
  const sightings = await store.list(partition);
  if (sightings.damaged.length === 0) return;
  // The damage goes last, so that nothing is decided from a part of the times.
  await store.delete(partition, [...sightings.keys()]);
  await store.delete(partition, sightings.damaged);
}

// A first-seen time lasts for as long as it is asked for, and then for this long.
const UNUSED_LIFETIME_MS = 400 * DAY;
const RENEWED_AFTER_MS = 90 * DAY;
// The store does not tell when an entry expires, so a second entry has the time of its last renewal.
const RENEWAL = 'renewed#';

/** An earlier release, and an import, stored times without an end. They go once they have not been asked for as long. */
async function forgetUnusedSightings({ store }: Context, repository: string, now: number): Promise<void> {
  const partition = digestsSeenIn(repository);
  const [last] = (await store.get(partition, [RENEWAL])).values();
  if (last !== undefined && now - last < RENEWED_AFTER_MS) return;
  await store.put(partition, [{ key: RENEWAL, value: now, expiresAt: now + UNUSED_LIFETIME_MS }]);
  const all = await store.list(partition);
  const unused = [...all].filter(([key, at]) => (all.get(RENEWAL + key) ?? at) < now - UNUSED_LIFETIME_MS);
  if (unused.length > 0)
    await store.delete(
      partition,
      unused.map(([key]) => key),
    );
}

async function keptTime(
  context: Context,
  repository: string,
  key: string,
  timeAfter: (stored: number | undefined) => number,
): Promise<number> {
  const [{ store }, now, partition] = [context, context.clock.now(), digestsSeenIn(repository)];
  const stored = await store.get(partition, [key, RENEWAL + key]);
  const [value, renewedAt = 0] = [timeAfter(stored.get(key)), stored.get(RENEWAL + key)];
  // A time that was just seen needs no second entry.
  if (value === stored.get(key) && now - Math.max(value, renewedAt) < RENEWED_AFTER_MS) return value;
  const expiresAt = now + UNUSED_LIFETIME_MS;
  const renewal = now - value < RENEWED_AFTER_MS ? [] : [{ key: RENEWAL + key, value: now, expiresAt }];
  await store.put(partition, [{ key, value, expiresAt }, ...renewal]);
  if (!stored.has(key)) await forgetUnusedSightings(context, repository, now);
  return value;
}

export function digestSighting(
  context: Context,
  repository: string,
  digest: string,
  now: number,
): Promise<number> {
  return keptTime(context, repository, digest, (seen) =>
    seen !== undefined && seen <= now + CLOCK_TOLERANCE_MS ? seen : now,
  );
}

/** The time that was first given for an id. */
export const firstTimeOf = (
  context: Context,
  repository: string,
  id: string,
  time: number,
): Promise<number> => keptTime(context, repository, `first#${id}`, (stored) => stored ?? time);
