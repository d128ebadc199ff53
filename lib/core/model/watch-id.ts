import type { OneApplication } from './application.ts';
import type { Watch } from './watch.ts';

/** One watch of one Application, as people name it. No alias stands for the Application as a whole. */
export interface WatchId extends OneApplication {
  alias: string | null;
}

/** `instance/namespace/name/alias`. Without the alias it is the prefix of all the Application's keys. */
export const watchKey = ({ instance, application, alias }: WatchId): string =>
  `${instance}/${application}/${alias ?? ''}`;

export const applicationKey = (id: OneApplication): string => watchKey({ ...id, alias: null });

export function parseWatchKey(key: string): WatchId {
  const [instance = '', namespace, name, ...alias] = key.split('/');
  return { instance, application: `${namespace}/${name}`, alias: alias.join('/') || null };
}

/** Stands for the Application in an order on all of them. */
export const EVERYTHING = '*';

/** The key of an Application's pause. An instance's id stays the same when the instance is renamed. */
export const pauseKey = (instanceId: string, application: string): string =>
  applicationKey({ instance: instanceId, application });

/** No instance's name begins like this. */
export const environmentPauseKey = (name: string): string => `@${name}`;
export const environmentOfPauseKey = (key: string): string | undefined =>
  key.startsWith('@') ? key.slice(1) : undefined;

/** Where a watch's record is. Renaming its alias or its instance leads to the same record. */
export interface RecordId {
  /** `instanceId/namespace/name/repository`. */
  key: string;
  alias: string;
  /** See `Watch`. */
  twins?: string[];
}

export function recordIdOf(
  instanceId: string,
  application: string,
  { alias, repository, twins }: Pick<Watch, 'alias' | 'repository' | 'twins'>,
): RecordId {
  // Those who are promoted from an Application that watches nothing keep a record of it apart.
  return {
    key: pauseKey(instanceId, application) + (alias === unwatchedAlias(repository) ? alias : repository),
    alias,
    twins,
  };
}

/** Stands for an artifact in an Application that does not watch it. No real alias looks like this. */
export const unwatchedAlias = (repository: string): string => `@${repository}`;

export const isAmong = (applications: readonly OneApplication[], one: OneApplication): boolean =>
  applications.some((other) => applicationKey(other) === applicationKey(one));
