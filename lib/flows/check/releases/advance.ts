import { keyOf, type OneApplication } from '../../../core/model/application.ts';
import { checkMessagesFor } from '../../../core/model/check-messages.ts';
import { fingerprint, groupBy, unique, type NonEmpty } from '../../../core/model/collections.ts';
import { decided } from '../../../core/model/decision.ts';
import { MINUTE } from '../../../core/model/duration.ts';
import { Fault, mentionsOf, messageOf } from '../../../core/model/fault.ts';
import type { NewEvent } from '../../../core/model/journal.ts';
import type { WatchRecord } from '../../../core/model/record.ts';
import type { ReleaseRecord, ReleaseRequest } from '../../../core/model/release.ts';
import { approvalLink } from '../../../core/model/web.ts';
import { plural } from '../../../core/model/words.ts';
import { isSameTeam, withKeep } from '../../../core/promotion/stay.ts';
import type { Outlook } from '../../../core/releases/combinations.ts';
import { releaseNameOf, samePart } from '../../../core/releases/facts.ts';
import { partsInTurn, progressOf, stateOfRun, type PartProgress } from '../../../core/releases/progress.ts';
import { withRequest } from '../../../core/releases/requests.ts';
import { rolloutStatusOfCheck } from '../../../core/reports/report.ts';
import { telling } from '../../../core/status/events.ts';
import { nextTick } from '../../../core/status/next-check.ts';
import { describeMoves } from '../../../core/status/release-words.ts';
import { applicationOf } from '../../../core/watches/upstream-match.ts';
import { recordIdOfSubject, watchIdOf, type WatchCheck } from '../../../core/watches/watch-check.ts';
import { hasVersion } from '../../../core/writing/release-trial.ts';
import { commit } from '../../commit/commit.ts';
import { wakeChannels } from '../../commit/outbox.ts';
import { requeueApplications } from '../../commit/requeue.ts';
import type { Context } from '../../context.ts';
import { readReleases } from '../../read/releases.ts';
import { changeRecords, type LedgerChange } from '../../store/ledger.ts';
import { readFleetOrders } from '../../store/orders.ts';
import { RELEASES } from '../../store/partitions.ts';
import { Chooser, type Choice } from './choose.ts';
import { readMembers } from './members.ts';

/** After its members have been checked, moves a release on: it starts a combination, asks for approval, or wakes whose turn it is. */

// After this long, a rollout that has come to no verdict no longer keeps a fix from going out.
const ROLLOUT_MS = 15 * MINUTE;
// While a release is starved, upstreams wait this long for one of them to turn healthy.
const GATHERING_MS = 5 * MINUTE;

function approvalEvent(
  { config }: Context,
  members: readonly WatchCheck[],
  request: ReleaseRequest,
  round: number | undefined,
): NewEvent[] {
  const index = request.parts.findIndex(
    ({ moves, application }) => moves && request.askedBy.includes(application),
  );
  const [check, part] = [members[index], request.parts[index]];
  if (!check || !part) return [];
  const status = rolloutStatusOfCheck(check);
  const asks = `The release ${releaseNameOf(check)} needs ${plural(request.needed, 'approval')}`;
  const links = request.parts.flatMap(({ changesUrl }) => changesUrl ?? []);
  const update = {
    ...decided(
      'awaiting-approval',
      `${asks} for ${describeMoves(request)}.${links.length > 0 ? ` Changes: ${links.join(' ')}` : ''}`,
      part.from,
      { tag: part.to.tag },
    ),
    mentions: mentionsOf(
      request.parts.map(({ application }) => ({ instance: status.instance, application })),
      `${asks}.`,
    ),
    command: `tagwire approve ${status.application} ${request.id}${config.argocd.length > 1 ? ` --instance ${status.instance}` : ''}`,
  };
  const url = config.server && approvalLink(config.server, status);
  return [
    {
      id: fingerprint(request.id, round),
      event: 'approval-needed',
      status: telling(status, update, { url }),
    },
  ];
}

/** While no combination lasts, every upstream keeps its version until those that run have soaked together. */
async function paceUpstreams(
  context: Context,
  members: readonly WatchCheck[],
  { isStarved, until }: Outlook,
): Promise<void> {
  const [now, [first]] = [context.clock.now(), members];
  const upstreams = members.flatMap(
    (check) =>
      check.upstreams?.filter(({ isWatched, subject }) => isWatched && isSameTeam(check, subject.app)) ?? [],
  );
  if (!first || upstreams.length === 0) return;
  const { instance, application } = watchIdOf(first);
  const end = isStarved ? (until ?? nextTick(now, GATHERING_MS) + GATHERING_MS) : now;
  const changes = upstreams.map((upstream) => ({
    upstream,
    id: recordIdOfSubject(upstream.subject),
    change: (record: WatchRecord) => withKeep(record, { instance, application }, end, now),
  }));
  const changed = await changeRecords(context, changes);
  const isShortened = (change: LedgerChange): boolean =>
    (changed.get(change)?.after.kept?.until ?? 0) < (changed.get(change)?.before.kept?.until ?? 0);
  await requeueApplications(
    context,
    changes.filter(isShortened).map(({ upstream }) => applicationOf(upstream)),
  );
}

function recordAfter(
  record: ReleaseRecord,
  { run, request, next }: Choice,
  members: readonly WatchCheck[],
): ReleaseRecord {
  if (run) return { run, rejected: record.rejected, round: (record.round ?? 0) + 1 };
  // A time of health grows from one look to the next, which is no news.
  const isSame =
    fingerprint(next?.wait, next?.combination?.id) ===
    fingerprint(record.next?.wait, record.next?.combination?.id);
  const isVoid = ({ parts }: ReleaseRequest): boolean =>
    parts.some(({ record: id, from }) =>
      members.some((one) => !one.fault && samePart(id, recordIdOfSubject(one)) && !hasVersion(one, from)),
    );
  const standing = record.requests?.filter((one) => !isVoid(one));
  const requests = request ? withRequest(standing ?? [], request) : standing;
  const isDropped = record.requests?.some(({ id }) => !requests?.some((one) => one.id === id));
  return {
    ...record,
    requests,
    round: isDropped ? (record.round ?? 0) + 1 : record.round,
    next: isSame ? record.next : next,
  };
}

/** Gives the members, if the record has changed. It is stored only if nobody else has changed it meanwhile, who then has them checked. */
async function chooseNext(
  context: Context,
  first: WatchCheck,
  key: string,
  { record, parts }: { record: ReleaseRecord; parts: PartProgress[] },
): Promise<string[]> {
  const { checks, applications, wait } = await readMembers(context, first);
  const chooser = new Chooser(context, checks);
  const due = partsInTurn(parts);
  const isGoingOn = record.run && stateOfRun(parts) === 'rolling-out' && due.length > 0;
  if (record.run && isGoingOn && (wait || !(await chooser.isStuck(record.run, due)))) return [];

  const choice: Choice =
    wait || checks.length === 0 ? { next: wait && { wait } } : await chooser.choose(key, record);
  if (isGoingOn && choice.run?.id === record.run?.id) choice.run = undefined;
  const members = await chooser.evaluated();
  const after = recordAfter(record, choice, members);
  if (choice.outlook && !context.config.dryRun) await paceUpstreams(context, members, choice.outlook);
  if (fingerprint(after) === fingerprint(record)) return [];

  const isNew = choice.request && !record.requests?.some(({ id }) => id === choice.request?.id);
  const events = isNew && choice.request ? approvalEvent(context, members, choice.request, record.round) : [];
  if (events.length > 0 && (await commit(context, [{ events }])).hasNotices) await wakeChannels(context);
  await context.store.update(RELEASES, [key], (fresh = {}) =>
    fingerprint(fresh) === fingerprint(record) ? { value: after } : undefined,
  );
  return unique([keyOf(first.app), ...applications]);
}

async function advance(context: Context, key: string, checked: NonEmpty<WatchCheck>): Promise<void> {
  const [[first], now] = [checked, context.clock.now()];
  const read = (await readReleases(context, [first], await readFleetOrders(context.store))).get(key);
  if (!read || read instanceof Fault) return;
  const [{ record }, parts] = [read, progressOf(read, now)];
  const state = record.run && stateOfRun(parts);
  const targets = (applications: readonly string[]): OneApplication[] =>
    applications.map((application) => ({ instance: first.instance.name, application }));

  const inTurn = partsInTurn(parts);
  if (inTurn.some((part) => !checked.some((check) => samePart(part.record, recordIdOfSubject(check)))))
    await requeueApplications(context, targets(inTurn.map(({ application }) => application)));

  // An order checks only the member that it names, and the others must learn of it.
  const held = parts.flatMap(({ application, holds }) => (holds ? `${application} ${holds}` : [])).join();
  if (state === 'rolling-out' && held !== (record.held ?? '')) {
    await context.store.update(RELEASES, [key], (fresh) => fresh && { value: { ...fresh, held } });
    return context.queues.check(
      checkMessagesFor(targets(unique(parts.map(({ application }) => application))), now),
    );
  }
  const isBusy =
    state === 'rolling-back' ||
    (state === 'rolling-out' &&
      parts.some(
        (part) => part.holds ?? (part.state === 'rolling-out' && now < (part.at ?? 0) + ROLLOUT_MS),
      ));
  const hasNews =
    !!record.next || state === 'rolling-out' || checked.some(({ decision }) => decision?.waits.length);
  if (isBusy || !hasNews) return;
  const changed = await chooseNext(context, first, key, { record, parts });
  if (changed.length > 0) await context.queues.check(checkMessagesFor(targets(changed), now));
}

/** A release that cannot be read is tried again, and delays no other. */
export async function advanceReleases(context: Context, checks: readonly WatchCheck[]): Promise<void> {
  const releases = groupBy(
    checks.filter(({ releaseKey, release }) => releaseKey && release),
    ({ releaseKey = '' }) => releaseKey,
  );
  const advancing = [...releases].map(([key, checked]) =>
    advance(context, key, checked).catch(async (error: unknown) => {
      const [first] = checked;
      context.log.warn(`Could not look at the release ${releaseNameOf(first)}`, { error: messageOf(error) });
      await requeueApplications(
        context,
        [{ instance: first.instance.name, application: keyOf(first.app) }],
        MINUTE,
      );
    }),
  );
  await Promise.all(advancing);
}
