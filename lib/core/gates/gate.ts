import type { DecisionInput } from '../model/decision-input.ts';
import type { Catalog } from '../model/ports/catalog.ts';
import type { Evidence, ShutGate } from '../model/waits.ts';

/** A version that would be written. */
export interface GateCandidate {
  tag: string;
  /** Known if a gate that is set needs it. */
  digest: string | undefined;
  /** It ranks no higher than the version that is held with all below it. */
  isHeld: boolean;
  catalog: Catalog;
}

/** One rule that may hold an update back. A new one is a file here, a line in `GATES`, and its words in `core/status/`. */
export type Gate =
  /** Asked before the registry is. */
  | { stage: 'watch'; check(facts: DecisionInput): ShutGate[] }
  /** Asked of each version, from the best down, until one passes. */
  | {
      stage: 'candidate';
      isSet(facts: DecisionInput): boolean;
      needsDigest?(facts: DecisionInput, tag: string): boolean;
      /** Of a version that passed. */
      evidence?(facts: DecisionInput, candidate: GateCandidate): Evidence | undefined;
      check(facts: DecisionInput, candidate: GateCandidate): ShutGate[] | Promise<ShutGate[]>;
    }
  /** Asked of the time at which a version would be written. */
  | { stage: 'time'; check(facts: DecisionInput, at: number): ShutGate[] };

export type CandidateGate = Extract<Gate, { stage: 'candidate' }>;
