import type { OneApplication } from '../../core/model/application.ts';
import { groupBy } from '../../core/model/collections.ts';
import type { CheckMessage, Trace } from '../../core/model/messages.ts';
import type { Instance } from '../../core/model/ports/access.ts';
import type { Watch } from '../../core/model/watch.ts';
import { higherPriorityTrace, traceOf } from '../../core/model/check-messages.ts';
import type { Report } from '../../core/reports/report.ts';
import { refusalOf } from '../commit/reports.ts';
import type { Context } from '../context.ts';
import { inspectByName, type Refused } from '../read/inspect.ts';
import {
  requestsOf,
  requestsOfPushes,
  type Watchers,
  type WatchRequest,
} from '../../core/watches/requests.ts';
import { beginCheck, type WatchCheck } from '../../core/watches/watch-check.ts';

export interface Gathered {
  checks: WatchCheck[];
  refusals: Report[];
  /** Applications that were asked for and have no watch. They may be upstreams all the same. */
  unwatched: OneApplication[];
}

async function readRequested(
  context: Context,
  instance: Instance,
  key: string,
  requests: WatchRequest[],
): Promise<Gathered> {
  const { watches, refused } = await inspectByName(context, instance, key);
  // A request for one alias of a group is a request for all.
  const groupOf = (watch: Watch): Watch[] =>
    watch.together
      ? watches.map(({ subject }) => subject.watch).filter(({ alias }) => watch.together?.includes(alias))
      : [watch];
  const tracesFor = (...group: Pick<Refused, 'alias' | 'artifact'>[]): Trace[] => {
    const traces = requests
      .filter((one) => group.some(({ alias, artifact }) => alias === null || one.wants(alias, artifact)))
      .map(({ trace }) => trace);
    return traces.length > 0 ? [traces.reduce(higherPriorityTrace)] : [];
  };
  return {
    checks: watches.flatMap(({ subject }) =>
      tracesFor(...groupOf(subject.watch).map((artifact) => ({ alias: artifact.alias, artifact }))).map(
        (trace) => beginCheck(instance, subject, trace),
      ),
    ),
    unwatched: watches.length + refused.length === 0 ? [{ instance: instance.name, application: key }] : [],
    refusals: refused.flatMap((refusal) =>
      tracesFor(refusal).map((trace) => refusalOf(instance, refusal, trace)),
    ),
  };
}

/** The watches that one instance's messages name. A push names those of its repository's `watchers`. */
export async function gather(
  context: Context,
  instance: Instance,
  messages: readonly CheckMessage[],
  watchers: Watchers,
): Promise<Gathered> {
  const swept = messages.flatMap((message) =>
    message.kind === 'shard'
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
