import type { NonEmpty } from '../model/collections.ts';
import type { DecisionInput } from '../model/decision-input.ts';
import type { Evidence, GateName, ShutGate } from '../model/waits.ts';
import { approvalGate } from './approval.ts';
import { blockGate } from './block.ts';
import { freezeGate } from './freeze.ts';
import type { CandidateGate, Gate, GateCandidate } from './gate.ts';
import { groupGate } from './group.ts';
import { holdGate } from './hold.ts';
import { minAgeGate } from './min-age.ts';
import { pauseGate } from './pause.ts';
import { pinGate, untilNewerGate } from './pin.ts';
import { promotionGate } from './promotion.ts';
import { releaseGate } from './release.ts';
import { signatureGate } from './signature.ts';
import { stayGate } from './stay.ts';
import { valuesGate } from './values.ts';
import { windowGate } from './window.ts';

/** By name, in the order in which they are asked. */
const GATES: Record<GateName, Gate> = {
  pin: pinGate,
  pause: pauseGate,
  'until-newer': untilNewerGate,
  block: blockGate,
  hold: holdGate,
  together: groupGate,
  promotion: promotionGate,
  'min-age': minAgeGate,
  'cosign-key': signatureGate,
  'breaks-values': valuesGate,
  release: releaseGate,
  // Last of a version's gates, so that nobody is asked about a version that could not go anyway.
  approval: approvalGate,
  'kept-for-soak': stayGate,
  freeze: freezeGate,
  window: windowGate,
};

const candidateGates = (facts: DecisionInput): CandidateGate[] =>
  Object.values(GATES).flatMap((gate) => (gate.stage === 'candidate' && gate.isSet(facts) ? gate : []));

/** The gates that hold back every version. */
export const shutForWatch = (facts: DecisionInput): ShutGate[] =>
  Object.values(GATES).flatMap((gate) => (gate.stage === 'watch' ? gate.check(facts) : []));

/** The gates of time that are shut now, or will be when the `earlier` gates have opened. */
export function shutByTime(facts: DecisionInput, earlier: readonly ShutGate[] = []): ShutGate[] {
  const shut: ShutGate[] = [];
  for (const gate of Object.values(GATES)) {
    if (gate.stage !== 'time') continue;
    const readyAt = Math.max(facts.now, ...[...earlier, ...shut].map(({ until = 0 }) => until));
    const then = gate.check(facts, readyAt);
    shut.push(...(then.length > 0 || readyAt === facts.now ? then : gate.check(facts, facts.now)));
  }
  return shut;
}

export const gatesNeedDigest = (facts: DecisionInput, tag: string): boolean =>
  candidateGates(facts).some((gate) => gate.needsDigest?.(facts, tag));

/** What the gates that a version has passed say of it. */
export function evidenceOf(facts: DecisionInput, candidate: GateCandidate): Evidence | undefined {
  const parts = candidateGates(facts).flatMap((gate) => gate.evidence?.(facts, candidate) ?? []);
  return parts.length > 0 ? parts.reduce((all, part) => ({ ...all, ...part })) : undefined;
}

/** What the first gate that holds the version says. Empty if it passes them all. */
export async function firstShutFor(facts: DecisionInput, candidate: GateCandidate): Promise<ShutGate[]> {
  for (const gate of candidateGates(facts)) {
    const shut = await gate.check(facts, candidate);
    if (shut.length > 0) return shut;
  }
  return [];
}

/** Adds what the gates after the `first` say. They decide nothing yet, so one that cannot be asked is left out. */
export async function allShutFor(
  facts: DecisionInput,
  candidate: GateCandidate,
  first: NonEmpty<ShutGate>,
): Promise<ShutGate[]> {
  // Such a version waits for nothing else.
  if (['until-newer', 'block', 'hold'].includes(first[0].gate)) return first;
  const gates = candidateGates(facts);
  const later = gates.slice(gates.findIndex((gate) => gate === GATES[first[0].gate]) + 1);
  const answers = await Promise.allSettled(later.map(async (gate) => gate.check(facts, candidate)));
  const shut = [
    ...first,
    ...answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : [])),
  ];
  return [...shut, ...shutByTime(facts, shut)];
}
