import { hasVerificationNews } from '../../core/ledger/verifications.ts';
import { transitionsBetween } from '../../core/ledger/versions.ts';
import type { OneApplication } from '../../core/model/application.ts';
import { groupBy } from '../../core/model/collections.ts';
import { DAY } from '../../core/model/duration.ts';
import { applicationKey } from '../../core/model/watch-id.ts';
import { applicationOf } from '../../core/watches/upstream-match.ts';
import { recordIdOfSubject } from '../../core/watches/watch-check.ts';
import type { Context } from '../context.ts';
import { changeRecords, type ChangedRecord } from '../store/ledger.ts';
import { DOWNSTREAMS } from '../store/partitions.ts';
import type { Report } from '../../core/reports/report.ts';
import { requeueApplications } from './requeue.ts';

/** A watch that waits for an upstream leaves its name there, so that it is checked as soon as that has a verdict. */

const LIFETIME_MS = 30 * DAY;
const MAX_DOWNSTREAMS = 2000;

export async function registerDownstreams(
  { store, clock }: Context,
  reports: readonly Report[],
): Promise<void> {
  const pairs = reports.flatMap(({ status: { instance, application }, awaitedUpstreams = [] }) =>
    awaitedUpstreams.map((upstream) => ({
      upstream: applicationKey(upstream),
      downstream: { instance, application },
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
  if (upstreams.length === 0 || !context.pace.requeues) return;
  const waiting = await context.store.get(DOWNSTREAMS, upstreams.map(applicationKey));
  await requeueApplications(context, [...waiting.values()].flat());
}

/** Its version has turned healthy, has failed or was taken back. What a watch has at its first check is no news to anybody. */
export const hasNewVerdict = (changed: ChangedRecord | undefined): boolean =>
  !!changed?.before.versions.length &&
  transitionsBetween(changed.before, changed.after).some(
    ({ before, after }) =>
      (['healthy', 'failed', 'rolled-back', 'undone'].includes(after.state) &&
        before?.state !== after.state) ||
      hasVerificationNews({ before, after }),
  );

/** Tells upstreams of the soaks and the verifications that wait for them. */
export async function tellUpstreams(context: Context, reports: readonly Report[]): Promise<void> {
  const all = reports.flatMap(({ upstreamRequests = [] }) => upstreamRequests);
  const requests = [...groupBy(all, ({ upstream, id }) => `${upstream.id} ${id}`).values()].map(
    ([first]) => first,
  );
  if (requests.length === 0) return;
  await changeRecords(
    context,
    requests.map(({ upstream, change }) => ({ id: recordIdOfSubject(upstream.subject), change })),
  );
  await requeueApplications(
    context,
    requests.filter(({ isUrgent }) => isUrgent).map(({ upstream }) => applicationOf(upstream)),
  );
}
