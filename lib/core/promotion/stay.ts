import { unpassedOf } from '../ledger/verifications.ts';
import { isOpenRun } from '../verification/run.ts';
import { isPaired } from './pairing.ts';
import { deployedEntries } from '../ledger/taken-back.ts';
import { currentEntry, isRollback } from '../ledger/versions.ts';
import type { ApplicationSummary, OneApplication } from '../model/application.ts';
import { fingerprint, remember } from '../model/collections.ts';
import type { Stay } from '../model/decision-input.ts';
import { HOUR } from '../model/duration.ts';
import type { RecordChange, SoakRequest, VersionRecord, WatchRecord } from '../model/record.ts';
import type { Subject } from '../model/subject.ts';
import type { UpstreamRequest, UpstreamFacts, UpstreamsRead, UpstreamVersion } from '../model/upstream.ts';
import { applicationKey } from '../model/watch-id.ts';
import type { Rollout } from '../model/watch.ts';
import { upstreamVerdict, type PromotionFacts } from './verdict.ts';

/** An upstream keeps a version until a downstream's soak is over, once pushes have come faster than that soak. */

export const DEFAULT_MAX_STAY_MS = HOUR;
/** Fewer quick pushes than this are no pattern. */
export const OUTPACED_AFTER_VERSIONS = 3;
const MAX_REQUESTS = 10;

export const maxStayOf = ({ maxStayMs = DEFAULT_MAX_STAY_MS }: Rollout): number => maxStayMs;

/** Only a team's own downstream may slow its Application down. The operator may pair projects by `after`. */
export function isSameTeam({ app, watch }: Subject, upstream: ApplicationSummary): boolean {
  const after = watch.rollout.promotion?.after;
  return app.project === upstream.project || (!!after && isPaired(after, app, upstream));
}

/** Until when the watch keeps the version in its target, if it does. */
export function stayOf(record: WatchRecord, rollout: Rollout): Stay | undefined {
  const [own, current, { kept }] = [stayForSoak(record, rollout), currentEntry(record), record];
  if (
    !kept ||
    kept.entry !== current?.id ||
    current.failure ||
    current.crashingSince ||
    (record.orderedAt ?? 0) > kept.since
  )
    return own;
  const until = Math.min(kept.until, kept.since + maxStayOf(rollout));
  return until > (own?.until ?? 0) ? { kept: current.version, downstream: kept.downstream, until } : own;
}

/** Has an upstream of a release keep its version until then. A time that has passed ends that. */
export function withKeep(
  record: WatchRecord,
  downstream: OneApplication,
  until: number,
  now: number,
): WatchRecord {
  const entry = currentEntry(record)?.id;
  const known = record.kept?.entry === entry ? record.kept : undefined;
  const isOwn = known && applicationKey(known.downstream) === applicationKey(downstream);
  if (until <= now)
    return isOwn && known.until > now ? { ...record, kept: { ...known, until: now } } : record;
  if (!entry || (known && (isOwn ? known.until === until : known.until >= until))) return record;
  return {
    ...record,
    kept: { entry, downstream, since: known && known.until > now ? known.since : now, until },
  };
}

/**
 * Whether the last healthy version among the `earlier` ones was replaced before its soak or a verification had ended.
 * A request is renewed with each version, so an older one is from a downstream that no longer waits.
 */
function hasCutShort(earlier: readonly VersionRecord[], { soakMs, at }: SoakRequest): boolean {
  const index = earlier.findLastIndex((entry) => entry.healthySince !== undefined && !entry.failure);
  const last = earlier[index];
  if (!last || at < (earlier[index - 1]?.at ?? 0)) return false;
  return (
    (last.endedAt ?? Infinity) - (last.healthySince ?? 0) < soakMs || !!last.verifications?.some(isOpenRun)
  );
}

/** The time that the latest versions took together, if each was replaced while it was rolling out. It is 0 unless that is a soak or more. */
function timeOutpaced(earlier: readonly VersionRecord[], { soakMs, at }: SoakRequest): number {
  const index = earlier.findLastIndex((entry) => entry.healthySince ?? entry.failure ?? entry.crashingSince);
  const unfinished = earlier.slice(index + 1);
  const lostMs =
    (unfinished.at(-1)?.endedAt ?? 0) - (earlier[index]?.endedAt ?? unfinished[0]?.at ?? Infinity);
  const isAwaited = at >= (unfinished.at(-OUTPACED_AFTER_VERSIONS)?.at ?? Infinity);
  // Versions that wait for a sync by hand are not outpaced.
  const wereApplied = unfinished.some(({ appliedAt }) => appliedAt);
  return isAwaited && wereApplied && lostMs >= soakMs ? lostMs : 0;
}

function stayForSoak(record: WatchRecord, rollout: Rollout): Stay | undefined {
  const [entries, current] = [deployedEntries(record), currentEntry(record)];
  if (!record.soaks || !current || current.failure) return undefined;
  const { healthySince, firstHealthyAt, crashingSince, write, at } = current;
  if (isRollback(current) || write?.reason === 'pin-written' || (record.orderedAt ?? 0) > at)
    return undefined;
  const [isHealthy, isRollingOut] = [
    healthySince !== undefined,
    firstHealthyAt === undefined && !crashingSince,
  ];
  const earlier = entries.slice(0, entries.indexOf(current));
  const [request] = record.soaks
    .filter(
      (one) =>
        one.lost !== current.id &&
        ((isHealthy && hasCutShort(earlier, one)) ||
          ((isHealthy || isRollingOut) && timeOutpaced(earlier, one) > 0)),
    )
    .sort((a, b) => b.soakMs - a.soakMs);
  if (!request) return undefined;
  const isVerifying =
    unpassedOf(current, rollout).length > 0 && !current.verifications?.some(({ isStuck }) => isStuck);
  const soakEnd = isVerifying ? Infinity : (healthySince ?? 0) + request.soakMs;
  // A version may never turn healthy, and a fix may wait behind it. So it gets only as long as has been lost already.
  const end = isHealthy ? soakEnd : at + timeOutpaced(earlier, request);
  const until = Math.min(end, (firstHealthyAt ?? at) + maxStayOf(rollout));
  return { kept: current.version, downstream: request.downstream, until };
}

/** Whether another upstream has moved past the version without proving it. One that is behind may yet get it. */
function isLost(
  version: UpstreamVersion,
  own: UpstreamFacts,
  all: readonly UpstreamFacts[],
  facts: PromotionFacts,
): boolean {
  const hasHad = (other: UpstreamVersion): boolean =>
    own.versions.some(
      ({ tag, digest }) => tag === other.tag && (!digest || !other.digest || digest === other.digest),
    );
  return all.some((other) => {
    const verdict = upstreamVerdict(other, version, facts);
    if (verdict.passed) return false;
    const latest = other.versions.at(-1);
    return (
      ['replaced', 'replaced-unverified'].includes(verdict.proof.state) ||
      (verdict.proof.state === 'not-run' && !!latest && !hasHad(latest))
    );
  });
}

/** What a watch that waits for promotion has to tell its upstreams.  */
export function soaksToAsk(
  downstream: Subject,
  application: OneApplication,
  { upstreams, facts: all, records }: UpstreamsRead,
  facts: PromotionFacts,
): UpstreamRequest[] {
  const { soakMs, now } = facts;
  const id = fingerprint(soakMs, upstreams.map((one) => one.id).sort()).slice(0, 12);
  const lostByVersion = new Map<string, boolean>();
  return upstreams.flatMap((upstream, index) => {
    const [record, own] = [records[index], all[index]];
    if (
      (!soakMs && !upstream.subject.watch.rollout.verify) ||
      !record ||
      !own ||
      !upstream.isWatched ||
      !isSameTeam(downstream, upstream.subject.app)
    )
      return [];
    const [current, latest, known] = [
      currentEntry(record),
      own.versions.at(-1),
      record.soaks?.find((one) => one.id === id),
    ];
    const lost =
      latest?.digest && remember(lostByVersion, latest.digest, () => isLost(latest, own, all, facts))
        ? current?.id
        : undefined;
    if (known && known.at >= (current?.at ?? 0) && known.lost === lost) return [];
    const change: RecordChange = (fresh) =>
      withSoakRequest(fresh, { id, downstream: application, soakMs, at: now, lost });
    return [{ id, upstream, change, isUrgent: !!lost }];
  });
}

/** It takes the place of an earlier request of the same downstream, whose soak may have changed. */
function withSoakRequest(record: WatchRecord, request: SoakRequest): WatchRecord {
  const others = (record.soaks ?? []).filter(
    ({ id, downstream }) =>
      id !== request.id && applicationKey(downstream) !== applicationKey(request.downstream),
  );
  return { ...record, soaks: [...others, request].slice(-MAX_REQUESTS) };
}
