import { transitionsBetween } from '../../core/ledger/versions.ts';
import { keyOf } from '../../core/model/application.ts';
import { groupBy } from '../../core/model/collections.ts';
import { DAY } from '../../core/model/duration.ts';
import type { Upstream } from '../../core/model/upstream.ts';
import { askedChecks, type OneApplication } from '../asked-checks.ts';
import type { Context } from '../context.ts';
import { DOWNSTREAMS } from '../partitions.ts';
import { applicationKey, type WatchCheck } from '../watch-check.ts';

/** A watch that waits for an upstream leaves its name there, so that it is checked as soon as that has a verdict. */

const LIFETIME_MS = 30 * DAY;
const MAX_DOWNSTREAMS = 2000;

/** A command drops what is delayed, and so touches only the Applications that it was asked about. */
export const checkSoon = ({ queues, clock }: Context, targets: readonly OneApplication[]): Promise<void> =>
  targets.length > 0 ? queues.check(askedChecks(targets, clock.now()), 1) : Promise.resolve();

export const applicationOfUpstream = ({ instance, subject }: Upstream): OneApplication => ({
  instance,
  application: keyOf(subject.app),
});

export async function registerDownstreams(
  { store, clock }: Context,
  checks: readonly WatchCheck[],
): Promise<void> {
  const pairs = checks
    .filter(({ decision }) => decision?.waitsForUpstream)
    .flatMap(({ instance, app, upstreams = [] }) =>
      upstreams.map((upstream) => ({
        upstream: applicationKey(applicationOfUpstream(upstream)),
        downstream: { instance: instance.name, application: keyOf(app) },
      })),
    );
  const waiting = groupBy(pairs, ({ upstream }) => upstream);
  if (waiting.size === 0) return;
  const expiresAt = clock.now() + LIFETIME_MS;
  await store.update(DOWNSTREAMS, [...waiting.keys()], (known = [], key) => {
    const all = [...known, ...(waiting.get(key) ?? []).map(({ downstream }) => downstream)];
    const distinct = [...new Map(all.map((one) => [applicationKey(one), one])).values()];
    return distinct.length === known.length
      ? undefined
      : { value: distinct.slice(-MAX_DOWNSTREAMS), expiresAt };
  });
}

export async function wakeDownstreams(context: Context, upstreams: readonly OneApplication[]): Promise<void> {
  if (upstreams.length === 0) return;
  const waiting = await context.store.get(DOWNSTREAMS, upstreams.map(applicationKey));
  await checkSoon(context, [...waiting.values()].flat());
}

/** Its version has turned healthy, or has failed. What a watch has at its first check is no news to anybody. */
export const hasNewVerdict = ({ stored, record }: WatchCheck): boolean =>
  stored.versions.length > 0 &&
  transitionsBetween(stored, record).some(
    ({ before, after }) => ['healthy', 'failed'].includes(after.state) && before?.state !== after.state,
  );
