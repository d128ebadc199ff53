import { pauseAmong } from '../ledger/pause-in-force.ts';
import {
  describeAttribution,
  describePausers,
  resumeCommand,
  type Pause,
  type StoredPause,
} from '../model/attribution.ts';
import { noSuchEnvironment, type Environment } from '../model/environment.ts';
import { badInput, noLongerApplies, type Order } from '../model/order.ts';
import type { Entries } from '../model/ports/store.ts';
import {
  environmentOfPauseKey,
  environmentPauseKey,
  EVERYTHING,
  parseWatchKey,
  pauseKey,
} from '../model/watch-id.ts';
import type { WatchStatus } from '../model/watch-status.ts';
import { alreadySo, type OrderOutcome } from './rule.ts';

// Every check reads them all.
const MAX_PAUSES = 2000;
const MAX_PAUSERS = 10;

export function pauseKeyOf({ application, environment }: Order): string {
  if (application) return pauseKey(application.instanceId, application.application);
  return environment === undefined ? EVERYTHING : environmentPauseKey(environment);
}

/** `standing` is the pause that it joins. Of each person, the last one is kept. */
export function storedPauseOf(
  { by, environment }: Order,
  environments: readonly Environment[],
  standing: StoredPause | undefined,
): StoredPause {
  const others =
    environment === undefined
      ? undefined
      : environments.map(({ name }) => name).filter((name) => name !== environment);
  const before = standing
    ? [...(standing.earlier ?? []), { actor: standing.actor, at: standing.at, note: standing.note }]
    : [];
  const earlier = before.filter(({ actor }) => actor !== by.actor).slice(0, MAX_PAUSERS);
  return { ...by, others, earlier: earlier.length > 0 ? earlier : undefined };
}

function nameOfPause(key: string): string {
  const environment = environmentOfPauseKey(key);
  if (environment) return `the environment ${environment}`;
  return key === EVERYTHING ? 'everything' : parseWatchKey(key).application;
}

/** The pause of more than the order names, if one holds all of that too. */
function widerPause(
  order: Order,
  pauses: Entries<StoredPause>,
  environments: readonly Environment[],
): Pause | undefined {
  const others = new Map([...pauses].filter(([key]) => key !== pauseKeyOf(order)));
  if (order.application) return pauseAmong(others, order.application, environments);
  const all = others.get(EVERYTHING);
  return all && { ...all, everything: true };
}

/** The pauses of parts of what the order names. */
function narrowerPauses(
  order: Order,
  pauses: Entries<StoredPause>,
  watches: readonly WatchStatus[],
): string[] {
  if (order.application) return [];
  const own = new Set(watches.map(({ instanceId, application }) => pauseKey(instanceId, application)));
  const keys = [...pauses.keys()].filter((key) =>
    order.environment === undefined ? key !== EVERYTHING : own.has(key),
  );
  return keys.length > 0 ? [`These keep a pause of their own: ${keys.map(nameOfPause).join(', ')}.`] : [];
}

/** The answer to `pause` or `resume`, from the pauses that are stored. */
export function pauseOutcome(
  order: Order,
  pauses: Entries<StoredPause>,
  watches: readonly WatchStatus[],
  environments: readonly Environment[],
): OrderOutcome {
  const [key, { environment }] = [pauseKeyOf(order), order];
  const earlier = pauses.get(key);
  const isKnown =
    environments.some(({ name }) => name === environment) || (order.name === 'resume' && !!earlier);
  if (environment !== undefined && !isKnown) throw badInput(noSuchEnvironment(environment, environments));
  const done = (message: string): OrderOutcome => ({
    changed: true,
    message,
    changes: watches.map((watch) => ({ watch, message })),
  });
  if (order.name === 'pause') {
    if (order.application && !earlier && pauses.size >= MAX_PAUSES)
      throw noLongerApplies(
        `${MAX_PAUSES} Applications are paused, which is the limit. Resume some, or run "tagwire pause --all".`,
      );
    const replaced = earlier
      ? ` It had been paused ${describePausers(earlier)}, and one "resume" ends both.`
      : '';
    return done(
      `${order.application?.application ?? (environment ? `The environment ${environment}` : 'Everything')} is paused. Only "tagwire rollback", "tagwire pin" and "tagwire block" still write.${replaced}`,
    );
  }
  const wider = widerPause(order, pauses, environments);
  const remaining = wider
    ? [
        `${wider.environment ? `The environment ${wider.environment}` : 'Everything'} was paused ${describeAttribution(wider)}, until "${resumeCommand(wider)}".`,
      ]
    : narrowerPauses(order, pauses, watches);
  if (earlier || pauses.damaged.includes(key))
    return done(
      [
        `The pause of ${nameOfPause(key)} has ended.${earlier ? ` It had been given ${describePausers(earlier)}.` : ''}`,
        ...remaining,
      ].join(' '),
    );
  const none = [`No pause of ${nameOfPause(key)} is stored.`, ...remaining].join(' ');
  if (wider) throw noLongerApplies(none);
  return alreadySo(`${none} A pause in an annotation or in the configuration has to be removed there.`);
}
