import type { OneApplication } from '../model/application.ts';
import { groupBy, unique } from '../model/collections.ts';
import type { Mentions, Verdict } from '../model/fault.ts';
import type { ReleaseWait } from '../model/release.ts';
import type { Evidence, Wait } from '../model/waits.ts';
import type { DecidedUpdate, GatesInForce, Viewer, WatchStatus } from '../model/watch-status.ts';
import { upstreamNamed } from '../model/watch.ts';

/** Takes out of a status all that tells of Applications which a reader may not view. */

const isHidden = (mentions: Mentions | undefined, viewer: Viewer): mentions is Mentions =>
  !!mentions && !mentions.applications?.every((other) => viewer.mayView(other));

function visibleVerdict<Said extends Partial<Verdict>>(said: Said, viewer: Viewer): Said {
  if (!isHidden(said.mentions, viewer)) return said;
  const { message, reason = said.reason } = said.mentions.instead;
  return { ...said, reason, message, mentions: undefined };
}

/** Of those that are hidden one stays, so that their number is not told either. */
function withOneHidden<T>(items: readonly T[], isVisible: (item: T) => boolean, hide: (item: T) => T): T[] {
  const first = items.find((item) => !isVisible(item));
  return items.flatMap((item) => (isVisible(item) ? [item] : item === first ? [hide(item)] : []));
}

export function visibleEvidence(evidence: Evidence | undefined, viewer: Viewer): Evidence | undefined {
  if (!evidence?.healthyIn || viewer.seesAll) return evidence;
  const healthyIn = withOneHidden(
    evidence.healthyIn,
    ({ upstream }) => !!upstream && viewer.mayView(upstream),
    ({ forMs }) => ({ forMs }),
  );
  return { ...evidence, healthyIn, unlisted: undefined };
}

const ifVisible = (other: OneApplication | undefined, viewer: Viewer): OneApplication | undefined =>
  other && viewer.mayView(other) ? other : undefined;

function visibleWaits(waits: readonly Wait[], viewer: Viewer): Wait[] {
  const isVisible = (wait: Wait): boolean =>
    wait.gate !== 'promotion' || (!!wait.upstream && viewer.mayView(wait.upstream));
  return [...groupBy(waits, ({ version }) => version?.tag).values()]
    .flatMap((ofVersion) => withOneHidden(ofVersion, isVisible, (wait) => ({ ...wait, upstream: undefined })))
    .map((wait) =>
      wait.gate === 'kept-for-soak'
        ? { ...wait, downstream: ifVisible(wait.downstream, viewer) }
        : { ...wait, unlisted: undefined },
    );
}

function visibleUpdate(update: DecidedUpdate, viewer: Viewer): DecidedUpdate {
  const { reason, message: detail, mentions } = visibleVerdict({ ...update, message: update.detail }, viewer);
  const stall = update.stall && { ...update.stall, upstream: ifVisible(update.stall.upstream, viewer) };
  return { ...update, reason, detail, mentions, stall, evidence: visibleEvidence(update.evidence, viewer) };
}

function visibleGates(gates: GatesInForce, own: OneApplication, viewer: Viewer): GatesInForce {
  const { rollout, upstreams } = gates;
  const from = rollout.promotion?.from.filter((name) => viewer.mayView(upstreamNamed(name, own))) ?? [];
  return {
    ...gates,
    rollout: { ...rollout, promotion: rollout.promotion && { ...rollout.promotion, from } },
    upstreams:
      upstreams &&
      withOneHidden(
        upstreams,
        (one) => !!one && viewer.mayView(one),
        () => null,
      ),
    unlistedUpstreams: undefined,
  };
}

/** Members share an instance and an environment. */
function visibleReleaseWait(wait: ReleaseWait, own: OneApplication, viewer: Viewer): ReleaseWait {
  if (wait.cause === 'approval')
    return {
      ...wait,
      askedBy: wait.askedBy.map((application) =>
        viewer.mayView({ ...own, application }) ? application : '',
      ),
    };
  if (!('member' in wait) || !wait.member || viewer.mayView({ ...own, application: wait.member }))
    return wait;
  return wait.cause === 'member'
    ? { ...wait, member: undefined, why: 'is not ready' }
    : { ...wait, member: undefined };
}

export function visibleTo(status: WatchStatus, viewer: Viewer): WatchStatus {
  if (viewer.seesAll) return status;
  const { update, delivery, waits, fault, basis, release } = status;
  return {
    ...status,
    update: update && visibleUpdate(update, viewer),
    delivery: delivery && visibleVerdict(delivery, viewer),
    waits: visibleWaits(waits, viewer).map((wait) =>
      wait.gate === 'release' ? { ...wait, wait: visibleReleaseWait(wait.wait, status, viewer) } : wait,
    ),
    release: release && {
      ...release,
      wait: release.wait && visibleReleaseWait(release.wait, status, viewer),
      nextWait: release.nextWait && visibleReleaseWait(release.nextWait, status, viewer),
      members: release.members.filter(({ application }) => viewer.mayView({ ...status, application })),
      unseen: unique(release.members.map(({ application }) => application)).filter(
        (application) => !viewer.mayView({ ...status, application }),
      ).length,
    },
    fault: fault && visibleVerdict(fault, viewer),
    basis: basis && { ...basis, gates: basis.gates && visibleGates(basis.gates, status, viewer) },
    announced: undefined,
  };
}
