import { posix } from 'node:path';
import { watchedAs } from '../../core/artifacts/index.ts';
import { keyOf } from '../../core/model/application.ts';
import { groupBy, remember, unique } from '../../core/model/collections.ts';
import { DAY } from '../../core/model/duration.ts';
import type { ImageUpdater } from '../../core/model/image-updater.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { Subject } from '../../core/model/subject.ts';
import type { Watchers } from '../../core/watches/requests.ts';
import { watchedRepositories } from '../../core/watches/settings.ts';
import type { Context } from '../context.ts';
import { watchersIn } from '../store/partitions.ts';
import type { Refused } from './inspect.ts';

/** Who watches a repository: first as the last sweep stored it, then by a listing, which finds those made since. */

const LIFETIME_MS = 30 * DAY;
// More would not fit an entry of the store. The push's listing finds the rest.
const MAX_APPLICATIONS = 900;

const guardedKey = (repository: string): string => `guarded ${repository}`;

/** Writes only what has changed. */
export async function indexWatchers(
  { work, clock, config }: Context,
  { name }: Instance,
  { subjects, refused }: { subjects: readonly Subject[]; refused: readonly Refused[] },
): Promise<void> {
  const stored = await work.list(watchersIn(name));
  const required = new Set(config.environments.filter(({ require }) => require).map((one) => one.name));
  const watchers = groupBy(
    [
      ...subjects.map(({ app, watch }) => ({ app, key: watch.repository })),
      ...refused.flatMap(({ app, artifact }) =>
        artifact ? { app, key: guardedKey(artifact.repository) } : [],
      ),
      ...subjects.flatMap(({ app, watch }) =>
        required.has(app.environment ?? '') ? { app, key: guardedKey(watch.repository) } : [],
      ),
    ],
    ({ key }) => key,
  );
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

/** The Applications whose watch of one of these repositories was refused at the last sweep, or has required gates. */
export async function guardedWatchers(
  { work }: Context,
  { name }: Instance,
  repositories: readonly string[],
): Promise<string[]> {
  return unique([...(await work.get(watchersIn(name), repositories.map(guardedKey))).values()].flat());
}

/** So that the next push needs no listing first, also where nothing sweeps. */
async function reindex(
  { work, clock }: Context,
  { name }: Instance,
  pushed: readonly string[],
  listed: Map<string, string[]>,
  indexed: Watchers,
): Promise<void> {
  const entries = unique(pushed.flatMap(watchedAs)).map((key) => {
    const applications = [...listed].flatMap(([application, repositories]) =>
      repositories.includes(key) ? application : [],
    );
    return {
      key,
      value: applications.sort().slice(0, MAX_APPLICATIONS),
      expiresAt: clock.now() + LIFETIME_MS,
    };
  });
  await work.put(
    watchersIn(name),
    entries.filter(({ key, value }) => value.length > 0 && String(indexed.get(key)) !== String(value)),
  );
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
  const listed = await listWatched(context, instance, pushed);
  await reindex(context, instance, pushed, listed, indexed);
  for (const [application, repositories] of listed) {
    for (const repository of repositories) {
      if (!known.get(repository)?.has(application)) remember(found, repository, () => []).push(application);
    }
  }
  return found;
}

// Each name is one more search through the text of every Application.
const MAX_NAMES = 20;

/**
 * The last part of each repository's name, which the annotations of its watchers must contain. Undefined if every
 * Application has to be parsed: an ImageUpdater resource names the image on behalf of the Applications that it selects.
 */
function namesToSearchFor(
  repositories: readonly string[],
  updaters: readonly ImageUpdater[],
): string[] | undefined {
  const names = unique(repositories.map((repository) => posix.basename(repository)));
  const claims = JSON.stringify(updaters.map(({ spec }) => spec));
  return names.length > MAX_NAMES || names.some((name) => claims.includes(name)) ? undefined : names;
}

/**
 * By Application: the repositories that it watches. One metadata-only list, so that one made a second ago is found.
 * With `pushed`, it may leave out those that watch none of these.
 */
export async function listWatched(
  { naming }: Context,
  instance: Instance,
  pushed?: readonly string[],
): Promise<Map<string, string[]>> {
  const updaters = await instance.argocd.imageUpdaters();
  const applications = await instance.argocd.listMetadata(pushed && namesToSearchFor(pushed, updaters));
  const options = { updaters, legacy: instance.legacy, naming };
  return new Map(applications.map((metadata) => [keyOf(metadata), watchedRepositories(metadata, options)]));
}
