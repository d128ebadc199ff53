import type { OneApplication } from '../model/application.ts';
import type { Pause, StoredPause } from '../model/attribution.ts';
import { oncePer } from '../model/collections.ts';
import type { Environment } from '../model/environment.ts';
import { environmentOfPauseKey, environmentPauseKey, EVERYTHING, pauseKey } from '../model/watch-id.ts';

type Target = Pick<OneApplication, 'application' | 'environment'> & { instanceId: string };

const environmentKeys = oncePer((pauses: ReadonlyMap<string, StoredPause>) =>
  [...pauses.keys()].filter(environmentOfPauseKey),
);

/** The keys of the pauses that would hold an Application, the widest first. */
export function pauseKeysFor({ instanceId, application, environment }: Target): string[] {
  return [
    EVERYTHING,
    ...(environment ? [environmentPauseKey(environment)] : []),
    pauseKey(instanceId, application),
  ];
}

/** The pause of an environment that has left the configuration holds whatever is in no environment of that time, so a rename keeps it. */
export function pauseAmong(
  pauses: ReadonlyMap<string, StoredPause>,
  target: Target,
  environments: readonly Environment[],
): Pause | undefined {
  const isRenamed = (key: string): boolean =>
    !environments.some(({ name }) => environmentPauseKey(name) === key) &&
    !pauses.get(key)?.others?.includes(target.environment ?? '');
  const key = pauseKeysFor(target).find((one) => pauses.has(one)) ?? environmentKeys(pauses).find(isRenamed);
  const pause = key && pauses.get(key);
  if (!pause) return undefined;
  const { actor, at, note, earlier } = pause;
  return {
    actor,
    at,
    note,
    earlier,
    everything: key === EVERYTHING,
    environment: environmentOfPauseKey(key),
  };
}
