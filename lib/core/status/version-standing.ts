import { runsVersion } from '../live/versions.ts';
import { CANDIDATES_SHOWN } from '../model/decision.ts';
import type { Version } from '../model/image.ts';
import type { Reason } from '../model/reasons/index.ts';
import { isRolloutFailure } from '../model/reasons/rollouts.ts';
import { isWithdrawal, reasonOfWait, type Wait } from '../model/waits.ts';
import type { WatchStatus } from '../model/watch-status.ts';
import { followsDigest } from '../model/watch.ts';
import { outcomeOf, versionInTarget } from './outcome.ts';

/** Where one version stands with one watch. It is all that `tagwire wait` needs to know of a status. */

export const VERSION_STANDINGS = [
  // It is in the target.
  'written',
  // It is about to be written, or waits in a pull request.
  'next',
  'gated',
  // It failed upstream, or was rolled back there.
  'withdrawn',
  // It is on hold, or a person has said no.
  'refused',
  // A better version waits, so this one may yet have its turn.
  'behind',
  'passed-over',
  // The watch fails: for now, or until a person acts.
  'outage',
  'broken',
  // No decision has been made since it was pushed.
  'unseen',
] as const;

export type VersionStanding = (typeof VERSION_STANDINGS)[number];

const DECLINED = new Set<Reason | undefined>(['pull-request-declined', 'branch-edited']);

const isRefusal = (wait: Wait): boolean =>
  wait.gate === 'hold' || wait.gate === 'block' || reasonOfWait(wait) === 'rejected';

/** A search that ended within the candidates that are shown has passed over every other version. */
function mayHaveTurn({ waits, delivery, basis }: WatchStatus, { tag }: Version): boolean {
  const candidates = basis?.candidates ?? [];
  const own = candidates.find((candidate) => candidate.tag === tag);
  const isProposed = !!delivery?.reason && !delivery.isMerged && !DECLINED.has(delivery.reason);
  const isBestHeldUp = isProposed || waits.some((wait) => !isRefusal(wait));
  const current = candidates.findIndex(({ found }) => found === 'current');
  if (own) return isBestHeldUp && !own.found && current < 0;
  return isBestHeldUp && candidates.length > CANDIDATES_SHOWN;
}

export function standingOfVersion(status: WatchStatus, wanted: Version): VersionStanding {
  const { update, delivery, waits, rollout } = status;
  const isWanted = (version: Version | undefined): boolean => !!version && runsVersion([version], wanted);
  const { outcome, reason } = outcomeOf(status);
  // The version that soaks upstream may still get through a promotion that others have outpaced.
  const isOutpaced = !!update?.stall && 'count' in update.stall;
  const isFault = outcome === 'failed' && (!!status.fault || !isRolloutFailure(reason)) && !isOutpaced;
  // Under the strategy `digest`, a tag that is in the target may be about to move.
  const isAboutToMove = outcome !== 'updated' && isWanted(update?.to);
  if (isWanted(versionInTarget(status)) && !isAboutToMove && !(isFault && rollout.state === 'unknown'))
    return 'written';
  if (isFault) return status.fault?.retryable ? 'outage' : 'broken';

  const own = waits.filter(
    ({ version }) => !version || isWanted(version) || (!version.digest && version.tag === wanted.tag),
  );
  if (own.some(isRefusal) || (isWanted(update?.to) && DECLINED.has(delivery?.reason))) return 'refused';
  if (own.some((wait) => wait.gate === 'promotion' && isWithdrawal(wait.proof))) return 'withdrawn';
  if (own.length > 0) return 'gated';
  if (isWanted(update?.to)) return 'next';
  return mayHaveTurn(status, wanted) ? 'behind' : 'passed-over';
}

/** What a deployment found when it was asked about a version. It stores this apart from the watch's status. */
export interface VersionLookup {
  /** As a check would leave it now. */
  status: WatchStatus;
  /** With its digest, where the watch writes one. */
  version: Version;
  /** Set if the registry lacks the version: a sentence on that. */
  missing?: string;
  /** Of a preview: set if a write would only propose the version. */
  proposal?: 'pull-request' | 'branch';
}

/** A stored status may be older than the push. It counts where it speaks of the version, or is newer than the lookup. */
export function storedStanding(
  stored: WatchStatus,
  asked: Version,
  lookup: VersionLookup | undefined,
): { status: WatchStatus; standing: VersionStanding } {
  const version = lookup?.version ?? asked;
  const standing = standingOfVersion(stored, version);
  // Only the registry knows which push of a followed tag is meant.
  const isInDoubt = !lookup && !asked.digest && !!stored.basis && followsDigest(stored.basis.selection);
  if (!isInDoubt && standing !== 'behind' && standing !== 'passed-over') return { status: stored, standing };
  if (!lookup || lookup.status.fault?.retryable) return { status: stored, standing: 'unseen' };
  const status = stored.decidedAt >= lookup.status.decidedAt ? stored : lookup.status;
  return { status, standing: standingOfVersion(status, version) };
}
