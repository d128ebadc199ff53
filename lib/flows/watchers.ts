import { randomUUID } from 'node:crypto';
import { posix } from 'node:path';
import { keyOf } from '../core/model/application.ts';
import { unique } from '../core/model/collections.ts';
import type { ImageUpdater } from '../core/model/image-updater.ts';
import type { Instance } from '../core/model/ports/access.ts';
import { watchedRepositories } from '../core/watches/settings.ts';
import type { OneApplication } from './asked-checks.ts';
import type { Context } from './context.ts';
import { inspectByName } from './inspect.ts';
import { beginCheck, type Trace, type WatchCheck } from './watch-check.ts';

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

/** The valid watches of these Applications, read afresh. */
export async function inspectTargets(
  context: Context,
  targets: readonly OneApplication[],
): Promise<WatchCheck[]> {
  const trace: Trace = { id: randomUUID(), at: context.clock.now(), attempt: 0, origin: 'sweep' };
  const inspections = context
    .openInstances()
    .flatMap((instance) =>
      targets
        .filter((target) => target.instance === instance.name)
        .map(({ application }) => inspectByName(context, instance, application)),
    );
  const watches = (await Promise.all(inspections)).flatMap((inspection) => inspection.watches);
  return watches.map(({ instance, subject }) => beginCheck(instance, subject, trace));
}
