import { ARTIFACT_KINDS, kindOf } from '../../lib/core/artifacts/index.ts';
import type { OneApplication } from '../../lib/core/model/application.ts';
import { unique } from '../../lib/core/model/collections.ts';
import type { ImageReference, Version } from '../../lib/core/model/image.ts';
import type { Store } from '../../lib/core/model/ports/store.ts';
import { OPERATOR } from '../../lib/core/model/watch-status.ts';
import { nearest } from '../../lib/core/model/words.ts';
import { resultOf } from '../../lib/core/status/result.ts';
import { standingOfVersion } from '../../lib/core/status/version-standing.ts';
import type { Context } from '../../lib/flows/context.ts';
import { tryPin } from '../../lib/flows/decide/pin-trial.ts';
import { listWatched } from '../../lib/flows/read/watchers.ts';
import { OneShot } from '../../lib/runtime/local/one-shot.ts';
import { createServices } from '../../lib/runtime/services.ts';
import { pickApplication } from '../application-name.ts';
import { openFleetSession } from '../options.ts';
import type { Look, WaitOptions } from './look.ts';

/** The name is that of the first kind of artifact that some Application watches under it. */
function repositoryMeant({ naming }: Context, name: string, watched: readonly string[]): string {
  const meanings = Object.values(ARTIFACT_KINDS).flatMap(
    ({ settings }) => settings.nameOf(name, naming).repository ?? [],
  );
  return meanings.find((repository) => watched.includes(repository)) ?? meanings[0] ?? name;
}

/** The Applications to look at, or why there are none. */
async function targetsOf(
  context: Context,
  name: string,
  names: readonly string[],
): Promise<{ repository: string; targets: OneApplication[] } | string> {
  const lists = await Promise.all(
    context.openInstances().map(async (instance) =>
      [...(await listWatched(context, instance))].map(([application, repositories]) => ({
        instance: instance.name,
        application,
        repositories,
      })),
    ),
  );
  const all = lists.flat();
  const asked = names.length > 0 ? names.flatMap((one) => pickApplication(all, one, context.config)) : all;
  const watched = unique(asked.flatMap(({ repositories }) => repositories));
  const repository = repositoryMeant(context, name, watched);
  const targets = asked.filter(({ repositories }) => repositories.includes(repository));

  const stranger =
    names.length > 0 &&
    asked.find((one) => !targets.some(({ application }) => application === one.application));
  if (!stranger && targets.length > 0) return { repository, targets };
  const guess = nearest(repository, watched);
  const nobody = stranger ? `${stranger.application} does not watch` : 'No Application watches';
  return `${nobody} ${repository}.${guess && guess !== repository ? ` Did you mean ${guess}?` : ''}`;
}

/** Each look is a dry run, which starts afresh from the store, since a deployment may be changing that. */
export function lookFromHere(image: ImageReference, options: WaitOptions): Look {
  const { config, platform, openStore } = openFleetSession(options);
  const services = createServices({ ...config, dryRun: true }, platform);
  const asked = { tag: image.tag, digest: image.digest };
  let store: Store | undefined;
  let watching: Awaited<ReturnType<typeof targetsOf>> | undefined;
  let version: Version | undefined;

  return async (signal) => {
    store ??= (await openStore('read')).store;
    const dryRun = new OneShot(
      { begin: (invocation) => services.begin({ ...invocation, signal }) },
      store,
      platform.clock,
    );
    const { context } = dryRun;
    watching ??= await targetsOf(context, image.name, options.app ?? []);
    if (typeof watching === 'string') return watching;

    const { repository, targets } = watching;
    const statuses = (await dryRun.checkApplications(targets))
      .map(({ status }) => status)
      .filter(
        ({ artifact }) =>
          !artifact ||
          (artifact.repository === repository &&
            kindOf(artifact).display.isNamed(artifact, image.name, context.naming)),
      );
    const watch = statuses.find(({ artifact }) => artifact);
    if (!version && watch?.artifact) {
      const { reason, message, to, doubt } = await tryPin(context, watch, watch.artifact, asked);
      if (reason === 'unknown-version') return message;
      // A registry that could not be asked is asked again at the next look.
      version = to ?? (doubt ? undefined : asked);
    }
    return statuses.map((status) => ({
      result: resultOf(status, OPERATOR),
      standing: standingOfVersion(status, version ?? asked),
    }));
  };
}
