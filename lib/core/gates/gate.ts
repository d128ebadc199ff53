import type { Catalog } from '../model/ports/catalog.ts';
import type { Reason } from '../model/reasons/index.ts';
import type { DecisionInput } from '../model/decision-input.ts';

/** Why a gate holds an update back. */
export interface Stop {
  reason: Reason;
  /** Completes a sentence that starts with the version or the image. */
  why: string;
  /** No lower version is tried. */
  isFinal?: boolean;
  /** When time alone may open the gate. */
  recheckAt?: number;
}

/** A version that would be written. */
export interface GateCandidate {
  tag: string;
  /** Known if a gate that is set needs it. */
  digest: string | undefined;
  /** It ranks no higher than the version that is held with all below it. */
  isHeld: boolean;
  catalog: Catalog;
}

/** One rule that may hold an update back. A new one is one file, and one line in `GATES`. */
export type Gate = {
  /** What it demands, for `explain`. Undefined if it is not set, and then it is not asked. */
  describe(facts: DecisionInput): string | undefined;
} & (
  | {
      /** `watch` is asked before the registry is, and `write` once the best version is known. */
      stage: 'watch' | 'write';
      check(facts: DecisionInput): Stop | undefined;
    }
  | {
      /** Asked of each version, from the best down, until one passes. */
      stage: 'candidate';
      needsDigest?(facts: DecisionInput, tag: string): boolean;
      /** Of a version that passed: a sentence on why, for the commit and the notification. */
      evidence?(facts: DecisionInput, candidate: GateCandidate): string | undefined;
      check(facts: DecisionInput, candidate: GateCandidate): Stop | undefined | Promise<Stop | undefined>;
    }
);
