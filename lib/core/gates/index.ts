import type { DecisionInput } from '../model/decision-input.ts';
import { approvalGate } from './approval.ts';
import { freezeGate } from './freeze.ts';
import type { Gate, GateCandidate, Stop } from './gate.ts';
import { groupGate } from './group.ts';
import { holdGate } from './hold.ts';
import { minAgeGate } from './min-age.ts';
import { pauseGate } from './pause.ts';
import { pinGate } from './pin.ts';
import { promotionGate } from './promotion.ts';
import { signatureGate } from './signature.ts';
import { windowGate } from './window.ts';

/** By name, in the order in which they are asked. */
const GATES: Record<string, Gate> = {
  pin: pinGate,
  pause: pauseGate,
  hold: holdGate,
  together: groupGate,
  promotion: promotionGate,
  'min-age': minAgeGate,
  'cosign-key': signatureGate,
  // Last of a version's gates, so that nobody is asked about a version that could not go anyway.
  approval: approvalGate,
  freeze: freezeGate,
  window: windowGate,
};

const gatesSet = (facts: DecisionInput): Gate[] =>
  Object.values(GATES).filter((gate) => gate.describe(facts));

/** By the name of each gate that is set: what it demands. */
export function describeGates(facts: DecisionInput): Record<string, string> {
  return Object.fromEntries(
    Object.entries(GATES).flatMap(([name, gate]) => {
      const description = gate.describe(facts);
      return description ? [[name, description]] : [];
    }),
  );
}

export function stopAtStage(stage: 'watch' | 'write', facts: DecisionInput): Stop | undefined {
  const stops = Object.values(GATES).map((gate) => (gate.stage === stage ? gate.check(facts) : undefined));
  return stops.find(Boolean);
}

export const gatesNeedDigest = (facts: DecisionInput, tag: string): boolean =>
  gatesSet(facts).some((gate) => gate.stage === 'candidate' && gate.needsDigest?.(facts, tag));

/** What the gates that a version has passed say of it. */
export const evidenceOf = (facts: DecisionInput, candidate: GateCandidate): string =>
  gatesSet(facts)
    .flatMap((gate) => (gate.stage === 'candidate' && gate.evidence?.(facts, candidate)) || [])
    .join(' ');

export async function stopOfCandidate(
  facts: DecisionInput,
  candidate: GateCandidate,
): Promise<Stop | undefined> {
  for (const gate of gatesSet(facts)) {
    const stop = gate.stage === 'candidate' && (await gate.check(facts, candidate));
    if (stop) return stop;
  }
  return undefined;
}
