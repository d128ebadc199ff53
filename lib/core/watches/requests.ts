import { kindOf, watchedAs } from '../artifacts/index.ts';
import { higherPriorityTrace, traceOf } from '../model/check-messages.ts';
import { groupBy } from '../model/collections.ts';
import type { CheckMessage, PushMessage, Trace } from '../model/messages.ts';
import type { Artifact } from '../model/watch.ts';
import type { WatchCheck } from './watch-check.ts';

/** Which watches the messages of a batch ask for. */

/** Asks for some watches of one Application. */
export interface WatchRequest {
  trace: Trace;
  wants(alias: string | null, artifact: Artifact | undefined): boolean;
}

type WatchRequests = [application: string, request: WatchRequest][];

export function requestsOfPushes(pushes: readonly PushMessage[], watchers: Watchers): WatchRequests {
  return [...groupBy(pushes, ({ repository }) => repository)].flatMap(([pushed, some]): WatchRequests => {
    const trace = some.map(traceOf).reduce(higherPriorityTrace);
    const request: WatchRequest = {
      trace,
      wants: (_, artifact) => !!artifact && kindOf(artifact).catalog.isPushed(artifact, pushed),
    };
    return watchersOf(watchers, pushed).map((application) => [application, request]);
  });
}

export function requestsOf(message: CheckMessage): WatchRequests {
  const trace = traceOf(message);
  if (message.kind === 'applications') {
    const wants: WatchRequest['wants'] = (alias) => message.aliases?.includes(alias ?? '') ?? true;
    return message.applications.map((application) => [application, { trace, wants }]);
  }
  const whole = message.kind === 'due' ? message.watches.filter(({ alias }) => alias === null) : [];
  return whole.map(({ application }) => [application, { trace, wants: () => true }]);
}

/** Each watch once: as it was read last, with the trace that has the most tries ahead of it. */
export function distinctChecks(checks: readonly WatchCheck[]): WatchCheck[] {
  return [...groupBy(checks, ({ id }) => id).values()].map((same) => ({
    ...same.reduce((a, b) => (b.readAt >= a.readAt ? b : a)),
    trace: same.map(({ trace }) => trace).reduce(higherPriorityTrace),
  }));
}

/** By repository: the keys of Applications. */
export type Watchers = ReadonlyMap<string, readonly string[]>;

export const watchersOf = (watchers: Watchers, pushed: string): string[] =>
  watchedAs(pushed).flatMap((repository) => watchers.get(repository) ?? []);
