import type { OneApplication } from './application.ts';
import type { Pause } from './attribution.ts';
import type { Block } from './block.ts';
import type { Version } from './image.ts';
import type { ApprovalRequest, Hold, Pin } from './record.ts';
import type { ReleaseFacts } from './release.ts';
import type { UpstreamFacts } from './upstream.ts';
import { followsDigest, type Rollout, type Watch } from './watch.ts';

/** The gates of the configuration, which hold for everything. */
export interface GlobalGates extends Pick<Rollout, 'pause' | 'window'> {
  freeze?: string[];
}

/** A version that an upstream keeps, so that a downstream's soak of it can end. */
export interface Stay {
  kept: Version;
  downstream: OneApplication;
  until: number;
}

/** The gates that are set for a watch: by its settings, by the configuration and by people. */
export interface GateSettings extends Pick<Watch, 'rollout' | 'together'> {
  global: GlobalGates;
  /** Set by `tagwire pause`. */
  paused?: Pause;
  pin?: Pin;
  /** The versions that are blocked for it. */
  blocked?: Block[];
}

/** All that a decision rests on, the registry aside. Plain JSON: equal inputs share one decision. */
export interface DecisionInput extends GateSettings, Pick<Watch, 'repository' | 'selection'> {
  /** A pin wrote the current version, so the way back to the policy counts as ordered. */
  wasPinned?: true;
  /** A lane decides again before anything is written, and reads the manifest then. */
  isPreliminary?: true;
  /** Whether its target has a place for a digest. */
  takesDigest: boolean;
  current: Version[];
  readFrom: 'target' | 'pods';
  /** Oldest first. */
  holds: Pick<Hold, 'version' | 'why' | 'isFloor' | 'reason'>[];
  /** The tag that we wrote last, and when. If it is deleted, nothing from before that time is newer. */
  written?: { tag: string; at: number };
  /** By reference: the PEM text of each key that must have signed. */
  cosignKeys?: Record<string, string>;
  upstreams?: UpstreamFacts[];
  /** The requests that somebody has approved. */
  approvals?: ApprovalRequest[];
  /** The blocks of its artifact, also those that cover only its upstreams. */
  blocks?: Block[];
  /** For a pin that is not confirmed yet: the versions that have run here, which need no approval. */
  trial?: { ran: Version[]; mayOverride: boolean };
  /** A pin that is in place, and ends if a version is chosen. */
  endingPin?: Pin;
  /** Set where the catalog answers for this watch alone: an id of what those answers rest on. */
  watchFacts?: string;
  /** Whether a version with findings waits. In a pull request people see them anyway. */
  holdsFindings?: boolean;
  group?: GroupFacts;
  release?: ReleaseFacts;
  stay?: Stay;
  now: number;
}

/** For a question to the registry that no Application asks: nothing runs, and no gate is set. */
export function ungatedInput(watch: Pick<Watch, 'repository' | 'selection'>, now: number): DecisionInput {
  const open = { pause: false };
  return {
    ...watch,
    takesDigest: true,
    rollout: open,
    current: [],
    readFrom: 'pods',
    holds: [],
    global: open,
    now,
  };
}

/** A signed image is written with its digest, so that its tag cannot move afterwards. */
export const writesDigest = ({ takesDigest, selection, cosignKeys }: DecisionInput): boolean =>
  takesDigest && (followsDigest(selection) || cosignKeys !== undefined);

/** What the other aliases of a `together` group allow. Only `write` knows, since it decides them all at once. */
export interface GroupFacts {
  /** By tag: why another alias cannot take it. */
  blocked: Record<string, string>;
  /** Asks about this tag alone. */
  only?: string;
}
