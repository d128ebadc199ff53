import { watchedAs } from '../core/artifacts/index.ts';
import { keyOf } from '../core/model/application.ts';
import { groupBy, remember, unique } from '../core/model/collections.ts';
import { DAY } from '../core/model/duration.ts';
import type { Instance } from '../core/model/ports/access.ts';
import type { Subject } from '../core/model/subject.ts';
import type { Context } from './context.ts';
import { watchersIn } from './partitions.ts';
import { listWatched } from './watchers.ts';

/** Who watches a repository: first as the last sweep stored it, then by a listing, which finds those made since. */

/** By repository: the keys of Applications. */
export type Watchers = ReadonlyMap<string, readonly string[]>;

const LIFETIME_MS = 30 * DAY;
// More would not fit an entry of the store. The push's listing finds the rest.
const MAX_APPLICATIONS = 900;

export const watchersOf = (watchers: Watchers, pushed: string): string[] =>
  watchedAs(pushed).flatMap((repository) => watchers.get(repository) ?? []);

/** Writes only what has changed. */
export async function indexWatchers(
  { work, clock }: Context,
  { name }: Instance,
  subjects: readonly Subject[],
): Promise<void> {
  const stored = await work.list(watchersIn(name));
  const watchers = groupBy(subjects, ({ watch }) => watch.repository);
  const expiresAt = clock.now() + LIFETIME_MS;
  const entries = [...watchers].map(([key, some]) => {
    const applications = unique(some.map(({ app }) => keyOf(app)));
    return { key, value: applications.sort().slice(0, MAX_APPLICATIONS), expiresAt };
  });
  await work.put(
    watchersIn(name),
    entries.filter(({ key, value }) => String(stored.get(key)) !== String(value)),
  );
  await work.delete(
    watchersIn(name),
    [...stored.keys()].filter((repository) => !watchers.has(repository)),
  );
}

/** A repository that the last sweep did not see has no entry. */
export async function indexedWatchers(
  { work }: Context,
  { name }: Instance,
  pushed: readonly string[],
): Promise<Watchers> {
  const entries = await work.get(watchersIn(name), pushed.flatMap(watchedAs));
  return new Map([...entries].filter(([, applications]) => Array.isArray(applications)));
}

/** Those that watch a pushed repository now, less the indexed ones. */
export async function listNewWatchers(
  context: Context,
  instance: Instance,
  pushed: readonly string[],
  indexed: Watchers,
): Promise<Watchers> {
  const known = new Map(
    [...indexed].map(([repository, applications]) => [repository, new Set(applications)]),
  );
  const found = new Map<string, string[]>();
  for (const [application, repositories] of await listWatched(context, instance, pushed)) {
    for (const repository of repositories) {
      if (!known.get(repository)?.has(application)) remember(found, repository, () => []).push(application);
    }
  }
  return found;
}
