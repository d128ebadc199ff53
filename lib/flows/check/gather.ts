import { ARTIFACT_KINDS } from '../../core/artifacts/index.ts';
import { keyOf } from '../../core/model/application.ts';
import { groupBy } from '../../core/model/collections.ts';
import type { CheckMessage, PushMessage } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { Artifact, Watch } from '../../core/model/watch.ts';
import type { OneApplication } from '../asked-checks.ts';
import type { Context } from '../context.ts';
import { inspectByName } from '../inspect.ts';
import { refusalOf, type Report } from '../reports.ts';
import { higherPriorityTrace, traceOf } from '../retries.ts';
import { beginCheck, type Trace, type WatchCheck } from '../watch-check.ts';
import { watchersOf, type Watchers } from '../watcher-index.ts';

/** Asks for some watches of one Application. */
interface Request {
  trace: Trace;
  wants(watch: { alias: string | null } & Partial<Artifact>): boolean;
}

export interface Gathered {
  checks: WatchCheck[];
  refusals: Report[];
  /** Applications that were asked for and have no watch. They may be upstreams all the same. */
  unwatched: OneApplication[];
}

type Requests = [application: string, request: Request][];

function requestsOfPushes(pushes: readonly PushMessage[], watchers: Watchers): Requests {
  return [...groupBy(pushes, ({ repository }) => repository)].flatMap(([pushed, some]): Requests => {
    const trace = some.map(traceOf).reduce(higherPriorityTrace);
    const request: Request = {
      trace,
      wants: ({ kind, ...watch }) => !!kind && ARTIFACT_KINDS[kind].catalog.isPushed(watch, pushed),
    };
    return watchersOf(watchers, pushed).map((application) => [application, request]);
  });
}

function requestsOf(message: CheckMessage): Requests {
  const trace = traceOf(message);
  if (message.kind === 'applications') {
    const wants: Request['wants'] = ({ alias }) => message.aliases?.includes(alias ?? '') ?? true;
    return message.applications.map((application) => [application, { trace, wants }]);
  }
  // The subjects of a shard of version 1 lack what is needed today, so their Applications are read again.
  const outdated = message.kind === 'shard' && message.v === 1 ? message.subjects : [];
  return outdated.map(({ app, watch }) => [
    keyOf(app),
    { trace, wants: ({ alias }) => alias === watch.alias },
  ]);
}

async function readRequested(
  context: Context,
  instance: Instance,
  key: string,
  requests: Request[],
): Promise<Gathered> {
  const { watches, refused } = await inspectByName(context, instance, key);
  // A request for one alias of a group is a request for all.
  const groupOf = (watch: Watch): Watch[] =>
    watch.together
      ? watches.map(({ subject }) => subject.watch).filter(({ alias }) => watch.together?.includes(alias))
      : [watch];
  const tracesFor = (...group: Parameters<Request['wants']>[0][]): Trace[] => {
    const traces = requests
      .filter((one) => group.some((watch) => watch.alias === null || one.wants(watch)))
      .map(({ trace }) => trace);
    return traces.length > 0 ? [traces.reduce(higherPriorityTrace)] : [];
  };
  return {
    checks: watches.flatMap(({ subject }) =>
      tracesFor(...groupOf(subject.watch)).map((trace) => beginCheck(instance, subject, trace)),
    ),
    unwatched: watches.length + refused.length === 0 ? [{ instance: instance.name, application: key }] : [],
    refusals: refused.flatMap((refusal) =>
      tracesFor(refusal).map((trace) => refusalOf(instance, refusal, trace)),
    ),
  };
}

/** Each watch once: as it was read last, with the trace that has the most tries ahead of it. */
export function distinctChecks(checks: readonly WatchCheck[]): WatchCheck[] {
  return [...groupBy(checks, ({ id }) => id).values()].map((same) => ({
    ...same.reduce((a, b) => (b.readAt >= a.readAt ? b : a)),
    trace: same.map(({ trace }) => trace).reduce(higherPriorityTrace),
  }));
}

/** The watches that one instance's messages name. A push names those of its repository's `watchers`. */
export async function gather(
  context: Context,
  instance: Instance,
  messages: readonly CheckMessage[],
  watchers: Watchers,
): Promise<Gathered> {
  const swept = messages.flatMap((message) =>
    message.kind === 'shard' && message.v !== 1
      ? message.subjects.map((subject) => beginCheck(instance, subject, traceOf(message)))
      : [],
  );
  const pushes = messages.filter((message) => message.kind === 'push');
  const requests = [...messages.flatMap(requestsOf), ...requestsOfPushes(pushes, watchers)];
  const read = await Promise.all(
    [...groupBy(requests, ([application]) => application)].map(([application, some]) =>
      readRequested(
        context,
        instance,
        application,
        some.map(([, request]) => request),
      ),
    ),
  );
  return {
    checks: [...swept, ...read.flatMap(({ checks }) => checks)],
    refusals: read.flatMap(({ refusals }) => refusals),
    unwatched: read.flatMap(({ unwatched }) => unwatched),
  };
}
