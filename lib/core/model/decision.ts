import type { Version } from './image.ts';
import type { Reason } from './reasons/index.ts';
import type { Evidence, Stall, Wait } from './waits.ts';

export interface Candidate {
  tag: string;
  /** Absent if the search had ended above it. The decision's `waits` tell why one is `waiting`. */
  found?: 'current' | 'best' | 'waiting' | 'unfit';
  /** Of an unfit one. It completes a sentence that starts with the tag. */
  why?: string;
}

export interface AwaitedVersion {
  /** With its digest. */
  version: Version;
  evidence?: Evidence;
  findings?: string[];
}

/** What a chart's version would do to an Application. A finding is a clause, and a note a sentence. */
export interface VersionReview {
  findings: string[];
  notes: string[];
}

/** What should become of one watch, and why. */
export interface Decision {
  reason: Reason;
  from: Version | undefined;
  /** What to write; or, under any other reason, what is being held back. */
  to: Version | undefined;
  /** A sentence on what the other fields do not tell. It names no other Application. */
  detail?: string;
  /** What else a person should know, whatever was decided. It names no other Application either. */
  note?: string;
  evidence?: Evidence;
  stall?: Stall;
  /** Of `to`. */
  review?: VersionReview;
  /** A rollback is for a person's `order`, a `block`, a failed `release` or a `sibling` in the Application, or else for its own failure. An update may end a pin, and a pin `override` approvals. */
  cause?: 'order' | 'block' | 'release' | 'sibling' | 'ends-pin' | 'override';
  /** Every gate that holds each of the best few versions, best version first. */
  waits: Wait[];
  /** The best few, best first. */
  candidates: Candidate[];
  /** The tags that never counted, by the rule that left them out. */
  excluded: { rule: string; count: number; examples: string[] }[];
  /** The best few versions that wait for nothing but approval, best first. */
  awaiting?: AwaitedVersion[];
}

/** A decision that was made without looking at any tag. */
export function decided(reason: Reason, detail: string | undefined, from?: Version, to?: Version): Decision {
  return { reason, detail, from, to, waits: [], candidates: [], excluded: [] };
}

const WRITING = new Set<Reason>(['newer-version', 'downgraded', 'rolled-back', 'pin-written']);

/** The version to write now, if there is one. */
export function versionToWrite({ reason, to }: Pick<Decision, 'reason' | 'to'>): Version | undefined {
  return WRITING.has(reason) ? to : undefined;
}

/** A decision lists this many candidates, and the one at which its search ended. */
export const CANDIDATES_SHOWN = 8;
