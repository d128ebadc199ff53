import { hasVerificationNews } from '../../core/ledger/verifications.ts';
import { transitionsBetween } from '../../core/ledger/versions.ts';
import type { OneApplication } from '../../core/model/application.ts';
import { groupBy, jsonBytes } from '../../core/model/collections.ts';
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
// An entry must fit the store, so a long list goes on in further entries. Whoever fits in none waits for the next sweep.
const FULL_PAGE_BYTES = 200_000;
const MAX_PAGES = 8;

const pageKey = (upstream: string, page: number): string => (page === 0 ? upstream : `${upstream}#${page}`);
const isFull = (page: readonly OneApplication[] = []): boolean => jsonBytes(page) >= FULL_PAGE_BYTES;

function notIn(page: readonly OneApplication[], wanted: readonly OneApplication[]): OneApplication[] {
  const known = new Set(page.map(applicationKey));
  return wanted.filter((one) => !known.has(applicationKey(one)) && known.add(applicationKey(one)));
}

/** The page with as many of the others as fill it. */
function filled(page: readonly OneApplication[], wanted: readonly OneApplication[]): OneApplication[] {
  const all = [...page];
  let bytes = jsonBytes(page) - Number(page.length === 0);
  for (const one of notIn(page, wanted)) {
    if (bytes >= FULL_PAGE_BYTES) break;
    all.push(one);
    bytes += jsonBytes(one) + 1;
  }
  return all;
}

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
  let waiting = [...groupBy(pairs, ({ upstream }) => upstream)].map(([upstream, own]) => ({
    upstream,
    downstreams: own.map(({ downstream }) => downstream),
  }));
  const expiresAt = clock.now() + LIFETIME_MS;
  for (let page = 0; page < MAX_PAGES && waiting.length > 0; page++) {
    const byKey = new Map(waiting.map(({ upstream, downstreams }) => [pageKey(upstream, page), downstreams]));
    const stored = await store.update(DOWNSTREAMS, [...byKey.keys()], (known = [], key) => {
      const value = filled(known, byKey.get(key) ?? []);
      return value.length === known.length ? undefined : { value, expiresAt };
    });
    waiting = waiting.flatMap(({ upstream, downstreams }) => {
      const own = stored.get(pageKey(upstream, page)) ?? [];
      const rest = isFull(own) ? notIn(own, downstreams) : [];
      return rest.length > 0 ? [{ upstream, downstreams: rest }] : [];
    });
  }
}

export async function wakeDownstreams(context: Context, upstreams: readonly OneApplication[]): Promise<void> {
  if (upstreams.length === 0 || !context.pace.requeues) return;
  const waiting: OneApplication[][] = [];
  let open = upstreams.map(applicationKey);
  for (let page = 0; page < MAX_PAGES && open.length > 0; page++) {
    const stored = await context.store.get(
      DOWNSTREAMS,
      open.map((upstream) => pageKey(upstream, page)),
    );
    waiting.push(...stored.values());
    open = open.filter((upstream) => isFull(stored.get(pageKey(upstream, page))));
  }
  await requeueApplications(context, waiting.flat());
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
