import type { OneApplication } from './application.ts';
import type { Attribution, Pause } from './attribution.ts';
import { groupBy } from './collections.ts';
import type { Version } from './image.ts';
import type { Reason } from './reasons/index.ts';
import type { Pin } from './record.ts';
import type { ReleaseWait } from './release.ts';
import type { UpdateSize } from './watch.ts';

/** What an upstream lacks as proof of a version. */
export type MissingProof =
  | { state: 'not-run' | 'failed' | 'rolled-back' | 'blocked' | 'soaking' | 'unverifiable' }
  /** `since` is set while it rolls out there, if nothing else follows that rollout. */
  | { state: 'not-healthy'; since?: number }
  | { state: 'replaced'; soakMs: number }
  | { state: 'verifying' | 'no-data' | 'replaced-unverified'; names: string[] }
  /** The upstream runs something else. With `hasNamesake`, it has another repository under the watch's alias, with the same tag. */
  | { state: 'no-artifact'; hasNamesake?: true }
  /** The tag ran there as another image, or as one that is not known. */
  | { state: 'other-digest'; digest?: string };

/** The upstream has spoken against the version. */
export const isWithdrawal = ({ state }: MissingProof): boolean =>
  ['failed', 'rolled-back', 'blocked'].includes(state);

/** Why one gate is shut. `until` is when time alone opens it. */
export type ShutGate = { until?: number } &
  /** With `isAsked`, the pin is not confirmed yet. */
  (
    | { gate: 'pin'; pin: Pin; isAsked?: true }
    | { gate: 'until-newer'; pin: Pin }
    | { gate: 'block'; by: Attribution }
    | { gate: 'pause'; by: Pause | 'configuration' | 'annotation' }
    /** With `floor`, it is held for being older than that version. `why` completes a sentence that starts with the one on hold. */
    | { gate: 'hold'; why: string; isRejected?: true; floor?: Version }
    | { gate: 'together'; why: string }
    /** `upstream` is left out for a reader who may not view it. `unlisted` counts further upstreams that lack proof. */
    | { gate: 'promotion'; upstream?: OneApplication; proof: MissingProof; unlisted?: number }
    | { gate: 'min-age' }
    | { gate: 'cosign-key'; key: string }
    | { gate: 'breaks-values'; findings: string[] }
    | { gate: 'approval'; size: UpdateSize; needed: number; approvers: string[] }
    /** With `isNext`, this is the version that the release has for it. */
    | { gate: 'release'; name: string; wait: ReleaseWait; isNext?: true }
    | { gate: 'freeze' | 'window'; schedule: string }
    /** `downstream` is left out for a reader who may not view it. */
    | { gate: 'kept-for-soak'; kept: Version; downstream?: OneApplication }
  );

export type GateName = ShutGate['gate'];

/** One gate that holds one version back. A pin or a pause holds all versions back, and names none. */
export type Wait = ShutGate & { version?: Version };

/** Why a promotion cannot get through without a person. `upstream` is left out for a reader who may not view it. */
export type Stall = { upstream?: OneApplication } & (
  | { cause: 'no-artifact' | 'no-digest' | 'no-data' | 'unverifiable' }
  /** `count` versions in a row were replaced there before their soak ended, and the upstream keeps none long enough. */
  | { cause: 'max-stay' | 'unwatched' | 'other-team'; count: number; soakMs: number; maxStayMs: number }
);

/** Whether the version has passed all its own gates, and waits only for a time at which the watch may be written. */
export const waitsForTime = (reason: Reason): boolean =>
  reason === 'outside-window' || reason === 'kept-for-soak';

/** Why a version may go. */
export interface Evidence {
  /** `upstream` is left out for a reader who may not view it. */
  healthyIn?: { upstream?: OneApplication; forMs: number; verified?: string[] }[];
  /** Counts further upstreams in which it was healthy. */
  unlisted?: number;
  /** The release that it went out with, and for how long that combination had been healthy upstream. */
  release?: { name: string; forMs: number };
  /** Each with the reason that they gave. */
  approvers?: string[];
}

/** So that a status stays small in a wave of hundreds. */
export const UPSTREAMS_LISTED = 5;

const REASON_OF_GATE: Record<GateName, Reason> = {
  pin: 'pinned',
  'until-newer': 'pinned',
  block: 'blocked',
  pause: 'paused',
  hold: 'reverted',
  together: 'group-incomplete',
  promotion: 'not-promoted',
  'min-age': 'too-young',
  'cosign-key': 'unsigned',
  'breaks-values': 'breaks-values',
  approval: 'awaiting-approval',
  release: 'release-incomplete',
  freeze: 'outside-window',
  window: 'outside-window',
  'kept-for-soak': 'kept-for-soak',
};

const REASON_OF_RELEASE: Partial<Record<ReleaseWait['cause'], Reason>> = {
  approval: 'awaiting-approval',
  rejected: 'rejected',
};

export function reasonOfWait(wait: ShutGate): Reason {
  if (wait.gate === 'hold' && wait.isRejected) return 'rejected';
  return (wait.gate === 'release' && REASON_OF_RELEASE[wait.wait.cause]) || REASON_OF_GATE[wait.gate];
}

export const waitsFor = (waits: readonly Wait[], tag: string | undefined): Wait[] =>
  waits.filter(({ version }) => version?.tag === tag);

/** For each version, the first gate that holds it. */
export const firstWaits = (waits: readonly Wait[]): Wait[] =>
  [...groupBy(waits, ({ version }) => version?.tag).values()].map(([first]) => first);

/** The gates that a person's approval opens. */
export const asksApproval = ({ gate }: ShutGate): boolean => gate === 'approval' || gate === 'breaks-values';

/** People are asked about a version only once it has passed the gates before that of approval. */
export const approvalsAskedFor = (waits: readonly Wait[]): Wait[] => firstWaits(waits).filter(asksApproval);

/** Whether the version is rolling out or soaking upstream, and so may pass with nobody's help. */
export const isUnderWayUpstream = (wait: Wait): boolean =>
  wait.gate === 'promotion' &&
  (wait.proof.state === 'soaking' ||
    wait.proof.state === 'verifying' ||
    (wait.proof.state === 'not-healthy' && !!wait.proof.since));

/** The one to tell of: that which needs a person, else that which is under way upstream, else that of the best version. */
export function leadingWait(waits: readonly Wait[]): Wait | undefined {
  const firsts = firstWaits(waits);
  return (
    approvalsAskedFor(firsts)[0] ??
    firsts.find((wait) => wait.gate === 'release' && wait.isNext) ??
    firsts.find(isUnderWayUpstream) ??
    firsts[0]
  );
}
